//! Runs whichever built-in model a blob holds, as after an update in the field.
#![no_std]
#![no_main]
#![forbid(unsafe_code)]

use board::{ConstStaticCell, Input, Output, fail, println};
use locdep_core::{Aligned, Blob, Design, Error, Stored};

/// Stands for a partition of flash, which a real blob is used from in place.
static PARTITION: ConstStaticCell<[u32; 128 * 1024]> = ConstStaticCell::new([0; 128 * 1024]);
static ARENA: ConstStaticCell<Aligned<{ 128 * 1024 }>> = ConstStaticCell::new(Aligned::ZERO);
static FRAME: ConstStaticCell<[f32; 24 * 32]> = ConstStaticCell::new([0.0; 24 * 32]);

fn firmware() -> Result<(), Error> {
    let partition = PARTITION.take();
    Input::open(c"../generated/update.blob").read(partition);
    let (spec, floats) = match Blob::parse(bytemuck::cast_slice(partition)) {
        Ok(Blob { design: Design::BuiltIn(spec), floats, .. }) => (spec, floats),
        Ok(_) => fail("this firmware has no custom network"),
        Err(error) => {
            println!("{error}");
            fail("the update was refused")
        }
    };
    println!("model: {}", spec.architecture.name());
    let network = spec.network()?;
    let mut stream = Stored::new(&network, floats)?.stream(&mut ARENA.take().0)?;

    let (mut sensor, frame) = (Input::open(c"../generated/frames.f32"), FRAME.take());
    let mut forecasts = Output::create(c"../generated/forecasts.f32");
    while sensor.read(frame) {
        forecasts.write(stream.step(frame)?);
    }
    Ok(())
}

#[board::entry]
fn main() -> ! {
    board::run(firmware)
}
