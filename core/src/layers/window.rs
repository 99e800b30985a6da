//! A window sliding over a grid, band by band: what a convolution and its transpose share.

use core::ops::Range;

use super::{InputGradients, Padding, Room};
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::pointwise::Runs;
use crate::kernels::product::{Batch, Onto, Product};
use crate::kernels::transposed::{scatter_dots, transpose};
use crate::kernels::walk::Walk;
use crate::kernels::{Cpu, LINE, SCALAR};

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
            Room::Ample => {
                let bands = self.dense.pixels().div_ceil(AMPLE_PIXELS);
                let rows = self.dense.height.div_ceil(bands);
                if rows < self.span() { self.span() } else { rows }
            }
        };
        if rows < self.dense.height { rows } else { self.dense.height }
    }

    /// Whether runs are too short to fill vectors. Patches are then scattered onto strips: a
    /// column of the band for each dense column, one run wide, in which a patch is contiguous.
    const fn has_strips(&self) -> bool {
        self.dilation == 1 && self.kernel > 1 && self.run_len() < 2 * LINE
    }

    const fn strip_len(&self, band: &Band) -> usize {
        band.shape.height * self.run_len()
    }

    /// Floats of scratch for any direction.
    pub const fn scratch_len(&self, room: Room) -> usize {
        let band = self.band(0, self.rows(room));
        let has_strips = self.has_strips() && matches!(room, Room::Ample);
        band.shape.len().saturating_add(if has_strips {
            self.dense.width * self.strip_len(&band)
        } else {
            0
        })
    }

    /// The transposed weights are `[parts][dense channels][padded part]`, where a part is what is
    /// contiguous of a patch: returns their number and length.
    const fn parts(&self) -> (usize, usize) {
        if self.has_strips() {
            (1, self.kernel * self.run_len())
        } else {
            (self.kernel * self.runs_across(), self.run_len())
        }
    }

    pub const fn prepared_len(&self) -> usize {
        let (count, len) = self.parts();
        (count * len.next_multiple_of(LINE)).saturating_mul(self.dense.channels)
    }

    pub fn prepare(&self, weights: &[f32], prepared: &mut [f32]) {
        let (len, channels) = (self.parts().1, self.dense.channels);
        let step = len.next_multiple_of(LINE);
        let parts = weights.chunks_exact(len * channels);
        for (part, to) in parts.zip(prepared.chunks_exact_mut(channels * step)) {
            transpose(part, channels, to, step);
        }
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

    /// Where each patch starts in `band`, and where its floats lie from there.
    fn walks(&self, band: &Band) -> [Walk; 2] {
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

    /// Calls `work` with the patches of `inputs`, band by band, and their floats of the dense side.
    pub fn read(
        &self,
        cpu: Cpu,
        inputs: &[&[f32]],
        scratch: &mut [f32],
        work: &mut dyn FnMut(Patches, Range<usize>),
    ) {
        for (band, dense) in self.bands(scratch.len()) {
            let staged = if inputs.len() == 1 && self.is_unpadded() {
                &inputs[0][band.top * self.patched.row_len()..]
            } else {
                band.fill(cpu, scratch, inputs);
                &*scratch
            };
            let [pixels, patch] = self.walks(&band);
            work(Patches { staged, pixels, patch, channels: self.dense.channels }, dense);
        }
    }

    /// Adds `dense · weightsᵀ` to the patches of `targets`, which have `channels` each.
    pub fn scatter(
        &self,
        cpu: Cpu,
        dense: &[f32],
        weights: [&[f32]; 2],
        (targets, channels): (&mut dyn InputGradients, &[usize]),
        scratch: &mut [f32],
    ) {
        let in_place = channels.len() == 1 && self.is_unpadded();
        for (band, rows) in self.bands(scratch.len()) {
            let (staged, strips) = scratch.split_at_mut(band.shape.len());
            if in_place && let Some(target) = targets.get(0) {
                let target = &mut target[band.top * self.patched.row_len()..];
                self.scatter_band(cpu, &band, (&dense[rows], weights), [target, strips]);
                continue;
            }
            staged.fill(0.0);
            self.scatter_band(cpu, &band, (&dense[rows], weights), [staged, strips]);
            band.fold_sides(cpu, staged);
            let mut first = 0;
            for (index, own) in channels.iter().enumerate() {
                if let Some(target) = targets.get(index) {
                    band.drain(cpu, staged, first, target);
                }
                first += own;
            }
        }
    }

    fn scatter_band(
        &self,
        cpu: Cpu,
        band: &Band,
        (dense, [weights, prepared]): (&[f32], [&[f32]; 2]),
        [staged, strips]: [&mut [f32]; 2],
    ) {
        let ([pixels, patch], channels) = (self.walks(band), self.dense.channels);
        let (run_len, strip_len) = (self.run_len(), self.strip_len(band));
        let strips =
            strips.get_mut(..if self.has_strips() { self.dense.width * strip_len } else { 0 });
        let Some(strips) = strips.filter(|_| !SCALAR && !prepared.is_empty()) else {
            return scatter_dots([dense, weights], channels, [pixels, patch], staged);
        };
        let columns = self.parts().1;
        let mut product = Product {
            left: dense,
            rows: Walk::line(pixels.len(), channels),
            depth: Walk::line(channels, 1),
            right: prepared,
            right_step: columns.next_multiple_of(LINE),
            columns,
            targets: pixels,
            onto: Onto::Output,
        };
        if self.has_strips() {
            strips.fill(0.0);
            product.targets.steps = [0, self.stride * run_len, strip_len];
            product.write(cpu, strips);
            let runs = Runs {
                count: band.shape.height,
                len: run_len,
                from_step: run_len,
                to_step: band.shape.row_len(),
            };
            for (x, strip) in strips.chunks_exact(strip_len).enumerate() {
                runs.add(cpu, strip, &mut staged[x * pixels.steps[2]..]);
            }
            return;
        }
        let part = channels * product.right_step;
        let down = Batch {
            count: self.kernel,
            left: 0,
            right: self.runs_across() * part,
            output: patch.steps[0],
        };
        for x in 0..self.runs_across() {
            product.right = &prepared[x * part..];
            product.write_batch(cpu, down, &mut staged[x * patch.steps[1]..]);
        }
    }
}

/// A band's patches. The weights are `[patch][channels]`, and the dense side `[pixels][channels]`.
#[derive(Clone, Copy)]
pub(super) struct Patches<'a> {
    staged: &'a [f32],
    pixels: Walk,
    patch: Walk,
    channels: usize,
}

impl<'a> Patches<'a> {
    fn product(self, [rows, depth]: [Walk; 2], right: &'a [f32], onto: Onto<'a>) -> Product<'a> {
        let (left, columns) = (self.staged, self.channels);
        let targets = Walk::line(rows.len(), columns);
        Product { left, rows, depth, right, right_step: columns, columns, targets, onto }
    }

    /// `dense = onto + patches · weights`.
    pub fn gather(self, cpu: Cpu, weights: &'a [f32], onto: Onto<'a>, dense: &mut [f32]) {
        self.product([self.pixels, self.patch], weights, onto).write(cpu, dense);
    }

    /// `d_weights += patchesᵀ · dense`.
    pub fn outer(self, cpu: Cpu, dense: &'a [f32], d_weights: &mut [f32]) {
        self.product([self.patch, self.pixels], dense, Onto::Output).write(cpu, d_weights);
    }
}
