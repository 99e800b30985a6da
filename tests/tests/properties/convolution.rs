//! Convolutions and their transposes, in all three directions.

use locdep_core::Shape;
use locdep_core::layers::{Activation, Conv, ConvLayer, ConvWeights, LocationBias, Padding};
use locdep_tests::compare::{assert_close, widen};
use locdep_tests::random::{ACTIVATIONS, BIASES, Random, for_all, grid, width};
use locdep_tests::reference::{Grid, layers as twin};
use locdep_tests::trial::{Setup, poisoned};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::expected::{Expected, FORWARD_TOLERANCE};

/// A convolution, and the channels of each of its inputs.
fn conv_layer() -> impl Strategy<Value = (ConvLayer, Vec<usize>)> {
    let window = prop_oneof![
        3 => (1..=5_u8, 1..=3_u8, 1..=3_u8),
        // Those of the built-in models, which kernels may treat specially.
        4 => (Just(3), Just(1), 1..=2_u8),
        3 => select(&[(1, 1, 1), (2, 2, 1), (3, 2, 1), (4, 2, 1), (3, 1, 4), (11, 1, 1)][..]),
    ];
    let parts = prop_oneof![3 => vec(width(), 1..=2), 1 => vec(1..=3_usize, 1..=5), 1 => vec(Just(1), 1..=5)];
    let extras = (
        select(&[Padding::Edge, Padding::Zero][..]),
        prop_oneof![Just(LocationBias::None), select(&BIASES[..])],
        select(&ACTIVATIONS[..]),
    );
    (grid(width()), parts, window, extras, prop::bool::weighted(0.3))
        .prop_map(|(fine, mut parts, (kernel, stride, dilation), extras, transposed)| {
            let conv = Conv::new(fine.channels, kernel).stride(stride).dilation(dilation);
            let conv = conv.padding(extras.0).location(extras.1).activation(extras.2);
            let coarse = fine.shrunk(stride.into());
            let (input, output) = if transposed { (coarse, fine) } else { (fine, coarse) };
            parts.truncate(if transposed { 1 } else { parts.len() });
            let input = input.with_channels(parts.iter().sum());
            (ConvLayer { conv, transposed, input, output }, parts)
        })
        .prop_filter("too slow for the twin", |(layer, _)| layer.macs() < 6_000_000)
}

/// Convolutions that are large enough for Winograd's way, in every size of tile.
fn wide_layer() -> impl Strategy<Value = (ConvLayer, Vec<usize>)> {
    let channels = || select(&[16, 17, 20, 28, 32][..]);
    let sides = prop_oneof![
        2 => (5..=12_usize, 6..=12_usize),
        1 => (10..=12_usize, 10..=12_usize),
        2 => (13..=21_usize, 13..=21_usize),
        1 => (33..=38_usize, 33..=38_usize),
    ];
    let halved = select(vec![vec![1; 4], vec![4], vec![8], vec![3; 4], vec![16]]);
    let window = prop_oneof![
        2 => (Just((3, 1)), 1..=2_u8, vec(channels(), 1..=2)),
        1 => (Just((4, 2)), Just(1), halved),
    ];
    (sides, window, channels(), select(&[Padding::Edge, Padding::Zero][..])).prop_map(
        |((height, width), ((kernel, stride), dilation, parts), channels, padding)| {
            let conv = Conv::new(channels, kernel).stride(stride).dilation(dilation);
            let (conv, stride) = (conv.padding(padding), usize::from(stride));
            let input = Shape::new(height * stride, width * stride - 1, parts.iter().sum());
            let output = input.shrunk(stride).with_channels(channels);
            (ConvLayer { conv, transposed: false, input, output }, parts)
        },
    )
}

/// Large kernels between few channels and many, which go by Fourier's way.
fn thin_layer() -> impl Strategy<Value = (ConvLayer, Vec<usize>)> {
    let parts = select(vec![vec![1], vec![1], vec![3], vec![1, 3], vec![2, 1, 2], vec![8]]);
    let sides =
        prop_oneof![3 => (11..=30_usize, 11..=30_usize), 1 => (55..=72_usize, 55..=60_usize)];
    let (kernel, padding) = (prop_oneof![Just(11), 7..=17_u8], [Padding::Edge, Padding::Zero]);
    let wide = select(&[7, 9, 16, 17, 27, 36][..]);
    (sides, kernel, parts, wide, select(padding.to_vec()), any::<bool>())
        .prop_map(|((height, width), kernel, parts, wide, padding, transposed)| {
            let thin = Shape::new(height, width, parts.iter().sum());
            let (input, output, parts) = if transposed {
                (thin.with_channels(wide), thin, vec![wide])
            } else {
                (thin, thin.with_channels(wide), parts)
            };
            let conv = Conv::new(output.channels, kernel).padding(padding);
            (
                ConvLayer { conv: conv.location(LocationBias::Maps), transposed, input, output },
                parts,
            )
        })
        .prop_filter("too slow for the twin", |(layer, _)| layer.macs() < 16_000_000)
}

