//! What there is to say and to show of a trained model: in its report, and in `inspect`.

mod activations;
mod description;
mod examples;
mod maps;

use anyhow::Result;

use crate::dataset::{Clips, Dataset};
use crate::eval::Evaluation;
use crate::model::TrainedModel;
use crate::report::Report;
use crate::scoring::Scorer;
pub use activations::{Activation, activation_sheet, activations};
pub use description::{Description, Layer, facts};
pub use examples::example;
pub use maps::location_maps;

/// All of a report that does not come from the training run or the alarm: the scores, example
/// forecasts from the test clips, the location maps, and the model's facts.
pub fn report(model: &TrainedModel, dataset: &Dataset, evaluation: Evaluation) -> Result<Report> {
    let scorer = Scorer::new(model, dataset)?;
    Ok(Report {
        title: match &dataset.clips {
            Clips::Scene(scene) => scene.name().to_owned(),
            Clips::Footage(_) => dataset.site_names.join(", "),
        },
        subtitle: description::title(model),
        facts: facts(model),
        examples: examples::liveliest(&scorer)?,
        location_maps: location_maps(model, dataset),
        evaluation: Some(evaluation),
        ..Report::default()
    })
}
