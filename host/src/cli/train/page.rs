//! What a run says about itself, on the terminal and in its report.

use anyhow::Result;
use locdep::dataset::Dataset;
use locdep::eval::{Evaluation, significant};
use locdep::model::TrainedModel;
use locdep::report::{Facts, Plot, Report};
use locdep::train::{Budget, Ending, Progress, Recipe};
use locdep::{summary, watch};
use locdep_core::{Loss, Network, Spec};

/// A thousand, or as many as a large model scores in a few seconds.
pub fn test_clips(network: &Network, dataset: &Dataset) -> usize {
    let macs = network.macs() * dataset.source().frames() as u64;
    (200_000_000_000 / macs.max(1)).clamp(32, 1000) as usize
}

pub fn choices(spec: &Spec, network: &Network, dataset: &Dataset, recipe: &Recipe) -> String {
    let loss = match dataset.loss {
        Loss::Bce => "BCE in nats, summed over a frame".to_owned(),
        Loss::Mse => format!("MSE, a mean over pixels, in {} squared", dataset.facts.units),
    };
    let budget = match recipe.budget {
        Budget::Time(time) => humantime::format_duration(time).to_string(),
        Budget::Steps(steps) => format!("{steps} steps"),
    };
    let sites = match dataset.site_names.len() {
        1 => String::new(),
        count => format!(" at {count} sites"),
    };
    format!(
        "Training {} (location {}, {} parameters) on frames of {}{sites} for {budget}, at batch {} on {} threads.\n\
         Clips show {} frames and forecast {}. The loss is {loss}.",
        spec.architecture.name(),
        spec.location.name(),
        network.weights_len() + network.location_len(),
        spec.frame,
        recipe.batch,
        rayon::current_num_threads(),
        dataset.facts.context,
        dataset.facts.horizon,
    )
}

pub fn outcome(progress: &Progress, ending: Ending) -> String {
    let kept = progress.history[progress.kept];
    let early = if ending == Ending::StoppedEarly {
        " Stopped early: validation no longer improved."
    } else {
        ""
    };
    format!(
        "Saw {} clips in {:.1} s.{early} Keeping the model from clip {}, with a validation loss of {}.",
        progress.clips,
        progress.elapsed.as_secs_f32(),
        kept.clips,
        significant(kept.validation.into())
    )
}

pub fn report(
    title: &str,
    (progress, loss_plot, recipe): (&Progress, Plot, &Recipe),
    (model, dataset): (&TrainedModel, &Dataset),
    evaluation: Evaluation,
) -> Result<Report> {
    let mut report = summary::report(model, dataset, evaluation)?;
    report.surprise = watch::surprise(model, dataset)?;
    report.title = title.to_owned();
    report.loss = Some(loss_plot);
    report.facts.push(
        Facts::new("Training")
            .with("Time", format!("{:.0} s", progress.elapsed.as_secs_f32()))
            .with("Steps", progress.steps)
            .with("Clips seen", progress.clips)
            .with("Model kept from clip", progress.history[progress.kept].clips)
            .with("Batch", recipe.batch)
            .with("Peak learning rate", recipe.rate)
            .with("Seed", recipe.seed),
    );
    Ok(report)
}
