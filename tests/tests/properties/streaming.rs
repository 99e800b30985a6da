//! What a stream promises, for every built-in model.

use locdep_core::{
    Architecture, Clip, Keep, Location, Loss, Model, Node, Op, Parameters, Room, Scoring, Shape,
    Spec, Stream, Tape, Warp,
};
use locdep_tests::compare::{assert_close, widen};
use locdep_tests::random::{self, PAPER_LOCATIONS, Random, for_all};
use locdep_tests::reference::{Interpreter, layers};
use locdep_tests::trial::{Setup, Trial, poisoned};
use proptest::prelude::*;

const FRAMES: usize = 5;

/// Checks models of `specs`, each with [`FRAMES`] frames.
#[track_caller]
fn for_models(specs: impl Strategy<Value = Spec>, check: impl Fn(&Trial, &[f32], &mut Random)) {
    for_all(64, (specs, any::<u64>()), |(spec, seed)| {
        let random = &mut Random::new(seed);
        let trial = Trial::new(spec.network().unwrap(), random);
        check(&trial, &trial.frames(FRAMES, random), random);
    });
}

/// Shows the frames, and joins the forecasts.
fn show(stream: &mut Stream, frames: &[f32]) -> Vec<f32> {
    let len = stream.forecast().len();
    frames.chunks(len).flat_map(|frame| stream.step(frame).unwrap().to_vec()).collect()
}

fn forecasts(trial: &Trial, frames: &[f32]) -> Vec<f32> {
    show(&mut trial.stream(Setup::fastest(), &mut Vec::new()), frames)
}

fn tape_loss(trial: &Trial, clip: &Clip) -> f32 {
    let size = trial.tape_size(clip, Setup::fastest(), Keep::Everything);
    let mut memory = poisoned(size.len(&trial.network));
    Tape::new(size, &mut memory).loss(&trial.model(Setup::fastest()), clip).unwrap()
}

#[test]
fn a_tape_scores_what_a_stream_forecasts() {
    for_models(random::spec(), |trial, frames, _| {
        let (network, len) = (&trial.network, trial.network.frame().len());
        let wide = trial.parameters().into();
        let (twin, mut arena, mut total) = (Interpreter::new(network, &wide), Vec::new(), 0.0);
        let mut stream = trial.stream(Setup::fastest(), &mut arena);
        for (frame, next) in frames.chunks(len).zip(frames.chunks(len).skip(1)) {
            let mut score = |node: &Node, raw: &[f32]| {
                if node.output() == network.forecast()[0] {
                    total += layers::loss(network.loss(), &widen(raw), &twin.scaled(next).values);
                }
            };
            stream.step_visiting(frame, &mut score).unwrap();
        }
        let clip = Clip { frames, shown: FRAMES, scoring: Scoring::CAUSAL, start: None };
        assert_close("the loss", &[tape_loss(trial, &clip)], &[total], 2e-6);
    });
}

#[test]
fn a_forecast_is_unchanged_by_its_own_frame_and_later_ones() {
    for_models(random::spec(), |trial, frames, random| {
        let (len, t) = (trial.network.frame().len(), random.pick(&[1, 2, 3]));
        // Only a tape holds later frames. With the other targets unseen, its loss is a sum of one
        // term for each frame, unless a frame that is not shown leaks into a forecast.
        let loss = |kept: &dyn Fn(usize) -> bool| {
            let hide = |(i, &x): (usize, &f32)| if i / len < t || kept(i) { x } else { f32::NAN };
            let frames: Vec<_> = frames.iter().enumerate().map(hide).collect();
            let scoring = Scoring { shown: 0.0, unshown: 1.0, reconstructions: 0.0 };
            f64::from(tape_loss(trial, &Clip { frames: &frames, shown: t, scoring, start: None }))
        };
        let apart: f64 = (t..FRAMES).map(|frame| loss(&|i| i / len == frame)).sum();
        assert_close("unshown frames", &[loss(&|_| true) as f32], &[apart], 2e-6);

        // Shown or not, frame t is scored against the same forecast.
        let frames = &frames[..(t + 1) * len];
        let clip = |shown| Clip { frames, shown, scoring: Scoring::CAUSAL, start: None };
        assert_eq!(tape_loss(trial, &clip(t)), tape_loss(trial, &clip(t + 1)));
    });
}

#[test]
fn looking_ahead_runs_free_and_leaves_the_stream_alone() {
    for_models(random::spec(), |trial, frames, _| {
        let len = trial.network.frame().len();
        let (past, future) = frames.split_at(3 * len);
        let (mut arena, mut ahead) = (Vec::new(), poisoned(3 * len));
        let mut stream = trial.stream(Setup::fastest(), &mut arena);
        let mut got = show(&mut stream, past);
        stream.look_ahead(&mut ahead, &mut poisoned(trial.network.state_len())).unwrap();
        assert_eq!((stream.forecast(), stream.frames_seen()), (&got[2 * len..], 3));
        got.extend(show(&mut stream, future));
        assert_eq!(got, forecasts(trial, frames));

        stream.reset();
        let mut free = show(&mut stream, past).split_off(2 * len);
        (0..2).for_each(|_| free.extend(stream.run_free()));
        assert_eq!((ahead, stream.frames_seen()), (free, 3));
    });
}

