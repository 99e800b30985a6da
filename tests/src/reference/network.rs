//! An interpreter of any network: every node, in order, each value in a vector of its own.

use locdep_core::layers::{Activation, Pooling};
use locdep_core::{Clip, Loss, Network, Node, Op, Parameters, Value};

use super::{Grid, layers};
use crate::compare::widen;

/// [`Parameters`] in f64.
#[derive(Clone)]
pub struct WideParameters {
    pub weights: Vec<f64>,
    pub site: Vec<f64>,
    pub constants: Vec<f64>,
}

impl From<Parameters<'_>> for WideParameters {
    fn from(Parameters { weights, site, constants }: Parameters) -> Self {
        Self { weights: widen(weights), site: widen(site), constants: widen(constants) }
    }
}

/// The twin of a `Stream` and of a `Tape`.
#[derive(Clone)]
pub struct Interpreter<'a> {
    network: &'a Network,
    parameters: &'a WideParameters,
    values: Vec<Option<Grid>>,
    states: Vec<Grid>,
    frames_seen: usize,
    /// Every motion measured so far, and what to take instead of measuring.
    motion: Vec<Grid>,
    held_motion: &'a [Grid],
    /// How near a ReLU or a maximum came to switching. Rounding may take f32 to the other side of
    /// a kink that is very near, and its gradient then rightly differs.
    pub nearest_kink: f64,
}

impl<'a> Interpreter<'a> {
    pub fn new(network: &'a Network, parameters: &'a WideParameters) -> Self {
        let states = network.states().iter().map(|s| Grid::zeros(network.shape(s.old))).collect();
        Self {
            network,
            parameters,
            values: Vec::new(),
            states,
            frames_seen: 0,
            motion: Vec::new(),
            held_motion: &[],
            nearest_kink: 1.0,
        }
    }

