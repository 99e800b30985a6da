//! One layer's place in a network.

use crate::layers::{Activation, Conv, ConvLayer, Gates, Pair, Pooling};

/// A numbered grid that a node writes, or a state as the last step left it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(pub(super) u8);

impl Value {
    /// Its number, below [`Network::MAX_VALUES`](super::Network::MAX_VALUES).
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of values.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Values(u64);

impl Values {
    pub fn has(self, value: Value) -> bool {
        self.0 >> value.0 & 1 == 1
    }

    pub fn insert(&mut self, value: Value) {
        self.0 |= 1 << value.0;
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn has_any(self, values: impl IntoIterator<Item = Value>) -> bool {
        values.into_iter().any(|value| self.has(value))
    }
}

impl Extend<Value> for Values {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.insert(value));
    }
}

impl FromIterator<Value> for Values {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let mut set = Self::default();
        set.extend(values);
        set
    }
}

/// What a node computes. The layers are in [`layers`](crate::layers).
#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// The scaled frame. Unseen pixels come from the input, or are zero when there is none.
    Input,
    /// 1 where the frame is seen, else 0.
    Seen,
    /// The input, with zeros behind the fixed mask.
    Occlude,
    /// The x ramp, the y ramp and the fixed mask.
    Coordinates,
    /// The input itself, for the sake of the node's activation.
    Copy,
    /// A convolution or its transpose; see [`Network::conv_layer`](super::Network::conv_layer).
    Conv {
        /// The settings.
        conv: Conv,
        /// Whether it is transposed.
        transposed: bool,
    },
    /// Pooling over 2×2.
    Pool(Pooling),
    /// A pointwise function of two inputs.
    Pair(Pair),
    /// From `[gates, old cell]` to the outputs `[hidden, cell]`.
    Lstm(Gates),
    /// See [`Shift`](crate::layers::Shift).
    Shift {
        /// Pixels a side that share a kernel.
        cell: u8,
        /// The largest move.
        reach: u8,
    },
    /// See [`Motion`](crate::layers::Motion).
    Motion {
        /// Pixels a side of a block.
        cell: u8,
        /// The largest move.
        reach: u8,
    },
    /// See [`Blend`](crate::layers::Blend).
    Blend {
        /// The factor of the correction.
        gain: f32,
    },
}

/// A layer, the values that it reads and writes, and where its parameters lie.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// Names its parameters in files. Nodes that share parameters share the name.
    pub name: &'static str,
    /// What it computes.
    pub op: Op,
    /// Applied to its output.
    pub activation: Activation,
    /// Added to a convolution's output before the activation.
    pub residual: Option<Value>,
    /// Whether it belongs to the observing part of a step.
    pub observes: bool,
    /// When a step runs free, an observing node's output is a copy of this, or zero.
    pub otherwise: Option<Value>,
    /// An observing node's output is zero until this many earlier frames were observed.
    pub after_frames: u8,
    /// Whether an earlier node of this name owns the parameters.
    pub tied: bool,
    /// Whether, in a stream's arena, its input is first moved to the end of its output.
    pub(super) in_place: bool,
    pub(super) inputs: [Value; ConvLayer::MAX_INPUTS],
    pub(super) input_count: u8,
    pub(super) outputs: [Value; 2],
    pub(super) weights_at: u32,
    pub(super) location_at: u32,
    pub(super) prepared_at: u32,
    pub(super) scratch_at: u32,
}

impl Node {
    pub(super) const EMPTY: Self = Self {
        name: "",
        op: Op::Copy,
        activation: Activation::Identity,
        residual: None,
        observes: false,
        otherwise: None,
        after_frames: 0,
        tied: false,
        in_place: false,
        inputs: [Value(0); ConvLayer::MAX_INPUTS],
        input_count: 0,
        outputs: [Value(0); 2],
        weights_at: 0,
        location_at: 0,
        prepared_at: 0,
        scratch_at: 0,
    };

    /// The values that the layer reads.
    pub const fn inputs(&self) -> &[Value] {
        self.inputs.split_at(self.input_count as usize).0
    }

    /// The values that it writes: two for an LSTM cell, else one.
    pub const fn outputs(&self) -> &[Value] {
        self.outputs.split_at(if matches!(self.op, Op::Lstm(_)) { 2 } else { 1 }).0
    }

    /// The first output.
    pub const fn output(&self) -> Value {
        self.outputs[0]
    }

    /// Where a convolution's kernel and bias start in the shared weights.
    pub const fn weights_offset(&self) -> usize {
        self.weights_at as usize
    }

    /// Where a convolution's location bias starts in the site's parameters.
    pub const fn location_offset(&self) -> usize {
        self.location_at as usize
    }

    /// Whether it copies `value` in free steps, and does not read it in others.
    pub(super) const fn only_falls_back_on(&self, value: Value) -> bool {
        let mut index = 0;
        while index < self.inputs().len() && self.inputs[index].0 != value.0 {
            index += 1;
        }
        index == self.inputs().len()
            && matches!(self.otherwise, Some(otherwise) if otherwise.0 == value.0)
            && !matches!(self.residual, Some(residual) if residual.0 == value.0)
    }

    /// The inputs and the residual.
    pub(super) fn operands(&self) -> impl Iterator<Item = Value> {
        self.inputs().iter().copied().chain(self.residual)
    }
}
