//! Ctrl-C and SIGTERM. SIGHUP is left alone, so that `nohup` works.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use locdep::output::remove_drafts;
use signal_hook::consts::{SIGINT, SIGTERM};

/// The exit code after a signal: what shells report for Ctrl-C.
pub const INTERRUPTED: u8 = 130;

const POLL_EVERY: Duration = Duration::from_millis(10);
/// `timeout` signals a process and then its group. Signals this close count as one.
const ECHO: Duration = Duration::from_millis(500);

/// From now on a signal does not end the process, but has a thread call `react`.
pub fn on_signal(react: impl Fn() + Send + 'static) -> Result<()> {
    let raised = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, raised.clone()).context("cannot listen for Ctrl-C")?;
    }
    thread::Builder::new().spawn(move || {
        loop {
            thread::sleep(POLL_EVERY);
            if raised.load(Ordering::Relaxed) {
                react();
                thread::sleep(ECHO);
                raised.store(false, Ordering::Relaxed);
            }
        }
    })?;
    Ok(())
}

/// From now on a signal removes what has been written towards `output`, and ends the process.
pub fn discard_on_signal(output: &Path) -> Result<()> {
    let output = output.to_owned();
    on_signal(move || {
        remove_drafts(&output);
        std::process::exit(INTERRUPTED.into());
    })
}
