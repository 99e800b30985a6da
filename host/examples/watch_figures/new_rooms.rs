//! The score in new rooms before and after `adapt`, beside that in the rooms of training.

use std::borrow::Cow;

use anyhow::Result;
use locdep::clips::Split;
use locdep::dataset::{ClipOptions, Dataset};
use locdep::model::{Site, TrainedModel};
use locdep::scoring::{Scorer, score};
use locdep::watch::adapt;
use rayon::prelude::*;

const ROOMS: u64 = 8;
const LESSONS: usize = 1000;
const CLIPS_A_NEW_ROOM: usize = 400;
const CLIPS_IN_KNOWN_ROOMS: usize = 3200;

pub fn print(model: &TrainedModel, split: Split) -> Result<()> {
    let dataset = |layout, rooms| {
        let options = ClipOptions { context: Some(model.data.context), ..Default::default() };
        Dataset::of_scene(super::rooms(layout, rooms)?, options)
    };
    let known = score(model, &dataset(0, model.sites.len())?, split, CLIPS_IN_KNOWN_ROOMS)?;
    let (known, average) = (known.model.headline(), model.site(None)?);
    let first = if split == Split::Test { 1000 } else { 2000 };
    let scores = (first..first + ROOMS).into_par_iter().map(|layout| {
        let room = dataset(layout, 1)?;
        let bce = |site: &Site| {
            let scorer = Scorer::at(model, &room, vec![Cow::Borrowed(site)])?;
            anyhow::Ok(scorer.score(split, CLIPS_A_NEW_ROOM)?.model.headline())
        };
        Ok([bce(&average)?, bce(&adapt(model, &average, &room, LESSONS)?)?])
    });
    let mut means = [0.0; 2];
    for (layout, [before, after]) in (first..).zip(scores.collect::<Result<Vec<_>>>()?) {
        println!("room-{layout}: BCE {before:.2} before, {after:.2} after");
        means = [means[0] + before / ROOMS as f64, means[1] + after / ROOMS as f64];
    }
    println!("Known rooms: BCE {known:.2}");
    for (when, mean) in ["before", "after"].into_iter().zip(means) {
        println!("New rooms {when}: BCE {mean:.2}, {:+.1}%", 100.0 * (mean / known - 1.0));
    }
    Ok(())
}
