//! Copying a few rows of the inputs, padded and joined by channel, into scratch; and the adjoint.
//!
//! Kernels then see no borders and no concatenation, and the copy never leaves the cache.

use super::lanes::sweep;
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

    /// Overwrites `band` from `inputs`, grids whose channels add up to the band's.
    pub fn fill(&self, cpu: Cpu, band: &mut [f32], inputs: &[&[f32]]) {
        let (channels, columns) = (self.shape.channels, self.columns());
        let rows = band[..self.shape.len()].chunks_exact_mut(self.shape.row_len());
        for (index, row) in rows.enumerate() {
            let Some(y) = self.source_row(index) else {
                row.fill(0.0);
                continue;
            };
            let (left, row) = row.split_at_mut(self.margin * channels);
            let (inside, right) = row.split_at_mut(columns * channels);
            self.join(cpu, inside, inputs, y);
            if self.padding == Padding::Zero {
                left.fill(0.0);
                right.fill(0.0);
            } else {
                let last = &inside[inside.len() - channels..];
                left.chunks_exact_mut(channels)
                    .for_each(|to| to.copy_from_slice(&inside[..channels]));
                right.chunks_exact_mut(channels).for_each(|to| to.copy_from_slice(last));
            }
        }
    }

    /// Interleaves row `y` of every input into `to`.
    fn join(&self, cpu: Cpu, to: &mut [f32], inputs: &[&[f32]], y: usize) {
        let channels = self.shape.channels;
        let start = y * self.width;
        match *inputs {
            [only] => to.copy_from_slice(&only[start * channels..][..to.len()]),
            [a, b, c] if !SCALAR && channels == 3 => interleave(cpu, to, [a, b, c], start),
            [a, b, c, d] if !SCALAR && channels == 4 => interleave(cpu, to, [a, b, c, d], start),
            _ => vectorised!(cpu, |simd| {
                let mut first = 0;
                for input in inputs {
                    let own = input.len() / (self.height * self.width);
                    let pixels = input[start * own..].chunks_exact(own);
                    for (to, from) in to.chunks_exact_mut(channels).zip(pixels) {
                        let to = &mut to[first..first + own];
                        sweep!(simd, own, |at| at.put(to, at.get(from)));
                    }
                    first += own;
                }
            }),
        }
    }

    /// Adds the left and right padding of `band` to the pixels that it repeats.
    /// Call it once before [`Band::drain`].
    pub fn fold_sides(&self, cpu: Cpu, band: &mut [f32]) {
        if self.padding == Padding::Zero {
            return;
        }
        let (channels, columns) = (self.shape.channels, self.columns());
        vectorised!(cpu, |simd| {
            for row in band[..self.shape.len()].chunks_exact_mut(self.shape.row_len()) {
                for x in (0..self.margin).chain(self.margin + columns..self.shape.width) {
                    let edge = x.clamp(self.margin, self.margin + columns - 1);
                    sweep!(simd, channels, |at| {
                        let padding = at.plus(x * channels).get(row);
                        at.plus(edge * channels).add(row, padding)
                    });
                }
            }
        });
    }

    /// Adds the band's channels from `first` on to `grid`, as many as that has.
    pub fn drain(&self, cpu: Cpu, band: &[f32], first: usize, grid: &mut [f32]) {
        let (channels, columns) = (self.shape.channels, self.columns());
        let own = grid.len() / (self.height * self.width);
        vectorised!(cpu, |simd| {
            let rows = band[..self.shape.len()].chunks_exact(self.shape.row_len());
            for (index, row) in rows.enumerate() {
                let Some(y) = self.source_row(index) else { continue };
                let from = &row[self.margin * channels..][..columns * channels];
                let to = &mut grid[y * self.width * own..][..columns * own];
                if own == channels {
                    sweep!(simd, to.len(), |at| at.add(to, at.get(from)));
                } else if own == 1 {
                    for (to, from) in to.iter_mut().zip(from.chunks_exact(channels)) {
                        *to += from[first];
                    }
                } else {
                    for (to, from) in to.chunks_exact_mut(own).zip(from.chunks_exact(channels)) {
                        let from = &from[first..first + own];
                        sweep!(simd, own, |at| at.add(to, at.get(from)));
                    }
                }
            }
        });
    }
}

/// Single-channel inputs, in a loop that the compiler turns into shuffles.
fn interleave<const N: usize>(cpu: Cpu, to: &mut [f32], inputs: [&[f32]; N], start: usize) {
    vectorised!(cpu, |_simd| {
        let pixels = to.as_chunks_mut::<N>().0;
        let mut rows = inputs;
        for row in &mut rows {
            *row = &row[start..][..pixels.len()];
        }
        for (x, pixel) in pixels.iter_mut().enumerate() {
            for (to, row) in pixel.iter_mut().zip(rows) {
                *to = row[x];
            }
        }
    });
}
