//! The command line.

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
enum Command {}

impl Cli {
    pub fn run(self) -> Result<()> {
        match self.command {}
    }
}
