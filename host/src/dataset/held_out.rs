//! Choosing the stretch of a recording on which models are compared.

use std::ops::Range;

use crate::frames::{Frames, frame_difference};

/// A stretch is typical if its frames change within this factor of the usual amount.
const TOLERANCE: f64 = 1.5;

/// Moves `latest`, a range of the frames of all `sequences` in a row, back to the last stretch in
/// which a typical amount happens. On an empty street no model beats an untrained one, so
/// validating there would keep that.
pub(super) fn typical_stretch(sequences: &[Frames], latest: Range<usize>) -> Range<usize> {
    if latest.is_empty() {
        return latest;
    }
    let frames = sequences.iter().flat_map(|frames| (0..frames.len()).map(move |at| (frames, at)));
    let change = |(of, time): (&Frames, usize)| {
        frame_difference(of.frame(time), of.frame(time.saturating_sub(1)))
    };
    let changes: Vec<f64> = frames.take(latest.end).map(change).map(f64::from).collect();
    let mean =
        |range: Range<usize>| changes[range.clone()].iter().sum::<f64>() / range.len() as f64;
    // The first quarter may be a sensor warming up.
    let (first, len) = (latest.end / 4, latest.len());
    // With the largest changes capped here alone, a stretch that holds a glitch looks odd.
    let mut settled = changes[first..].to_vec();
    let rank = (settled.len() - 1) * 98 / 100;
    let cap = *settled.select_nth_unstable_by(rank, f64::total_cmp).1;
    let usual = settled.iter().map(|change| change.min(cap)).sum::<f64>() / settled.len() as f64;
    let oddness = |start: usize| (mean(start..start + len) / usual).ln().abs().max(TOLERANCE.ln());
    let starts = (first..=latest.start).rev().step_by(len.div_ceil(8));
    let start = starts.min_by(|&a, &b| oddness(a).total_cmp(&oddness(b))).unwrap_or(latest.start);
    start..start + len
}

#[cfg(test)]
mod tests {
    use locdep_core::Shape;

    use super::*;

    /// A pixel that blinks while `is_busy`.
    fn blinking(is_busy: impl Fn(usize) -> bool) -> [Frames; 1] {
        let values = (0..100).map(|time| f32::from(is_busy(time) && time % 2 == 1)).collect();
        [Frames { shape: Shape::new(1, 1, 1), values }]
    }

    #[test]
    fn a_steady_or_still_recording_is_validated_at_the_end() {
        assert_eq!(typical_stretch(&blinking(|_| true), 68..80), 68..80);
        assert_eq!(typical_stretch(&blinking(|_| false), 68..80), 68..80);
    }

    #[test]
    fn a_glitch_is_passed_over() {
        let mut frames = blinking(|_| true);
        frames[0].values[75] = 300.0;
        assert_eq!(typical_stretch(&frames, 68..80), 62..74);
    }

    #[test]
    fn a_quiet_end_is_passed_over() {
        assert_eq!(typical_stretch(&blinking(|time| time < 60), 68..80), 54..66);
    }
}
