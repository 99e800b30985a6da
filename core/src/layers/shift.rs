//! The differentiable shift: each cell of a frame is filtered with a kernel of its own.

use super::{InputGradients, Padding};
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::filter::Filter;
use crate::kernels::lanes::sweep;
use crate::kernels::math::exp;
use crate::kernels::{Cpu, vectorised};

/// Moves each `cell`×`cell` block of a frame by up to `reach` pixels each way.
///
/// The inputs are `[frame, logits]`. A cell has `2·taps` logits: a softmax of the first half
/// weighs the rows `−reach..=reach` away, and one of the second half the columns. Beyond the
/// border the frame repeats its edge.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    /// The frame's shape.
    pub frame: Shape,
    /// Pixels a side that share a kernel.
    pub cell: usize,
    /// The largest move.
    pub reach: usize,
}

/// One cell's two passes: down from the band into `between`, then across into the output.
struct Passes {
    down: Filter,
    across: Filter,
    /// Where the cell starts in a row of the band, and in the frame.
    in_band: usize,
    in_frame: usize,
}

impl Shift {
    /// Logits are multiplied by this, so that kernels sharpen early in training.
    pub const SHARPNESS: f32 = 3.0;

    /// The length of a kernel.
    pub const fn taps(self) -> usize {
        2 * self.reach + 1
    }

    /// The shape of the logits.
    pub const fn logits(self) -> Shape {
        self.frame.shrunk(self.cell).with_channels(2 * self.taps())
    }

    /// Multiply-adds in a forward pass over whole cells.
    pub const fn macs(self) -> u64 {
        let cell = (self.between_len() + self.cell * self.cell * self.frame.channels) * self.taps();
        self.logits().pixels() as u64 * cell as u64
    }

    /// Floats of scratch for `forward`. `backward` takes twice as many.
    pub const fn scratch_len(self) -> usize {
        self.band(0).shape.len() + self.logits().row_len() + self.between_len()
    }

    const fn between_len(self) -> usize {
        self.cell * (self.cell + 2 * self.reach) * self.frame.channels
    }

    /// The padded rows that row `cell_row` of cells reads.
    const fn band(self, cell_row: usize) -> Band {
        let Shape { height, width, channels } = self.frame;
        let shape = Shape::new(self.cell + 2 * self.reach, width + 2 * self.reach, channels);
        Band {
            shape,
            height,
            width,
            top: cell_row * self.cell,
            margin: self.reach,
            padding: Padding::Edge,
        }
    }

    #[inline(always)]
    fn passes(self, band: &Band, cell_column: usize) -> Passes {
        let (channels, left) = (self.frame.channels, cell_column * self.cell);
        let rows = self.cell.min(self.frame.height - band.top);
        let len = self.cell.min(self.frame.width - left) * channels;
        let (span, band_row) = (len + 2 * self.reach * channels, band.shape.row_len());
        Passes {
            down: Filter {
                rows,
                len: span,
                narrow_step: span,
                wide_step: band_row,
                tap_step: band_row,
            },
            across: Filter {
                rows,
                len,
                narrow_step: self.frame.row_len(),
                wide_step: span,
                tap_step: channels,
            },
            in_band: left * channels,
            in_frame: (band.top * self.frame.width + left) * channels,
        }
    }

    /// The band, one row of cells' kernels, and a cell between its passes.
    fn split(self, scratch: &mut [f32]) -> [&mut [f32]; 3] {
        let (band, rest) = scratch.split_at_mut(self.band(0).shape.len());
        let (kernels, between) = rest.split_at_mut(self.logits().row_len());
        [band, kernels, &mut between[..self.between_len()]]
    }

    fn softmax(self, cpu: Cpu, logits: &[f32], kernels: &mut [f32]) {
        for (kernel, logits) in
            kernels.chunks_exact_mut(self.taps()).zip(logits.chunks_exact(self.taps()))
        {
            let largest = logits.iter().fold(f32::MIN, |a, &b| if a < b { b } else { a });
            for (tap, logit) in kernel.iter_mut().zip(logits) {
                *tap = (logit - largest) * Self::SHARPNESS;
            }
        }
        vectorised!(cpu, |simd| sweep!(simd, kernels.len(), |at| at
            .put(kernels, exp(at.get(kernels)))));
        for kernel in kernels.chunks_exact_mut(self.taps()) {
            let share = 1.0 / kernel.iter().sum::<f32>();
            kernel.iter_mut().for_each(|tap| *tap *= share);
        }
    }

