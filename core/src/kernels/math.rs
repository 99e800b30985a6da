//! Elementary functions as branch-free polynomials and their quotients. The tests below pin their error bounds.

use core::f32::consts::{LN_2, LOG2_E, SQRT_2};

use super::lanes::Lanes;

/// Arguments of `exp` are clamped here. A sigmoid is then within 3e-9 of its limit, and products
/// of a few saturated gates stay clear of denormals, which are slow on x86.
const EXP_LIMIT: f32 = 20.0;

/// Smaller gradients and cell states become zero, for the same reason.
const TINY: f32 = 1e-18;

/// `exp(rate · x)`, its argument clamped, as `power · above / below`. A quotient is shorter than
/// a polynomial of the same error, and the sigmoid must divide anyway.
#[inline(always)]
fn exp_parts<V: Lanes>(x: V, rate: f32) -> [V; 3] {
    // Adding 1.5·2²³ rounds to a whole number and leaves it, plus the exponent bias, in the low bits.
    const ROUND: f32 = 12_582_912.0 + 127.0;
    let limit = EXP_LIMIT / rate.abs();
    let x = x.at_least(-limit).at_most(limit);
    let rounded = x.fma(x.constant(rate * LOG2_E), x.constant(ROUND));
    let rest = (rounded - ROUND).fma(x.constant(-LN_2 / rate), x);
    // Padé's approximant of degree 3: (even + odd) / (even − odd).
    let square = rest * rest;
    let even = polynomial(square, [rate * rate / 10.0, 1.0]);
    let odd = polynomial(square, [rate * rate * rate / 120.0, rate / 2.0]) * rest;
    [rounded.low_bits_as_exponent(), even + odd, even - odd]
}

/// `eˣ` for `x` clamped to ±20, within 2e-6 of its value.
#[inline(always)]
pub(crate) fn exp<V: Lanes>(x: V) -> V {
    let [power, above, below] = exp_parts(x, 1.0);
    power * above / below
}

/// The natural logarithm of a positive normal number, within 2e-6 for 1e-6..1e6.
#[inline(always)]
pub(crate) fn ln<V: Lanes>(x: V) -> V {
    // x = 2ᵉ·m with m in 1/√2..√2, and ln m = 2 artanh((m − 1)/(m + 1)).
    let (exponent, mantissa) = x.exponent_and_mantissa();
    let exponent = exponent - (8_388_608.0 + 127.0);
    let split = x.constant(SQRT_2);
    let exponent = mantissa.if_below(split, exponent, exponent + 1.0);
    let mantissa = mantissa.if_below(split, mantissa, mantissa * 0.5);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial(ratio * ratio, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    exponent.fma(x.constant(LN_2), series * ratio)
}

/// Within 2e-7.
#[inline(always)]
pub(crate) fn sigmoid<V: Lanes>(x: V) -> V {
    let [power, above, below] = exp_parts(x, -1.0);
    below / power.fma(above, below)
}

/// Within 4e-7, and exactly zero at zero.
#[inline(always)]
pub(crate) fn tanh<V: Lanes>(x: V) -> V {
    let [power, above, below] = exp_parts(x, -2.0);
    let above = power * above;
    (below - above) / (below + above)
}

/// `1 − x`.
#[inline(always)]
pub(crate) fn complement<V: Lanes>(x: V) -> V {
    x.constant(1.0) - x
}

/// Zero where `x` is tiny.
#[inline(always)]
pub(crate) fn flush<V: Lanes>(x: V) -> V {
    x.magnitude().if_below(x.constant(TINY), x.constant(0.0), x)
}

/// `then` where `x` is finite, else `otherwise`.
#[inline(always)]
pub(crate) fn if_finite<V: Lanes>(x: V, then: V, otherwise: V) -> V {
    x.magnitude().if_below(x.constant(f32::INFINITY), then, otherwise)
}

/// Coefficients run from the highest power down.
#[inline(always)]
fn polynomial<V: Lanes, const N: usize>(x: V, coefficients: [f32; N]) -> V {
    let mut sum = x.constant(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.fma(x, x.constant(coefficient));
    }
    sum
}

#[cfg(test)]
mod tests {
    use crate::kernels::lanes::sweep;
    use crate::kernels::{Cpu, vectorised};

    /// The largest `$error(argument, result)` over a grid on `-25..25`, at every vector width.
    macro_rules! worst {
        ($function:ident, $argument:expr, $error:expr) => {{
            let mut worst = 0f64;
            for (cpu, block) in Cpu::all().flat_map(|cpu| (0..500).map(move |block| (cpu, block))) {
                let x: [f32; 31] = core::array::from_fn(|i| {
                    $argument(block as f32 / 10.0 + i as f32 / 310.0 - 25.0)
                });
                let mut y = [f32::NAN; 31];
                vectorised!(cpu, |simd| sweep!(simd, 31, |at| {
                    at.put(&mut y, super::$function(at.get(&x)))
                }));
                for (x, y) in x.into_iter().zip(y) {
                    assert!(y.is_finite());
                    worst = worst.max(libm::fabs($error(f64::from(x), f64::from(y))));
                }
            }
            worst
        }};
    }

    #[test]
    fn functions_keep_their_error_bounds() {
        assert!(worst!(exp, |x| x * 0.8, |x, y| y / libm::exp(x) - 1.0) < 2e-6);
        assert!(worst!(ln, |x| libm::expf(x * 0.55), |x, y| y - libm::log(x)) < 2e-6);
        assert!(worst!(sigmoid, |x| x, |x: f64, y| y - 1.0 / (1.0 + libm::exp(-x))) < 2e-7);
        assert!(worst!(tanh, |x| x, |x, y| y - libm::tanh(x)) < 4e-7);
    }
}