#[test]
fn a_transposed_convolution_can_overwrite_its_input() {
    let layers = conv_layer().prop_map(|(layer, _)| {
        let output = layer.input.with_channels(1 + layer.conv.channels % 5);
        let input =
            output.shrunk(layer.conv.stride.into()).with_channels(layer.input.channels.min(8));
        let conv = Conv { channels: output.channels, location: LocationBias::None, ..layer.conv };
        ConvLayer { conv, transposed: true, input, output }
    });
    let layers = layers.prop_filter("it cannot", ConvLayer::can_run_in_place);
    for_all(128, (layers, any::<u64>()), |(layer, seed)| {
        let random = &mut Random::new(seed);
        let (input, weights) =
            (random.floats(layer.input.len(), 1.0), random.floats(layer.weights_len(), 0.3));
        let mut packed = poisoned(layer.prepared_len());
        layer.prepare(&weights, &mut packed);
        for Setup { cpu, prepared, room } in Setup::all() {
            let weights = ConvWeights {
                weights: &weights,
                prepared: if prepared { &packed } else { &[] },
                location: &[],
            };
            let (mut apart, mut scratch) =
                (poisoned(layer.output.len()), poisoned(layer.scratch_len(room)));
            let mut shared = [&apart[input.len()..], &input[..]].concat();
            layer.forward(cpu, weights, (&[&input], None), &mut apart, &mut scratch);
            layer.forward(cpu, weights, (&[], None), &mut shared, &mut scratch);
            assert_eq!(shared, apart);
        }
    });
}

#[test]
fn agrees_with_its_twin() {
    check(512, conv_layer());
}

#[test]
fn winograd_agrees_with_the_twin() {
    check(64, wide_layer());
}

#[test]
fn fourier_agrees_with_the_twin() {
    check(40, thin_layer());
    // Two blocks of ragged tiles, with channels left over and several thin ones.
    let (thin, conv) = (Shape::new(57, 43, 3), Conv::new(17, 11));
    let layer = ConvLayer { conv, transposed: false, input: thin, output: thin.with_channels(17) };
    check(1, Just((layer, vec![1, 2])));
    let (thin, conv) = (Shape::new(43, 57, 2), Conv::new(2, 11));
    let layer = ConvLayer { conv, transposed: true, input: thin.with_channels(7), output: thin };
    check(1, Just((layer, vec![7])));
}

fn check(count: u32, layers: impl Strategy<Value = (ConvLayer, Vec<usize>)>) {
    let cases = (layers, any::<bool>(), any::<u8>(), any::<u64>());
    for_all(count, cases, |((layer, parts), has_residual, subset, seed)| {
        let (ConvLayer { conv, transposed, input, output }, random) =
            (layer, &mut Random::new(seed));
        let bound = (3.0 * conv.channels as f32 / layer.kernel_len() as f32).sqrt();
        let count = parts.len();
        let mut inputs: Vec<_> =
            parts.iter().map(|part| random.floats(input.pixels() * part, 1.0)).collect();
        inputs.push(random.floats(layer.weights_len(), bound));
        let location = random.floats(conv.location.len(output), 1.0);
        let residual = has_residual.then(|| random.floats(output.len(), 1.0));
        let expected = Expected::new(inputs, seed, |wide| {
            let grids: Vec<_> = parts
                .iter()
                .zip(wide)
                .map(|(&part, values)| Grid::new(input.with_channels(part), values))
                .collect();
            let joined = Grid::join(&grids.iter().collect::<Vec<_>>());
            twin::convolve(conv, transposed, &joined, output, &wide[count]).values
        });
        let sum = twin::add_location(
            conv.location,
            &Grid::new(output, &expected.output),
            &widen(&location),
        )
        .map(|i, x| x + residual.as_ref().map_or(0.0, |residual| residual[i].into()));
        let activated = twin::activate(conv.activation, &sum).values;
        // The logit's slope reaches 1 / MARGIN, and its values 7.
        let tolerance =
            FORWARD_TOLERANCE * if conv.activation == Activation::Logit { 100.0 } else { 1.0 };

        let (inputs, weights) = (&expected.slices()[..count], &expected.inputs[count]);
        let mut packed = poisoned(layer.prepared_len());
        layer.prepare(weights, &mut packed);
        let weights = |setup: Setup| ConvWeights {
            weights,
            prepared: if setup.prepared { &packed } else { &[] },
            location: &location,
        };
        for setup in Setup::all() {
            let (mut got, mut scratch) =
                (poisoned(output.len()), poisoned(layer.scratch_len(setup.room)));
            layer.forward(
                setup.cpu,
                weights(setup),
                (inputs, residual.as_deref()),
                &mut got,
                &mut scratch,
            );
            assert_close(format_args!("{setup:?}"), &got, &activated, tolerance);
        }
        // `check_backward` goes through the instruction sets itself.
        for setup in Setup::all().take(4) {
            expected.check_backward(&[subset], |cpu, d_output, sums| {
                let mut d_weights = sums.0[count].take();
                let mut scratch = poisoned(layer.scratch_len(setup.room));
                layer.backward(
                    cpu,
                    weights(setup),
                    (inputs, d_output),
                    (sums, d_weights.as_deref_mut()),
                    &mut scratch,
                );
                sums.0[count] = d_weights;
            });
        }
    });
}
