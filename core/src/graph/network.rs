//! A wired and planned network, and its sizes.

use super::{Node, Op, Value};
use crate::layers::{ConvLayer, Motion, Room, Shift};
use crate::{Loss, Shape};

/// A grid that lasts from step to step. It is zero after a reset.
#[derive(Clone, Copy, Debug)]
pub struct State {
    /// What it is called in exports.
    pub name: &'static str,
    /// Its value when a step starts.
    pub old: Value,
    /// What it becomes when the step ends.
    pub new: Value,
}

/// A value's shape, and its offsets in a stream's arena, in one step of a tape, and among gradients.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub shape: Shape,
    pub in_arena: u32,
    pub in_tape: u32,
    pub in_gradients: u32,
}

/// The nodes of a model and the plan of their memory; it holds no parameters. Make one with a
/// [`Builder`](super::Builder) or from a [`Spec`](crate::Spec), in a `static` if you like.
#[derive(Clone, Debug)]
pub struct Network {
    pub(super) frame: Shape,
    pub(super) loss: Loss,
    pub(super) has_background: bool,
    pub(super) nodes: [Node; Self::MAX_NODES],
    pub(super) node_count: usize,
    pub(super) grids: [Grid; Self::MAX_VALUES],
    pub(super) value_count: usize,
    pub(super) states: [State; Self::MAX_STATES],
    pub(super) state_count: usize,
    /// A bit for both values of each state that free steps leave as it is, where it is.
    pub(super) held: u64,
    /// Before and after the loss's activation.
    pub(super) forecast: [Value; 2],
    pub(super) reconstruction: Option<[Value; 2]>,
    pub(super) weights_len: usize,
    pub(super) location_len: usize,
    pub(super) prepared_len: usize,
    pub(super) state_len: usize,
    pub(super) arena_len: usize,
    pub(crate) gradients_len: usize,
    pub(super) output_at: usize,
    pub(super) step_len: usize,
}

impl Network {
    /// The most nodes in a network.
    pub const MAX_NODES: usize = 48;
    /// The most node outputs and states in a network.
    pub const MAX_VALUES: usize = 64;
    /// The most states in a network.
    pub const MAX_STATES: usize = 12;
    /// The most floats in all of a step's values together, and in the parameters.
    pub const MAX_FLOATS: usize = 1 << 29;

    /// The shape of a frame.
    pub const fn frame(&self) -> Shape {
        self.frame
    }

    /// What the network is trained on.
    pub const fn loss(&self) -> Loss {
        self.loss
    }

    /// The nodes, in the order they run.
    pub const fn nodes(&self) -> &[Node] {
        self.nodes.split_at(self.node_count).0
    }

    /// The states.
    pub const fn states(&self) -> &[State] {
        self.states.split_at(self.state_count).0
    }

    /// The shape of one of this network's values.
    pub const fn shape(&self, value: Value) -> Shape {
        self.grids[value.index()].shape
    }

    /// The scaled forecast, before and after the loss's activation.
    pub const fn forecast(&self) -> [Value; 2] {
        self.forecast
    }

    /// The same for a network that also reconstructs the frame it observes.
    pub const fn reconstruction(&self) -> Option<[Value; 2]> {
        self.reconstruction
    }

    /// Floats in the weights that all sites share.
    pub const fn weights_len(&self) -> usize {
        self.weights_len
    }

    /// Floats in a site's location biases: the part of its parameters that has gradients.
    pub const fn location_len(&self) -> usize {
        self.location_len
    }

    /// Floats in a site's parameters: its location biases, then its scaled background, if any.
    pub const fn site_len(&self) -> usize {
        self.location_len + if self.has_background { self.frame.len() } else { 0 }
    }

    /// Floats in the constants: the offset, the scale, then a frame of 1 where hidden, else 0.
    pub const fn constants_len(&self) -> usize {
        2 + self.frame.len()
    }

    /// Floats that [`Network::prepare`] writes.
    pub const fn prepared_len(&self) -> usize {
        self.prepared_len
    }

    /// Floats of state, which lie at the start of a stream's arena.
    pub const fn state_len(&self) -> usize {
        self.state_len
    }

    /// Floats in a [`Stream`](super::Stream)'s arena.
    pub const fn arena_len(&self, room: Room) -> usize {
        match room {
            Room::Least => self.arena_len,
            Room::Ample => self.arena_len + self.scratch_len(room, false),
        }
    }

    /// Multiply-adds of convolutions, shifts and block matching in one step that observes a frame.
    pub const fn macs(&self) -> u64 {
        let (mut total, mut index) = (0, 0);
        while index < self.node_count {
            total += self.node_macs(&self.nodes[index]);
            index += 1;
        }
        total
    }

    /// One node's share of [`Network::macs`].
    pub const fn node_macs(&self, node: &Node) -> u64 {
        match (self.conv_layer(node), self.shift_layer(node), self.motion_layer(node)) {
            (Some(conv), ..) => conv.macs(),
            (_, Some(shift), _) => shift.macs(),
            (.., Some(motion)) => motion.macs(),
            _ => 0,
        }
    }

    /// The geometry of `node`, if it is a convolution.
    pub const fn conv_layer(&self, node: &Node) -> Option<ConvLayer> {
        let Op::Conv { conv, transposed } = node.op else { return None };
        let (mut input, mut index) = (self.shape(node.inputs[0]), 1);
        while index < node.input_count as usize {
            input.channels += self.shape(node.inputs[index]).channels;
            index += 1;
        }
        Some(ConvLayer { conv, transposed, input, output: self.shape(node.output()) })
    }

    /// The geometry of `node`, if it is a shift.
    pub const fn shift_layer(&self, node: &Node) -> Option<Shift> {
        let Op::Shift { cell, reach } = node.op else { return None };
        Some(Shift { frame: self.shape(node.output()), cell: cell as usize, reach: reach as usize })
    }

    /// The geometry of `node`, if it measures motion.
    pub const fn motion_layer(&self, node: &Node) -> Option<Motion> {
        let Op::Motion { cell, reach } = node.op else { return None };
        let frame = self.shape(node.inputs[0]);
        Some(Motion { frame, cell: cell as usize, reach: reach as usize })
    }

    pub(super) const fn node_scratch_len(&self, node: &Node, room: Room, backward: bool) -> usize {
        match (self.conv_layer(node), self.shift_layer(node), self.motion_layer(node)) {
            (Some(conv), ..) => conv.scratch_len(room),
            (_, Some(shift), _) if backward => shift.scratch_len().saturating_mul(2),
            (_, Some(shift), _) => shift.scratch_len(),
            (.., Some(motion)) => motion.scratch_len(),
            _ => 0,
        }
    }

    /// Scratch that serves every node.
    pub(crate) const fn scratch_len(&self, room: Room, backward: bool) -> usize {
        let (mut most, mut index) = (0, 0);
        while index < self.node_count {
            let len = self.node_scratch_len(&self.nodes[index], room, backward);
            most = if len > most { len } else { most };
            index += 1;
        }
        most
    }

    pub(super) fn is_held(&self, value: Value) -> bool {
        self.held >> value.0 & 1 == 1
    }

    /// Floats on a tape for one step's values, its states apart.
    pub(crate) const fn step_len(&self) -> usize {
        self.step_len
    }

    /// Whether the sites have a background.
    pub const fn has_background(&self) -> bool {
        self.has_background
    }
}
