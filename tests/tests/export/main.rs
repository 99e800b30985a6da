//! Exports, the blob and the C interface. `.ci/firmware` runs them on other processors.

mod blob;
mod ffi;
mod folders;
mod source;
mod wiring;

use locdep::model::{AlarmLevels, DataFacts, Site, TrainedModel, Wiring};
use locdep::recordings::Ingest;
use locdep_core::{Architecture, Location, Loss, Network, Room, Shape, Spec, Stream, Warp};
use locdep_tests::random::Random;
use locdep_tests::trial::Trial;

const FRAME: Shape = Shape::new(6, 8, 1);
const SPEC: Spec = Spec {
    architecture: Architecture::Warp(Warp::for_frame(FRAME)),
    frame: FRAME,
    location: Location::Map,
    loss: Loss::Mse,
};
/// Ends strings and comments of both languages, and holds a trigraph and a change of direction.
const HOSTILE: &str = "a\"; */ \\\n#error x\n??/ {{ b }} \u{202e}é7\\";
const FRAMES: usize = 5;

/// A calibrated model with random parameters, and frames for it.
fn model_of(wiring: Wiring, network: Network) -> (TrainedModel, Vec<f32>) {
    let mut random = Random::new(1);
    let trial = Trial::new(network, &mut random);
    let frames = trial.frames(FRAMES, &mut random);
    let Trial { network, weights, site, constants, .. } = trial;
    let alarm = AlarmLevels { noise: vec![2.0; network.frame().len()], threshold: 30.0 };
    let data = DataFacts {
        context: 3,
        horizon: 7,
        ingest: Ingest::plain(network.frame()),
        units: HOSTILE.into(),
        range: [-1.0, 1e20],
        fingerprints: Vec::new(),
        learned_whole: Vec::new(),
    };
    let sites = vec![Site { name: HOSTILE.into(), parameters: site, alarm: Some(alarm) }];
    (TrainedModel { wiring, network, data, weights, constants, sites }, frames)
}

fn built_in(spec: Spec) -> (TrainedModel, Vec<f32>) {
    model_of(Wiring::BuiltIn(spec), spec.network().unwrap())
}

fn custom() -> (TrainedModel, Vec<f32>) {
    model_of(Wiring::Custom(HOSTILE.into()), wiring::network().unwrap())
}

fn export(model: &TrainedModel) -> locdep::export::Export<'_> {
    locdep::export::Export::new(model, &model.sites[0]).unwrap()
}

fn last_forecast(model: locdep_core::Model, frames: &[f32]) -> Vec<f32> {
    let mut arena = vec![0.0; model.network().arena_len(Room::Least)];
    let mut stream = Stream::new(model, &mut arena).unwrap();
    for frame in frames.chunks(model.network().frame().len()) {
        stream.step(frame).unwrap();
    }
    stream.forecast().to_vec()
}

/// What the host forecasts after `frames`.
fn expected(model: &TrainedModel, frames: &[f32]) -> Vec<f32> {
    last_forecast(model.at(&model.sites[0]).unwrap(), frames)
}
