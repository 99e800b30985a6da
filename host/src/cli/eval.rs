//! `locdep eval`.

use std::path::PathBuf;

use anyhow::Result;
use locdep::clips::Split;
use locdep::eval::Evaluation;
use locdep::scoring::Scorer;
use serde::Serialize;

use super::args::{ClipArgs, DATA_HELP, DataOptions, MAX_SCORED_CLIPS, ModelArgs, Threads};
use super::print::{note, print, print_json, remark_on};
use super::values::count_up_to;

/// Score a model's forecasts by horizon, beside baselines
///
/// The context, the horizon and the loss are the model's unless given. Of a recording that the
/// model was trained on, only the last fifth is scored.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locdep eval model.safetensors balls
  locdep eval model.safetensors hall.mp4 --horizon 10 --json")]
pub struct Eval {
    #[command(flatten)]
    model: ModelArgs,
    #[arg(help = DATA_HELP)]
    data: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// The most clips to score, taken evenly from the data
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = count_up_to(MAX_SCORED_CLIPS))]
    clips: usize,
    #[command(flatten)]
    clip: ClipArgs,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    options: DataOptions,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    evaluation: &'a Evaluation,
    units: &'a str,
    beats_baselines: bool,
}

impl Eval {
    pub fn run(self) -> Result<()> {
        self.threads.start()?;
        let mut model = self.model.load()?;
        let data = self.options.open_for(&self.data, &mut model)?;
        let sites = self.model.sites(&model, &data)?;
        let dataset = data.into_test_set(&model, self.clip.options())?;
        remark_on(&dataset.notes);
        let evaluation = &Scorer::at(&model, &dataset, sites)?.score(Split::Test, self.clips)?;
        let units = &dataset.facts.units;
        if self.json {
            note(evaluation.verdict());
            return print_json(&Json {
                evaluation,
                units,
                beats_baselines: evaluation.model_wins(),
            });
        }
        print(format!("Units: {units}.\n\n{evaluation}"))
    }
}
