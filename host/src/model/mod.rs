//! A trained model: its network, parameters and sites, and what it knows about its data.

mod file;
mod forecaster;

use std::borrow::Cow;

use anyhow::{Context, Result};
use locdep_core::{Model, Network, Parameters, Spec};
use serde::{Deserialize, Serialize};

use crate::recordings::Ingest;
pub use forecaster::Forecaster;

/// How to wire a model again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wiring {
    BuiltIn(Spec),
    /// A user's own network, by a name of their choice. Their program supplies the wiring.
    Custom(String),
}

/// What a model remembers about the data that it was trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataFacts {
    /// Frames shown in a training clip.
    pub context: usize,
    /// Frames forecast after those.
    pub horizon: usize,
    /// How recordings become frames.
    pub ingest: Ingest,
    pub units: String,
    /// The least and the greatest value of the data, in its units.
    pub range: [f32; 2],
    /// Hashes of the recordings that it learned from, so that scoring can skip what it has seen.
    pub fingerprints: Vec<String>,
    /// Those of them whose last fifth was not held out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub learned_whole: Vec<String>,
}

/// What a model has learned about one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub name: String,
    /// [`Network::site_len`] floats.
    pub parameters: Vec<f32>,
    /// `None` until the site is calibrated.
    pub alarm: Option<AlarmLevels>,
}

/// What counts as a surprise at a site.
#[derive(Clone, Debug, PartialEq)]
pub struct AlarmLevels {
    /// The usual size of each value's forecast error: one frame.
    pub noise: Vec<f32>,
    pub threshold: f32,
}

/// All that a model file holds.
#[derive(Clone, Debug)]
pub struct TrainedModel {
    pub wiring: Wiring,
    pub network: Network,
    pub data: DataFacts,
    /// [`Network::weights_len`] floats.
    pub weights: Vec<f32>,
    /// [`Network::constants_len`] floats.
    pub constants: Vec<f32>,
    /// At least one.
    pub sites: Vec<Site>,
}

impl TrainedModel {
    /// The name of the site that [`TrainedModel::site`] makes up from several.
    pub const AVERAGE_SITE: &str = "average";

    /// Trained floats: the shared weights and one site's location biases.
    pub fn parameter_count(&self) -> usize {
        self.network.weights_len() + self.network.location_len()
    }

    /// For each pixel, whether the fixed mask hides it.
    pub fn mask(&self) -> Option<Vec<bool>> {
        let hidden = self.constants[2..].iter().step_by(self.network.frame().channels);
        let mask: Vec<bool> = hidden.map(|&hidden| hidden > 0.5).collect();
        mask.contains(&true).then_some(mask)
    }

    /// The value that becomes zero, and the interval that becomes one.
    pub fn scaling(&self) -> [f32; 2] {
        [self.constants[0], self.constants[1]]
    }

    /// Adds the pixels of `mask` to the fixed mask.
    pub fn hide(&mut self, mask: &[bool]) {
        let pixels = self.constants[2..].chunks_exact_mut(self.network.frame().channels).zip(mask);
        pixels.filter(|(_, hidden)| **hidden).for_each(|(pixel, _)| pixel.fill(1.0));
    }

    /// The site called `name`. With no name it is the only site, or else the average of all,
    /// which is [`Cow::Owned`] and worth telling the user.
    pub fn site(&self, name: Option<&str>) -> Result<Cow<'_, Site>> {
        match (name, &self.sites[..]) {
            (Some(name), sites) => {
                let site = sites.iter().find(|site| site.name == name).with_context(|| {
                    let names: Vec<_> =
                        sites.iter().map(|site| format!("{:?}", site.name)).collect();
                    format!(
                        "the model has no site {name:?}; give --site one of {}",
                        names.join(", ")
                    )
                })?;
                Ok(Cow::Borrowed(site))
            }
            (None, [only]) => Ok(Cow::Borrowed(only)),
            (None, sites) => Ok(Cow::Owned(average(sites))),
        }
    }

    /// The core's view of this model at `site`, without the weights that [`Forecaster`] prepares.
    pub fn at<'a>(&'a self, site: &'a Site) -> Result<Model<'a>> {
        let Self { network, weights, constants, .. } = self;
        Ok(Model::new(network, Parameters { weights, site: &site.parameters, constants })?)
    }
}

fn average(sites: &[Site]) -> Site {
    let levels: Option<Vec<&AlarmLevels>> = sites.iter().map(|site| site.alarm.as_ref()).collect();
    Site {
        name: TrainedModel::AVERAGE_SITE.to_owned(),
        parameters: mean_of(sites.iter().map(|site| &site.parameters[..])),
        alarm: levels.map(|levels| AlarmLevels {
            noise: mean_of(levels.iter().map(|level| &level.noise[..])),
            threshold: levels.iter().map(|level| level.threshold).sum::<f32>()
                / levels.len() as f32,
        }),
    }
}

fn mean_of<'a>(rows: impl ExactSizeIterator<Item = &'a [f32]>) -> Vec<f32> {
    let (share, mut mean) = (1.0 / rows.len() as f32, Vec::new());
    for row in rows {
        mean.resize(row.len(), 0.0);
        mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += share * value);
    }
    mean
}
