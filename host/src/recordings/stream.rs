//! A recording a frame at a time, as a model sees it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use locdep_core::Shape;

use super::resample::Resampler;
use super::source::{self, Notes, Request, Source, Step, Units};
use super::{Ingest, Kind, ReadOptions, Size};
use crate::frames::hide;

/// One frame of a [`FrameStream`].
#[derive(Clone, Copy, Debug)]
pub struct StreamFrame<'a> {
    /// `[height][width][channels]`, finite or NaN.
    pub values: &'a [f32],
    /// Whether a sequence begins here, so that a model's state must be reset.
    pub starts_sequence: bool,
    /// The number of the sequence, from 0.
    pub sequence: usize,
    pub sequence_name: &'a str,
    /// The number of the frame in its sequence as recorded, from 0: it rises by the frame step.
    pub source_frame: usize,
}

/// An open recording. The public fields mean what those of [`Recording`](super::Recording) do.
pub struct FrameStream {
    pub name: String,
    pub shape: Shape,
    pub kind: Kind,
    pub ingest: Ingest,
    pub mask: Option<Vec<bool>>,
    pub units: String,
    notes: Notes,
    source: Source,
    /// Absent when frames keep their size.
    resampler: Option<Resampler>,
    full: Vec<f32>,
    scaled: Vec<f32>,
    sequence_name: String,
    sequences: usize,
    /// Frames read from this sequence, skipped ones included.
    position: usize,
    noted_infinity: bool,
    ended: bool,
}

impl FrameStream {
    pub(super) fn open(
        path: &Path,
        options: &ReadOptions,
        stored: Option<&Ingest>,
        live: bool,
    ) -> Result<Self> {
        let shown = if path == Path::new("-") { Path::new("stdin") } else { path };
        let name = shown.display().to_string();
        let request = Request { options: options.clone(), stored: stored.cloned(), live };
        let mut notes = Notes::new();
        let source = source::open(path, &request, &mut notes).context(name.clone())?;
        let found = &source.description;
        let ingest = Ingest::resolve(found, &request).context(name.clone())?;
        let (shape, units) = (ingest.shape, found.units.name(found.shape.channels));
        notes.push(format!("{ingest}, in {units}"));
        let resampler = (ingest.crop.is_some() || shape != found.shape)
            .then(|| Resampler::new(found.shape, ingest.window(), Size::of(shape)));
        Ok(Self {
            name,
            shape,
            kind: found.kind,
            mask: ingest.mask(),
            ingest,
            units,
            notes,
            resampler,
            full: vec![0.0; found.shape.len()],
            scaled: vec![0.0; shape.len()],
            source,
            sequence_name: source::short_name(shown),
            sequences: 0,
            position: 0,
            noted_infinity: false,
            ended: false,
        })
    }

    /// The next frame, or `None` at the end. A recording with no frame at all is an error.
    pub fn next_frame(&mut self) -> Result<Option<StreamFrame<'_>>> {
        if !self.advance().with_context(|| self.name.clone())? {
            return Ok(None);
        }
        self.mark_unseen();
        let values = match &mut self.resampler {
            Some(resampler) => {
                resampler.apply(&self.full, &mut self.scaled);
                &mut self.scaled
            }
            None => &mut self.full,
        };
        self.mask.iter().for_each(|mask| hide(values, self.shape.channels, mask));
        Ok(Some(StreamFrame {
            values,
            starts_sequence: self.position == 1,
            sequence: self.sequences - 1,
            sequence_name: &self.sequence_name,
            source_frame: self.position - 1,
        }))
    }

    /// What was chosen or skipped since the last call, for stderr. Reading may add more.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    /// Sequences and the frames that each will give, where the format states them.
    pub(super) fn extent(&self) -> Option<(usize, usize)> {
        let (sequences, frames) = self.source.description.extent?;
        Some((sequences, frames.div_ceil(self.ingest.every.get())))
    }

    /// Reads up to the next frame that the frame step keeps.
    fn advance(&mut self) -> Result<bool> {
        while !self.ended {
            match self.source.reader.next(&mut self.full, &mut self.notes)? {
                Step::Frame => {}
                Step::Start(name) => (self.sequence_name, self.position) = (name, 0),
                Step::End => break,
            }
            self.sequences += usize::from(self.position == 0);
            self.position += 1;
            if (self.position - 1) % self.ingest.every == 0 {
                return Ok(true);
            }
        }
        self.ended = true;
        ensure!(self.sequences > 0, "it holds no whole frame; check how it was recorded");
        Ok(false)
    }

    /// Turns the no-data value and infinities into NaN, before they can be averaged in.
    fn mark_unseen(&mut self) {
        let is_picture = self.source.description.units != Units::Sensor;
        if let Some(no_data) = self.ingest.no_data {
            // Pure red is a colour, not a missing green: a picture's channels must all match.
            let group = if is_picture { self.shape.channels } else { 1 };
            for values in self.full.chunks_exact_mut(group) {
                if values.iter().all(|&value| value == no_data) {
                    values.fill(f32::NAN);
                }
            }
        }
        if is_picture {
            return;
        }
        for value in self.full.iter_mut().filter(|value| value.is_infinite()) {
            *value = f32::NAN;
            if !std::mem::replace(&mut self.noted_infinity, true) {
                let frame = self.position - 1;
                self.notes.push(format!("infinite values count as unseen, first in frame {frame}"));
            }
        }
    }
}
