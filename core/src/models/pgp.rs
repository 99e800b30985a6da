//! The convolutional Predictive Gating Pyramid.

use super::{Joined, Spec};
use crate::layers::{Activation, Conv, Padding};
use crate::{Builder, GatedAutoencoder, Value};

/// The sizes of a convolutional Predictive Gating Pyramid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Pgp {
    /// 1 holds the last mapping while running free; 2 forecasts the next mapping.
    pub layers: usize,
    /// Channels of the factors.
    pub factors: usize,
    /// Channels of a mapping.
    pub mappings: usize,
    /// Taps a side in the first layer.
    pub kernel: u8,
}

impl Pgp {
    /// The paper's size.
    pub const PAPER: Self = Self { layers: 1, factors: 36, mappings: 20, kernel: 11 };

    pub(super) const fn wire(self, net: &mut Builder, spec: &Spec) {
        net.within("the number of layers", self.layers, 1, 2);
        let factors = Conv::new(self.factors, self.kernel).padding(Padding::Zero);
        let first = GatedAutoencoder {
            names: ["u", "v", "w", "w_out", "v_out"],
            factors: factors.location(spec.location.first_bias()),
            mappings: self.mappings,
            output: Conv::new(spec.frame.channels, self.kernel).initial(0.5, spec.empty_frame()),
        };
        let previous = net.state("previous", spec.frame);
        let fed_back = net.state("fed_back", spec.frame);
        let held = if self.layers == 1 {
            net.state("gates", spec.frame.with_channels(self.factors))
        } else {
            net.state("next_mapping", spec.frame.with_channels(self.mappings))
        };

        let coordinates = spec.location.coordinates(net);
        let frame = net.input(None);
        net.when_free(frame, previous);
        net.carry(previous, frame);
        let older = first.factor(net, Joined::new(&[previous], coordinates).all());
        let mapping = first.map(net, older, Joined::new(&[frame], coordinates).all());
        net.after_frames(mapping, 1);
        let gates = first.gates(net, mapping);
        let raw = first.decode(net, [older, gates], None);
        let current = net.reconstruction(raw);
        net.when_free(current, fed_back);

        let gates = if self.layers == 1 {
            net.when_free(gates, held);
            net.carry(held, gates);
            net.advance();
            gates
        } else {
            net.when_free(mapping, held);
            let next = self.forecast_mapping(net, mapping);
            net.carry(held, next);
            first.gates(net, next)
        };
        let factors = first.factor(net, Joined::new(&[current], coordinates).all());
        let raw = first.decode(net, [factors, gates], None);
        let forecast = net.forecast(raw);
        net.carry(fed_back, forecast);
    }

    /// The second layer: it finishes observing, and forecasts the change in the mapping.
    const fn forecast_mapping(self, net: &mut Builder, mapping: Value) -> Value {
        // Dilated, these 3×3 kernels reach about as far as the first layer's, for the same work.
        let second = GatedAutoencoder {
            names: ["u2", "v2", "w2", "w_out2", "v_out2"],
            factors: Conv::new(self.factors, 3).dilation(4).padding(Padding::Zero),
            mappings: self.mappings,
            output: Conv::new(self.mappings, 3)
                .dilation(4)
                .activation(Activation::Relu)
                .initial(0.1, 0.0),
        };
        let shape = net.shape(mapping);
        let previous = net.state("mapping", shape);
        let held = net.state("gates2", shape.with_channels(self.factors));
        net.carry(previous, mapping);
        let older = second.factor(net, &[previous]);
        let change = second.map(net, older, &[mapping]);
        net.after_frames(change, 2);
        let gates = second.gates(net, change);
        net.when_free(gates, held);
        net.carry(held, gates);
        net.advance();
        let factors = second.factor(net, &[mapping]);
        let next = second.decode(net, [factors, gates], Some(mapping));
        // Running free, the held change multiplies the mapping at every step.
        net.activate("next_mapping", next, Activation::Clamp)
    }
}
