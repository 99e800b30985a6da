//! Model files and checkpoints that are cut short, altered, too new or enormous.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::Result;
use locdep::clips::Split;
use locdep::data::Data;
use locdep::dataset::{ClipOptions, Dataset, Part, Source};
use locdep::model::TrainedModel;
use locdep::recordings::{ReadOptions, read};
use locdep::train::{Budget, Recipe, Trainer};
use locdep::{scoring, summary};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::archive::Archive;
use crate::harness::{Desk, TRAIN};

#[test]
fn every_command_refuses_a_damaged_model() {
    let desk = Desk::trained();
    let good = desk.read("model.safetensors");
    let mut flipped = good.clone();
    flipped[good.len() - 9] ^= 1;
    let [mut newer, mut wild] = [(); 2].map(|()| Archive::open(&good));
    newer.envelope["version"] = 1000.into();
    wild.fill("input.scaling", f32::NAN);
    for (bytes, cause) in [
        (good[..good.len() - 1].to_vec(), "cut short"),
        (Vec::new(), "cut short"),
        (flipped, "damaged"),
        (newer.sealed(), "upgrade"),
        (wild.sealed(), "not finite"),
        (desk.read("checkpoint.safetensors"), "not a locdep model"),
        (desk.read("hall.npy"), "not a safetensors file"),
    ] {
        desk.write("bad.safetensors", bytes);
        for command in [
            "inspect bad.safetensors",
            "bench bad.safetensors",
            "eval bad.safetensors hall.npy",
            "watch bad.safetensors hall.npy",
            "export bad.safetensors --to blob --out out.blob",
            "predict bad.safetensors hall.npy --out out.npy",
        ] {
            desk.refused(command, &["bad.safetensors", cause]);
        }
    }
}

#[test]
fn no_cut_or_flipped_bit_goes_unnoticed() {
    let desk = Desk::trained();
    let (good, mut rng) = (desk.read("model.safetensors"), ChaCha8Rng::seed_from_u64(0));
    let header = good.len() - Archive::open(&good).data.len();
    for round in 0..300 {
        let at = rng.random_range(0..if round % 2 == 0 { header } else { good.len() });
        let mut flipped = good.clone();
        flipped[at] ^= 1 << rng.random_range(0..8);
        for bytes in [&flipped, &good[..at]] {
            desk.write("bad", bytes);
            assert!(TrainedModel::load(&desk.path("bad")).is_err(), "at byte {at}");
        }
    }
}

#[test]
fn a_damaged_checkpoint_is_refused_and_the_run_left_alone() {
    let desk = Desk::trained();
    desk.write("run/checkpoint.safetensors", &desk.read("checkpoint.safetensors")[..999]);
    let before = desk.snapshot("run");
    desk.refused(&format!("{TRAIN} --out run --resume"), &["checkpoint.safetensors", "cut short"]);
    assert!(desk.snapshot("run") == before);
}

#[cfg(target_os = "linux")]
#[test]
fn enormous_sizes_are_refused_within_a_gigabyte() {
    let desk = Desk::trained();
    let good = Archive::open(&desk.read("model.safetensors"));
    let refused = |cause| {
        let script = "ulimit -v 1048576; exec \"$LOCDEP\" inspect big.safetensors";
        crate::harness::Said::of(&mut desk.shell(script)).refused(&["big.safetensors", cause]);
    };
    for (part, size) in [
        ("/wiring/built_in/architecture/warp/coarse", 4000_u64),
        ("/wiring/built_in/architecture/warp/coarse", 1 << 40),
        ("/wiring/built_in/frame/width", 1024),
        ("/wiring/built_in/frame/width", u64::MAX),
        ("/data/ingest/shape/height", 1 << 40),
        ("/data/horizon", 1 << 40),
    ] {
        let mut big = good.clone();
        *big.envelope["description"].pointer_mut(part).unwrap() = size.into();
        desk.write("big.safetensors", big.sealed());
        refused("cannot read");
    }
    let mut big = good.clone();
    big.header["input.mask"]["shape"] = json!([1 << 30, 1 << 30, 1]);
    desk.write("big.safetensors", big.sealed());
    refused("damaged");
    desk.write("big.safetensors", u64::MAX.to_le_bytes());
    refused("damaged");
    std::fs::File::create(desk.path("big.safetensors")).unwrap().set_len(1 << 32).unwrap();
    refused("limit");
}

