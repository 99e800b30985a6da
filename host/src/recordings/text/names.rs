//! What a log's header says about its columns.

use std::collections::BTreeMap;
use std::ops::Range;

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

/// The columns whose names differ only in their digits, such as `P000` to `P255`, if a heading
/// names every column and one such family is the largest. They are sorted by their numbers.
pub fn numbered(table: &Table) -> Option<Vec<usize>> {
    let names_all = |names: &&Vec<String>| named_width(names) >= table.numeric_width;
    let families = table.headings.iter().filter(names_all).filter_map(|names| {
        let mut columns = largest_family(&names[..names.len().min(table.width)])?;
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
    let mut families: Vec<_> = families.into_values().collect();
    families.sort_by_key(Vec::len);
    let largest = families.pop()?;
    families.last().is_none_or(|next| next.len() < largest.len()).then_some(largest)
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
        let end = table.numeric_width.max(names.len()).saturating_sub(after);
        (before + after > 0).then_some(before..if after > 0 { end } else { table.width })
    };
    // A lone name is a title.
    let header = table.headings.iter().rev().filter(|names| named_width(names) > 1).find_map(range);
    header.unwrap_or(0..table.width)
}

fn named_width(names: &[String]) -> usize {
    names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
}
