//! Pointwise functions of two grids of one shape.

use super::InputGradients;
use crate::kernels::lanes::sweep;
use crate::kernels::pointwise::add_scaled;
use crate::kernels::{Cpu, DESKTOP, vectorised};

/// How two grids combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pair {
    /// `a · b`: the gate of a gated autoencoder.
    Product,
    /// `a − b`.
    Difference,
}

impl Pair {
    /// Combines `a` and `b`.
    pub fn forward(self, cpu: Cpu, [a, b]: [&[f32]; 2], output: &mut [f32]) {
        let (a, b) = (&a[..output.len()], &b[..output.len()]);
        vectorised!(cpu, |simd| match self {
            Self::Product => sweep!(simd, a.len(), |at| at.put(output, at.get(a) * at.get(b))),
            Self::Difference => sweep!(simd, a.len(), |at| at.put(output, at.get(a) - at.get(b))),
        });
    }

    /// Adds to the gradients of `a` and `b`.
    pub fn backward(
        self,
        cpu: Cpu,
        [a, b]: [&[f32]; 2],
        d_output: &[f32],
        d_inputs: &mut dyn InputGradients,
    ) {
        for (index, other, sign) in [(0, b, 1.0), (1, a, -1.0)] {
            let overwrites = DESKTOP && self == Self::Product && d_inputs.overwrites(index);
            let Some(d_input) = d_inputs.get(index) else { continue };
            match self {
                Self::Product => vectorised!(cpu, |simd| sweep!(simd, d_input.len(), |at| {
                    let share = at.get(d_output) * at.get(other);
                    if overwrites { at.put(d_input, share) } else { at.add(d_input, share) }
                })),
                Self::Difference => add_scaled(cpu, d_input, sign, d_output),
            }
        }
    }
}
