//! The command line.

mod args;
mod eval;
pub mod print;
pub mod supervise;
mod train;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Learns what a fixed sensor will see next.
#[derive(Parser)]
#[command(name = "locdep", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Train(train::Train),
    Eval(eval::Eval),
}

impl Cli {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Train(command) => command.run(),
            Command::Eval(command) => command.run(),
        }
    }
}
