//! Mistakes give errors that name their cause, and never panics.

use locdep_core::layers::{Activation, Conv, Gates, Pair};
use locdep_core::{
    Architecture, Builder, Clip, Error, Gradients, Keep, Location, Loss, Model, Network,
    Parameters, Pgp, Room, Scoring, Shape, Spec, Stream, Tape, TapeSize, Value, Vln, Warp,
};
use locdep_tests::random::{PAPER_LOCATIONS, Random, for_all};
use locdep_tests::trial::{Setup, Trial, poisoned};
use proptest::prelude::*;
use proptest::sample::select;

const FRAME: Shape = Shape::new(6, 4, 1);

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, cause: &str) {
    let message = result.err().map(|error| error.to_string());
    assert!(message.as_ref().is_some_and(|m| m.contains(cause)), "{message:?} lacks {cause:?}");
}

/// A sound network, but for what `middle` does with the frame after `advance`.
fn wired(middle: fn(&mut Builder, Value)) -> Result<Network, Error> {
    let mut net = Builder::new(FRAME, Loss::Bce);
    let frame = net.input(None);
    net.advance();
    middle(&mut net, frame);
    let raw = net.conv("output", &[frame], Conv::new(1, 3));
    net.forecast(raw);
    net.finish()
}

#[test]
fn wiring_mistakes_are_named() {
    const CONV: Conv = Conv::new(2, 3);
    macro_rules! refused {
        ($cause:literal, |$net:ident, $x:tt| $mistake:expr) => {
            assert_refused(wired(|$net, $x| _ = $mistake), $cause)
        };
    }
    assert!(wired(|net, x| _ = net.conv("a", &[x], CONV)).is_ok());
    refused!("number of inputs", |net, _| net.conv("a", &[], CONV));
    refused!("number of inputs", |net, x| net.conv("a", &[x; 9], CONV));
    refused!("number of inputs", |net, x| net.blend("a", &[x], 1.0));
    refused!("kernel size", |net, x| net.conv("a", &[x], Conv::new(2, 0)));
    refused!("stride", |net, x| net.conv("a", &[x], CONV.stride(0)));
    refused!("dilation", |net, x| net.conv("a", &[x], CONV.dilation(0)));
    refused!("channel count", |net, x| net.conv("a", &[x], Conv::new(0, 3)));
    refused!("channel count", |net, x| net.conv("a", &[x], Conv::new(usize::MAX, 3)));
    refused!("channel count", |net, x| net.conv_lstm(
        ["a", "b", "c"],
        x,
        usize::MAX,
        Gates::Coupled
    ));
    refused!("names of their own", |net, x| net.conv("output", &[x], CONV));
    refused!("no earlier convolution", |net, x| net.again("a", &[x]));
    refused!("`a` needs an input of 4x6 with 2", |net, x| net.conv_plus("a", &[x], CONV, x));
    refused!("`a` needs an input of 2x3", |net, x| net.conv_transposed(
        "a",
        x,
        CONV.stride(2),
        FRAME,
        None
    ));
    refused!("`a` needs an input of", |net, x| net.shift("a", [x, x], 2, 1));
    refused!("cell size", |net, x| net.shift("a", [x, x], 0, 1));
    refused!("before `advance`", |net, _| net.input(None));
    refused!("before `advance`", |net, x| net.reconstruction(x));
    refused!("forecast once", |net, x| net.forecast(x));
    refused!("must be carried", |net, _| net.state("a", FRAME));
    refused!("only a state", |net, x| net.carry(x, x));
    refused!("needs the MSE loss", |net, _| net.subtract_background());
    refused!("number of states", |net, _| (0..99)
        .map(|_| net.state("a", FRAME))
        .collect::<Vec<_>>());
    refused!("number of nodes", |net, x| (0..999).fold(x, |x, _| net.activate(
        "a",
        x,
        Activation::Relu
    )));
    refused!("same shape", |net, x| {
        let wide = net.conv("a", &[x], CONV);
        net.again("a", &[wide])
    });
    refused!("`b` needs an input of", |net, x| {
        let wide = net.conv("a", &[x], CONV);
        net.pair("b", [x, wide], Pair::Product, Activation::Identity)
    });
    refused!("a node output of its own", |net, _| {
        let states = [net.state("a", FRAME), net.state("b", FRAME)];
        net.carry(states[0], states[1])
    });
    assert_refused(Builder::new(FRAME, Loss::Bce).finish(), "needs a forecast");
}

