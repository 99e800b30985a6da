//! Files that released versions wrote must open whole. `tests/fixtures/README.md` describes them.

use std::fs;

use locdep_core::{Adapter, Blob, Design, Room, Stage, Stored};

use crate::harness::Desk;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/v1");

fn desk() -> Desk {
    let desk = Desk::new();
    for entry in fs::read_dir(FIXTURES).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), desk.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    desk
}

/// Frames are grey levels, and processors round differently.
#[track_caller]
fn assert_as_stored(desk: &Desk, found: &[f32], name: &str) {
    let (_, expected) = desk.array(&format!("{name}.npy"));
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(expected).all(|(found, stored)| (found - stored).abs() < 0.01),
        "{name}"
    );
}

#[track_caller]
fn assert_forecasts(desk: &Desk, model: &str, name: &str) {
    desk.ok(&format!("predict {model} frames.npy --context 4 --horizon 1 --out {name}-now.npy"));
    assert_as_stored(desk, &desk.array(&format!("{name}-now.npy")).1, name);
}

#[test]
fn models_of_version_1_forecast_as_they_did() {
    let desk = desk();
    for name in ["warp", "small", "vln", "pgp"] {
        assert_forecasts(&desk, &format!("{name}.safetensors"), name);
    }
}

#[test]
fn a_checkpoint_of_version_1_gives_its_model() {
    let desk = desk();
    fs::create_dir(desk.path("run")).unwrap();
    fs::rename(desk.path("checkpoint.safetensors"), desk.path("run/checkpoint.safetensors"))
        .unwrap();
    let settings = "--size 8x8 --width 4 --steps 200 --batch 2 --context 2 --horizon 2";
    desk.ok(&format!("train frames.npy {settings} --out run --resume")).noting("from step 200");
    assert_forecasts(&desk, "run/model.safetensors", "checkpoint");
}

#[test]
fn a_blob_and_a_learned_site_of_version_1_forecast_as_they_did() {
    let desk = desk();
    let bytes = desk.read("small.blob");
    // As words, for their alignment.
    let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes));
    let blob = Blob::parse(bytemuck::cast_slice(&words)).unwrap();
    let Design::BuiltIn(spec) = blob.design else { panic!("{:?}", blob.design) };
    let network = spec.network().unwrap();
    let stored = Stored::new(&network, blob.floats).unwrap();
    let (_, frames) = desk.array("frames-8x8.npy");
    let shown = || frames.chunks(spec.frame.len()).take(4);

    let mut arena = vec![0.0; network.arena_len(Room::Least)];
    let mut stream = stored.stream(&mut arena).unwrap();
    shown().try_for_each(|frame| stream.step(frame).map(drop)).unwrap();
    assert_as_stored(&desk, stream.forecast(), "small");

    let mut arena = vec![0.0; Adapter::arena_len(&network, Room::Least)];
    let mut adapter = stored.adapter(&mut arena).unwrap();
    assert_eq!(adapter.stage(), Stage::Background);
    adapter.restore(&desk.read("small.site")).unwrap();
    assert_eq!(adapter.stage(), Stage::Ready);
    shown().try_for_each(|frame| adapter.step(frame).map(drop)).unwrap();
    assert_as_stored(&desk, adapter.forecast(), "site");

    let mut trusting = stored.adapter(&mut arena).unwrap();
    trusting.trust(stored.levels.unwrap()).unwrap();
    assert_eq!(trusting.stage(), Stage::Ready);
}
