//! Pooling over blocks of 2×2.

use crate::Shape;
use crate::kernels::lanes::{Lanes, sweep};
use crate::kernels::{Cpu, vectorised};

/// What a block becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    /// Its largest value. Of equal ones, the first in reading order gets the gradient.
    Max,
    /// Its mean.
    Mean,
}

/// Halves a grid. At an odd side the last block has only the pixels that exist.
#[derive(Clone, Copy, Debug)]
pub struct Pool {
    /// What a block becomes.
    pub pooling: Pooling,
    /// The input's shape.
    pub input: Shape,
}

impl Pool {
    /// Where each output pixel's four inputs start. Partial blocks repeat their last pixels.
    fn blocks(self) -> impl Iterator<Item = [usize; 4]> {
        let Shape { height, width, channels } = self.input;
        (0..height).step_by(2).flat_map(move |y| {
            (0..width).step_by(2).map(move |x| {
                let (below, right) = ((y + 1).min(height - 1), (x + 1).min(width - 1));
                [(y, x), (y, right), (below, x), (below, right)]
                    .map(|(y, x)| (y * width + x) * channels)
            })
        })
    }

    /// Pools `input`.
    pub fn forward(self, cpu: Cpu, input: &[f32], output: &mut [f32]) {
        vectorised!(cpu, |simd| {
            for (block, output) in self.blocks().zip(output.chunks_exact_mut(self.input.channels)) {
                sweep!(simd, output.len(), |at| {
                    let mut pooled = at.plus(block[0]).get(input);
                    for &start in &block[1..] {
                        let value = at.plus(start).get(input);
                        pooled = match self.pooling {
                            Pooling::Max => pooled.if_below(value, value, pooled),
                            Pooling::Mean => pooled + value,
                        };
                    }
                    at.put(
                        output,
                        if self.pooling == Pooling::Mean { pooled * 0.25 } else { pooled },
                    );
                });
            }
        });
    }

    /// Adds to the gradient of `input`.
    pub fn backward(self, cpu: Cpu, input: &[f32], d_output: &[f32], d_input: &mut [f32]) {
        vectorised!(cpu, |simd| {
            for (block, d_output) in self.blocks().zip(d_output.chunks_exact(self.input.channels)) {
                sweep!(simd, d_output.len(), |at| {
                    let (zero, mut left) = (at.all(0.0), at.get(d_output));
                    let mut largest = at.all(f32::NEG_INFINITY);
                    for start in block {
                        let value = at.plus(start).get(input);
                        largest = largest.if_below(value, value, largest);
                    }
                    for start in block {
                        let share = match self.pooling {
                            Pooling::Mean => left * 0.25,
                            Pooling::Max => {
                                let share = at.plus(start).get(input).if_below(largest, zero, left);
                                left = share.fma(at.all(-1.0), left);
                                share
                            }
                        };
                        at.plus(start).add(d_input, share);
                    }
                });
            }
        });
    }
}
