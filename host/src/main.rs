//! The `locdep` command.

mod cli;

use std::process::ExitCode;

use clap::Parser;
use cli::print::{OutputClosed, escaped, note};
use cli::signals::INTERRUPTED;
use cli::supervise::Interrupted;

/// The exit code of a command line that cannot be parsed, as in clap.
const USAGE_ERROR: u8 = 2;

fn main() -> ExitCode {
    let outcome = match cli::Cli::try_parse() {
        Ok(cli) => cli.run(),
        // clap would echo the user's arguments as they are.
        Err(usage) if usage.use_stderr() => {
            note(usage.to_string().trim_end());
            return ExitCode::from(USAGE_ERROR);
        }
        Err(help) => help.print().map_err(cli::print::stdout_failure),
    };
    match outcome {
        Err(error) if error.is::<Interrupted>() => {
            note(error);
            ExitCode::from(INTERRUPTED)
        }
        Err(error) if !error.is::<OutputClosed>() => {
            note(format!("error: {}", escaped(&format!("{error:#}"))));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
