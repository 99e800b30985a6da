//! Layers: small geometry structs with a forward and a hand-written backward over slices.
//!
//! Grids are `[height][width][channels]`. `forward` overwrites its outputs. `backward` adds to
//! the gradients of inputs and parameters, since both may be shared, and may overwrite the
//! gradient of its output. Slices of the wrong length panic here; a [`Network`](crate::Network)
//! checks all sizes once, when it is wired.

mod activation;
mod blend;
mod conv;
mod location;
mod lstm;
mod motion;
mod pair;
mod patches;
mod pool;
mod scalar;
mod scatter;
mod sensor;
mod shift;
mod spectral;
mod window;
mod winograd;

pub use activation::Activation;
pub use blend::Blend;
pub use conv::{Conv, ConvLayer, ConvWeights};
pub use location::{LocationBias, coordinates, ramp};
pub use lstm::{Gates, LstmCell};
pub use motion::Motion;
pub use pair::Pair;
pub use pool::{Pool, Pooling};
pub use sensor::Sensor;
pub use shift::Shift;

pub use crate::kernels::band::Padding;

/// Where a backward pass adds the gradients of a layer's inputs.
pub trait InputGradients {
    /// The gradient of input `index`, or `None` when nobody needs it.
    fn get(&mut self, index: usize) -> Option<&mut [f32]>;

    /// Offers to overwrite that gradient. If it is still zero, `true` accepts, which spares
    /// clearing it: the caller must then write every float.
    fn overwrites(&mut self, _index: usize) -> bool {
        false
    }
}

impl<const N: usize> InputGradients for [Option<&mut [f32]>; N] {
    fn get(&mut self, index: usize) -> Option<&mut [f32]> {
        self.get_mut(index)?.as_deref_mut()
    }
}

/// How much scratch a layer is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// The least that works.
    Least,
    /// Enough for full speed.
    Ample,
}
