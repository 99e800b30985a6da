//! The start of a log, from which its separator, header and row width are learned.

use std::collections::{BTreeMap, VecDeque};

use anyhow::{Context, Result, ensure};

use super::cells::{Cell, Separator, count_numbers, numeric_width};
use super::lines::{Line, Lines};

const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 16 << 20;
/// Lines that may come before the first frame.
const MAX_PREAMBLE: usize = 2000;
/// Rows too short for a frame after which a live stream is judged as it is.
const LIVE_PATIENCE: usize = 8;

pub struct Table {
    pub separator: Separator,
    /// Cells in a usual row.
    pub width: usize,
    /// Cells in a usual row, up to its last number.
    pub numeric_width: usize,
    /// The lines before the first frame, split into cells: titles, names, units.
    pub headings: Vec<Vec<String>>,
    /// The sampled rows of usual width.
    pub rows: Vec<Vec<Cell>>,
    /// The lines from the first frame on, which are still to be delivered.
    pub unread: VecDeque<Line>,
}

impl Table {
    /// With `live_pixels`, stops at the first row that can hold so many, and waits for no more.
    pub fn sample(input: &mut Lines, live_pixels: Option<usize>) -> Result<Self> {
        let (mut lines, separator) = read_sample(input, live_pixels)?;
        let parsed: Vec<_> = lines.iter().map(|line| separator.cells(&line.text)).collect();
        let is_frame = |index: &usize| {
            let next = parsed.get(index + 1);
            let is_header = counts_up(&parsed[*index]) && next.is_some_and(|row| !rises(row));
            is_numeric(&parsed[*index]) && !is_remark(&lines[*index].text) && !is_header
        };
        let numeric: Vec<_> = (0..lines.len()).filter(is_frame).collect();
        // Weighted by cells, so that short lines of settings cannot outvote the frames.
        let mut votes = BTreeMap::new();
        for &index in &numeric {
            *votes.entry(parsed[index].len()).or_insert(0) += parsed[index].len();
        }
        let (width, _) = votes.into_iter().max_by_key(|(_, votes)| *votes).context(NO_ROWS)?;
        let usual: Vec<_> = numeric.iter().filter(|&&row| parsed[row].len() == width).collect();
        let rows: Vec<_> = usual.iter().map(|&&row| parsed[row].clone()).collect();
        let numeric_width = rows.iter().map(|row| numeric_width(row)).max().unwrap_or(0);

        let is_whole = |row: &&usize| (numeric_width..=width + 1).contains(&parsed[**row].len());
        let mut first = *numeric.iter().find(is_whole).context(NO_ROWS)?;
        // Frames that are mostly empty cells do not count as numeric, and may come first.
        while first > 0 && parsed[first - 1].len() == width && is_sparse(&parsed[first - 1]) {
            first -= 1;
        }
        let names = |line: Line| {
            let cells = separator.split(line.text.trim_start_matches('#'));
            cells.iter().map(|cell| cell.trim().to_lowercase()).collect()
        };
        let headings = lines.drain(..first).map(names).collect();
        Ok(Self { separator, width, numeric_width, headings, rows, unread: lines.into() })
    }
}

const NO_ROWS: &str = "it has no rows of numbers; a sensor log has a frame on each line, \
    and binary frames need --raw";

fn read_sample(input: &mut Lines, live_pixels: Option<usize>) -> Result<(Vec<Line>, Separator)> {
    let (mut lines, mut rows, mut bytes) = (Vec::new(), 0, 0);
    let mut votes: Vec<(Separator, usize)> = Vec::new();
    while let Some(line) = input.next()? {
        let (separator, numbers) = Separator::best(&line.text);
        let cells = separator.cells(&line.text);
        let is_row = is_numeric(&cells) && !is_remark(&line.text);
        bytes += line.text.len();
        lines.push(line);
        if is_row {
            match votes.iter_mut().find(|(known, _)| *known == separator) {
                Some((_, count)) => *count += numbers,
                None => votes.push((separator, numbers)),
            }
            rows += usize::from(numbers >= 16);
        }
        let is_enough = match live_pixels {
            Some(pixels) if is_row && cells.len() >= pixels && !counts_up(&cells) => true,
            Some(_) => rows >= LIVE_PATIENCE,
            None => rows >= SAMPLE_ROWS,
        };
        if is_enough || lines.len() > MAX_PREAMBLE || bytes > SAMPLE_BYTES {
            break;
        }
    }
    ensure!(!lines.is_empty(), "it is empty; check what wrote it");
    let (separator, _) = votes.into_iter().max_by_key(|(_, count)| *count).context(NO_ROWS)?;
    Ok((lines, separator))
}

fn is_numeric(cells: &[Cell]) -> bool {
    2 * count_numbers(cells) > cells.len()
}

fn is_sparse(cells: &[Cell]) -> bool {
    !is_numeric(cells) && count_numbers(cells) > 1 && !cells[1..].contains(&Cell::Text)
}

/// Whether a line is a comment, or a spreadsheet's summary of the rows above.
pub fn is_remark(line: &str) -> bool {
    let first_word =
        line.trim_start_matches(['"', ' ']).split(|c: char| !c.is_alphanumeric()).next();
    let is_summary =
        |word: &str| ["total", "sum", "average", "mean"].contains(&&*word.to_lowercase());
    line.starts_with("# ") || line.starts_with("//") || first_word.is_some_and(is_summary)
}

/// Whether a row numbers its columns from 0 or 1, as pandas does for a header.
pub fn counts_up(cells: &[Cell]) -> bool {
    let starts = |pair: &[Cell]| pair == [Cell::Number(1.0), Cell::Number(2.0)];
    rises(cells) && cells.windows(2).take(16).any(starts)
}

/// Whether nearly every cell is one more than the cell before.
fn rises(cells: &[Cell]) -> bool {
    let is_step =
        |pair: &&[Cell]| pair[0].finite().is_some_and(|n| pair[1] == Cell::Number(n + 1.0));
    4 * cells.windows(2).filter(is_step).count() >= 3 * cells.len()
}
