//! Finding faulty pixels, which would drown a scene's own changes in the loss and in the alarm.

use std::ops::RangeInclusive;

use itertools::Itertools;
use locdep_core::Shape;

use super::levels::quantile;

/// The most pixels that can be faulty: one in this many, or one.
const FAULTY_ONE_IN: usize = 50;

/// What lies within five ranges of a range. Anything else is a glitch.
pub fn tame([low, high]: [f32; 2]) -> RangeInclusive<f32> {
    low - 5.0 * (high - low)..=high + 5.0 * (high - low)
}

/// The pixels that jump more than once to values that are not [`tame`] for the rest of the frame.
/// Things in the scene move or take time to heat, so neither a pixel beside another such pixel
/// counts, nor one that gets there in steps.
pub(super) fn faulty_pixels(frames: &[&[f32]], shape: Shape) -> Vec<usize> {
    let mut ranges = vec![[f32::INFINITY, f32::NEG_INFINITY]; shape.len()];
    for frame in frames {
        for ([low, high], &value) in ranges.iter_mut().zip(*frame) {
            let value = if value.is_finite() { value } else { f32::NAN };
            (*low, *high) = (low.min(value), high.max(value));
        }
    }
    let spared = (shape.pixels() / FAULTY_ONE_IN).max(1) as f64 / shape.pixels() as f64;
    let low = quantile(ranges.iter().map(|[low, _]| *low), spared);
    let high = quantile(ranges.iter().map(|[_, high]| *high), 1.0 - spared);
    let Some((low, high)) = low.zip(high).filter(|(low, high)| low < high) else {
        return Vec::new();
    };
    let tame = tame([low, high]);
    let is_wild = |value: &f32| value.is_finite() && !tame.contains(value);
    let values = |pixel: usize| pixel * shape.channels..(pixel + 1) * shape.channels;
    let is_ever_wild = |pixel: &usize| ranges[values(*pixel)].as_flattened().iter().any(is_wild);
    let is_alone = |pixel: &usize| {
        let around = |at: usize, len: usize| at.saturating_sub(1)..len.min(at + 2);
        let (y, x) = (pixel / shape.width, pixel % shape.width);
        let rows = around(y, shape.height);
        let near = rows.flat_map(|y| around(x, shape.width).map(move |x| y * shape.width + x));
        near.filter(is_ever_wild).count() == 1
    };
    let near = low - (high - low)..=high + (high - low);
    let jumps_again = |pixel: &usize| {
        let reads = frames.iter().map(|frame| &frame[values(*pixel)]);
        let seen = reads.filter(|read| read.iter().all(|value| value.is_finite()));
        let jumps = seen.tuple_windows().filter(|(before, now)| {
            before.iter().all(|value| near.contains(value)) && now.iter().any(is_wild)
        });
        jumps.count() > 1
    };
    (0..shape.pixels()).filter(is_ever_wild).filter(is_alone).filter(jumps_again).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In 16×8 frames of values from 0 to 1, where `wild` puts 100.
    fn found(wild: impl Fn(usize, usize) -> bool) -> Vec<usize> {
        found_with(|time, at| wild(time, at).then_some(100.0))
    }

    fn found_with(odd: impl Fn(usize, usize) -> Option<f32>) -> Vec<usize> {
        let value = |time, at| odd(time, at).unwrap_or(((time + at) % 2) as f32);
        let frames =
            Vec::from_iter((0..60).map(|time| Vec::from_iter((0..128).map(|at| value(time, at)))));
        faulty_pixels(&Vec::from_iter(frames.iter().map(Vec::as_slice)), Shape::new(8, 16, 1))
    }

    #[test]
    fn only_lone_pixels_that_jump_again_and_again_are_faulty() {
        assert_eq!(found(|time, at| time % 9 == 4 && (at == 0 || at == 37)), [0, 37]);
        let once = found(|time, at| time >= 30 && at == 37);
        let moving = found(|time, at| at == 36 + time % 2);
        let whole_frames = found(|time, _| time % 9 == 4);
        assert!(once.is_empty() && moving.is_empty() && whole_frames.is_empty());
        let kettle = found_with(|time, at| (at == 37).then_some((time % 20) as f32));
        let dropouts = found_with(|time, at| (at == 37).then_some([100.0, f32::NAN][time % 2]));
        assert!(kettle.is_empty() && dropouts.is_empty());
    }
}
