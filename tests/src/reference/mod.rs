//! Naive f64 twins of the core, written from its documentation. They only run forward: gradients
//! come from finite differences.

pub mod layers;
mod network;

use locdep_core::Shape;
pub use network::{Interpreter, WideParameters};

/// Values with their shape.
#[derive(Clone, Debug)]
pub struct Grid {
    pub shape: Shape,
    pub values: Vec<f64>,
}

impl Grid {
    pub fn new(shape: Shape, values: &[f64]) -> Self {
        assert_eq!(shape.len(), values.len());
        Self { shape, values: values.to_vec() }
    }

    pub fn zeros(shape: Shape) -> Self {
        Self { shape, values: vec![0.0; shape.len()] }
    }

    /// From a function of row, column and channel.
    pub fn from_fn(shape: Shape, mut value: impl FnMut(usize, usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(shape.len());
        for (y, x) in pixels(shape) {
            values.extend((0..shape.channels).map(|c| value(y, x, c)));
        }
        Self { shape, values }
    }

    /// Grids side by side along their channels.
    pub fn join(grids: &[&Self]) -> Self {
        let shape = grids[0].shape.with_channels(grids.iter().map(|g| g.shape.channels).sum());
        let values = pixels(shape).flat_map(|(y, x)| grids.iter().flat_map(move |g| g.pixel(y, x)));
        Self { shape, values: values.copied().collect() }
    }

    pub fn pixel(&self, y: usize, x: usize) -> &[f64] {
        &self.values[(y * self.shape.width + x) * self.shape.channels..][..self.shape.channels]
    }

    fn pixel_mut(&mut self, y: usize, x: usize) -> &mut [f64] {
        &mut self.values[(y * self.shape.width + x) * self.shape.channels..][..self.shape.channels]
    }

    /// From a function of each value's index and the value.
    pub fn map(&self, function: impl Fn(usize, f64) -> f64) -> Self {
        let values = self.values.iter().enumerate().map(|(i, &x)| function(i, x)).collect();
        Self { shape: self.shape, values }
    }
}

/// Rows and columns in reading order.
fn pixels(shape: Shape) -> impl Iterator<Item = (usize, usize)> {
    (0..shape.height).flat_map(move |y| (0..shape.width).map(move |x| (y, x)))
}
