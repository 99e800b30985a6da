//! Puts the shipped `rooms` model in a room that it never saw, and forecasts test clips there.
#![no_std]
#![no_main]
#![forbid(unsafe_code)]

#[rustfmt::skip]
#[path = "../../../generated/rooms.rs"]
mod model;

use core::ffi::CStr;

use board::{ConstStaticCell, Input, Output};
use locdep_core::{Adapter, Error, Model, Parameters, Schedule, Stage, Stream};

/// The frames in a clip of `rooms`, and those of them that a test shows.
const CLIP: usize = 10;
const SHOWN: usize = 3;
const LESSONS: &CStr = c"../generated/room-learn.f32";

static ARENA: ConstStaticCell<model::AdaptArena> = ConstStaticCell::new(model::AdaptArena::ZERO);
static TEST_ARENA: ConstStaticCell<model::Arena> = ConstStaticCell::new(model::Arena::ZERO);
static FRAMES: ConstStaticCell<[model::Frame; CLIP]> =
    ConstStaticCell::new([[0.0; model::FRAME_LEN]; CLIP]);

fn firmware() -> Result<(), Error> {
    let (clip, stored) = (FRAMES.take(), model::stored()?);
    let clip_count = (Input::open(LESSONS).bytes() / size_of_val(clip)) as u32;
    let usual = Schedule::new(stored.warm_up);
    let schedule = Schedule { updates: clip_count * usual.updates_in(CLIP as u32), ..usual };
    let mut adapter = Adapter::new(stored.model, schedule, &mut ARENA.take().0)?;
    // The first clips go to the background, so they come round again.
    while adapter.stage() <= Stage::Location {
        let mut clips = Input::open(LESSONS);
        while adapter.stage() <= Stage::Location && clips.read(clip.as_flattened_mut()) {
            adapter.reset();
            for frame in &*clip {
                adapter.step(frame)?;
                adapter.learn();
            }
        }
    }
    Output::create(c"../generated/room-site.f32").write(adapter.site());

    let parameters = Parameters { site: adapter.site(), ..stored.model.parameters() };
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
