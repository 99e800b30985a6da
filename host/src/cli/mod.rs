//! The command line.

mod adapt;
mod args;
mod bench;
mod completions;
mod eval;
mod export;
mod generate;
mod inspect;
mod predict;
pub mod print;
mod reproduce;
pub mod signals;
pub mod supervise;
mod train;
mod values;
mod watch;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Learns what a fixed sensor will see next.
#[derive(Parser)]
#[command(name = "locdep", version)]
#[command(after_help = "Examples:
  locdep train
  locdep train hall.mp4 --out runs/hall
  locdep watch runs/hall/model.safetensors night.mp4")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Train(train::Train),
    Eval(eval::Eval),
    Predict(predict::Predict),
    Generate(generate::Generate),
    Inspect(inspect::Inspect),
    Export(export::Export),
    Watch(watch::Watch),
    Adapt(adapt::Adapt),
    Bench(bench::Bench),
    Reproduce(reproduce::Reproduce),
    Completions(completions::Completions),
}

impl Cli {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Train(command) => command.run(),
            Command::Eval(command) => command.run(),
            Command::Predict(command) => command.run(),
            Command::Generate(command) => command.run(),
            Command::Inspect(command) => command.run(),
            Command::Export(command) => command.run(),
            Command::Watch(command) => command.run(),
            Command::Adapt(command) => command.run(),
            Command::Bench(command) => command.run(),
            Command::Reproduce(command) => command.run(),
            Command::Completions(command) => command.run(),
        }
    }
}
