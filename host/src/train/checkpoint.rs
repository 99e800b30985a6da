//! Saving a run, and going on with it. `docs/training.md` specifies the file.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::optimiser::Counters;
use super::{Progress, Trainer};
use crate::archive::{Entry, Format, MAX_BYTES};
use crate::dataset::Clips;
use crate::model::DataFacts;

const FORMAT: Format =
    Format { name: "checkpoint", key: "locdep_checkpoint", version: 1, max_bytes: MAX_BYTES };
const PARAMETERS: [&str; 3] = ["parameters", "average", "kept"];

#[derive(Serialize, Deserialize)]
struct Description {
    /// What must be equal for a run to go on.
    settings: Value,
    progress: Progress,
    optimiser: Counters,
}

impl Progress {
    /// Whether training could have come here, and can go on without overflow.
    fn is_valid(&self) -> bool {
        let counts = [self.steps, self.clips, self.skipped, self.elapsed.as_secs()];
        self.kept < self.history.len()
            && self.history.iter().all(|sample| sample.clips <= self.clips)
            && counts.into_iter().all(|count| count < 1 << 60)
            && self.pending.1 < u32::MAX / 2
            && (0.0..=1.0).contains(&self.fraction)
            && self.failures < super::FAILURES_BEFORE_RECOVERY
            && self.recoveries <= super::MAX_RECOVERIES
    }
}

/// Read back from text, as a stored copy is, so that equal floats compare equal.
fn settings(trainer: &Trainer) -> Result<Value> {
    let dataset = trainer.dataset;
    let scene = if let Clips::Scene(scene) = &dataset.clips { Some(scene.name()) } else { None };
    // The range and the units only label results, and do not change training.
    let DataFacts { context, horizon, ingest, fingerprints, learned_whole, .. } = &dataset.facts;
    let facts = json!({
        "context": context, "horizon": horizon, "ingest": ingest, "fingerprints": fingerprints,
        "learned_whole": learned_whole,
    });
    let settings = json!({
        "data": { "scene": scene, "facts": facts, "sites": dataset.site_names, "scaling": dataset.scaling },
        "model": trainer.wiring,
        "recipe": trainer.recipe,
    });
    Ok(serde_json::from_str(&settings.to_string())?)
}

/// The first setting that both have and that differs, and its two values.
fn difference(name: &str, stored: &Value, given: &Value) -> Option<String> {
    match (stored, given) {
        (Value::Object(a), Value::Object(b)) if b.keys().any(|name| a.contains_key(name)) => {
            b.iter().find_map(|(name, given)| difference(name, a.get(name)?, given))
        }
        // Two variants of an enum.
        (Value::Object(a), Value::Object(b)) if a.len() == 1 && b.len() == 1 => {
            let (stored, given) = (a.keys().next()?, b.keys().next()?);
            Some(format!("its {name} was {stored}, and now it is {given}"))
        }
        _ if stored == given => None,
        _ if name == "learned_whole" => Some("one run has --test, and the other has not".into()),
        _ if name == "fingerprints" => Some("its recordings had other frames".into()),
        _ => Some(format!("its {name} was {}, and now it is {}", shown(stored), shown(given))),
    }
}

/// Settings are float32, and JSON has widened them.
fn shown(value: &Value) -> String {
    let float = value.as_f64().filter(|_| value.is_f64());
    float.map_or_else(|| value.to_string(), |float| (float as f32).to_string())
}

pub(super) fn write(trainer: &Trainer, path: &Path) -> Result<()> {
    let own = PARAMETERS.into_iter().zip([&trainer.parameters, &trainer.average, &trainer.kept]);
    let entries: Vec<Entry> = own
        .chain(trainer.optimiser.tensors())
        .map(|(name, values)| (name.to_owned(), vec![values.len()], &values[..]))
        .collect();
    // A state that has just gone wild is about to be abandoned; the last checkpoint is better.
    if entries.iter().any(|(.., values)| values.iter().any(|value| !value.is_finite())) {
        return Ok(());
    }
    let (progress, optimiser) = (trainer.progress.clone(), trainer.optimiser.counters.clone());
    FORMAT.write(path, &Description { settings: settings(trainer)?, progress, optimiser }, &entries)
}

pub(super) fn read(trainer: &mut Trainer, path: &Path) -> Result<()> {
    let given = settings(trainer)?;
    // A run on hundreds of recordings is larger than any model.
    let floats = trainer.optimiser.tensors().map(|(_, values)| values.len()).sum::<usize>()
        + PARAMETERS.len() * trainer.parameters.len();
    let format = Format { max_bytes: MAX_BYTES + (floats * size_of::<f32>()) as u64, ..FORMAT };
    format.read(path, |Description { settings, progress, optimiser }, tensors| {
        if let Some(difference) = difference("settings", &settings, &given) {
            bail!("{difference}; resume with the same data and settings, or start a new run");
        }
        let fits = progress.is_valid() && optimiser.fits(&trainer.optimiser.counters);
        ensure!(fits, "its counters are not valid");
        let own = PARAMETERS.into_iter().zip([
            &mut trainer.parameters,
            &mut trainer.average,
            &mut trainer.kept,
        ]);
        for (name, values) in own.chain(trainer.optimiser.tensors_mut()) {
            *values = tensors.get(name, &[values.len()])?;
        }
        (trainer.progress, trainer.optimiser.counters) = (progress, optimiser);
        Ok(())
    })
}
