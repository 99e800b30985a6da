//! Learned location parameters as pictures.

use locdep_core::Shape;
use locdep_core::layers::LocationBias;

use crate::dataset::{Clips, Dataset};
use crate::frames::{Frames, value_range};
use crate::model::TrainedModel;
use crate::report::{LocationMap, Palette, Picture};

/// Sites whose maps are drawn.
const MAX_SITES: usize = 4;

/// The location biases of the first few sites that `model` shares with `dataset`, each beside the
/// true room or the site's background.
pub fn location_maps(model: &TrainedModel, dataset: &Dataset) -> Vec<LocationMap> {
    let network = &model.network;
    let shared = dataset.site_names.iter().enumerate().filter_map(|(number, name)| {
        Some((number, model.sites.iter().find(|site| site.name == *name)?))
    });
    let mut maps = Vec::new();
    for (number, site) in shared.take(MAX_SITES) {
        for node in network.nodes().iter().filter(|node| !node.tied) {
            let Some(layer) = network.conv_layer(node) else { continue };
            let (bias, grid) = (layer.conv.location, layer.output);
            let own = &site.parameters[node.location_offset()..][..bias.len(grid)];
            let (shape, values) = match bias {
                LocationBias::None => continue,
                LocationBias::PerChannel => (grid, own.to_vec()),
                LocationBias::Maps | LocationBias::MapsAndRamps => sum_of_maps(grid, own),
            };
            let name = format!("{}, layer {}", site.name, node.name);
            let reference = Some(reference(dataset, number));
            maps.push(LocationMap { name, shape, values, reference });
        }
    }
    maps
}

/// The paper's two maps are always added, so only their sum means anything.
fn sum_of_maps(grid: Shape, maps: &[f32]) -> (Shape, Vec<f32>) {
    let (first, second) = maps.split_at(grid.pixels());
    (grid.with_channels(1), first.iter().zip(second).map(|(a, b)| a + b).collect())
}

fn reference(dataset: &Dataset, site: usize) -> (String, Picture) {
    let usual =
        || Frames { shape: dataset.source().shape(), values: dataset.backgrounds[site].clone() };
    let (caption, frame) = match &dataset.clips {
        Clips::Scene(scene) => match scene.rooms().get(site) {
            Some(room) => ("The true room, which the model never sees", room.picture()),
            None => ("The mean frame", usual()),
        },
        Clips::Footage(_) => ("The background", usual()),
    };
    let [low, high] = value_range(&frame.values).unwrap_or_default();
    let picture = Picture::of(&frame.values, frame.shape, Palette::Natural { low, high });
    (caption.to_owned(), picture.tinted(dataset.mask.as_deref().unwrap_or_default()))
}
