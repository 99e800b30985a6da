//! What tells a convolution where it is.

use crate::Shape;
use crate::kernels::lanes::{Lanes, sweep};
use crate::kernels::pointwise::add_scaled;
use crate::kernels::{Cpu, vectorised};

/// A learned bias that depends on the place, added before a convolution's activation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocationBias {
    /// No parameters.
    None,
    /// The paper's Eq. 1: `[2][height][width]`, both maps added to every channel.
    Maps,
    /// The paper's Eq. 2: the same, plus an x ramp and a y ramp from 0 to 1.
    MapsAndRamps,
    /// `[height][width][channels]`: a bias for each channel and pixel.
    PerChannel,
}

impl LocationBias {
    /// The parameters' dimensions for an output of `shape`.
    pub const fn dims(self, shape: Shape) -> [usize; 3] {
        match self {
            Self::None => [0; 3],
            Self::Maps | Self::MapsAndRamps => [2, shape.height, shape.width],
            Self::PerChannel => [shape.height, shape.width, shape.channels],
        }
    }

    /// The number of parameters for an output of `shape`.
    pub const fn len(self, shape: Shape) -> usize {
        let [a, b, c] = self.dims(shape);
        a.saturating_mul(b).saturating_mul(c)
    }

    /// Adds the bias to `output`.
    pub fn forward(self, cpu: Cpu, shape: Shape, maps: &[f32], output: &mut [f32]) {
        self.forward_from(cpu, (shape, 0), maps, output);
    }

    /// The same for some whole rows, which start `start` floats into the output.
    pub(super) fn forward_from(
        self,
        cpu: Cpu,
        (shape, start): (Shape, usize),
        maps: &[f32],
        output: &mut [f32],
    ) {
        match self {
            Self::None => {}
            Self::PerChannel => add_scaled(cpu, output, 1.0, &maps[start..]),
            Self::Maps | Self::MapsAndRamps => vectorised!(cpu, |simd| {
                for (y, row) in
                    (start / shape.row_len()..).zip(output.chunks_exact_mut(shape.row_len()))
                {
                    for (x, pixel) in row.chunks_exact_mut(shape.channels).enumerate() {
                        let place = y * shape.width + x;
                        let mut bias = maps[place] + maps[shape.pixels() + place];
                        if self == Self::MapsAndRamps {
                            bias += ramp(x, shape.width) + ramp(y, shape.height);
                        }
                        sweep!(simd, pixel.len(), |at| at.add(pixel, at.all(bias)));
                    }
                }
            }),
        }
    }

    /// Adds to the gradient of the maps.
    pub fn backward(self, cpu: Cpu, shape: Shape, d_output: &[f32], d_maps: &mut [f32]) {
        match self {
            Self::None => {}
            Self::PerChannel => add_scaled(cpu, d_maps, 1.0, d_output),
            Self::Maps | Self::MapsAndRamps => vectorised!(cpu, |simd| {
                for (place, pixel) in d_output.chunks_exact(shape.channels).enumerate() {
                    let mut sum = 0.0;
                    sweep!(simd, pixel.len(), |at| sum += at.get(pixel).total());
                    d_maps[place] += sum;
                    d_maps[shape.pixels() + place] += sum;
                }
            }),
        }
    }
}

/// Position `index` of `len` on a ramp from 0 to 1.
#[inline(always)]
pub fn ramp(index: usize, len: usize) -> f32 {
    index as f32 * (1.0 / (len - 1).max(1) as f32)
}

/// The paper's additional inputs, `[height][width][3]`: the x ramp, the y ramp and the mask.
/// `hidden` has the shape of `frame`.
pub fn coordinates(frame: Shape, hidden: &[f32], output: &mut [f32]) {
    for (y, row) in output.as_chunks_mut().0.chunks_exact_mut(frame.width).enumerate() {
        for (x, pixel) in row.iter_mut().enumerate() {
            let hidden = hidden[(y * frame.width + x) * frame.channels];
            *pixel = [ramp(x, frame.width), ramp(y, frame.height), hidden];
        }
    }
}
