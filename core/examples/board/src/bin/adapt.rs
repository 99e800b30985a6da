//! Learns a site from a 32×24 thermal sensor, saves it, and watches it after a power cycle.
#![no_std]
#![no_main]
#![forbid(unsafe_code)]

#[rustfmt::skip]
#[path = "../../../generated/thermal.rs"]
mod model;

use board::{ConstStaticCell, Input, Meter, Output, println};
use locdep_core::{Adapter, Error, Schedule, Stage};

static ARENA: ConstStaticCell<model::AdaptArena> = ConstStaticCell::new(model::AdaptArena::ZERO);
static FRAME: ConstStaticCell<model::Frame> = ConstStaticCell::new([0.0; model::FRAME_LEN]);
/// Stands for a page of flash, which a real site is restored from in place.
static PAGE: ConstStaticCell<[u8; model::SAVED_LEN]> = ConstStaticCell::new([0; model::SAVED_LEN]);

fn firmware() -> Result<(), Error> {
    let (arena, frame, page) = (&mut ARENA.take().0, FRAME.take(), PAGE.take());
    let mut sensor = Input::open(c"../generated/new-site.f32");
    let stored = model::stored()?;
    // Far shorter than `model::adapter`'s, to spare the emulator.
    let schedule = Schedule { updates: 5, frames: 100, ..Schedule::new(stored.warm_up) };

    let (mut steps, mut updates) = (Meter::new("step"), Meter::new("learn"));
    let mut adapter = Adapter::new(stored.model, schedule, arena)?;
    while adapter.stage() != Stage::Ready && sensor.read(frame) {
        assert!(!steps.count(|| adapter.step(frame))?.is_alarm());
        updates.count(|| adapter.learn());
    }
    page.copy_from_slice(adapter.save());

    // The power fails and returns.
    adapter = Adapter::new(stored.model, schedule, arena)?;
    adapter.restore(page)?;
    println!("ready: {}", u8::from(adapter.stage() == Stage::Ready));
    let mut sensor = Input::open(c"../generated/intruder.f32");
    let mut alarms = Output::create(c"../generated/alarms.u8");
    while sensor.read(frame) {
        alarms.write(&[u8::from(adapter.step(frame)?.is_alarm())]);
    }
    Ok(())
}

#[board::entry]
fn main() -> ! {
    board::run(firmware)
}
