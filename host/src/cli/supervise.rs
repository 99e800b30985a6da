//! Watching over a training run: progress, checkpoints and signals.

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use locdep::eval::significant;
use locdep::train::{Ending, Progress, Trainer};

use super::print::note;
use super::signals::{INTERRUPTED, on_signal};

const BAR_LENGTH: f32 = 1000.0;
const BAR_EVERY: Duration = Duration::from_millis(100);
const LINE_EVERY: Duration = Duration::from_secs(5);
/// Checkpoints are spaced so that writing them takes about a two-hundredth of the run.
const WORK_PER_CHECKPOINT: u32 = 200;
const LONGEST_WITHOUT_CHECKPOINT: Duration = Duration::from_secs(30);

static STOP: AtomicBool = AtomicBool::new(false);

/// A run was stopped by a signal, and saved. The text says how to go on.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Interrupted(pub String);

/// Runs `trainer` to its end, or until Ctrl-C or SIGTERM, and leaves its last state at `checkpoint`.
pub fn supervise(trainer: &mut Trainer, checkpoint: &Path) -> Result<Ending> {
    static HANDLER: Once = Once::new();
    let mut installed = Ok(());
    HANDLER.call_once(|| {
        // A second signal does not wait. Files are written atomically, so none is left half done.
        installed = on_signal(|| {
            if STOP.swap(true, Ordering::Relaxed) {
                std::process::exit(INTERRUPTED.into());
            }
        });
    });
    installed?;

    let mut display = Display::new()?;
    let (mut next_checkpoint, mut recoveries) = (Instant::now(), trainer.progress().recoveries);
    let ending = trainer.run(|trainer| {
        let (progress, now) = (trainer.progress(), Instant::now());
        if std::mem::replace(&mut recoveries, progress.recoveries) < progress.recoveries {
            let step = progress.steps;
            display.say(&format!(
                "The loss was not finite at step {step}; going back to the last good state at \
                 half the rate."
            ));
        }
        display.update(progress, now);
        if now >= next_checkpoint {
            trainer.save_checkpoint(checkpoint)?;
            let pause = (now.elapsed() * WORK_PER_CHECKPOINT).min(LONGEST_WITHOUT_CHECKPOINT);
            next_checkpoint = Instant::now() + pause;
        }
        Ok(if STOP.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    });
    display.bar.inspect(ProgressBar::finish_and_clear);
    let ending = ending?;
    trainer.save_checkpoint(checkpoint)?;
    let Progress { skipped, steps, .. } = *trainer.progress();
    if skipped > 0 {
        note(format!(
            "Skipped {skipped} of {steps} steps, whose loss or gradient was not finite; \
             a lower --rate may train better."
        ));
    }
    Ok(ending)
}

/// A bar on a terminal, and plain lines elsewhere.
struct Display {
    bar: Option<ProgressBar>,
    last: Instant,
}

impl Display {
    fn new() -> Result<Self> {
        let style = ProgressStyle::with_template("{wide_bar} {msg}")?;
        let bar = std::io::stderr()
            .is_terminal()
            .then(|| ProgressBar::new(BAR_LENGTH as u64).with_style(style));
        Ok(Self { bar, last: Instant::now() })
    }

    fn say(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| note(text)),
            None => note(text),
        }
    }

    fn update(&mut self, progress: &Progress, now: Instant) {
        if now - self.last < if self.bar.is_some() { BAR_EVERY } else { LINE_EVERY } {
            return;
        }
        self.last = now;
        let (seconds, done) = (progress.elapsed.as_secs_f32(), progress.fraction);
        let left = Duration::from_secs((seconds * (1.0 - done) / done).ceil().min(1e9) as u64);
        let text = format!(
            "{:3.0}%  loss {}  {:.0} clips/s  {} left",
            100.0 * done,
            significant(progress.loss.into()),
            progress.clips as f32 / seconds,
            humantime::format_duration(left)
        );
        match &self.bar {
            Some(bar) => {
                bar.set_position((done * BAR_LENGTH) as u64);
                bar.set_message(text);
            }
            None => note(text),
        }
    }
}
