//! Models in which every parameter counts: no weight, bias, map or background is zero.

use anyhow::{Result, bail};
use locdep::model::{DataFacts, Site, TrainedModel, Wiring};
use locdep::recordings::Ingest;
use locdep_core::{Architecture, Location, Loss, Network, Pgp, Role, Shape, Spec, Vln, Warp};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Clone, Deserialize)]
pub struct Case {
    /// A built-in model, or `custom`.
    model: String,
    /// The sizes that differ from the model's defaults, by their names in a model file.
    sizes: Map<String, Value>,
    #[serde(flatten)]
    frame: Shape,
    location: Location,
    loss: Loss,
    /// Whether bars hide some pixels.
    masked: bool,
}

impl Case {
    pub fn network(&self) -> Result<(Wiring, Network)> {
        let Self { frame, location, loss, .. } = *self;
        let defaults = match &*self.model {
            "vln" => Architecture::Vln(Vln::PAPER),
            "pgp" => Architecture::Pgp(Pgp::PAPER),
            "warp" => Architecture::Warp(Warp::for_frame(frame)),
            "custom" => {
                return Ok((Wiring::Custom("custom".into()), crate::custom::network(frame, loss)?));
            }
            other => bail!("there is no model {other:?}; give vln, pgp, warp or custom"),
        };
        let mut sizes = serde_json::to_value(defaults)?;
        for (name, size) in &self.sizes {
            let Some(default) = sizes[&self.model].get_mut(name) else {
                bail!("{} has no size {name:?}", self.model);
            };
            default.clone_from(size);
        }
        let spec = Spec { architecture: serde_json::from_value(sizes)?, frame, location, loss };
        Ok((Wiring::BuiltIn(spec), spec.network()?))
    }

    pub fn model(&self) -> Result<TrainedModel> {
        let (wiring, network) = self.network()?;
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let mut uniform = || rng.random_range(-1.0..1.0);
        let mut weights = vec![0.0; network.weights_len()];
        network.initialise(&mut weights, &mut uniform)?;
        for tensor in network.tensors().filter(|tensor| !tensor.is_per_site()) {
            // With wider kernels, what `warp` feeds back can turn chaotic, and rounding then decides.
            let kernel_spread = 0.15 / (tensor.range.len() as f32).powf(1.0 / 3.0);
            for value in &mut weights[tensor.range] {
                *value = match tensor.role {
                    Role::Weight => *value + kernel_spread * uniform(),
                    // A strongly negative bias would hide errors in the sigmoid's flat tail. A
                    // positive one makes what `warp` feeds back behind the mask fade, not grow.
                    _ => value.max(-0.5) + 0.3 + 0.1 * uniform(),
                };
            }
        }
        let parameters = (0..network.site_len()).map(|_| 0.2 * uniform()).collect();

        let (scaling, range) = match self.loss {
            Loss::Bce => ([0.0, 1.0], [0.0, 1.0]),
            Loss::Mse => ([22.0, 8.0], [18.0, 30.0]),
        };
        let Shape { width, channels, .. } = self.frame;
        let is_hidden =
            |pixel: usize| self.masked && (pixel / width % 7 == 3 || pixel % width % 9 == 4);
        let mask = (0..self.frame.len()).map(|at| f32::from(is_hidden(at / channels)));
        Ok(TrainedModel {
            wiring,
            network,
            data: DataFacts {
                context: 4,
                horizon: 3,
                ingest: Ingest::plain(self.frame),
                units: String::new(),
                range,
                fingerprints: Vec::new(),
                learned_whole: Vec::new(),
            },
            weights,
            constants: scaling.into_iter().chain(mask).collect(),
            sites: vec![Site { name: "random".into(), parameters, alarm: None }],
        })
    }
}
