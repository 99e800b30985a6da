//! Many short softmaxes side by side: `[choices][step]`, of which each column is one.

use super::lanes::{Lanes, sweep};
use super::math::{exp, flush};
use super::{Cpu, vectorised};

/// Replaces each column by the softmax of `sharpness` times itself.
#[inline(never)]
pub(crate) fn softmax(cpu: Cpu, values: &mut [f32], step: usize, sharpness: f32) {
    vectorised!(cpu, |simd| sweep!(simd, step, |at| {
        let (mut largest, mut sum) = (at.all(f32::MIN), at.all(0.0));
        for row in values.chunks_exact(step) {
            largest = largest.if_below(at.get(row), at.get(row), largest);
        }
        for row in values.chunks_exact_mut(step) {
            let power = exp((at.get(row) - largest) * sharpness);
            at.put(row, power);
            sum += power;
        }
        let share = at.all(1.0) / sum;
        for row in values.chunks_exact_mut(step) {
            at.put(row, at.get(row) * share);
        }
    }));
}

/// Turns the gradient of [`softmax`]'s `outputs` into that of its inputs, in place.
pub(crate) fn softmax_backward(
    cpu: Cpu,
    outputs: &[f32],
    gradient: &mut [f32],
    step: usize,
    sharpness: f32,
) {
    vectorised!(cpu, |simd| sweep!(simd, step, |at| {
        let mut mean = at.all(0.0);
        for (output, d) in outputs.chunks_exact(step).zip(gradient.chunks_exact(step)) {
            mean = at.get(output).fma(at.get(d), mean);
        }
        for (output, d) in outputs.chunks_exact(step).zip(gradient.chunks_exact_mut(step)) {
            at.put(d, flush(at.get(output) * sharpness * (at.get(d) - mean)));
        }
    }));
}
