//! The static library behind `locdep.h`, for the one network that `locdep export` puts in `model`.
#![cfg_attr(not(any(unix, windows)), no_std)]

mod code;
mod functions;
mod handle;
#[rustfmt::skip]
mod model;
mod pointers;

/// Every length is checked first, so only overwritten memory leads here. A watchdog ends the wait.
#[cfg(not(any(unix, windows)))]
#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
