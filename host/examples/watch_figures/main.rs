//! Measures the figures in `docs/alarms.md` and `docs/adaptation.md`.
//!
//! `cargo run --release --example watch_figures -- --help`

mod events;
mod hot_spot;
mod long_stream;
mod new_rooms;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use locdep::clips::Split;
use locdep::data::Data;
use locdep::dataset::{ClipOptions, Clips, Dataset};
use locdep::model::TrainedModel;
use locdep::recordings::{self, ReadOptions};
use locdep::scenes::{Scene, SceneOptions};

/// Measures the alarm and the learning of new sites
#[derive(Parser)]
struct Arguments {
    /// Use validation data and other new rooms, to tune on
    #[arg(long, global = true)]
    validation: bool,
    #[command(subcommand)]
    figure: Figure,
}

#[derive(Subcommand)]
enum Figure {
    /// Planted events, for each model of `rooms`
    Events { models: Vec<PathBuf> },
    /// A small hot spot planted in the recording that the model was trained on
    HotSpot { model: PathBuf, recording: PathBuf },
    /// Forecasts after 100,000 frames of a room, or of a recording, beside those after 10
    LongStream { model: PathBuf, recording: Option<PathBuf> },
    /// A model of `rooms` in eight rooms that it never saw
    NewRooms { model: PathBuf },
}

fn main() -> Result<()> {
    let Arguments { validation, figure } = Arguments::parse();
    let split = if validation { Split::Validation } else { Split::Test };
    let load = |path: &Path| TrainedModel::load(path);
    match figure {
        Figure::Events { models } => models.iter().try_for_each(|path| {
            println!("{}", path.display());
            events::print(&load(path)?, split)
        }),
        Figure::HotSpot { model, recording } => {
            let model = load(&model)?;
            hot_spot::print(&model, &held_out(&model, &recording, split)?)
        }
        Figure::LongStream { model, recording: None } => {
            long_stream::print_for_room(&load(&model)?, split)
        }
        Figure::LongStream { model, recording: Some(recording) } => {
            let model = load(&model)?;
            long_stream::print_for_recording(&model, &held_out(&model, &recording, split)?)
        }
        Figure::NewRooms { model } => new_rooms::print(&load(&model)?, split),
    }
}

/// The rooms with `rooms` layout seeds from `layout`.
fn rooms(layout: u64, rooms: usize) -> Result<Scene> {
    let options = SceneOptions { layout, rooms: rooms as u64, ..Default::default() };
    Scene::named("rooms", &options)?.context("there is no such scene")
}

/// The frames of `split` in a recording that `model` was trained on.
fn held_out(model: &TrainedModel, path: &Path, split: Split) -> Result<Vec<f32>> {
    let recording = recordings::read(path, &ReadOptions::default(), Some(&model.data.ingest))?;
    let data = Data::Recording(Box::new(recording));
    let Dataset { clips: Clips::Footage(footage), .. } =
        data.into_test_set(model, ClipOptions::default())?
    else {
        anyhow::bail!("{} is no recording", path.display());
    };
    let first = footage.stretches(split).next().context("the model was not trained on it")?;
    Ok(first.2.to_vec())
}
