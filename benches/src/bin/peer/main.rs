//! locdep's side of `benches/peers`. The Python there runs it; see `docs/benchmarks.md`.

mod case;
mod custom;
mod expected;
mod peak;
mod timing;
mod training;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use case::Case;
use clap::Parser;

/// A CASE is the JSON of a `Case`. Results are lines of JSON.
#[derive(Parser)]
enum Command {
    /// Write a model of random parameters, its ONNX file, and what locdep computes with it
    Case {
        #[arg(value_parser = case)]
        case: Case,
        folder: PathBuf,
    },
    /// Time a model's work on one thread
    Time {
        #[arg(value_parser = case)]
        case: Case,
        work: timing::Work,
        #[arg(value_parser = seconds)]
        time: Duration,
    },
    /// Write an untrained model and some clips, then train for a turn at each line of stdin
    Train {
        #[arg(value_parser = case)]
        case: Case,
        scene: String,
        batch: usize,
        folder: PathBuf,
        #[command(flatten)]
        options: locdep::scenes::SceneOptions,
    },
    /// Measure the FLOP/s of fused multiply-adds in registers
    Peak {
        threads: usize,
        #[arg(value_parser = seconds)]
        time: Duration,
    },
}

fn case(json: &str) -> Result<Case> {
    Ok(serde_json::from_str(json)?)
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Case { case, folder } => {
            let model = case.model()?;
            model.save(&folder.join("model.safetensors"))?;
            let onnx = locdep::export::onnx::bytes(&model, &model.sites[0])?;
            std::fs::write(folder.join("step.onnx"), onnx)?;
            expected::write(&model, &folder.join("expected.safetensors"))?;
        }
        Command::Time { case, work, time } => println!("{}", work.time(&case.model()?, time)?),
        Command::Train { case, scene, batch, folder, options } => {
            training::serve(&case, (&scene, &options), batch, &folder)?;
        }
        Command::Peak { threads, time } => println!("{}", peak::flops(threads, time)?),
    }
    Ok(())
}
