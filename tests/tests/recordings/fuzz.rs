//! Damaged input gives frames or an error, never a panic. `PROPTEST_CASES` makes a run longer.

use std::io::Cursor;

use locdep::watch::Labels;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use tiff::encoder::{TiffEncoder, colortype::Gray32Float};

use super::*;

const TEXT: &[&str] = &[
    ",", ";", "\t", " ", "\n", "\r", "\"", "[", "]", "(", ")", "-", ".", "#", "0", "1", "2,3",
    "nan", "1e308", "-1e308", "°C", "−", "１", "time", "P1", "\u{feff}", "\0", "->", ",,,,,,,,",
];
const HEADER: &[&str] =
    &["0", "1", "9", ",", "(", ")", "'", "L", "True", ">", "f8", "u1", "99999999999", "\u{e9}"];
const OPTIONS: &[&str] = &[
    "",
    "",
    "--size 8x8",
    "--size 1x1",
    "--size 3x2",
    "--columns 2-65",
    "--columns 1-4 --size 2x2",
    "--crop 2x2+1+1 --every 2",
    "--axes TNHW",
    "--axes TP",
    "--source-size 4x4 --no-data 1",
];

/// Places at which to replace some bytes with a piece.
fn edits(pieces: &'static [&str]) -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
    let removed = prop_oneof![8 => 0..3_usize, 1 => 0..3000_usize];
    prop::collection::vec((any::<Index>(), removed, select(pieces)), 0..8)
}

fn edited(text: &str, edits: &[(Index, usize, &str)]) -> Vec<u8> {
    let mut bytes = Vec::from(text);
    for (place, removed, piece) in edits {
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..(start + removed).min(bytes.len()), piece.bytes());
    }
    bytes
}

/// Whatever is read is whole, free of infinities, and read again under its own stored choices.
fn survives(name: &str, bytes: &[u8], arguments: &str) {
    let folder = Folder::new();
    let file = folder.write(name, bytes);
    let Ok(found) = attempt(&file, arguments, None) else { return };
    let whole = |frames: &locdep::frames::Frames| {
        !frames.is_empty() && frames.values.len() == frames.len() * found.shape.len()
    };
    assert!(found.sequences.iter().all(whole));
    assert!(!values(&found).iter().any(|value| value.is_infinite()));
    holds(&attempt(&file, arguments, Some(&found.ingest)).unwrap(), &values(&found));
}

fn altered(bytes: &[u8], changes: &[(Index, u8)], kept: Option<Index>) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
    bytes.truncate(kept.map_or(bytes.len(), |kept| kept.index(bytes.len())));
    bytes
}

fn changes() -> impl Strategy<Value = Vec<(Index, u8)>> {
    let byte = prop_oneof![any::<u8>(), select(&b"\0\x01\x02\x08\xff 19P"[..])];
    prop::collection::vec((any::<Index>(), byte), 0..4)
}

proptest! {
    #[test]
    fn damaged_pictures(changes in changes(), kept in prop::option::weighted(0.2, any::<Index>())) {
        let mut stack = Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut stack).unwrap();
        (0..2).for_each(|_| encoder.write_image::<Gray32Float>(2, 1, &[0.5, 21.0]).unwrap());
        let several = b"P5 2 1 4095\n\x0b\xb9\x0f\xffP2 2 1 4095 7 9\n";
        for (name, bytes) in [("a.tif", &stack.get_ref()[..]), ("a.pgm", several)] {
            survives(name, &altered(bytes, &changes, kept), "");
        }
    }

    #[test]
    fn damaged_labels(edits in edits(TEXT)) {
        let text = edited("recording,first,last\nhall,3,6\nhall,5,18446744073709551615\n0,1,1\n", &edits);
        let folder = Folder::new();
        if let Ok(mut labels) = Labels::read(&folder.write("labels.csv", text)) {
            labels.start(0, "hall.csv");
            // A label that starts too late for a recording lies after all of its frames.
            let is_late = labels.check_length(4).is_err();
            assert!(!is_late || labels.covering(4..=usize::MAX).is_some());
        }
    }

    #[test]
    fn damaged_logs(edits in edits(TEXT), arguments in select(OPTIONS), named: bool) {
        let names: String = (0..64).map(|index| format!(",P{index}")).collect();
        let header = if named { format!("time{names}\n") } else { String::new() };
        let body = logs::rows(&logs::frames(64, 22.0), |t, pixels| format!("{t},{pixels}"));
        survives("a.csv", &edited(&(header + &body), &edits), arguments);
    }

    #[test]
    fn arbitrary_text(pieces in prop::collection::vec(select(TEXT), 0..60), arguments in select(OPTIONS)) {
        survives("a.csv", pieces.concat().as_bytes(), arguments);
    }

    #[test]
    fn damaged_arrays(
        dims in prop::collection::vec(0..7_usize, 0..6),
        order in select(&["True", "False"][..]),
        edits in edits(HEADER),
        damaged: bool,
        data in prop::collection::vec(any::<u8>(), 64),
        arguments in select(OPTIONS),
    ) {
        let shape: String = dims.iter().map(|dim| format!("{dim},")).collect();
        let header = format!("{{'descr':'<f2','fortran_order':{order},'shape':({shape})}}");
        let header = edited(&header, if damaged { &edits } else { &[] });
        survives("a.npy", &npy(1, &String::from_utf8_lossy(&header), &data.repeat(256)), arguments);
    }
}
