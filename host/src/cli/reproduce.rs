//! `locdep reproduce`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use locdep::reproduce::{PAGE, Part, Plan, Request, Run, Study, Table, write_page};
use locdep::scenes::SceneOptions;
use locdep::train::MAX_BATCH;

use super::args::{MAX_SCORED_CLIPS, Threads};
use super::print::{escaped, note, print};
use super::supervise::{Interrupted, supervise};
use super::values::{count_up_to, parse_time};

/// Far more than the paper's 16 million.
const MAX_CLIPS: u64 = 1_000_000_000;
/// Training clips and test clips of `--quick`.
const QUICK_CLIPS: usize = 16;

/// Train the paper's models, and write its tables and figures on one page
///
/// Every model of a table sees the same number of clips. After Ctrl-C or a crash, the same command
/// goes on where it stopped.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locdep reproduce
  locdep reproduce --time 2m --table 2 --only none,ldc --out runs/short
  locdep reproduce --quick")]
pub struct Reproduce {
    /// For each of the paper's models; it fixes each table's clip count [default: 15m]
    #[arg(long, value_parser = parse_time, conflicts_with_all = ["clips", "quick"])]
    time: Option<Duration>,
    /// Training clips for each model instead, to repeat a run exactly
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_CLIPS))]
    clips: Option<usize>,
    /// Only check that it works: Table 2, with 16 training clips and 16 test clips
    #[arg(long)]
    quick: bool,
    /// Folder for the page, figures and models [default: runs/reproduce, or runs/reproduce-quick]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run only this table
    #[arg(long)]
    table: Option<Table>,
    /// Run only these rows
    #[arg(long, value_name = "PARTS", value_delimiter = ',')]
    only: Vec<Part>,
    /// Clips in a step [default: as for `train`]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_BATCH as u64))]
    batch: Option<usize>,
    /// Test clips to score [default: 1000]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_SCORED_CLIPS))]
    test_clips: Option<usize>,
    /// Folder with MNIST's IDX files, gzipped or not [default: download them once]
    #[arg(long, value_name = "DIR", env = "LOCDEP_MNIST")]
    mnist: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

impl Reproduce {
    pub fn run(self) -> Result<()> {
        self.threads.start()?;
        let usual = if self.quick { "runs/reproduce-quick" } else { "runs/reproduce" };
        let root = self.out.unwrap_or(usual.into());
        let quick = self.quick.then_some(QUICK_CLIPS);
        let request = Request {
            time: self.time,
            clips: self.clips.or(quick).map(|clips| clips as u64),
            batch: self.batch,
            test_clips: self.test_clips.or(quick),
        };
        let only_table = self.table.or(self.quick.then_some(Table::Balls));
        let tables = only_table.as_ref().map_or(&Table::ALL[..], std::slice::from_ref);
        let mut parts = Part::value_variants().to_vec();
        parts.retain(|part| self.only.is_empty() || self.only.contains(part));
        let options = SceneOptions { mnist: self.mnist, ..SceneOptions::default() };
        let open = |&table| Study::open(&root, (table, &parts), &options, request);
        let mut studies = tables.iter().map(open).collect::<Result<Vec<_>>>()?;
        announce(&studies, &parts)?;

        // Both tables get their main rows before either gets the extras.
        let (modes, extras) = parts.split_at(parts.partition_point(|&part| part < Part::Seeds));
        for parts in [modes, extras] {
            for study in &mut studies {
                for &part in parts {
                    for run in study.pending(part) {
                        complete(study, run)?;
                        study.draw()?;
                        write_page(&root)?;
                    }
                }
            }
        }
        studies.iter().try_for_each(Study::draw)?;
        let page = escaped(&root.join(PAGE).to_string_lossy());
        print(format!("{}\n\nPage: {page}", write_page(&root)?.trim_end()))
    }
}

/// Says how long the rest will take.
fn announce(studies: &[Study], parts: &[Part]) -> Result<()> {
    let estimates = studies.iter().flat_map(|study| {
        parts.iter().flat_map(|&part| study.pending(part)).map(|run| study.estimate(run))
    });
    let estimates = estimates.collect::<Result<Vec<_>>>()?;
    let total = roughly(estimates.iter().sum());
    note(format!("Models to train: {}. Total time: about {total}.", estimates.len()));
    for study in studies {
        let (table, Plan { clips, batch, .. }) = (study.table(), study.plan());
        let (number, scene) = (table.number(), table.scene());
        note(format!(
            "Table {number}: each model sees {clips} clips of {scene}, at batch {batch}."
        ));
    }
    Ok(())
}

fn complete(study: &mut Study, run: Run) -> Result<()> {
    let name = format!("Table {}, {}", study.table().number(), run.name());
    note(format!("{name}: training."));
    let outcome = study.complete(run, |trainer, checkpoint| {
        if let steps @ 1.. = trainer.progress().steps {
            note(format!("Going on from step {steps}."));
        }
        supervise(trainer, checkpoint)
    })?;
    let stopped = || Interrupted("Stopped and saved. To go on, repeat the command.".to_owned());
    note(format!("{name}: {}.", outcome.ok_or_else(stopped)?.headline()));
    Ok(())
}

/// Rounded up to seconds, or beyond five minutes to minutes.
fn roughly(time: Duration) -> humantime::FormattedDuration {
    let unit = if time.as_secs() < 300 { 1 } else { 60 };
    let seconds = (time.as_secs_f64().ceil() as u64).next_multiple_of(unit);
    humantime::format_duration(Duration::from_secs(seconds))
}
