//! Puts the shipped `rooms` model in a room that it never saw, and forecasts test clips there.
#![no_std]
#![no_main]
#![forbid(unsafe_code)]

#[rustfmt::skip]
#[path = "../../../generated/rooms.rs"]
mod model;

use board::{ConstStaticCell, Input, Meter, Output};
use locdep_core::{Error, Model, Parameters, Stream};

/// The frames in a clip of `rooms`, and those of them that a test shows.
const CLIP: usize = 10;
const SHOWN: usize = 3;

static ARENA: ConstStaticCell<model::AdaptArena> = ConstStaticCell::new(model::AdaptArena::ZERO);
static TEST_ARENA: ConstStaticCell<model::Arena> = ConstStaticCell::new(model::Arena::ZERO);
static FRAMES: ConstStaticCell<[model::Frame; CLIP]> =
    ConstStaticCell::new([[0.0; model::FRAME_LEN]; CLIP]);

fn firmware() -> Result<(), Error> {
    let (clip, mut adapter) = (FRAMES.take(), model::adapter(ARENA.take())?);
    let (mut steps, mut updates) = (Meter::new("step"), Meter::new("learn"));
    let mut clips = Input::open(c"../generated/room-learn.f32");
    while clips.read(clip.as_flattened_mut()) {
        adapter.reset();
        for frame in &*clip {
            steps.count(|| adapter.step(frame))?;
            updates.count(|| adapter.learn());
        }
    }

    let parameters = Parameters { site: adapter.site(), ..model::stored()?.model.parameters() };
    let learned = Model::new(&model::NETWORK, parameters)?;
    let mut stream = Stream::new(learned, &mut TEST_ARENA.take().0)?;
    let mut clips = Input::open(c"../generated/room-test.f32");
    let mut forecasts = Output::create(c"../generated/room-forecasts.f32");
    while clips.read(clip.as_flattened_mut()) {
        stream.reset();
        for frame in &clip[..SHOWN] {
            stream.step(frame)?;
        }
        forecasts.write(stream.forecast());
        (SHOWN + 1..CLIP).for_each(|_| forecasts.write(stream.run_free()));
    }
    Ok(())
}

#[board::entry]
fn main() -> ! {
    board::run(firmware)
}
