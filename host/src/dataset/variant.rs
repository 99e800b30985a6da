//! Varying a recording in ways that respect location.
//!
//! A mirrored, zoomed or reversed recording is a plausible recording of *another* site, so it gets
//! location parameters of its own. Only the shared weights learn from it, and they learn to read
//! a map rather than to know one room.

use std::ops::Range;

use locdep_core::Shape;
use rand::{Rng, RngExt};

const MIRROR_COLUMNS: usize = 1;
const MIRROR_ROWS: usize = 2;
const REVERSE_TIME: usize = 4;
/// Whatever differs from the background is zoomed and panned, anew for each clip.
const ROAM: usize = 8;
const TRANSPOSE: usize = 16;

/// The least share of clips that show the true site.
const TRUE_SHARE: f64 = 0.25;
/// The share of the others that roam.
const ROAMING_SHARE: f64 = 0.7;
const LOG_ZOOMS: Range<f32> = -0.4..0.4;
/// In frames.
const PANS: Range<f32> = -0.2..0.2;
const CONTRASTS: Range<f32> = 0.5..1.5;

/// How one training clip differs from the recording.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    /// Which copy of the site: a set of the bits above.
    pub number: usize,
    /// The factor of whatever differs from the background.
    contrast: f32,
    zoom: f32,
    pan: [f32; 2],
}

impl Variant {
    pub const TRUE: Self = Self::plain(0);

    pub const fn plain(number: usize) -> Self {
        Self { number, contrast: 1.0, zoom: 1.0, pan: [0.0; 2] }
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
        let roams = number != 0 && rng.random_bool(ROAMING_SHARE);
        Self {
            number: if roams { number | ROAM } else { number & !ROAM },
            contrast: rng.random_range(CONTRASTS),
            zoom: rng.random_range(LOG_ZOOMS).exp(),
            pan: [PANS; 2].map(|range| rng.random_range(range)),
        }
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
        for (y, row) in to.chunks_exact_mut(shape.row_len()).enumerate() {
            for (x, pixel) in row.chunks_exact_mut(channels).enumerate() {
                let [y, x] = [mirrored(y, height, MIRROR_ROWS), mirrored(x, width, MIRROR_COLUMNS)];
                let [y, x] = if self.number & TRANSPOSE == 0 { [y, x] } else { [x, y] };
                for (channel, to) in pixel.iter_mut().enumerate() {
                    let at = |y, x| (y * width + x) * channels + channel;
                    let foreground = |y, x| frame[at(y, x)] - background[at(y, x)];
                    let value = if self.number & ROAM == 0 {
                        foreground(y, x)
                    } else {
                        self.sample(0, y, height, |y| {
                            self.sample(1, x, width, |x| foreground(y, x))
                        })
                    };
                    *to = background[at(y, x)] + self.contrast * value;
                }
            }
        }
    }

    /// Interpolates `value` where place `index` of `len` lies after zooming and panning.
    fn sample(self, axis: usize, index: usize, len: usize, value: impl Fn(usize) -> f32) -> f32 {
        let last = (len - 1) as f32;
        let place = (index as f32 - last / 2.0) * self.zoom + (0.5 + self.pan[axis]) * last;
        let place = place.clamp(0.0, last);
        let (before, share) = (place as u16, place - f32::from(place as u16));
        let before = usize::from(before);
        (1.0 - share) * value(before) + share * value((before + 1).min(len - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHAPE: Shape = Shape::new(3, 3, 1);
    const BACKGROUND: [f32; 9] = [1., 2., 3., 4., 5., 6., 7., 8., 9.];

    /// The background, with 10 more at the middle of its top row.
    fn varied(variant: Variant) -> [f32; 9] {
        let (mut frame, mut to) = (BACKGROUND, [0.0; 9]);
        frame[1] += 10.0;
        variant.apply(SHAPE, &frame, &BACKGROUND, &mut to);
        to
    }

    #[test]
    fn a_mirrored_site_takes_its_background_along() {
        assert_eq!(varied(Variant::plain(MIRROR_ROWS)), [7., 8., 9., 4., 5., 6., 1., 12., 3.]);
        assert_eq!(varied(Variant::plain(TRANSPOSE)), [1., 4., 7., 12., 5., 8., 3., 6., 9.]);
    }

    #[test]
    fn a_roaming_foreground_leaves_the_background_in_place() {
        let half_a_pixel = Variant { pan: [0.0, 0.25], ..Variant::plain(ROAM) };
        assert_eq!(varied(half_a_pixel), [6., 7., 3., 4., 5., 6., 7., 8., 9.]);
    }
}
