//! The size and the values of some data, found in one pass and constant memory.

use anyhow::Result;
use locdep_core::Shape;
use serde::Serialize;

use crate::clips::{ClipSource, Split};
use crate::eval::significant;
use crate::frames::hide;
use crate::recordings::FrameStream;
use crate::report::Facts;
use crate::scenes::Scene;

/// What `inspect DATA --json` prints. Frames are as a model would see them.
#[derive(Debug, Serialize)]
pub struct Survey {
    /// In all sequences together.
    pub frames: usize,
    /// Clips, or separate recordings.
    pub sequences: usize,
    #[serde(flatten)]
    pub shape: Shape,
    /// NaN, or `null` in JSON, if nothing is seen.
    pub min: f32,
    pub max: f32,
    /// How many values are unseen.
    pub unseen: u64,
    pub units: String,
}

impl Survey {
    /// Reads `stream` to its end.
    pub fn of_stream(stream: &mut FrameStream) -> Result<Self> {
        let mut survey = Self::empty(stream.shape, &stream.units);
        while let Some(frame) = stream.next_frame()? {
            survey.sequences += usize::from(frame.starts_sequence);
            survey.add(frame.values);
        }
        Ok(survey)
    }

    /// The scene's first test clip, behind its bars.
    pub fn of_scene(scene: &Scene) -> Self {
        let shape = scene.shape();
        let (mut clip, _) = scene.clip(Split::Test, 0);
        scene.mask().iter().for_each(|mask| hide(&mut clip.values, shape.channels, mask));
        let mut survey = Self { sequences: 1, ..Self::empty(shape, Scene::UNITS) };
        clip.iter().for_each(|frame| survey.add(frame));
        survey
    }

    fn empty(shape: Shape, units: &str) -> Self {
        let units = units.to_owned();
        Self { frames: 0, sequences: 0, shape, min: f32::NAN, max: f32::NAN, unseen: 0, units }
    }

    fn add(&mut self, frame: &[f32]) {
        self.frames += 1;
        for &value in frame {
            // These two pass over NaN.
            (self.min, self.max) = (self.min.min(value), self.max.max(value));
            self.unseen += u64::from(value.is_nan());
        }
    }

    /// The same for people.
    pub fn facts(&self) -> Facts {
        let [min, max] = [self.min, self.max].map(|end| significant(end.into()));
        let share = self.unseen as f64 / (self.frames as f64 * self.shape.len() as f64);
        Facts::new("Data")
            .with("Frames", self.frames)
            .with("Clips or recordings", self.sequences)
            .with("Frame", self.shape)
            .with("Values", format!("{min} to {max} ({})", self.units))
            .with("Unseen values", format!("{} ({:.2}%)", self.unseen, 100.0 * share))
    }
}
