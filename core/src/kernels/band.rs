//! Copying a few rows of the inputs, padded and joined by channel, into scratch; and the adjoint.
//!
//! Kernels then see no borders and no concatenation, and the copy never leaves the cache.

use super::lanes::{Cursor, Lanes, sweep, unrolled};
use super::pointwise::{Runs, add_scaled};
use super::{Cpu, SCALAR, vectorised};
use crate::Shape;

/// What lies beyond a grid's border.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// Zeros, which tell a network where the border is.
    Zero,
    /// The nearest pixel.
    Edge,
}

/// A window of `shape` onto a grid of `height`×`width`, which it may overhang on any side.
#[derive(Clone, Copy)]
pub(crate) struct Band {
    pub shape: Shape,
    pub height: usize,
    pub width: usize,
    /// The grid row of the window's first row, plus `margin`.
    pub top: usize,
    /// Padding above and to the left of the grid.
    pub margin: usize,
    pub padding: Padding,
}

impl Band {
    /// The grid row that band row `row` shows, if any.
    #[inline(always)]
    fn source_row(&self, row: usize) -> Option<usize> {
        let padded = self.top + row;
        let nearest = padded.saturating_sub(self.margin).min(self.height - 1);
        (self.padding == Padding::Edge || nearest + self.margin == padded).then_some(nearest)
    }

    /// The grid columns that the band shows. A stride above the kernel's span can skip the last.
    #[inline(always)]
    fn columns(&self) -> usize {
        self.width.min(self.shape.width - self.margin)
    }

    /// Each column of padding, with the column that it repeats, as offsets in a row.
    fn sides(&self) -> impl Iterator<Item = (usize, usize)> {
        let (margin, end, channels) =
            (self.margin, self.margin + self.columns(), self.shape.channels);
        let before = (0..margin).map(move |x| (x * channels, margin * channels));
        before.chain((end..self.shape.width).map(move |x| (x * channels, (end - 1) * channels)))
    }

    /// Overwrites `band` from `inputs`, grids whose channels fill the band's from the first on.
    pub fn fill(&self, cpu: Cpu, band: &mut [f32], inputs: &[&[f32]]) {
        let (channels, row_len) = (self.shape.channels, self.shape.row_len());
        let band = &mut band[..self.shape.len()];
        for (index, row) in band.chunks_exact_mut(row_len).enumerate() {
            match self.source_row(index) {
                Some(y) => {
                    let inside = &mut row[self.margin * channels..][..self.columns() * channels];
                    self.join(cpu, inside, inputs, y);
                }
                None => row.fill(0.0),
            }
        }
        vectorised!(cpu, |simd| for (side, edge) in self.sides() {
            sweep!(simd, channels, |at| for row in band.chunks_exact_mut(row_len) {
                let value = match self.padding {
                    Padding::Zero => at.all(0.0),
                    Padding::Edge => at.plus(edge).get(row),
                };
                at.plus(side).put(row, value);
            });
        });
    }

    /// Interleaves row `y` of every input into `to`.
    fn join(&self, cpu: Cpu, to: &mut [f32], inputs: &[&[f32]], y: usize) {
        let (channels, pixels, start) =
            (self.shape.channels, self.height * self.width, y * self.width);
        match *inputs {
            [only] if only.len() == pixels * channels => {
                to.copy_from_slice(&only[start * channels..][..to.len()]);
            }
            [a, b, c, d] if !SCALAR && channels == 4 => interleave(cpu, to, [a, b, c, d], start),
            _ => {
                let mut first = 0;
                for input in inputs {
                    let len = input.len() / pixels;
                    let runs =
                        Runs { count: self.columns(), len, from_step: len, to_step: channels };
                    runs.copy(cpu, &input[start * len..], &mut to[first..]);
                    first += len;
                }
            }
        }
    }

    /// Adds the left and right padding of `band` to the pixels that it repeats.
    /// Call it once before [`Band::drain`].
    pub fn fold_sides(&self, cpu: Cpu, band: &mut [f32]) {
        if self.padding == Padding::Zero {
            return;
        }
        let band = &mut band[..self.shape.len()];
        vectorised!(cpu, |simd| for (side, edge) in self.sides() {
            sweep!(simd, self.shape.channels, |at| {
                for row in band.chunks_exact_mut(self.shape.row_len()) {
                    at.plus(edge).add(row, at.plus(side).get(row));
                }
            });
        });
    }

    /// Adds the band's channels from `first` on to `grid`, as many as that has.
    pub fn drain(&self, cpu: Cpu, band: &[f32], first: usize, grid: &mut [f32]) {
        let (channels, count) = (self.shape.channels, self.columns());
        let len = grid.len() / (self.height * self.width);
        for (index, row) in band[..self.shape.len()].chunks_exact(self.shape.row_len()).enumerate()
        {
            let Some(y) = self.source_row(index) else { continue };
            let from = &row[self.margin * channels..][..count * channels];
            let to = &mut grid[y * self.width * len..][..count * len];
            if len == channels {
                add_scaled(cpu, to, 1.0, from);
            } else if !SCALAR && len == 1 && channels == 4 {
                add_channel(cpu, from, first, to);
            } else {
                Runs { count, len, from_step: channels, to_step: len }.add(cpu, &from[first..], to);
            }
        }
    }
}

/// Adds one channel of four to `to`.
fn add_channel(cpu: Cpu, from: &[f32], channel: usize, to: &mut [f32]) {
    vectorised!(cpu, |simd| sweep!(simd, to.len(), |at| {
        let pixels = Cursor { index: 4 * at.index, ..at };
        let mut parts = [at.all(0.0); 4];
        unrolled!(part < 4, parts[part] = pixels.plus(part * at.width()).get(from));
        let mut halves = [at.all(0.0); 2];
        unrolled!(half < 2, {
            let (even, odd) = parts[2 * half].unzip(parts[2 * half + 1]);
            halves[half] = if channel.is_multiple_of(2) { even } else { odd };
        });
        let (low, high) = halves[0].unzip(halves[1]);
        at.add(to, if channel < 2 { low } else { high });
    }));
}

/// Joins four inputs of one channel, from pixel `start` on.
fn interleave(cpu: Cpu, to: &mut [f32], [a, b, c, d]: [&[f32]; 4], start: usize) {
    vectorised!(cpu, |simd| sweep!(simd, to.len() / 4, |at| {
        let (from, pixels) = (at.plus(start), Cursor { index: 4 * at.index, ..at });
        let (even, odd) = (from.get(a).zip(from.get(c)), from.get(b).zip(from.get(d)));
        let (low, high) = (even.0.zip(odd.0), even.1.zip(odd.1));
        let parts = [low.0, low.1, high.0, high.1];
        unrolled!(part < 4, pixels.plus(part * at.width()).put(to, parts[part]));
    }));
}
