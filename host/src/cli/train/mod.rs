//! `locdep train`.

mod architecture;
mod folder;
mod page;
mod sources;

use std::time::Duration;

use anyhow::Result;
use locdep::clips::Split;
use locdep::dataset::{ClipOptions, Dataset};
use locdep::footprint::largest_that_fits;
use locdep::model::Wiring;
use locdep::scoring::score;
use locdep::train::{Budget, Ending, MAX_BATCH, Recipe, Trainer};
use locdep::watch::calibrate;
use locdep_core::Network;

use super::args::{ClipArgs, DataOptions, MAX_SCORED_CLIPS, Threads};
use super::print::{escaped, note, print, remark_on};
use super::supervise::supervise;
use super::values::{count_up_to, parse_bytes, parse_time};
use architecture::ModelOptions;
use folder::FolderOptions;
use sources::Sources;

/// Train a model, and write it with a page that shows its forecasts
///
/// Recordings are split by time: the last fifth is kept for the score, and one earlier stretch
/// for choosing the model. Ctrl-C saves the run, and --resume goes on with it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locdep train
  locdep train hall.mp4 --time 5m --out runs/hall
  locdep train kitchen.csv door.csv --ram 32K
  locdep train digits --model vln --location ldc")]
pub struct Train {
    #[command(flatten)]
    sources: Sources,
    /// How long to train, such as 90s or 10m [default: 60s]
    #[arg(long, value_parser = parse_time, conflicts_with = "steps")]
    time: Option<Duration>,
    /// Train for this many steps instead; the same seed and batch then give the same bytes
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// Clips in a step [default: 4, or more to keep every core busy]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_BATCH as u64))]
    batch: Option<usize>,
    /// Decides the initial weights and the training clips
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The peak learning rate [default: 0.004]
    #[arg(long)]
    rate: Option<f32>,
    /// The most test clips to score [default: 1000, or fewer for a large model]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_SCORED_CLIPS))]
    test_clips: Option<usize>,
    #[command(flatten)]
    clip: ClipArgs,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    folder: FolderOptions,
    #[command(flatten)]
    model: ModelOptions,
    /// Train the largest model whose arena fits this much RAM, such as 64K
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    ram: Option<usize>,
    /// Train the largest model whose parameters fit this much flash
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    flash: Option<usize>,
    #[command(flatten)]
    options: DataOptions,
}

impl Train {
    pub fn run(self) -> Result<()> {
        self.threads.start()?;
        let folder = self.folder.choose(&self.sources.title(), self.sources.paths())?;
        let clips =
            ClipOptions { augment: !self.model.learns_place_in_weights(), ..self.clip.options() };
        let dataset = self.sources.open(&self.options, clips)?;
        remark_on(&dataset.notes);
        let spec = self.model.spec(dataset.source().shape(), dataset.loss)?;
        let spec = largest_that_fits(spec, self.ram, self.flash)?;
        let network = spec.network()?;
        let recipe = self.recipe(&network, &dataset);
        let mut trainer = Trainer::new(Wiring::BuiltIn(spec), &network, &dataset, recipe)?;
        let (files, _lock) = folder.create()?;
        if self.folder.resume && files.checkpoint.try_exists()? {
            trainer.resume(&files.checkpoint)?;
            note(format!("Going on from step {}.", trainer.progress().steps));
        }
        note(page::choices(&spec, &network, &dataset, &recipe));

        let ending = supervise(&mut trainer, &files.checkpoint)?;
        let (mut model, progress) = (trainer.model(), trainer.progress().clone());
        let loss_plot = trainer.loss_plot();
        // Scoring and the report take the tapes' memory.
        drop(trainer);
        // Saved first, so that a failure to calibrate loses no training.
        model.save(&files.model)?;
        // A report of an earlier model would mislead.
        let _ = std::fs::remove_file(&files.report);
        if ending == Ending::Interrupted {
            note("Saved. Measuring the alarm's levels; a second Ctrl-C skips that.");
        }
        calibrate(&mut model, &dataset)?;
        model.save(&files.model)?;
        if ending == Ending::Interrupted {
            return Err(files.interruption(progress.steps));
        }
        note(page::outcome(&progress, ending));
        let test_clips = self.test_clips.unwrap_or(page::test_clips(&network, &dataset));
        let evaluation = score(&model, &dataset, Split::Test, test_clips)?;
        let summary = format!("Units: {}.\n\n{evaluation}", dataset.facts.units);
        let run = (&progress, loss_plot, &recipe);
        page::report(&self.sources.title(), run, (&model, &dataset), evaluation)?
            .write(&files.report)?;
        let [model, report] =
            [files.model, files.report].map(|path| escaped(&path.to_string_lossy()));
        print(format!("{}\n\nModel:  {model}\nReport: {report}", summary.trim_end()))
    }

    fn recipe(&self, network: &Network, dataset: &Dataset) -> Recipe {
        let usual = Recipe::new(network, dataset);
        Recipe {
            budget: self
                .steps
                .map(Budget::Steps)
                .or(self.time.map(Budget::Time))
                .unwrap_or(usual.budget),
            batch: self.batch.unwrap_or(usual.batch),
            seed: self.seed,
            rate: self.rate.unwrap_or(usual.rate),
            ..usual
        }
    }
}
