//! Forecasts that take no learning, for a model to beat.

use locdep_core::Shape;
use rayon::prelude::*;

use super::spread;
use crate::clips::{ClipSource, Split};

/// Weights of the newest frame to choose from. 1 is copy-last, and 0 the mean of the frames shown.
pub(super) const RUNNING_AVERAGE_RATES: [f32; 6] = [0.9, 0.75, 0.6, 0.45, 0.3, 0.0];

const MEAN_FRAME_CLIPS_PER_SITE: usize = 2000;
const MAX_MEAN_FRAME_CLIPS: usize = 16_000;
const CLIPS_AT_ONCE: usize = 64;

/// What each site usually looks like: a frame for each site number, made without the scored clips.
#[derive(Clone, Debug)]
pub struct Backgrounds {
    name: &'static str,
    frames: Vec<Vec<f32>>,
}

impl Backgrounds {
    /// Frames that the caller has, such as medians. An unseen value becomes its frame's mean.
    pub fn new(mut frames: Vec<Vec<f32>>) -> Self {
        for frame in &mut frames {
            let seen = || frame.iter().filter(|value| value.is_finite());
            let mean =
                seen().map(|&value| f64::from(value)).sum::<f64>() / seen().count().max(1) as f64;
            frame
                .iter_mut()
                .filter(|value| !value.is_finite())
                .for_each(|value| *value = mean as f32);
        }
        Self { name: "background", frames }
    }

    /// The mean training target, frames 1..T, of each of the source's `sites`.
    pub fn mean_frames(source: &dyn ClipSource, sites: usize) -> Self {
        let (split, len) = (Split::Train { seed: 0 }, source.shape().len());
        let available = source.count(split);
        let wanted = (sites * MEAN_FRAME_CLIPS_PER_SITE).min(MAX_MEAN_FRAME_CLIPS);
        let clips = wanted.min(available.unwrap_or(wanted));
        let mut totals = vec![[vec![0.0; len], vec![0.0; len]]; sites];
        for first in (0..clips).step_by(CLIPS_AT_ONCE) {
            let sums = (first..clips.min(first + CLIPS_AT_ONCE)).into_par_iter().map_init(
                || vec![0.0; source.frames() * len],
                |clip, nth| {
                    let site = source.fill(split, spread(nth, clips, available), clip);
                    (site, sums_and_counts(&clip[len..], len))
                },
            );
            // Added in clip order, so the rounding does not depend on threads.
            for (site, sums) in sums.with_min_len(4).collect::<Vec<_>>() {
                for (totals, sums) in totals[site].iter_mut().zip(sums) {
                    totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += f64::from(sum));
                }
            }
        }
        let mean = |[sums, counts]: &[Vec<f64>; 2]| {
            sums.iter().zip(counts).map(|(sum, count)| (sum / count) as f32).collect()
        };
        Self::of_means(totals.iter().map(mean).collect())
    }

    /// Frames that [`Backgrounds::mean_frames`] made earlier.
    pub(crate) fn of_means(frames: Vec<Vec<f32>>) -> Self {
        Self { name: "mean frame", ..Self::new(frames) }
    }

    pub(super) fn name(&self) -> &'static str {
        self.name
    }

    pub(super) fn sites(&self) -> usize {
        self.frames.len()
    }

    pub(super) fn fit(&self, shape: Shape) -> bool {
        self.frames.iter().all(|frame| frame.len() == shape.len())
    }

    pub fn frame(&self, site: usize) -> &[f32] {
        &self.frames[site]
    }
}

/// For each of a frame's `len` values: its sum over the `frames` that show it, and their number.
fn sums_and_counts(frames: &[f32], len: usize) -> [Vec<f32>; 2] {
    let (mut sums, mut counts) = (vec![0.0; len], vec![0.0; len]);
    vectorised!(for frame in frames.chunks_exact(len) {
        for ((sum, count), &value) in sums.iter_mut().zip(&mut counts).zip(frame) {
            *sum += if value.is_finite() { value } else { 0.0 };
            *count += if value.is_finite() { 1.0 } else { 0.0 };
        }
    });
    [sums, counts]
}

/// Each pixel's exponential average over the frames that showed it, and its background until then.
pub(super) struct RunningAverage {
    rate: f32,
    context: usize,
    /// For each value, how often it has been seen.
    seen: Vec<f32>,
}

impl RunningAverage {
    pub fn new(rate: f32, context: usize) -> Self {
        Self { rate, context, seen: Vec::new() }
    }

    pub fn forecast(&mut self, background: &[f32], clip: &[f32], forecasts: &mut [f32]) {
        let len = background.len();
        self.seen.clear();
        self.seen.resize(len, 0.0);
        let mut previous = background;
        for (time, forecast) in forecasts.chunks_exact_mut(len).enumerate() {
            forecast.copy_from_slice(previous);
            if time < self.context {
                self.observe(&clip[time * len..][..len], forecast);
            }
            previous = forecast;
        }
    }

    fn observe(&mut self, frame: &[f32], average: &mut [f32]) {
        let (pixels, least_rate) = (average.iter_mut().zip(&mut self.seen), self.rate);
        vectorised!(for ((average, seen), &value) in pixels.zip(frame) {
            *seen += if value.is_finite() { 1.0 } else { 0.0 };
            // A plain mean at first, so that a slow average does not cling to its first frame.
            let rate = least_rate.max(1.0 / *seen);
            let blend = (1.0 - rate) * *average + rate * value;
            *average = if value.is_finite() { blend } else { *average };
        });
    }
}
