//! A network together with its parameters.

use super::{Network, Node};
use crate::layers::{ConvLayer, ConvWeights, Sensor};
use crate::{Cpu, Error};

/// The floats that a network reads. [`Network::tensors`] names their parts.
#[derive(Clone, Copy, Debug)]
pub struct Parameters<'a> {
    /// Shared by all sites: [`Network::weights_len`] floats.
    pub weights: &'a [f32],
    /// This site's: [`Network::site_len`] floats.
    pub site: &'a [f32],
    /// Scaling and mask: [`Network::constants_len`] floats.
    pub constants: &'a [f32],
}

/// A network and parameters that fit it. It only borrows, and is cheap to make and to copy.
#[derive(Clone, Copy, Debug)]
pub struct Model<'a> {
    pub(crate) network: &'a Network,
    pub(crate) cpu: Cpu,
    /// For finite differences: motion layers leave their outputs as they find them.
    pub(crate) holds_motion: bool,
    /// Added to the stored offset by a [`Watcher`](crate::Watcher).
    pub(crate) drift: f32,
    parameters: Parameters<'a>,
    prepared: &'a [f32],
}

impl<'a> Model<'a> {
    /// Checks the lengths of the parameters, and the scaling.
    pub fn new(network: &'a Network, parameters: Parameters<'a>) -> Result<Self, Error> {
        Error::check_len("the weights", network.weights_len(), parameters.weights.len())?;
        Error::check_len("the site", network.site_len(), parameters.site.len())?;
        Error::check_len("the constants", network.constants_len(), parameters.constants.len())?;
        let (offset, scale) = (parameters.constants[0], parameters.constants[1]);
        if !(offset.is_finite() && scale.is_normal() && scale > 0.0) {
            return Err(Error::Invalid {
                subject: "scaling",
                rule: "the offset must be finite and the scale positive",
            });
        }
        Ok(Self {
            network,
            cpu: Cpu::detect(),
            holds_motion: false,
            drift: 0.0,
            parameters,
            prepared: &[],
        })
    }

    /// Uses what [`Network::prepare`] made of these weights. Processors with vector units need
    /// it for full speed.
    pub fn with_prepared(self, prepared: &'a [f32]) -> Result<Self, Error> {
        Error::check_len("the prepared weights", self.network.prepared_len(), prepared.len())?;
        Ok(Self { prepared, ..self })
    }

    /// Runs on `cpu` instead of the best instruction set.
    pub fn with_cpu(self, cpu: Cpu) -> Self {
        Self { cpu, ..self }
    }

    /// The network.
    pub fn network(&self) -> &'a Network {
        self.network
    }

    /// The parameters.
    pub fn parameters(&self) -> Parameters<'a> {
        self.parameters
    }

    /// How frames are scaled and masked.
    pub fn sensor(&self) -> Sensor<'a> {
        let Parameters { site, constants, .. } = self.parameters;
        Sensor {
            offset: constants[0] + self.drift,
            scale: constants[1],
            range: self.network.loss.range(),
            hidden: &constants[2..],
            background: &site[self.network.location_len..],
        }
    }

    pub(super) fn conv_weights(&self, node: &Node, layer: &ConvLayer) -> ConvWeights<'a> {
        let location_len = layer.conv.location.len(layer.output);
        let prepared_at = node.prepared_at as usize;
        ConvWeights {
            weights: &self.parameters.weights[node.weights_offset()..][..layer.weights_len()],
            prepared: self
                .prepared
                .get(prepared_at..prepared_at + layer.prepared_len())
                .unwrap_or(&[]),
            location: &self.parameters.site[node.location_offset()..][..location_len],
        }
    }
}
