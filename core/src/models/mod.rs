//! The built-in models: wiring only.

mod pgp;
mod vln;
mod warp;

pub use pgp::Pgp;
pub use vln::Vln;
pub use warp::Warp;

use crate::layers::{Activation, Conv, ConvLayer, LocationBias};
use crate::{Builder, Error, Loss, Network, Shape, Value};

/// How a model knows where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "lowercase")
)]
pub enum Location {
    /// It does not.
    None,
    /// Three more input channels: an x ramp, a y ramp and the mask.
    Ai,
    /// Two learned maps, added to every channel of the first convolution.
    Ldc,
    /// `Ldc`, with the ramps added to the maps.
    Ldcai,
    /// For `warp`: a learned bias for each channel and coarse cell, and under MSE a background.
    Map,
}

impl Location {
    /// Its name on the command line and in files.
    pub const fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Ai => "ai",
            Self::Ldc => "ldc",
            Self::Ldcai => "ldcai",
            Self::Map => "map",
        }
    }

    /// The bias of a model's first convolution.
    const fn first_bias(self) -> LocationBias {
        match self {
            Self::Ldc => LocationBias::Maps,
            Self::Ldcai => LocationBias::MapsAndRamps,
            _ => LocationBias::None,
        }
    }

    /// Wires the additional inputs of `Ai`.
    const fn coordinates(self, net: &mut Builder) -> Option<Value> {
        if matches!(self, Self::Ai) { Some(net.coordinates()) } else { None }
    }
}

/// A built-in model and its sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "lowercase")
)]
pub enum Architecture {
    /// Forecasts where each patch goes, and shifts it there.
    Warp(Warp),
    /// The paper's Video Ladder Network.
    Vln(Vln),
    /// The paper's convolutional Predictive Gating Pyramid.
    Pgp(Pgp),
}

impl Architecture {
    /// Its name on the command line and in files.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Warp(_) => "warp",
            Self::Vln(_) => "vln",
            Self::Pgp(_) => "pgp",
        }
    }
}

/// All that is needed to wire a built-in model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Spec {
    /// The model and its sizes.
    pub architecture: Architecture,
    /// The shape of a frame.
    pub frame: Shape,
    /// How it knows where it is.
    pub location: Location,
    /// What it is trained on.
    pub loss: Loss,
}

impl Spec {
    /// The longest side of a frame.
    pub const MAX_SIDE: usize = 1024;
    /// The most channels in a frame.
    pub const MAX_CHANNELS: usize = 4;

    /// Wires the model.
    pub const fn network(&self) -> Result<Network, Error> {
        let mut net = Builder::new(self.frame, self.loss);
        if net.within("a frame's height", self.frame.height, 1, Self::MAX_SIDE)
            && net.within("a frame's width", self.frame.width, 1, Self::MAX_SIDE)
            && net.within("a frame's channel count", self.frame.channels, 1, Self::MAX_CHANNELS)
        {
            let suits = matches!(self.architecture, Architecture::Warp(_))
                || !matches!(self.location, Location::Map);
            net.require(suits, "map", "only `warp` has this location mode");
            match self.architecture {
                Architecture::Warp(warp) => warp.wire(&mut net, self),
                Architecture::Vln(vln) => vln.wire(&mut net, self),
                Architecture::Pgp(pgp) => pgp.wire(&mut net, self),
            }
        }
        net.finish()
    }

    /// The initial bias of a raw forecast: sparse frames are mostly dark.
    const fn empty_frame(&self) -> f32 {
        match self.loss {
            Loss::Bce => -4.0,
            Loss::Mse => 0.0,
        }
    }
}

/// The initial gain that keeps the variance through a leaky ReLU.
const LEAKY_GAIN: f32 = 1.3;

/// A convolution with a leaky ReLU.
const fn leaky(channels: usize, kernel: u8) -> Conv {
    Conv::new(channels, kernel).activation(Activation::LeakyRelu).initial(LEAKY_GAIN, 0.0)
}

/// The inputs of a first convolution: some frames, then any coordinates.
struct Joined([Value; ConvLayer::MAX_INPUTS], usize);

impl Joined {
    const fn new(frames: &[Value], coordinates: Option<Value>) -> Self {
        let last = if let Some(coordinates) = coordinates { coordinates } else { frames[0] };
        let mut values = [last; ConvLayer::MAX_INPUTS];
        values.split_at_mut(frames.len()).0.copy_from_slice(frames);
        Self(values, frames.len() + coordinates.is_some() as usize)
    }

    const fn all(&self) -> &[Value] {
        self.0.split_at(self.1).0
    }
}
