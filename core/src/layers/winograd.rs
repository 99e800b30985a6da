//! Convolutions with a quarter to a half of the multiplications, for desktops: 3×3, and 4×4 of
//! stride 2, which is 2×2 once each block of four pixels counts as one pixel's channels.
//!
//! In Winograd's basis a tile's convolution is one small matrix product for each of `N·N` planes.
//! The backward pass is the exact adjoint, so one spectrum of the output's gradient serves the
//! gradients of both the inputs and the weights.

use core::ops::Range;

use super::scatter::{Targets, drain};
use super::window::Window;
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::product::{Batch, Onto, Product};
use crate::kernels::spectra::{Spectrum, Taps, Tiles};
use crate::kernels::transforms::Basis;
use crate::kernels::walk::Walk;
use crate::kernels::{Cpu, DESKTOP, LINE};

/// Tiles in one product: enough to pay for reading the weights, with spectra that stay in L2.
const BLOCK: usize = 32;

/// Input channels whose weights' gradient leaves the basis together, while it is in the cache.
const SLICE: usize = 16;

/// A convolution's window, and the outputs a side in a tile.
#[derive(Clone, Copy)]
pub(super) struct Winograd {
    window: Window,
    tile: usize,
}

/// Calls a function of the [`Basis`] that suits the tile.
macro_rules! in_basis {
    ($self:ident.$function:ident $arguments:tt) => {
        match ($self.window.stride, $self.tile) {
            (1, 2) => Basis::<2, 3, 4>::$function $arguments,
            (1, 3) => Basis::<3, 3, 5>::$function $arguments,
            (1, _) => Basis::<4, 3, 6>::$function $arguments,
            _ => Basis::<3, 2, 4>::$function $arguments,
        }
    };
}

impl Winograd {
    /// Where it applies, and the layer is large enough to pay for the changes of basis.
    pub const fn new(window: Window) -> Option<Self> {
        let Window { patched, dense, kernel, stride, dilation, .. } = window;
        let tiles = match (kernel, stride, dilation) {
            _ if !DESKTOP || dense.channels < LINE => return None,
            (3, 1, _) if patched.channels >= LINE => 2..5,
            (4, 2, 1) if patched.channels.is_multiple_of(4) => 3..4,
            _ => return None,
        };
        let taps = kernel / stride;
        let (mut best, mut least, mut tile) =
            (None, dense.pixels() * taps * taps * 7 / 9, tiles.start);
        while tile < tiles.end {
            let this = Self { window, tile };
            // Each weight is read once for all tiles, and larger tiles have more weights.
            let enough = if tile == tiles.start { 8 } else { 16 };
            if this.tiles() >= enough && this.products() < least {
                (best, least) = (Some(this), this.products());
            }
            tile += 1;
        }
        best
    }

    /// Whether vectors of `width` floats gain by it: the changes of basis must fill them.
    pub const fn pays_at(&self, width: usize) -> bool {
        self.window.stride * self.window.patched.channels >= width
    }

    const fn planes(&self) -> usize {
        (self.tile + self.window.kernel / self.window.stride - 1).pow(2)
    }

    /// Channels of the inputs and of the outputs, as the planes have them.
    const fn channels(&self) -> [usize; 2] {
        [self.window.patched.channels * self.window.stride.pow(2), self.window.dense.channels]
    }

    /// Pixels a side of the square that `dilation`² interleaved tiles fill.
    const fn square(&self) -> usize {
        self.tile * self.window.dilation
    }

    /// Tiles along `pixels` pixels.
    const fn tiles_along(&self, pixels: usize) -> usize {
        pixels.div_ceil(self.square()) * self.window.dilation
    }

    const fn tiles(&self) -> usize {
        self.tiles_along(self.window.dense.height) * self.tiles_along(self.window.dense.width)
    }

    const fn products(&self) -> usize {
        self.tiles() * self.planes()
    }

    /// Output rows in a band.
    const fn rows(&self) -> usize {
        let bands = self.tiles().div_ceil(2 * BLOCK);
        self.window.dense.height.div_ceil(bands).next_multiple_of(self.square())
    }

    /// The band for the output rows from `top` on, in whole tiles and whole lines.
    const fn band(&self, top: usize) -> Band {
        let Window { dense, stride, .. } = self.window;
        let rows = if top + self.rows() < dense.height { self.rows() } else { dense.height - top };
        let dense = Shape { width: dense.width.next_multiple_of(self.square()), ..dense };
        let mut band =
            Window { dense, ..self.window }.band(top, rows.next_multiple_of(self.square()));
        if stride == 1 {
            band.shape.channels = band.shape.channels.next_multiple_of(LINE);
        }
        band
    }