    /// Goes on from here with other parameters. No gradient passes through a motion layer, so
    /// those give what they gave in `original`, which went on from here too.
    pub fn with_parameters<'b>(
        &self,
        parameters: &'b WideParameters,
        original: &'b Self,
    ) -> Interpreter<'b>
    where
        'a: 'b,
    {
        Interpreter { parameters, held_motion: &original.motion, ..self.clone() }
    }

    /// A value of the last step.
    pub fn value(&self, value: Value) -> &Grid {
        self.values[value.index()].as_ref().expect("a value is written before it is read")
    }

    /// A scaled frame of the last step, in the sensor's units.
    pub fn unscaled(&self, value: Value) -> Vec<f64> {
        let constants = &self.parameters.constants;
        self.value(value).map(|i, x| (x + self.background(i)) * constants[1] + constants[0]).values
    }

    /// Observes `frame`, or runs free, and returns the forecast in the sensor's units.
    pub fn step(&mut self, frame: Option<&[f32]>) -> Vec<f64> {
        let network = self.network;
        self.values = vec![None; Network::MAX_VALUES];
        for (state, grid) in network.states().iter().zip(self.states.drain(..)) {
            self.values[state.old.index()] = Some(grid);
        }
        let frame = frame.map(|frame| self.scaled(frame));
        for node in network.nodes() {
            let is_early = self.frames_seen < usize::from(node.after_frames);
            let outputs = match node.otherwise {
                Some(value) if node.observes && frame.is_none() => vec![self.value(value).clone()],
                _ if node.observes && (frame.is_none() || is_early) => {
                    vec![Grid::zeros(network.shape(node.output())); 2]
                }
                _ => self.run(node, frame.as_ref()),
            };
            for (value, grid) in node.outputs().iter().zip(outputs) {
                assert_eq!(grid.shape, network.shape(*value), "the shape of `{}`", node.name);
                self.values[value.index()] = Some(grid);
            }
        }
        self.states = network.states().iter().map(|s| self.value(s.new).clone()).collect();
        self.frames_seen += usize::from(frame.is_some());
        self.unscaled(network.forecast()[1])
    }

    /// The loss of `clip`. The interpreter's own state stands for `clip.start`.
    pub fn loss(&mut self, clip: &Clip) -> f64 {
        let frames: Vec<_> = clip.frames.chunks(self.network.frame().len()).collect();
        let (is_shown, scoring) = (|index| index < clip.shown, clip.scoring);
        let mut total = 0.0;
        for now in 0..frames.len() - 1 {
            self.step(is_shown(now).then_some(frames[now]));
            let weight = if is_shown(now + 1) { scoring.shown } else { scoring.unshown };
            total += self.score(weight, self.network.forecast()[0], frames[now + 1]);
            if let Some([raw, _]) = self.network.reconstruction()
                && now > 0
                && is_shown(now)
            {
                total += self.score(scoring.reconstructions, raw, frames[now]);
            }
        }
        total
    }

    fn score(&self, weight: f32, raw: Value, target: &[f32]) -> f64 {
        let (raw, target) = (&self.value(raw).values, self.scaled(target).values);
        f64::from(weight) * layers::loss(self.network.loss(), raw, &target)
    }

    fn background(&self, index: usize) -> f64 {
        let site = &self.parameters.site;
        if self.network.has_background() { site[self.network.location_len() + index] } else { 0.0 }
    }

    /// `frame` as the network sees it, with NaN for all that is not finite.
    pub fn scaled(&self, frame: &[f32]) -> Grid {
        let constants = &self.parameters.constants;
        let (least, most) = match self.network.loss() {
            Loss::Bce => (0.0, 1.0),
            Loss::Mse => (-f64::from(Activation::LIMIT), f64::from(Activation::LIMIT)),
        };
        Grid::new(self.network.frame(), &widen(frame)).map(|i, x| {
            let scaled = (x - constants[0]) / constants[1] - self.background(i);
            if x.is_finite() { scaled.clamp(least, most) } else { f64::NAN }
        })
    }

    fn run(&mut self, node: &Node, frame: Option<&Grid>) -> Vec<Grid> {
        let inputs: Vec<_> = node.inputs().iter().map(|&value| self.value(value)).collect();
        let hidden = &self.parameters.constants[2..];
        let is_unseen = |i: usize, x: f64| x.is_nan() || hidden[i] == 1.0;
        let frame = || frame.expect("only observing nodes read the frame");
        let output = match node.op {
            Op::Input => {
                let fill = |i| inputs.first().map_or(0.0, |fill| fill.values[i]);
                frame().map(|i, x| if is_unseen(i, x) { fill(i) } else { x })
            }
            Op::Seen => frame().map(|i, x| f64::from(!is_unseen(i, x))),
            Op::Occlude => inputs[0].map(|i, x| x * (1.0 - hidden[i])),
            Op::Coordinates => layers::coordinates(&Grid::new(self.network.frame(), hidden)),
            Op::Copy => inputs[0].clone(),
            Op::Conv { conv, transposed } => {
                let (input, shape) = (Grid::join(&inputs), self.network.shape(node.output()));
                let len =
                    (usize::from(conv.kernel).pow(2) * input.shape.channels + 1) * conv.channels;
                let weights = &self.parameters.weights[node.weights_offset()..][..len];
                let maps = &self.parameters.site[node.location_offset()..];
                let sum = layers::convolve(conv, transposed, &input, shape, weights);
                let residual = |i| node.residual.map_or(0.0, |value| self.value(value).values[i]);
                layers::add_location(conv.location, &sum, maps).map(|i, x| x + residual(i))
            }
            Op::Pool(pooling) => layers::pool(pooling, inputs[0]),
            Op::Pair(pair) => layers::pair(pair, inputs[0], inputs[1]),
            Op::Lstm(gates) => return layers::lstm(gates, inputs[0], inputs[1]).into(),
            Op::Shift { cell, reach } => {
                layers::shift(cell.into(), reach.into(), inputs[0], inputs[1])
            }
            Op::Motion { cell, reach } => {
                let measure = || layers::motion(cell.into(), reach.into(), inputs[0], inputs[1]);
                self.held_motion.get(self.motion.len()).cloned().unwrap_or_else(measure)
            }
            Op::Blend { gain } => layers::blend(gain, &inputs),
        };
        self.nearest_kink = self.nearest_kink.min(nearest_kink(node, &inputs, &output));
        if matches!(node.op, Op::Motion { .. }) {
            self.motion.push(output.clone());
        }
        vec![layers::activate(node.activation, &output)]
    }
}

/// Ties do not count: values that are equal for any parameters have equal gradients too.
fn nearest_kink(node: &Node, inputs: &[&Grid], output: &Grid) -> f64 {
    let mut gaps = Vec::new();
    if matches!(node.activation, Activation::Relu | Activation::LeakyRelu) {
        gaps.extend(output.values.iter().map(|x| x.abs()));
    }
    if matches!(node.op, Op::Pool(Pooling::Max)) {
        for (y, x) in super::pixels(output.shape) {
            for (c, largest) in output.pixel(y, x).iter().enumerate() {
                gaps.extend(layers::block(inputs[0], y, x, c).iter().map(|x| largest - x));
            }
        }
    }
    gaps.into_iter().filter(|&gap| gap > 1e-13).fold(1.0, f64::min)
}
