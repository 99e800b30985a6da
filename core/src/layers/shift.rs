//! The differentiable shift: each cell of a frame is filtered with a kernel of its own.

use super::{InputGradients, Padding};
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::filter::Filter;
use crate::kernels::pointwise::Runs;
use crate::kernels::softmax::{softmax, softmax_backward};
use crate::kernels::transposed::transpose;
use crate::kernels::{Cpu, LINE};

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

/// Scratch for one row of cells, or for its gradients. Each column is given its cell's kernels, so
/// that whole rows are filtered whatever the size of a cell: first across, then down.
struct Parts<'a> {
    /// `[taps][cells][2]`, in padded rows: each cell's kernel down, and across.
    kernels: &'a mut [f32],
    /// `[2][taps][row]`: each column's kernel across, and down.
    taps: &'a mut [f32],
    /// `[band rows][row]`, filtered across. Its gradient has zeros on either side of each row.
    between: &'a mut [f32],
    /// The band, and in the end its gradient.
    staged: &'a mut [f32],
}

/// Rows of scratch are whole vectors.
const fn padded(len: usize) -> usize {
    len.next_multiple_of(LINE)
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
        let cell = 2 * (self.cell + self.reach) * self.cell * self.frame.channels * self.taps();
        self.logits().pixels() as u64 * cell as u64
    }

    /// Floats of scratch for `forward`. `backward` takes twice as many.
    pub const fn scratch_len(self) -> usize {
        let ([kernels, taps, between, staged], d_between) = (self.lens(false), self.lens(true)[2]);
        let rest = if between + staged > d_between { between + staged } else { d_between };
        padded(kernels + taps + rest)
    }

    /// The lengths of the [`Parts`], or of their gradients.
    const fn lens(self, gradients: bool) -> [usize; 4] {
        let (band, step) = (self.band(0).shape, self.row_step());
        let (between, staged) = if gradients {
            (padded(self.margins()) + band.height * self.gradient_step(), 0)
        } else {
            (band.height * step, band.len())
        };
        [self.taps() * self.kernel_step(), 2 * self.taps() * step, between, staged]
    }

    /// Floats of padding in a row of the band.
    const fn margins(self) -> usize {
        2 * self.reach * self.frame.channels
    }

    /// Floats between rows of [`Parts::kernels`].
    const fn kernel_step(self) -> usize {
        padded(2 * self.logits().width)
    }

    /// Floats between rows of [`Parts::taps`] and [`Parts::between`]: whole cells.
    const fn row_step(self) -> usize {
        padded(self.logits().width * self.cell * self.frame.channels)
    }

    /// Floats between rows of the gradient of [`Parts::between`].
    const fn gradient_step(self) -> usize {
        padded(self.frame.row_len() + self.margins())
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

    /// The filters across and down.
    fn filters(self, band: &Band) -> [Filter; 2] {
        let (rows, step) = (self.cell.min(self.frame.height - band.top), self.row_step());
        let across = Filter {
            rows: rows + 2 * self.reach,
            len: self.taps(),
            columns: self.frame.row_len(),
            first_tap: 0,
            tap_step: step as isize,
            row_step: band.shape.row_len(),
            step: self.frame.channels,
            output_step: step,
        };
        let (first_tap, output_step) = (self.taps() * step, self.frame.row_len());
        [across, Filter { rows, first_tap, row_step: step, step, output_step, ..across }]
    }

    /// Padding is read, though never to any effect, so it starts as zeros.
    fn split(self, scratch: &mut [f32], gradients: bool) -> Parts<'_> {
        let [kernels, taps, between, staged] = self.lens(gradients);
        scratch[..kernels + taps + between].fill(0.0);
        let (kernels, rest) = scratch.split_at_mut(kernels);
        let (taps, rest) = rest.split_at_mut(taps);
        let (between, rest) = rest.split_at_mut(between);
        Parts { kernels, taps, between, staged: &mut rest[..staged] }
    }

    /// From one tap of every cell to its columns, and from tap to tap.
    fn expansion(self) -> [Runs; 2] {
        let (len, from_step) = (self.cell * self.frame.channels, self.kernel_step());
        [
            Runs { count: self.logits().width, len, from_step: 2, to_step: len },
            Runs { count: self.taps(), len: 1, from_step, to_step: self.row_step() },
        ]
    }

    /// Fills `parts` for one row of cells.
    fn filter_across(self, cpu: Cpu, band: &Band, [frame, logits]: [&[f32]; 2], parts: &mut Parts) {
        transpose(logits, self.taps(), parts.kernels, self.kernel_step());
        band.fill(cpu, parts.staged, &[frame]);
        softmax(cpu, parts.kernels, self.kernel_step(), Self::SHARPNESS);
        let [cells, taps] = self.expansion();
        let (across, down) = parts.taps.split_at_mut(taps.count * taps.to_step);
        cells.spread(cpu, taps, &parts.kernels[1..], across);
        cells.spread(cpu, taps, parts.kernels, down);
        self.filters(band)[0].apply(cpu, [parts.taps, parts.staged], parts.between);
    }

    /// Shifts the frame.
    pub fn forward(
        self,
        cpu: Cpu,
        [frame, logits]: [&[f32]; 2],
        output: &mut [f32],
        scratch: &mut [f32],
    ) {
        let mut parts = self.split(scratch, false);
        for (cell_row, logits) in logits.chunks_exact(self.logits().row_len()).enumerate() {
            let band = self.band(cell_row);
            self.filter_across(cpu, &band, [frame, logits], &mut parts);
            let output = &mut output[band.top * self.frame.row_len()..];
            self.filters(&band)[1].apply(cpu, [parts.taps, parts.between], output);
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
        let (mut parts, mut d) = (self.split(values, false), self.split(gradients, true));
        for (cell_row, logits) in logits.chunks_exact(self.logits().row_len()).enumerate() {
            let band = self.band(cell_row);
            self.filter_across(cpu, &band, [frame, logits], &mut parts);
            self.filters_backward(
                cpu,
                &band,
                &d_output[band.top * self.frame.row_len()..],
                (&mut parts, &mut d),
            );
            if let Some(d_logits) = d_inputs.get(1) {
                self.kernels_backward(
                    cpu,
                    parts.kernels,
                    &mut d,
                    &mut d_logits[cell_row * logits.len()..],
                );
            }
            if let Some(d_frame) = d_inputs.get(0) {
                self.band_backward(cpu, &band, &mut parts, d.between);
                band.fold_sides(cpu, parts.staged);
                band.drain(cpu, parts.staged, 0, d_frame);
            }
        }
    }

    /// Writes `d.between`, after a margin, and `d.taps`.
    fn filters_backward(
        self,
        cpu: Cpu,
        band: &Band,
        d_output: &[f32],
        (parts, d): (&mut Parts, &mut Parts),
    ) {
        let ([across, down], step) = (self.filters(band), self.row_step());
        let d_between = &mut d.between[padded(self.margins())..];
        d_between.fill(0.0);
        let wide = self.gradient_step();
        Filter { row_step: wide, step: wide, ..down }.spread(
            cpu,
            [parts.taps, d_output],
            d_between,
        );
        let (d_across, d_down) = d.taps.split_at_mut(down.first_tap);
        down.of_taps(step).apply(cpu, [d_output, parts.between], d_down);
        Filter { output_step: wide, ..across }.of_taps(step).apply(
            cpu,
            [d_between, parts.staged],
            d_across,
        );
    }

    /// From `d.taps` to the gradient of a row of logits.
    fn kernels_backward(self, cpu: Cpu, kernels: &[f32], d: &mut Parts, d_logits: &mut [f32]) {
        let ([cells, taps], step) = (self.expansion(), self.kernel_step());
        let (across, down) = d.taps.split_at(taps.count * taps.to_step);
        d.kernels.fill(0.0);
        for (tap, d_kernels) in d.kernels.chunks_exact_mut(step).enumerate() {
            cells.reversed().total(cpu, &down[tap * taps.to_step..], d_kernels);
            cells.reversed().total(cpu, &across[tap * taps.to_step..], &mut d_kernels[1..]);
        }
        softmax_backward(cpu, kernels, d.kernels, step, Self::SHARPNESS);
        let d_logits = d_logits[..self.logits().row_len()].chunks_exact_mut(self.taps());
        for (kernel, d_logits) in d_logits.enumerate() {
            for (tap, d_logit) in d_logits.iter_mut().enumerate() {
                *d_logit += d.kernels[tap * step + kernel];
            }
        }
    }

    /// Replaces the band by its gradient. Each float gathers from the columns that read it, with their
    /// taps; scattering would stall on stores that overlap.
    fn band_backward(self, cpu: Cpu, band: &Band, parts: &mut Parts, d_between: &[f32]) {
        let (across, row_len) = (self.filters(band)[0], band.shape.row_len());
        let adjoint = Filter {
            columns: row_len,
            first_tap: (self.taps() - 1) * self.row_step() - self.margins(),
            tap_step: across.step as isize - across.tap_step,
            row_step: self.gradient_step(),
            output_step: row_len,
            ..across
        };
        adjoint.apply(
            cpu,
            [parts.taps, &d_between[padded(self.margins()) - self.margins()..]],
            parts.staged,
        );
        parts.staged[across.rows * row_len..].fill(0.0);
    }
}
