//! The layers that work pixel by pixel, and pooling.

use locdep_core::Shape;
use locdep_core::layers::{Activation, Blend, Gates, LstmCell, Pooling};

use super::graph::{Graph, Wire};
use super::proto::Attribute;

pub fn activate(graph: &mut Graph, activation: Activation, x: Wire) -> Wire {
    match activation {
        Activation::Identity => x,
        Activation::Relu => graph.op("Relu", &[x]),
        Activation::LeakyRelu => {
            graph.op_with("LeakyRelu", &[x], vec![Attribute::float("alpha", Activation::LEAK)])
        }
        Activation::Sigmoid => graph.op("Sigmoid", &[x]),
        Activation::Tanh => graph.op("Tanh", &[x]),
        Activation::Logit => {
            // (x·s + m) / ((1 − x)·s + m), with the squeeze s cancelled.
            let margin = Activation::MARGIN / (1.0 - 2.0 * Activation::MARGIN);
            let (x, end) = (graph.clip(x, (0.0, 1.0)), graph.scalar(1.0 + margin));
            let parts = [graph.plus(x, margin), graph.op("Sub", &[end, x])];
            let odds = graph.op("Div", &parts);
            graph.op("Log", &[odds])
        }
        Activation::Clamp => graph.clip(x, (-Activation::LIMIT, Activation::LIMIT)),
    }
}

/// Both operators leave padding out of a block, so a partial block has only its own pixels.
pub fn pool(graph: &mut Graph, pooling: Pooling, input: Shape, x: Wire) -> Wire {
    let kind = match pooling {
        Pooling::Max => "MaxPool",
        Pooling::Mean => "AveragePool",
    };
    let attributes = vec![
        Attribute::ints("kernel_shape", &[2, 2]),
        Attribute::ints("strides", &[2, 2]),
        Attribute::ints("pads", &[0, 0, input.height % 2, input.width % 2]),
    ];
    graph.op_with(kind, &[x], attributes)
}

/// From `[gates, old cell]` to `[hidden, cell]`. The gates already hold the forget bias.
pub fn lstm(graph: &mut Graph, layer: LstmCell, [gates, old]: [Wire; 2]) -> [Wire; 2] {
    let gates = graph.split(gates, 1, &vec![layer.channels; layer.gates.count()]);
    let [forget, output] = [gates[0], gates[1]].map(|gate| graph.op("Sigmoid", &[gate]));
    let candidate = graph.op("Tanh", &[gates[2]]);
    let terms = match layer.gates {
        Gates::Separate => {
            let input = graph.op("Sigmoid", &[gates[3]]);
            [graph.op("Mul", &[forget, old]), graph.op("Mul", &[input, candidate])]
        }
        Gates::Coupled => {
            let gap = graph.op("Sub", &[old, candidate]);
            [graph.op("Mul", &[forget, gap]), candidate]
        }
    };
    let cell = graph.op("Add", &terms);
    let squashed = graph.op("Tanh", &[cell]);
    [graph.op("Mul", &[output, squashed]), cell]
}

pub fn blend(graph: &mut Graph, layer: Blend, inputs: &[Wire]) -> Wire {
    let (base, others) = (inputs[1], &inputs[2..]);
    let sizes = [vec![layer.channels], vec![1; 1 + others.len()]].concat();
    let gates = graph.split(inputs[0], 1, &sizes);
    let faded = graph.op("Mul", &[base, gates[1]]);
    let terms = [graph.op("Sub", &[base, faded]), graph.times(gates[0], layer.gain)];
    let mut sum = graph.op("Add", &terms);
    for (&other, &gate) in others.iter().zip(&gates[2..]) {
        let gap = graph.op("Sub", &[other, base]);
        let share = graph.op("Mul", &[gap, gate]);
        sum = graph.op("Add", &[sum, share]);
    }
    sum
}
