//! `locdep predict`.

use std::path::PathBuf;

use anyhow::Result;
use locdep::output::write_atomically;
use locdep::prediction::{Prediction, Request};
use locdep::sequences::FileKind;

use super::args::{DATA_HELP, DataOptions, MAX_COUNT, ModelArgs, Threads};
use super::print::{escaped, note};
use super::signals::discard_on_signal;
use super::values::count_up_to;

/// Forecast frames, and write them as an array or as pictures
///
/// Each clip's first frames are shown, and the model forecasts the next on its own. A long
/// recording is one clip, and is shown to its end unless --context is given.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locdep predict model.safetensors clips.npy --context 3 --horizon 7 --out forecasts.npy
  locdep predict model.safetensors balls --out forecasts.gif")]
pub struct Predict {
    #[command(flatten)]
    model: ModelArgs,
    #[arg(help = DATA_HELP)]
    data: PathBuf,
    /// A .npy file of float32 (clips, horizon, height, width), or a .gif or .png of the input,
    /// the forecast, the truth and the error
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Frames shown, from the first [default: the model's, or all of a long recording]
    #[arg(long, value_name = "FRAMES", value_parser = count_up_to(MAX_COUNT))]
    context: Option<usize>,
    /// Frames forecast after those [default: the rest of a clip, else the model's]
    #[arg(long, value_name = "FRAMES", value_parser = count_up_to(MAX_COUNT))]
    horizon: Option<usize>,
    /// Put the one-step forecasts of the shown frames first, so that row i forecasts frame i+1
    #[arg(long)]
    all: bool,
    /// The most clips, from the first [default: all; 100 of a scene; 4 in a picture]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_COUNT))]
    clips: Option<usize>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    options: DataOptions,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let Self { context, horizon, all, clips, .. } = self;
        self.threads.start()?;
        let kind = FileKind::of(&self.out)?;
        self.options.check_output(&self.out, [&self.model.model, &self.data])?;
        let mut model = self.model.load()?;
        let data = self.options.open_for(&self.data, &mut model)?;
        let sites = self.model.sites(&model, &data)?;
        let request = Request { context, horizon, all, clips };
        let prediction = Prediction::new(&model, &sites, &data, request, kind)?;
        discard_on_signal(&self.out)?;
        write_atomically(&self.out, |file| prediction.write(file))?;
        note(escaped(&format!(
            "Wrote {}. Clips: {}. Frames shown: {}. Frames forecast after those: {}.",
            self.out.display(),
            prediction.clips,
            prediction.context.map_or("all".to_owned(), |frames| frames.to_string()),
            prediction.horizon
        )));
        Ok(())
    }
}
