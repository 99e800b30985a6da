//! A thermal array over an empty room, and a model that forecasts it.

use locdep_core::{
    Adapter, Architecture, Location, Loss, Model, Network, Parameters, Room, Schedule, Shape, Spec,
    Stage, Warp,
};

use crate::random::Random;

pub const FRAME: Shape = Shape::new(8, 12, 1);
pub const SCHEDULE: Schedule = Schedule { warm_up: 4, updates: 10, window: 6, frames: 600 };

/// An untrained `warp`, which copies the last frame. It expects 20 °C, and things 2 °C warmer.
pub struct Shipped {
    pub network: Network,
    pub weights: Vec<f32>,
    pub site: Vec<f32>,
    pub constants: Vec<f32>,
}

impl Shipped {
    pub fn new(location: Location) -> Self {
        let architecture = Architecture::Warp(Warp::for_frame(FRAME));
        let spec = Spec { architecture, frame: FRAME, location, loss: Loss::Mse };
        let (network, mut random) = (spec.network().unwrap(), Random::new(0));
        let mut weights = vec![0.0; network.weights_len()];
        network.initialise(&mut weights, || random.within(-1.0..1.0)).unwrap();
        let constants = [vec![20.0, 2.0], vec![0.0; FRAME.len()]].concat();
        Self { site: vec![0.0; network.site_len()], network, weights, constants }
    }

    pub fn model(&self) -> Model<'_> {
        let Self { network, weights, site, constants } = self;
        Model::new(network, Parameters { weights, site, constants }).unwrap()
    }

    /// An adapter in the least `arena`, which starts full of NaN.
    pub fn adapter<'a>(&'a self, arena: &'a mut Vec<f32>) -> Adapter<'a> {
        *arena = vec![f32::NAN; Adapter::arena_len(&self.network, Room::Least)];
        Adapter::new(self.model(), SCHEDULE, arena).unwrap()
    }
}

/// Frames in °C: a gradient from left to right, and noise that is eight times louder in a corner.
pub struct Thermal {
    pub ambient: f32,
    pub random: Random,
}

impl Thermal {
    pub fn new(seed: u64) -> Self {
        Self { ambient: 24.0, random: Random::new(seed) }
    }

    /// The temperature without noise.
    pub fn truth(&self, index: usize) -> f32 {
        self.ambient + 0.25 * (index % FRAME.width) as f32
    }

    pub fn frame(&mut self) -> Vec<f32> {
        let value = |index: usize| {
            let is_corner = index % FRAME.width < 2 && index / FRAME.width < 2;
            self.truth(index) + self.random.within(-0.2..0.2) * if is_corner { 8.0 } else { 1.0 }
        };
        (0..FRAME.len()).map(value).collect()
    }

    /// A frame whose pixel in column 7 and row 5 is `rise` warmer.
    pub fn with_hot_spot(&mut self, rise: f32) -> Vec<f32> {
        let mut frame = self.frame();
        frame[5 * FRAME.width + 7] += rise;
        frame
    }

    /// Streams frames, and learns whenever there is work, until `adapter` reaches `stage`.
    pub fn teach(&mut self, adapter: &mut Adapter, stage: Stage) {
        while adapter.stage() < stage {
            adapter.step(&self.frame()).unwrap();
            adapter.learn();
        }
    }
}
