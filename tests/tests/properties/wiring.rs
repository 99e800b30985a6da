//! Networks wired at random, which reach corners of the memory plan that no built-in model does.

use locdep_core::layers::{Activation, Conv, Gates, Padding, Pair, Pooling};
use locdep_core::{Builder, Error, Loss, Network, Shape, Value};
use locdep_tests::random::{BIASES, Random, for_all};
use proptest::prelude::*;

use crate::models::{check_network, plan};

const NAMES: [&str; 12] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];

struct Wirer {
    net: Builder,
    random: Random,
    values: Vec<Value>,
    /// Convolutions that may be used again, and their inputs.
    shareable: Vec<(&'static str, Vec<Value>)>,
    /// The chance that a value is picked whatever its shape.
    carelessness: f64,
}

impl Wirer {
    /// One of the values that `fits`, most often the latest, so that few are dead ends.
    fn pick(&mut self, fits: impl Fn(Shape) -> bool) -> Option<Value> {
        let careless = self.random.chance(self.carelessness);
        let fitting = self.values.iter().filter(|&&value| careless || fits(self.net.shape(value)));
        let fitting: Vec<_> = fitting.copied().collect();
        let latest = *fitting.last()?;
        Some(if self.random.chance(0.5) { latest } else { self.random.pick(&fitting) })
    }

    fn like(&mut self, value: Value) -> Value {
        let shape = self.net.shape(value);
        self.pick(|other| other == shape).unwrap_or(value)
    }

    fn activation(&mut self) -> Activation {
        use Activation::{Clamp, Identity, LeakyRelu, Relu, Sigmoid, Tanh};
        self.random.pick(&[Identity, Relu, LeakyRelu, Sigmoid, Tanh, Clamp])
    }

    fn conv(&mut self, channels: usize) -> Conv {
        Conv::new(channels, self.random.pick(&[1, 2, 3]))
            .padding(self.random.pick(&[Padding::Edge, Padding::Zero]))
            .location(self.random.pick(&BIASES))
            .activation(self.activation())
    }

    /// A transposed convolution onto the frame's grid, from any grid that pooling makes of it.
    fn enlarge(&mut self, name: &'static str, input: Value, conv: Conv) -> Value {
        let (frame, coarse) = (self.net.frame(), self.net.shape(input));
        let fits = |stride: &u8| frame.shrunk((*stride).into()).pixels() == coarse.pixels();
        let conv = conv.stride([1, 2, 4, 8, 16].into_iter().find(fits).unwrap_or(1));
        let residual = self.pick(|shape| shape == frame.with_channels(conv.channels));
        self.net.conv_transposed(name, input, conv, frame, residual)
    }

    /// Adds a layer, and returns its output if `when_free` and `after_frames` can take it.
    fn layer(&mut self, name: &'static str) -> Option<Value> {
        let input = self.pick(|_| true)?;
        let (shape, activation) = (self.net.shape(input), self.activation());
        let channels = self.random.pick(&[1, 2, 5, shape.channels]);
        let (conv, other) = (self.conv(channels), self.like(input));
        let output = match self.random.pick(&[0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]) {
            0 => {
                let beside = self.pick(|other| other.with_channels(shape.channels) == shape)?;
                self.shareable.push((name, vec![input, beside]));
                self.net.conv(name, &[input, beside], conv.stride(self.random.pick(&[1, 1, 2])))
            }
            1 => {
                self.net.conv_plus(name, &[input], Conv { channels: shape.channels, ..conv }, other)
            }
            2 => self.enlarge(name, input, conv),
            3 => {
                let (name, inputs) = self.shareable.last()?.clone();
                let inputs: Vec<_> = inputs.into_iter().map(|input| self.like(input)).collect();
                self.net.again(name, &inputs)
            }
            4 => {
                let gates = self.random.pick(&[Gates::Separate, Gates::Coupled]);
                self.values.push(self.net.conv_lstm([name; 3], input, channels, gates));
                return None;
            }
            5 => self.net.pool(
                name,
                input,
                self.random.pick(&[Pooling::Max, Pooling::Mean]),
                activation,
            ),
            6 => {
                let pair = self.random.pick(&[Pair::Product, Pair::Difference]);
                self.net.pair(name, [input, other], pair, Activation::Tanh)
            }
            7 => self.net.activate(name, input, activation),
            8 => {
                let logits = self.net.conv(name, &[other], Conv { channels: 6, ..conv }.stride(2));
                self.net.shift(name, [input, logits], 2, 1)
            }
            9 => {
                let gates = Conv::new(shape.channels + 2, 1).activation(Activation::Tanh);
                let gates = self.net.conv(name, &[input], gates);
                self.net.blend(name, &[gates, input, other], 0.5)
            }
            _ => {
                let frame = self.net.frame();
                let frame = self.pick(|shape| shape == frame)?;
                self.net.occlude(frame)
            }
        };
        self.values.push(output);
        Some(output)
    }