    /// The spectra of a block's inputs and outputs, of the weights, and of their transpose.
    const fn spectra(&self) -> [Spectrum; 4] {
        let [inputs, outputs] = self.channels();
        let block = if self.tiles() < BLOCK + BLOCK / 2 { self.tiles() } else { BLOCK + BLOCK / 2 };
        [
            Spectrum::new(block, inputs),
            Spectrum::new(block, outputs),
            Spectrum::new(inputs, outputs),
            Spectrum::new(outputs, inputs),
        ]
    }

    /// The spectrum of a slice of the weights' gradient.
    const fn slice(&self) -> Spectrum {
        Spectrum::new(SLICE, self.window.dense.channels)
    }

    /// Two bands, and the spectra of a block and of a slice.
    pub const fn scratch_len(&self) -> usize {
        let [inputs, outputs, ..] = self.spectra();
        let planes = inputs.plane + outputs.plane + self.slice().plane;
        self.band(0).shape.len().saturating_mul(2).saturating_add(self.planes() * planes)
    }

    pub const fn prepared_len(&self) -> usize {
        let [.., weights, transposed] = self.spectra();
        self.planes() * (weights.plane + transposed.plane)
    }

    /// For each row of a block of `stride`² pixels: its first input channel in a plane, and the
    /// start and layout of its weights as they are stored.
    fn stored_taps(&self) -> impl Iterator<Item = (usize, usize, Taps)> {
        let (Window { kernel, stride, .. }, [inputs, channels]) = (self.window, self.channels());
        let (items, row) = (inputs / stride, kernel * self.window.patched.channels * channels);
        let taps = Taps { items, channels, steps: [stride * row, items * channels, channels] };
        (0..stride).map(move |below| (below * items, below * row, taps))
    }

    /// `transposed` is what [`Window::prepare`] made of the weights.
    pub fn prepare(&self, cpu: Cpu, [weights, transposed]: [&[f32]; 2], prepared: &mut [f32]) {
        let [.., forward, backward] = self.spectra();
        let (first, second) = prepared.split_at_mut(self.planes() * forward.plane);
        let ([down, across, step], stride) = (self.window.transposed_steps(), self.window.stride);
        for (below, (input, start, taps)) in self.stored_taps().enumerate() {
            in_basis!(self.of_filter(
                cpu,
                (&weights[start..], taps),
                forward,
                &mut first[input * forward.step..]
            ));
            let steps = [stride * down, stride * across, step];
            let taps = Taps { items: taps.channels, channels: taps.items, steps };
            in_basis!(self.of_filter(
                cpu,
                (&transposed[below * down..], taps),
                backward,
                &mut second[input..]
            ));
        }
    }

    /// Each band, with its floats of the output and their shape.
    fn bands(&self) -> impl Iterator<Item = (Band, Range<usize>, Shape)> {
        let dense = self.window.dense;
        (0..dense.height).step_by(self.rows()).map(move |top| {
            let shape = Shape { height: self.rows().min(dense.height - top), ..dense };
            let start = top * dense.row_len();
            (self.band(top), start..start + shape.len(), shape)
        })
    }

    /// Calls `work` with each block of the tiles that cover `shape`.
    fn blocks(&self, shape: Shape, work: &mut dyn FnMut(Tiles)) {
        let Window { dilation, stride, .. } = self.window;
        let square = self.square();
        // Of each square's first `dilation` pixels, those that exist.
        let count = |pixels: usize| pixels / square * dilation + dilation.min(pixels % square);
        let corners = |pixels: usize| {
            let squares = (0..pixels).step_by(square);
            squares.flat_map(move |first| first as u32..pixels.min(first + dilation) as u32)
        };
        let mut left = count(shape.height) * count(shape.width);
        let mut block = heapless::Vec::<_, { BLOCK + BLOCK / 2 }>::new();
        for y in corners(shape.height) {
            for x in corners(shape.width) {
                block.extend([[y, x]]);
                left -= 1;
                // A few last tiles join the block before them.
                if left == 0 || block.len() == BLOCK && left > BLOCK / 2 {
                    work(Tiles { corners: &block, dilation, stride });
                    block.clear();
                }
            }
        }
    }

    /// In each plane, `output = left · right`, for `count` rows of `left`.
    fn multiply(
        &self,
        cpu: Cpu,
        [count, depth, columns]: [usize; 3],
        [(left, of_left), (right, of_right)]: [(&[f32], Spectrum); 2],
        (output, of_output): (&mut [f32], Spectrum),
    ) {
        let product = Product {
            left,
            rows: Walk::line(count, of_left.step),
            depth: Walk::line(depth, 1),
            right,
            right_step: of_right.step,
            columns,
            targets: Walk::line(count, of_output.step),
            onto: Onto::Zero,
        };
        product.write_batch(cpu, self.batch([of_left, of_right, of_output]), output);
    }

