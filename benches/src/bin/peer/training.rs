//! The real trainer, taking turns with a peer: one run goes on, and waits between turns.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use locdep::clips::Split;
use locdep::dataset::{ClipOptions, Dataset};
use locdep::scenes::{Scene, SceneOptions};
use locdep::train::{Recipe, Trainer};
use locdep_core::Shape;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::case::Case;
use crate::expected;

/// Clips that the peer is given.
const CLIPS: usize = 64;

#[derive(Deserialize)]
struct Turn {
    threads: usize,
    /// The turn ends with the first step that ends after this time.
    seconds: f64,
}

/// Writes `untrained.safetensors` and `clips.safetensors`, then answers each [`Turn`] on stdin.
pub fn serve(
    case: &Case,
    (scene, options): (&str, &SceneOptions),
    batch: usize,
    folder: &Path,
) -> Result<()> {
    let scene = Scene::named(scene, options)?.with_context(|| format!("{scene} is no scene"))?;
    let dataset = Dataset::of_scene(scene, ClipOptions::default())?;
    let (wiring, network) = case.network()?;
    let recipe = Recipe { batch, ..Recipe::new(&network, &dataset) }.steady();
    let mut trainer = Trainer::new(wiring, &network, &dataset, recipe)?;
    trainer.model().save(&folder.join("untrained.safetensors"))?;
    write_clips(&dataset, recipe, &folder.join("clips.safetensors"))?;
    for line in std::io::stdin().lines() {
        let Turn { threads, seconds } = serde_json::from_str(&line?)?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        println!("{}", pool.install(|| take_turn(&mut trainer, seconds))?);
    }
    Ok(())
}

fn write_clips(dataset: &Dataset, recipe: Recipe, path: &Path) -> Result<()> {
    let source = dataset.source();
    let Shape { height, width, channels } = source.shape();
    let len = source.frames() * source.shape().len();
    let mut clips = vec![0.0; CLIPS * len];
    for (index, clip) in (0..).zip(clips.chunks_exact_mut(len)) {
        source.fill(Split::Train { seed: recipe.seed }, index, clip);
    }
    let dims = vec![CLIPS, source.frames(), height, width, channels];
    expected::save(&[("clips".into(), dims, clips), expected::scoring(recipe.scoring)], path)
}

fn take_turn(trainer: &mut Trainer, seconds: f64) -> Result<Value> {
    let (start, clips, in_clips) =
        (Instant::now(), trainer.progress().clips, trainer.time_in_clips());
    trainer.run(|_| {
        let is_over = start.elapsed().as_secs_f64() >= seconds;
        Ok(if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    let elapsed = start.elapsed();
    Ok(json!({
        "clips_per_second": (trainer.progress().clips - clips) as f64 / elapsed.as_secs_f64(),
        "serial_share": 1.0 - (trainer.time_in_clips() - in_clips).div_duration_f64(elapsed),
    }))
}
