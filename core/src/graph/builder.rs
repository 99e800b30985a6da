//! The frame of a network under construction: its states, its two parts and its outputs.

use super::network::Grid;
use super::{Network, Node, Op, State, Value};
use crate::layers::Activation;
use crate::{Error, Loss, Shape};

/// Wires a [`Network`], at compile time or at run time.
///
/// The first mistake is remembered and returned by [`Builder::finish`], so wiring needs no `?`.
/// The [crate's page](crate#a-network-of-your-own) has an example.
#[derive(Debug)]
pub struct Builder {
    pub(super) network: Network,
    pub(super) error: Option<Error>,
    observing: bool,
    has_forecast: bool,
}

impl Builder {
    /// Starts a network for frames of one shape.
    pub const fn new(frame: Shape, loss: Loss) -> Self {
        let network = Network {
            frame,
            loss,
            has_background: false,
            nodes: [Node::EMPTY; Network::MAX_NODES],
            node_count: 0,
            grids: [Grid { shape: Shape::new(1, 1, 1), in_arena: 0, in_tape: 0, in_gradients: 0 };
                Network::MAX_VALUES],
            value_count: 0,
            states: [State { name: "", old: Value(0), new: Value(0) }; Network::MAX_STATES],
            state_count: 0,
            held: 0,
            forecast: [Value(0); 2],
            reconstruction: None,
            weights_len: 0,
            location_len: 0,
            prepared_len: 0,
            state_len: 0,
            arena_len: 0,
            gradients_len: 0,
            output_at: 0,
            step_len: 0,
        };
        Self { network, error: None, observing: true, has_forecast: false }
    }

    /// The shape of a frame.
    pub const fn frame(&self) -> Shape {
        self.network.frame
    }

    /// The shape of `value`.
    pub const fn shape(&self, value: Value) -> Shape {
        self.network.shape(value)
    }

    /// Gives each site a background, which is taken off frames and put back on forecasts.
    pub const fn subtract_background(&mut self) {
        self.require(
            matches!(self.network.loss, Loss::Mse),
            "background",
            "a background needs the MSE loss",
        );
        self.network.has_background = true;
    }

    /// Declares a state and returns its value at the start of a step.
    pub const fn state(&mut self, name: &'static str, shape: Shape) -> Value {
        let (old, count) = (self.value(shape), self.network.state_count);
        if self.within("the number of states", count + 1, 1, Network::MAX_STATES) {
            self.network.states[count] = State { name, old, new: old };
            self.network.state_count += 1;
        }
        old
    }

    /// Makes `new`, a node's output, the value of `state` in the next step.
    pub const fn carry(&mut self, state: Value, new: Value) {
        let (mut index, mut found) = (0, false);
        while index < self.network.state_count {
            let State { name, old, new: taken } = self.network.states[index];
            let is_free = taken.0 != new.0 && old.0 != new.0;
            self.require(is_free, name, "each state must be carried from a node output of its own");
            if old.0 == state.0 {
                self.same_shape(name, self.shape(old), new);
                self.network.states[index].new = new;
                found = true;
            }
            index += 1;
        }
        self.require(found, "carry", "only a state can be carried");
    }

    /// The frame, scaled. Unseen pixels come from `fill`, or are zero.
    pub const fn input(&mut self, fill: Option<Value>) -> Value {
        self.require(self.observing, "input", "the frame can be read only before `advance`");
        match fill {
            Some(fill) => {
                self.same_shape("input", self.frame(), fill);
                self.push("input", Op::Input, &[fill], self.frame())
            }
            None => self.push("input", Op::Input, &[], self.frame()),
        }
    }

    /// 1 where the frame is seen; 0 where it is not, and when running free.
    pub const fn seen(&mut self) -> Value {
        self.require(self.observing, "seen", "the frame can be read only before `advance`");
        self.push("seen", Op::Seen, &[], self.frame())
    }

    /// When a step runs free, `observed` is a copy of `otherwise` instead of zero.
    pub const fn when_free(&mut self, observed: Value, otherwise: Value) {
        self.same_shape("when_free", self.shape(observed), otherwise);
        self.require(otherwise.0 < observed.0, "when_free", "the stand-in must be wired first");
        if let Some(node) = self.observing_node(observed) {
            node.otherwise = Some(otherwise);
        }
    }

    /// Keeps `observed` at zero until `frames` earlier frames were observed.
    pub const fn after_frames(&mut self, observed: Value, frames: u8) {
        if let Some(node) = self.observing_node(observed) {
            node.after_frames = frames;
        }
    }

    /// Ends the part of a step that observes.
    pub const fn advance(&mut self) {
        self.observing = false;
    }

    /// Declares `raw` the forecast of the next frame: logits under BCE, scaled values under MSE.
    /// Returns it as a scaled frame, ready to be fed back.
    pub const fn forecast(&mut self, raw: Value) -> Value {
        self.require(
            !self.observing && !self.has_forecast,
            "forecast",
            "forecast once, after `advance`",
        );
        self.network.forecast = self.head("forecast", raw);
        self.has_forecast = true;
        self.network.forecast[1]
    }

