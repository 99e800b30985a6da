//! Planted events in the model's own rooms. Only the first frame that an event affects counts.

use anyhow::Result;
use locdep::clips::Split;
use locdep::frames::{Frames, frame_difference};
use locdep::model::{Forecaster, TrainedModel};
use locdep::scenes::{Event, Room};
use locdep::watch::{roc_auc, watcher};
use rayon::prelude::*;

const EVENTS_OF_A_KIND: usize = 512;
const NORMAL_SEQUENCES: usize = 512;
const NORMAL_FRAMES: usize = 40;
/// Above the sequences that calibration takes from the validation split.
const FIRST_INDEX: u64 = 1 << 20;

struct Scored {
    surprise: f32,
    difference: f32,
    is_alarm: bool,
}

pub fn print(model: &TrainedModel, split: Split) -> Result<()> {
    let (scene, forecaster) = (super::rooms(0, model.sites.len())?, Forecaster::new(model)?);
    // The scored frames of the `nth` sequence, which `draw` makes in its room.
    let score = |nth: usize, draw: &dyn Fn(&Room, u64) -> Frames| -> Result<Vec<Scored>> {
        let room = &scene.rooms()[nth % scene.rooms().len()];
        let (site, mut arena) = (model.site(Some(&room.name()))?, forecaster.arena()?);
        let mut watcher = watcher(&forecaster, &site, &mut arena)?;
        let (frames, mut scored) = (draw(room, FIRST_INDEX + nth as u64), Vec::new());
        for (time, frame) in frames.iter().enumerate() {
            let reading = watcher.step(frame)?;
            scored.extend(reading.surprise.map(|surprise| Scored {
                surprise: surprise.score,
                difference: frame_difference(frame, frames.frame(time - 1)),
                is_alarm: reading.is_alarm(),
            }));
        }
        Ok(scored)
    };
    let normal = (0..NORMAL_SEQUENCES)
        .into_par_iter()
        .map(|nth| score(nth, &|room, index| room.recording(split, index, NORMAL_FRAMES)));
    let normal: Vec<Scored> = normal.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

    println!("{:<8}{:>8}{:>20}{:>9}", "Event", "ROC-AUC", "Frame differencing", "Caught");
    let mut all = Vec::new();
    for (kind, event) in (1..).zip(Event::ALL) {
        let planted = (0..EVENTS_OF_A_KIND).into_par_iter().map(|nth| {
            let first = 5 + nth % 7;
            let draw = |room: &Room, index| {
                room.planted(event, split, index + kind * FIRST_INDEX, first, first + 1)
            };
            Ok(score(nth, &draw)?.pop())
        });
        let planted: Vec<_> = planted.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        print_row(&format!("{event:?}"), &planted, &normal);
        all.extend(planted);
    }
    print_row("All", &all, &normal);
    println!("Alarm on in {:.2}% of {} normal frames\n", percent_on(&normal), normal.len());
    Ok(())
}

fn print_row(name: &str, planted: &[Scored], normal: &[Scored]) {
    let auc = |score: fn(&Scored) -> f32| {
        let [planted, normal] = [planted, normal].map(|all| Vec::from_iter(all.iter().map(score)));
        roc_auc(&planted, &normal).unwrap_or(f64::NAN)
    };
    let [own, plain] = [auc(|frame| frame.surprise), auc(|frame| frame.difference)];
    println!("{name:<8}{own:>8.4}{plain:>20.3}{:>8.1}%", percent_on(planted));
}

fn percent_on(frames: &[Scored]) -> f64 {
    100.0 * frames.iter().filter(|frame| frame.is_alarm).count() as f64 / frames.len() as f64
}
