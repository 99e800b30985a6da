//! Errors between one forecast and one true frame. True values that are not finite are unseen.

use std::ops::Add;

use super::ssim::Similarity;

/// Forecasts are kept this far from 0 and 1, so that a sure mistake costs 16 nats and no more.
const LEAST_PROBABILITY: f64 = 1e-7;

/// Binary cross-entropy in nats, summed over the seen values.
pub fn bce(forecast: &[f32], truth: &[f32]) -> f64 {
    // Most of a scene is black, and one logarithm of a product serves all the black in a run.
    // 32 factors of 1e-7 cannot underflow.
    const RUN: usize = 32;
    let mut likelihood = 0.0;
    for (forecast, truth) in forecast.chunks(RUN).zip(truth.chunks(RUN)) {
        let mut black = 1.0;
        for (&p, &target) in forecast.iter().zip(truth) {
            let p = f64::from(p).clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY);
            if target == 0.0 {
                black *= 1.0 - p;
            } else if target.is_finite() {
                let target = f64::from(target);
                likelihood += target * p.ln() + (1.0 - target) * (1.0 - p).ln();
            }
        }
        likelihood += black.ln();
    }
    -likelihood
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
        let mut sums = Self::default();
        for (&forecast, &truth) in forecast.iter().zip(truth) {
            if truth.is_finite() {
                let error = f64::from(forecast) - f64::from(truth);
                sums.squared += error * error;
                sums.absolute += error.abs();
                sums.seen += 1;
            }
        }
        sums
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
