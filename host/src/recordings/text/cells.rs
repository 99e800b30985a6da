//! From a line to its cells, and from a cell to its number.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// NaN where the logger wrote a word for a missing value.
    Number(f64),
    Blank,
    Text,
}

impl Cell {
    pub fn parse(text: &str) -> Self {
        const MISSING: [&str; 8] = ["na", "n/a", "#n/a", "null", "none", "-", "--", "ovf"];
        let text = text.trim();
        if text.is_empty() {
            Self::Blank
        } else if let Some(number) = text.parse().ok().or_else(|| decorated_number(text)) {
            Self::Number(number)
        } else if MISSING.iter().any(|word| text.eq_ignore_ascii_case(word)) {
            Self::Number(f64::NAN)
        } else {
            Self::Text
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }

    pub fn finite(self) -> Option<f64> {
        match self {
            Self::Number(number) if number.is_finite() => Some(number),
            _ => None,
        }
    }
}

/// Reads `23.5 °C`, a spreadsheet's `(3)`, `3-` and `−3`, full-width digits, and the
/// `12:00:01 -> 23.5` of a serial monitor.
fn decorated_number(text: &str) -> Option<f64> {
    let after_time = text.rsplit_once([' ', '\t', ';']).filter(|(label, _)| label.contains(':'));
    let text = after_time.or(text.rsplit_once('=')).map_or(text, |(_, value)| value);
    let text = text.strip_suffix(['C', 'F', 'K', '℃']).unwrap_or(text).trim_end_matches('°');
    let narrow = |c: char| match c {
        '−' => '-',
        '！'..='～' => char::from((u32::from(c) - 0xfee0) as u8),
        _ => c,
    };
    let text: String = text.trim().chars().map(narrow).collect();
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    match bracketed.or(text.strip_suffix('-')) {
        Some(magnitude) => local_number(magnitude).map(|magnitude| -magnitude),
        None => local_number(&text),
    }
}

/// Reads `23,5`, `1.234,5` and `1 234.5`: the last comma or point is the decimal mark.
fn local_number(text: &str) -> Option<f64> {
    let (whole, fraction) = text.rsplit_once([',', '.']).unwrap_or((text, ""));
    let mut groups = whole.split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}']);
    let leading = groups.next()?;
    let thousands: Vec<_> = groups.collect();
    let is_grouped = leading.trim_start_matches('-').len() <= 3
        && thousands.iter().all(|group| group.len() == 3)
        && text.matches(',').count().min(text.matches('.').count()) <= 1;
    // In `1,234,567` or an IP address, the last mark is no decimal one.
    let mark_repeats = text[whole.len()..].chars().next().is_some_and(|mark| whole.contains(mark));
    if !thousands.is_empty() && (!is_grouped || mark_repeats) {
        return None;
    }
    format!("{leading}{}.{fraction}", thousands.concat()).parse().ok()
}

/// How a line is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    Char(u8),
    Spaces,
    /// Commas and spaces, ignoring brackets and quotes: a list as Python or JSON prints it.
    List,
}

impl Separator {
    /// The separator that finds most numbers in `line`, and how many.
    pub fn best(line: &str) -> (Self, usize) {
        let score = |separator: Self| (separator, count_numbers(&separator.cells(line)));
        let present = b",;\t|".iter().filter(|&&byte| line.as_bytes().contains(&byte));
        let marked = present.map(|&byte| score(Self::Char(byte))).max_by_key(|(_, count)| *count);
        // Spaces also split at tabs and within dates, and lose empty cells, so they must win well.
        let spaced = score(Self::Spaces);
        let best = marked.filter(|(_, count)| count * 3 / 2 >= spaced.1).unwrap_or(spaced);
        // As a list, decimal commas would double the count. So a list must find either the few
        // numbers that touch a bracket or a comma, or far more than double.
        let list = score(Self::List);
        let has_brackets = line.contains('[') || line.matches('(').count() == 1;
        let commas_divide =
            best.0 == Self::Spaces && line.matches('.').count() > line.matches(',').count();
        let frees_ends =
            (has_brackets || commas_divide) && list.1 > best.1 && list.1 <= best.1 * 3 / 2;
        if frees_ends || list.1 > 3 * best.1 + 8 { list } else { best }
    }

    pub fn split(self, line: &str) -> Vec<Cow<'_, str>> {
        match self {
            Self::Char(byte) if line.contains('"') => split_quoted(line, byte),
            Self::Char(byte) => line.split(char::from(byte)).map(Cow::from).collect(),
            Self::Spaces => {
                line.split_whitespace().map(|cell| cell.trim_matches('"').into()).collect()
            }
            Self::List => {
                let cells = line.split([',', ' ', '\t', '[', ']', '(', ')', '{', '}', '"', '\'']);
                // NumPy prints a list's numbers as `np.float32(21.5)`.
                cells
                    .filter(|cell| !cell.is_empty() && !cell.starts_with("np."))
                    .map(Cow::from)
                    .collect()
            }
        }
    }

    pub fn cells(self, line: &str) -> Vec<Cell> {
        self.split(line).iter().map(|text| Cell::parse(text)).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Char(b',') | Self::List => "commas",
            Self::Char(b';') => "semicolons",
            Self::Char(b'\t') => "tabs",
            Self::Char(_) => "bars",
            Self::Spaces => "spaces",
        }
    }
}

fn split_quoted(line: &str, separator: u8) -> Vec<Cow<'static, str>> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder.has_headers(false).delimiter(separator).from_reader(line.as_bytes());
    let record = reader.records().flatten().next().unwrap_or_default();
    record.iter().map(|cell| cell.trim().trim_matches('"').to_owned().into()).collect()
}

pub fn count_numbers(cells: &[Cell]) -> usize {
    cells.iter().filter(|cell| cell.is_number()).count()
}

/// Cells up to the last number.
pub fn numeric_width(cells: &[Cell]) -> usize {
    cells.iter().rposition(Cell::is_number).map_or(0, |last| last + 1)
}