    fn head(&mut self, name: &'static str) -> Value {
        let (conv, last) =
            (self.conv(self.net.frame().channels), self.values[self.values.len() - 1]);
        self.enlarge(name, last, conv.activation(Activation::Identity))
    }
}

/// `observing` of the `layers` come before `advance`.
fn wire(
    frame: Shape,
    [observing, layers]: [usize; 2],
    carelessness: f64,
    seed: u64,
) -> Result<Network, Error> {
    let mut random = Random::new(seed);
    let mut net = Builder::new(frame, random.pick(&[Loss::Bce, Loss::Mse]));
    let states = [net.state("first", frame), net.state("second", frame)];
    let input = net.input(random.pick(&[None, Some(states[0])]));
    let values = vec![states[0], states[1], net.coordinates(), net.seen(), input];
    let mut this = Wirer { net, random, values, shareable: Vec::new(), carelessness };
    let (before, after) = NAMES[..layers].split_at(observing.min(layers));
    for name in before {
        let Some(output) = this.layer(name) else { continue };
        let stand_in = this.like(output);
        if stand_in != output {
            this.net.when_free(output, stand_in);
        }
        this.net.after_frames(output, this.random.pick(&[0, 0, 1, 2]));
    }
    if this.random.chance(0.5) {
        let raw = this.head("reconstruction");
        this.values.push(this.net.reconstruction(raw));
    }
    this.net.advance();
    for name in after {
        this.layer(name);
    }
    let raw = this.head("output");
    let forecast = this.net.forecast(raw);
    let kept = this.like(input);
    this.net.carry(states[0], forecast);
    this.net.carry(states[1], if states.contains(&kept) { raw } else { kept });
    this.net.finish()
}

#[test]
fn any_wiring_is_refused_or_agrees_with_the_twin() {
    let frame = (1..9_usize, 1..9_usize, 1..=2_usize).prop_map(|(h, w, c)| Shape::new(h, w, c));
    let carelessness = prop::sample::select(&[0.0, 0.0, 0.3][..]);
    let cases = (frame, [0..5_usize, 0..NAMES.len()], carelessness, any::<u64>(), plan());
    let (accepted, refused) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    for_all(400, cases, |(frame, layers, carelessness, seed, plan)| {
        match wire(frame, layers, carelessness, seed) {
            Ok(network) => {
                check_network(&network, plan);
                accepted.set(accepted.get() + 1);
            }
            Err(_) => refused.set(refused.get() + 1),
        }
    });
    assert!(accepted.get() > 2 * refused.get(), "{accepted:?} accepted, {refused:?} refused");
}

/// A state that free steps hold, and that a layer reads before it is renewed. It gates 11×11 layers
/// on a grid that is large enough for Fourier tiles, with no kink for a gradient to meet.
fn held_gates(frame: Shape, channels: usize) -> Network {
    let mut net = Builder::new(frame, Loss::Mse);
    let (fed_back, held) =
        (net.state("fed_back", frame), net.state("held", frame.with_channels(channels)));
    let input = net.input(None);
    net.when_free(input, fed_back);
    let echo = net.conv("echo", &[held], Conv::new(1, 1));
    let gates =
        net.conv("gates", &[input, echo], Conv::new(channels, 1).activation(Activation::Tanh));
    net.when_free(gates, held);
    net.carry(held, gates);
    net.advance();
    let factors = net.conv("factors", &[input], Conv::new(channels, 11));
    let gated = net.pair("gated", [factors, gates], Pair::Product, Activation::Identity);
    let raw = net.conv_transposed("output", gated, Conv::new(1, 11), frame, None);
    let forecast = net.forecast(raw);
    net.carry(fed_back, forecast);
    net.finish().unwrap()
}

#[test]
fn held_states_and_fourier_tiles_agree_with_the_twin() {
    for (cases, frame, channels) in [(48, Shape::new(3, 4, 1), 2), (4, Shape::new(27, 28, 1), 16)] {
        let network = held_gates(frame, channels);
        for_all(cases, plan(), |plan| check_network(&network, plan));
    }
}
