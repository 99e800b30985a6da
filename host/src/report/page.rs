//! Turns a report into what its template prints. The template escapes all but the plots.

use anyhow::Result;
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{
    Comparison, FRAME_TIME, Line, LocationMap, Palette, Picture, Plot, Report, Surprise, write_gif,
};
use crate::eval::{Evaluation, significant};

const HALF_WIDTH: u32 = 500;
const FULL_WIDTH: u32 = 1040;
/// Pictures are magnified up to these sides before the browser fits them to the page.
const PANEL_SIDE: usize = 256;
const THUMBNAIL_SIDE: usize = 96;
/// Without it, the cells of a coarse map run into those of the next channel.
const TILE_MARGIN: u32 = 6;
const CHANNELS_A_ROW: usize = 12;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    loss_plot: Option<String>,
    score_plot: Option<String>,
    surprise_plot: Option<String>,
}

pub(super) fn render(report: &Report) -> Result<String> {
    let side_by_side = report.loss.is_some() && report.evaluation.is_some();
    let width = if side_by_side { HALF_WIDTH } else { FULL_WIDTH };
    let svg = |plot: Option<&Plot>, width| plot.map(|plot| plot.svg(width)).transpose();
    let page = Page {
        report,
        loss_plot: svg(report.loss.as_ref(), width)?,
        score_plot: svg(report.evaluation.as_ref().map(score_plot).as_ref(), width)?,
        surprise_plot: svg(report.surprise.as_ref().map(surprise_plot).as_ref(), FULL_WIDTH)?,
    };
    Ok(page.render()?)
}

fn score_plot(evaluation: &Evaluation) -> Plot {
    let metric = evaluation.model.metrics()[0];
    let lines = evaluation.forecasters().enumerate().map(|(nth, (name, scores))| {
        let points =
            scores.by_frame.iter().map(|frame| (frame.frame as f64, metric.of_frame(frame)));
        Line { dashed: nth > 0, ..Line::new(name, points) }
    });
    Plot {
        x_label: format!("frame (0 to {} are shown)", evaluation.context - 1),
        y_label: metric.name().to_owned(),
        lines: lines.collect(),
    }
}

fn surprise_plot(surprise: &Surprise) -> Plot {
    let Surprise { first_frame, scores, threshold, .. } = surprise;
    let points = (*first_frame..).zip(scores).map(|(frame, &score)| (frame as f64, score.into()));
    let ends = [0, scores.len().saturating_sub(1)];
    let threshold = ends.map(|at| ((first_frame + at) as f64, f64::from(*threshold)));
    Plot {
        x_label: "frame".to_owned(),
        y_label: "surprise".to_owned(),
        lines: vec![
            Line::new("surprise", points),
            Line::new("alarm threshold", threshold).dashed(),
        ],
    }
}

pub(crate) fn data_url(
    format: &str,
    write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> askama::Result<String> {
    let mut bytes = Vec::new();
    write(&mut bytes).map_err(askama::Error::custom)?;
    Ok(format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(bytes)))
}

fn png_url(picture: &Picture) -> askama::Result<String> {
    data_url("png", |bytes| picture.write_png(bytes))
}

/// Called by the template.
impl Page<'_> {
    fn animation(&self, example: &Comparison) -> askama::Result<String> {
        data_url("gif", |bytes| write_gif(bytes, example.animation(PANEL_SIDE), FRAME_TIME))
    }

    fn filmstrip(&self, example: &Comparison) -> askama::Result<String> {
        png_url(&example.filmstrip(THUMBNAIL_SIDE))
    }

    fn still(&self, picture: &Picture) -> askama::Result<String> {
        png_url(picture)
    }

    fn channels(&self, map: &LocationMap) -> askama::Result<String> {
        let planes =
            Picture::of_channels(&map.values, map.shape, Palette::diverging_over(&map.values));
        let side = if planes.len() <= 3 { PANEL_SIDE } else { THUMBNAIL_SIDE };
        let tiles = planes.iter().map(|plane| plane.magnified_to(side).framed(TILE_MARGIN));
        let planes: Vec<_> = tiles.collect();
        let rows = planes.len().div_ceil(CHANNELS_A_ROW);
        png_url(&Picture::grid(&planes, planes.len().div_ceil(rows)))
    }

    fn number(&self, value: &f32) -> String {
        significant(f64::from(*value))
    }
}
