//! Line plots as SVG.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

/// Okabe and Ito's colours, which stay apart under colour blindness.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(213, 94, 0),
    RGBColor(86, 180, 233),
];
const INK: RGBColor = RGBColor(71, 80, 94);
const RULE: RGBColor = RGBColor(228, 231, 236);
const HEIGHT: u32 = 300;
const LEGEND_LINE: i32 = 20;
/// Positive values that span a larger ratio get a logarithmic axis.
const LOGARITHMIC_RATIO: f64 = 20.0;
/// Longer lines are thinned to the lowest and highest point of this many runs.
const MAX_RUNS: usize = 800;

type Point = (f64, f64);
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

#[derive(Clone, Debug)]
pub struct Line {
    pub name: String,
    /// In order of x. A point that is not finite leaves a gap.
    pub points: Vec<Point>,
    pub dashed: bool,
}

impl Line {
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = Point>) -> Self {
        Self { name: name.into(), points: points.into_iter().collect(), dashed: false }
    }

    pub fn dashed(self) -> Self {
        Self { dashed: true, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Plot {
    pub x_label: String,
    pub y_label: String,
    pub lines: Vec<Line>,
}

impl Plot {
    /// An `<svg>` element, fit to be a file or to stand in a page. All text in it is escaped.
    pub fn svg(&self, width: u32) -> Result<String> {
        let points = || self.lines.iter().flat_map(|line| &line.points).filter(|p| is_finite(p));
        let (x, y) = (extent(points().map(|p| p.0)), extent(points().map(|p| p.1)));
        let mut svg = String::new();
        {
            let root = SVGBackend::with_string(&mut svg, (width, HEIGHT)).into_drawing_area();
            root.fill(&WHITE)?;
            let area = root.margin(self.draw_legend(&root)?, 0, 0, 0);
            if y.start > 0.0 && y.end > LOGARITHMIC_RATIO * y.start {
                let label = format!("{} (log scale)", self.y_label);
                // Only powers of ten are labelled, and a scale needs two.
                let low = y.start.min(10_f64.powf(y.end.log10().floor() - 1.0));
                self.draw_lines(&area, x, (low / 1.2..y.end * 1.2).log_scale(), &label)?;
            } else {
                let pad = (y.end - y.start) * 0.05;
                self.draw_lines(&area, x, y.start - pad..y.end + pad, &self.y_label)?;
            }
            root.present()?;
        }
        Ok(svg)
    }

    /// Draws the names above the plot, where they hide no line, and returns the height they took.
    fn draw_legend(&self, area: &Area) -> Result<i32> {
        const LEFT: i32 = 64;
        let (mut x, mut y) = (LEFT, 4);
        for (line, colour) in self.lines.iter().zip(COLOURS.iter().cycle()) {
            let width = 38 + 7 * line.name.chars().count() as i32;
            if x > LEFT && x + width > area.dim_in_pixel().0 as i32 {
                (x, y) = (LEFT, y + LEGEND_LINE);
            }
            area.draw(&PathElement::new([(x, y + 5), (x + 16, y + 5)], colour.stroke_width(3)))?;
            area.draw_text(&printable(&line.name), &text_style(), (x + 22, y))?;
            x += width;
        }
        Ok((y + LEGEND_LINE).min(HEIGHT as i32 / 2))
    }

    fn draw_lines<Y>(&self, area: &Area, x: Range<f64>, y: Y, y_label: &str) -> Result<()>
    where
        Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        // No more ticks than whole steps, so that frames and steps get no halves.
        let x_ticks = if x.end - x.start >= 1.0 { (x.end - x.start + 1.0).min(10.0) } else { 5.0 };
        let mut chart = ChartBuilder::on(area)
            .margin_top(6)
            .margin_right(24)
            .x_label_area_size(42)
            .y_label_area_size(64)
            .build_cartesian_2d(x, y)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .x_labels(x_ticks as usize)
            .y_labels(8)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .x_desc(printable(&self.x_label))
            .y_desc(printable(y_label))
            .label_style(text_style())
            .bold_line_style(RULE)
            .max_light_lines(0)
            .axis_style(RULE)
            .draw()?;
        for (line, colour) in self.lines.iter().zip(COLOURS.iter().cycle()) {
            let style = colour.stroke_width(if line.points.len() > MAX_RUNS { 1 } else { 2 });
            for part in thinned(&line.points).split(|point| !is_finite(point)) {
                let points = part.iter().copied();
                match part {
                    [] => continue,
                    [alone] => chart.draw_series([Circle::new(*alone, 3, colour.filled())])?,
                    _ if line.dashed => {
                        chart.draw_series(DashedLineSeries::new(points, 6, 4, style))?
                    }
                    _ => chart.draw_series(LineSeries::new(points, style))?,
                };
            }
        }
        Ok(())
    }
}

fn text_style() -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(&INK)
}

