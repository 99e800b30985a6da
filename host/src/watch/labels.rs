//! The frames that a user marked as events: rows of `recording,first,last`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;

const MAX_BYTES: u64 = 64 << 20;
const ROW: &str = "give rows of recording,first,last with frames counted from 0";

/// Labelled spans by recording. A recording is known by its name or by its number from 0.
#[derive(Debug)]
pub struct Labels {
    file: String,
    /// Those of the recordings that have not come yet.
    waiting: BTreeMap<String, Vec<RangeInclusive<usize>>>,
    /// Those of the current one, in order and with overlaps joined.
    spans: Vec<RangeInclusive<usize>>,
    name: String,
}

impl Labels {
    /// Cells are separated by commas, semicolons or tabs. A header is optional.
    pub fn read(path: &Path) -> Result<Self> {
        let file = path.display().to_string();
        let waiting = read_text(path).and_then(|text| parse(&text)).context(file.clone())?;
        Ok(Self { file, waiting, spans: Vec::new(), name: String::new() })
    }

    /// Moves on to the recording `number`, called `name`.
    pub fn start(&mut self, number: usize, name: &str) {
        // Beside folders `1` and `2`, the label `1` must not also mean the second.
        let is_numeral = name.parse::<usize>().is_ok();
        let stem = Path::new(name).file_stem().and_then(|stem| stem.to_str());
        let (number, bare) = (number.to_string(), Path::new(name).with_extension(""));
        let keys = [Some(name), bare.to_str(), stem, (!is_numeral).then_some(&number[..])]
            .into_iter()
            .flatten();
        self.spans = keys.filter_map(|key| self.waiting.remove(key)).flatten().collect();
        self.spans.sort_by_key(|span| *span.start());
        self.spans.dedup_by(|next, kept| {
            let overlaps = next.start() <= kept.end();
            if overlaps {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            overlaps
        });
        name.clone_into(&mut self.name);
    }

    /// The number of the first span that reaches into `frames`.
    pub fn covering(&self, frames: RangeInclusive<usize>) -> Option<usize> {
        let index = self.spans.partition_point(|span| span.end() < frames.start());
        self.spans.get(index).is_some_and(|span| span.start() <= frames.end()).then_some(index)
    }

    /// Refuses a span that starts after the current recording's `frames` frames.
    pub fn check_length(&self, frames: usize) -> Result<()> {
        let Self { file, name, spans, .. } = self;
        let Some(late) = spans.last().filter(|span| *span.start() >= frames) else { return Ok(()) };
        bail!("{file}: a label starts at frame {}, but {name} has {frames}; {ROW}", late.start())
    }

    /// Refuses labels of a recording that never came.
    pub fn check_all_met(&self) -> Result<()> {
        let Some(unknown) = self.waiting.keys().next() else { return Ok(()) };
        bail!(
            "{}: the data has no recording {unknown:?}; name one as `watch` does, such as {:?}",
            self.file,
            self.name
        )
    }
}

fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    DecodeReaderBytes::new(File::open(path)?).take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over {} MiB; {ROW}", MAX_BYTES >> 20);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn parse(text: &str) -> Result<BTreeMap<String, Vec<RangeInclusive<usize>>>> {
    // A name or a remark may hold any separator, but the real one sets the numbers apart.
    let first_line = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let cells = |separator: &u8| first_line.split(char::from(*separator));
    let is_number = |cell: &&str| cell.trim().trim_matches('"').parse::<usize>().is_ok();
    let rank =
        |separator: &u8| (cells(separator).filter(is_number).count(), cells(separator).count());
    let separator = b"\t;,".iter().copied().max_by_key(rank).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let (mut spans, mut is_first) = (BTreeMap::<_, Vec<_>>::new(), true);
    for (row, record) in (1..).zip(reader.records()) {
        let record = record?;
        let cells: Vec<&str> = record.iter().collect();
        let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let [name, first, last] = match cells[..filled] {
            [] => continue,
            [name, first, last, ..] => [name, first, last],
            _ => bail!("row {row} has fewer than 3 cells; {ROW}"),
        };
        let is_word = |cell: &str| cell.starts_with(char::is_alphabetic);
        if std::mem::take(&mut is_first) && is_word(first) && is_word(last) {
            continue;
        }
        let (Ok(first), Ok(last)) = (first.parse::<usize>(), last.parse::<usize>()) else {
            bail!("row {row} has {first:?} and {last:?} for frame numbers; {ROW}");
        };
        ensure!(
            first <= last,
            "row {row} ends at frame {last}, before its start at {first}; {ROW}"
        );
        spans.entry(name.to_owned()).or_default().push(first..=last);
    }
    Ok(spans)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(bytes: &[u8]) -> Result<Labels> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, bytes)?;
        Labels::read(file.path())
    }

    #[test]
    fn saved_files_read_alike() {
        let utf16 = "\u{feff}hall\t3\t5\nhall\t4\t6\nhall\t9\t9".encode_utf16();
        let utf16: Vec<u8> = utf16.flat_map(u16::to_le_bytes).collect();
        for bytes in [
            &b"hall.csv,9,9\nhall.csv,3,6\n"[..],
            b"\xef\xbb\xbfrecording;first;last;\r\n\r\n\"hall\"; 3; 6;\r\n0;9;9;door\r\n;;;\r\n",
            b"hall,3,6,door; fan; light; bell; cat\nhall,9,9\n",
            &utf16,
        ] {
            let mut labels = labels(bytes).unwrap();
            labels.start(0, "hall.csv");
            let found = [2, 3, 6, 7, 9, 10].map(|frame| labels.covering(frame..=frame));
            assert_eq!(found, [None, Some(0), Some(0), None, Some(1), None]);
            assert_eq!(labels.covering(8..=11), Some(1));
            assert!(labels.check_all_met().is_ok() && labels.check_length(10).is_ok());
            assert!(labels.check_length(9).is_err());
        }
    }

    #[test]
    fn a_recording_in_a_folder_needs_no_extension() {
        let mut labels = labels(b"day1/hall,1,2").unwrap();
        labels.start(0, "day1/hall.csv");
        labels.check_all_met().unwrap();
    }

    #[test]
    fn a_numeral_is_a_name_before_it_is_a_number() {
        let mut labels = labels(b"0,1,2\n1,5,5").unwrap();
        labels.start(0, "1");
        assert_eq!([1, 5].map(|frame| labels.covering(frame..=frame)), [None, Some(0)]);
        assert!(labels.check_all_met().is_err());
    }

    #[test]
    fn bad_rows_are_named() {
        for bytes in [&b"a,1,2\na,5,4"[..], b"a,1,2\na,5", b"a,1,2\na,-1,4", b"a,1,2\na,x,y"] {
            assert!(format!("{:#}", labels(bytes).unwrap_err()).contains("row 2"));
        }
    }
}
