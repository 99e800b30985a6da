//! What every export states about its site and its frames.

use locdep_core::Shape;
use serde::Serialize;

use crate::model::{DataFacts, Site, TrainedModel, Wiring};
use crate::recordings::{Crop, Size};

/// How to make the model's frames from the sensor's, and whose model it is.
#[derive(Clone, Debug, Serialize)]
pub struct Facts {
    /// A built-in model's name, or a custom network's.
    pub model: String,
    pub site: String,
    pub units: String,
    /// The least and the greatest value that the model was trained on.
    pub range: [f32; 2],
    /// The size of a frame as recorded.
    pub source: Size,
    /// The part of it that is kept, which may be all.
    pub crop: Crop,
    /// What that part is scaled to. Pictures are grey in one channel, and RGB in three.
    pub frame: Shape,
    /// One frame in this many is used.
    pub every: usize,
    /// What the sensor writes for an unseen value. The model takes NaN instead.
    pub no_data: Option<f32>,
    /// Whether the recordings were video or images, and not measurements.
    pub is_picture: bool,
}

impl Facts {
    pub fn of(model: &TrainedModel, site: &Site) -> Self {
        let DataFacts { ingest, units, range, .. } = &model.data;
        Self {
            model: match &model.wiring {
                Wiring::BuiltIn(spec) => spec.architecture.name().to_owned(),
                Wiring::Custom(name) => name.clone(),
            },
            site: site.name.clone(),
            units: units.clone(),
            range: *range,
            source: ingest.source,
            crop: ingest.window(),
            frame: ingest.shape,
            every: ingest.every.get(),
            no_data: ingest.no_data,
            is_picture: ingest.bits.is_some(),
        }
    }

    /// What firmware does to each of the sensor's frames, in order. It holds no text of a user's.
    pub fn steps(&self) -> Vec<String> {
        let Self { source, crop, every, frame, .. } = self;
        let mut steps = vec![match every {
            1 => format!("take every frame of {source}"),
            _ => format!("take one in {every} frames of {source}"),
        }];
        steps.extend(self.no_data.map(|value| format!("replace {value:?} by NaN")));
        match (self.is_picture, frame.channels) {
            (true, 1) => steps.push("make colour grey, as 0.299 R + 0.587 G + 0.114 B".into()),
            (true, 3) => steps.push("keep red, green and blue, in this order".into()),
            _ => {}
        }
        if crop.size != *source {
            steps.push(format!("crop to {} at column {} and row {}", crop.size, crop.x, crop.y));
        }
        if crop.size != Size::of(*frame) {
            steps.push(format!("scale to {}, averaging the seen values by area", Size::of(*frame)));
        }
        steps
    }

    /// The [`Facts::steps`] on one line.
    pub fn recipe(&self) -> String {
        self.steps().join("; ")
    }
}
