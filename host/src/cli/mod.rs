//! The command line.

mod args;
mod eval;
pub mod print;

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
    Eval(eval::Eval),
}

impl Cli {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Eval(command) => command.run(),
        }
    }
}
