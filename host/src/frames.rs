//! Consecutive frames in memory: their range, their change and their masks.

use std::ops::Range;

use locdep_core::Shape;

/// Frames of one shape, `[time][height][width][channels]`, in the sensor's units. NaN is unseen.
#[derive(Clone, Debug)]
pub struct Frames {
    pub shape: Shape,
    pub values: Vec<f32>,
}

impl Frames {
    pub fn len(&self) -> usize {
        self.values.len() / self.shape.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn frame(&self, index: usize) -> &[f32] {
        self.span(index..index + 1)
    }

    pub fn span(&self, frames: Range<usize>) -> &[f32] {
        &self.values[frames.start * self.shape.len()..frames.end * self.shape.len()]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.values.chunks_exact(self.shape.len())
    }
}

/// The least and the greatest finite value, if there is any.
pub fn value_range<'a>(values: impl IntoIterator<Item = &'a f32>) -> Option<[f32; 2]> {
    let finite = values.into_iter().filter(|value| value.is_finite()).map(|&value| [value; 2]);
    finite.reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

/// The mean squared difference of the values that both frames show.
pub fn frame_difference(frame: &[f32], previous: &[f32]) -> f32 {
    let changes = frame.iter().zip(previous).map(|(now, before)| f64::from(now - before));
    let seen = changes.filter(|change| change.is_finite());
    let (sum, count) = seen.fold((0.0, 0), |(sum, count), by| (sum + by * by, count + 1));
    (sum / f64::from(count.max(1))) as f32
}

/// Writes NaN to every channel of the pixels that `mask` hides, in any number of frames.
pub fn hide(frames: &mut [f32], channels: usize, mask: &[bool]) {
    for frame in frames.chunks_exact_mut(mask.len() * channels) {
        if channels == 1 {
            vectorised!(for (value, &hidden) in frame.iter_mut().zip(mask) {
                *value = if hidden { f32::NAN } else { *value };
            });
            continue;
        }
        let pixels = frame.chunks_exact_mut(channels).zip(mask);
        pixels.filter(|(_, hidden)| **hidden).for_each(|(pixel, _)| pixel.fill(f32::NAN));
    }
}

/// The pixels that either mask hides.
pub(crate) fn either_mask(a: Option<Vec<bool>>, b: Option<Vec<bool>>) -> Option<Vec<bool>> {
    a.into_iter().chain(b).reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| a || b).collect())
}
