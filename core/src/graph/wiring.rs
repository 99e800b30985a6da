//! Adding layers to a network under construction.

use super::{Builder, Network, Node, Op, Value};
use crate::Shape;
use crate::layers::{Activation, Blend, Conv, ConvLayer, Gates, Motion, Pair, Pooling, Shift};

impl Builder {
    /// A convolution of `inputs`, joined by channel.
    pub const fn conv(&mut self, name: &'static str, inputs: &[Value], conv: Conv) -> Value {
        self.convolve(name, inputs, conv, Extras::NONE)
    }

    /// A convolution that adds `residual` before its activation.
    pub const fn conv_plus(
        &mut self,
        name: &'static str,
        inputs: &[Value],
        conv: Conv,
        residual: Value,
    ) -> Value {
        self.convolve(name, inputs, conv, Extras { residual: Some(residual), ..Extras::NONE })
    }

    /// A transposed convolution onto the grid of `like`, whose sides divided by the stride and
    /// rounded up must be those of `input`.
    pub const fn conv_transposed(
        &mut self,
        name: &'static str,
        input: Value,
        conv: Conv,
        like: Shape,
        residual: Option<Value>,
    ) -> Value {
        self.convolve(name, &[input], conv, Extras { onto: Some(like), residual, tied: false })
    }

    /// The earlier convolution called `name`, with the same parameters, on other inputs.
    pub const fn again(&mut self, name: &'static str, inputs: &[Value]) -> Value {
        if let Some(first) = self.conv_named(name)
            && let Some(ConvLayer { conv, transposed, input, output }) =
                self.network.conv_layer(&first)
        {
            let extras = Extras {
                onto: if transposed { Some(output) } else { None },
                residual: None,
                tied: true,
            };
            let value = self.convolve(name, inputs, conv, extras);
            if self.error.is_none() {
                let node = &mut self.network.nodes[self.network.node_count - 1];
                (node.weights_at, node.location_at, node.prepared_at) =
                    (first.weights_at, first.location_at, first.prepared_at);
                let node = *node;
                let fits = matches!(self.network.conv_layer(&node), Some(layer) if layer.input.equals(input));
                self.require(fits, name, "a shared convolution needs inputs of the same shape");
            }
            return value;
        }
        self.require(false, name, "no earlier convolution has this name");
        Value(0)
    }

