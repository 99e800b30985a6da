//! `locdep watch`.

mod log;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use locdep::clips::{ClipSource, Split};
use locdep::data::Data;
use locdep::model::{Forecaster, Site, TrainedModel};
use locdep::recordings::{self, StreamFrame};
use locdep::units::LiveUnits;
use locdep::watch::{self, Labels};
use locdep_core::{Alarm, Watcher};

use super::args::{DATA_HELP, DataOptions, ModelArgs, scene_name};
use super::print::remark_on;
use super::values::count_up_to;
use log::Log;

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
        let mut log = Log::new(self.json, labels);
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
        remark_on(stream.take_notes());
        log.every = stream.ingest.every.get();

        let (site, forecaster) =
            (self.model.site_for(&model, &self.data)?, Forecaster::new(&model)?);
        let mut arena = forecaster.arena()?;
        let mut watcher = self.watcher(&forecaster, &site, &mut arena)?;
        let mut units = LiveUnits::new(&model, &stream.name);
        while let Some(frame) = stream.next_frame()? {
            let (values, remark) = units.convert(frame.values);
            remark_on(remark);
            log.watch(&mut watcher, StreamFrame { values, ..frame })?;
            remark_on(stream.take_notes());
        }
        remark_on(stream.take_notes());
        log.end_recording(&mut watcher)
    }
}
