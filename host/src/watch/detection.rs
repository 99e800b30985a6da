//! How well the alarm finds labelled frames, beside plain frame differencing.

use std::fmt;

use crate::frames::frame_difference;
use locdep_core::{Alarm, Reading};
use serde::Serialize;

/// The chance that a `positive` score is above a `negative` one, ties counting half.
pub fn roc_auc(positive: &[f32], negative: &[f32]) -> Option<f64> {
    let mut negative = negative.to_vec();
    negative.sort_by(f32::total_cmp);
    let halves = |&score: &f32| {
        let below = negative.partition_point(|&other| other < score);
        (below + negative.partition_point(|&other| other <= score)) as f64
    };
    let pairs = positive.len() as f64 * negative.len() as f64;
    (pairs > 0.0).then(|| positive.iter().map(halves).sum::<f64>() / (2.0 * pairs))
}

/// Collects the readings of labelled sequences. It keeps two floats for each scored frame.
#[derive(Default)]
pub struct Detector {
    /// Of normal frames, then of labelled ones.
    surprises: [Vec<f32>; 2],
    differences: [Vec<f32>; 2],
    previous: Vec<f32>,
    /// Of the event that is open: frames since its last alarm, and whether it is false so far.
    open: Option<(u32, bool)>,
    /// The number of the last label met in this sequence, and whether it was caught.
    label: Option<(usize, bool)>,
    detection: Detection,
}

/// What a [`Detector`] found. Frames without a score, as in a warm-up, are in no rate.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Detection {
    /// The ROC-AUC of the surprise over frames, if there are both labelled and normal ones.
    pub auc: Option<f64>,
    /// The same of [`frame_difference`].
    pub auc_frame_difference: Option<f64>,
    pub labelled_events: usize,
    /// Those with the alarm on in any of their frames.
    pub caught_events: usize,
    pub normal_frames: usize,
    pub normal_frames_with_alarm: usize,
    /// Events with no alarm in a labelled frame.
    pub false_events: usize,
    /// For each 10,000 normal frames.
    pub false_events_per_10000_frames: Option<f64>,
}

impl Detector {
    /// Call it before the first frame of each sequence.
    pub fn start_sequence(&mut self) {
        (self.open, self.label) = (None, None);
    }

    /// Counts a frame. `label` tells apart the labelled spans of a sequence.
    pub fn add(&mut self, frame: &[f32], reading: Reading, label: Option<usize>) {
        let (found, is_alarm) = (&mut self.detection, reading.is_alarm());
        if let Some(surprise) = reading.surprise {
            let class = usize::from(label.is_some());
            self.surprises[class].push(surprise.score);
            self.differences[class].push(frame_difference(frame, &self.previous));
        }
        frame.clone_into(&mut self.previous);

        if let Some(label) = label {
            let was_caught = self.label.filter(|last| last.0 == label).map(|last| last.1);
            found.labelled_events += usize::from(was_caught.is_none());
            found.caught_events += usize::from(is_alarm && was_caught != Some(true));
            self.label = Some((label, is_alarm || was_caught == Some(true)));
        }
        if is_alarm {
            found.normal_frames_with_alarm += usize::from(label.is_none());
            found.false_events += usize::from(self.open.is_none());
            let was_false = self.open.is_none_or(|(_, is_false)| is_false);
            found.false_events -= usize::from(was_false && label.is_some());
            self.open = Some((0, was_false && label.is_none()));
        } else {
            let older = self.open.map(|(quiet, is_false)| (quiet + 1, is_false));
            self.open = older.filter(|&(quiet, _)| quiet < Alarm::GAP);
        }
    }

    pub fn finish(self) -> Detection {
        let auc = |[normal, labelled]: &[Vec<f32>; 2]| roc_auc(labelled, normal);
        let normal_frames = self.surprises[0].len();
        let rate = 1e4 * self.detection.false_events as f64 / normal_frames as f64;
        Detection {
            auc: auc(&self.surprises),
            auc_frame_difference: auc(&self.differences),
            normal_frames,
            false_events_per_10000_frames: (normal_frames > 0).then_some(rate),
            ..self.detection
        }
    }
}

impl fmt::Display for Detection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.auc.zip(self.auc_frame_difference) {
            Some((own, plain)) => writeln!(f, "ROC-AUC {own:.3}; frame differencing {plain:.3}")?,
            None => writeln!(f, "No ROC-AUC: it needs scored frames with and without a label")?,
        }
        writeln!(f, "Caught {} of {} labelled events", self.caught_events, self.labelled_events)?;
        let (alarms, frames) = (self.normal_frames_with_alarm, self.normal_frames);
        write!(f, "Alarm on in {alarms} of {frames} normal frames")?;
        self.false_events_per_10000_frames.map_or(Ok(()), |rate| {
            write!(f, "\nFalse events: {}, or {rate:.1} for each 10,000 frames", self.false_events)
        })
    }
}

#[cfg(test)]
mod tests {
    use locdep_core::Surprise;

    use super::*;

    #[test]
    fn auc_counts_ties_as_half() {
        assert_eq!(roc_auc(&[2.0, 5.0], &[3.0, 1.0, 2.0, 0.0]), Some((2.5 + 4.0) / 8.0));
        assert_eq!(roc_auc(&[], &[1.0]), None);
    }

    #[test]
    fn an_event_is_false_unless_it_touches_a_label() {
        // Events: 2..=3 is false, 10..=13 reaches label 0, 30 is false; label 1 is missed.
        let (mut alarm, mut detector) = (Alarm::new(1), Detector::default());
        for frame in 0..41 {
            let score = if [2, 3, 10, 12, 13, 30].contains(&frame) { 9.0 } else { 1.0 };
            let reading = alarm.update(Some(Surprise { score, x: 0, y: 0 }), 5.0);
            let label = [12..15, 20..22].iter().position(|span| span.contains(&frame));
            detector.add(&[0.0, f32::NAN], reading, label);
        }
        let found = detector.finish();
        assert_eq!((found.labelled_events, found.caught_events, found.false_events), (2, 1, 2));
        assert_eq!((found.normal_frames, found.normal_frames_with_alarm), (35, 4));
        assert_eq!(found.auc_frame_difference, Some(0.5));
    }
}
