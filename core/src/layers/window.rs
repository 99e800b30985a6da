//! A window sliding over a grid, band by band: what a convolution and its transpose share.

use core::ops::Range;

use super::{InputGradients, Padding, Room};
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::patches::{BLOCK, Patches, padded_run, transpose};
use crate::kernels::{Cpu, LINE};

/// Each pixel of `dense` faces one patch of `patched`. A convolution reads the patched side and
/// writes the dense one; its transpose does the opposite. Weights are
/// `[kernel][kernel][patched channels][dense channels]`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub patched: Shape,
    pub dense: Shape,
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub padding: Padding,
}

impl Window {
    const fn span(&self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    /// Padding above and to the left. The rest goes below and to the right.
    pub const fn margin(&self) -> usize {
        self.span().saturating_sub(self.stride) / 2
    }

    /// Contiguous floats in a patch: without dilation, a whole row of it.
    const fn run_len(&self) -> usize {
        self.patched.channels * if self.dilation == 1 { self.kernel } else { 1 }
    }

    const fn runs_across(&self) -> usize {
        if self.dilation == 1 { 1 } else { self.kernel }
    }

    /// The patches of dense rows `top..top + rows`.
    const fn band(&self, top: usize, rows: usize) -> Band {
        let Shape { height, width, channels } = self.patched;
        let shape = Shape::new(
            (rows - 1) * self.stride + self.span(),
            (self.dense.width - 1) * self.stride + self.span(),
            channels,
        );
        Band {
            shape,
            height,
            width,
            top: top * self.stride,
            margin: self.margin(),
            padding: self.padding,
        }
    }

    /// Whether the patches tile the grid exactly, so that one input is its own band.
    const fn is_unpadded(&self) -> bool {
        self.band(0, self.dense.height).shape.equals(self.patched) && self.margin() == 0
    }

    const fn rows(&self, room: Room) -> usize {
        let rows = match room {
            // Whole tiles of four pixels, where a second row buys them.
            Room::Least if self.dense.width.is_multiple_of(4) => 1,
            Room::Least => 2,
            Room::Ample => BLOCK.div_ceil(self.dense.width) * 2,
        };
        if rows < self.dense.height { rows } else { self.dense.height }
    }

    /// Floats of scratch for any direction, with room for vectors that overhang the band.
    pub const fn scratch_len(&self, room: Room) -> usize {
        self.band(0, self.rows(room)).shape.len().saturating_add(LINE)
    }

    pub const fn prepared_len(&self) -> usize {
        let row = self.kernel * self.runs_across() * padded_run(self.run_len());
        row.saturating_mul(self.dense.channels)
    }

    pub fn prepare(&self, weights: &[f32], prepared: &mut [f32]) {
        transpose(weights, self.run_len(), self.dense.channels, prepared);
    }

    /// Bands as tall as `scratch` allows, each with its floats of the dense side.
    fn bands(&self, scratch: usize) -> impl Iterator<Item = (Band, Range<usize>)> {
        let ample = scratch >= self.scratch_len(Room::Ample);
        let rows = self.rows(if ample { Room::Ample } else { Room::Least });
        (0..self.dense.height).step_by(rows).map(move |top| {
            let rows = rows.min(self.dense.height - top);
            (self.band(top, rows), top * self.dense.row_len()..(top + rows) * self.dense.row_len())
        })
    }

    /// Calls `work` with each block of a band's patches and its floats of the dense side.
    fn blocks(
        &self,
        band: &Band,
        dense: Range<usize>,
        work: &mut dyn FnMut(Patches, Range<usize>),
    ) {
        let (row_len, channels) = (band.shape.row_len(), self.dense.channels);
        let (mut row_start, mut x) = (0, 0);
        let mut starts = [0; BLOCK];
        for first in dense.clone().step_by(BLOCK * channels) {
            let starts = &mut starts[..BLOCK.min((dense.end - first) / channels)];
            for start in starts.iter_mut() {
                *start = (row_start + x * self.stride * self.patched.channels) as u32;
                x += 1;
                if x == self.dense.width {
                    (row_start, x) = (row_start + self.stride * row_len, 0);
                }
            }
            let patches = Patches {
                starts,
                down: (self.kernel, self.dilation * row_len),
                across: (self.runs_across(), self.dilation * self.patched.channels),
                run_len: self.run_len(),
                channels,
            };
            work(patches, first..first + starts.len() * channels);
        }
    }

    /// Calls `work` with each block of the patches of `inputs`, its band and its dense floats.
    pub fn read(
        &self,
        cpu: Cpu,
        inputs: &[&[f32]],
        scratch: &mut [f32],
        work: &mut impl FnMut(Patches, &[f32], Range<usize>),
    ) {
        for (band, dense) in self.bands(scratch.len()) {
            let staged = if inputs.len() == 1 && self.is_unpadded() {
                &inputs[0][band.top * self.patched.row_len()..]
            } else {
                band.fill(cpu, scratch, inputs);
                &*scratch
            };
            self.blocks(&band, dense, &mut |patches, dense| work(patches, staged, dense));
        }
    }

    /// Adds `dense · weightsᵀ` to the patches of `targets`, which have `channels` each.
    pub fn scatter(
        &self,
        cpu: Cpu,
        dense: &[f32],
        [weights, prepared]: [&[f32]; 2],
        (targets, channels): (&mut dyn InputGradients, &[usize]),
        scratch: &mut [f32],
    ) {
        let overhangs = !prepared.is_empty() && padded_run(self.run_len()) != self.run_len();
        let in_place = channels.len() == 1 && self.is_unpadded() && !overhangs;
        for (band, rows) in self.bands(scratch.len()) {
            let add_to = |staged: &mut [f32]| {
                self.blocks(&band, rows.clone(), &mut |patches, block| {
                    patches.scatter(cpu, &dense[block], weights, prepared, staged);
                });
            };
            if in_place && let Some(target) = targets.get(0) {
                add_to(&mut target[band.top * self.patched.row_len()..]);
                continue;
            }
            scratch[..band.shape.len() + LINE].fill(0.0);
            add_to(scratch);
            band.fold_sides(cpu, scratch);
            let mut first = 0;
            for (index, own) in channels.iter().enumerate() {
                if let Some(target) = targets.get(index) {
                    band.drain(cpu, scratch, first, target);
                }
                first += own;
            }
        }
    }
}
