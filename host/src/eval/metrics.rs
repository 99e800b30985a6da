//! Errors between one forecast and one true frame. True values that are not finite are unseen.

use std::ops::Add;

use super::ssim::Similarity;

/// Forecasts are kept this far from 0 and 1, so that a sure mistake costs 16 nats and no more.
const LEAST_PROBABILITY: f64 = 1e-7;

/// Sums that are kept side by side, so that the compiler can put them in vectors.
const LANES: usize = 64;

/// Binary cross-entropy in nats, summed over the seen values.
pub fn bce(forecast: &[f32], truth: &[f32]) -> f64 {
    // A value costs -ln(1 - p) - t ln(p / (1 - p)). One logarithm of a product serves many of the
    // first terms, and the second is zero for black, which most of a scene is.
    vectorised!(-log_of_darkness(forecast, truth) - weighted_logits(forecast, truth))
}

#[inline(always)]
fn probability(forecast: f32) -> f64 {
    f64::from(forecast).clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY)
}

/// The sum of ln(1 - p).
#[inline(always)]
fn log_of_darkness(forecast: &[f32], truth: &[f32]) -> f64 {
    // 32 factors of 1e-7 make 1e-224, and that times `SMALL` does not underflow.
    const RUN: usize = 32 * LANES;
    const SMALL: f64 = 1e-80;
    let (mut sum, mut pending) = (0.0, 1.0_f64);
    for (forecast, truth) in forecast.chunks(RUN).zip(truth.chunks(RUN)) {
        let mut products = [1.0; LANES];
        for (forecast, truth) in forecast.chunks(LANES).zip(truth.chunks(LANES)) {
            for ((product, &p), target) in products.iter_mut().zip(forecast).zip(truth) {
                *product *= if target.is_finite() { 1.0 - probability(p) } else { 1.0 };
            }
        }
        for product in products {
            pending *= product;
            if pending < SMALL {
                sum += std::mem::replace(&mut pending, 1.0).ln();
            }
        }
    }
    sum + pending.ln()
}

/// The sum of t ln(p / (1 - p)).
#[inline(always)]
fn weighted_logits(forecast: &[f32], truth: &[f32]) -> f64 {
    let mut sum = 0.0;
    for (forecast, truth) in forecast.chunks(LANES).zip(truth.chunks(LANES)) {
        if truth.iter().fold(0, |bits, target| bits | target.to_bits()) == 0 {
            continue;
        }
        for (&p, &target) in forecast.iter().zip(truth) {
            if target != 0.0 && target.is_finite() {
                sum += f64::from(target) * (probability(p) / (1.0 - probability(p))).ln();
            }
        }
    }
    sum
}

/// Sums over the seen values.
#[derive(Clone, Copy, Default)]
pub(super) struct Errors {
    pub squared: f64,
    pub absolute: f64,
    pub seen: u64,
}

impl Errors {
    pub fn between(forecast: &[f32], truth: &[f32]) -> Self {
        let ([mut squared, mut absolute], mut seen) = ([[0.0; LANES]; 2], 0);
        vectorised!({
            for (forecast, truth) in forecast.chunks(LANES).zip(truth.chunks(LANES)) {
                let sums = squared.iter_mut().zip(&mut absolute);
                for ((squared, absolute), (&ours, &real)) in sums.zip(forecast.iter().zip(truth)) {
                    let error = f64::from(ours) - f64::from(real);
                    let error = if real.is_finite() { error } else { 0.0 };
                    *squared += error * error;
                    *absolute += error.abs();
                }
            }
            seen = truth.iter().map(|real| u32::from(real.is_finite())).sum::<u32>();
        });
        Self { squared: squared.iter().sum(), absolute: absolute.iter().sum(), seen: seen.into() }
    }
}

/// Everything that is summed over frames.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub errors: Errors,
    pub bce: f64,
    pub ssim: Similarity,
}

impl Add for Sums {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.errors.squared += other.errors.squared;
        self.errors.absolute += other.errors.absolute;
        self.errors.seen += other.errors.seen;
        self.bce += other.bce;
        self.ssim.weighted += other.ssim.weighted;
        self.ssim.weight += other.ssim.weight;
        self
    }
}