/// XML has no escape for most control characters.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn tick(value: &f64) -> String {
    // Going through f32 drops the rounding error of a tick's position.
    match *value as f32 {
        0.0 => "0".to_owned(),
        value if (1e-3..1e7).contains(&value.abs()) => value.to_string(),
        value => format!("{value:e}"),
    }
}

fn is_finite(point: &Point) -> bool {
    point.0.is_finite() && point.1.is_finite()
}

/// Holds all `values`, and is never so narrow that ticks cannot be told apart.
fn extent(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(v), high.max(v)));
    if low > high {
        0.0..1.0
    } else if high - low > 1e-5 * low.abs() {
        low..high
    } else {
        let pad = if low == 0.0 { 1.0 } else { low.abs() / 2.0 };
        low - pad..high + pad
    }
}

/// Keeps every peak and dip that the plot could show.
fn thinned(points: &[Point]) -> Vec<Point> {
    let mut kept = Vec::new();
    for run in points.chunks(points.len().div_ceil(MAX_RUNS).max(1)) {
        let finite = || (0..run.len()).filter(|&at| is_finite(&run[at]));
        let by_height = |a: &usize, b: &usize| run[*a].1.total_cmp(&run[*b].1);
        let [low, high] =
            [finite().min_by(by_height), finite().max_by(by_height)].map(|at| at.unwrap_or(0));
        kept.push(run[low.min(high)]);
        kept.extend((low != high).then(|| run[low.max(high)]));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn svg(text: &str, points: &[Point]) -> String {
        let lines = vec![Line::new(text, points.to_vec())];
        Plot { x_label: text.into(), y_label: text.into(), lines }.svg(500).unwrap()
    }

    #[test]
    fn names_stay_text() {
        let svg = svg("</text><b>&\u{1b}", &[(0.0, 1.0), (1.0, 2.0)]);
        assert_eq!(svg.matches("&lt;/text&gt;&lt;b&gt;&amp; ").count(), 3);
    }

    #[test]
    fn awkward_lines_are_drawn() {
        let marks = |points: &[Point]| {
            let svg = svg("", points);
            assert!(!svg.contains("NaN"));
            svg.matches("<circle").count()
        };
        assert_eq!(marks(&[]), 0);
        assert_eq!(marks(&[(0.0, 0.0)]), 1);
        assert_eq!(marks(&[(0.0, 3.0), (1.0, 3.0 + 1e-15)]), 0);
        assert_eq!(marks(&[(0.0, 1e-30), (1.0, f64::NAN), (2.0, 1e38), (3.0, f64::INFINITY)]), 2);
    }

    #[test]
    fn a_logarithmic_axis_has_two_labels() {
        let svg = svg("", &[(0.0, 200.0), (1.0, 5000.0)]);
        assert!(["100", "1000"].iter().all(|label| svg.lines().any(|line| line == *label)));
    }

    #[test]
    fn thinning_keeps_a_lone_peak() {
        let mut points: Vec<Point> = (0..100_000).map(|x| (x.into(), 0.0)).collect();
        points[54_321].1 = 9.0;
        let kept = thinned(&points);
        assert!(kept.len() <= 2 * MAX_RUNS && kept.contains(&(54_321.0, 9.0)));
    }
}
