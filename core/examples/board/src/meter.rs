//! Counting emulated instructions, which are not cycles.

pub use clock::start as start_clock;
use clock::{instructions_since, now};

/// Keeps the most instructions that one call took, and prints that when it is dropped.
/// On Arm a call must take under 500 million, or the timer wraps.
pub struct Meter {
    name: &'static str,
    most: u32,
}

impl Meter {
    pub fn new(name: &'static str) -> Self {
        Self { name, most: 0 }
    }

    pub fn count<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let start = now();
        let result = core::hint::black_box(work());
        self.most = self.most.max(instructions_since(start));
        result
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        crate::println!("{}_instructions: {}", self.name, self.most);
    }
}

#[cfg(target_arch = "arm")]
mod clock {
    use cortex_m::peripheral::SYST;
    use cortex_m::peripheral::syst::SystClkSource;

    const TICKS: u32 = 0xff_ffff;
    /// An instruction takes a nanosecond, and the clocks run at 32 and 25 MHz.
    const INSTRUCTIONS_IN_FOUR_TICKS: u32 = if cfg!(mps3) { 125 } else { 160 };

    pub fn start() {
        // SAFETY: nothing else in these examples uses a peripheral.
        let mut timer = unsafe { cortex_m::Peripherals::steal() }.SYST;
        timer.set_clock_source(SystClkSource::Core);
        timer.set_reload(TICKS);
        timer.clear_current();
        timer.enable_counter();
    }

    pub fn now() -> u32 {
        SYST::get_current()
    }

    pub fn instructions_since(start: u32) -> u32 {
        (start.wrapping_sub(now()) & TICKS) * INSTRUCTIONS_IN_FOUR_TICKS / 4
    }
}

#[cfg(target_arch = "riscv32")]
mod clock {
    /// This counter always runs.
    pub fn start() {}

    pub fn now() -> u32 {
        riscv::register::minstret::read() as u32
    }

    pub fn instructions_since(start: u32) -> u32 {
        now().wrapping_sub(start)
    }
}
