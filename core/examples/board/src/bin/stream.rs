//! Streams a 32×24 thermal sensor through an exported model.
#![no_std]
#![no_main]
#![forbid(unsafe_code)]

#[rustfmt::skip]
#[path = "../../../generated/thermal.rs"]
mod model;

use board::{ConstStaticCell, Input, Meter, Output};

static ARENA: ConstStaticCell<model::Arena> = ConstStaticCell::new(model::Arena::ZERO);
static FRAME: ConstStaticCell<model::Frame> = ConstStaticCell::new([0.0; model::FRAME_LEN]);

fn firmware() -> Result<(), locdep_core::Error> {
    let mut sensor = Input::open(c"../generated/frames.f32");
    let mut forecasts = Output::create(c"../generated/forecasts.f32");
    let (frame, mut meter) = (FRAME.take(), Meter::new("step"));
    let mut stream = model::stream(ARENA.take())?;
    while sensor.read(frame) {
        forecasts.write(meter.count(|| stream.step(frame))?);
    }
    Ok(())
}

#[board::entry]
fn main() -> ! {
    board::run(firmware)
}
