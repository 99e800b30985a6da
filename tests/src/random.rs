//! Seeded numbers, and strategies for shapes and models.

use std::ops::Range;

use locdep_core::layers::{Activation, LocationBias};
use locdep_core::{Architecture, Location, Loss, Pgp, Shape, Spec, Vln, Warp};
use proptest::prelude::{Just, Strategy, prop_oneof};
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Runs `check` on `cases` values of `strategy`, and shrinks one that makes it panic.
///
/// They are the same on every run; `PROPTEST_CASES` and `PROPTEST_RNG_SEED` choose others.
#[track_caller]
pub fn for_all<S: Strategy>(cases: u32, strategy: S, check: impl Fn(S::Value)) {
    let config = contextualize_config(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_time: 10_000,
        ..Config::default()
    });
    let result = TestRunner::new(config).run(&strategy, |value| {
        check(value);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
}

/// Fills buffers from a seed, so that a failing case prints as a few sizes and one number.
pub struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn within(&mut self, range: Range<f32>) -> f32 {
        self.0.random_range(range)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.0.random_range(0..options.len())]
    }

    /// `len` numbers in `-bound..bound`.
    pub fn floats(&mut self, len: usize, bound: f32) -> Vec<f32> {
        (0..len).map(|_| self.within(-bound..bound)).collect()
    }

    /// A direction for a finite difference, in which no element is too small to count.
    pub fn direction(&mut self, len: usize) -> Vec<f64> {
        self.floats(len, 0.5).iter().map(|x| f64::from(x + x.signum() * 0.75)).collect()
    }
}

/// Channel counts below, at and beyond every vector width and tile.
pub fn width() -> impl Strategy<Value = usize> + Clone {
    prop_oneof![1..=9_usize, select(&[1, 7, 12, 16, 20, 28, 32, 36, 48, 64, 70, 96][..])]
}

/// Mostly small grids; some wide or tall enough for several bands and blocks of patches.
pub fn grid(channels: impl Strategy<Value = usize>) -> impl Strategy<Value = Shape> {
    let sides = prop_oneof![
        5 => (1..=11_usize, 1..=11_usize),
        1 => (select(&[4, 8, 16][..]), select(&[4, 8, 16, 32][..])),
        1 => (17..=35_usize, 17..=35_usize),
        1 => (1..=5_usize, 120..=270_usize),
        1 => (120..=270_usize, 1..=3_usize),
    ];
    (sides, channels).prop_map(|((height, width), channels)| Shape::new(height, width, channels))
}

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

pub const PAPER_LOCATIONS: [Location; 4] =
    [Location::None, Location::Ai, Location::Ldc, Location::Ldcai];

fn frame(side: Range<usize>) -> impl Strategy<Value = Shape> {
    (side.clone(), side, prop_oneof![Just(1), 1..=Spec::MAX_CHANNELS])
        .prop_map(|(height, width, channels)| Shape::new(height, width, channels))
}

fn spec_of(
    model: impl Strategy<Value = (Architecture, Shape)>,
    locations: Vec<Location>,
) -> impl Strategy<Value = Spec> {
    (model, select(locations), select(&[Loss::Bce, Loss::Mse][..])).prop_map(
        |((architecture, frame), location, loss)| Spec { architecture, frame, location, loss },
    )
}

pub fn vln() -> impl Strategy<Value = Spec> {
    let sizes = prop_oneof![
        7 => (1..=3_usize, 1..=7_usize, frame(1..12)),
        1 => (Just(1), select(&[20, 28][..]), frame(2..7)),
    ];
    let model =
        sizes.prop_map(|(levels, width, frame)| (Architecture::Vln(Vln { levels, width }), frame));
    spec_of(model, PAPER_LOCATIONS.to_vec())
}

pub fn pgp() -> impl Strategy<Value = Spec> {
    let sizes = prop_oneof![
        7 => (1..=7_usize, 1..=5_usize, 1..=5_u8, frame(1..11)),
        1 => (Just(36), Just(20), Just(11), frame(2..6)),
    ];
    let model = (1..=2_usize, sizes).prop_map(|(layers, (factors, mappings, kernel, frame))| {
        (Architecture::Pgp(Pgp { layers, factors, mappings, kernel }), frame)
    });
    spec_of(model, PAPER_LOCATIONS.to_vec())
}

pub fn warp() -> impl Strategy<Value = Spec> {
    let widths = (1..=7_usize, 1..=7_usize, 1..=9_usize);
    let resized = (frame(3..19), 1..=4_usize, 1..=4_usize, 1..=4_u8, widths).prop_map(
        |(frame, depth, halvings, reach, (fine, middle, coarse))| {
            let mut warp = Warp::for_frame(frame);
            (warp.depth, warp.cell, warp.reach) = (depth, 1 << halvings.min(depth), reach);
            (warp.fine, warp.middle, warp.coarse) = (fine, middle, coarse);
            warp.motion = (fine + middle + coarse) % 2 == 0;
            warp.up = if reach % 2 == 0 { 2 } else { 4 };
            (Architecture::Warp(warp), frame)
        },
    );
    let usual = frame(8..13).prop_map(|frame| (Architecture::Warp(Warp::for_frame(frame)), frame));
    spec_of(
        prop_oneof![5 => resized, 1 => usual],
        [&PAPER_LOCATIONS[..], &[Location::Map; 2]].concat(),
    )
}

/// Any built-in model, in any location mode and under either loss.
pub fn spec() -> impl Strategy<Value = Spec> {
    prop_oneof![vln(), pgp(), warp()]
}
