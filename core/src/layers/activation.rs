//! Pointwise nonlinearities. Each derivative is a function of the output, so inputs need no tape.

use crate::kernels::lanes::{Lanes, sweep};
use crate::kernels::math::{complement, exp, flush, ln, sigmoid, tanh};
use crate::kernels::{Cpu, vectorised};

/// A function applied to every value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// `x`.
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `max(x, LEAK · x)`.
    LeakyRelu,
    /// `1 / (1 + e⁻ˣ)`.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// The inverse of the sigmoid, of `x` in `0..=1` squeezed into `MARGIN..=1 − MARGIN`.
    Logit,
    /// `x` clamped to `±LIMIT`, which keeps forecasts that are fed back finite.
    Clamp,
}

impl Activation {
    /// The slope of [`Activation::LeakyRelu`] below zero.
    pub const LEAK: f32 = 0.2;
    /// How far [`Activation::Logit`] keeps from 0 and 1.
    pub const MARGIN: f32 = 1e-3;
    /// The bound of [`Activation::Clamp`], and of scaled frames.
    pub const LIMIT: f32 = 1000.0;
    const SQUEEZE: f32 = 1.0 - 2.0 * Self::MARGIN;

    /// Applies the function in place.
    pub fn forward(self, cpu: Cpu, values: &mut [f32]) {
        macro_rules! each {
            (|$x:ident| $y:expr) => {
                vectorised!(cpu, |simd| sweep!(simd, values.len(), |at| {
                    let $x = at.get(values);
                    at.put(values, $y)
                }))
            };
        }
        match self {
            Self::Identity => {}
            Self::Relu => each!(|x| x.at_least(0.0)),
            Self::LeakyRelu => each!(|x| x.if_below(x.constant(0.0), x * Self::LEAK, x)),
            Self::Sigmoid => each!(|x| sigmoid(x)),
            Self::Tanh => each!(|x| tanh(x)),
            Self::Logit => each!(|x| {
                let x = x.at_least(0.0).at_most(1.0);
                ln((x * Self::SQUEEZE + Self::MARGIN)
                    / (complement(x) * Self::SQUEEZE + Self::MARGIN))
            }),
            Self::Clamp => each!(|x| x.at_least(-Self::LIMIT).at_most(Self::LIMIT)),
        }
    }

    /// Turns the gradient of `outputs` into that of the inputs, in place.
    pub fn backward(self, cpu: Cpu, outputs: &[f32], gradient: &mut [f32]) {
        let outputs = &outputs[..gradient.len()];
        macro_rules! each {
            (|$y:ident, $d:ident| $d_input:expr) => {
                vectorised!(cpu, |simd| sweep!(simd, gradient.len(), |at| {
                    let ($y, $d) = (at.get(outputs), at.get(gradient));
                    at.put(gradient, flush($d_input))
                }))
            };
        }
        match self {
            Self::Identity => {}
            Self::Relu => each!(|y, d| y.constant(0.0).if_below(y, d, y.constant(0.0))),
            Self::LeakyRelu => each!(|y, d| y.constant(0.0).if_below(y, d, d * Self::LEAK)),
            Self::Sigmoid => each!(|y, d| d * y * complement(y)),
            Self::Tanh => each!(|y, d| d * complement(y * y)),
            Self::Logit => each!(|y, d| {
                let odds = exp(y);
                d * (odds + y.constant(1.0) / odds + 2.0) * Self::SQUEEZE
            }),
            Self::Clamp => {
                each!(|y, d| y.magnitude().if_below(y.constant(Self::LIMIT), d, y.constant(0.0)));
            }
        }
    }
}
