//! The products between a band's patches and the dense side of a convolution.

use crate::kernels::pointwise::Runs;
use crate::kernels::product::{Onto, Product};
use crate::kernels::transposed::dots;
use crate::kernels::walk::Walk;
use crate::kernels::{Cpu, DESKTOP, LINE};

use super::window::Window;

/// A band's patches. The weights are `[patch][channels]`, and the dense side `[pixels][channels]`.
#[derive(Clone, Copy)]
pub(super) struct Patches<'a> {
    pub staged: &'a [f32],
    pub pixels: Walk,
    pub patch: Walk,
    pub channels: usize,
}

impl<'a> Patches<'a> {
    fn product(
        self,
        [rows, depth]: [Walk; 2],
        columns: usize,
        right: &'a [f32],
        onto: Onto<'a>,
    ) -> Product<'a> {
        let (left, targets) = (self.staged, Walk::line(rows.len(), self.channels));
        Product { left, rows, depth, right, right_step: self.channels, columns, targets, onto }
    }

    /// The first `columns` of `dense = onto + patches · weights`.
    pub fn gather(
        self,
        cpu: Cpu,
        columns: usize,
        (weights, onto): (&'a [f32], Onto<'a>),
        dense: &mut [f32],
    ) {
        match onto {
            Onto::Row(&[bias]) if self.is_matrix_by_vector() => {
                dots(cpu, [self.staged, weights], bias, dense)
            }
            _ => self.product([self.pixels, self.patch], columns, weights, onto).write(cpu, dense),
        }
    }

    /// The first `columns` of `d_weights += patchesᵀ · dense`.
    pub fn outer(self, cpu: Cpu, columns: usize, dense: &'a [f32], d_weights: &mut [f32]) {
        let mut product = self.product([self.patch, self.pixels], columns, dense, Onto::Output);
        if self.is_matrix_by_vector() {
            let (one, len) = (Walk::line(1, 0), self.patch.len());
            let (left, depth) = (dense, Walk::line(dense.len(), 1));
            let (right, right_step, columns) = (self.staged, len, len);
            product = Product {
                left,
                rows: one,
                depth,
                right,
                right_step,
                columns,
                targets: one,
                ..product
            };
        }
        product.write(cpu, d_weights);
    }

    /// Whether patches follow each other and face one channel, as in a last 1×1 layer. Vectors then
    /// run along the patches.
    fn is_matrix_by_vector(&self) -> bool {
        let (len, Walk { counts, steps }) = (self.patch.len(), self.pixels);
        DESKTOP
            && self.channels == 1
            && self.patch.counts[2] == len
            && steps[1..] == [counts[2] * len, len]
    }
}

/// The last few dense channels, which would leave most of a vector idle, taken for several
/// neighbouring pixels at once. The group's patch is wider, and each pixel's weights are padded
/// with zeros to match: `[kernel][wider run][pixels × channels, padded to a line]`.
#[derive(Clone, Copy)]
pub(super) struct Leftovers {
    window: Window,
    /// Channels before the leftovers.
    pub first: usize,
    channels: usize,
    pixels: usize,
}

impl Leftovers {
    /// Where they are few, and patches overlap enough to save work.
    pub const fn new(window: Window) -> Option<Self> {
        let channels = window.dense.channels % LINE;
        if !DESKTOP || channels == 0 || window.dilation != 1 {
            return None;
        }
        let mut pixels = LINE / channels;
        while !window.dense.width.is_multiple_of(pixels) {
            pixels -= 1;
        }
        let this = Self { window, first: window.dense.channels - channels, channels, pixels };
        if 4 * this.run_len() <= 3 * pixels * window.run_len() { Some(this) } else { None }
    }

    /// Whether vectors of `width` floats gain by it.
    pub fn pay_at(&self, width: usize) -> bool {
        let vectors = self.channels.div_ceil(width) * self.pixels;
        LINE / width * self.run_len() < vectors * self.window.run_len()
    }

