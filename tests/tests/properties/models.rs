//! Whole unrolled networks against the f64 interpreter.

use locdep_core::{Clip, Gradients, Keep, Network, Role, Scoring};
use locdep_tests::compare::{Slope, assert_close, norm, widen};
use locdep_tests::random::{self, Random, for_all};
use locdep_tests::reference::{Interpreter, WideParameters};
use locdep_tests::trial::{Learned, Setup, Trial};
use proptest::prelude::*;
use proptest::sample::select;

const FORWARD_TOLERANCE: f64 = 1e-4;
/// Of each tensor's own gradient, so that a term dropped from a minor path still shows.
const GRADIENT_TOLERANCE: f64 = 2e-4;
/// Parameters are drawn again when a kink lies nearer than this.
const CLEARANCE: f64 = 4e-6;

/// The course of a clip.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// Frames streamed beforehand to make a starting state.
    earlier: usize,
    frames: usize,
    shown: usize,
    scoring: Scoring,
    seed: u64,
}

pub fn plan() -> impl Strategy<Value = Plan> {
    let weight = || select(&[0.0, 0.5, 2.0][..]);
    let any_scoring = (weight(), weight(), weight())
        .prop_map(|(shown, unshown, reconstructions)| Scoring { shown, unshown, reconstructions });
    let scoring = prop_oneof![Just(Scoring::CAUSAL), Just(Scoring::PAPER), any_scoring];
    (
        select(&[0, 0, 1, 2][..]),
        2..=6_usize,
        select(&[0, 1, 2, 2, 3, 3, 4, 6][..]),
        scoring,
        any::<u64>(),
    )
        .prop_map(|(earlier, frames, shown, scoring, seed)| Plan {
            earlier,
            frames,
            shown,
            scoring,
            seed,
        })
}

impl Plan {
    /// The earlier frames, and the clip that follows them.
    fn split<'a>(self, frames: &'a [f32], start: Option<&'a [f32]>) -> (Vec<&'a [f32]>, Clip<'a>) {
        let len = frames.len() / (self.earlier + self.frames);
        let (earlier, frames) = frames.split_at(self.earlier * len);
        (
            earlier.chunks(len).collect(),
            Clip { frames, shown: self.shown, scoring: self.scoring, start },
        )
    }
}

/// The interpreter after `earlier`.
fn warmed<'a>(trial: &'a Trial, wide: &'a WideParameters, earlier: &[&[f32]]) -> Interpreter<'a> {
    let mut twin = Interpreter::new(&trial.network, wide);
    for frame in earlier {
        twin.step(Some(frame));
    }
    twin
}

/// Parameters and frames at which the loss is smooth.
fn smooth_trial(network: &Network, plan: Plan, random: &mut Random) -> (Trial, Vec<f32>) {
    let draws = (0..200).map(|_| {
        let trial = Trial::new(network.clone(), random);
        let frames = trial.frames(plan.earlier + plan.frames, random);
        (trial, frames)
    });
    let is_smooth = |(trial, frames): &(Trial, Vec<f32>)| {
        let (wide, (earlier, clip)) = (trial.parameters().into(), plan.split(frames, None));
        let mut twin = warmed(trial, &wide, &earlier);
        twin.loss(&clip);
        twin.nearest_kink > CLEARANCE
    };
    { draws }.find(is_smooth).expect("every draw lay on a kink")
}

