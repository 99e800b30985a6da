//! Block matching as batched matrix products: each row of a cell, as a banded matrix, meets the
//! rows of the older frame that it may have come from.

use locdep_core::layers::Motion;

use super::graph::{Graph, Wire, planar};
use super::proto::Attribute;

pub fn motion(graph: &mut Graph, layer: Motion, [now, before]: [Wire; 2]) -> Wire {
    let (cells, taps, cell) = (layer.output(), layer.taps(), layer.cell);
    let (span, depth) = (cell + 2 * layer.reach, layer.frame.channels * cell);
    let squares = [now, before].map(|frame| graph.op("Mul", &[frame, frame]));
    let squares = graph.op("Add", &squares);
    // `[cells][channels·cell][cell]`, and for each row offset the same rows of `before`, wider.
    let now = patches(graph, layer, now, 0);
    let now = graph.reshape(now, &[cells.pixels(), 1, depth, cell]);
    let before = patches(graph, layer, before, layer.reach);
    let rows = (0..taps).flat_map(|dy| (0..depth).map(move |at| at / cell * span + at % cell + dy));
    let before = graph.gather(before, 1, rows);
    let before = graph.reshape(before, &[cells.pixels(), taps, depth, span]);
    let turned = graph.transpose(now, &[0, 1, 3, 2]);
    let pairs = graph.op("MatMul", &[turned, before]);
    // Each column offset is a diagonal of the pairs of columns.
    let pairs = graph.reshape(pairs, &[cells.pixels() * taps, cell * span]);
    let diagonals = ones(graph, [cell * span, taps], |pair, dx| pair % span == pair / span + dx);
    let correlations = graph.op("MatMul", &[pairs, diagonals]);
    let correlations = widen(graph, layer, correlations, taps * taps);

    let squares = patches(graph, layer, squares, 0);
    let squares = graph.reshape(squares, &[cells.pixels(), depth * cell]);
    let all = ones(graph, [depth * cell, 1], |_, _| true);
    let energy = graph.op("MatMul", &[squares, all]);
    let energy = widen(graph, layer, energy, 1);
    let energy = graph.plus(energy, 2.0 * Motion::FLOOR * cell as f32);
    let energy = graph.times(energy, 0.5 / Motion::SHARPNESS);
    let scores = graph.op("Div", &[correlations, energy]);
    let odds = graph.op_with("Softmax", &[scores], vec![Attribute::int("axis", 2)]);

    let sums =
        ones(graph, [taps * taps, 2 * taps], |at, to| to == at / taps || to == taps + at % taps);
    let sums = graph.op("MatMul", &[odds, sums]);
    let sums = graph.times(sums, Motion::GAIN);
    let sums = graph.transpose(sums, &[2, 1, 0]);
    graph.reshape(sums, &planar(cells))
}

/// A constant matrix of ones and zeros.
fn ones(graph: &mut Graph, dims: [usize; 2], is_one: impl Fn(usize, usize) -> bool) -> Wire {
    let values = (0..dims[0] * dims[1]).map(|at| f32::from(is_one(at / dims[1], at % dims[1])));
    graph.floats(&dims, values)
}

/// `[cells][channels·side][side]`: each cell with `margin` pixels around it, column by column.
fn patches(graph: &mut Graph, layer: Motion, frame: Wire, margin: usize) -> Wire {
    let (shape, cells, cell) = (layer.frame, layer.output(), layer.cell);
    let (height, width, side) = (cells.height * cell, cells.width * cell, cell + 2 * margin);
    let (below, right) = (margin + height - shape.height, margin + width - shape.width);
    let pads = graph.ints(&[0, 0, margin, margin, 0, 0, below, right]);
    let padded = graph.op("Pad", &[frame, pads]);
    let windows = |len: usize| (0..len).step_by(cell).flat_map(move |start| start..start + side);
    let turned = graph.transpose(padded, &[0, 1, 3, 2]);
    let strips = graph.gather(turned, 2, windows(width));
    let strips = graph.reshape(strips, &[shape.channels, cells.width, side, height + 2 * margin]);
    let strips = graph.transpose(strips, &[0, 1, 3, 2]);
    let patches = graph.gather(strips, 2, windows(height));
    let patches = graph.reshape(patches, &[shape.channels, cells.pixels(), side, side]);
    let patches = graph.transpose(patches, &[1, 0, 2, 3]);
    graph.reshape(patches, &[cells.pixels(), shape.channels * side, side])
}

/// Sums `len` values a cell over its neighbours, as `[columns][rows][len]`.
fn widen(graph: &mut Graph, layer: Motion, x: Wire, len: usize) -> Wire {
    let cells = layer.output();
    let [across, down] = [cells.width, cells.height]
        .map(|side| ones(graph, [side, side], |a, b| a.abs_diff(b) <= 1));
    let x = graph.reshape(x, &[cells.width, cells.height * len]);
    let x = graph.op("MatMul", &[across, x]);
    let x = graph.reshape(x, &[cells.width, cells.height, len]);
    graph.op("MatMul", &[down, x])
}
