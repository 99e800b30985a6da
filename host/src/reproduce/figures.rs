//! The paper's Figures 3, 4 and 5. Clips are chosen by their truth, never by how well they went.

use anyhow::{Context, Result};
use locdep_core::{Location, Shape};

use super::experiments::{Run, Table};
use super::results::{MODEL, Results};
use crate::clips::{ClipSource, Split};
use crate::dataset::Dataset;
use crate::model::TrainedModel;
use crate::report::{Palette, Picture};
use crate::scoring::Scorer;
use crate::summary::{Activation, activations, example, location_maps};

/// Pixels between the border and the invisible walls, in both scenes.
const MARGIN: usize = 10;
/// Pixels a frame at which a bounce is plain to see.
const BRISK: f32 = 3.0;
const SEARCHED_CLIPS: u64 = 1000;
const GREY: Palette = Palette::Natural { low: 0.0, high: 1.0 };
/// The layers of `vln` that Figure 4 shows.
const LAYERS: [&str; 2] = ["hidden1", "encoder1"];
const TILES_A_ROW: usize = 14;
const TILE_SIDE: usize = 64;
const BLOCK_GAP: u32 = 16;
const MAP_SIDE: usize = 256;

pub(super) struct Figure {
    pub file: &'static str,
    pub caption: String,
    subject: Subject,
    runs: Vec<Run>,
}

enum Subject {
    Forecasts,
    Activations,
    Maps,
}

/// The figures that the finished runs allow.
pub(super) fn of(results: &Results) -> Vec<Figure> {
    let modes: Vec<Run> = results.modes().map(|(run, _)| run).collect();
    let learned = [Location::Ldc, Location::Ldcai];
    let with_maps: Vec<Run> =
        modes.iter().copied().filter(|run| learned.contains(&run.location)).collect();
    let plain = modes.iter().copied().filter(|run| run.location == Location::None);
    let contrasted: Vec<Run> = plain.chain(results.best(&learned)).collect();
    let names = |runs: &[Run]| runs.iter().map(|run| run.name()).collect::<Vec<_>>().join(", ");
    let forecasts = |number: u8, file| Figure {
        file,
        caption: format!(
            "Figure {number}: the first test clip with a brisk bounce just after the frames shown, \
             time to the right. From the top: the input, teal where unseen; the forecasts of {}; \
             the truth. The teal outline marks the invisible walls.",
            names(&modes)
        ),
        subject: Subject::Forecasts,
        runs: modes.clone(),
    };
    let maps = |file| Figure {
        file,
        caption: format!(
            "The mean frame with the bars, then the learned location maps of {}: red is positive \
             and blue negative. A layer's two maps are drawn as their sum.",
            names(&with_maps)
        ),
        subject: Subject::Maps,
        runs: with_maps.clone(),
    };
    let mut figures = match results.table {
        Table::Balls => vec![forecasts(5, "figure5.png"), maps("figure5-maps.png")],
        Table::Digits => {
            let caption = format!(
                "Figure 4: activations at the last frame shown in Figure 3, a tile for each channel. \
                 For each of {}: a block for the ConvLSTM, then one for the encoder.",
                names(&contrasted)
            );
            let subject = Subject::Activations;
            let layers = Figure { file: "figure4.png", caption, subject, runs: contrasted };
            vec![forecasts(3, "figure3.png"), layers, maps("figure4-maps.png")]
        }
    };
    figures.retain(|figure| !figure.runs.is_empty());
    figures
}

impl Figure {
    pub fn draw(&self, results: &Results, dataset: &Dataset) -> Result<Picture> {
        let models = self.runs.iter().map(|&run| TrainedModel::load(&results.file(run, MODEL)));
        let models = models.collect::<Result<Vec<_>>>()?;
        let clip = first_bounce(dataset.source(), dataset.facts.context);
        match self.subject {
            Subject::Forecasts => forecasts(&models, dataset, clip),
            Subject::Activations => layers(&models, dataset, clip),
            Subject::Maps => Ok(maps(&models, dataset)),
        }
    }
}

