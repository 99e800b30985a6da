//! The streaming step and the training clip of each model, on one thread.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use locdep_benches::{floats, noise};
use locdep_core::{
    Architecture, Clip, Gradients, Keep, Location, Loss, Model, Parameters, Pgp, Room, Scoring,
    Shape, Spec, Stream, Tape, TapeSize, Vln, Warp,
};

/// Frames in a clip, and how many of them are shown.
const DIGITS: (usize, usize) = (11, 8);
const BALLS: (usize, usize) = (10, 3);
const RECORDING: (usize, usize) = (10, 5);

fn model(c: &mut Criterion, name: &str, spec: Spec, (count, shown): (usize, usize)) {
    let network = spec.network().unwrap();
    let mut weights = vec![0.0; network.weights_len()];
    network.initialise(&mut weights, noise()).unwrap();
    let mut prepared = vec![0.0; network.prepared_len()];
    network.prepare(&weights, &mut prepared).unwrap();
    let site = vec![0.0; network.site_len()];
    let constants = [vec![-1.0, 2.0], vec![0.0; spec.frame.len()]].concat();
    let parameters = Parameters { weights: &weights, site: &site, constants: &constants };
    let model = Model::new(&network, parameters).unwrap().with_prepared(&prepared).unwrap();
    let frames = floats(count * spec.frame.len());

    let mut group = c.benchmark_group(name);
    group.throughput(Throughput::Elements(1));
    let mut arena = vec![0.0; network.arena_len(Room::Ample)];
    let mut stream = Stream::new(model, &mut arena).unwrap();
    let mut endless = frames.chunks(spec.frame.len()).cycle();
    group.bench_function("step", |b| {
        b.iter(|| _ = black_box(stream.step(endless.next().unwrap()).unwrap()));
    });

    let scoring = if network.reconstruction().is_some() { Scoring::PAPER } else { Scoring::CAUSAL };
    let clip = Clip { frames: &frames, shown, scoring, start: None };
    let (mut d_weights, mut d_location) =
        (vec![0.0; weights.len()], vec![0.0; network.location_len()]);
    let mut gradients =
        Gradients { weights: Some(&mut d_weights), location: Some(&mut d_location) };
    for (name, keep) in [("clip", Keep::Everything), ("clip recomputed", Keep::States)] {
        let size = TapeSize { steps: count - 1, keep, room: Room::Ample };
        let mut memory = vec![0.0; size.len(&network)];
        let mut tape = Tape::new(size, &mut memory);
        group.bench_function(name, |b| {
            b.iter(|| tape.backpropagate(&model, &clip, &mut gradients).unwrap());
        });
    }
}

fn models(c: &mut Criterion) {
    let paper = |architecture, side| {
        let frame = Shape::new(side, side, 1);
        Spec { architecture, frame, location: Location::Ldc, loss: Loss::Bce }
    };
    let warp = |frame, loss| {
        let architecture = Architecture::Warp(Warp::for_frame(frame));
        Spec { architecture, frame, location: Location::Map, loss }
    };
    model(c, "vln 64x64", paper(Architecture::Vln(Vln::PAPER), 64), DIGITS);
    model(c, "pgp 84x84", paper(Architecture::Pgp(Pgp::PAPER), 84), BALLS);
    model(c, "warp 64x64", warp(Shape::new(64, 64, 1), Loss::Bce), DIGITS);
    model(c, "warp 84x84", warp(Shape::new(84, 84, 1), Loss::Bce), BALLS);
    model(c, "warp 32x24", warp(Shape::new(24, 32, 1), Loss::Mse), RECORDING);
}

criterion_group!(benches, models);
criterion_main!(benches);
