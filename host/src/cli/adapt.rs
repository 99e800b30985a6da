//! `locdep adapt`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use locdep::clips::Split;
use locdep::data::Data;
use locdep::dataset::{ClipOptions, Clips, Dataset, Part, Source};
use locdep::eval::significant;
use locdep::model::{Site, TrainedModel};
use locdep::scenes::SceneOptions;
use locdep::scoring::Scorer;
use locdep::watch;

use super::args::{DATA_HELP, DataOptions, ModelArgs, scene_name, stem};
use super::print::{escaped, note, print, remark_on};
use super::values::count_up_to;

const SCENE_CLIPS: usize = 1000;
const MAX_CLIPS: u64 = 1_000_000;
const TEST_CLIPS: usize = 200;

/// Learn a new site with the firmware's own code, leaving the shared weights as they are
///
/// Learns the location parameters, the background, the noise and the alarm threshold from normal
/// data, and writes a model with that one site. The last fifth of a recording is kept to score
/// the result. Of `rooms` it learns the room that --layout names.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locdep adapt model.safetensors kitchen.csv --out kitchen.safetensors
  locdep adapt rooms.safetensors rooms --layout 1000 --out room.safetensors")]
pub struct Adapt {
    #[command(flatten)]
    model: ModelArgs,
    #[arg(help = DATA_HELP)]
    data: PathBuf,
    /// The model to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace the file in --out
    #[arg(long)]
    overwrite: bool,
    /// The new site's name [default: the file's or the room's]
    #[arg(long)]
    name: Option<String>,
    /// Clips of a scene to learn from [default: 1000]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_CLIPS))]
    clips: Option<usize>,
    #[command(flatten)]
    options: DataOptions,
}

impl Adapt {
    pub fn run(mut self) -> Result<()> {
        self.options.check_output(&self.out, [&self.model.model, &self.data])?;
        ensure!(
            self.overwrite || !self.out.try_exists()?,
            "{} already exists; choose another --out, or add --overwrite",
            self.out.display()
        );
        self.choose_one_site()?;
        let mut model = self.model.load()?;
        let data = self.options.open_for(&self.data, &mut model)?;
        let dataset = self.dataset(data, &model)?;
        remark_on(&dataset.notes);
        model.hide(dataset.mask.as_deref().unwrap_or_default());
        expectation(&model).into_iter().for_each(note);

        let start = self.model.site(&model)?.into_owned();
        let mut site = watch::adapt(&model, &start, &dataset, self.clips.unwrap_or(SCENE_CLIPS))?;
        let summary = summary(&model, &dataset, [&start, &site])?;
        site.name = self.name.unwrap_or(site.name);
        let name = escaped(&site.name);
        model.sites = vec![site];
        model.data.range = dataset.facts.range;
        if let Clips::Footage(_) = dataset.clips {
            // The site was learned from frames that were read this way.
            (model.data.ingest, model.data.units) = (dataset.facts.ingest, dataset.facts.units);
        }
        model.data.fingerprints.extend(dataset.facts.fingerprints);
        model.save(&self.out)?;
        print(format!("Site:  {name}\n{summary}\nModel: {}", escaped(&self.out.to_string_lossy())))
    }

    fn choose_one_site(&mut self) -> Result<()> {
        let (scene, rooms) = (scene_name(&self.data), &mut self.options.scene.rooms);
        ensure!(scene.is_some() || self.clips.is_none(), "--clips is for scenes; leave it out");
        if scene == Some("rooms") {
            ensure!(
                [1, SceneOptions::default().rooms].contains(rooms),
                "adapt learns one room; leave out --rooms, and choose the room with --layout"
            );
            *rooms = 1;
        }
        Ok(())
    }

    fn dataset(&self, data: Data, model: &TrainedModel) -> Result<Dataset> {
        let [context, horizon] = data.clip_lengths(model, None, None).map(Some);
        let options =
            ClipOptions { context, horizon, loss: Some(model.network.loss()), augment: false };
        match data {
            Data::Scene(scene) => Dataset::of_scene(scene, options),
            Data::Recording(recording) => {
                let site = stem(Path::new(&recording.name));
                let source = Source { recording: *recording, site, part: Part::Split };
                Dataset::of_recordings(vec![source], options)
            }
        }
    }
}

/// What a model that is ill-suited to a new site can still learn.
fn expectation(model: &TrainedModel) -> Option<&'static str> {
    if model.network.location_len() == 0 {
        Some(
            "The model has no location parameters, so only the noise and the alarm threshold are \
             learned, and its forecasts stay as they are. To learn a layout, train `warp` with \
             --location map.",
        )
    } else if model.sites.len() == 1 {
        Some(
            "The model has one site. If it was trained on no other, its shared weights have taken \
             on that layout too: expect a fitting background and alarm, but little gain from \
             location. A model trained on several sites learns a new layout far better.",
        )
    } else {
        None
    }
}

/// The scores of the test part at the site `before` and `after` learning, and the threshold.
fn summary(model: &TrainedModel, dataset: &Dataset, [before, after]: [&Site; 2]) -> Result<String> {
    let score = |site| {
        let sites = vec![std::borrow::Cow::Borrowed(site)];
        Scorer::at(model, dataset, sites)?.score(Split::Test, TEST_CLIPS)
    };
    let [old, new] = [score(before)?, score(after)?];
    let metric = if new.model.bce.is_some() { "BCE" } else { "MSE" };
    let [old, new, clips] = [
        significant(old.model.headline()),
        significant(new.model.headline()),
        new.clips.to_string(),
    ];
    Ok(format!(
        "{metric}:   {old} before and {new} after, on {clips} clips that it did not learn from\n\
         Alarm: above a surprise of {:.2}",
        watch::levels(after)?.threshold
    ))
}
