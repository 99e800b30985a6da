//! Running the nodes backward, one step at a time.

use super::forward::{Duty, Inputs};
use super::memory::{Rest, carve};
use super::{Model, Network, Node, Op, Pass, Places, Value, Values};
use crate::kernels::pointwise::add_scaled;
use crate::layers::{Blend, InputGradients, LstmCell, Pool};

/// Where backpropagation adds. Work that serves only an absent gradient is skipped.
#[derive(Debug, Default)]
pub struct Gradients<'a> {
    /// [`Network::weights_len`] floats.
    pub weights: Option<&'a mut [f32]>,
    /// [`Network::location_len`] floats: the start of the site.
    pub location: Option<&'a mut [f32]>,
}

/// A backward pass in progress.
pub(crate) struct Backward<'a, 'g> {
    model: &'a Model<'a>,
    parameters: &'a mut Gradients<'g>,
    /// The values whose floats in the arena hold a gradient; the others' are zero.
    filled: Values,
    /// The old states that can depend on the parameters whose gradients are wanted.
    learning_states: Values,
}

/// The gradients of the values that a node reads.
struct Operands<'a, 'm> {
    network: &'a Network,
    node: &'a Node,
    arena: Rest<'m>,
    filled: &'a mut Values,
    learning: Values,
}

impl Operands<'_, '_> {
    fn of(&mut self, value: Value) -> Option<&mut [f32]> {
        if !self.learning.has(value) {
            return None;
        }
        let gradient = self.arena.get_mut(Places::Gradients.of(self.network, value));
        if !self.filled.has(value) {
            gradient.fill(0.0);
            self.filled.insert(value);
        }
        Some(gradient)
    }
}

impl InputGradients for Operands<'_, '_> {
    fn get(&mut self, index: usize) -> Option<&mut [f32]> {
        self.of(self.node.inputs[index])
    }

    fn overwrites(&mut self, index: usize) -> bool {
        let value = self.node.inputs[index];
        let is_zero = self.learning.has(value) && !self.filled.has(value);
        if is_zero {
            self.filled.insert(value);
        }
        is_zero
    }
}

impl<'a, 'g> Backward<'a, 'g> {
    pub fn new(model: &'a Model<'a>, parameters: &'a mut Gradients<'g>) -> Self {
        let mut this = Self {
            model,
            parameters,
            filled: Values::default(),
            learning_states: Values::default(),
        };
        // Each round follows the dependencies one step further through time.
        let states = model.network.states();
        for _ in states {
            let learning = this.learning(this.learning_states, |node| {
                node.operands().chain(node.otherwise).collect()
            });
            this.learning_states = states
                .iter()
                .filter(|state| learning.has(state.new))
                .map(|state| state.old)
                .collect();
        }
        this
    }

    /// `learning`, and the values that depend on those or on the wanted parameters.
    fn learning(&self, mut learning: Values, sources: impl Fn(&Node) -> Values) -> Values {
        let network = self.model.network;
        for node in network.nodes() {
            let has_parameters = network.conv_layer(node).is_some_and(|layer| {
                self.parameters.weights.is_some()
                    || self.parameters.location.is_some()
                        && layer.conv.location.len(layer.output) > 0
            });
            if has_parameters || learning.meets(sources(node)) {
                learning.extend(node.outputs().iter().copied());
            }
        }
        learning
    }

