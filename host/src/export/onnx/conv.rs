//! Convolutions, their transposes and their location biases.

use locdep_core::Cpu;
use locdep_core::layers::{ConvLayer, LocationBias, Padding};

use super::graph::{Graph, Wire};
use super::proto::Attribute;

/// `kernel` is in the core's order.
pub fn convolve(
    graph: &mut Graph,
    layer: &ConvLayer,
    inputs: &[Wire],
    [kernel, bias]: [&[f32]; 2],
) -> Wire {
    let mut input = match inputs {
        [only] => *only,
        _ => graph.op_with("Concat", inputs, vec![Attribute::int("axis", 1)]),
    };
    let [taps, _, fine_channels, coarse_channels] = layer.kernel_dims();
    let (stride, dilation) = (usize::from(layer.conv.stride), usize::from(layer.conv.dilation));
    let (fine, coarse) = match layer.transposed {
        true => (layer.output, layer.input),
        false => (layer.input, layer.output),
    };
    // Where the last window ends on the fine grid: short of its end if windows leave gaps.
    let (margin, span) = (layer.margin(), (taps - 1) * dilation + 1);
    let [bottom, right] =
        [coarse.height, coarse.width].map(|len| (len - 1) * stride + span - margin);
    let mut pads =
        [margin, margin, bottom.saturating_sub(fine.height), right.saturating_sub(fine.width)];
    let mut attributes = vec![
        Attribute::ints("kernel_shape", &[taps; 2]),
        Attribute::ints("strides", &[stride; 2]),
        Attribute::ints("dilations", &[dilation; 2]),
    ];
    if layer.transposed {
        let unreached = [fine.height.saturating_sub(bottom), fine.width.saturating_sub(right)];
        attributes.push(Attribute::ints("output_padding", &unreached));
    } else if layer.conv.padding == Padding::Edge && pads != [0; 4] {
        let [top, left, bottom, right] = std::mem::take(&mut pads);
        let amounts = graph.ints(&[0, 0, top, left, 0, 0, bottom, right]);
        input = graph.op_with("Pad", &[input, amounts], vec![Attribute::text("mode", "edge")]);
    }
    attributes.push(Attribute::ints("pads", &pads));

    // Both operators take `[coarse channels][fine channels][rows][columns]`.
    let starts = (0..coarse_channels)
        .flat_map(|coarse| (0..fine_channels).map(move |fine| fine * coarse_channels + coarse));
    let reordered =
        starts.flat_map(|at| kernel[at..].iter().step_by(fine_channels * coarse_channels));
    let kernel = graph.floats(&[coarse_channels, fine_channels, taps, taps], reordered.copied());
    let bias = graph.floats(&[bias.len()], bias.iter().copied());
    let kind = if layer.transposed { "ConvTranspose" } else { "Conv" };
    graph.op_with(kind, &[input, kernel, bias], attributes)
}

/// Adds the location bias, whose maps and ramps are folded into one constant.
pub fn add_location(graph: &mut Graph, layer: &ConvLayer, x: Wire, maps: &[f32]) -> Wire {
    let shape = match layer.conv.location {
        LocationBias::None => return x,
        LocationBias::Maps | LocationBias::MapsAndRamps => layer.output.with_channels(1),
        LocationBias::PerChannel => layer.output,
    };
    let mut folded = vec![0.0; shape.len()];
    layer.conv.location.forward(Cpu::detect(), shape, maps, &mut folded);
    let folded = graph.grid(shape, &folded);
    graph.op("Add", &[x, folded])
}
