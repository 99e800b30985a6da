//! Running a trained model at full speed.

use anyhow::Result;
use locdep_core::{Model, Room, Stream};

use super::{Site, TrainedModel};
use crate::floats::Floats;

/// A model with its weights prepared for the vector kernels. Threads share it; each needs an arena.
#[derive(Debug)]
pub struct Forecaster<'a> {
    pub trained: &'a TrainedModel,
    prepared: Floats,
}

impl<'a> Forecaster<'a> {
    pub fn new(trained: &'a TrainedModel) -> Result<Self> {
        let mut prepared = Floats::zeros(trained.network.prepared_len())?;
        trained.network.prepare(&trained.weights, &mut prepared)?;
        Ok(Self { trained, prepared })
    }

    /// The model at `site`.
    pub fn at<'s>(&'s self, site: &'s Site) -> Result<Model<'s>> {
        Ok(self.trained.at(site)?.with_prepared(&self.prepared)?)
    }

    /// What [`Model::with_prepared`] takes.
    pub fn prepared(&self) -> &[f32] {
        &self.prepared
    }

    /// Memory for one [`Stream`].
    pub fn arena(&self) -> Result<Floats> {
        Floats::zeros(self.trained.network.arena_len(Room::Ample))
    }

    /// From a reset, observes the frames `shown` and then runs free, until `forecasts` is full.
    /// Its frame `i` forecasts frame `i + 1`.
    pub fn forecast(
        &self,
        site: &Site,
        arena: &mut [f32],
        shown: &[f32],
        forecasts: &mut [f32],
    ) -> Result<()> {
        let len = self.trained.network.frame().len();
        let mut stream = Stream::new(self.at(site)?, arena)?;
        let mut shown = shown.chunks(len);
        for forecast in forecasts.chunks_exact_mut(len) {
            forecast.copy_from_slice(match shown.next() {
                Some(frame) => stream.step(frame)?,
                None => stream.run_free(),
            });
        }
        Ok(())
    }
}
