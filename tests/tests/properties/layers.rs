//! Every layer but the convolution against its f64 twin, in both directions.

use locdep_core::layers::{
    Activation, Blend, Gates, InputGradients, LstmCell, Motion, Pair, Pool, Pooling, Sensor, Shift,
};
use locdep_core::{Loss, Shape};
use locdep_tests::compare::widen;
use locdep_tests::random::{ACTIVATIONS, BIASES, Random, for_all, grid, width};
use locdep_tests::reference::{Grid, layers as twin};
use locdep_tests::trial::poisoned;
use proptest::prelude::*;
use proptest::sample::select;

use crate::expected::Expected;

#[test]
fn activation() {
    let cases = (select(&ACTIVATIONS[..]), 1..200_usize, any::<u64>());
    for_all(96, cases, |(kind, len, seed)| {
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
    });
}

#[test]
fn location_bias() {
    let cases = (select(&BIASES[1..]), grid(width()), any::<u64>());
    for_all(96, cases, |(bias, shape, seed)| {
        let maps = Random::new(seed).floats(bias.len(shape), 1.0);
        let expected = Expected::new(vec![maps], seed, |wide| {
            twin::add_location(bias, &Grid::zeros(shape).map(|_, _| 0.5), &wide[0]).values
        });
        expected.check_forward(|cpu, output| {
            output.fill(0.5);
            bias.forward(cpu, shape, &expected.inputs[0], output);
        });
        expected
            .check_backward(&[], |cpu, d, sums| bias.backward(cpu, shape, d, sums.get(0).unwrap()));
    });
}

#[test]
fn pool() {
    let cases = (select(&[Pooling::Max, Pooling::Mean][..]), grid(width()), any::<u64>());
    for_all(96, cases, |(pooling, input, seed)| {
        // Wide values keep the largest of a block clear of the next by more than a step.
        let expected = Expected::of_grids(&[(input, 100.0)], seed, |grids| {
            twin::pool(pooling, grids[0]).values
        });
        let (layer, values) = (Pool { pooling, input }, &expected.inputs[0]);
        expected.check_forward(|cpu, output| layer.forward(cpu, values, output));
        expected.check_backward(&[], |cpu, d, sums| {
            layer.backward(cpu, values, d, sums.get(0).unwrap())
        });
    });
}

#[test]
fn pair() {
    let cases = (select(&[Pair::Product, Pair::Difference][..]), grid(1..8_usize), any::<u64>());
    for_all(96, cases, |(pair, shape, seed)| {
        let expected = Expected::of_grids(&[(shape, 2.0); 2], seed, |grids| {
            twin::pair(pair, grids[0], grids[1]).values
        });
        expected.check_forward(|cpu, output| pair.forward(cpu, expected.first_two(), output));
        expected.check_backward(&[1, 2], |cpu, d, sums| {
            pair.backward(cpu, expected.first_two(), d, sums)
        });
    });
}

#[test]
fn lstm_cell() {
    let cases =
        (select(&[Gates::Separate, Gates::Coupled][..]), 1..20_usize, width(), any::<u64>());
    for_all(96, cases, |(gates, pixels, channels, seed)| {
        let shape = Shape::new(1, pixels, channels);
        let inputs = [(shape.with_channels(gates.count() * channels), 4.0), (shape, 2.0)];
        let expected = Expected::of_grids(&inputs, seed, |grids| {
            twin::lstm(gates, grids[0], grids[1]).map(|grid| grid.values).concat()
        });
        let layer = LstmCell { gates, channels };
        expected.check_forward(|cpu, both| {
            layer.forward(cpu, expected.first_two(), both.split_at_mut(shape.len()).into())
        });
        expected.check_backward(&[1], |cpu, both, sums| {
            layer.backward(cpu, expected.first_two(), both.split_at_mut(shape.len()).into(), sums);
        });
    });
}

#[test]
fn motion() {
    let cases = (grid(1..=3_usize), select(&[1, 2, 3, 4, 8, 16][..]), 1..=5_usize, any::<u64>());
    for_all(64, cases, |(frame, cell, reach, seed)| {
        let layer = Motion { frame, cell, reach };
        let expected = Expected::of_grids(&[(frame, 0.5), (frame, 0.5)], seed, |grids| {
            twin::motion(cell, reach, grids[0], grids[1]).values
        });
        expected.check_forward(|cpu, output| {
            layer.forward(cpu, expected.first_two(), output, &mut poisoned(layer.scratch_len()));
        });
    });
}

#[test]
fn shift() {
    let cases = (grid(1..=4_usize), select(&[1, 2, 3, 4, 8, 8, 16][..]), 1..=6_usize, any::<u64>());
    for_all(96, cases, |(frame, cell, reach, seed)| {
        let layer = Shift { frame, cell, reach };
        let expected = Expected::of_grids(&[(frame, 1.0), (layer.logits(), 1.0)], seed, |grids| {
            twin::shift(cell, reach, grids[0], grids[1]).values
        });
        expected.check_forward(|cpu, output| {
            layer.forward(cpu, expected.first_two(), output, &mut poisoned(layer.scratch_len()));
        });
        expected.check_backward(&[1, 2], |cpu, d, sums| {
            layer.backward(
                cpu,
                expected.first_two(),
                d,
                sums,
                &mut poisoned(2 * layer.scratch_len()),
            );
        });
    });
}

#[test]
fn blend() {
    let cases = (
        grid(prop_oneof![Just(1), 1..=4_usize]),
        1..=Blend::MAX_FRAMES,
        0.5..6_f32,
        any::<u8>(),
        any::<u64>(),
    );
    for_all(96, cases, |(shape, frames, gain, subset, seed)| {
        let mut inputs = vec![(shape, 1.0); 1 + frames];
        inputs[0].0.channels += frames;
        let expected = Expected::of_grids(&inputs, seed, |grids| twin::blend(gain, grids).values);
        let layer = Blend { channels: shape.channels, gain };
        expected.check_forward(|cpu, output| layer.forward(cpu, &expected.slices(), output));
        expected.check_backward(&[subset], |cpu, d, sums| {
            layer.backward(cpu, &expected.slices(), d, sums)
        });
    });
}

#[test]
fn loss() {
    let cases = (select(&[Loss::Bce, Loss::Mse][..]), 1..300_usize, any::<u64>());
    for_all(96, cases, |(loss, len, seed)| {
        let random = &mut Random::new(seed);
        let truth: Vec<_> = (0..len)
            .map(|_| if random.chance(0.2) { f32::NAN } else { random.within(0.0..1.0) })
            .collect();
        let target: Vec<_> = truth.iter().map(|x| 3.0 + 4.0 * x).collect();
        // What is hidden from the input is still scored.
        let sensor = Sensor {
            offset: 3.0,
            scale: 4.0,
            range: loss.range(),
            hidden: &vec![1.0; len],
            background: &[],
        };
        let raw = random.floats(len, 30.0);
        let expected = Expected::new(vec![raw.clone()], seed, |wide| {
            vec![twin::loss(loss, &wide[0], &widen(&truth))]
        });
        expected.check_forward(|cpu, output| output[0] = loss.forward(cpu, &sensor, &raw, &target));
        expected.check_backward(&[], |cpu, d, sums| {
            loss.backward(cpu, &sensor, [&raw, &target], d[0], sums.get(0).unwrap());
        });
    });
}
