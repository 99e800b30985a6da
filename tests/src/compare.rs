//! Comparing f32 results with f64 ones. NaN never compares as close.

use std::fmt::Display;

pub fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn norm(values: &[f64]) -> f64 {
    dot(values, values).sqrt()
}

/// Each value must be within `tolerance` times the largest wanted one, or times 1 if that is more.
#[track_caller]
pub fn assert_close(what: impl Display, got: &[f32], wanted: &[f64], tolerance: f64) {
    assert_eq!(got.len(), wanted.len(), "{what}: lengths");
    let bound = tolerance * wanted.iter().fold(1.0, |most, x| x.abs().max(most));
    for (index, (&got, wanted)) in got.iter().zip(wanted).enumerate() {
        assert!((f64::from(got) - wanted).abs() <= bound, "{what}: [{index}] {got}, not {wanted}");
    }
}

/// The derivative of a function along one random direction, by central differences in f64.
///
/// An error `e` in a gradient moves its product with the direction by about `‖e‖`, so one slope
/// checks all of the gradient's elements for the price of two evaluations.
pub struct Slope {
    direction: Vec<f64>,
    slope: f64,
}

impl Slope {
    const STEP: f64 = 1e-7;

    pub fn measure(at: &[f64], direction: Vec<f64>, function: impl Fn(Vec<f64>) -> f64) -> Self {
        let moved = |step| function(at.iter().zip(&direction).map(|(x, d)| x + step * d).collect());
        let slope = (moved(Self::STEP) - moved(-Self::STEP)) / (2.0 * Self::STEP);
        Self { direction, slope }
    }

    /// `gradient` must be right to `tolerance` of its norm, plus `floor`.
    #[track_caller]
    pub fn assert_matches(&self, what: impl Display, gradient: &[f64], tolerance: f64, floor: f64) {
        let (got, wanted, norm) = (dot(gradient, &self.direction), self.slope, norm(gradient));
        assert!(
            norm.is_finite() && (got - wanted).abs() <= tolerance * norm + floor,
            "{what}: a gradient of norm {norm} has slope {got}, but differences give {wanted}"
        );
    }
}