#[test]
fn a_reset_forgets_and_a_resumed_stream_remembers() {
    for_models(random::spec(), |trial, frames, random| {
        let (model, wanted) = (trial.model(Setup::fastest()), forecasts(trial, frames));
        let mut arena = poisoned(trial.network.arena_len(Room::Ample));
        let mut stream = Stream::new(model, &mut arena).unwrap();
        show(&mut stream, &trial.frames(2, random));
        stream.reset();
        assert!(stream.state().iter().chain(stream.forecast()).all(|&x| x == 0.0));
        let (past, future) = frames.split_at(2 * trial.network.frame().len());
        let mut got = show(&mut stream, past);
        // The state is all that a stream remembers.
        arena[trial.network.state_len()..].fill(f32::NAN);
        got.extend(show(&mut Stream::resume(model, &mut arena).unwrap(), future));
        assert_eq!(got, wanted);
    });
}

#[test]
fn a_filled_frame_is_the_frame_where_seen_and_else_its_forecast() {
    for_models(random::warp(), |trial, frames, _| {
        let (len, mut arena) = (trial.network.frame().len(), Vec::new());
        let mut stream = trial.stream(Setup::fastest(), &mut arena);
        let (past, last) = frames.split_at(frames.len() - len);
        let forecast = show(&mut stream, past).split_off(past.len() - len);
        let is_unseen = |i: usize| last[i].is_nan() || trial.constants[2 + i] == 1.0;
        let wanted: Vec<_> =
            (0..len).map(|i| if is_unseen(i) { forecast[i] } else { last[i] }).collect();
        let mut filled = poisoned(len);
        stream.step(last).unwrap();
        stream.filled_frame(&mut filled).unwrap();
        assert_close("the filled frame", &filled, &widen(&wanted), 1e-5);
    });
    for_models(prop_oneof![random::vln(), random::pgp()], |trial, _, _| {
        let mut frame = poisoned(trial.network.frame().len());
        assert!(trial.stream(Setup::fastest(), &mut Vec::new()).filled_frame(&mut frame).is_err());
    });
}

#[test]
fn infinities_and_hidden_values_are_as_unseen_as_nan() {
    for_models(random::spec(), |trial, frames, random| {
        let hidden = trial.constants[2..].iter().cycle();
        let changed = frames.iter().zip(hidden).map(|(&x, &hidden)| match hidden {
            1.0 => random.pick(&[f32::NAN, 1e30, 0.0]),
            _ if x.is_nan() => random.pick(&[f32::INFINITY, f32::NEG_INFINITY]),
            _ => x,
        });
        assert_eq!(forecasts(trial, &changed.collect::<Vec<_>>()), forecasts(trial, frames));
    });
}

#[test]
fn wild_values_and_long_free_runs_leave_the_state_finite() {
    const WILD: [f32; 7] = [f32::NAN, f32::INFINITY, f32::MIN, f32::MAX, 1e30, -1e30, 1e-42];
    for_models(random::spec(), |trial, frames, random| {
        let share = random.pick(&[0.05, 1.0]);
        let spoil = |&x: &f32| if random.chance(share) { random.pick(&WILD) } else { x };
        let wild: Vec<_> = frames.iter().map(spoil).collect();
        let (len, mut arena) = (trial.network.frame().len(), Vec::new());
        let mut stream = trial.stream(Setup::fastest(), &mut arena);
        let steps =
            wild.chunks(len).map(Some).chain([None; 100]).chain(frames.chunks(len).map(Some));
        for (index, frame) in steps.enumerate() {
            match frame {
                Some(frame) => stream.step(frame).unwrap(),
                None => stream.run_free(),
            };
            let mut values = stream.state().iter().chain(stream.forecast());
            assert!(values.all(|x| x.is_finite()), "after step {index}");
        }
    });
}

#[test]
fn a_visitor_sees_each_node_as_the_twin_computes_it() {
    for_models(random::spec(), |trial, frames, _| {
        let (frame, wide) = (&frames[..trial.network.frame().len()], trial.parameters().into());
        let (mut twin, mut inputs) = (Interpreter::new(&trial.network, &wide), 0);
        twin.step(Some(frame));
        let mut visit = |node: &Node, output: &[f32]| {
            assert_close(node.name, output, &twin.value(node.output()).values, 1e-4);
            inputs += usize::from(matches!(node.op, Op::Input));
        };
        trial.stream(Setup::fastest(), &mut Vec::new()).step_visiting(frame, &mut visit).unwrap();
        assert_eq!(inputs, 1);
    });
}

#[test]
fn an_untrained_warp_copies_a_dense_frame() {
    let locations = prop::sample::select([&PAPER_LOCATIONS[..], &[Location::Map]].concat());
    for_all(
        24,
        (8..50_usize, 8..50_usize, 1..=4_usize, locations),
        |(height, width, channels, location)| {
            let (frame, random) = (Shape::new(height, width, channels), &mut Random::new(0));
            let architecture = Architecture::Warp(Warp::for_frame(frame));
            let network =
                Spec { architecture, frame, location, loss: Loss::Mse }.network().unwrap();
            let mut weights = poisoned(network.weights_len());
            network.initialise(&mut weights, || random.within(-1.0..1.0)).unwrap();
            let mut site = random.floats(network.site_len(), 1.0);
            site[..network.location_len()].fill(0.0);
            let constants = [vec![20.0, 5.0], vec![0.0; frame.len()]].concat();
            let parameters = Parameters { weights: &weights, site: &site, constants: &constants };
            let mut arena = poisoned(network.arena_len(Room::Least));
            let mut stream =
                Stream::new(Model::new(&network, parameters).unwrap(), &mut arena).unwrap();
            let frames = random.floats(3 * frame.len(), 40.0);
            assert_close("the forecasts", &show(&mut stream, &frames), &widen(&frames), 1e-6);
        },
    );
}
