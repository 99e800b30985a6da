//! `locdep inspect`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use locdep::data::Data;
use locdep::frames::hide;
use locdep::model::TrainedModel;
use locdep::output::write_atomically;
use locdep::recordings;
use locdep::report::Facts;
use locdep::sequences::FileKind;
use locdep::summary::{self, Description, Layer};
use locdep::survey::Survey;

use super::args::{DataOptions, ModelArgs, scene_name};
use super::print::{escaped, note, print, print_json, remark_on};

/// Describe a model or some data, or draw what a model's layers compute
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locdep inspect model.safetensors
  locdep inspect thermal.csv --json
  locdep inspect model.safetensors balls --activations layers.png")]
pub struct Inspect {
    /// A .safetensors file, a scene or a recording
    #[arg(value_name = "MODEL|DATA")]
    subject: PathBuf,
    /// With --activations: the scene or recording to show the model
    #[arg(requires = "activations")]
    data: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long, conflicts_with = "activations")]
    json: bool,
    /// Draw a .png with a row for each layer and a tile for each channel
    #[arg(long, value_name = "FILE", requires = "data")]
    activations: Option<PathBuf>,
    /// The frame of the first clip to draw them for, from 0 [default: the last of the context]
    #[arg(long, value_name = "N", requires = "activations")]
    frame: Option<usize>,
    /// Whose location parameters to draw them with
    #[arg(long, value_name = "NAME", requires = "activations")]
    site: Option<String>,
    #[command(flatten)]
    options: DataOptions,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let extension = self.subject.extension().unwrap_or_default();
        match self.data.as_ref().zip(self.activations.as_ref()) {
            Some((data, out)) => self.draw_activations(data, out),
            None if extension.eq_ignore_ascii_case("safetensors") => self.describe_model(),
            None => self.describe_data(),
        }
    }

    fn describe_model(&self) -> Result<()> {
        self.options.refuse_all(&self.subject)?;
        let model = TrainedModel::load(&self.subject)?;
        let description = Description::of(&model);
        if self.json {
            return print_json(&description);
        }
        print_layers(&description.layers)?;
        let sites = model.sites.iter().fold(Facts::new("Sites"), |facts, site| {
            let threshold = |threshold| format!("alarm threshold {threshold:.3}");
            let alarm = site.alarm.as_ref().map(|alarm| threshold(alarm.threshold));
            facts.with(&site.name, alarm.unwrap_or("no alarm levels".to_owned()))
        });
        let mut tables = summary::facts(&model).into_iter().chain([sites]);
        tables.try_for_each(|facts| print("").and_then(|()| print_facts(&facts)))
    }

    fn describe_data(&self) -> Result<()> {
        self.options.check(&self.subject)?;
        let scene = scene_name(&self.subject).map(|_| self.options.open(&self.subject, None));
        let survey = if let Some(Data::Scene(scene)) = scene.transpose()? {
            note(format!("{} is endless; this is its first test clip.", scene.name()));
            Survey::of_scene(&scene)
        } else {
            let mut stream = recordings::stream(&self.subject, &self.options.read, None)?;
            let survey = Survey::of_stream(&mut stream)?;
            remark_on(stream.take_notes());
            survey
        };
        if self.json { print_json(&survey) } else { print_facts(&survey.facts()) }
    }

    fn draw_activations(&self, data: &Path, out: &Path) -> Result<()> {
        ensure!(
            FileKind::of(out).is_ok_and(|kind| kind == FileKind::Png),
            "cannot write {}: give --activations a name that ends in .png",
            out.display()
        );
        self.options.check_output(out, [&self.subject, data])?;
        let arguments = ModelArgs { model: self.subject.clone(), site: self.site.clone() };
        let mut model = arguments.load()?;
        let data = self.options.open_for(data, &mut model)?;
        let (sites, (clip, site)) = (arguments.sites(&model, &data)?, data.clip(0));
        let frame = self.frame.unwrap_or(model.data.context.min(clip.len()) - 1);
        ensure!(
            frame < clip.len(),
            "{} starts with {} frames in a row, so it has no frame {frame}; lower --frame",
            data.name(),
            clip.len()
        );
        let mut shown = clip.span(0..frame + 1).to_vec();
        data.mask().iter().for_each(|mask| hide(&mut shown, clip.shape.channels, mask));
        let layers = summary::activations(&model, &sites[site], &shown)?;
        write_atomically(out, |file| summary::activation_sheet(&layers).write_png(file))?;
        note(escaped(&format!(
            "Wrote {} for frame {frame}. Its rows, from the top:",
            out.display()
        )));
        layers.iter().try_for_each(|layer| print(format!("{:<12}  {}", layer.layer, layer.shape)))
    }
}

fn print_layers(layers: &[Layer]) -> Result<()> {
    let width = layers.iter().map(|layer| layer.operation.len()).max().unwrap_or(0);
    let row = |[name, operation, output, parameters, macs]: [&str; 5]| {
        print(format!(
            "{name:<12}  {operation:<width$}  {output:>12}  {parameters:>10}  {macs:>13}"
        ))
    };
    row(["layer", "operation", "output WxHxC", "parameters", "multiply-adds"])?;
    layers.iter().try_for_each(|Layer { name, operation, output, parameters, macs }| {
        let output = format!("{}x{}x{}", output.width, output.height, output.channels);
        row([name, operation, &output, &parameters.to_string(), &macs.to_string()])
    })
}

fn print_facts(facts: &Facts) -> Result<()> {
    print(&facts.heading)?;
    facts
        .rows
        .iter()
        .try_for_each(|(name, value)| print(escaped(&format!("  {name:<22}  {value}"))))
}
