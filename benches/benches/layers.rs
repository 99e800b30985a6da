//! Each layer in both directions, at sizes that the built-in models use.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use locdep_benches::floats;
use locdep_core::layers::{
    Activation, Blend, Conv, ConvLayer, ConvWeights, Gates, LocationBias, LstmCell, Padding, Pair,
    Pool, Pooling, Sensor, Shift,
};
use locdep_core::{Cpu, Loss, Room, Shape};

const FRAME: Shape = Shape::new(64, 64, 1);
const FINE: Shape = FRAME.with_channels(28);
const COARSE: Shape = FINE.shrunk(2);

/// A layer's buffers. Throughput counts `work`: multiply-adds, or else values.
struct Layer<const N: usize> {
    name: String,
    work: u64,
    inputs: [Vec<f32>; N],
    output_len: usize,
}

impl<const N: usize> Layer<N> {
    fn new(name: impl ToString, inputs: [usize; N], output_len: usize) -> Self {
        let (name, inputs) = (name.to_string(), inputs.map(floats));
        Self { name, work: output_len as u64, inputs, output_len }
    }

    fn macs(self, work: u64) -> Self {
        Self { work, ..self }
    }

    /// `forward` gets the inputs and the output; `backward` the inputs, the output's gradient and
    /// those of the inputs.
    fn time(
        &self,
        c: &mut Criterion,
        mut forward: impl FnMut(Cpu, [&[f32]; N], &mut [f32]),
        mut backward: impl FnMut(Cpu, [&[f32]; N], &mut [f32], [&mut [f32]; N]),
    ) {
        let (cpu, inputs) = (Cpu::detect(), self.inputs.each_ref().map(Vec::as_slice));
        let (mut output, mut d_inputs) = (floats(self.output_len), self.inputs.clone());
        let mut d_output = output.clone();
        let mut group = c.benchmark_group(&self.name);
        group.throughput(Throughput::Elements(self.work));
        group
            .bench_function("forward", |b| b.iter(|| forward(cpu, inputs, black_box(&mut output))));
        group.bench_function("backward", |b| {
            b.iter(|| {
                let d_inputs = black_box(d_inputs.each_mut().map(Vec::as_mut_slice));
                backward(cpu, inputs, black_box(&mut d_output), d_inputs);
            });
        });
    }
}

fn convolutions(c: &mut Criterion) {
    let plain = |input: Shape, conv: Conv| {
        let output = input.shrunk(conv.stride.into()).with_channels(conv.channels);
        ConvLayer { conv, transposed: false, input, output }
    };
    let transposed = |input, conv, output| ConvLayer { conv, transposed: true, input, output };
    let balls = Shape::new(84, 84, 1);
    for (name, layer) in [
        ("conv 3x3 1-28", plain(FRAME, Conv::new(28, 3))),
        ("conv 3x3 28-28", plain(FINE, Conv::new(28, 3))),
        ("conv 3x3 28-28 dilated", plain(FINE, Conv::new(28, 3).dilation(2))),
        ("conv 3x3 56-112", plain(COARSE.with_channels(56), Conv::new(112, 3))),
        ("conv 1x1 28-1", plain(FINE, Conv::new(1, 1))),
        ("conv 4x4 4-16 strided", plain(FRAME.with_channels(4), Conv::new(16, 4).stride(2))),
        ("conv 11x11 1-36", plain(balls, Conv::new(36, 11).padding(Padding::Zero))),
        ("transposed 3x3 28-28 strided", transposed(COARSE, Conv::new(28, 3).stride(2), FINE)),
        ("transposed 11x11 36-1", transposed(balls.with_channels(36), Conv::new(1, 11), balls)),
    ] {
        let lens = [layer.input.len(), layer.weights_len()];
        let buffers = Layer::new(name, lens, layer.output.len()).macs(layer.macs());
        let mut prepared = vec![0.0; layer.prepared_len()];
        layer.prepare(&buffers.inputs[1], &mut prepared);
        let weights =
            ConvWeights { weights: &buffers.inputs[1], prepared: &prepared, location: &[] };
        let [mut ahead, mut back] = [0; 2].map(|_| vec![0.0; layer.scratch_len(Room::Ample)]);
        buffers.time(
            c,
            |cpu, [x, _], y| layer.forward(cpu, weights, (&[x], None), y, &mut ahead),
            |cpu, [x, _], d, [d_x, d_weights]| {
                layer.backward(
                    cpu,
                    weights,
                    (&[x], d),
                    (&mut [Some(d_x)], Some(d_weights)),
                    &mut back,
                );
            },
        );
    }
}

