//! Forecasts of clips or of a long recording, written as an array or as pictures.

use std::borrow::Cow;
use std::io::Write;

use anyhow::{Result, ensure};
use locdep_core::Stream;
use rayon::prelude::*;

use crate::data::{Data, display_range};
use crate::frames::{Frames, either_mask, hide};
use crate::model::{Forecaster, Site, TrainedModel};
use crate::report::{Comparison, FRAME_TIME, Picture, write_gif};
use crate::sequences::{FileKind, PICTURE_CLIPS, PICTURE_SIDE, check_picture, npy_of};

/// Clips of an endless scene in an array, unless the user says.
const SCENE_CLIPS: usize = 100;
/// Forecast values that wait in memory while threads work on several clips.
const BATCH_VALUES: usize = 1 << 24;
/// Forecast values that an animation holds in memory.
const MAX_ANIMATION_VALUES: usize = 1 << 28;
/// Input, forecast, truth and error.
const PANELS: usize = 4;

/// What to forecast. The model and the data decide what is left open.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// Frames shown, from the start. Of a long recording all are shown by default.
    pub context: Option<usize>,
    pub horizon: Option<usize>,
    /// Whether the one-step forecasts of the shown frames come first.
    pub all: bool,
    /// The most clips, from the first.
    pub clips: Option<usize>,
}

/// A checked [`Request`]. Each sequence of a long recording counts as a clip.
pub struct Prediction<'a> {
    forecaster: Forecaster<'a>,
    data: &'a Data,
    sites: &'a [Cow<'a, Site>],
    mask: Option<Vec<bool>>,
    kind: FileKind,
    all: bool,
    pub clips: usize,
    /// `None` where each sequence is shown to its end.
    pub context: Option<usize>,
    pub horizon: usize,
}

