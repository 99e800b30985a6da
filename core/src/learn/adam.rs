//! Adam, and gradient clipping.

use crate::Error;
use crate::kernels::lanes::{Lanes, sweep};
use crate::kernels::math::flush;
use crate::kernels::{Cpu, vectorised};

/// The settings of Adam (Kingma and Ba). Its moments are the caller's, and start at zero.
#[derive(Clone, Copy, Debug)]
pub struct Adam {
    /// The learning rate.
    pub rate: f32,
    /// How much of the gradient's running mean is kept each step.
    pub beta1: f32,
    /// The same for its square.
    pub beta2: f32,
    /// Added to the root of the second moment.
    pub epsilon: f32,
}

impl Adam {
    /// Adam at `rate`, with moments that suit short runs.
    pub const fn new(rate: f32) -> Self {
        Self { rate, beta1: 0.9, beta2: 0.99, epsilon: 1e-8 }
    }

    /// Makes update number `step`, counted from 1, with the gradient times `factor`.
    /// `moments` has twice as many floats as `parameters`.
    pub fn update(
        &self,
        step: u32,
        parameters: &mut [f32],
        (gradient, factor): (&[f32], f32),
        moments: &mut [f32],
    ) -> Result<(), Error> {
        Error::check_len("the gradient", parameters.len(), gradient.len())?;
        Error::check_len("the moments", 2 * parameters.len(), moments.len())?;
        let (means, squares) = moments.split_at_mut(parameters.len());
        let unbias = |beta| 1.0 / (1.0 - power(beta, step.max(1)));
        let (rate, square_factor) = (self.rate * unbias(self.beta1), unbias(self.beta2));
        vectorised!(Cpu::detect(), |simd| sweep!(simd, parameters.len(), |at| {
            let gradient = flush(at.get(gradient) * factor);
            let mean = flush(at.get(means) * self.beta1 + gradient * (1.0 - self.beta1));
            // The floor, far below epsilon squared, keeps an idle moment from going denormal.
            let square = (at.get(squares) * self.beta2 + gradient * gradient * (1.0 - self.beta2))
                .at_least(1e-30);
            at.put(means, mean);
            at.put(squares, square);
            at.add(parameters, mean * -rate / ((square * square_factor).root() + self.epsilon));
        }));
        Ok(())
    }
}

/// By squaring, which costs firmware far less code than `powf`.
fn power(mut base: f32, mut exponent: u32) -> f32 {
    let mut result = 1.0;
    while exponent > 0 {
        result *= if exponent & 1 == 1 { base } else { 1.0 };
        (base, exponent) = (base * base, exponent >> 1);
    }
    result
}

/// The sum of the squares.
pub fn squared_norm(values: &[f32]) -> f32 {
    let mut sum = 0.0;
    vectorised!(Cpu::detect(), |simd| sweep!(simd, values.len(), |at| {
        let value = flush(at.get(values));
        sum += (value * value).total();
    }));
    sum
}

/// What scales a gradient of this [`squared_norm`] to a norm of at most `limit`, or `None` when
/// it is not finite and must not be applied.
pub fn clip_factor(squared_norm: f32, limit: f32) -> Option<f32> {
    let norm = libm::sqrtf(squared_norm);
    norm.is_finite().then(|| if norm > limit { limit / norm } else { 1.0 })
}