fn others(c: &mut Criterion) {
    let shift = Shift { frame: FRAME, cell: 8, reach: 5 };
    let [mut ahead, mut back] = [1, 2].map(|times| vec![0.0; times * shift.scratch_len()]);
    Layer::new("shift", [FRAME.len(), shift.logits().len()], FRAME.len()).macs(shift.macs()).time(
        c,
        |cpu, x, y| shift.forward(cpu, x, y, &mut ahead),
        |cpu, x, d, d_x| shift.backward(cpu, x, d, &mut d_x.map(Some), &mut back),
    );
    let blend = Blend { channels: 1, gain: 1.0 };
    Layer::new("blend", [4, 1, 1, 1].map(|channels| channels * FRAME.len()), FRAME.len()).time(
        c,
        |cpu, x, y| blend.forward(cpu, &x, y),
        |cpu, x, d, d_x| blend.backward(cpu, &x, d, &mut d_x.map(Some)),
    );
    for gates in [Gates::Separate, Gates::Coupled] {
        let (cell, len) = (LstmCell { gates, channels: COARSE.channels }, COARSE.len());
        Layer::new(format!("lstm {gates:?}"), [gates.count() * len, len], 2 * len).time(
            c,
            |cpu, x, y| cell.forward(cpu, x, y.split_at_mut(len).into()),
            |cpu, x, d, d_x| cell.backward(cpu, x, d.split_at_mut(len).into(), &mut d_x.map(Some)),
        );
    }
    for pooling in [Pooling::Max, Pooling::Mean] {
        let pool = Pool { pooling, input: FINE };
        Layer::new(format!("pool {pooling:?}"), [FINE.len()], COARSE.len()).time(
            c,
            |cpu, [x], y| pool.forward(cpu, x, y),
            |cpu, [x], d, [d_x]| pool.backward(cpu, x, d, d_x),
        );
    }
    for pair in [Pair::Product, Pair::Difference] {
        Layer::new(format!("pair {pair:?}"), [FINE.len(); 2], FINE.len()).time(
            c,
            |cpu, x, y| pair.forward(cpu, x, y),
            |cpu, x, d, d_x| pair.backward(cpu, x, d, &mut d_x.map(Some)),
        );
    }
    for bias in [LocationBias::Maps, LocationBias::MapsAndRamps, LocationBias::PerChannel] {
        Layer::new(format!("location {bias:?}"), [bias.len(FINE)], FINE.len()).time(
            c,
            |cpu, [maps], y| bias.forward(cpu, FINE, maps, y),
            |cpu, _, d, [d_maps]| bias.backward(cpu, FINE, d, d_maps),
        );
    }
}

/// These work in place, so their times include a copy, without which the values would decay.
fn activations(c: &mut Criterion) {
    use Activation::{Clamp, LeakyRelu, Logit, Relu, Sigmoid, Tanh};
    for activation in [Relu, LeakyRelu, Sigmoid, Tanh, Logit, Clamp] {
        Layer::new(format!("activation {activation:?}"), [COARSE.len()], COARSE.len()).time(
            c,
            |cpu, [x], y| {
                y.copy_from_slice(x);
                activation.forward(cpu, y);
            },
            |cpu, [y], d, [d_x]| {
                d_x.copy_from_slice(d);
                activation.backward(cpu, y, d_x);
            },
        );
    }
}

fn sensor_and_losses(c: &mut Criterion) {
    let (frame, hidden) = (floats(FRAME.len()), vec![0.0; FRAME.len()]);
    let sensor =
        Sensor { offset: -1.0, scale: 2.0, range: (0.0, 1.0), hidden: &hidden, background: &[] };
    Layer::new("sensor", [FRAME.len()], FRAME.len()).time(
        c,
        |cpu, [fill], y| sensor.read(cpu, &frame, Some(fill), y),
        |cpu, _, d, [d_fill]| sensor.read_backward(cpu, &frame, d, d_fill),
    );
    for loss in [Loss::Bce, Loss::Mse] {
        Layer::new(format!("loss {loss:?}"), [FRAME.len()], FRAME.len()).time(
            c,
            |cpu, [raw], y| y[0] = loss.forward(cpu, &sensor, raw, &frame),
            |cpu, [raw], _, [d_raw]| loss.backward(cpu, &sensor, [raw, &frame], 1.0, d_raw),
        );
    }
}

criterion_group!(benches, convolutions, others, activations, sensor_and_losses);
criterion_main!(benches);
