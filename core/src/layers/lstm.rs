//! The pointwise half of a ConvLSTM; a convolution of the input and the last output feeds it.

use super::InputGradients;
use crate::kernels::lanes::{Cursor, Lanes, cover};
use crate::kernels::math::{complement, flush, sigmoid, tanh};
use crate::kernels::pointwise::add_scaled;
use crate::kernels::{Cpu, vectorised};

/// Which gates a cell has, in the order of their channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gates {
    /// Forget, output, candidate, input.
    Separate,
    /// Forget, output, candidate. The input gate is one minus the forget gate, which saves a
    /// quarter of the work and keeps the cell within ±1 however long the stream.
    Coupled,
}

impl Gates {
    /// Gate channels for each channel of the cell.
    pub const fn count(self) -> usize {
        match self {
            Self::Separate => 4,
            Self::Coupled => 3,
        }
    }
}

/// `cell = f·old + i·g` and `hidden = o·tanh(cell)`, from gates before their activations.
#[derive(Clone, Copy, Debug)]
pub struct LstmCell {
    /// The kind of cell.
    pub gates: Gates,
    /// Channels of the cell and of its output.
    pub channels: usize,
}

impl LstmCell {
    /// Added to the forget gate, so that an untrained cell remembers.
    pub const FORGET_BIAS: f32 = 1.0;

    /// The forget, output, candidate and input gates of one pixel.
    #[inline(always)]
    fn activate<V: Lanes>(self, at: Cursor<V>, gates: &[f32]) -> [V; 4] {
        let forget = sigmoid(at.get(gates) + Self::FORGET_BIAS);
        let input = match self.gates {
            Gates::Separate => sigmoid(at.plus(3 * self.channels).get(gates)),
            Gates::Coupled => complement(forget),
        };
        let output = sigmoid(at.plus(self.channels).get(gates));
        [forget, output, tanh(at.plus(2 * self.channels).get(gates)), input]
    }

    /// From `[gates, old cell]` to `[hidden, cell]`.
    pub fn forward(self, cpu: Cpu, [gates, old]: [&[f32]; 2], [hidden, cell]: [&mut [f32]; 2]) {
        let width = self.gates.count() * self.channels;
        vectorised!(cpu, |simd| cover!(simd, self.channels, |span| {
            for (pixel, gates) in gates.chunks_exact(width).enumerate() {
                for at in span.cursors() {
                    let [forget, output, candidate, input] = self.activate(at, gates);
                    let at = at.plus(pixel * self.channels);
                    let new = flush(forget.fma(at.get(old), input * candidate));
                    at.put(cell, new);
                    at.put(hidden, output * tanh(new));
                }
            }
        }));
    }

    /// Adds to the gradients of `[gates, old cell]`. That of the gates must be wanted.
    pub fn backward(
        self,
        cpu: Cpu,
        [gates, old]: [&[f32]; 2],
        [d_hidden, d_cell]: [&mut [f32]; 2],
        d_inputs: &mut dyn InputGradients,
    ) {
        let Some(d_gates) = d_inputs.get(0) else { return };
        let (channels, width) = (self.channels, self.gates.count() * self.channels);
        // A vector that overlaps another comes some pixels later, so that it never waits for it.
        const BLOCK: usize = 8;
        let blocks = gates.chunks(BLOCK * width).zip(d_gates.chunks_mut(BLOCK * width));
        vectorised!(cpu, |simd| cover!(simd, channels, |span| for (block, (gates, d_gates)) in
            blocks.enumerate()
        {
            for at in span.cursors() {
                let pixels = gates.chunks_exact(width).zip(d_gates.chunks_exact_mut(width));
                let fresh = span.fresh(at);
                for (pixel, (gates, d_gates)) in (BLOCK * block..).zip(pixels) {
                    let [forget, output, candidate, input] = self.activate(at, gates);
                    let state = at.plus(pixel * channels);
                    let (old, d_hidden) = (state.get(old), state.get(d_hidden) * fresh);
                    let d_later = state.get(d_cell) * fresh;
                    let squashed = tanh(forget.fma(old, input * candidate));
                    let d_new = (d_hidden * output).fma(complement(squashed * squashed), d_later);
                    let d_forget = match self.gates {
                        Gates::Separate => {
                            let d_input = d_new * candidate * input * complement(input);
                            at.plus(3 * channels).add(d_gates, flush(d_input));
                            d_new * old
                        }
                        Gates::Coupled => d_new * (old - candidate),
                    };
                    let d_output = d_hidden * squashed * output * complement(output);
                    let d_candidate = d_new * input * complement(candidate * candidate);
                    at.add(d_gates, flush(d_forget * forget * complement(forget)));
                    at.plus(channels).add(d_gates, flush(d_output));
                    at.plus(2 * channels).add(d_gates, flush(d_candidate));
                    state.put(d_cell, state.get(d_cell) - d_later + flush(d_new * forget));
                }
            }
        }));
        if let Some(d_old) = d_inputs.get(1) {
            add_scaled(cpu, d_old, 1.0, d_cell);
        }
    }
}
