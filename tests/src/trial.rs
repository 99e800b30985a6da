//! A network with random parameters and frames, and every way of running it.

use locdep_core::{
    Clip, Cpu, Gradients, Keep, Model, Network, Parameters, Role, Room, Stream, Tape, TapeSize,
};

use crate::random::Random;

/// Parameters with nothing left at zero, so that every path carries a gradient.
pub struct Trial {
    pub network: Network,
    pub weights: Vec<f32>,
    pub site: Vec<f32>,
    pub constants: Vec<f32>,
    prepared: Vec<f32>,
}

/// Choices that must not change a result.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub cpu: Cpu,
    pub prepared: bool,
    pub room: Room,
}

impl Setup {
    pub fn fastest() -> Self {
        Self { cpu: Cpu::detect(), prepared: true, room: Room::Ample }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Cpu::all().flat_map(|cpu| {
            [(true, Room::Ample), (true, Room::Least), (false, Room::Ample), (false, Room::Least)]
                .map(|(prepared, room)| Self { cpu, prepared, room })
        })
    }
}

/// A clip's loss and its gradients.
#[derive(Debug, PartialEq)]
pub struct Learned {
    pub loss: f32,
    pub weights: Vec<f32>,
    pub location: Vec<f32>,
}

/// Memory that spoils any result which reads it before writing it.
pub fn poisoned(len: usize) -> Vec<f32> {
    vec![f32::NAN; len]
}

impl Trial {
    pub fn new(network: Network, random: &mut Random) -> Self {
        let mut weights = poisoned(network.weights_len());
        for tensor in network.tensors().filter(|tensor| !tensor.is_per_site()) {
            let bound = match (tensor.role, &tensor.dims[..]) {
                (Role::Weight, &[rows, columns, a, b]) => {
                    (2.0 / (rows * columns * a.max(b)) as f32).sqrt()
                }
                _ => 0.4,
            };
            weights[tensor.range.clone()].fill_with(|| random.within(-bound..bound));
        }
        let site = random.floats(network.site_len(), 0.4);
        let mut constants = vec![random.within(-2.0..2.0), random.within(1.0..8.0)];
        let (frame, hidden_share) = (network.frame(), random.pick(&[0.0, 0.2]));
        for _ in 0..frame.pixels() {
            constants.extend(vec![f32::from(random.chance(hidden_share)); frame.channels]);
        }
        let mut prepared = poisoned(network.prepared_len());
        network.prepare(&weights, &mut prepared).unwrap();
        Self { network, weights, site, constants, prepared }
    }

    pub fn parameters(&self) -> Parameters<'_> {
        Parameters { weights: &self.weights, site: &self.site, constants: &self.constants }
    }

    pub fn model(&self, setup: Setup) -> Model<'_> {
        let model = Model::new(&self.network, self.parameters()).unwrap().with_cpu(setup.cpu);
        if setup.prepared { model.with_prepared(&self.prepared).unwrap() } else { model }
    }

    /// `count` frames that scale to within `0..1`; in half of the calls, some values are NaN.
    pub fn frames(&self, count: usize, random: &mut Random) -> Vec<f32> {
        let unseen_share = random.pick(&[0.0, 0.15]);
        let mut value = || {
            let value = self.constants[0] + self.constants[1] * random.within(0.02..0.98);
            if random.chance(unseen_share) { f32::NAN } else { value }
        };
        (0..count * self.network.frame().len()).map(|_| value()).collect()
    }

    /// A stream that has seen nothing, in an `arena` whose other floats are NaN.
    pub fn stream<'a>(&'a self, setup: Setup, arena: &'a mut Vec<f32>) -> Stream<'a> {
        *arena = poisoned(self.network.arena_len(setup.room));
        arena[..self.network.state_len()].fill(0.0);
        Stream::resume(self.model(setup), arena).unwrap()
    }

    /// The smallest tape that holds `clip`.
    pub fn tape_size(&self, clip: &Clip, setup: Setup, keep: Keep) -> TapeSize {
        let steps = clip.frames.len() / self.network.frame().len() - 1;
        TapeSize { steps, keep, room: setup.room }
    }

    /// Backpropagates on a tape of NaN.
    pub fn backpropagate(
        &self,
        clip: &Clip,
        (setup, keep): (Setup, Keep),
        gradients: &mut Gradients,
    ) -> f32 {
        let size = self.tape_size(clip, setup, keep);
        let mut memory = poisoned(size.len(&self.network));
        Tape::new(size, &mut memory).backpropagate(&self.model(setup), clip, gradients).unwrap()
    }

    /// The loss and both gradients.
    pub fn learn(&self, clip: &Clip, setup: Setup, keep: Keep) -> Learned {
        let mut weights = vec![0.0; self.network.weights_len()];
        let mut location = vec![0.0; self.network.location_len()];
        let mut both = Gradients { weights: Some(&mut weights), location: Some(&mut location) };
        let loss = self.backpropagate(clip, (setup, keep), &mut both);
        Learned { loss, weights, location }
    }
}