    /// Floats between the patches of neighbouring pixels.
    const fn shift(&self) -> usize {
        self.window.stride * self.window.patched.channels
    }

    const fn run_len(&self) -> usize {
        self.window.run_len() + (self.pixels - 1) * self.shift()
    }

    pub const fn prepared_len(&self) -> usize {
        self.window.kernel * self.run_len() * LINE
    }

    /// For bands of `pixels` dense pixels.
    pub const fn scratch_len(&self, pixels: usize) -> usize {
        pixels / self.pixels * LINE + self.prepared_len()
    }

    /// Where each run of the weights lies: as stored, and widened for each pixel of a group.
    fn runs(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.window.kernel).flat_map(move |y| {
            let stored = y * self.window.run_len() * self.window.dense.channels + self.first;
            (0..self.pixels).map(move |pixel| {
                (stored, (y * self.run_len() + pixel * self.shift()) * LINE + pixel * self.channels)
            })
        })
    }

    /// From rows of all channels to lines.
    fn packing(&self, count: usize, pixels: usize) -> Runs {
        Runs {
            count,
            len: self.channels,
            from_step: pixels * self.window.dense.channels,
            to_step: LINE,
        }
    }

    pub fn prepare(&self, cpu: Cpu, weights: &[f32], prepared: &mut [f32]) {
        prepared[..self.prepared_len()].fill(0.0);
        for (stored, widened) in self.runs() {
            self.packing(self.window.run_len(), 1).copy(
                cpu,
                &weights[stored..],
                &mut prepared[widened..],
            );
        }
    }

    fn groups<'a>(&self, mut patches: Patches<'a>) -> Patches<'a> {
        patches.pixels.counts[2] /= self.pixels;
        patches.pixels.steps[2] *= self.pixels;
        patches.patch.counts[2] = self.run_len();
        Patches { channels: LINE, ..patches }
    }

    /// The leftover channels of [`Patches::gather`].
    pub fn gather(
        &self,
        cpu: Cpu,
        patches: Patches,
        (prepared, onto): (&[f32], Onto),
        [dense, sums]: [&mut [f32]; 2],
    ) {
        let (groups, mut base) = (self.groups(patches), [0.0; LINE]);
        if let Onto::Row(bias) = onto {
            base.iter_mut()
                .zip(bias[self.first..].iter().cycle())
                .for_each(|(to, &from)| *to = from);
        }
        groups.gather(cpu, LINE, (prepared, Onto::Row(&base)), sums);
        let runs = self.packing(groups.pixels.len(), self.pixels).reversed();
        for pixel in 0..self.pixels {
            let (from, to) = (
                &sums[pixel * self.channels..],
                &mut dense[pixel * patches.channels + self.first..],
            );
            if matches!(onto, Onto::Output) {
                runs.add(cpu, from, to)
            } else {
                runs.copy(cpu, from, to)
            }
        }
    }

    /// The leftover channels of [`Patches::outer`].
    pub fn outer(
        &self,
        cpu: Cpu,
        patches: Patches,
        dense: &[f32],
        [d_weights, scratch]: [&mut [f32]; 2],
    ) {
        let groups = self.groups(patches);
        let scratch = &mut scratch[..self.scratch_len(patches.pixels.len())];
        scratch.fill(0.0);
        let (d_widened, packed) = scratch.split_at_mut(self.prepared_len());
        for pixel in 0..self.pixels {
            let (from, to) = (
                &dense[pixel * patches.channels + self.first..],
                &mut packed[pixel * self.channels..],
            );
            self.packing(groups.pixels.len(), self.pixels).copy(cpu, from, to);
        }
        groups.outer(cpu, LINE, packed, d_widened);
        for (stored, widened) in self.runs() {
            self.packing(self.window.run_len(), 1).reversed().add(
                cpu,
                &d_widened[widened..],
                &mut d_weights[stored..],
            );
        }
    }
}
