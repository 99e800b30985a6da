//! The shift as batched matrix products: each cell is `rows · patch · columns`, where the two
//! outer matrices are banded and hold the cell's kernels.

use locdep_core::layers::Shift;

use super::graph::{Graph, Wire, planar};
use super::proto::Attribute;

pub fn shift(graph: &mut Graph, layer: Shift, [frame, logits]: [Wire; 2]) -> Wire {
    let (shape, cells) = (layer.frame, layer.logits());
    let [rows, columns] = bands(graph, layer, logits);
    let patches = patches(graph, layer, frame);
    let between = graph.op("MatMul", &[rows, patches]);
    let moved = graph.op("MatMul", &[between, columns]);
    let moved =
        graph.reshape(moved, &[shape.channels, cells.width, cells.height * layer.cell, layer.cell]);
    let moved = graph.transpose(moved, &[0, 2, 1, 3]);
    let mut whole = shape;
    (whole.height, whole.width) = (cells.height * layer.cell, cells.width * layer.cell);
    let moved = graph.reshape(moved, &planar(whole));
    if whole == shape { moved } else { graph.crop(moved, 0, shape) }
}

/// Pixels a side that a cell reads.
fn span(layer: Shift) -> usize {
    layer.cell + 2 * layer.reach
}

/// `[1][cells][cell][span]` and `[1][cells][span][cell]`, with the cells column by column.
fn bands(graph: &mut Graph, layer: Shift, logits: Wire) -> [Wire; 2] {
    let (cells, taps, cell, span) = (layer.logits(), layer.taps(), layer.cell, span(layer));
    let logits = graph.reshape(logits, &[2, taps, cells.height, cells.width]);
    let logits = graph.transpose(logits, &[0, 3, 2, 1]);
    let logits = graph.reshape(logits, &[2, cells.pixels(), taps]);
    let logits = graph.times(logits, Shift::SHARPNESS);
    let kernels = graph.op_with("Softmax", &[logits], vec![Attribute::int("axis", 2)]);
    let kernels = graph.split(kernels, 0, &[1, 1]);
    // A constant of ones and zeros lays each tap along its diagonal.
    let mut band = |kernel: Wire, dims: [usize; 2], [output_step, input_step]: [usize; 2]| {
        let mut diagonals = vec![0.0; taps * cell * span];
        for (tap, diagonal) in diagonals.chunks_exact_mut(cell * span).enumerate() {
            (0..cell).for_each(|at| diagonal[at * output_step + (at + tap) * input_step] = 1.0);
        }
        let diagonals = graph.floats(&[taps, cell * span], diagonals);
        let band = graph.op("MatMul", &[kernel, diagonals]);
        graph.reshape(band, &[1, cells.pixels(), dims[0], dims[1]])
    };
    [band(kernels[0], [cell, span], [span, 1]), band(kernels[1], [span, cell], [1, cell])]
}

/// `[channels][cells][span][span]`. Clamped indices repeat the edge.
fn patches(graph: &mut Graph, layer: Shift, frame: Wire) -> Wire {
    let (shape, cells, span) = (layer.frame, layer.logits(), span(layer));
    // Runtimes gather whole rows far faster than single values, so columns become rows first.
    let gather_rows = |graph: &mut Graph, x: Wire, len: usize| {
        let padded = (0..len).step_by(layer.cell).flat_map(|start| start..start + span);
        graph.gather(x, 2, padded.map(|at| at.saturating_sub(layer.reach).min(len - 1)))
    };
    let turned = graph.transpose(frame, &[0, 1, 3, 2]);
    let strips = gather_rows(graph, turned, shape.width);
    let strips = graph.reshape(strips, &[shape.channels, cells.width, span, shape.height]);
    let strips = graph.transpose(strips, &[0, 1, 3, 2]);
    let patches = gather_rows(graph, strips, shape.height);
    graph.reshape(patches, &[shape.channels, cells.pixels(), span, span])
}
