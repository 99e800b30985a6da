//! The alarm on the desktop: calibrating it, showing it, and scoring it against labels.

mod adapt;
mod calibrate;
mod detection;
mod labels;
mod timeline;

use anyhow::{Context, Result};
use locdep_core::{Levels, Stream, Watcher};

use crate::model::{Forecaster, Site, TrainedModel};
pub use adapt::adapt;
pub use calibrate::calibrate;
pub use detection::{Detection, Detector, roc_auc};
pub use labels::Labels;
pub use timeline::surprise;

/// The frames after a reset in which `model` raises no alarm.
pub fn warm_up(model: &TrainedModel) -> u32 {
    model.data.context as u32
}

/// The core's view of a site's alarm levels.
pub fn levels(site: &Site) -> Result<Levels<'_>> {
    let alarm = site.alarm.as_ref().with_context(|| {
        format!(
            "the site {:?} has no alarm threshold; run `locdep adapt` on a normal recording of it",
            site.name
        )
    })?;
    Ok(Levels { noise: &alarm.noise, threshold: alarm.threshold })
}

/// A watcher of `site`, in a [`Forecaster::arena`].
pub fn watcher<'a>(
    forecaster: &'a Forecaster,
    site: &'a Site,
    arena: &'a mut [f32],
) -> Result<Watcher<'a>> {
    let stream = Stream::new(forecaster.at(site)?, arena)?;
    Ok(Watcher::new(stream, levels(site)?, warm_up(forecaster.trained))?)
}

/// Frames that `model` streams in about half a second on one core.
fn affordable_frames(model: &TrainedModel) -> usize {
    const MULTIPLY_ADDS: u64 = 12_000_000_000;
    // Scoring a value takes as long as this many multiply-adds of a convolution.
    const SCORING: u64 = 400;
    let work = model.network.macs() + SCORING * model.network.frame().len() as u64;
    (MULTIPLY_ADDS / work).clamp(32, 8000) as usize
}
