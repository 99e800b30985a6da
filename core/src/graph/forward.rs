//! Running the nodes forward.

use super::memory::carve;
use super::{Model, Network, Node, Op, Places, Value, Values};
use crate::layers::{Blend, ConvLayer, LstmCell, Pool, coordinates};

/// The circumstances of one step.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    /// The frame to observe, or none to run free.
    pub frame: Option<&'a [f32]>,
    /// Frames observed before it.
    pub seen: u32,
}

/// What a node does in a pass.
#[derive(Clone, Copy)]
pub(super) enum Duty {
    Run,
    Copy(Value),
    Zero,
}

impl Pass<'_> {
    pub(super) fn duty(self, node: &Node) -> Duty {
        match (node.observes, self.frame) {
            (true, None) => node.otherwise.map_or(Duty::Zero, Duty::Copy),
            (true, Some(_)) if self.seen < u32::from(node.after_frames) => Duty::Zero,
            _ => Duty::Run,
        }
    }

    /// The values that `node` reads in this pass.
    pub(super) fn sources(self, node: &Node) -> Values {
        match self.duty(node) {
            Duty::Run => node.operands().collect(),
            Duty::Copy(value) => [value].into_iter().collect(),
            Duty::Zero => Values::default(),
        }
    }

    /// `wanted`, and every value that those depend on.
    pub fn closure(self, network: &Network, mut wanted: Values) -> Values {
        for node in network.nodes().iter().rev() {
            if wanted.has_any(node.outputs().iter().copied()) {
                wanted = wanted.union(self.sources(node));
            }
        }
        wanted
    }
}

/// A node's inputs as slices.
pub(super) type Inputs<'a> = heapless::Vec<&'a [f32], { ConvLayer::MAX_INPUTS }>;

impl Model<'_> {
    /// Runs the nodes that `wanted` depends on, and shows each output to `visit`.
    pub(crate) fn forward(
        &self,
        (memory, places): (&mut [f32], Places),
        pass: Pass,
        wanted: Values,
        visit: &mut dyn FnMut(&Node, &[f32]),
    ) {
        let network = self.network;
        let needed = pass.closure(network, wanted);
        for node in
            network.nodes().iter().filter(|node| needed.has_any(node.outputs().iter().copied()))
        {
            let [first, second] = places.outputs(network, node);
            if pass.frame.is_none() && places.holds(network, node) {
                continue;
            }
            let mut inputs = node.inputs();
            if node.in_place && matches!(places, Places::Arena { .. }) {
                let input = places.of(network, inputs[0]);
                memory.copy_within(input.clone(), first.end - input.len());
                inputs = &[];
            }
            let ([output, second, scratch], rest) =
                carve(memory, [first, second, places.scratch(network, node)]);
            let read = |value| rest.get(places.of(network, value));
            match pass.duty(node) {
                Duty::Zero => {
                    output.fill(0.0);
                    second.fill(0.0);
                }
                Duty::Copy(value) => output.copy_from_slice(read(value)),
                Duty::Run => {
                    let inputs: Inputs = inputs.iter().copied().map(read).collect();
                    let frame = pass.frame.unwrap_or_default();
                    self.run(
                        node,
                        (frame, &inputs, node.residual.map(read)),
                        [output, second],
                        scratch,
                    );
                }
            }
            visit(node, output);
        }
    }

    fn run(
        &self,
        node: &Node,
        (frame, inputs, residual): (&[f32], &[&[f32]], Option<&[f32]>),
        [output, second]: [&mut [f32]; 2],
        scratch: &mut [f32],
    ) {
        let (network, cpu, sensor) = (self.network, self.cpu, self.sensor());
        let channels = network.shape(node.output()).channels;
        match node.op {
            Op::Input => sensor.read(cpu, frame, inputs.first().copied(), output),
            Op::Seen => sensor.seen(cpu, frame, output),
            Op::Occlude => {
                output.fill(0.0);
                sensor.add_visible(cpu, inputs[0], output);
            }
            Op::Coordinates => coordinates(network.frame, sensor.hidden, output),
            Op::Copy => output.copy_from_slice(inputs[0]),
            Op::Conv { .. } => {
                if let Some(layer) = network.conv_layer(node) {
                    layer.forward(
                        cpu,
                        self.conv_weights(node, &layer),
                        (inputs, residual),
                        output,
                        scratch,
                    );
                }
                // A convolution has applied its activation itself.
                return;
            }
            Op::Pool(pooling) => {
                Pool { pooling, input: network.shape(node.inputs[0]) }
                    .forward(cpu, inputs[0], output);
            }
            Op::Pair(pair) => pair.forward(cpu, [inputs[0], inputs[1]], output),
            Op::Lstm(gates) => {
                LstmCell { gates, channels }.forward(cpu, [inputs[0], inputs[1]], [output, second])
            }
            Op::Shift { .. } => {
                if let Some(layer) = network.shift_layer(node) {
                    layer.forward(cpu, [inputs[0], inputs[1]], output, scratch);
                }
            }
            Op::Motion { .. } => {
                if let Some(layer) = network.motion_layer(node).filter(|_| !self.holds_motion) {
                    layer.forward(cpu, [inputs[0], inputs[1]], output, scratch);
                }
            }
            Op::Blend { gain } => Blend { channels, gain }.forward(cpu, inputs, output),
        }
        node.activation.forward(cpu, output);
    }
}