/// Forecasts, loss and gradients agree with the interpreter in every setup.
pub fn check_network(network: &Network, plan: Plan) {
    let random = &mut Random::new(plan.seed);
    let (trial, frames) = smooth_trial(network, plan, random);
    let wide = WideParameters::from(trial.parameters());
    let (earlier, clip) = plan.split(&frames, None);
    let start = warmed(&trial, &wide, &earlier);
    let mut original = start.clone();
    let loss = original.loss(&clip);

    let steps = clip.frames.chunks(network.frame().len()).enumerate();
    let steps: Vec<_> = steps.map(|(index, frame)| (index < clip.shown).then_some(frame)).collect();
    let mut twin = start.clone();
    let forecasts: Vec<_> = steps.iter().map(|&frame| twin.step(frame)).collect();

    let tensors = network.tensors().filter(|tensor| tensor.role != Role::Background);
    let slopes = tensors.map(|tensor| {
        let all = if tensor.is_per_site() { &wide.site } else { &wide.weights };
        let direction = random.direction(tensor.range.len());
        let slope = Slope::measure(&all[tensor.range.clone()], direction, |values| {
            let mut moved = wide.clone();
            let all = if tensor.is_per_site() { &mut moved.site } else { &mut moved.weights };
            all[tensor.range.clone()].copy_from_slice(&values);
            start.with_parameters(&moved, &original).loss(&clip)
        });
        (tensor, slope)
    });
    let slopes: Vec<_> = slopes.collect();

    for setup in Setup::all() {
        let mut arena = Vec::new();
        let mut stream = trial.stream(setup, &mut arena);
        for frame in &earlier {
            stream.step(frame).unwrap();
        }
        let state = stream.state().to_vec();
        for (index, (frame, wanted)) in steps.iter().zip(&forecasts).enumerate() {
            let got = match frame {
                Some(frame) => stream.step(frame).unwrap(),
                None => stream.run_free(),
            };
            assert_close(format_args!("step {index}, {setup:?}"), got, wanted, FORWARD_TOLERANCE);
        }

        let clip = Clip { start: (!earlier.is_empty()).then_some(&state), ..clip };
        let learned = trial.learn(&clip, setup, Keep::Everything);
        assert_close(format_args!("loss, {setup:?}"), &[learned.loss], &[loss], 1e-5);
        // Rounding in the largest terms, and in the differences, hides what is smaller than this.
        let floor = 1e-6 * norm(&widen(&learned.weights)) + 1e-7 * loss + 1e-7;
        for (tensor, slope) in &slopes {
            let all = if tensor.is_per_site() { &learned.location } else { &learned.weights };
            let own = widen(&all[tensor.range.clone()]);
            slope.assert_matches(
                format_args!("{tensor}, {setup:?}"),
                &own,
                GRADIENT_TOLERANCE,
                floor,
            );
        }
        check_shortcuts(&trial, &clip, setup, &learned);
    }
}

/// Recomputation, and asking for one gradient only, change no bit.
fn check_shortcuts(trial: &Trial, clip: &Clip, setup: Setup, full: &Learned) {
    for keep in [Keep::States, Keep::Nothing] {
        assert!(trial.learn(clip, setup, keep) == *full, "{keep:?} differs, {setup:?}");
    }
    let mut location = vec![0.0; full.location.len()];
    let mut wanted = Gradients { weights: None, location: Some(&mut location) };
    trial.backpropagate(clip, (setup, Keep::States), &mut wanted);
    assert!(location == full.location, "the location's gradient alone differs, {setup:?}");
    let mut weights = vec![0.0; full.weights.len()];
    let mut wanted = Gradients { weights: Some(&mut weights), location: None };
    trial.backpropagate(clip, (setup, Keep::Everything), &mut wanted);
    assert!(weights == full.weights, "the weights' gradient alone differs, {setup:?}");
}

#[test]
fn vln() {
    let cases = (random::vln(), plan());
    for_all(96, cases, |(spec, plan)| {
        check_network(&spec.network().unwrap(), plan);
    });
}

#[test]
fn pgp() {
    let cases = (random::pgp(), plan());
    for_all(96, cases, |(spec, plan)| {
        check_network(&spec.network().unwrap(), plan);
    });
}

#[test]
fn warp() {
    let cases = (random::warp(), plan());
    for_all(96, cases, |(spec, plan)| {
        check_network(&spec.network().unwrap(), plan);
    });
}
