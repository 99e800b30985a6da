//! The model file. `docs/models.md` specifies it.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use locdep_core::{Network, Shape, Tensor};
use serde::{Deserialize, Serialize};

use super::{AlarmLevels, DataFacts, Site, TrainedModel, Wiring};
use crate::archive::{Entry, Format, MAX_BYTES, Tensors};

const FORMAT: Format = Format { name: "model", key: "locdep", version: 1, max_bytes: MAX_BYTES };
const SCALING: &str = "input.scaling";
const MASK: &str = "input.mask";
const NOISE: &str = "alarm.noise";

#[derive(Serialize, Deserialize)]
struct Description {
    wiring: Wiring,
    data: DataFacts,
    sites: Vec<SiteDescription>,
}

#[derive(Serialize, Deserialize)]
struct SiteDescription {
    name: String,
    threshold: Option<f32>,
}

fn of_site(index: usize, name: impl std::fmt::Display) -> String {
    format!("sites.{index}.{name}")
}

fn dims(frame: Shape) -> Vec<usize> {
    vec![frame.height, frame.width, frame.channels]
}

impl TrainedModel {
    /// Writes the model atomically. Equal models give equal bytes.
    pub fn save(&self, path: &Path) -> Result<()> {
        let frame = dims(self.network.frame());
        let (scaling, mask) = self.constants.split_at(2);
        let mut entries: Vec<Entry> =
            vec![(SCALING.into(), vec![2], scaling), (MASK.into(), frame.clone(), mask)];
        let (own, shared): (Vec<_>, Vec<_>) = self.network.tensors().partition(Tensor::is_per_site);
        for tensor in shared {
            entries.push((tensor.to_string(), tensor.dims.to_vec(), &self.weights[tensor.range]));
        }
        let mut sites = Vec::new();
        for (index, Site { name, parameters, alarm }) in self.sites.iter().enumerate() {
            for tensor in &own {
                entries.push((
                    of_site(index, tensor),
                    tensor.dims.to_vec(),
                    &parameters[tensor.range.clone()],
                ));
            }
            entries.extend(
                alarm
                    .as_ref()
                    .map(|alarm| (of_site(index, NOISE), frame.clone(), &alarm.noise[..])),
            );
            sites.push(SiteDescription {
                name: name.clone(),
                threshold: alarm.as_ref().map(|alarm| alarm.threshold),
            });
        }
        let thresholds = sites.iter().filter_map(|site| site.threshold.as_ref());
        let mut numbers = entries
            .iter()
            .flat_map(|(.., values)| *values)
            .chain(thresholds)
            .chain(&self.data.range);
        ensure!(
            numbers.all(|value| value.is_finite()),
            "the model is not finite, so it was not saved"
        );
        FORMAT.write(
            path,
            &Description { wiring: self.wiring.clone(), data: self.data.clone(), sites },
            &entries,
        )
    }

    /// Reads a built-in model.
    pub fn load(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "{} is a folder; name the model.safetensors in it", path.display());
        FORMAT.read(path, |description: Description, tensors| match &description.wiring {
            Wiring::BuiltIn(spec) => unpack(spec.network()?, description, tensors),
            Wiring::Custom(name) => bail!(
                "it holds the custom network {name:?}; open it in the program that wires that, \
                 with TrainedModel::load_custom"
            ),
        })
    }

    /// Reads the parameters of `network`, which the caller has wired as it was when it was saved.
    pub fn load_custom(path: &Path, network: Network) -> Result<Self> {
        FORMAT.read(path, |description, tensors| unpack(network, description, tensors))
    }
}

/// Memory grows only by tensors that the file really holds, whatever sizes it declares.
fn unpack(
    network: Network,
    Description { wiring, data, sites }: Description,
    tensors: &Tensors,
) -> Result<TrainedModel> {
    let frame = dims(network.frame());
    let constants = [tensors.get(SCALING, &[2])?, tensors.get(MASK, &frame)?].concat();
    let (own, shared): (Vec<_>, Vec<_>) = network.tensors().partition(Tensor::is_per_site);
    // Tensors come in the order of their offsets.
    let join = |parts: &[Tensor], name: &dyn Fn(&Tensor) -> String| -> Result<Vec<f32>> {
        Ok(parts
            .iter()
            .map(|part| tensors.get(&name(part), &part.dims))
            .collect::<Result<Vec<_>>>()?
            .concat())
    };
    let weights = join(&shared, &Tensor::to_string)?;
    let sites =
        sites.into_iter().enumerate().map(|(index, SiteDescription { name, threshold })| {
            let alarm = threshold.map(|threshold| {
                anyhow::Ok(AlarmLevels {
                    noise: tensors.get(&of_site(index, NOISE), &frame)?,
                    threshold,
                })
            });
            Ok(Site {
                name,
                parameters: join(&own, &|part| of_site(index, part))?,
                alarm: alarm.transpose()?,
            })
        });
    let sites = sites.collect::<Result<Vec<_>>>()?;
    let per_site: usize =
        sites.iter().map(|site| own.len() + usize::from(site.alarm.is_some())).sum();
    ensure!(
        tensors.count() == 2 + shared.len() + per_site,
        "it has tensors that its network does not"
    );
    ensure!(!sites.is_empty(), "it has no site");
    ensure!(
        data.ingest.shape == network.frame(),
        "its frames are {} and {} at once",
        data.ingest.shape,
        network.frame()
    );
    crate::dataset::check_clip(data.context, data.horizon)?;
    let model = TrainedModel { wiring, network, data, weights, constants, sites };
    model.at(&model.sites[0])?;
    Ok(model)
}
