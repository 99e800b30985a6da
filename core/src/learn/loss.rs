//! The two losses, summed over the seen values of a frame.

use crate::kernels::lanes::{Cursor, Lanes, sweep};
use crate::kernels::math::{exp, flush, if_finite, ln, sigmoid};
use crate::kernels::{Cpu, LINE, vectorised};
use crate::layers::{Activation, Sensor};

/// What training minimises. It also decides what a network's raw forecast means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "lowercase")
)]
pub enum Loss {
    /// Binary cross-entropy in nats, from logits. For sparse frames that scale to `0..=1`.
    Bce,
    /// Squared error of scaled values. For dense frames in any unit.
    Mse,
}

impl Loss {
    /// From a raw forecast to a scaled frame.
    pub const fn activation(self) -> Activation {
        match self {
            Self::Bce => Activation::Sigmoid,
            Self::Mse => Activation::Clamp,
        }
    }

    /// The least and the greatest scaled value.
    pub const fn range(self) -> (f32, f32) {
        match self {
            Self::Bce => (0.0, 1.0),
            Self::Mse => (-Activation::LIMIT, Activation::LIMIT),
        }
    }

    /// The loss of `raw` against the finite values of `target`, which is in the sensor's units.
    pub fn forward(self, cpu: Cpu, sensor: &Sensor, raw: &[f32], target: &[f32]) -> f32 {
        // A sum for each lane: faster, and less rounding.
        let mut sums = [0.0; LINE];
        vectorised!(cpu, |simd| sweep!(simd, raw.len(), |at| {
            let (raw, truth) = (at.get(raw), sensor.scaled(at, target));
            let loss = match self {
                Self::Bce => {
                    raw.at_least(0.0) - raw * truth + ln(exp(raw.magnitude() * -1.0) + 1.0)
                }
                Self::Mse => (raw - truth) * (raw - truth),
            };
            let loss = if_finite(at.get(target), loss, at.all(0.0));
            Cursor { index: at.index % LINE, ..at }.add(&mut sums, loss);
        }));
        sums.iter().sum()
    }

    /// Adds `weight` times the gradient of [`Loss::forward`] to `d_raw`.
    pub fn backward(
        self,
        cpu: Cpu,
        sensor: &Sensor,
        [raw, target]: [&[f32]; 2],
        weight: f32,
        d_raw: &mut [f32],
    ) {
        vectorised!(cpu, |simd| sweep!(simd, raw.len(), |at| {
            let (raw, truth) = (at.get(raw), sensor.scaled(at, target));
            let slope = match self {
                Self::Bce => sigmoid(raw) - truth,
                Self::Mse => (raw - truth) * 2.0,
            };
            at.add(d_raw, if_finite(at.get(target), flush(slope * weight), at.all(0.0)));
        }));
    }
}
