//! `locdep bench`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use locdep::model::TrainedModel;
use locdep::speed::Speed;

use super::args::Threads;
use super::print::{print, print_json};
use super::values::parse_time;

/// Time a model's streaming step and its training on this machine
#[derive(clap::Args)]
#[command(after_help = "Example:
  locdep bench model.safetensors --threads 2 --json")]
pub struct Bench {
    /// A .safetensors file that `train` or `adapt` wrote
    model: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// How long to measure
    #[arg(long, default_value = "4s", value_parser = parse_time)]
    time: Duration,
    /// Clips in a training step [default: as for `train`]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    #[command(flatten)]
    threads: Threads,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        self.threads.start()?;
        let speed = Speed::measure(&TrainedModel::load(&self.model)?, self.batch, self.time)?;
        if self.json {
            return print_json(&speed);
        }
        let Speed { step_microseconds: step, threads, batch, clip_frames, .. } = speed;
        print(format!(
            "Streaming: {step:.1} µs a step on one thread ({:.1} GFLOP/s)\n\
             Training:  {:.1} clips a second (threads: {threads}, batch: {batch}, \
             frames a clip: {clip_frames})",
            2e-3 * speed.macs_per_frame as f64 / step,
            speed.train_clips_per_second
        ))
    }
}
