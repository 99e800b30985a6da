//! A model's layers, sizes and stored choices.

use locdep_core::layers::{Activation, LocationBias};
use locdep_core::{Loss, Network, Node, Op, Shape};
use serde::Serialize;

use crate::eval::significant;
use crate::footprint::Footprint;
use crate::model::{DataFacts, TrainedModel, Wiring};
use crate::report::Facts;

/// Site names that [`facts`] spells out.
const NAMED_SITES: usize = 4;

/// What `inspect MODEL --json` prints.
#[derive(Debug, Serialize)]
pub struct Description<'a> {
    pub wiring: &'a Wiring,
    #[serde(flatten)]
    pub frame: Shape,
    pub loss: Loss,
    /// The shared weights and one site's location biases.
    pub parameters: usize,
    pub location_parameters: usize,
    pub macs_per_frame: u64,
    #[serde(flatten)]
    pub footprint: Footprint,
    /// The offset and the scale.
    pub scaling: &'a [f32],
    pub sites: Vec<&'a str>,
    #[serde(flatten)]
    pub data: &'a DataFacts,
    pub layers: Vec<Layer>,
}

/// One node of a network.
#[derive(Debug, Serialize)]
pub struct Layer {
    pub name: &'static str,
    pub operation: String,
    pub output: Shape,
    /// Zero where an earlier layer of this name owns them.
    pub parameters: usize,
    pub macs: u64,
}

impl<'a> Description<'a> {
    pub fn of(model: &'a TrainedModel) -> Self {
        let network = &model.network;
        Self {
            wiring: &model.wiring,
            frame: network.frame(),
            loss: network.loss(),
            parameters: model.parameter_count(),
            location_parameters: network.location_len(),
            macs_per_frame: network.macs(),
            footprint: Footprint::of(network),
            scaling: &model.constants[..2],
            sites: model.sites.iter().map(|site| &site.name[..]).collect(),
            data: &model.data,
            layers: network.nodes().iter().map(|node| Layer::of(network, node)).collect(),
        }
    }
}

impl Layer {
    fn of(network: &Network, node: &Node) -> Self {
        let owned = network.conv_layer(node).filter(|_| !node.tied);
        Self {
            name: node.name,
            operation: operation(node),
            output: network.shape(node.output()),
            parameters: owned
                .map_or(0, |layer| layer.weights_len() + layer.conv.location.len(layer.output)),
            macs: network.node_macs(node),
        }
    }
}

fn operation(node: &Node) -> String {
    let mut parts = vec![match node.op {
        Op::Input => "scaled frame".to_owned(),
        Op::Seen => "seen pixels".to_owned(),
        Op::Occlude => "mask".to_owned(),
        Op::Coordinates => "ramps and mask".to_owned(),
        Op::Copy => "copy".to_owned(),
        Op::Conv { conv, transposed: false } => format!("{0}x{0} convolution", conv.kernel),
        Op::Conv { conv, transposed: true } => format!("{0}x{0} transposed", conv.kernel),
        Op::Pool(pooling) => format!("{} pooling", word(pooling)),
        Op::Pair(pair) => word(pair),
        Op::Lstm(_) => "LSTM cell".to_owned(),
        Op::Motion { reach, .. } => format!("motion of up to {reach}"),
        Op::Shift { reach, .. } => format!("shift by up to {reach}"),
        Op::Blend { .. } => "blend".to_owned(),
    }];
    if let Op::Conv { conv, .. } = node.op {
        parts.extend((conv.stride > 1).then(|| format!("stride {}", conv.stride)));
        parts.extend((conv.dilation > 1).then(|| format!("dilation {}", conv.dilation)));
        parts.extend((conv.location != LocationBias::None).then(|| "location".to_owned()));
    }
    parts.extend(node.residual.map(|_| "residual".to_owned()));
    parts.extend((!matches!(node.activation, Activation::Identity)).then(|| word(node.activation)));
    parts.join(", ")
}

/// The name of an enum's variant, in lower case.
fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// Such as "warp, location map".
pub(super) fn title(model: &TrainedModel) -> String {
    let spec = match &model.wiring {
        Wiring::BuiltIn(spec) => spec,
        Wiring::Custom(name) => return name.clone(),
    };
    format!("{}, location {}", spec.architecture.name(), spec.location.name())
}

/// Tables for people: the model, its data, and its needs on a device.
pub fn facts(model: &TrainedModel) -> Vec<Facts> {
    let Description { frame, loss, footprint, sites, data, .. } = Description::of(model);
    let network = &model.network;
    let sites = match sites.len().saturating_sub(NAMED_SITES) {
        0 => sites.join(", "),
        more => format!("{} and {more} more", sites[..NAMED_SITES].join(", ")),
    };
    let size = |bytes: usize| format!("{:.1} KiB", bytes as f64 / 1024.0);
    let [low, high] = data.range.map(|end| significant(end.into()));
    let hidden = model.mask().map_or(0, |mask| mask.iter().filter(|&&hidden| hidden).count());
    vec![
        Facts::new("Model")
            .with("Network", title(model))
            .with("Frame", frame)
            .with("Loss", word(loss).to_uppercase())
            .with("Parameters", model.parameter_count())
            .with("Of those, a site's own", network.location_len())
            .with("Sites", sites),
        Facts::new("Data")
            .with("Reads", &data.ingest)
            .with("Values", format!("{low} to {high} ({})", data.units))
            .with("Pixels always hidden", hidden)
            .with("Frames shown", data.context)
            .with("Frames forecast", data.horizon),
        Facts::new("On a device")
            .with("RAM", size(footprint.ram_bytes))
            .with("RAM to learn a site", size(footprint.adapt_ram_bytes))
            .with("Flash, without code", size(footprint.flash_bytes))
            .with("Multiply-adds a frame", network.macs()),
    ]
}