    /// Goes back through one step, whose values are on `tape`. `seed` adds the loss's gradient
    /// for each value in `scored`.
    pub fn step(
        &mut self,
        (tape, places): (&[f32], Places),
        (arena, scratch): (&mut [f32], &mut [f32]),
        (pass, is_first): (Pass, bool),
        (scored, seed): (Values, &mut impl FnMut(Value, &mut [f32])),
    ) {
        let network = self.model.network;
        let states = if is_first { Values::default() } else { self.learning_states };
        let learning = self.learning(states, |node| pass.sources(node));
        self.take_over_states(arena);
        for node in network.nodes().iter().rev() {
            let outputs = || node.outputs().iter().copied();
            if !(learning.has(node.output()) && self.filled.union(scored).has_any(outputs())) {
                continue;
            }
            let [first, second] = Places::Gradients.outputs(network, node);
            let (mut d_outputs, rest) = carve(arena, [first, second, 0..0]);
            for (value, gradient) in outputs().zip(&mut d_outputs) {
                if !self.filled.has(value) {
                    gradient.fill(0.0);
                }
                if scored.has(value) {
                    seed(value, gradient);
                }
            }
            let [d_output, d_second, _] = d_outputs;
            let mut operands =
                Operands { network, node, arena: rest, filled: &mut self.filled, learning };
            match pass.duty(node) {
                Duty::Zero => {}
                // Both gradients lie in the state's slot.
                Duty::Copy(value) if Places::Gradients.holds(network, node) => {
                    operands.filled.insert(value)
                }
                Duty::Copy(value) => {
                    if let Some(gradient) = operands.of(value) {
                        add_scaled(self.model.cpu, gradient, 1.0, d_output);
                    }
                }
                Duty::Run => {
                    let read = |value| &tape[places.of(network, value)];
                    node.activation.backward(self.model.cpu, read(node.output()), d_output);
                    let inputs: Inputs = node.inputs().iter().copied().map(read).collect();
                    let values = (pass.frame.unwrap_or_default(), &inputs[..]);
                    self.model.run_backward(
                        values,
                        [d_output, d_second],
                        (&mut operands, self.parameters),
                        scratch,
                    );
                }
            }
        }
    }

    /// The gradients of the later step's old states are those of this step's new ones.
    fn take_over_states(&mut self, arena: &mut [f32]) {
        let network = self.model.network;
        let later = core::mem::take(&mut self.filled);
        for state in network.states().iter().filter(|state| later.has(state.old)) {
            let (from, to) = (
                Places::Gradients.of(network, state.old),
                Places::Gradients.of(network, state.new),
            );
            if from != to {
                arena.copy_within(from, to.start);
            }
            self.filled.insert(state.new);
        }
    }
}

impl Model<'_> {
    fn run_backward(
        &self,
        (frame, inputs): (&[f32], &[&[f32]]),
        [d_output, d_second]: [&mut [f32]; 2],
        (d_inputs, parameters): (&mut Operands, &mut Gradients),
        scratch: &mut [f32],
    ) {
        let (network, cpu, node) = (self.network, self.cpu, d_inputs.node);
        let channels = network.shape(node.output()).channels;
        match node.op {
            Op::Seen | Op::Coordinates | Op::Motion { .. } => {}
            Op::Input | Op::Occlude | Op::Copy | Op::Pool(_) => {
                let Some(d_input) = node.inputs().first().and_then(|&input| d_inputs.of(input))
                else {
                    return;
                };
                match node.op {
                    Op::Input => self.sensor().read_backward(cpu, frame, d_output, d_input),
                    Op::Occlude => self.sensor().add_visible(cpu, d_output, d_input),
                    Op::Pool(pooling) => {
                        let pool = Pool { pooling, input: network.shape(node.inputs[0]) };
                        pool.backward(cpu, inputs[0], d_output, d_input);
                    }
                    _ => add_scaled(cpu, d_input, 1.0, d_output),
                }
            }
            Op::Conv { conv, .. } => {
                let Some(layer) = network.conv_layer(node) else { return };
                if let Some(d_residual) = node.residual.and_then(|residual| d_inputs.of(residual)) {
                    add_scaled(cpu, d_residual, 1.0, d_output);
                }
                if let Some(d_location) = &mut parameters.location {
                    let own = &mut d_location[node.location_offset()..]
                        [..conv.location.len(layer.output)];
                    conv.location.backward(cpu, layer.output, d_output, own);
                }
                let d_weights = parameters
                    .weights
                    .as_mut()
                    .map(|all| &mut all[node.weights_offset()..][..layer.weights_len()]);
                layer.backward(
                    cpu,
                    self.conv_weights(node, &layer),
                    (inputs, d_output),
                    (d_inputs, d_weights),
                    scratch,
                );
            }
            Op::Pair(pair) => pair.backward(cpu, [inputs[0], inputs[1]], d_output, d_inputs),
            Op::Lstm(gates) => {
                LstmCell { gates, channels }.backward(
                    cpu,
                    [inputs[0], inputs[1]],
                    [d_output, d_second],
                    d_inputs,
                );
            }
            Op::Shift { .. } => {
                if let Some(layer) = network.shift_layer(node) {
                    layer.backward(cpu, [inputs[0], inputs[1]], d_output, d_inputs, scratch);
                }
            }
            Op::Blend { gain } => {
                Blend { channels, gain }.backward(cpu, inputs, d_output, d_inputs)
            }
        }
    }
}
