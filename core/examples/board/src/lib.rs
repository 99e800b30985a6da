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
use semihosting::io::Write;
pub use semihosting::println;
pub use static_cell::ConstStaticCell;

/// Runs `firmware`, prints how much stack was used, and stops the emulator.
pub fn run(firmware: fn() -> Result<(), locdep_core::Error>) -> ! {
    meter::start_clock();
    stack::paint();
    // Its frame must not be merged into this one, where it would not be painted.
    let outcome = core::hint::black_box(firmware)();
    println!("stack_bytes: {}", stack::used());
    outcome.unwrap_or_else(|error| fail(error.summary()));
    semihosting::process::exit(0)
}

/// Prints `cause` and stops the emulator.
pub fn fail(cause: &str) -> ! {
    if let Ok(mut stderr) = semihosting::io::stderr() {
        let _ = stderr.write_all(cause.as_bytes()).and(stderr.write_all(b"\n"));
    }
    semihosting::process::exit(1)
}

/// As in most firmware, the details are dropped, and with them their text and its formatting.
#[panic_handler]
fn panicked(_: &core::panic::PanicInfo) -> ! {
    fail("panic")
}