    /// A 3×3 ConvLSTM. `names` are those of its gates, its hidden state and its cell.
    pub const fn conv_lstm(
        &mut self,
        names: [&'static str; 3],
        input: Value,
        channels: usize,
        gates: Gates,
    ) -> Value {
        let shape = self.shape(input).with_channels(channels);
        let (hidden, cell) = (self.state(names[1], shape), self.state(names[2], shape));
        let raw = self.conv(
            names[0],
            &[input, hidden],
            Conv::new(channels.saturating_mul(gates.count()), 3),
        );
        let mut node = self.node(names[1], Op::Lstm(gates), &[raw, cell], shape);
        node.outputs[1] = self.value(shape);
        self.append(node);
        self.carry(hidden, node.outputs[0]);
        self.carry(cell, node.outputs[1]);
        node.output()
    }

    /// Pooling over 2×2, then `activation`.
    pub const fn pool(
        &mut self,
        name: &'static str,
        input: Value,
        pooling: Pooling,
        activation: Activation,
    ) -> Value {
        self.push_activated(
            name,
            (Op::Pool(pooling), activation),
            &[input],
            self.shape(input).shrunk(2),
        )
    }

    /// An activation on its own.
    pub const fn activate(
        &mut self,
        name: &'static str,
        input: Value,
        activation: Activation,
    ) -> Value {
        self.push_activated(name, (Op::Copy, activation), &[input], self.shape(input))
    }

    /// A pointwise function of two values, then `activation`.
    pub const fn pair(
        &mut self,
        name: &'static str,
        inputs: [Value; 2],
        pair: Pair,
        activation: Activation,
    ) -> Value {
        let shape = self.shape(inputs[0]);
        self.same_shape(name, shape, inputs[1]);
        self.push_activated(name, (Op::Pair(pair), activation), &inputs, shape)
    }

    /// `frame` with zeros behind the fixed mask.
    pub const fn occlude(&mut self, frame: Value) -> Value {
        self.same_shape("occlude", self.frame(), frame);
        self.push("occlude", Op::Occlude, &[frame], self.frame())
    }

    /// The paper's additional inputs: an x ramp, a y ramp and the fixed mask. Unlike other nodes
    /// wired before [`Builder::advance`], it also runs in free steps.
    pub const fn coordinates(&mut self) -> Value {
        let node = self.node("coordinates", Op::Coordinates, &[], self.frame().with_channels(3));
        self.append(Node { observes: false, ..node })
    }

    /// See [`Shift`].
    pub const fn shift(
        &mut self,
        name: &'static str,
        [frame, logits]: [Value; 2],
        cell: u8,
        reach: u8,
    ) -> Value {
        let shape = self.shape(frame);
        if self.allows_cells(cell, reach) {
            let shift = Shift { frame: shape, cell: cell as usize, reach: reach as usize };
            self.same_shape(name, shift.logits(), logits);
        }
        self.push(name, Op::Shift { cell, reach }, &[frame, logits], shape)
    }

    /// See [`Motion`]: `frames` are the newer and the older.
    pub const fn motion(
        &mut self,
        name: &'static str,
        frames: [Value; 2],
        cell: u8,
        reach: u8,
    ) -> Value {
        let frame = self.shape(frames[0]);
        self.same_shape(name, frame, frames[1]);
        if !self.allows_cells(cell, reach) {
            return Value(0);
        }
        let shape = Motion { frame, cell: cell as usize, reach: reach as usize }.output();
        self.push(name, Op::Motion { cell, reach }, &frames, shape)
    }

    const fn allows_cells(&mut self, cell: u8, reach: u8) -> bool {
        self.within("the cell size", cell as usize, 1, 64)
            && self.within("the reach", reach as usize, 1, 32)
    }

    /// See [`Blend`]: `inputs` are the gates, the base frame and up to two others.
    pub const fn blend(&mut self, name: &'static str, inputs: &[Value], gain: f32) -> Value {
        if !self.within("the number of inputs", inputs.len(), 2, 1 + Blend::MAX_FRAMES) {
            return Value(0);
        }
        let (shape, mut index) = (self.shape(inputs[1]), 2);
        self.same_shape(name, shape.with_channels(shape.channels + inputs.len() - 1), inputs[0]);
        while index < inputs.len() {
            self.same_shape(name, shape, inputs[index]);
            index += 1;
        }
        self.push(name, Op::Blend { gain }, inputs, shape)
    }

    const fn convolve(
        &mut self,
        name: &'static str,
        inputs: &[Value],
        conv: Conv,
        extras: Extras,
    ) -> Value {
        let Extras { onto, residual, tied } = extras;
        if !(self.within("the number of inputs", inputs.len(), 1, ConvLayer::MAX_INPUTS)
            && self.within("the kernel size", conv.kernel as usize, 1, 31)
            && self.within("the stride", conv.stride as usize, 1, 16)
            && self.within("the dilation", conv.dilation as usize, 1, 16))
        {
            return Value(0);
        }
        self.require(
            tied || self.conv_named(name).is_none(),
            name,
            "convolutions need names of their own",
        );
        let (coarse, shape) = match onto {
            Some(like) => (like.shrunk(conv.stride as usize), like),
            None => (self.shape(inputs[0]), self.shape(inputs[0]).shrunk(conv.stride as usize)),
        };
        let (shape, mut index) = (shape.with_channels(conv.channels), 0);
        while index < inputs.len() {
            self.same_shape(
                name,
                coarse.with_channels(self.shape(inputs[index]).channels),
                inputs[index],
            );
            index += 1;
        }
        if let Some(residual) = residual {
            self.same_shape(name, shape, residual);
        }
        self.require(
            onto.is_none() || inputs.len() == 1,
            name,
            "a transposed convolution has one input",
        );
        let node = self.node(name, Op::Conv { conv, transposed: onto.is_some() }, inputs, shape);
        let mut node = Node { activation: conv.activation, residual, tied, ..node };
        if !tied && let Some(layer) = self.network.conv_layer(&node) {
            let Network { weights_len, location_len, prepared_len, .. } = &mut self.network;
            node.weights_at = claim(weights_len, layer.weights_len());
            node.location_at = claim(location_len, conv.location.len(layer.output));
            node.prepared_at = claim(prepared_len, layer.prepared_len());
            let floats = weights_len.saturating_add(*location_len).saturating_add(*prepared_len);
            self.within("the number of parameters", floats, 1, Network::MAX_FLOATS);
        }
        self.append(node)
    }

    const fn conv_named(&self, name: &str) -> Option<Node> {
        let mut index = 0;
        while index < self.network.node_count {
            let node = self.network.nodes[index];
            if matches!(node.op, Op::Conv { .. })
                && node.name.as_bytes().eq_ignore_ascii_case(name.as_bytes())
            {
                return Some(node);
            }
            index += 1;
        }
        None
    }
}

/// What few convolutions have.
#[derive(Clone, Copy)]
struct Extras {
    /// The output grid of a transposed convolution.
    onto: Option<Shape>,
    residual: Option<Value>,
    tied: bool,
}

impl Extras {
    const NONE: Self = Self { onto: None, residual: None, tied: false };
}

/// Returns the offset of `len` more floats.
const fn claim(total: &mut usize, len: usize) -> u32 {
    let offset = *total as u32;
    *total = total.saturating_add(len);
    offset
}

/// A convolutional gated autoencoder: it relates two grids by a mapping, and applies mappings.
///
/// `mapping = relu(W (U∗x₁ ⊙ V∗x₂))` and `output = V′ᵀ∗(U∗x ⊙ W′ mapping)`, with no tied weights.
/// Each method wires its convolution on first use and shares it afterwards.
#[derive(Clone, Copy, Debug)]
pub struct GatedAutoencoder {
    /// The names of `U`, `V`, `W`, `W′` and `V′`.
    pub names: [&'static str; 5],
    /// `U` and `V`, whose channels are the factors.
    pub factors: Conv,
    /// Channels of a mapping.
    pub mappings: usize,
    /// `V′`, which is transposed.
    pub output: Conv,
}

impl GatedAutoencoder {
    const fn apply(net: &mut Builder, name: &'static str, inputs: &[Value], conv: Conv) -> Value {
        if net.conv_named(name).is_some() {
            net.again(name, inputs)
        } else {
            net.conv(name, inputs, conv)
        }
    }

