//! `locdep export`.

use std::path::PathBuf;

use anyhow::Result;
use locdep::export::{self, Target};
use locdep::footprint::Footprint;
use locdep::output::refuse_overwriting;

use super::args::ModelArgs;
use super::print::{escaped, note};

/// Write a model for Rust or C firmware, for an update in the field, or for other runtimes
///
/// An export holds one site. It states how to make frames from the sensor's: the crop, size,
/// colour, frame step, no-data value and units that the model was trained with.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locdep export model.safetensors --to rust --out firmware/model
  locdep export model.safetensors --to c --out firmware/locdep --site hall
  locdep export model.safetensors --to blob --out hall.blob
  locdep export model.safetensors --to onnx --out model.onnx")]
pub struct Export {
    #[command(flatten)]
    model: ModelArgs,
    /// The form to write
    #[arg(long)]
    to: Target,
    /// The file or folder to write; a folder must be new, empty or an earlier export
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
}

impl Export {
    pub fn run(self) -> Result<()> {
        refuse_overwriting(&self.out, [&self.model.model])?;
        let model = self.model.load()?;
        let site = self.model.site(&model)?;
        let export = export::Export::new(&model, &site)?;
        export.write(self.to, &self.out)?;
        note(escaped(&format!("Wrote {}.", self.out.display())));
        note(escaped(&format!("Frames: {}. Units: {}.", export.facts.recipe(), model.data.units)));
        if self.to != Target::Onnx {
            let Footprint { ram_bytes, flash_bytes, adapt_ram_bytes } =
                Footprint::of(&model.network);
            note(format!(
                "Flash: {flash_bytes} bytes and the code. \
                 RAM: {ram_bytes} bytes, or {adapt_ram_bytes} to learn a new site too."
            ));
            if site.alarm.is_none() {
                note("The site has no alarm levels; learn them on the device or with `adapt`.");
            }
        }
        Ok(())
    }
}
