//! What to train on, and which files share a site.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use locdep::data::Data;
use locdep::dataset::{ClipOptions, Dataset, Part, Source, fingerprint};

use crate::cli::args::{DATA_HELP, DataOptions, scene_name, stem};

#[derive(clap::Args)]
pub struct Sources {
    #[arg(default_value = "balls", help = format!("{DATA_HELP}. Each recording is a site of its own"))]
    data: Vec<PathBuf>,
    /// The site of each DATA in turn, or one for all; files with equal names share a site
    /// [default: the file's name]
    #[arg(long, value_name = "NAME")]
    site: Vec<String>,
    /// Score on this recording instead of the last fifth; with several sites, one for each DATA
    #[arg(long, value_name = "FILE")]
    test: Vec<PathBuf>,
}

impl Sources {
    pub fn title(&self) -> String {
        match &self.data[..] {
            [first, rest @ ..] if !rest.is_empty() => {
                format!("{} and {} more", stem(first), rest.len())
            }
            all => all.iter().map(|path| stem(path)).collect(),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.data.iter().chain(&self.test)
    }

    /// A name for each DATA.
    fn site_names(&self) -> Result<Vec<String>> {
        let stems = self.data.iter().counts_by(|path| stem(path));
        let own = |path: &PathBuf| {
            if stems[&stem(path)] == 1 { stem(path) } else { path.to_string_lossy().into_owned() }
        };
        match &self.site[..] {
            [] => Ok(self.data.iter().map(own).collect()),
            [one] => Ok(vec![one.clone(); self.data.len()]),
            each if each.len() == self.data.len() => Ok(each.to_vec()),
            some => bail!(
                "--site is given {} times for {} recordings; give it once, or once for each",
                some.len(),
                self.data.len()
            ),
        }
    }

    pub fn open(&self, options: &DataOptions, clips: ClipOptions) -> Result<Dataset> {
        if let Some(scene) = self.paths().find_map(|path| scene_name(path)) {
            ensure!(
                self.paths().count() == 1 && self.site.is_empty(),
                "the scene {scene} has its own sites and test clips; give it alone, without --site or --test"
            );
        }
        let names = self.site_names()?;
        let test_sites = if names.iter().all(|name| *name == names[0]) {
            vec![names[0].clone(); self.test.len()]
        } else {
            names.clone()
        };
        ensure!(
            self.test.is_empty() || self.test.len() == test_sites.len(),
            "there are several sites, so give --test once for each DATA, in the same order"
        );
        self.paths().try_for_each(|path| options.check(path))?;
        let learned = if self.test.is_empty() { Part::Split } else { Part::Learn };
        let uses = names
            .into_iter()
            .map(|site| (site, learned))
            .chain(test_sites.into_iter().map(|site| (site, Part::Test)));
        let (mut sources, mut seen) = (Vec::<Source>::new(), Vec::new());
        for (path, (site, part)) in self.paths().zip(uses) {
            let recording = match options.open(path, None)? {
                Data::Scene(scene) => return Dataset::of_scene(scene, clips),
                Data::Recording(recording) => *recording,
            };
            let hash = fingerprint(&recording);
            if let Some(twin) = seen.iter().position(|other| *other == hash) {
                bail!(
                    "{} and {} hold the same frames; give each recording once",
                    sources[twin].recording.name,
                    recording.name
                );
            }
            seen.push(hash);
            sources.push(Source { recording, site, part });
        }
        Dataset::of_recordings(sources, clips)
    }
}