    /// `U∗x`.
    pub const fn factor(&self, net: &mut Builder, x: &[Value]) -> Value {
        Self::apply(net, self.names[0], x, self.factors)
    }

    /// The mapping from the grid whose [`GatedAutoencoder::factor`] is `first` to `second`.
    pub const fn map(&self, net: &mut Builder, first: Value, second: &[Value]) -> Value {
        let second = Self::apply(net, self.names[1], second, self.factors);
        let related = net.pair("relate", [first, second], Pair::Product, Activation::Identity);
        Self::apply(
            net,
            self.names[2],
            &[related],
            Conv::new(self.mappings, 1).activation(Activation::Relu),
        )
    }

    /// `W′ mapping`. It starts near one, so that an untrained layer passes its factors on.
    pub const fn gates(&self, net: &mut Builder, mapping: Value) -> Value {
        Self::apply(
            net,
            self.names[3],
            &[mapping],
            Conv::new(self.factors.channels, 1).initial(1.0, 1.0),
        )
    }

    /// `V′ᵀ∗(factors ⊙ gates)`, plus `residual` on first use.
    pub const fn decode(
        &self,
        net: &mut Builder,
        [factors, gates]: [Value; 2],
        residual: Option<Value>,
    ) -> Value {
        let gated = net.pair("gate", [factors, gates], Pair::Product, Activation::Identity);
        if net.conv_named(self.names[4]).is_some() {
            net.again(self.names[4], &[gated])
        } else {
            net.conv_transposed(self.names[4], gated, self.output, net.shape(gated), residual)
        }
    }
}
