//! The differentiable shift: each cell of a frame is filtered with a kernel of its own.

use super::{InputGradients, Padding};
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::filter::Filter;
use crate::kernels::lanes::{Cursor, Lanes, sweep};
use crate::kernels::math::exp;
use crate::kernels::{Cpu, LINE, vectorised};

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

/// Each lane's number.
const LANES: [f32; LINE] = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];

/// Scratch for one row of cells, or for its gradients. Cells are filtered a vector of columns at a
/// time, whatever their size: first across, into `between`, then down.
struct Parts<'a> {
    staged: &'a mut [f32],
    /// `[cells][2·taps]`.
    kernels: &'a mut [f32],
    /// `[2·taps][lanes]`: the kernels of each lane's cell.
    taps: &'a mut [f32],
    /// `[band rows][lanes]`.
    between: &'a mut [f32],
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
        let lanes = (2 * self.taps() + self.band(0).shape.height) * LINE;
        (lanes + self.band(0).shape.len() + self.logits().row_len()).next_multiple_of(LINE)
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

    /// The filters across and down, for vectors of `width` floats.
    #[inline(always)]
    fn filters(self, band: &Band, width: usize) -> [Filter; 2] {
        let rows = self.cell.min(self.frame.height - band.top);
        let across = Filter {
            rows: rows + 2 * self.reach,
            narrow_step: width,
            wide_step: band.shape.row_len(),
            tap_step: self.frame.channels,
        };
        [
            across,
            Filter { rows, narrow_step: self.frame.row_len(), wide_step: width, tap_step: width },
        ]
    }

    fn split(self, scratch: &mut [f32]) -> Parts<'_> {
        let band = self.band(0).shape;
        let (taps, rest) = scratch.split_at_mut(2 * self.taps() * LINE);
        let (between, rest) = rest.split_at_mut(band.height * LINE);
        let (staged, rest) = rest.split_at_mut(band.len());
        Parts { staged, kernels: &mut rest[..self.logits().row_len()], taps, between }
    }

    /// The cells that the vector at `at` meets: where each one's kernels start, and its first lane.
    #[inline(always)]
    fn cells<V: Lanes>(self, at: Cursor<V>) -> impl Iterator<Item = (usize, f32)> {
        let (len, index) = (self.cell * self.frame.channels, at.index);
        (index / len..(index + V::WIDTH - 1) / len + 1)
            .map(move |cell| (cell * 2 * self.taps(), (cell * len) as f32 - index as f32))
    }

    /// Gives each lane its cell's kernels and filters across.
    #[inline(always)]
    fn filter_across<V: Lanes>(self, at: Cursor<V>, across: Filter, parts: &mut Parts) {
        let lanes = V::read(at.simd, &LANES, 0);
        let taps = &mut parts.taps[..2 * self.taps() * V::WIDTH];
        // Each cell overwrites the lanes from its first on.
        for (kernel, first) in self.cells(at) {
            for (tap, &value) in taps.chunks_exact_mut(V::WIDTH).zip(&parts.kernels[kernel..]) {
                let earlier = V::read(at.simd, tap, 0);
                lanes.if_below(at.all(first), earlier, at.all(value)).write(tap, 0);
            }
        }
        let columns = &taps[self.taps() * V::WIDTH..];
        across.apply::<V>(at.simd, columns, &parts.staged[at.index..], parts.between);
    }

    /// Shifts one vector of columns; `output` starts at the band's first row.
    #[inline(always)]
    fn forward_lanes<V: Lanes>(
        self,
        at: Cursor<V>,
        band: &Band,
        parts: &mut Parts,
        output: &mut [f32],
    ) {
        let [across, down] = self.filters(band, V::WIDTH);
        self.filter_across(at, across, parts);
        let rows = &parts.taps[..self.taps() * V::WIDTH];
        down.apply::<V>(at.simd, rows, parts.between, &mut output[at.index..]);
    }

    /// Adds to the gradients of the kernels and, unless that is empty, of the band.
    #[inline(always)]
    fn backward_lanes<V: Lanes>(
        self,
        at: Cursor<V>,
        band: &Band,
        (parts, d): (&mut Parts, &mut Parts),
        d_output: &[f32],
    ) {
        let ([across, down], half) = (self.filters(band, V::WIDTH), self.taps() * V::WIDTH);
        self.filter_across(at, across, parts);
        let (simd, d_output, d_taps) = (at.simd, &d_output[at.index..], &mut d.taps[..2 * half]);
        d.between[..across.rows * V::WIDTH].fill(0.0);
        d_taps.fill(0.0);
        down.spread::<V>(simd, &parts.taps[..half], d_output, d.between);
        down.correlate::<V>(simd, d_output, parts.between, &mut d_taps[..half]);
        across.correlate::<V>(simd, d.between, &parts.staged[at.index..], &mut d_taps[half..]);
        if let Some(d_staged) = d.staged.get_mut(at.index..).filter(|rest| !rest.is_empty()) {
            across.spread::<V>(simd, &parts.taps[half..2 * half], d.between, d_staged);
        }
        let (lanes, zero) = (V::read(simd, &LANES, 0), at.all(0.0));
        for (kernel, first) in self.cells(at) {
            let end = at.all(first + (self.cell * self.frame.channels) as f32);
            let own = lanes.if_below(at.all(first), zero, lanes.if_below(end, at.all(1.0), zero));
            for (d_tap, sum) in d_taps.chunks_exact(V::WIDTH).zip(&mut d.kernels[kernel..]) {
                *sum += (V::read(simd, d_tap, 0) * own).total();
            }
        }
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
        let mut parts = self.split(scratch);
        for (cell_row, logits) in logits.chunks_exact(parts.kernels.len()).enumerate() {
            let (band, row_len) = (self.band(cell_row), self.frame.row_len());
            band.fill(cpu, parts.staged, &[frame]);
            self.softmax(cpu, logits, parts.kernels);
            let output = &mut output[band.top * row_len..];
            vectorised!(cpu, |simd| sweep!(simd, row_len, |at| {
                self.forward_lanes(at, &band, &mut parts, output)
            }));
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
        let (mut parts, mut d) = (self.split(values), self.split(gradients));
        if d_inputs.get(0).is_none() {
            d.staged = &mut [];
        }
        for (cell_row, logits) in logits.chunks_exact(parts.kernels.len()).enumerate() {
            let (band, row_len) = (self.band(cell_row), self.frame.row_len());
            band.fill(cpu, parts.staged, &[frame]);
            self.softmax(cpu, logits, parts.kernels);
            d.staged.fill(0.0);
            d.kernels.fill(0.0);
            let d_output = &d_output[band.top * row_len..];
            vectorised!(cpu, |simd| sweep!(simd, row_len, |at| {
                self.backward_lanes(at, &band, (&mut parts, &mut d), d_output)
            }));
            if let Some(d_frame) = d_inputs.get(0) {
                band.fold_sides(cpu, d.staged);
                band.drain(cpu, d.staged, 0, d_frame);
            }
            if let Some(d_logits) = d_inputs.get(1) {
                let d_logits = &mut d_logits[cell_row * logits.len()..];
                softmax_backward(self.taps(), parts.kernels, d.kernels, d_logits);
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
