//! Which columns of a log are its pixels, and what grid they form.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::evidence::{self, Verdict};
use super::names;
use super::table::Table;
use crate::recordings::source::Request;
use crate::recordings::{Columns, LogColumns, Size};

/// Columns outside the frame that may look like pixels. More suggest a frame of another size.
const MAX_LOOKALIKES: usize = 4;

pub struct Choice {
    /// The column of each pixel, from 0.
    pub pixels: Vec<usize>,
    pub size: Size,
    pub stated: bool,
    pub reason: &'static str,
}

impl Choice {
    pub fn summary(&self, table: &Table) -> LogColumns {
        let numbers = || self.pixels.iter().map(|column| column + 1);
        let (first, last) = (numbers().min().unwrap_or(1), numbers().max().unwrap_or(1));
        let pixels = Columns { first, last };
        LogColumns { pixels, width: table.numeric_width, stated: self.stated }
    }
}

/// In order: the user's word, the header's names, the values, and what the model stored. One live
/// row says less than the model does.
pub fn choose(table: &Table, live: bool, request: &Request) -> Result<Choice> {
    let sizes = request.flat_sizes();
    if let Some(columns) = request.options.columns {
        return given(columns, table, &sizes, true, "as --columns says");
    }
    let stored = request.stored.as_ref().and_then(|stored| stored.columns);
    let stored = stored.filter(|stored| stored.width == table.numeric_width);
    let as_stored = |stored: LogColumns| {
        given(stored.pixels, table, &sizes, stored.stated, "as in the model's training log")
    };
    if let Some(stored) = stored.filter(|stored| stored.stated) {
        return as_stored(stored);
    }
    if let Some(pixels) = names::numbered(table)
        && let Some(&size) = sizes.iter().find(|size| size.pixels() == pixels.len())
    {
        return Ok(Choice { pixels, size, stated: false, reason: "by their names" });
    }
    match stored {
        Some(stored) if live => as_stored(stored),
        Some(stored) => by_values(table, &sizes, request).or_else(|_| as_stored(stored)),
        None => by_values(table, &sizes, request),
    }
}

fn given(
    columns: Columns,
    table: &Table,
    sizes: &[Size],
    stated: bool,
    reason: &'static str,
) -> Result<Choice> {
    ensure!(
        columns.first >= 1 && columns.last <= table.width,
        "--columns {columns} does not lie within its {} columns; count them from 1",
        table.width
    );
    let pixels: Vec<usize> = (columns.first - 1..columns.last).collect();
    let size = *sizes.iter().find(|size| size.pixels() == pixels.len()).with_context(|| {
        let count = pixels.len();
        format!("columns {columns} are {count} pixels; give a grid of that many with --size WxH")
    })?;
    Ok(Choice { pixels, size, stated, reason })
}

fn by_values(table: &Table, sizes: &[Size], request: &Request) -> Result<Choice> {
    let mut verdicts = evidence::judge(table);
    if let Some(numbered) = names::numbered(table) {
        let judged = std::mem::replace(&mut verdicts, vec![Verdict::Text; table.width]);
        numbered.into_iter().for_each(|column| verdicts[column] = judged[column]);
    }
    let unclaimed = names::unclaimed(table);
    for &size in sizes {
        let mut windows = best_windows(&verdicts, size.pixels());
        let is_unclaimed = |w: &Range<usize>| unclaimed.start <= w.start && w.end <= unclaimed.end;
        if windows.iter().any(is_unclaimed) {
            windows.retain(is_unclaimed);
        }
        let shown = |window: &Range<usize>| Columns { first: window.start + 1, last: window.end };
        match windows.as_slice() {
            [] => {}
            [window] => {
                let pixels = window.clone().collect();
                let ends = [window.start, window.end - 1].map(|end| verdicts[end]);
                let reason = match ends {
                    [Verdict::Pixel, Verdict::Pixel] => "by their values",
                    _ => "by their values, though one at an end is unlike the rest; see --columns",
                };
                return Ok(Choice { pixels, size, stated: false, reason });
            }
            [first, .., last] => {
                bail!(
                    "a frame of {size} could be in columns {} or {} of its {}; \
                     say which with --columns FIRST-LAST",
                    shown(first),
                    shown(last),
                    table.numeric_width
                );
            }
        }
    }
    let Request { options, stored, .. } = request;
    let expected = options.source_size.or(options.size).or(stored.as_ref().map(|s| s.source));
    Err(anyhow!(
        "its rows have {} columns, in which no frame of {} stands out; a log has a frame on each \
         line: give its grid with --size WxH, and its place with --columns FIRST-LAST",
        table.numeric_width,
        expected.map_or("a common size".to_owned(), |size| size.to_string())
    ))
}

/// The runs of `pixels` columns that hold the fewest foreign columns, and then the fewest odd
/// ones. Runs differ only at their ends, so dead pixels within a frame do not matter.
fn best_windows(verdicts: &[Verdict], pixels: usize) -> Vec<Range<usize>> {
    if pixels == 0 || pixels > verdicts.len() {
        return Vec::new();
    }
    // For each verdict, how many columns before each column have it or a worse one.
    let running = |least: Verdict| {
        let mut counts = vec![0];
        for (column, &verdict) in verdicts.iter().enumerate() {
            counts.push(counts[column] + usize::from(verdict >= least));
        }
        counts
    };
    let [odd, foreign, text] = [Verdict::Odd, Verdict::Foreign, Verdict::Text].map(running);
    let within =
        |counts: &[usize], window: &Range<usize>| counts[window.end] - counts[window.start];
    let all_lookalikes = verdicts.len() - odd[verdicts.len()];
    let is_possible = |window: &Range<usize>| {
        within(&text, window) == 0
            && verdicts[window.start] != Verdict::Clock
            && verdicts[window.end - 1] != Verdict::Clock
    };
    let cost = |window: &Range<usize>| (within(&foreign, window), within(&odd, window));
    let windows = (0..=verdicts.len() - pixels).map(|start| start..start + pixels);
    let mut windows: Vec<_> = windows.filter(is_possible).collect();
    let least = windows.iter().map(cost).min();
    windows.retain(|window| {
        let lookalikes_outside = all_lookalikes - (pixels - within(&odd, window));
        Some(cost(window)) == least && lookalikes_outside <= MAX_LOOKALIKES
    });
    windows
}
