//! `locdep watch`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use locdep::clips::{ClipSource, Split};
use locdep::data::Data;
use locdep::model::{Forecaster, Site, TrainedModel};
use locdep::recordings::{self, FrameStream, StreamFrame};
use locdep::units::LiveUnits;
use locdep::watch::{self, Detector, Labels};
use locdep_core::{Alarm, AlarmEvent, Reading, Status, Watcher};
use serde::Serialize;

use super::args::{DATA_HELP, DataOptions, ModelArgs, count_up_to, scene_name};
use super::print::{escaped, note, print, print_json};

const SCENE_CLIPS: usize = 10;
const MAX_CLIPS: u64 = 1_000_000;

/// Score each frame's surprise as it arrives, and raise alarms
///
/// Prints a line for each frame, and each event on stderr. With - for DATA it follows text rows,
/// or frames of the --raw type, on stdin.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locdep watch model.safetensors hall.mp4 --labels events.csv
  cat /dev/ttyACM0 | locdep watch model.safetensors - --json")]
pub struct Watch {
    #[command(flatten)]
    model: ModelArgs,
    #[arg(help = format!("{DATA_HELP}; - is stdin"))]
    data: PathBuf,
    /// Print a JSON object on each line
    #[arg(long)]
    json: bool,
    /// Divides the model's threshold: above 1 raises more alarms, below 1 fewer
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, allow_negative_numbers = true)]
    sensitivity: f32,
    /// Rows of recording,first,last that mark true events; ends with how well they were found
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Test clips of a scene to watch [default: 10]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_CLIPS))]
    clips: Option<usize>,
    #[command(flatten)]
    options: DataOptions,
}

impl Watch {
    pub fn run(self) -> Result<()> {
        Alarm::new(1).set_sensitivity(self.sensitivity).ok().with_context(|| {
            format!("--sensitivity is {}; give a positive number, such as 1.5", self.sensitivity)
        })?;
        let model = self.model.load()?;
        let labels = self.labels.as_deref().map(Labels::read).transpose()?;
        let mut log = Log {
            json: self.json,
            every: 1,
            scoring: labels.map(|labels| (labels, Detector::default())),
            recording: None,
            frames: 0,
        };
        if scene_name(&self.data).is_some() {
            self.watch_scene(&model, &mut log)?;
        } else {
            self.watch_stream(model, &mut log)?;
        }
        log.finish()
    }

    fn watcher<'a>(
        &self,
        forecaster: &'a Forecaster,
        site: &'a Site,
        arena: &'a mut [f32],
    ) -> Result<Watcher<'a>> {
        let file = || self.model.model.display().to_string();
        let mut watcher = watch::watcher(forecaster, site, arena).with_context(file)?;
        watcher.alarm().set_sensitivity(self.sensitivity)?;
        Ok(watcher)
    }

    fn watch_scene(&self, model: &TrainedModel, log: &mut Log) -> Result<()> {
        let data = self.options.open(&self.data, Some(&model.data.ingest))?;
        let (sites, forecaster) = (self.model.sites(model, &data)?, Forecaster::new(model)?);
        let Data::Scene(scene) = data else { unreachable!("the name is a scene's") };
        let (mut arena, len) = (forecaster.arena()?, scene.shape().len());
        let mut clip = vec![0.0; scene.frames() * len];
        for sequence in 0..self.clips.unwrap_or(SCENE_CLIPS) {
            let site = &sites[scene.fill(Split::Test, sequence as u64, &mut clip)];
            let mut watcher = self.watcher(&forecaster, site, &mut arena)?;
            let sequence_name = &sequence.to_string();
            for (source_frame, values) in clip.chunks_exact(len).enumerate() {
                let starts_sequence = source_frame == 0;
                let frame =
                    StreamFrame { values, starts_sequence, sequence, sequence_name, source_frame };
                log.watch(&mut watcher, frame)?;
            }
            log.end_recording(&mut watcher)?;
        }
        Ok(())
    }

    fn watch_stream(&self, model: TrainedModel, log: &mut Log) -> Result<()> {
        ensure!(self.clips.is_none(), "--clips is for scenes; leave it out");
        self.options.check(&self.data)?;
        let mut stream =
            recordings::stream(&self.data, &self.options.read, Some(&model.data.ingest))?;
        let show_notes = |stream: &mut FrameStream| {
            stream.take_notes().iter().for_each(|remark| note(escaped(remark)));
        };
        show_notes(&mut stream);
        log.every = stream.ingest.every.get();

        let (site, forecaster) =
            (self.model.site_for(&model, &self.data)?, Forecaster::new(&model)?);
        let mut arena = forecaster.arena()?;
        let mut watcher = self.watcher(&forecaster, &site, &mut arena)?;
        let mut units = LiveUnits::new(&model, &stream.name);
        while let Some(frame) = stream.next_frame()? {
            let (values, remark) = units.convert(frame.values);
            remark.iter().for_each(|remark| note(escaped(remark)));
            log.watch(&mut watcher, StreamFrame { values, ..frame })?;
            show_notes(&mut stream);
        }
        show_notes(&mut stream);
        log.end_recording(&mut watcher)
    }
}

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
struct Log {
    json: bool,
    /// Recorded frames for each one that is watched.
    every: usize,
    scoring: Option<(Labels, Detector)>,
    recording: Option<String>,
    /// Recorded frames of this recording so far.
    frames: usize,
}

impl Log {
    fn watch(&mut self, watcher: &mut Watcher, frame: StreamFrame) -> Result<()> {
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

    fn end_recording(&mut self, watcher: &mut Watcher) -> Result<()> {
        watcher.reset();
        self.note_events(watcher);
        match (self.recording.take(), &self.scoring) {
            (Some(_), Some((labels, _))) => labels.check_length(self.frames),
            _ => Ok(()),
        }
    }

    fn finish(self) -> Result<()> {
        let Some((labels, detector)) = self.scoring else { return Ok(()) };
        labels.check_all_met()?;
        let detection = detector.finish();
        if self.json { print_json(&detection) } else { print(format!("\n{detection}")) }
    }
}
