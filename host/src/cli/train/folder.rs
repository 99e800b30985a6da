//! The folder that a run writes to.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use locdep::output::{check_writable, refuse_overwriting};

use crate::cli::supervise::Interrupted;

const RUNS: &str = "runs";

#[derive(clap::Args)]
pub struct FolderOptions {
    /// Folder for model.safetensors, report.html and the checkpoint [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Go on with the run in --out, or with the latest one on this data under runs/
    #[arg(long)]
    pub resume: bool,
    /// Replace the run in --out, unless --resume goes on with it
    #[arg(long, requires = "out")]
    overwrite: bool,
}

/// A run's folder, which may not exist yet.
pub struct Folder {
    path: PathBuf,
    /// Without `--out`: the start of the name, to which the first free number is added.
    numbered: bool,
}

/// A run's files.
pub struct Files {
    pub model: PathBuf,
    pub report: PathBuf,
    pub checkpoint: PathBuf,
}

impl Files {
    fn within(folder: &Path) -> Self {
        let [model, report, checkpoint] =
            ["model.safetensors", "report.html", "checkpoint.safetensors"]
                .map(|name| folder.join(name));
        Self { model, report, checkpoint }
    }

    fn all(&self) -> [&PathBuf; 3] {
        [&self.model, &self.report, &self.checkpoint]
    }

    pub fn interruption(&self, steps: u64) -> anyhow::Error {
        Interrupted(format!(
            "Stopped at step {steps}. The best model so far is {}. To go on, repeat the command with --resume.",
            self.model.display()
        ))
        .into()
    }
}

fn numbered(start: &Path, number: u64) -> PathBuf {
    let mut name = start.as_os_str().to_owned();
    name.push(format!("-{number}"));
    name.into()
}

/// The highest number among the runs that are named after `start`.
fn latest(start: &Path) -> Option<u64> {
    let prefix = format!("{}-", start.file_name()?.to_str()?);
    let names =
        fs::read_dir(RUNS).ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    names.filter_map(|name| name.strip_prefix(&prefix)?.parse::<u32>().ok().map(u64::from)).max()
}

impl FolderOptions {
    /// Refuses at once a folder that holds another run or an input.
    pub fn choose<'a>(
        &self,
        title: &str,
        inputs: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Folder> {
        let plain = title
            .chars()
            .take(40)
            .map(|letter| if letter.is_alphanumeric() { letter } else { '-' });
        let start = Path::new(RUNS).join(
            Some(plain.collect::<String>().trim_matches('-'))
                .filter(|name| !name.is_empty())
                .unwrap_or("run"),
        );
        let resumed = latest(&start).filter(|_| self.resume).map(|number| numbered(&start, number));
        let Some(path) = self.out.clone().or(resumed) else {
            return Ok(Folder { path: start, numbered: true });
        };
        // A run's files are no frames, so they may lie in a folder of data, or in one named as a scene.
        let inputs = Vec::from_iter(inputs.filter(|input| !input.is_dir()));
        let files = Files::within(&path);
        files.all().into_iter().try_for_each(|file| refuse_overwriting(file, &inputs))?;
        let may_replace = self.overwrite || self.resume && files.checkpoint.exists();
        ensure!(
            may_replace || !files.all().iter().any(|file| file.exists()),
            "{} already holds a run{}; choose another --out, or add --overwrite{}",
            path.display(),
            if self.resume { ", but no checkpoint to go on from" } else { "" },
            if self.resume { " in place of --resume" } else { " or --resume" },
        );
        Ok(Folder { path, numbered: false })
    }
}

impl Folder {
    /// Makes the folder, and checks that its files can be written. No other run can use it while
    /// the returned lock is open.
    pub fn create(self) -> Result<(Files, File)> {
        let mut path = self.path.clone();
        let mut make = || {
            if !self.numbered {
                return fs::create_dir_all(&path);
            }
            fs::create_dir_all(RUNS)?;
            // Creating the folder claims its number, even against a run that starts at the same time.
            let mut number = latest(&self.path).unwrap_or(0);
            loop {
                number += 1;
                path = numbered(&self.path, number);
                match fs::create_dir(&path) {
                    Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                    result => return result,
                }
            }
        };
        make().with_context(|| {
            format!("cannot create the folder {}; choose another --out", path.display())
        })?;
        let files = Files::within(&path);
        let lock = File::create(path.join(".lock"))
            .with_context(|| format!("cannot write in {}; choose another --out", path.display()))?;
        // A file system without locks is no reason not to train.
        ensure!(
            !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)),
            "another run is writing to {}; choose another --out",
            path.display()
        );
        files.all().into_iter().try_for_each(|file| check_writable(file))?;
        Ok((files, lock))
    }
}
