//! What a real board's support crate would give: start-up, a sensor and a log, here over files of
//! the computer that runs the emulator. It also measures instructions and stack.
#![no_std]

mod files;
mod meter;
mod stack;

#[cfg(target_arch = "arm")]
pub use cortex_m_rt::entry;
pub use files::{Input, Output};
pub use meter::Meter;
#[cfg(target_arch = "riscv32")]
pub use riscv_rt::entry;
pub use semihosting::println;
pub use static_cell::ConstStaticCell;

/// Runs `firmware`, prints how much stack was used, and stops the emulator.
pub fn run<E: core::fmt::Display>(firmware: fn() -> Result<(), E>) -> ! {
    meter::start_clock();
    stack::paint();
    // Its frame must not be merged into this one, where it would not be painted.
    let outcome = core::hint::black_box(firmware)();
    println!("stack_bytes: {}", stack::used());
    if let Err(error) = &outcome {
        println!("error: {error}");
    }
    semihosting::process::exit(outcome.is_err().into())
}
