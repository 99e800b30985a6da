//! A convolution's forward pass on processors with no vector unit, one row of outputs at a time.
//!
//! The rows that it reads are staged once each, in a ring. A stride turns into more channels, and
//! a transposed convolution into one convolution for each phase of its outputs.

use super::Padding;
use super::window::Window;
use crate::kernels::sliding::{CHANNELS, PIXELS, Slide, transpose_row};
use crate::{Cpu, Shape};

/// The most staged rows.
const MAX_ROWS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Scalar {
    window: Window,
    transposed: bool,
    input: Shape,
    output: Shape,
    /// Taps a side, in one phase.
    taps: usize,
    /// Input pixels between outputs, and output pixels between inputs.
    down: usize,
    up: usize,
    /// Input pixels of padding above and to the left.
    margin: usize,
    /// A staged row is `[down · input channels][pitch]`.
    pitch: usize,
}

impl Scalar {
    /// Where the layer fills the kernel's tiles, and its ring fits in `scratch` floats.
    pub fn new(cpu: Cpu, window: Window, transposed: bool, scratch: usize) -> Option<Self> {
        let Window { patched, dense, kernel, stride, dilation, .. } = window;
        let taps = kernel / stride;
        if !(cpu.is_scalar() && dilation == 1 && kernel <= MAX_ROWS && taps * stride == kernel) {
            return None;
        }
        let (input, output, down, up) =
            if transposed { (dense, patched, 1, stride) } else { (patched, dense, stride, 1) };
        let (margin, pitch) = if transposed {
            (taps - 1, (output.width - 1 + window.margin()) / up + taps)
        } else {
            (window.margin(), output.width - 1 + taps)
        };
        let this = Self { window, transposed, input, output, taps, down, up, margin, pitch };
        let fills = output.width / up >= PIXELS && output.channels >= CHANNELS;
        (fills
            && taps <= if transposed { 2 } else { 3 }
            && this.rows() * this.row_len() + pitch <= scratch)
            .then_some(this)
    }

    fn rows(&self) -> usize {
        self.taps * self.down
    }

    fn row_len(&self) -> usize {
        self.down * self.input.channels * self.pitch
    }

    /// Stages row `y` of the padded inputs.
    #[inline(never)]
    fn stage(&self, inputs: &[&[f32]], y: usize, row: &mut [f32]) {
        let Shape { height, width, .. } = self.input;
        let (source, repeats) =
            (y.saturating_sub(self.margin).min(height - 1), self.window.padding == Padding::Edge);
        if !repeats && source + self.margin != y {
            return row.fill(0.0);
        }
        let (pitch, mut rest) = (self.pitch, row);
        for phase in 0..self.down {
            // Columns `first..end` of this phase show the grid, from its column `x` on.
            let first = self.margin.saturating_sub(phase).div_ceil(self.down);
            let x = first * self.down + phase - self.margin;
            let end = pitch.min(first + (width - x).div_ceil(self.down));
            for input in inputs {
                let channels = input.len() / (height * width);
                let lines;
                (lines, rest) = rest.split_at_mut(channels * pitch);
                let pixels = &input[source * width * channels..][..width * channels];
                transpose_row(
                    &pixels[x * channels..],
                    self.down * channels,
                    lines,
                    pitch,
                    first..end,
                );
                for column in (0..first).chain(end..pitch) {
                    let edge = &pixels[if column < first { 0 } else { (width - 1) * channels }..];
                    for (line, &value) in lines.chunks_exact_mut(pitch).zip(edge) {
                        line[column] = if repeats { value } else { 0.0 };
                    }
                }
            }
        }
    }

    /// Writes the convolution, whose `weights` end with the bias, and calls `finish` with each row and its start. Without
    /// inputs, the input is the end of `output`.
    pub fn forward(
        &self,
        (inputs, weights): (&[&[f32]], &[f32]),
        [output, ring]: [&mut [f32]; 2],
        finish: &dyn Fn(&mut [f32], usize),
    ) {
        let Self { window, transposed, taps, down, up, pitch, .. } = *self;
        let bias = &weights[weights.len() - self.output.channels..];
        let (tap_len, shift) =
            (self.input.channels * bias.len(), if transposed { window.margin() } else { 0 });
        let (count, len) = (self.rows(), self.row_len());
        let slot = |y: usize| y % count * len..(y % count + 1) * len;
        let mut staged = 0;
        for y in 0..self.output.height {
            let top = (y + shift) / up * down;
            for y in top.max(staged)..top + count {
                let own = [&output[output.len().saturating_sub(self.input.len())..]];
                self.stage(if inputs.is_empty() { &own } else { inputs }, y, &mut ring[slot(y)]);
            }
            staged = top + count;
            let mut rows = [(&ring[..0], 0); MAX_ROWS];
            for (index, row) in rows[..count].iter_mut().enumerate() {
                let tap =
                    if transposed { (y + shift) % up + (taps - 1 - index) * up } else { index };
                *row = (&ring[slot(top + index).start..], tap * window.kernel * tap_len);
            }
            let start = y * self.output.row_len();
            let output = &mut output[start..][..self.output.row_len()];
            for phase in 0..up {
                let slide = Slide {
                    rows: &rows[..count],
                    depth: down * self.input.channels,
                    pitch,
                    first: (phase + shift) / up,
                    weights: &weights[(phase + shift) % up * tap_len..],
                    transposed,
                    taps,
                    tap_step: window.stride * tap_len,
                    bias,
                    pixels: (self.output.width - phase).div_ceil(up),
                    output_step: up * bias.len(),
                };
                slide.write(&mut output[phase * bias.len()..]);
            }
            finish(output, start);
        }
    }
}
