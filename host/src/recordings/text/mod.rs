//! Sensor logs as text, a frame a row.

mod cells;
mod columns;
mod evidence;
mod lines;
mod names;
mod table;

use std::io::Read;

use anyhow::{Result, ensure};

use super::Size;
use super::source::{Description, Notes, Reader, Request, SENSOR_SIZES, Source, Step, Units};
use cells::{Cell, count_numbers, numeric_width};
use lines::{Line, Lines};
use table::Table;

/// Damaged rows are dropped frames, until there are more than this and they are one row in five.
const DAMAGE_ALLOWED: usize = 3;

struct Log {
    lines: Lines,
    table: Table,
    /// The column of each pixel.
    pixels: Vec<usize>,
    /// Damaged rows still to be delivered as unseen frames. Those at the very end never are.
    gaps: usize,
    /// The row that waits behind the gaps.
    waiting: Option<Vec<Cell>>,
    rows: usize,
    damaged: Tally,
    skipped: Tally,
    unreadable: Tally,
}

/// How many lines had some fault, and which was the first.
#[derive(Default)]
struct Tally {
    count: usize,
    first_line: usize,
}

impl Tally {
    fn add(&mut self, line: &Line) {
        if self.count == 0 {
            self.first_line = line.number;
        }
        self.count += 1;
    }

    fn note(&self, what: &str) -> Option<String> {
        (self.count > 0).then(|| format!("{what}: {}, first line {}", self.count, self.first_line))
    }
}

pub fn open(
    input: Box<dyn Read>,
    live: bool,
    request: &Request,
    notes: &mut Notes,
) -> Result<Source> {
    let mut lines = Lines::new(input);
    let table = Table::sample(&mut lines, live.then(|| least_cells(request)))?;
    let choice = columns::choose(&table, live, request)?;
    let summary = choice.summary(&table);
    notes.push(format!(
        "took columns {} of {} ({}) as frames of {}, separated by {}, from line {}",
        summary.pixels,
        summary.width.max(summary.pixels.last),
        choice.reason,
        choice.size,
        table.separator.name(),
        table.unread[0].number,
    ));
    notes.extend(check_commas(&table, &choice.pixels)?);
    let description = Description {
        columns: Some(summary),
        ..Description::continuous(choice.size.with_channels(1), Units::Sensor)
    };
    let (damaged, skipped, unreadable) = Default::default();
    let pixels = choice.pixels;
    let log =
        Log { lines, table, pixels, gaps: 0, waiting: None, rows: 0, damaged, skipped, unreadable };
    Ok(Source { description, reader: Box::new(log) })
}

/// The fewest cells that a row with a frame can have.
fn least_cells(request: &Request) -> usize {
    let Request { options, stored, .. } = request;
    let stored = stored.as_ref().map(|stored| stored.source.pixels().min(stored.shape.pixels()));
    let stated = options.source_size.or(options.size).map(Size::pixels);
    let smallest_sensor = SENSOR_SIZES[SENSOR_SIZES.len() - 1].pixels();
    options.columns.map(|columns| columns.last).or(stated).or(stored).unwrap_or(smallest_sensor)
}

/// A comma within a pixel is a decimal one. Says so, and refuses where it could mark thousands:
/// always before three digits, while other pixels have none.
fn check_commas(table: &Table, pixels: &[usize]) -> Result<Option<String>> {
    let (mut example, mut always_three, mut some_without) = (None, true, false);
    for line in &table.unread {
        let texts = table.separator.split(&line.text);
        let numbers = pixels.iter().filter_map(|&column| texts.get(column));
        for text in numbers.filter(|text| Cell::parse(text).finite().is_some()) {
            match text.trim().rsplit_once(',') {
                Some((_, digits)) if digits.contains('.') => {}
                Some((_, digits)) => {
                    always_three &= digits.len() == 3;
                    example.get_or_insert_with(|| (line.number, text.to_string()));
                }
                None => some_without |= line.complete,
            }
        }
    }
    let Some((line, text)) = example else { return Ok(None) };
    ensure!(
        !(always_three && some_without),
        "the comma in {text:?} on line {line} could mark decimals or thousands; \
         save it without thousands separators, or with decimal points"
    );
    Ok(Some(format!("read the comma in {text:?} as a decimal comma")))
}

