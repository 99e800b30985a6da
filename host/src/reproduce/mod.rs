//! The paper's two experiments, kept in a folder so that they can be stopped and go on.

mod experiments;
mod figures;
mod page;
mod plan;
mod results;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::clips::Split;
use crate::dataset::{ClipOptions, Dataset};
use crate::model::Wiring;
use crate::output::{check_writable, is_vacant};
use crate::scenes::{Scene, SceneOptions};
use crate::scoring::score;
use crate::train::{Ending, Trainer};
use experiments::MODES;
pub use experiments::{Part, Run, Table};
pub use page::{PAGE, write_page};
pub use plan::{Plan, Request};
use results::{CHECKPOINT, MODEL, OUTCOME, PLAN, Results, folder_of, write_json};
pub use results::{Outcome, Score};

/// One table, with its data and what has been done for it.
pub struct Study {
    root: PathBuf,
    dataset: Dataset,
    results: Results,
}

impl Study {
    /// Goes on with `table` under `root`, or times this machine and begins it. Refuses `parts` that
    /// cannot run yet.
    pub fn open(
        root: &Path,
        (table, parts): (Table, &[Part]),
        options: &SceneOptions,
        request: Request,
    ) -> Result<Self> {
        let is_ours = Table::ALL.iter().any(|&table| folder_of(root, table).is_dir());
        ensure!(
            is_ours || is_vacant(root),
            "{} holds other files; choose a new or empty --out",
            root.display()
        );
        let (stored, folder) = (Results::read(root, table)?, folder_of(root, table));
        let is_finished = |run| stored.as_ref().is_some_and(|done| done.outcome(run).is_some());
        let has_modes = [Part::None, Part::Ai, Part::Ldc, Part::Ldcai]
            .iter()
            .zip(MODES)
            .all(|(part, mode)| parts.contains(part) || is_finished(Run::paper(table, mode)));
        ensure!(
            has_modes || !parts.contains(&Part::Seeds),
            "the second seed goes to the best mode, so run --only none,ai,ldc,ldcai first"
        );
        let scene = Scene::named(table.scene(), options)?.context("there is no such scene")?;
        let dataset = Dataset::of_scene(scene, ClipOptions::default())?;
        create(&folder)?;
        check_writable(&root.join(PAGE))?;
        let results = match stored {
            Some(results) => results,
            None => {
                let plan = Plan::new(table, &dataset, request)?;
                write_json(&folder.join(PLAN), &plan)?;
                Results { table, folder, plan, finished: Vec::new() }
            }
        };
        let refusal = || format!("cannot go on with {}", results.folder.display());
        results.plan.check(request).with_context(refusal)?;
        Ok(Self { root: root.to_owned(), dataset, results })
    }

    pub fn table(&self) -> Table {
        self.results.table
    }

    pub fn plan(&self) -> &Plan {
        &self.results.plan
    }

    /// The runs of `part` that are not finished.
    pub fn pending(&self, part: Part) -> Vec<Run> {
        let runs = self.results.runs(part).into_iter();
        runs.filter(|&run| self.results.outcome(run).is_none()).collect()
    }

    /// Roughly how long `run` takes from its start, by a short trial.
    pub fn estimate(&self, run: Run) -> Result<Duration> {
        self.plan().estimate(run, &self.dataset)
    }

    /// Has `train` run a trainer, from its checkpoint if there is one, and save checkpoints to the
    /// given path. Then scores the model; `None` if training was interrupted.
    pub fn complete(
        &mut self,
        run: Run,
        train: impl FnOnce(&mut Trainer, &Path) -> Result<Ending>,
    ) -> Result<Option<Outcome>> {
        let Self { dataset, results, .. } = self;
        let files = [CHECKPOINT, MODEL, OUTCOME].map(|name| results.file(run, name));
        create(&results.folder.join(run.name()))?;
        files.iter().try_for_each(|file| check_writable(file))?;
        let [checkpoint, model_file, outcome_file] = files;

        let spec = run.spec(dataset);
        let network = spec.network()?;
        let recipe = run.recipe(&results.plan, &network, dataset);
        let mut trainer = Trainer::new(Wiring::BuiltIn(spec), &network, dataset, recipe)?;
        if checkpoint.try_exists()? {
            trainer.resume(&checkpoint)?;
        }
        if train(&mut trainer, &checkpoint)? == Ending::Interrupted {
            return Ok(None);
        }
        let (model, progress, clips) =
            (trainer.model(), trainer.progress(), results.plan.test_clips);
        model.save(&model_file)?;
        let test = score(&model, dataset, Split::Test, clips)?;
        let validation = score(&model, dataset, Split::Validation, clips.div_ceil(4))?;
        let outcome = Outcome {
            parameters: model.parameter_count(),
            clips: progress.clips,
            seconds: progress.elapsed.as_secs_f64(),
            bce: Score::causal(&test),
            bce_paper: Score::paper(&test),
            validation: validation.bce_paper.unwrap_or(validation.model.headline()),
            history: progress.history.clone(),
        };
        write_json(&outcome_file, &outcome)?;
        results.finished.push((run, outcome.clone()));
        Ok(Some(outcome))
    }

    /// Draws the table's figures from the models that are finished.
    pub fn draw(&self) -> Result<()> {
        figures::of(&self.results).iter().try_for_each(|figure| {
            let picture = figure.draw(&self.results, &self.dataset)?;
            crate::output::write_atomically(&self.root.join(figure.file), |to| {
                picture.write_png(to)
            })
        })
    }
}

fn create(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| {
        format!("cannot create the folder {}; choose another --out", folder.display())
    })
}
