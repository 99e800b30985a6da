//! Trains, saves, scores and exports a network that is wired from the core's layers.
//!
//! `cargo run --release --example custom_network -- [FOLDER]`

#[path = "custom_network/wiring.rs"]
mod wiring;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use locdep::clips::Split;
use locdep::dataset::{ClipOptions, Dataset};
use locdep::eval::Evaluation;
use locdep::export::{Export, Target};
use locdep::model::{TrainedModel, Wiring};
use locdep::scenes::{Scene, SceneOptions};
use locdep::train::{Budget, Recipe, Trainer};
use locdep::{scoring, summary, watch};

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).map_or("runs/custom".into(), PathBuf::from);
    let evaluation = run(&folder, 1500, 500)?;
    println!("{evaluation}\n\nThe model, its report and its exports are in {}", folder.display());
    Ok(())
}

/// Writes into `folder`, which must be new.
pub fn run(folder: &Path, steps: u64, test_clips: usize) -> Result<Evaluation> {
    std::fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    std::fs::create_dir(folder).with_context(|| format!("cannot create {}", folder.display()))?;

    // For recordings, use `recordings::read` and `Dataset::of_recordings`.
    let one_room = SceneOptions { rooms: 1, ..SceneOptions::default() };
    let scene = Scene::named("rooms", &one_room)?.context("there is no such scene")?;
    let dataset = Dataset::of_scene(scene, ClipOptions::default())?;

    let network = wiring::network()?;
    let recipe = Recipe { budget: Budget::Steps(steps), ..Recipe::new(&network, &dataset) };
    let mut trainer = Trainer::new(Wiring::Custom("hourglass".into()), &network, &dataset, recipe)?;
    trainer.run(|trainer| {
        let progress = trainer.progress();
        if progress.steps % 100 == 0 {
            eprintln!("step {} of {steps}: loss {:.1}", progress.steps, progress.loss);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    let mut model = trainer.model();
    watch::calibrate(&mut model, &dataset)?;
    let file = folder.join("model.safetensors");
    model.save(&file)?;

    // The file holds parameters but no wiring, so whoever opens it supplies that.
    let model = TrainedModel::load_custom(&file, wiring::network()?)?;
    let evaluation = scoring::score(&model, &dataset, Split::Test, test_clips)?;
    let mut report = summary::report(&model, &dataset, evaluation.clone())?;
    report.loss = Some(trainer.loss_plot());
    report.write(&folder.join("report.html"))?;

    let source = include_str!("custom_network/wiring.rs");
    let export = Export::new(&model, &model.sites[0])?.with_wiring(source);
    export.write(Target::Rust, &folder.join("rust"))?;
    export.write(Target::Blob, &folder.join("model.blob"))?;
    export.write(Target::Onnx, &folder.join("model.onnx"))?;
    Ok(evaluation)
}
