//! A window sliding over a grid, band by band: what a convolution and its transpose share.

use core::ops::Range;

use super::patches::{Leftovers, Patches};
use super::{Padding, Room};
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::product::Onto;
use crate::kernels::transposed::transpose;
use crate::kernels::walk::Walk;
use crate::kernels::{Cpu, LINE, vector_width};

/// Dense pixels in a band, given ample room: enough to pay for its margins, and still in the cache.
const AMPLE_PIXELS: usize = 480;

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
    pub const fn span(&self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    /// Padding above and to the left. The rest goes below and to the right.
    pub const fn margin(&self) -> usize {
        self.span().saturating_sub(self.stride) / 2
    }

    /// Contiguous floats in a patch: without dilation, a whole row of it.
    pub const fn run_len(&self) -> usize {
        self.patched.channels * if self.dilation == 1 { self.kernel } else { 1 }
    }

    pub const fn runs_across(&self) -> usize {
        if self.dilation == 1 { 1 } else { self.kernel }
    }

    /// The patches of dense rows `top..top + rows`.
    pub const fn band(&self, top: usize, rows: usize) -> Band {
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
    pub const fn is_unpadded(&self) -> bool {
        self.band(0, self.dense.height).shape.equals(self.patched) && self.margin() == 0
    }

    const fn rows(&self, room: Room) -> usize {
        let rows = match room {
            // Whole tiles of four pixels, where a second row buys them.
            Room::Least if self.dense.width.is_multiple_of(4) => 1,
            Room::Least => 2,
            Room::Ample => {
                let bands = self.dense.pixels().div_ceil(AMPLE_PIXELS);
                let rows = self.dense.height.div_ceil(bands);
                if rows < 2 * self.margin() { 2 * self.margin() } else { rows }
            }
        };
        if rows < self.dense.height { rows } else { self.dense.height }
    }

    /// Whether runs are too short to fill vectors. Patches are then scattered onto strips: a
    /// column of the band for each dense column, one run wide, in which a patch is contiguous.
    pub const fn has_strips(&self) -> bool {
        self.dilation == 1 && self.kernel > 1 && self.run_len() < 2 * LINE
    }

    pub const fn strip_len(&self, band: &Band) -> usize {
        band.shape.height * self.run_len()
    }

    /// Floats of scratch for any direction.
    pub const fn scratch_len(&self, room: Room) -> usize {
        let band = self.band(0, self.rows(room));
        if matches!(room, Room::Least) {
            // The scalar kernel wants a little to spare.
            return band.shape.len().saturating_add(band.shape.width);
        }
        let strips = if self.has_strips() {
            self.dense.width.saturating_mul(self.strip_len(&band))
        } else {
            0
        };
        let leftovers = match Leftovers::new(*self) {
            Some(leftovers) => leftovers.scratch_len(self.rows(room) * self.dense.width),
            None => 0,
        };
        // Whole lines, for what follows the band.
        band.shape
            .len()
            .saturating_add(LINE + band.shape.width)
            .saturating_add(if strips > leftovers { strips } else { leftovers })
    }

    /// The transposed weights are `[parts][dense channels][padded part]`, where a part is what is
    /// contiguous of a patch: returns their number and length.
    pub const fn parts(&self) -> (usize, usize) {
        if self.has_strips() {
            (1, self.kernel * self.run_len())
        } else {
            (self.kernel * self.runs_across(), self.run_len())
        }
    }

    const fn transposed_len(&self) -> usize {
        let (count, len) = self.parts();
        (count * len.next_multiple_of(LINE)).saturating_mul(self.dense.channels)
    }

    /// In the transposed weights: floats between rows of taps, between taps in a row, and between
    /// dense channels.
    pub fn transposed_steps(&self) -> [usize; 3] {
        let step = self.parts().1.next_multiple_of(LINE);
        let part = self.dense.channels * step;
        let down = if self.has_strips() { self.run_len() } else { self.runs_across() * part };
        [down, if self.dilation == 1 { self.patched.channels } else { part }, step]
    }

    /// The transposed weights, then those of any [`Leftovers`].
    pub const fn prepared_len(&self) -> usize {
        self.transposed_len().saturating_add(match Leftovers::new(*self) {
            Some(leftovers) => leftovers.prepared_len(),
            None => 0,
        })
    }

    pub fn prepare(&self, cpu: Cpu, weights: &[f32], prepared: &mut [f32]) {
        let (len, channels) = (self.parts().1, self.dense.channels);
        let step = len.next_multiple_of(LINE);
        let parts = weights.chunks_exact(len * channels);
        for (part, to) in parts.zip(prepared.chunks_exact_mut(channels * step)) {
            transpose(part, channels, to, step);
        }
        if let Some(leftovers) = Leftovers::new(*self) {
            leftovers.prepare(cpu, weights, &mut prepared[self.transposed_len()..]);
        }
    }

    /// Bands as tall as `scratch` allows, each with its floats of the dense side.
    pub fn bands(&self, scratch: usize) -> impl Iterator<Item = (Band, Range<usize>)> {
        let ample = scratch >= self.scratch_len(Room::Ample);
        let rows = self.rows(if ample { Room::Ample } else { Room::Least });
        (0..self.dense.height).step_by(rows).map(move |top| {
            let rows = rows.min(self.dense.height - top);
            (self.band(top, rows), top * self.dense.row_len()..(top + rows) * self.dense.row_len())
        })
    }

    /// Where each patch starts in `band`, and where its floats lie from there.
    pub fn walks(&self, band: &Band) -> [Walk; 2] {
        let (row_len, channels) = (band.shape.row_len(), band.shape.channels);
        let rows = (band.shape.height - self.span()) / self.stride + 1;
        let pixels =
            Walk::grid((rows, self.stride * row_len), (self.dense.width, self.stride * channels));
        let patch = Walk {
            counts: [self.kernel, self.runs_across(), self.run_len()],
            steps: [self.dilation * row_len, self.dilation * channels, 1],
        };
        [pixels, patch]
    }

    /// Multiplies the patches of `inputs`, band by band, as `gather` and `outer` ask.
    pub fn read(
        &self,
        cpu: Cpu,
        (inputs, prepared): (&[&[f32]], &[f32]),
        (mut gather, mut outer): (Option<Gather>, Option<Outer>),
        scratch: &mut [f32],
    ) {
        let leftovers = Leftovers::new(*self).filter(|leftovers| {
            !prepared.is_empty()
                && scratch.len() >= self.scratch_len(Room::Ample)
                && leftovers.pay_at(vector_width(cpu))
        });
        let channels = self.dense.channels;
        let columns = leftovers.map_or(channels, |leftovers| leftovers.first);
        for (band, floats) in self.bands(scratch.len()) {
            let (staged, spare) = split(scratch, &band);
            let staged = if inputs.len() == 1 && self.is_unpadded() {
                &inputs[0][band.top * self.patched.row_len()..]
            } else {
                band.fill(cpu, staged, inputs);
                &*staged
            };
            let [pixels, patch] = self.walks(&band);
            let patches = Patches { staged, pixels, patch, channels };
            if let Some(Outer { dense, d_weights }) = &mut outer {
                let dense = &dense[floats.clone()];
                patches.outer(cpu, columns, dense, d_weights);
                if let Some(leftovers) = leftovers {
                    leftovers.outer(cpu, patches, dense, [d_weights, spare]);
                }
            }
            if let Some(Gather { weights, onto, dense, finish }) = &mut gather {
                let dense = &mut dense[floats.clone()];
                patches.gather(cpu, columns, (weights, *onto), dense);
                if let Some(leftovers) = leftovers {
                    leftovers.gather(
                        cpu,
                        patches,
                        (&prepared[self.transposed_len()..], *onto),
                        [dense, spare],
                    );
                }
                finish(dense, floats.start);
            }
        }
    }
}

/// `dense = onto + patches · weights`, and then `finish` with each band of `dense` and its start.
pub(super) struct Gather<'a> {
    pub weights: &'a [f32],
    pub onto: Onto<'a>,
    pub dense: &'a mut [f32],
    pub finish: &'a dyn Fn(&mut [f32], usize),
}

/// `d_weights += patchesᵀ · dense`.
pub(super) struct Outer<'a> {
    pub dense: &'a [f32],
    pub d_weights: &'a mut [f32],
}

/// The band, and the rest of `scratch` from the next line on.
pub(super) fn split<'a>(scratch: &'a mut [f32], band: &Band) -> (&'a mut [f32], &'a mut [f32]) {
    scratch.split_at_mut(band.shape.len().next_multiple_of(LINE).min(scratch.len()))
}
