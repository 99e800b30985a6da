//! Arguments that several commands share. Flatten [`DataOptions`] last: it brings help headings.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use locdep::data::Data;
use locdep::dataset::ClipOptions;
use locdep::model::{Site, TrainedModel};
use locdep::output::{check_writable, refuse_overwriting};
use locdep::recordings::{self, Ingest, ReadOptions};
use locdep::scenes::{Scene, SceneOptions};
use locdep::scoring;
use locdep_core::Loss;

use super::print::{note, remark_on};
use super::values::count_up_to;

/// The help of a `DATA` argument.
pub const DATA_HELP: &str = "A scene (balls, digits, moving-mnist, rooms), or a video, GIF, \
                             folder of images, array or sensor log";

/// The most clips or frames that an option takes.
pub const MAX_COUNT: u64 = 10_000_000;
/// Every clip's scores wait in memory, to be summed in order.
pub const MAX_SCORED_CLIPS: u64 = 1_000_000;
const MAX_THREADS: u64 = 1024;

#[derive(Args)]
pub struct ModelArgs {
    /// A .safetensors file that `train` or `adapt` wrote
    pub model: PathBuf,
    /// Whose location parameters to use; `inspect MODEL` lists the sites
    /// [default: the average of all; in eval, predict and watch, first the one named after the data]
    #[arg(long, value_name = "NAME")]
    pub site: Option<String>,
}

impl ModelArgs {
    /// Reads the model, and refuses a wrong `--site` before any data is read.
    pub fn load(&self) -> Result<TrainedModel> {
        let model = TrainedModel::load(&self.model)?;
        model.site(self.site.as_deref()).with_context(|| self.model.display().to_string())?;
        Ok(model)
    }

    /// The chosen site. Tells the user when that is the average of several.
    pub fn site<'m>(&self, model: &'m TrainedModel) -> Result<Cow<'m, Site>> {
        let site = model.site(self.site.as_deref())?;
        if let Cow::Owned(_) = site {
            let count = model.sites.len();
            note(format!("Using the average of the model's {count} sites; --site chooses one."));
        }
        Ok(site)
    }

    /// [`ModelArgs::site`], but without `--site` a recording uses the site that is named after it.
    pub fn site_for<'m>(&self, model: &'m TrainedModel, recording: &Path) -> Result<Cow<'m, Site>> {
        let names = [recording.as_os_str(), recording.file_stem().unwrap_or_default()];
        let own =
            names.iter().find_map(|name| model.sites.iter().find(|site| **name == *site.name));
        match own.filter(|_| self.site.is_none() && model.sites.len() > 1) {
            Some(site) => {
                note(format!("Using the site {:?}; --site chooses another.", site.name));
                Ok(Cow::Borrowed(site))
            }
            None => self.site(model),
        }
    }

    /// A site of the model for each site of `data`. Without `--site`, each room uses its own.
    pub fn sites<'m>(&self, model: &'m TrainedModel, data: &Data) -> Result<Vec<Cow<'m, Site>>> {
        let names = match data {
            Data::Scene(scene) if !scene.rooms().is_empty() => scene.site_names(),
            _ => return Ok(vec![self.site_for(model, Path::new(data.name()))?]),
        };
        if self.site.is_some() {
            return Ok(vec![self.site(model)?; names.len()]);
        }
        let sites = scoring::sites_named(model, &names)?;
        let mut strangers = sites.iter().zip(&names).filter(|(site, name)| site.name != **name);
        if let Some((_, first)) = strangers.next() {
            let (unknown, rooms) = (1 + strangers.count(), names.len());
            let instead = match &model.sites[..] {
                [only] => format!("its only site, {:?}", only.name),
                all => format!("the average of its {} sites", all.len()),
            };
            note(format!(
                "The model does not know {unknown} of the {rooms} rooms, such as {first}; \
                 they use {instead}."
            ));
        }
        Ok(sites)
    }
}

/// How to open a `DATA` argument.
#[derive(Args)]
pub struct DataOptions {
    #[command(flatten)]
    pub scene: SceneOptions,
    #[command(flatten)]
    pub read: ReadOptions,
}

/// The scene that a `DATA` argument names. A file of such a name is written `./balls`.
pub fn scene_name(data: &Path) -> Option<&'static str> {
    Scene::NAMES.into_iter().find(|&name| data.as_os_str() == name)
}