fn forecasts(models: &[TrainedModel], dataset: &Dataset, clip: u64) -> Result<Picture> {
    let examples = models.iter().map(|model| example(&Scorer::new(model, dataset)?, clip));
    let examples = examples.collect::<Result<Vec<_>>>()?;
    let first = examples.first().context("no model is finished")?;
    let (truth, shape) = (&first.truth, first.truth.shape);
    let (unseen, walls) = (vec![f32::NAN; shape.len()], walls(shape));
    let walled = |frame| Picture::of(frame, shape, GREY).tinted(&walls);
    let mut tiles: Vec<Picture> = (0..truth.len())
        .map(|time| first.input(time))
        .map(|input| Picture::of(&input, shape, GREY))
        .collect();
    for example in &examples {
        tiles.push(Picture::of(&unseen, shape, GREY));
        tiles.extend(example.forecast.iter().map(walled));
    }
    tiles.extend(truth.iter().map(walled));
    Ok(Picture::grid(&tiles, truth.len()))
}

fn layers(models: &[TrainedModel], dataset: &Dataset, clip: u64) -> Result<Picture> {
    let mut blocks = Vec::new();
    for model in models {
        let example = example(&Scorer::new(model, dataset)?, clip)?;
        let all = activations(model, &model.sites[0], example.truth.span(0..example.context))?;
        for name in LAYERS {
            let layer = all.iter().find(|layer| layer.layer == name);
            let layer: &Activation = layer.with_context(|| format!("vln has no layer {name}"))?;
            blocks.push(Picture::grid(&layer.tiles(TILE_SIDE), TILES_A_ROW).spaced(BLOCK_GAP));
        }
    }
    Ok(Picture::grid(&blocks, 1))
}

fn maps(models: &[TrainedModel], dataset: &Dataset) -> Picture {
    let maps: Vec<_> = models.iter().flat_map(|model| location_maps(model, dataset)).collect();
    let reference = maps.iter().find_map(|map| Some(map.reference.clone()?.1));
    let drawn = maps
        .iter()
        .map(|map| Picture::of(&map.values, map.shape, Palette::diverging_over(&map.values)));
    let side = MAP_SIDE.min(1000 / (maps.len() + 1));
    Picture::row(&Vec::from_iter(
        reference.into_iter().chain(drawn).map(|map| map.magnified_to(side)),
    ))
}

/// The pixels just outside the arena.
fn walls(Shape { height, width, .. }: Shape) -> Vec<bool> {
    let inset = |at: usize, side: usize| at.min(side - 1 - at);
    let is_wall = |at: usize| inset(at / width, height).min(inset(at % width, width)) == MARGIN - 1;
    (0..height * width).map(is_wall).collect()
}

/// The first test clip whose object moves briskly along an axis in the last frames shown, and
/// briskly back by the second or third frame after them.
fn first_bounce(source: &dyn ClipSource, context: usize) -> u64 {
    let shape = source.shape();
    let mut clip = vec![0.0; source.frames() * shape.len()];
    let bounces = |&index: &u64| {
        source.fill(Split::Test, index, &mut clip);
        let path: Vec<_> =
            clip.chunks(shape.len()).map(|frame| centre(frame, shape.width)).collect();
        (0..2).any(|axis| {
            let speed = |time: usize| path[time][axis] - path[time - 1][axis];
            let (before, after) = (speed(context), speed(context + 2));
            let is_steady = (1..context).all(|time| (speed(time) - before).abs() < 0.5);
            is_steady && before * after < 0.0 && before.abs().min(after.abs()) >= BRISK
        })
    };
    (0..SEARCHED_CLIPS).find(bounces).unwrap_or(0)
}

/// The row and column of a frame's centre of brightness.
fn centre(frame: &[f32], width: usize) -> [f32; 2] {
    let moment = |place: &dyn Fn(usize) -> usize| {
        frame.iter().enumerate().map(|(at, value)| place(at) as f32 * value).sum::<f32>()
    };
    [moment(&|at| at / width), moment(&|at| at % width)]
        .map(|moment| moment / frame.iter().sum::<f32>())
}
