//! Writing a trained model in the forms that other programs run.

mod facts;
mod folder;
pub mod onnx;
mod source;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use locdep_core::{Blob, Design, Levels, Stored};

use crate::model::{Site, TrainedModel, Wiring};
use crate::output::write_atomically;
pub use facts::Facts;

/// A form of export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    /// A no_std crate with a copy of the core, or only its module if the path ends in .rs
    Rust,
    /// A folder with headers, the weights, and the CMake and Cargo files that build the library
    C,
    /// Bytes that firmware checks and loads at run time
    Blob,
    /// One step with explicit state, in standard operators
    Onnx,
}

/// A model at one of its sites, ready to be written.
pub struct Export<'a> {
    /// What the export states about itself and its frames.
    pub facts: Facts,
    model: &'a TrainedModel,
    site: &'a Site,
    design: Design,
    floats: Vec<f32>,
    wiring_source: Option<&'a str>,
}

impl<'a> Export<'a> {
    /// Checks that `site` fits `model`, and that all is finite.
    pub fn new(model: &'a TrainedModel, site: &'a Site) -> Result<Self> {
        let levels = (site.alarm.as_ref())
            .map(|alarm| Levels { noise: &alarm.noise, threshold: alarm.threshold });
        let stored =
            Stored { model: model.at(site)?, levels, warm_up: model.data.context.try_into()? };
        let floats: Vec<f32> = stored.floats().collect();
        ensure!(
            floats.iter().all(|value| value.is_finite()),
            "the model is not finite, so it was not exported"
        );
        let design = match model.wiring {
            Wiring::BuiltIn(spec) => Design::BuiltIn(spec),
            Wiring::Custom(_) => Design::custom(&model.network),
        };
        Ok(Self { facts: Facts::of(model, site), model, site, design, floats, wiring_source: None })
    }

    /// Gives the Rust and C exports of a custom network their wiring: the text of a `no_std` module
    /// with `pub const fn network() -> Result<Network, Error>`, such as `include_str!("wiring.rs")`.
    pub fn with_wiring(self, source: &'a str) -> Self {
        Self { wiring_source: Some(source), ..self }
    }

    /// Writes a file or a folder. Each file is replaced atomically.
    pub fn write(&self, target: Target, path: &Path) -> Result<()> {
        let bytes = match target {
            Target::Rust if path.extension().is_some_and(|extension| extension == "rs") => {
                source::rust_module(self)?.into_bytes()
            }
            Target::Rust => return folder::write(path, &self.facts, source::rust_crate(self)?),
            Target::C => return folder::write(path, &self.facts, source::c_library(self)?),
            Target::Blob => self.blob()?,
            Target::Onnx => onnx::bytes(self.model, self.site)?,
        };
        write_atomically(path, |file| Ok(file.write_all(&bytes)?))
    }

    /// The bytes that [`Blob::parse`] reads.
    pub fn blob(&self) -> Result<Vec<u8>> {
        let (note, mut bytes) = (&serde_json::to_string(&self.facts)?, Vec::new());
        Blob { design: self.design, floats: &self.floats, note }.write(|part| bytes.extend(part));
        Ok(bytes)
    }
}
