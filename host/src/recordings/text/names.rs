//! What a log's header says about its columns.

use std::collections::BTreeMap;
use std::ops::Range;

use super::cells::Cell;
use super::table::Table;

/// Words in the names of columns that are not pixels.
const OTHER_COLUMNS: [&str; 24] = [
    "time",
    "timestamp",
    "datetime",
    "date",
    "ts",
    "ms",
    "millis",
    "sec",
    "epoch",
    "frame",
    "index",
    "idx",
    "id",
    "no",
    "count",
    "counter",
    "seq",
    "ambient",
    "amb",
    "ta",
    "ptat",
    "thermistor",
    "vdd",
    "label",
];

/// The columns whose names differ only in their digits, such as `P000` to `P255`, sorted by their
/// numbers, if they are most of a heading that names every column.
pub fn numbered(table: &Table) -> Option<Vec<usize>> {
    let filled = |row: &Vec<Cell>| row.iter().rposition(|cell| *cell != Cell::Blank);
    let least = table.rows.iter().filter_map(filled).max().map_or(0, |last| last + 1);
    let names_all = |names: &&Vec<String>| (least..=table.width).contains(&named_width(names));
    let families = table.headings.iter().filter(names_all).filter_map(|names| {
        let mut columns = largest_family(names)?;
        let number = |column: &usize| {
            names[*column].trim_matches(|c: char| !c.is_ascii_digit()).parse::<u32>().ok()
        };
        // Names with two numbers could be row and column or the reverse, so they stay in place.
        if columns.iter().all(|column| number(column).is_some()) {
            columns.sort_by_key(number);
        }
        Some(columns)
    });
    families.max_by_key(Vec::len)
}

fn largest_family(names: &[String]) -> Option<Vec<usize>> {
    let mut families = BTreeMap::<String, Vec<usize>>::new();
    for (column, name) in names.iter().enumerate() {
        let stem = name.replace(|c: char| c.is_ascii_digit(), "");
        if stem.len() < name.len() {
            families.entry(stem).or_default().push(column);
        }
    }
    families.into_values().find(|family| 2 * family.len() > named_width(names))
}

/// The columns left for pixels by the names of other things at both ends of the header. The names
/// between them may be fewer than the columns, as in `time,pixels,ambient`.
pub fn unclaimed(table: &Table) -> Range<usize> {
    let is_other = |name: &&String| {
        name.split(|c: char| !c.is_alphanumeric()).any(|word| OTHER_COLUMNS.contains(&word))
    };
    let range = |names: &Vec<String>| {
        let names = &names[..named_width(names)];
        let before = names.iter().take_while(is_other).count();
        let after = names[before..].iter().rev().take_while(is_other).count();
        // Numbered names after other names stand over their columns, though later ones have none.
        if let Some(family) = largest_family(names).filter(|_| before > 0 && after == 0) {
            return Some(family[0]..family[family.len() - 1] + 1);
        }
        let end = table.numeric_width.max(names.len()).saturating_sub(after);
        (before + after > 0).then_some(before..if after > 0 { end } else { table.width })
    };
    // A lone name is a title, and too many are names that were split at their spaces.
    let fits = |names: &&Vec<String>| (2..=table.width).contains(&named_width(names));
    let header = table.headings.iter().rev().filter(fits).find_map(range);
    header.unwrap_or(0..table.width)
}

fn named_width(names: &[String]) -> usize {
    names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
}