    fn batch(&self, [left, right, output]: [Spectrum; 3]) -> Batch {
        Batch { count: self.planes(), left: left.plane, right: right.plane, output: output.plane }
    }

    /// Writes `bias` plus the convolution, and calls `finish` with each band of `output` and its start.
    pub fn forward(
        &self,
        cpu: Cpu,
        (inputs, [prepared, bias]): (&[&[f32]], [&[f32]; 2]),
        [output, scratch]: [&mut [f32]; 2],
        finish: &dyn Fn(&mut [f32], usize),
    ) {
        let ([of_inputs, of_outputs, of_weights, _], [depth, columns]) =
            (self.spectra(), self.channels());
        let (patches, scratch) = scratch.split_at_mut(self.planes() * of_inputs.plane);
        let (sums, staged) = scratch.split_at_mut(self.planes() * of_outputs.plane);
        for (band, floats, shape) in self.bands() {
            let output = &mut output[floats.clone()];
            band.fill(cpu, staged, inputs);
            self.blocks(shape, &mut |tiles| {
                in_basis!(self.of_patches(cpu, tiles, (staged, band.shape), of_inputs, patches));
                let sizes = [tiles.corners.len(), depth, columns];
                self.multiply(
                    cpu,
                    sizes,
                    [(patches, of_inputs), (prepared, of_weights)],
                    (sums, of_outputs),
                );
                in_basis!(self.to_outputs(cpu, tiles, (sums, of_outputs), bias, (output, shape)));
            });
            finish(output, floats.start);
        }
    }

    /// Adds to those gradients of the inputs and the kernel that are given.
    pub fn backward(
        &self,
        cpu: Cpu,
        (inputs, [prepared, d_output]): (&[&[f32]], [&[f32]; 2]),
        (mut d_inputs, mut d_kernel): (Option<Targets>, Option<&mut [f32]>),
        scratch: &mut [f32],
    ) {
        let [of_inputs, of_outputs, of_weights, of_transposed] = self.spectra();
        let ([depth, columns], planes) = (self.channels(), self.planes());
        let transposed = &prepared[planes * of_weights.plane..];
        let (patches, scratch) = scratch.split_at_mut(planes * of_inputs.plane);
        let (d_sums, scratch) = scratch.split_at_mut(planes * of_outputs.plane);
        let (slice, staged) = scratch.split_at_mut(planes * self.slice().plane);
        for (band, floats, shape) in self.bands() {
            let (staged, d_staged) = staged.split_at_mut(band.shape.len());
            let d_output = (&d_output[floats], shape);
            if d_kernel.is_some() {
                band.fill(cpu, staged, inputs);
            }
            if d_inputs.is_some() {
                d_staged[..staged.len()].fill(0.0);
            }
            self.blocks(shape, &mut |tiles| {
                let (count, shape) = (tiles.corners.len(), band.shape);
                in_basis!(self.of_outputs(cpu, tiles, d_output, of_outputs, d_sums));
                if let Some(d_kernel) = &mut d_kernel {
                    in_basis!(self.of_patches(cpu, tiles, (staged, shape), of_inputs, patches));
                    self.add_to_kernel(cpu, count, [patches, d_sums], [d_kernel, slice]);
                }
                if d_inputs.is_some() {
                    let operands = [(&*d_sums, of_outputs), (transposed, of_transposed)];
                    self.multiply(cpu, [count, columns, depth], operands, (patches, of_inputs));
                    in_basis!(self.onto_patches(cpu, tiles, patches, of_inputs, (d_staged, shape)));
                }
            });
            if let Some((targets, channels)) = &mut d_inputs {
                drain(cpu, &band, d_staged, (*targets, channels));
            }
        }
    }

    /// Adds the share of `count` tiles to the kernel's gradient.
    fn add_to_kernel(
        &self,
        cpu: Cpu,
        count: usize,
        [patches, d_sums]: [&[f32]; 2],
        [d_kernel, slice]: [&mut [f32]; 2],
    ) {
        let ([of_inputs, of_outputs, ..], of_slice) = (self.spectra(), self.slice());
        for (input, start, all) in self.stored_taps() {
            for first in (0..all.items).step_by(SLICE) {
                let taps = Taps { items: SLICE.min(all.items - first), ..all };
                let product = Product {
                    left: &patches[input + first..],
                    rows: Walk::line(taps.items, 1),
                    depth: Walk::line(count, of_inputs.step),
                    right: d_sums,
                    right_step: of_outputs.step,
                    columns: taps.channels,
                    targets: Walk::line(taps.items, of_slice.step),
                    onto: Onto::Zero,
                };
                product.write_batch(cpu, self.batch([of_inputs, of_outputs, of_slice]), slice);
                let d_kernel = &mut d_kernel[start + first * taps.channels..];
                in_basis!(self.onto_filter(cpu, (slice, of_slice), (d_kernel, taps)));
            }
        }
    }
}
