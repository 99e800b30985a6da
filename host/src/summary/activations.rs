//! What each layer computes for a frame.

use anyhow::{Context, Result};
use locdep_core::{Shape, Stream};

use crate::model::{Forecaster, Site, TrainedModel};
use crate::report::{Palette, Picture};

/// Channels of a layer that a sheet shows.
const MAX_CHANNELS: usize = 32;
const TILE_SIDE: usize = 64;

/// One layer's output.
#[derive(Clone, Debug)]
pub struct Activation {
    pub layer: &'static str,
    pub shape: Shape,
    /// `[height][width][channels]`.
    pub values: Vec<f32>,
}

/// Streams the frames `shown`, and returns every layer's output for the last, in running order.
pub fn activations(model: &TrainedModel, site: &Site, shown: &[f32]) -> Result<Vec<Activation>> {
    let forecaster = Forecaster::new(model)?;
    let mut arena = forecaster.arena()?;
    let mut stream = Stream::new(forecaster.at(site)?, &mut arena)?;
    let mut frames = shown.chunks(model.network.frame().len());
    let last = frames.next_back().context("activations need a frame to show")?;
    frames.try_for_each(|frame| stream.step(frame).map(drop))?;
    let mut layers = Vec::new();
    stream.step_visiting(last, &mut |node, values| {
        let shape = model.network.shape(node.output());
        layers.push(Activation { layer: node.name, shape, values: values.to_vec() });
    })?;
    Ok(layers)
}

impl Activation {
    /// A tile for each channel, magnified up to `side`, all on one diverging scale.
    pub fn tiles(&self, side: usize) -> Vec<Picture> {
        let palette = Palette::diverging_over(&self.values);
        let planes = Picture::of_channels(&self.values, self.shape, palette);
        planes.iter().map(|plane| plane.magnified_to(side)).collect()
    }
}

/// A row for each layer, of its first 32 channels.
pub fn activation_sheet(layers: &[Activation]) -> Picture {
    let sides = layers.iter().map(|layer| layer.shape.width.max(layer.shape.height));
    let largest = sides.max().unwrap_or(1);
    let row = |layer: &Activation| {
        let tiles = layer.tiles(TILE_SIDE.next_multiple_of(largest));
        Picture::row(&tiles[..tiles.len().min(MAX_CHANNELS)])
    };
    Picture::grid(&layers.iter().map(row).collect::<Vec<_>>(), 1)
}
