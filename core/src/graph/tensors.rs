//! The named parts of a network's parameters: listing, initialising and packing them.

use core::fmt::Write;
use core::ops::Range;

use super::{Network, Node};
use crate::Error;
use crate::layers::ConvLayer;

/// What a tensor is for, which also says which slice holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A convolution's kernel, in the weights.
    Weight,
    /// A convolution's bias, in the weights.
    Bias,
    /// A location bias, in the site.
    Location,
    /// The scaled background, in the site. It is estimated, not trained.
    Background,
}

/// A named part of the parameters.
#[derive(Clone, Debug)]
pub struct Tensor {
    /// The name of the layer that owns it.
    pub layer: &'static str,
    /// What it is for.
    pub role: Role,
    /// Its dimensions, the last contiguous.
    pub dims: heapless::Vec<usize, 4>,
    /// Its floats in the weights or in the site.
    pub range: Range<usize>,
}

impl Tensor {
    fn new<const N: usize>(
        layer: &'static str,
        role: Role,
        dims: [usize; N],
        start: usize,
    ) -> Self {
        let range = start..start + dims.iter().product::<usize>();
        Self { layer, role, dims: heapless::Vec::from_array(dims), range }
    }

    /// Whether each site has its own.
    pub fn is_per_site(&self) -> bool {
        matches!(self.role, Role::Location | Role::Background)
    }
}

/// Prints the name that files use, such as `gates.weight`.
impl core::fmt::Display for Tensor {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.layer)?;
        f.write_char('.')?;
        f.write_str(match self.role {
            Role::Weight => "weight",
            Role::Bias => "bias",
            Role::Location => "location",
            Role::Background => "background",
        })
    }
}

impl Network {
    /// The convolutions that own parameters.
    fn owners(&self) -> impl Iterator<Item = (&Node, ConvLayer)> {
        self.nodes()
            .iter()
            .filter(|node| !node.tied)
            .filter_map(|node| Some((node, self.conv_layer(node)?)))
    }

    /// Every tensor. Together they cover the weights and a site exactly.
    pub fn tensors(&self) -> impl Iterator<Item = Tensor> {
        let of_layers = self.owners().flat_map(|(node, layer)| {
            let (name, start) = (node.name, node.weights_offset());
            [
                Tensor::new(name, Role::Weight, layer.kernel_dims(), start),
                Tensor::new(name, Role::Bias, [layer.output.channels], start + layer.kernel_len()),
                Tensor::new(
                    name,
                    Role::Location,
                    layer.conv.location.dims(layer.output),
                    node.location_offset(),
                ),
            ]
        });
        let frame = [self.frame.height, self.frame.width, self.frame.channels];
        let background = self
            .has_background
            .then(|| Tensor::new("input", Role::Background, frame, self.location_len));
        of_layers.filter(|tensor| !tensor.range.is_empty()).chain(background)
    }

    /// Draws initial weights from `uniform`, which returns random numbers in `-1..1`.
    /// A site starts at zero.
    pub fn initialise(
        &self,
        weights: &mut [f32],
        mut uniform: impl FnMut() -> f32,
    ) -> Result<(), Error> {
        Error::check_len("the weights", self.weights_len, weights.len())?;
        for (node, layer) in self.owners() {
            let conv = layer.conv;
            let own = &mut weights[node.weights_offset()..][..layer.weights_len()];
            let (kernel, bias) = own.split_at_mut(layer.kernel_len());
            // A few percent of error in this scale is harmless.
            let bound = conv.initial_gain * micromath::F32(3.0 / layer.fan_in()).sqrt().0;
            kernel.fill_with(|| bound * uniform());
            bias.fill(conv.initial_bias);
        }
        Ok(())
    }

    /// Packs `weights` for [`Model::with_prepared`](super::Model::with_prepared). Repeat it
    /// whenever they change. The result belongs to this build: do not store it.
    pub fn prepare(&self, weights: &[f32], prepared: &mut [f32]) -> Result<(), Error> {
        Error::check_len("the weights", self.weights_len, weights.len())?;
        Error::check_len("the prepared weights", self.prepared_len, prepared.len())?;
        for (node, layer) in self.owners() {
            layer.prepare(
                &weights[node.weights_offset()..],
                &mut prepared[node.prepared_at as usize..],
            );
        }
        Ok(())
    }
}