#[test]
fn absurd_specs_are_refused_or_have_sizes_that_fit() {
    let size = || {
        let absurd = [0, 31, 255, 1024, 1025, 65_536, 1 << 31, usize::MAX / 2 + 1, usize::MAX];
        prop_oneof![4 => 1..=4_usize, 1 => select(absurd.to_vec())]
    };
    let locations = select([&PAPER_LOCATIONS[..], &[Location::Map]].concat());
    let cases = (0..3, [(); 9].map(|()| size()), locations, select(&[Loss::Bce, Loss::Mse][..]));
    for_all(4000, cases, |(model, [height, width, channels, a, b, c, d, e, f], location, loss)| {
        let frame = Shape::new(height, width, channels);
        let mut warp = Warp::for_frame(frame);
        (warp.depth, warp.cell, warp.reach) = (a, b as u8, c as u8);
        (warp.fine, warp.middle, warp.coarse) = (d, e, f);
        let architecture = [
            Architecture::Warp(warp),
            Architecture::Vln(Vln { levels: a, width: b }),
            Architecture::Pgp(Pgp { layers: a, factors: b, mappings: c, kernel: d as u8 }),
        ][model as usize];
        let Ok(network) = (Spec { architecture, frame, location, loss }).network() else { return };
        // Bytes must be countable on a 32-bit target.
        for len in [network.weights_len(), network.site_len(), network.arena_len(Room::Ample)] {
            assert!(len < 2 * Network::MAX_FLOATS);
        }
        let size = TapeSize { steps: usize::MAX, keep: Keep::Everything, room: Room::Ample };
        assert_eq!(size.len(&network), usize::MAX);
    });
}

#[test]
fn buffers_of_the_wrong_length_are_named() {
    let random = &mut Random::new(0);
    let trial = Trial::new(wired(|_, _| {}).unwrap(), random);
    let (network, parameters, model) =
        (&trial.network, trial.parameters(), trial.model(Setup::fastest()));
    assert_refused(
        Model::new(network, Parameters { weights: &[], ..parameters }),
        "the weights needs 10 floats but has 0",
    );
    assert_refused(Model::new(network, Parameters { site: &[0.0], ..parameters }), "the site");
    assert_refused(
        Model::new(network, Parameters { constants: &[], ..parameters }),
        "the constants",
    );
    for scaling in [[f32::NAN, 1.0], [0.0, 0.0], [0.0, -1.0], [0.0, f32::INFINITY], [0.0, 1e-42]] {
        let constants = &[&scaling, &trial.constants[2..]].concat();
        assert_refused(Model::new(network, Parameters { constants, ..parameters }), "scaling");
    }
    assert_refused(model.with_prepared(&[0.0]), "prepared");
    assert_refused(network.prepare(&trial.weights, &mut []), "prepared");
    assert_refused(network.initialise(&mut [], || 0.0), "the weights");

    let mut arena = poisoned(network.arena_len(Room::Least));
    assert_refused(Stream::new(model, &mut arena[1..]), "the arena");
    let (mut stream, mut saved) =
        (Stream::new(model, &mut arena).unwrap(), poisoned(network.state_len()));
    assert_refused(stream.step(&[0.0]), "a frame");
    assert_refused(stream.look_ahead(&mut [], &mut saved), "the forecasts");
    assert_refused(stream.look_ahead(&mut poisoned(FRAME.len()), &mut []), "the saved state");

    let frames = trial.frames(4, random);
    let clip =
        |len| Clip { frames: &frames[..len], shown: 1, scoring: Scoring::CAUSAL, start: None };
    let (size, sound) =
        (TapeSize { steps: 2, keep: Keep::States, room: Room::Least }, clip(3 * FRAME.len()));
    let mut memory = poisoned(size.len(network));
    assert_refused(Tape::new(size, &mut memory[1..]).loss(&model, &sound), "the tape");
    let mut tape = Tape::new(size, &mut memory);
    assert!(tape.loss(&model, &sound).is_ok());
    assert_refused(tape.loss(&model, &clip(FRAME.len() + 1)), "whole frames");
    for count in [0, 1, 4] {
        assert_refused(tape.loss(&model, &clip(count * FRAME.len())), "from 2 to 3");
    }
    assert_refused(tape.loss(&model, &Clip { start: Some(&[]), ..sound }), "the starting state");
    let mut gradients = Gradients { weights: Some(&mut []), location: None };
    assert_refused(tape.backpropagate(&model, &sound, &mut gradients), "the weights' gradient");
    assert_refused(tape.check_gradients(&model, &sound, &mut [], |_, _| {}), "scratch");
}
