//! Every layer against its f64 twin, and its gradients against the twin's finite differences.

use locdep_core::layers::{
    Activation, Blend, Conv, ConvLayer, ConvWeights, Gates, InputGradients, LocationBias, LstmCell,
    Padding, Pair, Pool, Pooling, Sensor, Shift,
};
use locdep_core::{Cpu, Loss, Shape};
use locdep_tests::compare::{Slope, assert_close, dot, norm, widen};
use locdep_tests::random::{Random, config, grid, width};
use locdep_tests::reference::{Grid, layers as twin};
use locdep_tests::trial::{Setup, poisoned};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

const FORWARD_TOLERANCE: f64 = 2e-5;
const GRADIENT_TOLERANCE: f64 = 5e-5;

pub const ACTIVATIONS: [Activation; 7] = [
    Activation::Identity,
    Activation::Relu,
    Activation::LeakyRelu,
    Activation::Sigmoid,
    Activation::Tanh,
    Activation::Logit,
    Activation::Clamp,
];

pub const BIASES: [LocationBias; 4] =
    [LocationBias::None, LocationBias::Maps, LocationBias::MapsAndRamps, LocationBias::PerChannel];

/// The gradients of a layer's inputs; `None` where one is not wanted.
struct Sums(Vec<Option<Vec<f32>>>);

impl InputGradients for Sums {
    fn get(&mut self, index: usize) -> Option<&mut [f32]> {
        self.0[index].as_deref_mut()
    }
}

/// A layer's inputs, and what its twin makes of them.
struct Expected {
    inputs: Vec<Vec<f32>>,
    output: Vec<f64>,
    d_output: Vec<f32>,
    slopes: Vec<Slope>,
    /// What the gradients hold beforehand, since a backward pass must add.
    earlier: Vec<Vec<f32>>,
}

impl Expected {
    fn new(inputs: Vec<Vec<f32>>, seed: u64, twin: impl Fn(&[Vec<f64>]) -> Vec<f64>) -> Self {
        let random = &mut Random::new(!seed);
        let wide: Vec<_> = inputs.iter().map(|input| widen(input)).collect();
        let output = twin(&wide);
        let d_output = random.floats(output.len(), 1.0);
        let slopes = (0..wide.len()).map(|index| {
            Slope::measure(&wide[index], random.direction(wide[index].len()), |moved| {
                let mut inputs = wide.clone();
                inputs[index] = moved;
                dot(&twin(&inputs), &widen(&d_output))
            })
        });
        let slopes = slopes.collect();
        let earlier = inputs.iter().map(|input| random.floats(input.len(), 0.1)).collect();
        Self { inputs, output, d_output, slopes, earlier }
    }

    /// For a layer whose inputs are grids, each of values within its bound.
    fn of_grids(inputs: &[(Shape, f32)], seed: u64, twin: impl Fn(&[&Grid]) -> Vec<f64>) -> Self {
        let random = &mut Random::new(seed);
        let values = inputs.iter().map(|(shape, bound)| random.floats(shape.len(), *bound));
        Self::new(values.collect(), seed, |wide| {
            let grids: Vec<_> = inputs.iter().zip(wide).map(|(i, v)| Grid::new(i.0, v)).collect();
            twin(&grids.iter().collect::<Vec<_>>())
        })
    }

    fn slices(&self) -> Vec<&[f32]> {
        self.inputs.iter().map(Vec::as_slice).collect()
    }

    fn first_two(&self) -> [&[f32]; 2] {
        [&self.inputs[0], &self.inputs[1]]
    }

    #[track_caller]
    fn check_forward(&self, forward: impl Fn(Cpu, &mut [f32])) {
        for cpu in Cpu::all() {
            let mut output = poisoned(self.output.len());
            forward(cpu, &mut output);
            assert_close(format_args!("{cpu:?}"), &output, &self.output, FORWARD_TOLERANCE);
        }
    }