    /// The same for a reconstruction of the frame that is being observed.
    pub const fn reconstruction(&mut self, raw: Value) -> Value {
        self.require(self.observing, "reconstruction", "reconstruct before `advance`");
        let head = self.head("reconstruction", raw);
        self.network.reconstruction = Some(head);
        head[1]
    }

    /// Checks the wiring and plans the memory.
    pub const fn finish(mut self) -> Result<Network, Error> {
        self.require(self.has_forecast, "forecast", "a network needs a forecast");
        let mut index = 0;
        while index < self.network.state_count {
            let State { name, old, new } = self.network.states[index];
            self.require(old.0 != new.0, name, "every state must be carried");
            index += 1;
        }
        if self.error.is_none() {
            self.within(
                "the number of floats in a step",
                self.network.unplanned_len(),
                1,
                Network::MAX_FLOATS,
            );
        }
        if let Some(error) = self.error {
            return Err(error);
        }
        self.network.plan();
        Ok(self.network)
    }

    const fn head(&mut self, name: &'static str, raw: Value) -> [Value; 2] {
        self.same_shape(name, self.frame(), raw);
        self.require(self.producer(raw).is_some(), name, "it must be a node's output");
        [raw, self.activate(name, raw, self.network.loss.activation())]
    }

    const fn producer(&self, value: Value) -> Option<usize> {
        let mut index = 0;
        while index < self.network.node_count {
            let outputs = self.network.nodes[index].outputs;
            if outputs[0].0 == value.0 || outputs[1].0 == value.0 {
                return Some(index);
            }
            index += 1;
        }
        None
    }

    const fn observing_node(&mut self, output: Value) -> Option<&mut Node> {
        if let Some(index) = self.producer(output)
            && self.network.nodes[index].observes
            && self.network.nodes[index].outputs().len() == 1
        {
            return Some(&mut self.network.nodes[index]);
        }
        self.require(
            false,
            "observed",
            "it must be the only output of a node wired before `advance`",
        );
        None
    }

    pub(super) const fn value(&mut self, shape: Shape) -> Value {
        let count = self.network.value_count;
        // Refused shapes are not stored, so later arithmetic on shapes cannot overflow.
        if self.within("the number of values", count + 1, 1, Network::MAX_VALUES)
            && self.within("a grid's height", shape.height, 1, 1 << 12)
            && self.within("a grid's width", shape.width, 1, 1 << 12)
            && self.within("a grid's channel count", shape.channels, 1, 1 << 10)
        {
            self.network.grids[count].shape = shape;
            self.network.value_count += 1;
            return Value(count as u8);
        }
        Value(0)
    }

    pub(super) const fn node(
        &mut self,
        name: &'static str,
        op: Op,
        inputs: &[Value],
        shape: Shape,
    ) -> Node {
        let output = self.value(shape);
        let mut node =
            Node { name, op, outputs: [output; 2], observes: self.observing, ..Node::EMPTY };
        if self.within("the number of inputs", inputs.len(), 0, node.inputs.len()) {
            node.inputs.split_at_mut(inputs.len()).0.copy_from_slice(inputs);
            node.input_count = inputs.len() as u8;
        }
        node
    }

    pub(super) const fn append(&mut self, node: Node) -> Value {
        let count = self.network.node_count;
        if self.within("the number of nodes", count + 1, 1, Network::MAX_NODES) {
            self.network.nodes[count] = node;
            self.network.node_count += 1;
        }
        node.output()
    }

    pub(super) const fn push(
        &mut self,
        name: &'static str,
        op: Op,
        inputs: &[Value],
        shape: Shape,
    ) -> Value {
        self.push_activated(name, (op, Activation::Identity), inputs, shape)
    }

    pub(super) const fn push_activated(
        &mut self,
        name: &'static str,
        (op, activation): (Op, Activation),
        inputs: &[Value],
        shape: Shape,
    ) -> Value {
        let node = self.node(name, op, inputs, shape);
        self.append(Node { activation, ..node })
    }

    const fn check(&mut self, holds: bool, error: Error) -> bool {
        if !holds && self.error.is_none() {
            self.error = Some(error);
        }
        holds
    }

    pub(crate) const fn require(
        &mut self,
        holds: bool,
        subject: &'static str,
        rule: &'static str,
    ) -> bool {
        self.check(holds, Error::Invalid { subject, rule })
    }

    pub(crate) const fn within(
        &mut self,
        what: &'static str,
        given: usize,
        least: usize,
        most: usize,
    ) -> bool {
        self.check(least <= given && given <= most, Error::Range { what, least, most, given })
    }

    pub(super) const fn same_shape(&mut self, layer: &'static str, needed: Shape, value: Value) {
        let given = self.shape(value);
        self.check(needed.equals(given), Error::Shape { layer, needed, given });
    }
}