impl<'a> Prediction<'a> {
    /// `sites` has one of the model's sites for each of the data's.
    pub fn new(
        model: &'a TrainedModel,
        sites: &'a [Cow<'a, Site>],
        data: &'a Data,
        request: Request,
        kind: FileKind,
    ) -> Result<Self> {
        data.check_fits(model.network.frame())?;
        let lengths = data.clip_lengths(model, request.context, None);
        let context = request.context.or(data.clip_frames().map(|_| lengths[0]));
        let is_all_shown = data.clip_frames() == context;
        let usual = if is_all_shown { model.data.horizon } else { lengths[1] };
        let wanted = match kind {
            FileKind::Npy => data.clip_count().unwrap_or(SCENE_CLIPS),
            FileKind::Gif | FileKind::Png => PICTURE_CLIPS,
        };
        let prediction = Self {
            forecaster: Forecaster::new(model)?,
            mask: either_mask(model.mask(), data.mask()),
            clips: request.clips.unwrap_or(wanted).min(data.clip_count().unwrap_or(usize::MAX)),
            horizon: request.horizon.unwrap_or(usual),
            all: request.all,
            data,
            sites,
            kind,
            context,
        };
        prediction.check()?;
        Ok(prediction)
    }

    fn check(&self) -> Result<()> {
        let (name, shape) = (self.data.name(), self.data.shape());
        ensure!(
            self.clips > 0 && self.horizon > 0 && self.context != Some(0),
            "give at least 1 for --clips, --context and --horizon"
        );
        let distinct = if self.data.clip_frames().is_some() { 1 } else { self.clips };
        for index in 0..distinct {
            let (frames, context) = (self.data.frames_in(index), self.context_of(index));
            ensure!(
                context <= frames,
                "{name} has {frames} frames in a row, too few to show {context}; lower --context"
            );
            ensure!(
                !self.all || context == self.context_of(0),
                "the recordings in {name} differ in length, so --all needs a --context"
            );
        }
        let frames = self.drawn_context(0).saturating_add(self.horizon).saturating_mul(self.clips);
        match self.kind {
            FileKind::Npy => Ok(()),
            FileKind::Png => check_picture(frames.saturating_mul(PANELS), shape),
            FileKind::Gif => {
                ensure!(
                    frames.saturating_mul(shape.len()) <= MAX_ANIMATION_VALUES,
                    "{frames} frames of {shape} are too many for an animation; write a .npy file"
                );
                check_picture(self.clips.saturating_mul(PANELS), shape)
            }
        }
    }

    fn context_of(&self, index: usize) -> usize {
        self.context.unwrap_or_else(|| self.data.frames_in(index))
    }

    /// Shown frames in a picture: of a long recording only the last few, unless all are wanted.
    fn drawn_context(&self, index: usize) -> usize {
        let is_whole = self.all || self.data.clip_frames().is_some();
        let most = if is_whole { usize::MAX } else { self.forecaster.trained.data.context };
        self.context_of(index).min(most)
    }

    /// The first frame whose forecast an array holds.
    fn first_row(&self, index: usize) -> usize {
        if self.all { 1 } else { self.context_of(index) }
    }

    /// Hands `emit` the forecasts of a clip's frames from `first` on, which is at least 1.
    fn run(
        &self,
        index: usize,
        first: usize,
        mut emit: impl FnMut(&[f32]) -> Result<()>,
    ) -> Result<()> {
        let ((clip, site), context) = (self.data.clip(index), self.context_of(index));
        let mut arena = self.forecaster.arena()?;
        let mut stream = Stream::new(self.forecaster.at(&self.sites[site])?, &mut arena)?;
        let mut shown = vec![0.0; clip.shape.len()];
        for time in 0..context + self.horizon - 1 {
            let forecast = if time < context {
                shown.copy_from_slice(clip.frame(time));
                self.mask.iter().for_each(|mask| hide(&mut shown, clip.shape.channels, mask));
                stream.step(&shown)?
            } else {
                stream.run_free()
            };
            if time + 1 >= first {
                emit(forecast)?;
            }
        }
        Ok(())
    }

    fn collect(&self, index: usize, first: usize) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        self.run(index, first, |forecast| {
            values.extend_from_slice(forecast);
            Ok(())
        })?;
        Ok(values)
    }

    /// Writes the kind of file that the prediction was made for.
    pub fn write(&self, output: impl Write) -> Result<()> {
        let comparisons = || -> Result<Vec<_>> {
            (0..self.clips).into_par_iter().map(|index| self.comparison(index)).collect()
        };
        match self.kind {
            FileKind::Npy => self.write_npy(output),
            FileKind::Png => {
                let comparisons = comparisons()?;
                let strips = comparisons.iter().map(|clip| clip.filmstrip(PICTURE_SIDE / 2));
                Picture::grid(&strips.collect::<Vec<_>>(), 1).write_png(output)
            }
            FileKind::Gif => {
                let comparisons = comparisons()?;
                let mut rows: Vec<_> =
                    comparisons.iter().map(|clip| clip.animation(PICTURE_SIDE)).collect();
                let next_rows = || rows.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>();
                let pictures = std::iter::from_fn(next_rows).map(|rows| Picture::grid(&rows, 1));
                write_gif(output, pictures, FRAME_TIME)
            }
        }
    }

    fn write_npy(&self, output: impl Write) -> Result<()> {
        let (shape, rows) =
            (self.data.shape(), self.context_of(0) + self.horizon - self.first_row(0));
        let mut array = npy_of(output, &[self.clips, rows], shape)?;
        let batch = (BATCH_VALUES / shape.len() / rows).max(1);
        for start in (0..self.clips).step_by(batch) {
            if batch == 1 {
                self.run(start, self.first_row(start), |forecast| Ok(array.write(forecast)?))?;
                continue;
            }
            let indices = (start..self.clips.min(start + batch)).into_par_iter();
            let clips = indices.map(|index| self.collect(index, self.first_row(index)));
            clips.collect::<Result<Vec<_>>>()?.iter().try_for_each(|clip| array.write(clip))?;
        }
        Ok(array.finish()?)
    }

    /// A clip beside its forecast. The truth is unseen where the forecast outlasts the data.
    pub fn comparison(&self, index: usize) -> Result<Comparison> {
        let ((clip, _), context) = (self.data.clip(index), self.drawn_context(index));
        let (shape, start) = (clip.shape, self.context_of(index) - context);
        let end = start + context + self.horizon;
        let mut truth = Frames { shape, values: clip.span(start..end.min(clip.len())).to_vec() };
        truth.values.resize((end - start) * shape.len(), f32::NAN);
        Ok(Comparison {
            forecast: Frames { shape, values: self.collect(index, start + 1)? },
            range: display_range(&truth.values, self.forecaster.trained.data.range),
            mask: self.mask.clone(),
            truth,
            context,
        })
    }
}
