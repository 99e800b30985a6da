//! Scenes and recordings as clips to train on and to score, with what a model must know of them.

mod faults;
mod footage;
mod held_out;
mod levels;
mod sources;
mod variant;

use anyhow::{Result, ensure};
use locdep_core::Loss;

use crate::clips::ClipSource;
use crate::eval::Backgrounds;
use crate::model::DataFacts;
use crate::recordings::Ingest;
use crate::scenes::Scene;
pub(crate) use faults::tame;
pub use footage::{Footage, Part};
pub use sources::{Source, fingerprint};

/// The most frames in a clip.
pub const MAX_CLIP_FRAMES: usize = 1000;

/// Refuses a context and a horizon that make no clip.
pub fn check_clip(context: usize, horizon: usize) -> Result<()> {
    ensure!(
        context >= 1 && horizon >= 1 && context.saturating_add(horizon) <= MAX_CLIP_FRAMES,
        "a context of {context} and a horizon of {horizon} are refused; \
         give at least 1 of each and at most {MAX_CLIP_FRAMES} together"
    );
    Ok(())
}

/// What a user may choose about clips. The data decides what is left open.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClipOptions {
    pub context: Option<usize>,
    pub horizon: Option<usize>,
    pub loss: Option<Loss>,
    /// Whether to vary the training clips of long recordings; see `docs/training.md`.
    pub augment: bool,
}

/// Clips, their sites, and their scaling.
pub struct Dataset {
    pub clips: Clips,
    pub facts: DataFacts,
    pub loss: Loss,
    /// The value that becomes zero, and the interval that becomes one.
    pub scaling: [f32; 2],
    /// For each pixel, whether a fixed occluder hides it, or it is faulty.
    pub mask: Option<Vec<bool>>,
    pub site_names: Vec<String>,
    /// What each site usually looks like, in the data's units. Those beyond `site_names` belong
    /// to mirrored copies that exist only in training.
    pub backgrounds: Vec<Vec<f32>>,
    /// What was chosen or skipped, for the user.
    pub notes: Vec<String>,
}

/// Where a dataset's clips come from.
pub enum Clips {
    Scene(Scene),
    Footage(Footage),
}

impl Dataset {
    /// A generated scene. Its clips have a fixed length, which the context and horizon divide.
    pub fn of_scene(scene: Scene, options: ClipOptions) -> Result<Self> {
        let (frames, site_names) = (scene.frames(), scene.site_names());
        let by_horizon = options.horizon.map(|horizon| frames.saturating_sub(horizon));
        let context = options.context.or(by_horizon).unwrap_or(scene.context());
        let horizon = options.horizon.unwrap_or(frames.saturating_sub(context));
        ensure!(
            context >= 1 && horizon >= 1 && context.checked_add(horizon) == Some(frames),
            "clips of {} have {frames} frames; give a --context and a --horizon that add up to that",
            scene.name()
        );
        let means = Backgrounds::mean_frames(&scene, site_names.len());
        Ok(Self {
            facts: DataFacts {
                context,
                horizon,
                ingest: Ingest::plain(scene.shape()),
                units: Scene::UNITS.into(),
                range: [0.0, 1.0],
                fingerprints: Vec::new(),
                learned_whole: Vec::new(),
            },
            loss: options.loss.unwrap_or(Loss::Bce),
            scaling: [0.0, 1.0],
            mask: scene.mask(),
            backgrounds: (0..site_names.len()).map(|site| means.frame(site).to_vec()).collect(),
            site_names,
            notes: Vec::new(),
            clips: Clips::Scene(scene),
        })
    }

    pub fn source(&self) -> &dyn ClipSource {
        match &self.clips {
            Clips::Scene(scene) => scene,
            Clips::Footage(footage) => footage,
        }
    }
}