/// The name of a recording's site, unless the user gives one.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// Refuses options that belong to another scene than `data`.
pub fn check_scene_options(options: &SceneOptions, data: &Path) -> Result<()> {
    let (scene, default) = (scene_name(data), SceneOptions::default());
    let mnist_is_given = (options.mnist.as_ref())
        .is_some_and(|folder| std::env::var_os("LOCDEP_MNIST").is_none_or(|set| set != *folder));
    for (option, is_given, scenes) in [
        ("--layout", options.layout != default.layout, &["rooms"][..]),
        ("--rooms", options.rooms != default.rooms, &["rooms"]),
        ("--mnist", mnist_is_given, &["digits", "moving-mnist"]),
    ] {
        ensure!(
            !is_given || scene.is_some_and(|scene| scenes.contains(&scene)),
            "{option} is for {}, and does not apply to {}; leave it out",
            scenes.join(" and "),
            data.display()
        );
    }
    Ok(())
}

impl DataOptions {
    /// Refuses options that do not apply to `data`, and a name that is neither a scene nor a path.
    pub fn check(&self, data: &Path) -> Result<()> {
        match scene_name(data) {
            Some(_) => self.refuse_read_options(data)?,
            None => ensure!(
                data == Path::new("-") || data.try_exists().unwrap_or(true),
                "{}: there is no such file or folder; check the path, or name a scene: {}",
                data.display(),
                Scene::NAMES.join(", ")
            ),
        }
        check_scene_options(&self.scene, data)
    }

    /// Opens a scene or reads a recording, and tells the user what was chosen. With `stored`, a
    /// model's choices are applied again, and frames that do not fit it are refused.
    pub fn open(&self, data: &Path, stored: Option<&Ingest>) -> Result<Data> {
        self.check(data)?;
        let Some(scene) = Scene::named(scene_name(data).unwrap_or_default(), &self.scene)? else {
            let recording = recordings::read(data, &self.read, stored)?;
            remark_on(&recording.notes);
            return Ok(Data::Recording(Box::new(recording)));
        };
        let scene = Data::Scene(scene);
        stored.map_or(Ok(()), |stored| scene.check_fits(stored.shape))?;
        Ok(scene)
    }

    /// [`DataOptions::open`] for running `model`, which may take on the data's units.
    pub fn open_for(&self, data: &Path, model: &mut TrainedModel) -> Result<Data> {
        let data = self.open(data, Some(&model.data.ingest))?;
        remark_on(data.match_units(model));
        Ok(data)
    }

    /// Refuses every option, for a command that was given a `model` and no data.
    pub fn refuse_all(&self, model: &Path) -> Result<()> {
        self.refuse_read_options(model)?;
        check_scene_options(&self.scene, model)
    }

    /// Refuses an output that cannot be written, or that is the mask or one of `inputs`.
    pub fn check_output(&self, output: &Path, inputs: [&Path; 2]) -> Result<()> {
        let files = inputs.into_iter().filter(|input| scene_name(input).is_none());
        refuse_overwriting(output, files.chain(self.read.mask.as_deref()))?;
        check_writable(output)
    }

    fn refuse_read_options(&self, subject: &Path) -> Result<()> {
        let read = &self.read;
        let options = [
            ("--size", read.size.is_some()),
            ("--crop", read.crop.is_some()),
            ("--every", read.every.is_some()),
            ("--colour", read.colour),
            ("--mask", read.mask.is_some()),
            ("--no-data", read.no_data.is_some()),
            ("--axes", read.axes.is_some()),
            ("--array", read.array.is_some()),
            ("--columns", read.columns.is_some()),
            ("--raw", read.raw.is_some()),
            ("--source-size", read.source_size.is_some()),
        ];
        let Some((option, _)) = options.into_iter().find(|&(_, is_given)| is_given) else {
            return Ok(());
        };
        bail!(
            "{option} is for recordings, and does not apply to {}; leave it out",
            subject.display()
        )
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LossName {
    /// Binary cross-entropy, summed over a frame: for sparse frames
    Bce,
    /// Squared error, a mean over pixels: for dense frames in any unit
    Mse,
}

#[derive(Args)]
pub struct ClipArgs {
    /// Frames shown before the model forecasts on its own
    #[arg(long, value_name = "FRAMES")]
    pub context: Option<usize>,
    /// Frames forecast after those
    #[arg(long, value_name = "FRAMES")]
    pub horizon: Option<usize>,
    /// The score that counts
    #[arg(long)]
    pub loss: Option<LossName>,
}

impl ClipArgs {
    pub fn options(&self) -> ClipOptions {
        let loss = self.loss.map(|name| match name {
            LossName::Bce => Loss::Bce,
            LossName::Mse => Loss::Mse,
        });
        ClipOptions { context: self.context, horizon: self.horizon, loss, ..Default::default() }
    }
}

#[derive(Args)]
pub struct Threads {
    /// Threads to work on [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_THREADS))]
    threads: Option<usize>,
}

impl Threads {
    /// Sizes rayon's pool. Call it once, before any parallel work.
    pub fn start(&self) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0));
        pool.build_global().context("cannot start the threads; give fewer --threads")
    }
}
