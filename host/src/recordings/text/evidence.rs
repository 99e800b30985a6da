//! How unlike a pixel each column of a log is, judged by its values.
//!
//! Most columns are pixels, so the median column shows what a pixel is like: its level, its
//! noise, and the step in which it is measured.

use super::cells::Cell;
use super::table::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Pixel,
    /// Like an ambient reading or a label, but a stuck or hot pixel looks the same.
    Odd,
    /// Empty, or on another scale altogether: at most a dead pixel.
    Foreign,
    /// Counts up.
    Clock,
    /// Words, or named as something else.
    Text,
}

/// Distances from the usual level, in spreads, that make a column odd and foreign.
const ODD_LEVEL: f64 = 8.0;
const FOREIGN_LEVEL: f64 = 200.0;
/// A column is odd when it changes by less than this share of a pixel's noise.
const STEADY: f64 = 0.25;
/// Rows needed before the course of a column over time means anything.
const ENOUGH_ROWS: usize = 6;

struct Column {
    values: Vec<f64>,
    level: f64,
    /// The mean change from a row to the next.
    noise: f64,
    is_text: bool,
}

impl Column {
    fn new(table: &Table, index: usize) -> Self {
        let cells = || table.rows.iter().map(|row| row[index]);
        let values: Vec<f64> = cells().filter_map(Cell::finite).collect();
        let change: f64 = values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum();
        Self {
            level: median(values.iter().copied()),
            noise: change / (values.len().max(2) - 1) as f64,
            is_text: cells().filter(|cell| *cell == Cell::Text).count() > values.len(),
            values,
        }
    }

    fn counts_up(&self) -> bool {
        let steps: Vec<f64> = self.values.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let count = |test: fn(f64) -> bool| steps.iter().filter(|&&step| test(step)).count();
        let (rises, falls) = (count(|step| step > 0.0), count(|step| step < 0.0));
        // A counter may wrap around, and a clock in seconds may stand still for some frames.
        (rises >= ENOUGH_ROWS && falls <= rises / 10)
            || (steps.len() >= 2 && count(|step| step == 1.0) == steps.len())
    }

    fn moves_in_steps_of(&self, step: f64) -> bool {
        self.values.iter().all(|value| (value / step).fract() == 0.0)
    }
}

/// A verdict for each column.
pub fn judge(table: &Table) -> Vec<Verdict> {
    let columns: Vec<_> = (0..table.width).map(|index| Column::new(table, index)).collect();
    let numeric: Vec<_> = columns.iter().filter(|column| !column.values.is_empty()).collect();
    let share = |test: &dyn Fn(&Column) -> bool| {
        numeric.iter().filter(|column| test(column)).count() as f64 / numeric.len() as f64
    };
    let level = median(numeric.iter().map(|column| column.level));
    let noise = median(numeric.iter().map(|column| column.noise));
    let spread = median(numeric.iter().map(|column| (column.level - level).abs()))
        .max(noise)
        .max(level.abs() / 1000.0);
    // While a sensor warms up, its pixels count up too.
    let pixels_count_up = share(&Column::counts_up) > 0.25;
    // A Grid-EYE measures in quarter degrees, and its thermistor in sixteenths.
    let step = [1.0, 0.25].into_iter().find(|&step| share(&|c| c.moves_in_steps_of(step)) > 0.9);

    let verdict = |column: &Column| {
        let distance = (column.level - level).abs();
        let is_steady = table.rows.len() >= ENOUGH_ROWS && column.noise < STEADY * noise;
        let is_finer = step.is_some_and(|step| !column.moves_in_steps_of(step));
        if column.is_text {
            Verdict::Text
        } else if column.counts_up() && !pixels_count_up {
            Verdict::Clock
        } else if column.values.is_empty() || (spread > 0.0 && distance > FOREIGN_LEVEL * spread) {
            Verdict::Foreign
        } else if distance > ODD_LEVEL * spread || is_steady || is_finer {
            Verdict::Odd
        } else {
            Verdict::Pixel
        }
    };
    columns.iter().map(verdict).collect()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}