/// The JSON pointer of every part of `value`.
fn pointers(value: &Value, here: &str) -> Vec<String> {
    let parts: Vec<(String, &Value)> = match value {
        Value::Object(map) => map.iter().map(|(key, part)| (key.clone(), part)).collect(),
        Value::Array(list) => (0..).map(|at: u8| at.to_string()).zip(list).take(2).collect(),
        _ => Vec::new(),
    };
    let within = parts.into_iter().flat_map(|(key, part)| pointers(part, &format!("{here}/{key}")));
    within.chain([here.to_owned()]).collect()
}

/// Hands `open` copies of the file `name` with a valid checksum and an odd description. It may
/// refuse them, but not panic. `LOCDEP_FUZZ_ROUNDS` asks for a longer search.
fn fuzz(desk: &Desk, name: &str, open: impl Fn(&Path) -> Result<()>) {
    open(&desk.path(name)).unwrap();
    let rounds = std::env::var("LOCDEP_FUZZ_ROUNDS").map_or(400, |text| text.parse().unwrap());
    let (good, mut rng) = (Archive::open(&desk.read(name)), ChaCha8Rng::seed_from_u64(1));
    let mut places = pointers(&good.envelope["description"], "/description");
    // Any change to a checkpoint's settings is refused by one comparison.
    places.retain(|place| !place.contains("/settings/"));
    let odd = json!([0, 1, 2, 255, -1, 0.5, 3e38, -3e38, 1e300, u32::MAX, u64::MAX, null, "", []]);
    let mut opened = 0;
    for _ in 0..rounds {
        let (mut bad, mut changes) = (good.clone(), Vec::new());
        for _ in 0..rng.random_range(1..=2) {
            let place = places.choose(&mut rng).unwrap();
            let value = odd.as_array().unwrap().choose(&mut rng).unwrap();
            bad.envelope.pointer_mut(place).into_iter().for_each(|old| *old = value.clone());
            changes.push((place, value));
        }
        desk.write("bad", bad.sealed());
        let outcome = catch_unwind(AssertUnwindSafe(|| open(&desk.path("bad"))));
        opened += u32::from(outcome.unwrap_or_else(|_| panic!("after {changes:?}")).is_ok());
    }
    assert!(0 < opened && opened < rounds, "{opened} of {rounds} opened");
}

#[test]
fn no_model_description_causes_a_panic() {
    let desk = Desk::trained();
    fuzz(&desk, "model.safetensors", |path| {
        let model = TrainedModel::load(path)?;
        summary::facts(&model);
        let hall = read(desk.path("hall.npy"), &ReadOptions::default(), Some(&model.data.ingest))?;
        let dataset = Data::Recording(hall.into()).into_test_set(&model, ClipOptions::default())?;
        scoring::score(&model, &dataset, Split::Test, 1).map(drop)
    });
}

#[test]
fn no_checkpoint_description_causes_a_panic() {
    let desk = Desk::trained();
    let model = TrainedModel::load(&desk.path("model.safetensors")).unwrap();
    let recording = read(desk.path("hall.npy"), &ReadOptions::default(), None).unwrap();
    let source = Source { recording, site: "hall".into(), part: Part::Split };
    let options = ClipOptions { context: Some(1), horizon: Some(1), ..ClipOptions::default() };
    let dataset = Dataset::of_recordings(vec![source], options).unwrap();
    let usual = Recipe::new(&model.network, &dataset);
    let recipe = Recipe { budget: Budget::Steps(50), batch: 1, ..usual };
    let step = |checkpoint: Option<&Path>| {
        let mut trainer = Trainer::new(model.wiring.clone(), &model.network, &dataset, recipe)?;
        checkpoint.map_or(Ok(()), |path| trainer.resume(path))?;
        trainer.run(|_| Ok(ControlFlow::Break(())))?;
        trainer.loss_plot().svg(500)?;
        anyhow::Ok(trainer)
    };
    step(None).unwrap().save_checkpoint(&desk.path("early")).unwrap();
    fuzz(&desk, "early", |path| step(Some(path)).map(drop));
}