impl Log {
    /// The cells of the next whole row. Counts the damaged rows before it as gaps.
    fn next_row(&mut self) -> Result<Option<Vec<Cell>>> {
        loop {
            let unread = self.table.unread.pop_front();
            let Some(line) = unread.map_or_else(|| self.lines.next(), |line| Ok(Some(line)))?
            else {
                return Ok(None);
            };
            let cells = self.table.separator.cells(&line.text);
            if !self.is_frame(&line, &cells) {
                self.skipped.add(&line);
                continue;
            }
            self.rows += 1;
            if self.is_whole(&line, &cells) {
                if self.pixels.iter().any(|&column| cells.get(column) == Some(&Cell::Text)) {
                    self.unreadable.add(&line);
                }
                return Ok(Some(cells));
            }
            self.gaps += 1;
            self.damaged.add(&line);
            ensure!(
                self.damaged.count <= DAMAGE_ALLOWED.max(self.rows / 5),
                "line {} has {} columns instead of {}, and {} rows so far are as uneven; \
                 a log has one frame of one size on each line",
                line.number,
                cells.len(),
                self.table.width,
                self.damaged.count
            );
        }
    }

    /// Whether a line is meant as a frame, and not as a message, a rule or a repeated header.
    fn is_frame(&self, line: &Line, cells: &[Cell]) -> bool {
        let texts = cells.iter().filter(|cell| **cell == Cell::Text).count();
        let repeats = |heading: &Vec<String>| {
            let names = self.table.separator.split(&line.text);
            heading.iter().cloned().eq(names.iter().map(|name| name.trim().to_lowercase()))
        };
        // A time and empty cells are a frame that the sensor missed.
        let is_wide = cells.len() >= self.table.numeric_width && 2 * texts < cells.len();
        (is_wide || count_numbers(cells) > texts)
            && line.text.contains(char::is_alphanumeric)
            && (count_numbers(cells) > 0 || line.text.contains(|c: char| c.is_ascii_digit()))
            && !table::is_remark(&line.text)
            && !(table::counts_up(cells) && self.table.headings.iter().any(repeats))
    }

    fn is_whole(&self, line: &Line, cells: &[Cell]) -> bool {
        let Table { width, numeric_width: least, .. } = self.table;
        let fits = cells.len() >= least && numeric_width(cells) <= width;
        fits && (line.complete || !self.ends_in_cut_pixel(cells))
    }

    /// Whether the last cell is a pixel that lost digits, as 24.5 would in becoming 2.
    fn ends_in_cut_pixel(&self, cells: &[Cell]) -> bool {
        let end = cells.len() - 1;
        let Some(last) = cells[end].finite().filter(|_| self.pixels.contains(&end)) else {
            return false;
        };
        let others = self.pixels.iter().filter(|&&column| column < end);
        let smallest = others.filter_map(|&column| cells[column].finite()).map(f64::abs);
        smallest.reduce(f64::min).is_some_and(|smallest| 5.0 * last.abs() < smallest)
    }

    fn report(&mut self, notes: &mut Notes) {
        if self.gaps > 0 {
            notes.push("dropped the last row, which is cut short".to_owned());
            self.damaged.count -= self.gaps;
        }
        notes.extend(self.damaged.note("rows of uneven length, taken as unseen frames"));
        notes.extend(self.unreadable.note("rows with pixels that are no number, taken as unseen"));
        notes.extend(self.skipped.note("lines between frames that were skipped"));
    }
}

impl Reader for Log {
    fn next(&mut self, frame: &mut [f32], notes: &mut Notes) -> Result<Step> {
        let Some(cells) = self.waiting.take().map_or_else(|| self.next_row(), |r| Ok(Some(r)))?
        else {
            self.report(notes);
            return Ok(Step::End);
        };
        if self.gaps > 0 {
            self.gaps -= 1;
            self.waiting = Some(cells);
            frame.fill(f32::NAN);
            return Ok(Step::Frame);
        }
        for (value, &column) in frame.iter_mut().zip(&self.pixels) {
            *value = match cells.get(column) {
                Some(&Cell::Number(number)) => number as f32,
                _ => f32::NAN,
            };
        }
        Ok(Step::Frame)
    }
}
