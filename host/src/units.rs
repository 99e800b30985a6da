//! Meeting data whose units are not those that a model learned.

use locdep_core::Loss;

use crate::data::Data;
use crate::frames::value_range;
use crate::model::TrainedModel;

const WHITE: f32 = 255.0;
/// A stream's units are doubted at this frame, by which a sensor has warmed up.
const SETTLED_FRAME: usize = 30;

/// Whether `model` takes brightness from 0 to 1, and `values` are bytes, as the standard Moving
/// MNIST file holds.
fn are_bytes<'a>(model: &TrainedModel, mut values: impl Iterator<Item = &'a f32> + Clone) -> bool {
    model.network.loss() == Loss::Bce
        && model.scaling() == [0.0, 1.0]
        && values.clone().any(|&value| value > 1.0)
        && values.all(|&value| value.is_nan() || value == f32::from(value as u8))
}

fn bytes_remark(name: &str) -> String {
    format!("{name}: taking its values from 0 to 255 as the model's brightness from 0 to 1.")
}

/// A remark if the values that the model sees of `frames` reach far beyond those that it knows.
fn doubt<'a>(
    model: &TrainedModel,
    name: &str,
    frames: impl Iterator<Item = &'a f32>,
) -> Option<String> {
    let hidden = model.constants[2..].iter().cycle();
    let values = frames.zip(hidden).filter(|(_, hidden)| **hidden < 0.5).map(|(value, _)| value);
    let ([low, high], [least, most]) = (value_range(values)?, model.data.range);
    (low < least - (most - least) || high > most + (most - least)).then(|| {
        format!(
            "{name}: its values run from {low} to {high}, but the model learned from {least} \
             to {most}; check the units."
        )
    })
}

impl Data {
    /// Lets a model of brightness work on bytes, by changing its scaling. Returns a remark if it
    /// did, or if the recording's values are far from those that the model knows.
    pub fn match_units(&self, model: &mut TrainedModel) -> Option<String> {
        let Self::Recording(recording) = self else { return None };
        let sequences = recording.sequences.iter();
        if !are_bytes(model, sequences.clone().flat_map(|frames| &frames.values)) {
            // The first quarter may be a sensor warming up.
            let settled = sequences.flat_map(|frames| frames.span(frames.len() / 4..frames.len()));
            return doubt(model, &recording.name, settled);
        }
        model.constants[1] = WHITE;
        let alarms = model.sites.iter_mut().flat_map(|site| &mut site.alarm);
        alarms.flat_map(|alarm| &mut alarm.noise).for_each(|noise| *noise *= WHITE);
        model.data.range = model.data.range.map(|end| WHITE * end);
        Some(bytes_remark(&recording.name))
    }
}

/// [`Data::match_units`] for frames as they arrive. Black is black in either unit, so the decision
/// can wait for the first bright frame.
pub struct LiveUnits<'a> {
    model: &'a TrainedModel,
    name: String,
    frames: usize,
    /// The latest frame as brightness, once frames are known to be bytes.
    brightness: Option<Vec<f32>>,
}

impl<'a> LiveUnits<'a> {
    pub fn new(model: &'a TrainedModel, name: &str) -> Self {
        Self { model, name: name.to_owned(), frames: 0, brightness: None }
    }

    /// `frame` in the model's units, and any remark on it.
    pub fn convert<'f>(&'f mut self, frame: &'f [f32]) -> (&'f [f32], Option<String>) {
        self.frames = self.frames.saturating_add(1);
        let is_new = self.brightness.is_none();
        if is_new && !are_bytes(self.model, frame.iter()) {
            let is_due = self.frames == SETTLED_FRAME;
            return (frame, is_due.then(|| doubt(self.model, &self.name, frame.iter())).flatten());
        }
        let brightness = self.brightness.get_or_insert_default();
        brightness.clear();
        brightness.extend(frame.iter().map(|byte| byte / WHITE));
        (brightness, is_new.then(|| bytes_remark(&self.name)))
    }
}
