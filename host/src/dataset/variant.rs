//! Varying a recording in ways that respect location.
//!
//! A mirrored or reversed recording is a plausible recording of *another* site, so it gets
//! location parameters of its own. Only the shared weights learn from it, and they learn to read
//! a map rather than to know one room.

use locdep_core::Shape;
use rand::{Rng, RngExt};

const MIRROR_COLUMNS: usize = 1;
const MIRROR_ROWS: usize = 2;
const REVERSE_TIME: usize = 4;
const TRANSPOSE: usize = 8;

/// The least share of clips that show the true site.
const TRUE_SHARE: f64 = 0.25;
const CONTRASTS: std::ops::Range<f32> = 0.5..1.5;

/// How one training clip differs from the recording.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    /// Which copy of the site: a set of the bits above.
    pub number: usize,
    /// The factor of whatever differs from the background.
    contrast: f32,
}

impl Variant {
    pub const TRUE: Self = Self::plain(0);

    pub const fn plain(number: usize) -> Self {
        Self { number, contrast: 1.0 }
    }

    /// How many copies a site with such frames has.
    pub fn count(shape: Shape) -> usize {
        if shape.height == shape.width { 2 * TRANSPOSE } else { TRANSPOSE }
    }

    pub fn draw(rng: &mut impl Rng, count: usize) -> Self {
        if count == 1 {
            return Self::TRUE;
        }
        let number = if rng.random_bool(TRUE_SHARE) {
            0
        } else {
            rng.random_range(0..count as u32) as usize
        };
        Self { number, contrast: rng.random_range(CONTRASTS) }
    }

    pub fn is_reversed(self) -> bool {
        self.number & REVERSE_TIME != 0
    }

    /// Writes `frame`, varied, to `to`.
    pub fn apply(self, shape: Shape, frame: &[f32], background: &[f32], to: &mut [f32]) {
        if self.number == 0 && self.contrast == 1.0 {
            return to.copy_from_slice(frame);
        }
        let Shape { height, width, channels } = shape;
        let mirrored =
            |index, len, bit| if self.number & bit == 0 { index } else { len - 1 - index };
        let steps = if self.number & TRANSPOSE == 0 { [width, 1] } else { [1, width] };
        for (y, row) in to.chunks_exact_mut(shape.row_len()).enumerate() {
            let row_start = mirrored(y, height, MIRROR_ROWS) * steps[0];
            for (x, pixel) in row.chunks_exact_mut(channels).enumerate() {
                let from = (row_start + mirrored(x, width, MIRROR_COLUMNS) * steps[1]) * channels;
                for (at, to) in (from..).zip(pixel) {
                    *to = background[at] + self.contrast * (frame[at] - background[at]);
                }
            }
        }
    }
}