    /// Shifts the frame.
    pub fn forward(
        self,
        cpu: Cpu,
        [frame, logits]: [&[f32]; 2],
        output: &mut [f32],
        scratch: &mut [f32],
    ) {
        let [staged, kernels, between] = self.split(scratch);
        for (cell_row, logits) in logits.chunks_exact(kernels.len()).enumerate() {
            let band = self.band(cell_row);
            band.fill(cpu, staged, &[frame]);
            self.softmax(cpu, logits, kernels);
            vectorised!(cpu, |simd| {
                for (cell_column, kernel) in kernels.chunks_exact(2 * self.taps()).enumerate() {
                    let Passes { down, across, in_band, in_frame } =
                        self.passes(&band, cell_column);
                    let (rows, columns) = kernel.split_at(self.taps());
                    down.apply(simd, rows, &staged[in_band..], between);
                    across.apply(simd, columns, between, &mut output[in_frame..]);
                }
            });
        }
    }

    /// Adds to the gradients of the frame and the logits.
    pub fn backward(
        self,
        cpu: Cpu,
        [frame, logits]: [&[f32]; 2],
        d_output: &[f32],
        d_inputs: &mut dyn InputGradients,
        scratch: &mut [f32],
    ) {
        let (values, gradients) = scratch.split_at_mut(self.scratch_len());
        let [staged, kernels, between] = self.split(values);
        let [d_staged, d_kernels, d_between] = self.split(gradients);
        let (taps, wants_frame) = (self.taps(), d_inputs.get(0).is_some());
        for (cell_row, logits) in logits.chunks_exact(kernels.len()).enumerate() {
            let band = self.band(cell_row);
            band.fill(cpu, staged, &[frame]);
            self.softmax(cpu, logits, kernels);
            d_staged.fill(0.0);
            d_kernels.fill(0.0);
            vectorised!(cpu, |simd| {
                let cells =
                    kernels.chunks_exact(2 * taps).zip(d_kernels.chunks_exact_mut(2 * taps));
                for (cell_column, (kernel, d_kernel)) in cells.enumerate() {
                    let Passes { down, across, in_band, in_frame } =
                        self.passes(&band, cell_column);
                    let (rows, columns) = kernel.split_at(taps);
                    let (d_rows, d_columns) = d_kernel.split_at_mut(taps);
                    d_between.fill(0.0);
                    down.apply(simd, rows, &staged[in_band..], between);
                    across.spread(simd, columns, &d_output[in_frame..], d_between);
                    across.correlate(simd, &d_output[in_frame..], between, d_columns);
                    down.correlate(simd, d_between, &staged[in_band..], d_rows);
                    if wants_frame {
                        down.spread(simd, rows, d_between, &mut d_staged[in_band..]);
                    }
                }
            });
            if let Some(d_frame) = d_inputs.get(0) {
                band.fold_sides(cpu, d_staged);
                band.drain(cpu, d_staged, 0, d_frame);
            }
            if let Some(d_logits) = d_inputs.get(1) {
                softmax_backward(
                    taps,
                    kernels,
                    d_kernels,
                    &mut d_logits[cell_row * kernels.len()..],
                );
            }
        }
    }
}

fn softmax_backward(taps: usize, kernels: &[f32], d_kernels: &[f32], d_logits: &mut [f32]) {
    let kernels = kernels.chunks_exact(taps).zip(d_kernels.chunks_exact(taps));
    for ((kernel, d_kernel), d_logits) in kernels.zip(d_logits.chunks_exact_mut(taps)) {
        let mean: f32 = kernel.iter().zip(d_kernel).map(|(tap, d)| tap * d).sum();
        for ((d_logit, tap), d) in d_logits.iter_mut().zip(kernel).zip(d_kernel) {
            *d_logit += Shift::SHARPNESS * tap * (d - mean);
        }
    }
}
