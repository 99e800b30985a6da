//! One observing step of a model as an ONNX graph, in standard operators of set 13.
//!
//! The first input is `frame`, `[1][height][width][channels]` in the sensor's units with NaN for
//! unseen values, and the first output is `forecast`, alike. Every further output is the next
//! step's input of the same position; those inputs start as zeros. State that only free-running
//! steps read is left out.

mod conv;
mod graph;
mod layers;
mod motion;
mod proto;
mod sensor;
mod shift;

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use locdep_core::layers::{Blend, LstmCell, Pair, coordinates};
use locdep_core::{Model, Network, Node, Op, Value};
use prost::Message;

use crate::model::{Site, TrainedModel};
use graph::{Graph, Wire, planar};
use sensor::Frame;

/// Old enough for vendors' converters; the format's version is that of the same ONNX release.
const OPERATOR_SET: i64 = 13;
const FORMAT_VERSION: i64 = 7;

/// The ONNX file of `model` at `site`.
pub fn bytes(model: &TrainedModel, site: &Site) -> Result<Vec<u8>> {
    let file = proto::Model {
        ir_version: FORMAT_VERSION,
        producer_name: env!("CARGO_PKG_NAME").into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        doc_string: serde_json::to_string(&super::Facts::of(model, site))?,
        graph: step(model.at(site)?)?,
        opset_import: proto::OperatorSet { domain: String::new(), version: OPERATOR_SET },
    };
    ensure!(i32::try_from(file.encoded_len()).is_ok(), "the model is over ONNX's limit of 2 GB");
    Ok(file.encode_to_vec())
}

/// The indices of the values that this forecast or a later one depends on.
fn needed_values(network: &Network) -> HashSet<usize> {
    let (mut needed, mut pending) = (HashSet::new(), vec![network.forecast()[1]]);
    while let Some(value) = pending.pop() {
        if needed.insert(value.index()) {
            for node in network.nodes().iter().filter(|node| node.outputs().contains(&value)) {
                pending.extend(node.inputs().iter().chain(&node.residual));
            }
            let carried = network.states().iter().filter(|state| state.old == value);
            pending.extend(carried.map(|state| state.new));
        }
    }
    needed
}

fn step(model: Model) -> Result<proto::Graph> {
    let (network, mut graph) = (model.network(), Graph::default());
    let needed = needed_values(network);
    let is_needed = |value: &Value| needed.contains(&value.index());
    let nodes = network.nodes().iter().filter(|node| node.outputs().iter().any(is_needed));
    let states = network.states().iter().filter(|state| is_needed(&state.old)).enumerate();

    let frame = Frame::new(&mut graph, network.frame(), model.sensor());
    let mut wires = HashMap::new();
    for (index, state) in states.clone() {
        let name = format!("state{index}_{}_in", state.name);
        wires.insert(state.old.index(), graph.input(&name, &planar(network.shape(state.old))));
    }
    let counts_frames = nodes.clone().any(|node| node.after_frames > 0);
    let frames_seen = counts_frames.then(|| graph.input("frames_seen_in", &[1]));
    for node in nodes {
        graph.layer = node.name;
        let mut outputs = layer(&mut graph, model, &frame, node, &wires)?;
        outputs[0] = layers::activate(&mut graph, node.activation, outputs[0]);
        if let Some(seen) = frames_seen.filter(|_| node.after_frames > 0) {
            // The count is whole, so this is 0 before `after_frames` and 1 from then on.
            let surplus = graph.plus(seen, 1.0 - f32::from(node.after_frames));
            let is_ready = graph.clip(surplus, (0.0, 1.0));
            outputs[0] = graph.op("Mul", &[outputs[0], is_ready]);
        }
        wires.extend(node.outputs().iter().map(|value| value.index()).zip(outputs));
    }

    frame.write(&mut graph, wires[&network.forecast()[1].index()]);
    for (index, state) in states {
        let name = format!("state{index}_{}_out", state.name);
        graph.output(&name, &planar(network.shape(state.new)), wires[&state.new.index()]);
    }
    if let Some(seen) = frames_seen {
        let next = graph.plus(seen, 1.0);
        graph.output("frames_seen_out", &[1], next);
    }
    Ok(graph.finish())
}

/// The outputs of `node`, before its activation.
fn layer(
    graph: &mut Graph,
    model: Model,
    frame: &Frame,
    node: &Node,
    wires: &HashMap<usize, Wire>,
) -> Result<Vec<Wire>> {
    let network = model.network();
    let shape = network.shape(node.output());
    let inputs: Vec<Wire> = node.inputs().iter().map(|value| wires[&value.index()]).collect();
    let output = match node.op {
        Op::Input => frame.read(graph, inputs.first().copied()),
        Op::Seen => frame.seen(graph),
        Op::Occlude => frame.occlude(graph, inputs[0]),
        Op::Coordinates => {
            let mut values = vec![0.0; shape.len()];
            coordinates(network.frame(), model.sensor().hidden, &mut values);
            graph.grid(shape, &values)
        }
        Op::Copy => inputs[0],
        Op::Conv { .. } => {
            let sum = convolution(graph, model, node, &inputs)?;
            node.residual.map_or(sum, |value| graph.op("Add", &[sum, wires[&value.index()]]))
        }
        Op::Pool(pooling) => {
            layers::pool(graph, pooling, network.shape(node.inputs()[0]), inputs[0])
        }
        Op::Pair(Pair::Product) => graph.op("Mul", &inputs),
        Op::Pair(Pair::Difference) => graph.op("Sub", &inputs),
        Op::Lstm(gates) => {
            let cell = LstmCell { gates, channels: shape.channels };
            return Ok(layers::lstm(graph, cell, [inputs[0], inputs[1]]).into());
        }
        Op::Shift { .. } => {
            let layer = network.shift_layer(node).context("a shift has no geometry")?;
            shift::shift(graph, layer, [inputs[0], inputs[1]])
        }
        Op::Motion { .. } => {
            let layer = network.motion_layer(node).context("a motion layer has no geometry")?;
            motion::motion(graph, layer, [inputs[0], inputs[1]])
        }
        Op::Blend { gain } => {
            layers::blend(graph, Blend { channels: shape.channels, gain }, &inputs)
        }
    };
    Ok(vec![output])
}

/// A convolution with its biases.
fn convolution(graph: &mut Graph, model: Model, node: &Node, inputs: &[Wire]) -> Result<Wire> {
    let (network, parameters) = (model.network(), model.parameters());
    let layer = network.conv_layer(node).context("a convolution has no geometry")?;
    let weights = &parameters.weights[node.weights_offset()..][..layer.weights_len()];
    let (kernel, bias) = weights.split_at(layer.kernel_len());
    let mut bias = bias.to_vec();
    // Only its cell can read a ConvLSTM's gates, so the forget bias can join theirs.
    let is_its_cell =
        |cell: &&Node| matches!(cell.op, Op::Lstm(_)) && cell.inputs()[0] == node.output();
    if let Some(cell) = network.nodes().iter().find(is_its_cell) {
        let forget = &mut bias[..network.shape(cell.output()).channels];
        forget.iter_mut().for_each(|bias| *bias += LstmCell::FORGET_BIAS);
    }
    let sum = conv::convolve(graph, &layer, inputs, [kernel, &bias]);
    let maps = &parameters.site[node.location_offset()..][..layer.conv.location.len(layer.output)];
    Ok(conv::add_location(graph, &layer, sum, maps))
}
