//! Measuring what is normal at a site: each value's noise, then the threshold.

use super::Residual;
use crate::{Error, Shape};

/// What counts as a surprise at a site.
#[derive(Clone, Copy, Debug)]
pub struct Levels<'a> {
    /// The usual size of each value's forecast error, in the sensor's units: one frame.
    pub noise: &'a [f32],
    /// The score above which an alarm starts.
    pub threshold: f32,
}

impl Levels<'_> {
    pub(crate) fn check(&self, frame: Shape) -> Result<(), Error> {
        Error::check_len("the noise", frame.len(), self.noise.len())?;
        if self.noise.iter().chain([&self.threshold]).all(|&level| level > 0.0 && level.is_finite())
        {
            return Ok(());
        }
        Err(Error::Invalid {
            subject: "alarm levels",
            rule: "the noise and the threshold must be positive and finite",
        })
    }
}

/// Turns the errors of normal frames into [`Levels::noise`], in a frame of floats that starts at
/// zero. Sums from several meters may be added before [`NoiseMeter::finish`].
#[derive(Debug)]
pub struct NoiseMeter<'a>(pub &'a mut [f32]);

impl NoiseMeter<'_> {
    /// The largest error that counts, in units of the model's scale.
    const WILDEST: f32 = 2.0;
    /// The least noise, in the same units.
    const LEAST: f32 = 1e-3;
    /// The share of the frame's mean variance that every value gets on top of its own.
    const SHARED: f32 = 0.5;
    /// The same in sparse frames, where a place that is always dark must stay very quiet.
    const SPARSE_SHARED: f32 = 0.04;

    /// Adds a frame's squared errors. An unseen value gets the mean of the others.
    pub fn add(&mut self, residual: &Residual) {
        let square = |index| {
            let error = (residual.error(index)? / residual.scale).min(Self::WILDEST);
            Some(if residual.is_noise(index) { error * error } else { 0.0 })
        };
        let indices = 0..residual.shape.len();
        let seen = indices.clone().filter_map(square);
        let (total, count) = seen.fold((0.0, 0u32), |(sum, count), value| (sum + value, count + 1));
        let mean = total / count.max(1) as f32;
        let share = if residual.impossible.is_some() { Self::SPARSE_SHARED } else { Self::SHARED };
        for (index, sum) in indices.zip(self.0.iter_mut()) {
            *sum += square(index).unwrap_or(mean) + share * mean;
        }
    }

    /// Replaces the sums over `frames` frames by the noise. `scale` is the model's.
    pub fn finish(self, frames: u32, scale: f32) {
        for sum in self.0 {
            let variance = *sum / frames.max(1) as f32;
            *sum = scale * libm::sqrtf(variance).max(Self::LEAST);
        }
    }
}

/// Turns the scores of normal frames into [`Levels::threshold`], keeping only the highest.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Highest first.
    pub(crate) highest: [f32; Self::KEPT],
    pub(crate) count: u32,
}

impl Tally {
    pub(crate) const KEPT: usize = 32;
    /// The share of normal frames that should start an alarm.
    const RATE: f32 = 0.002;
    /// No threshold is lower: errors the size of the noise are never a surprise.
    const LEAST: f32 = 1.5;

    /// Counts a score.
    pub fn add(&mut self, mut score: f32) {
        self.count = self.count.saturating_add(1);
        for kept in &mut self.highest {
            if score > *kept {
                core::mem::swap(kept, &mut score);
            }
        }
    }

    /// Fits an exponential tail to the highest scores, through two of their ranks so that a few
    /// wild ones do not matter, and returns the score that one frame in 500 should pass.
    pub fn threshold(&self) -> f32 {
        let outer = (self.count as usize / 2).clamp(1, Self::KEPT);
        let inner = outer.div_ceil(4);
        let (low, high) = (self.highest[outer - 1], self.highest[inner - 1]);
        let slope = (high - low) / libm::logf(outer as f32 / inner as f32).max(1.0);
        let beyond = libm::logf(inner as f32 / (Self::RATE * self.count.max(1) as f32));
        (high + slope * beyond).max(Self::LEAST)
    }
}
