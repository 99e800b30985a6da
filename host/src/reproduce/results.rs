//! What a table's folder holds: its plan, and a folder for each run.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use locdep_core::Location;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::experiments::{MODES, Part, Run, Table};
use super::plan::Plan;
use crate::eval::Evaluation;
use crate::output::write_atomically;
use crate::train::Sample;

pub(super) const PLAN: &str = "plan.json";
pub(super) const MODEL: &str = "model.safetensors";
pub(super) const CHECKPOINT: &str = "checkpoint.safetensors";
/// Written last, so a run that has one is finished.
pub(super) const OUTCOME: &str = "result.json";

/// BCE in nats a frame.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Score {
    pub mean: f64,
    pub standard_error: Option<f64>,
}

impl Score {
    pub(super) fn causal(evaluation: &Evaluation) -> Self {
        let model = &evaluation.model;
        Self { mean: model.headline(), standard_error: model.bce_standard_error }
    }

    /// With shown frames reconstructed, for a model that does that.
    pub(super) fn paper(evaluation: &Evaluation) -> Option<Self> {
        let standard_error = evaluation.bce_paper_standard_error;
        evaluation.bce_paper.map(|mean| Self { mean, standard_error })
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.1}", self.mean)?;
        self.standard_error.map_or(Ok(()), |error| write!(f, " ± {error:.1}"))
    }
}

/// A finished run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub parameters: usize,
    pub clips: u64,
    /// Of training.
    pub seconds: f64,
    pub bce: Score,
    pub bce_paper: Option<Score>,
    /// [`Outcome::headline`] on validation clips, by which the best mode is chosen.
    pub validation: f64,
    pub history: Vec<Sample>,
}

impl Outcome {
    /// The score that the paper would report.
    pub fn headline(&self) -> Score {
        self.bce_paper.unwrap_or(self.bce)
    }
}

/// A table's plan and finished runs.
pub(super) struct Results {
    pub table: Table,
    pub folder: PathBuf,
    pub plan: Plan,
    pub finished: Vec<(Run, Outcome)>,
}

pub(super) fn folder_of(root: &Path, table: Table) -> PathBuf {
    root.join(format!("table{}", table.number()))
}

impl Results {
    /// `None` if the table has not been begun under `root`.
    pub fn read(root: &Path, table: Table) -> Result<Option<Self>> {
        let folder = folder_of(root, table);
        let Some(plan) = read_json(&folder.join(PLAN))? else { return Ok(None) };
        let mut results = Self { table, folder, plan, finished: Vec::new() };
        for &part in Part::value_variants() {
            for run in results.runs(part) {
                let outcome = read_json(&results.file(run, OUTCOME))?;
                results.finished.extend(outcome.map(|outcome| (run, outcome)));
            }
        }
        Ok(Some(results))
    }

    pub fn file(&self, run: Run, name: &str) -> PathBuf {
        self.folder.join(run.name()).join(name)
    }

    pub fn outcome(&self, run: Run) -> Option<&Outcome> {
        self.finished.iter().find(|(other, _)| *other == run).map(|(_, outcome)| outcome)
    }

    /// The finished runs of the paper's model at the first seed.
    pub fn modes(&self) -> impl Iterator<Item = (Run, &Outcome)> {
        let runs = MODES.into_iter().map(|mode| Run::paper(self.table, mode));
        runs.filter_map(|run| Some((run, self.outcome(run)?)))
    }

    /// Of the finished modes `among` these, the best on validation clips.
    pub fn best(&self, among: &[Location]) -> Option<Run> {
        let modes = self.modes().filter(|(run, _)| among.contains(&run.location));
        modes.min_by(|a, b| a.1.validation.total_cmp(&b.1.validation)).map(|(run, _)| run)
    }

    /// Until a location mode has finished, `ldc` stands in for the best.
    pub fn runs(&self, part: Part) -> Vec<Run> {
        part.runs(self.table, self.best(&MODES[1..]).map_or(Location::Ldc, |run| run.location))
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let read = || match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => anyhow::Ok(None),
        bytes => Ok(Some(serde_json::from_slice(&bytes?)?)),
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, |file| Ok(serde_json::to_writer_pretty(file, value)?))
}
