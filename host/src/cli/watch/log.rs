//! What `watch` prints.

use anyhow::Result;
use locdep::recordings::StreamFrame;
use locdep::watch::{Detector, Labels};
use locdep_core::{AlarmEvent, Reading, Status, Watcher};
use serde::Serialize;

use crate::cli::print::{escaped, note, print, print_json};

/// One frame's line.
#[derive(Serialize)]
struct Line<'a> {
    frame: usize,
    /// Zero where `status` says that the frame has no score.
    surprise: f32,
    alarm: bool,
    x: Option<u16>,
    y: Option<u16>,
    status: &'static str,
    recording: &'a str,
}

/// Prints frames and events, and compares them with any labels.
pub struct Log {
    json: bool,
    /// Recorded frames for each one that is watched.
    pub every: usize,
    scoring: Option<(Labels, Detector)>,
    recording: Option<String>,
    /// Recorded frames of this recording so far.
    frames: usize,
}

impl Log {
    pub fn new(json: bool, labels: Option<Labels>) -> Self {
        let scoring = labels.map(|labels| (labels, Detector::default()));
        Self { json, every: 1, scoring, recording: None, frames: 0 }
    }

    pub fn watch(&mut self, watcher: &mut Watcher, frame: StreamFrame) -> Result<()> {
        if frame.starts_sequence {
            self.end_recording(watcher)?;
            self.recording = Some(frame.sequence_name.to_owned());
            if let Some((labels, detector)) = &mut self.scoring {
                labels.start(frame.sequence, frame.sequence_name);
                detector.start_sequence();
            }
        }
        let (reading, number) = (watcher.step(frame.values)?, frame.source_frame);
        self.frames = number.saturating_add(self.every);
        if let Some((labels, detector)) = &mut self.scoring {
            // What happened in skipped frames first shows in this one.
            let since = number.saturating_sub(self.every - 1);
            detector.add(frame.values, reading, labels.covering(since..=number));
        }
        self.print_frame(frame, reading)?;
        self.note_events(watcher);
        Ok(())
    }

    fn print_frame(&self, frame: StreamFrame, reading: Reading) -> Result<()> {
        let line = Line {
            frame: frame.source_frame,
            surprise: reading.surprise.map_or(0.0, |surprise| surprise.score),
            alarm: reading.is_alarm(),
            x: reading.surprise.map(|surprise| surprise.x),
            y: reading.surprise.map(|surprise| surprise.y),
            status: match reading.status {
                Status::Calibrating => "calibrating",
                Status::WarmingUp => "warming-up",
                Status::Unseen => "unseen",
                Status::Normal => "normal",
                Status::Alarm => "alarm",
            },
            recording: frame.sequence_name,
        };
        if self.json {
            return print_json(&line);
        }
        let Line { frame, surprise, status, recording, .. } = line;
        let score = (line.x.zip(line.y))
            .map_or(String::new(), |(x, y)| format!("surprise {surprise:6.2} at {x:>3},{y:<3} "));
        print(format!("{}  frame {frame:<6} {score}{status}", escaped(recording)))
    }

    fn note_events(&self, watcher: &mut Watcher) {
        while let Some(AlarmEvent { first, last, peak }) = watcher.alarm().take_event() {
            let [first, last] = [first, last].map(|frame| frame as usize * self.every);
            let recording = escaped(self.recording.as_deref().unwrap_or_default());
            note(format!(
                "Event in {recording}: frames {first} to {last}, surprise up to {:.2} at {},{}",
                peak.score, peak.x, peak.y
            ));
        }
    }

    pub fn end_recording(&mut self, watcher: &mut Watcher) -> Result<()> {
        watcher.reset();
        self.note_events(watcher);
        match (self.recording.take(), &self.scoring) {
            (Some(_), Some((labels, _))) => labels.check_length(self.frames),
            _ => Ok(()),
        }
    }

    pub fn finish(self) -> Result<()> {
        let Some((labels, detector)) = self.scoring else { return Ok(()) };
        labels.check_all_met()?;
        let detection = detector.finish();
        if self.json { print_json(&detection) } else { print(format!("\n{detection}")) }
    }
}
