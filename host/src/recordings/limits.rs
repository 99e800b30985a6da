//! The largest frames and recordings that are read.

use anyhow::{Result, ensure};
use locdep_core::{Shape, Spec};

/// Pixels along a side of a frame that a model sees.
pub const MAX_SIDE: usize = Spec::MAX_SIDE;
pub const MAX_CHANNELS: usize = Spec::MAX_CHANNELS;
/// Pixels in a frame before it is cropped and scaled.
const MAX_SOURCE_PIXELS: usize = 1 << 26;
/// Bytes of a recording held in memory.
pub const MAX_BYTES: u64 = 8 << 30;
/// Frames held in memory, however small.
const MAX_FRAMES: usize = 1 << 24;

pub const READ_LESS: &str = "use a smaller --size, a larger --every or a part of the recording";

pub fn check_source(shape: Shape) -> Result<()> {
    ensure!(!shape.is_empty(), "its frames are empty ({shape}); check how it was saved");
    ensure!(
        shape.channels <= MAX_CHANNELS,
        "its frames are {shape}, and the limit is {MAX_CHANNELS} channels; check --axes"
    );
    ensure!(
        shape.pixels() <= MAX_SOURCE_PIXELS,
        "its frames are {shape}, and the limit is {MAX_SOURCE_PIXELS} pixels; scale them down first"
    );
    Ok(())
}

pub fn check_recording(frames: usize, shape: Shape) -> Result<()> {
    let bytes = (frames as u64).saturating_mul(4 * shape.len() as u64);
    ensure!(
        bytes <= MAX_BYTES && frames <= MAX_FRAMES,
        "{frames} frames of {shape} exceed the limit of {} GiB or {MAX_FRAMES} frames; {READ_LESS}",
        MAX_BYTES >> 30
    );
    Ok(())
}
