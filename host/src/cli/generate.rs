//! `locdep generate`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use locdep::clips::Split;
use locdep::generation::Generation;
use locdep::output::{check_writable, write_atomically};
use locdep::scenes::{Event, Scene, SceneOptions};
use locdep::sequences::{FileKind, PICTURE_CLIPS};

use super::args::{MAX_COUNT, check_scene_options};
use super::print::{escaped, note};
use super::signals::discard_on_signal;
use super::values::count_up_to;

/// Write clips of a scene, or a long recording of a room, as an array or as pictures
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locdep generate balls --clips 100 --occluded --out clips.npy
  locdep generate rooms --layout 40 --frames 10000 --out room.npy
  locdep generate rooms --rooms 1 --clips 40 --events pillar,turn --out odd.npy --labels odd.csv")]
pub struct Generate {
    #[arg(value_parser = Scene::NAMES)]
    scene: String,
    /// A .npy file of float32 (clips, frames, height, width), a .gif or a .png
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How many clips [default: 4; with --frames, one recording with no axis for clips]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_COUNT))]
    clips: Option<usize>,
    /// Another seed gives other clips; `eval` scores those of seed 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// Write NaN where the scene's bars hide a pixel
    #[arg(long)]
    occluded: bool,
    /// Which random stream, and which of MNIST's digits, to draw from
    #[arg(long, default_value = "test")]
    split: SplitName,
    /// Frames in a clip of `rooms` [default: 10, or 30 with --events]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_COUNT))]
    frames: Option<usize>,
    /// Plant one event in each clip of `rooms`, taking these kinds in turn
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    events: Vec<Event>,
    /// The first frame that an event affects, from 0 [default: the last]
    #[arg(long, value_name = "FRAME", requires = "events")]
    event_frame: Option<usize>,
    /// Write a row of `recording,first,last` for each event, as `watch --labels` reads
    #[arg(long, value_name = "FILE", requires = "events")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    options: SceneOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum SplitName {
    Train,
    Validation,
    Test,
}

impl Generate {
    pub fn run(self) -> Result<()> {
        let kind = FileKind::of(&self.out)?;
        check_scene_options(&self.options, Path::new(&self.scene))?;
        check_writable(&self.out)?;
        if let Some(labels) = &self.labels {
            ensure!(
                FileKind::of(labels).is_err(),
                "--labels {} would be a table of text; give a name that ends in .csv",
                labels.display()
            );
            check_writable(labels)?;
        }
        let scene = &Scene::named(&self.scene, &self.options)?.context("there is no such scene")?;
        let generation = Generation {
            scene,
            split: match self.split {
                SplitName::Train => Split::Train { seed: 0 },
                SplitName::Validation => Split::Validation,
                SplitName::Test => Split::Test,
            },
            seed: self.seed,
            clips: self.clips.or(self.frames.is_none().then_some(PICTURE_CLIPS)),
            frames: self.frames,
            occluded: self.occluded,
            events: &self.events,
            event_frame: self.event_frame,
        };
        generation.check(kind)?;
        if self.occluded && scene.mask().is_none() {
            note(format!("{} has no bars, so --occluded hides nothing.", self.scene));
        }
        discard_on_signal(&self.out)?;
        write_atomically(&self.out, |file| generation.write(kind, file))?;
        if let Some(labels) = &self.labels {
            write_atomically(labels, |file| generation.write_labels(file))?;
        }
        let (clips, frames) = (generation.clip_count(), generation.clip_frames());
        let out = self.out.display();
        note(escaped(&format!("Wrote {out}. Clips: {clips}. Frames in each: {frames}.")));
        Ok(())
    }
}
