//! How far a frame is from its forecast, and where.

use crate::{Error, Loss, Model, Shape};

/// Errors count as at most this many times the noise, so that sums stay finite.
const WILDEST: f32 = 1e6;
/// Where a frame is brighter than a probability p, the noise's square grows by this times p(1 − p).
const BRIGHT_DOUBT: f32 = 40.0;
/// Where it is darker, the error's usual square is the first of these plus the second times p(1 − p).
const DARK_VARIANCE: [f32; 2] = [3e-4, 0.02];
/// An error of this many times the model's scale suggests a bad read.
const WILD: f32 = 16.0;

/// The worst patch of a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Surprise {
    /// The patch's root mean square error, in units of each value's noise.
    pub score: f32,
    /// The column of its centre.
    pub x: u16,
    /// The row of its centre.
    pub y: u16,
}

/// A frame beside its forecast, both in the sensor's units.
#[derive(Clone, Copy, Debug)]
pub struct Residual<'a> {
    pub(super) shape: Shape,
    pub(super) scale: f32,
    /// The value of probability zero, if the forecast is one.
    pub(super) impossible: Option<f32>,
    hidden: &'a [f32],
    frame: &'a [f32],
    forecast: &'a [f32],
}

impl<'a> Residual<'a> {
    /// Checks that both have the shape of the model's frames.
    pub fn new(model: &Model<'a>, frame: &'a [f32], forecast: &'a [f32]) -> Result<Self, Error> {
        let (shape, sensor) = (model.network().frame(), model.sensor());
        Error::check_len("a frame", shape.len(), frame.len())?;
        Error::check_len("a forecast", shape.len(), forecast.len())?;
        let impossible = (model.network().loss() == Loss::Bce).then_some(sensor.offset);
        Ok(Self { shape, scale: sensor.scale, impossible, hidden: sensor.hidden, frame, forecast })
    }

    /// The size of the error at `index`, unless that value is unseen.
    pub(super) fn error(&self, index: usize) -> Option<f32> {
        let value = self.frame[index];
        (value.is_finite() && self.hidden[index] < 0.5)
            .then(|| (value - self.forecast[index]).abs())
    }

    /// Whether the site's noise is about the error at `index`. In sparse frames it tells where
    /// things turn up, and a thing that is missing is as strange in one place as in another.
    pub(super) fn is_noise(&self, index: usize) -> bool {
        self.impossible.is_none() || self.frame[index] > self.forecast[index]
    }

    /// The square of `error` over its usual size. A probability also tells how sure the model is.
    fn squared_ratio(&self, index: usize, error: f32, noise: f32) -> f32 {
        let square = |ratio: f32| ratio * ratio;
        let Some(zero) = self.impossible else { return square(error / noise) };
        let probability = (self.forecast[index] - zero) / self.scale;
        let doubt = (probability * (1.0 - probability)).max(0.0);
        if self.is_noise(index) {
            square(error / noise) / (1.0 + BRIGHT_DOUBT * doubt)
        } else {
            square(error / self.scale) / (DARK_VARIANCE[0] + DARK_VARIANCE[1] * doubt)
        }
    }

    /// Whether any value is seen.
    pub fn is_seen(&self) -> bool {
        (0..self.frame.len()).any(|index| self.error(index).is_some())
    }

    /// Whether any error is far beyond those of the data that the model knows.
    pub(crate) fn is_wild(&self) -> bool {
        (0..self.frame.len()).any(|index| self.error(index) > Some(WILD * self.scale))
    }

    /// The worst 3×3 patch, or `None` if nothing is seen or `noise` is not one frame. Values that
    /// are unseen or beyond the border count as perfect, so a lone pixel is no louder there.
    pub fn surprise(&self, noise: &[f32]) -> Option<Surprise> {
        if noise.len() != self.frame.len() || !self.is_seen() {
            return None;
        }
        let Shape { height, width, channels } = self.shape;
        let square = |index: usize| {
            let square = |error| self.squared_ratio(index, error, noise[index]);
            self.error(index).map_or(0.0, square).min(WILDEST * WILDEST)
        };
        let pixel = |x: usize, y: usize| -> f32 {
            (0..channels).map(|channel| square((y * width + x) * channels + channel)).sum()
        };
        // The sum of a patch, and of its centre, which settles ties around a lone pixel.
        let (mut worst, mut place) = ((0.0, 0.0), (0, 0));
        for y in 0..height {
            let (mut left, mut middle, mut centre) = (0.0, 0.0, 0.0);
            for x in 0..=width {
                let (mut right, mut next) = (0.0, 0.0);
                for row in (y.saturating_sub(1)..height.min(y + 2)).filter(|_| x < width) {
                    let value = pixel(x, row);
                    right += value;
                    next = if row == y { value } else { next };
                }
                let patch = (left + middle + right, centre);
                if x > 0 && patch > worst {
                    (worst, place) = (patch, (x - 1, y));
                }
                (left, middle, centre) = (middle, right, next);
            }
        }
        let score = libm::sqrtf(worst.0 / (9 * channels) as f32);
        Some(Surprise { score, x: place.0 as u16, y: place.1 as u16 })
    }
}
