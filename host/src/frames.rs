//! Consecutive frames in memory.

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