    /// Asks for every gradient, and then for each subset whose bits are one of `subsets`.
    #[track_caller]
    fn check_backward(&self, subsets: &[u8], backward: impl Fn(Cpu, &mut [f32], &mut Sums)) {
        for (cpu, subset) in
            Cpu::all().flat_map(|c| [!0].iter().chain(subsets).map(move |s| (c, s)))
        {
            let wanted = self.earlier.iter().enumerate();
            let mut sums =
                Sums(wanted.map(|(i, sum)| (subset >> i & 1 == 1).then(|| sum.clone())).collect());
            backward(cpu, &mut self.d_output.clone(), &mut sums);
            for (index, sum) in sums.0.iter().enumerate() {
                let Some(sum) = sum else { continue };
                let added = widen(sum).into_iter().zip(widen(&self.earlier[index]));
                self.slopes[index].assert_matches(
                    format_args!("input {index} of subset {subset:b} on {cpu:?}"),
                    &added.map(|(after, before)| after - before).collect::<Vec<_>>(),
                    GRADIENT_TOLERANCE,
                    1e-5 * norm(&widen(&self.d_output)) + 1e-8 * norm(&self.output),
                );
            }
        }
    }
}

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

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn convolution((layer, parts) in conv_layer(), has_residual: bool, subset: u8, seed: u64) {
        let (ConvLayer { conv, transposed, input, output }, random) = (layer, &mut Random::new(seed));
        let bound = (3.0 * conv.channels as f32 / layer.kernel_len() as f32).sqrt();
        let count = parts.len();
        let mut inputs: Vec<_> = parts.iter().map(|part| random.floats(input.pixels() * part, 1.0)).collect();
        inputs.push(random.floats(layer.weights_len(), bound));
        let location = random.floats(conv.location.len(output), 1.0);
        let residual = has_residual.then(|| random.floats(output.len(), 1.0));
        let expected = Expected::new(inputs, seed, |wide| {
            let grids: Vec<_> = parts.iter().zip(wide).map(|(&part, values)| Grid::new(input.with_channels(part), values)).collect();
            let joined = Grid::join(&grids.iter().collect::<Vec<_>>());
            twin::convolve(conv, transposed, &joined, output, &wide[count]).values
        });
        let sum = twin::add_location(conv.location, &Grid::new(output, &expected.output), &widen(&location))
            .map(|i, x| x + residual.as_ref().map_or(0.0, |residual| residual[i].into()));
        let activated = twin::activate(conv.activation, &sum).values;
        // The logit's slope reaches 1 / MARGIN, and its values 7.
        let tolerance = FORWARD_TOLERANCE * if conv.activation == Activation::Logit { 100.0 } else { 1.0 };

        let (inputs, weights) = (&expected.slices()[..count], &expected.inputs[count]);
        let mut packed = poisoned(layer.prepared_len());
        layer.prepare(weights, &mut packed);
        let weights = |setup: Setup| {
            ConvWeights { weights, prepared: if setup.prepared { &packed } else { &[] }, location: &location }
        };
        for setup in Setup::all() {
            let (mut got, mut scratch) = (poisoned(output.len()), poisoned(layer.scratch_len(setup.room)));
            layer.forward(setup.cpu, weights(setup), (inputs, residual.as_deref()), &mut got, &mut scratch);
            assert_close(format_args!("{setup:?}"), &got, &activated, tolerance);
        }
        for setup in Setup::all().take(4) {
            expected.check_backward(&[subset], |cpu, d_output, sums| {
                let mut d_weights = sums.0[count].take();
                let mut scratch = poisoned(layer.scratch_len(setup.room));
                layer.backward(cpu, weights(setup), (inputs, d_output), (sums, d_weights.as_deref_mut()), &mut scratch);
                sums.0[count] = d_weights;
            });
        }
    }
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn activation(kind in select(&ACTIVATIONS[..]), len in 1..200_usize, seed: u64) {
        let random = &mut Random::new(seed);
        let range = match kind {
            Activation::Logit => 0.0..1.0,
            Activation::Clamp => -2.0 * Activation::LIMIT..2.0 * Activation::LIMIT,
            _ => -6.0..6.0,
        };
        let input = (0..len).map(|_| random.within(range.clone())).collect();
        let expected = Expected::new(vec![input], seed, |wide| {
            twin::activate(kind, &Grid::new(Shape::new(1, len, 1), &wide[0])).values
        });
        let forward = |cpu, output: &mut [f32]| {
            output.copy_from_slice(&expected.inputs[0]);
            kind.forward(cpu, output);
        };
        expected.check_forward(forward);
        expected.check_backward(&[], |cpu, gradient, sums| {
            let mut output = poisoned(len);
            forward(cpu, &mut output);
            kind.backward(cpu, &output, gradient);
            sums.get(0).unwrap().iter_mut().zip(gradient).for_each(|(sum, d)| *sum += *d);
        });
    }

    #[test]
    fn location_bias(bias in select(&BIASES[1..]), shape in grid(width()), seed: u64) {
        let maps = Random::new(seed).floats(bias.len(shape), 1.0);
        let expected = Expected::new(vec![maps], seed, |wide| {
            twin::add_location(bias, &Grid::zeros(shape).map(|_, _| 0.5), &wide[0]).values
        });
        expected.check_forward(|cpu, output| {
            output.fill(0.5);
            bias.forward(cpu, shape, &expected.inputs[0], output);
        });
        expected.check_backward(&[], |cpu, d, sums| bias.backward(cpu, shape, d, sums.get(0).unwrap()));
    }

    #[test]
    fn pool(pooling in select(&[Pooling::Max, Pooling::Mean][..]), input in grid(width()), seed: u64) {
        // Wide values keep the largest of a block clear of the next by more than a step.
        let expected = Expected::of_grids(&[(input, 100.0)], seed, |grids| twin::pool(pooling, grids[0]).values);
        let (layer, values) = (Pool { pooling, input }, &expected.inputs[0]);
        expected.check_forward(|cpu, output| layer.forward(cpu, values, output));
        expected.check_backward(&[], |cpu, d, sums| layer.backward(cpu, values, d, sums.get(0).unwrap()));
    }

    #[test]
    fn pair(pair in select(&[Pair::Product, Pair::Difference][..]), shape in grid(1..8_usize), seed: u64) {
        let expected = Expected::of_grids(&[(shape, 2.0); 2], seed, |grids| twin::pair(pair, grids[0], grids[1]).values);
        expected.check_forward(|cpu, output| pair.forward(cpu, expected.first_two(), output));
        expected.check_backward(&[1, 2], |cpu, d, sums| pair.backward(cpu, expected.first_two(), d, sums));
    }

    #[test]
    fn lstm_cell(gates in select(&[Gates::Separate, Gates::Coupled][..]), pixels in 1..20_usize, channels in width(), seed: u64) {
        let shape = Shape::new(1, pixels, channels);
        let inputs = [(shape.with_channels(gates.count() * channels), 4.0), (shape, 2.0)];
        let expected = Expected::of_grids(&inputs, seed, |grids| {
            twin::lstm(gates, grids[0], grids[1]).map(|grid| grid.values).concat()
        });
        let layer = LstmCell { gates, channels };
        expected.check_forward(|cpu, both| layer.forward(cpu, expected.first_two(), both.split_at_mut(shape.len()).into()));
        expected.check_backward(&[1], |cpu, both, sums| {
            layer.backward(cpu, expected.first_two(), both.split_at_mut(shape.len()).into(), sums);
        });
    }

    #[test]
    fn shift(frame in grid(1..=4_usize), cell in select(&[1, 2, 3, 4, 8, 8, 16][..]), reach in 1..=6_usize, seed: u64) {
        let layer = Shift { frame, cell, reach };
        let expected = Expected::of_grids(&[(frame, 1.0), (layer.logits(), 1.0)], seed, |grids| {
            twin::shift(cell, reach, grids[0], grids[1]).values
        });
        expected.check_forward(|cpu, output| {
            layer.forward(cpu, expected.first_two(), output, &mut poisoned(layer.scratch_len()));
        });
        expected.check_backward(&[1, 2], |cpu, d, sums| {
            layer.backward(cpu, expected.first_two(), d, sums, &mut poisoned(2 * layer.scratch_len()));
        });
    }

    #[test]
    fn blend(shape in grid(prop_oneof![Just(1), 1..=4_usize]), frames in 1..=Blend::MAX_FRAMES, gain in 0.5..6_f32, subset: u8, seed: u64) {
        let mut inputs = vec![(shape, 1.0); 1 + frames];
        inputs[0].0.channels += frames;
        let expected = Expected::of_grids(&inputs, seed, |grids| twin::blend(gain, grids).values);
        let layer = Blend { channels: shape.channels, gain };
        expected.check_forward(|cpu, output| layer.forward(cpu, &expected.slices(), output));
        expected.check_backward(&[subset], |cpu, d, sums| layer.backward(cpu, &expected.slices(), d, sums));
    }

    #[test]
    fn loss(loss in select(&[Loss::Bce, Loss::Mse][..]), len in 1..300_usize, seed: u64) {
        let random = &mut Random::new(seed);
        let truth: Vec<_> = (0..len).map(|_| if random.chance(0.2) { f32::NAN } else { random.within(0.0..1.0) }).collect();
        let target: Vec<_> = truth.iter().map(|x| 3.0 + 4.0 * x).collect();
        // What is hidden from the input is still scored.
        let sensor = Sensor { offset: 3.0, scale: 4.0, range: loss.range(), hidden: &vec![1.0; len], background: &[] };
        let raw = random.floats(len, 30.0);
        let expected = Expected::new(vec![raw.clone()], seed, |wide| vec![twin::loss(loss, &wide[0], &widen(&truth))]);
        expected.check_forward(|cpu, output| output[0] = loss.forward(cpu, &sensor, &raw, &target));
        expected.check_backward(&[], |cpu, d, sums| {
            loss.backward(cpu, &sensor, [&raw, &target], d[0], sums.get(0).unwrap());
        });
    }
}
