//! locdep's side of `benches/peers`. The Python there runs it; see `docs/benchmarks.md`.

mod case;
mod custom;
mod expected;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Write a model of random parameters, its ONNX file, and what locdep computes with it
    Case {
        /// The JSON of a `Case`
        case: String,
        folder: PathBuf,
    },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Case { case, folder } => {
            let case: case::Case = serde_json::from_str(&case)?;
            let model = case.model()?;
            model.save(&folder.join("model.safetensors"))?;
            let onnx = locdep::export::onnx::bytes(&model, &model.sites[0])?;
            std::fs::write(folder.join("step.onnx"), onnx)?;
            expected::write(&model, &folder.join("expected.safetensors"))
        }
    }
}
