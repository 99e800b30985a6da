//! Copying a few rows of the inputs, padded and joined by channel, into scratch; and the adjoint.
//!
//! Kernels then see no borders and no concatenation, and the copy never leaves the cache.

use core::ops::Range;

use super::lanes::{Cursor, Lanes, cover, unrolled};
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

    /// The floats of a row's padding on either side, each with the column that it repeats.
    fn sides(&self) -> [(Range<usize>, usize); 2] {
        let (channels, start) = (self.shape.channels, self.margin * self.shape.channels);
        let end = start + self.columns() * channels;
        [(0..start, start), (end..self.shape.row_len(), end - channels)]
    }

    /// Overwrites `band` from `inputs`, grids whose channels fill the band's from the first on.
    pub fn fill(&self, cpu: Cpu, band: &mut [f32], inputs: &[&[f32]]) {
        let (channels, row_len) = (self.shape.channels, self.shape.row_len());
        let band = &mut band[..self.shape.len()];
        // Every band shows some of the grid: `count` rows from `y` on, as its rows from `first` on.
        let (first, y) =
            (self.margin.saturating_sub(self.top), self.top.saturating_sub(self.margin));
        let count = (self.height - y).min(self.shape.height - first);
        let inside = &mut band[first * row_len..][..count * row_len];
        self.join(cpu, &mut inside[self.margin * channels..], inputs, y..y + count);
        for (side, edge) in self.sides() {
            vectorised!(cpu, |simd| if channels == 1 || self.padding == Padding::Zero {
                cover!(simd, side.len(), |span| for at in span.cursors() {
                    for row in inside.chunks_exact_mut(row_len) {
                        let value = if self.padding == Padding::Zero { 0.0 } else { row[edge] };
                        at.plus(side.start).put(row, at.all(value));
                    }
                });
            } else {
                cover!(simd, channels, |span| for at in span.cursors() {
                    for row in inside.chunks_exact_mut(row_len) {
                        let value = at.plus(edge).get(row);
                        for start in side.clone().step_by(channels) {
                            at.plus(start).put(row, value);
                        }
                    }
                });
            });
        }
        for index in (0..first).chain(first + count..self.shape.height) {
            let nearest = index.clamp(first, first + count - 1) * row_len;
            match self.padding {
                Padding::Zero => band[index * row_len..][..row_len].fill(0.0),
                Padding::Edge => band.copy_within(nearest..nearest + row_len, index * row_len),
            }
        }
    }

    /// Interleaves some `rows` of every input into `to`.
    fn join(&self, cpu: Cpu, to: &mut [f32], inputs: &[&[f32]], rows: Range<usize>) {
        let (channels, count) = (self.shape.channels, self.columns());
        let pixels = self.height * self.width;
        for (y, to) in rows.zip(to.chunks_mut(self.shape.row_len())) {
            let (start, to) = (y * self.width, &mut to[..count * channels]);
            match *inputs {
                [only] if only.len() == pixels * channels => {
                    to.copy_from_slice(&only[start * channels..][..to.len()]);
                }
                [a, b, c, d] if !SCALAR && channels == 4 => {
                    interleave(cpu, to, [a, b, c, d], start)
                }
                _ => {
                    let mut first = 0;
                    for input in inputs {
                        let len = input.len() / pixels;
                        let runs = Runs { count, len, from_step: len, to_step: channels };
                        runs.copy(cpu, &input[start * len..], &mut to[first..]);
                        first += len;
                    }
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
        let (channels, row_len) = (self.shape.channels, self.shape.row_len());
        for (side, edge) in self.sides() {
            vectorised!(cpu, |simd| cover!(simd, channels, |span| for at in span.cursors() {
                for row in band.chunks_exact_mut(row_len) {
                    let mut sum = at.all(0.0);
                    for start in side.clone().step_by(channels) {
                        sum += at.plus(start).get(row);
                    }
                    at.plus(edge).add(row, sum * span.fresh(at));
                }
            }));
        }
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
    vectorised!(cpu, |simd| cover!(simd, to.len(), |span| for at in span.cursors() {
        let pixels = Cursor { index: 4 * at.index, ..at };
        let mut parts = [at.all(0.0); 4];
        unrolled!(part < 4, parts[part] = pixels.plus(part * at.width()).get(from));
        let mut halves = [at.all(0.0); 2];
        unrolled!(half < 2, {
            let (even, odd) = parts[2 * half].unzip(parts[2 * half + 1]);
            halves[half] = if channel.is_multiple_of(2) { even } else { odd };
        });
        let (low, high) = halves[0].unzip(halves[1]);
        at.add(to, if channel < 2 { low } else { high } * span.fresh(at));
    }));
}

/// Joins four inputs of one channel, from pixel `start` on.
fn interleave(cpu: Cpu, to: &mut [f32], [a, b, c, d]: [&[f32]; 4], start: usize) {
    vectorised!(cpu, |simd| cover!(simd, to.len() / 4, |span| for at in span.cursors() {
        let (from, pixels) = (at.plus(start), Cursor { index: 4 * at.index, ..at });
        let (even, odd) = (from.get(a).zip(from.get(c)), from.get(b).zip(from.get(d)));
        let (low, high) = (even.0.zip(odd.0), even.1.zip(odd.1));
        let parts = [low.0, low.1, high.0, high.1];
        unrolled!(part < 4, pixels.plus(part * at.width()).put(to, parts[part]));
    }));
}
