//! How fast a model streams and trains on this machine.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;
use locdep_core::Stream;
use rand::RngExt;
use serde::Serialize;

use crate::clips::Split;
use crate::dataset::{ClipOptions, Dataset, Part, Source};
use crate::frames::Frames;
use crate::model::{Forecaster, TrainedModel};
use crate::recordings::{Kind, Recording};
use crate::train::{Recipe, Trainer};

/// Clips of noise to train on.
const CLIPS: usize = 4;

/// What `bench --json` prints.
#[derive(Debug, Serialize)]
pub struct Speed {
    /// The median time of a streaming step, on one thread.
    pub step_microseconds: f64,
    /// Of whole training steps, the optimiser included, at the full horizon.
    pub train_clips_per_second: f64,
    pub threads: usize,
    pub batch: usize,
    pub clip_frames: usize,
    pub macs_per_frame: u64,
}

impl Speed {
    /// Measures for about `time` on frames of noise, using rayon's threads for training.
    /// `batch` defaults to that of training.
    pub fn measure(model: &TrainedModel, batch: Option<usize>, time: Duration) -> Result<Self> {
        let recording = noise(model);
        let step_microseconds = step_time(model, &recording.sequences[0], time / 4)?;
        let (context, horizon) = (Some(model.data.context), Some(model.data.horizon));
        let loss = Some(model.network.loss());
        let options = ClipOptions { context, horizon, loss, ..ClipOptions::default() };
        let source = Source { site: recording.name.clone(), recording, part: Part::Learn };
        let dataset = Dataset::of_recordings(vec![source], options)?;
        let usual = Recipe::new(&model.network, &dataset);
        let recipe = Recipe { batch: batch.unwrap_or(usual.batch), ..usual }.steady();
        let mut trainer = Trainer::new(model.wiring.clone(), &model.network, &dataset, recipe)?;
        Ok(Self {
            step_microseconds,
            train_clips_per_second: clips_per_second(&mut trainer, time / 4 * 3)?,
            threads: rayon::current_num_threads(),
            batch: recipe.batch,
            clip_frames: dataset.source().frames(),
            macs_per_frame: model.network.macs(),
        })
    }
}

/// Trains for about `time`, which needs a [steady](Recipe::steady) recipe.
pub(crate) fn clips_per_second(trainer: &mut Trainer, time: Duration) -> Result<f64> {
    // The clock starts after the first step, which touches all memory for the first time.
    let (mut start, mut rate) = (None, 0.0);
    trainer.run(|trainer| {
        let clips = trainer.progress().clips;
        let (since, before) = *start.get_or_insert((Instant::now(), clips));
        rate = (clips - before) as f64 / since.elapsed().as_secs_f64();
        let is_done = clips > before && since.elapsed() >= time;
        Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(rate)
}

/// Clips of the model's length and range. No layer's work depends on what a frame shows.
fn noise(model: &TrainedModel) -> Recording {
    let (shape, data) = (model.network.frame(), &model.data);
    let ([low, high], len) = (data.range, (data.context + data.horizon) * shape.len());
    let clip = |index| {
        let mut rng = Split::Test.rng(index as u64);
        Frames {
            shape,
            values: (0..len).map(|_| low + (high - low) * rng.random::<f32>()).collect(),
        }
    };
    Recording {
        name: "noise".to_owned(),
        shape,
        sequences: (0..CLIPS).map(clip).collect(),
        kind: Kind::Clips,
        ingest: data.ingest.clone(),
        mask: model.mask(),
        units: data.units.clone(),
        notes: Vec::new(),
    }
}

/// In microseconds: the median, over passes through `clip`, of a step's time.
fn step_time(model: &TrainedModel, clip: &Frames, time: Duration) -> Result<f64> {
    let forecaster = Forecaster::new(model)?;
    let mut arena = forecaster.arena()?;
    let mut stream = Stream::new(forecaster.at(&model.sites[0])?, &mut arena)?;
    let (start, mut passes) = (Instant::now(), Vec::new());
    while passes.len() < 3 || start.elapsed() < time {
        let before = Instant::now();
        for frame in clip.iter() {
            black_box(stream.step(frame)?);
        }
        passes.push(before.elapsed());
    }
    passes.sort();
    Ok(1e6 * passes[passes.len() / 2].as_secs_f64() / clip.len() as f64)
}
