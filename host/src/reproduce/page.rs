//! One self-contained page of all that is finished, and the same as Markdown beside its pictures.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use askama::Template;

use super::experiments::Table;
use super::figures::{self, Figure};
use super::results::Results;
use crate::output::write_atomically;
use crate::report::data_url;

/// The page's name in the folder.
pub const PAGE: &str = "index.html";
const MARKDOWN: &str = "results.md";
const PLOT_WIDTH: u32 = 1040;

struct Section {
    results: Results,
    figures: Vec<Figure>,
    loss_file: String,
    loss_plot: String,
}

#[derive(Template)]
#[template(path = "reproduction.html")]
struct Html<'a> {
    root: &'a Path,
    sections: &'a [Section],
}

#[derive(Template)]
#[template(path = "reproduction.md", escape = "none")]
struct Markdown<'a> {
    sections: &'a [Section],
    has_pictures: bool,
}

impl Html<'_> {
    fn embedded(&self, figure: &Figure) -> askama::Result<String> {
        data_url("png", |bytes| Ok(bytes.write_all(&std::fs::read(self.root.join(figure.file))?)?))
    }
}

/// Writes the page, the Markdown and the loss curves of the tables under `root`, with the figures
/// that [`Study::draw`](super::Study::draw) has left there. Returns the tables as Markdown.
pub fn write_page(root: &Path) -> Result<String> {
    let write = |name: &str, text: &str| {
        write_atomically(&root.join(name), |file| Ok(writeln!(file, "{}", text.trim_end())?))
    };
    let mut sections = Vec::new();
    for table in Table::ALL {
        let results = Results::read(root, table)?;
        let Some(results) = results.filter(|results| !results.finished.is_empty()) else {
            continue;
        };
        let mut figures = figures::of(&results);
        figures.retain(|figure| root.join(figure.file).exists());
        let loss_file = format!("loss{}.svg", table.number());
        let loss_plot = results.loss_plot().svg(PLOT_WIDTH)?;
        write(&loss_file, &loss_plot)?;
        sections.push(Section { results, figures, loss_file, loss_plot });
    }
    let sections = &sections;
    write(PAGE, &Html { root, sections }.render()?)?;
    write(MARKDOWN, &Markdown { sections, has_pictures: true }.render()?)?;
    Ok(Markdown { sections, has_pictures: false }.render()?)
}
