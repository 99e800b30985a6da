//! Example forecasts. They are chosen by how much the truth moves, never by how well they went.

use anyhow::Result;

use crate::clips::{ClipSource, Split};
use crate::data::display_range;
use crate::frames::{Frames, hide};
use crate::report::{Comparison, peaks};
use crate::scoring::Scorer;

const EXAMPLES: usize = 3;
/// Test clips to choose from, spread evenly over a recording.
const CANDIDATES: usize = 300;

/// Forecasts of test clips in which much moves. Those of an endless scene are its first that move.
pub(super) fn liveliest(scorer: &Scorer) -> Result<Vec<Comparison>> {
    choose(scorer.dataset.source()).into_iter().map(|index| example(scorer, index)).collect()
}

/// Test clip `index` beside its forecast.
pub fn example(scorer: &Scorer, index: u64) -> Result<Comparison> {
    let (source, facts) = (scorer.dataset.source(), &scorer.dataset.facts);
    let (shape, mut arena) = (source.shape(), scorer.forecaster.arena()?);
    let mut values = vec![0.0; source.frames() * shape.len()];
    let site = &scorer.sites[source.fill(Split::Test, index, &mut values)];
    let mut shown = values[..facts.context * shape.len()].to_vec();
    scorer.mask.iter().for_each(|mask| hide(&mut shown, shape.channels, mask));
    let mut forecast = Frames { shape, values: vec![0.0; values.len() - shape.len()] };
    scorer.forecaster.forecast(site, &mut arena, &shown, &mut forecast.values)?;
    let (range, truth) = (display_range(&values, facts.range), Frames { shape, values });
    Ok(Comparison { truth, forecast, context: facts.context, mask: scorer.mask.clone(), range })
}

fn choose(source: &dyn ClipSource) -> Vec<u64> {
    let mut clip = vec![0.0; source.frames() * source.shape().len()];
    let mut motion_of = |index: u64| {
        source.fill(Split::Test, index, &mut clip);
        motion(&clip, source.shape().len())
    };
    let Some(count) = source.count(Split::Test) else {
        return (0..CANDIDATES as u64).filter(|&at| motion_of(at) > 0.0).take(EXAMPLES).collect();
    };
    let step = count.div_ceil(CANDIDATES).max(1);
    let motions: Vec<f32> = (0..count as u64).step_by(step).map(motion_of).collect();
    // Clips of a long recording that start close together share their frames.
    let spacing = (source.frames() / step).min(motions.len() / (2 * EXAMPLES));
    let peaks = peaks(&motions, EXAMPLES, spacing);
    peaks.into_iter().map(|nth| (nth * step) as u64).collect()
}

/// The median over time of the squared change between frames, so that one glitch does not count.
fn motion(clip: &[f32], len: usize) -> f32 {
    let change = |(before, after): (&[f32], &[f32])| {
        let squares = before.iter().zip(after).map(|(before, after)| (after - before).powi(2));
        squares.filter(|square| square.is_finite()).sum::<f32>()
    };
    let mut changes: Vec<f32> = clip.chunks(len).zip(clip[len..].chunks(len)).map(change).collect();
    changes.sort_by(f32::total_cmp);
    changes[changes.len() / 2]
}

#[cfg(test)]
mod tests {
    use locdep_core::Shape;

    use super::*;

    /// One pixel that flickers in three stretches, and has one far larger glitch.
    struct Flicker;

    impl ClipSource for Flicker {
        fn shape(&self) -> Shape {
            Shape::new(1, 1, 1)
        }

        fn frames(&self) -> usize {
            8
        }

        fn count(&self, _: Split) -> Option<usize> {
            Some(200)
        }

        fn fill(&self, _: Split, index: u64, clip: &mut [f32]) -> usize {
            for (time, value) in (index..).zip(clip) {
                *value = match time {
                    20 => 1000.0,
                    50..58 | 100..108 | 150..158 => (time % 2 * (time / 50)) as f32,
                    _ => 0.0,
                };
            }
            0
        }
    }

    #[test]
    fn examples_are_separate_stretches_of_lasting_motion() {
        let chosen = choose(&Flicker);
        assert_eq!(chosen.len(), 3);
        for (clip, start) in chosen.into_iter().zip([150, 100, 50]) {
            assert!(clip.abs_diff(start) <= 4, "{clip}");
        }
    }
}
