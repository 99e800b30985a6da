//! Measuring the stack by painting it.

const PAINT: u32 = 0xC0FF_EE55;
/// Words from the top that are watched, and those of them that the painter itself stands on.
const WATCHED: usize = 16 * 1024;
const OWN: usize = 64;

unsafe extern "C" {
    /// The top of the stack, from the linker script.
    static _stack_start: u32;
}

fn word(depth: usize) -> *mut u32 {
    core::ptr::with_exposed_provenance_mut((&raw const _stack_start).addr() - 4 * depth)
}

#[inline(never)]
pub fn paint() {
    // SAFETY: the boards have more stack than this, and this early it is free below `OWN`.
    (OWN..=WATCHED).for_each(|depth| unsafe { word(depth).write_volatile(PAINT) });
}

/// Bytes from the top of the stack to the deepest word that changed.
pub fn used() -> usize {
    // SAFETY: these words were painted.
    let is_used = |&depth: &usize| unsafe { word(depth).read_volatile() } != PAINT;
    4 * (OWN..=WATCHED).rfind(is_used).unwrap_or(OWN)
}
