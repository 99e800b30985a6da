//! A scene or a recording, and how a trained model meets it.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use locdep_core::Shape;

use crate::clips::{ClipSource, Split};
use crate::dataset::{ClipOptions, Dataset, Part, Source, fingerprint};
use crate::frames::{Frames, value_range};
use crate::model::TrainedModel;
use crate::recordings::{Kind, Recording};
use crate::scenes::Scene;

/// What a command's `DATA` names.
pub enum Data {
    Scene(Scene),
    Recording(Box<Recording>),
}

impl Data {
    pub fn name(&self) -> &str {
        match self {
            Self::Scene(scene) => scene.name(),
            Self::Recording(recording) => &recording.name,
        }
    }

    pub fn shape(&self) -> Shape {
        match self {
            Self::Scene(scene) => scene.shape(),
            Self::Recording(recording) => recording.shape,
        }
    }

    /// Frames in a clip, or `None` for a long recording.
    pub fn clip_frames(&self) -> Option<usize> {
        match self {
            Self::Scene(scene) => Some(scene.frames()),
            Self::Recording(recording) => {
                (recording.kind == Kind::Clips).then(|| recording.sequences[0].len())
            }
        }
    }

    /// How many clips or separate recordings there are, or `None` for an endless scene.
    pub fn clip_count(&self) -> Option<usize> {
        match self {
            Self::Scene(_) => None,
            Self::Recording(recording) => Some(recording.sequences.len()),
        }
    }

    /// Frames in [`Data::clip`].
    pub fn frames_in(&self, index: usize) -> usize {
        self.clip_frames().unwrap_or_else(|| self.clip(index).0.len())
    }

    /// A scene's test clip or a recording's sequence, and the number of its site.
    pub fn clip(&self, index: usize) -> (Cow<'_, Frames>, usize) {
        match self {
            Self::Scene(scene) => {
                let (clip, site) = scene.clip(Split::Test, index as u64);
                (Cow::Owned(clip), site)
            }
            Self::Recording(recording) => (Cow::Borrowed(&recording.sequences[index]), 0),
        }
    }

    /// For each pixel, whether a scene's bars or `--mask` hide it.
    pub fn mask(&self) -> Option<Vec<bool>> {
        match self {
            Self::Scene(scene) => scene.mask(),
            Self::Recording(recording) => recording.mask.clone(),
        }
    }

    /// Refuses frames of another shape than a model's `frame`.
    pub fn check_fits(&self, frame: Shape) -> Result<()> {
        let (name, shape) = (self.name(), self.shape());
        ensure!(
            shape == frame,
            "{name} has frames of {shape}, but the model takes {frame}; \
             use a model trained on such data"
        );
        Ok(())
    }

    /// The clips on which to test `model`. What `options` leaves open follows the model. Of a
    /// recording that the model learned from, only the last fifth is taken.
    pub fn into_test_set(self, model: &TrainedModel, options: ClipOptions) -> Result<Dataset> {
        self.check_fits(model.network.frame())?;
        let [context, horizon] = self.clip_lengths(model, options.context, options.horizon);
        let loss = options.loss.or(Some(model.network.loss()));
        let options =
            ClipOptions { context: Some(context), horizon: Some(horizon), loss, ..options };
        let recording = match self {
            Self::Scene(scene) => return Dataset::of_scene(scene, options),
            Self::Recording(recording) => *recording,
        };
        let hash = fingerprint(&recording);
        let (part, scope) = if model.data.learned_whole.contains(&hash) {
            (Part::Split, "the model learned from its last fifth too, so its score is not held out")
        } else if model.data.fingerprints.contains(&hash) {
            (Part::Split, "the model learned from it, so only its last fifth is scored")
        } else {
            (Part::Test, "all of it is scored")
        };
        let site = recording.name.clone();
        let scope = format!("{site}: {scope}.");
        let mut dataset = Dataset::of_recordings(vec![Source { recording, site, part }], options)?;
        dataset.notes.insert(0, scope);
        Ok(dataset)
    }

    /// The context and the horizon. One that is not given is the model's, or fills up a clip.
    pub fn clip_lengths(
        &self,
        model: &TrainedModel,
        context: Option<usize>,
        horizon: Option<usize>,
    ) -> [usize; 2] {
        let own = [model.data.context, model.data.horizon];
        let Some(frames) = self.clip_frames() else {
            return [context.unwrap_or(own[0]), horizon.unwrap_or(own[1])];
        };
        let rest = |taken: usize| frames.saturating_sub(taken).max(1);
        let context = context.unwrap_or_else(|| match (self, horizon) {
            (Self::Scene(_), Some(horizon)) => rest(horizon),
            (Self::Scene(scene), None) if own[0] + own[1] != frames => scene.context(),
            _ => own[0].min(rest(horizon.unwrap_or(1))),
        });
        [context, horizon.unwrap_or(rest(context))]
    }
}

/// Black and white for a picture of `values`: their own range, since one hot frame elsewhere would
/// leave them dark, or `usual` if they are all alike.
pub(crate) fn display_range(values: &[f32], usual: [f32; 2]) -> [f32; 2] {
    value_range(values).filter(|[low, high]| low < high).unwrap_or(usual)
}
