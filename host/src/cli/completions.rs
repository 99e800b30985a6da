//! `locdep completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use super::print::print_verbatim;

/// Print the script that completes locdep's commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  locdep completions bash > ~/.local/share/bash-completion/completions/locdep")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // clap_complete panics when a write fails, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "locdep", &mut script);
        print_verbatim(&script)
    }
}
