use locdep_core::Shape;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const ROWS: usize = 12;

/// Noisy frames in quarter degrees around `level`.
pub fn frames(pixels: usize, level: f32) -> Vec<f32> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    (0..ROWS * pixels).map(|_| level + rng.random_range(-4..=4) as f32 / 4.0).collect()
}

/// A line for each frame, made by `line` from its number and its pixels joined by commas.
pub fn rows(frames: &[f32], line: impl Fn(usize, String) -> String) -> String {
    let joined = |row: &[f32]| row.iter().map(f32::to_string).collect::<Vec<_>>().join(",");
    let rows = frames.chunks(frames.len() / ROWS).enumerate();
    rows.map(|(index, row)| line(index, joined(row)) + "\n").collect()
}

fn names(prefix: &str, count: usize) -> String {
    (0..count).map(|index| format!("{prefix}{index}")).collect::<Vec<_>>().join(",")
}

/// A column that varies just as a pixel does.
fn lookalike(row: usize) -> f32 {
    [22.0, 21.25, 22.5][row % 3]
}

#[track_caller]
fn gives(text: impl AsRef<[u8]>, arguments: &str, expected: &[f32]) -> Recording {
    let found = load(&Folder::new().write("log.csv", text), arguments);
    holds(&found, expected);
    found
}

#[track_caller]
fn is_refused(text: &str, arguments: &str, words: &[&str]) {
    refused(&Folder::new().write("log.csv", text), arguments, None, words);
}

#[test]
fn every_way_of_saving_gives_the_same_frames() {
    let frames = frames(64, 22.0);
    let body = rows(&frames, |t, pixels| format!("{t},{pixels}"));
    let plain = format!("time,{}\n{body}", names("P", 64));
    let quoted = |text: &str| {
        format!("\"{}\"", text.trim_end().replace(',', "\",\"").replace('\n', "\"\n\""))
    };
    for text in [
        plain.clone(),
        body.clone(),
        body.trim_end().to_owned(),
        format!("\u{feff}{body}"),
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace('\n', ",\n\n  \n"),
        plain.replace(',', "\t"),
        plain.replace(',', "   "),
        plain.replace(',', " , "),
        plain.replace(',', ";").replace('.', ","),
        plain.replace(',', " ").replace('.', ","),
        quoted(&plain),
        quoted(&plain).replace('.', ","),
        format!("Kitchen, 2 March\nrate,10\n8,8\n{plain}# end\nTotal,{}\n", names("", 64)),
        format!("time,pixels\n{body}"),
        format!("# {plain}"),
        format!(",{}\n{body}", names("", 64)),
        format!("22,22.5,21\n{body}"),
    ] {
        gives(text, "", &frames);
    }
    let utf16 =
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    gives(utf16, "", &frames);
    gives([b"Temp\xe9rature\n", plain.as_bytes()].concat(), "", &frames);
    let header = format!("time,{}\n", names("", 64));
    gives(format!("{header}{body}{header}{body}"), "", &frames.repeat(2));
}

#[test]
fn other_columns_are_told_from_pixels() {
    let frames = frames(64, 22.0);
    let lines: [fn(usize, String) -> String; 14] = [
        |t, p| format!("{},{p}", 1_700_000_000 + t),
        |t, p| format!("{p},{}", 20.0 + t as f32 / 4.0),
        |t, p| format!("2024-03-01 12:00:{t:02},{t},22.0,{p}"),
        |t, p| format!("{t},{p},{},sitting", 22.0 + (t % 2) as f32 + 0.0625),
        |t, p| format!("{t},{},{p},{}", 30 + t % 2, t % 2),
        |t, p| format!("12:00:{t:02}.123 -> {p},"),
        |t, p| format!("{t},\"[{}]\",lying", p.replace(',', ", ")),
        |t, p| format!("{{\"t\": {t}, \"pixels\": [{p}]}}"),
        |_, p| format!("({p})"),
        |t, p| format!("2024-03-01 12:00:{t:02} {p}"),
        |t, p| format!("12:00:{t:02},{}", p.replace(',', " ")),
        |t, p| format!("{} -31520 3104 t: {t}", p.replace(',', " ")),
        |t, p| format!("summer,\"two,\nlines {t}\",{p}"),
        |_, p| p.replace(',', " °C,"),
    ];
    for line in lines {
        gives(rows(&frames, line), "", &frames);
    }
}

#[test]
fn an_ambient_column_like_a_pixel_needs_a_name_or_an_option() {
    let frames = frames(64, 22.0);
    let before = rows(&frames, |t, pixels| format!("{t},{},{pixels}", lookalike(t)));
    let after = rows(&frames, |t, pixels| format!("{t},{pixels},{}", lookalike(t)));
    is_refused(&before, "", &["2-65", "3-66", "--columns"]);
    is_refused(&before, "--columns 3-67", &["66 columns"]);
    is_refused(&before, "--columns 3-65", &["63 pixels", "--size"]);
    gives(format!("time,ambient,pixels\n{before}"), "", &frames);
    gives(format!("time,pixels,ambient\n{after}"), "", &frames);
    gives(format!("time,{}\n{after}", names("P", 64)), "", &frames);
    let stored = gives(&before, "--columns 3-66", &frames).ingest;
    holds(&attempt(&Folder::new().write("b.csv", &before), "", Some(&stored)).unwrap(), &frames);

    // A missing pixel is not made up for by the column beside it.
    let short = rows(&frames[..ROWS * 63], |t, pixels| format!("{t},{},{pixels}", lookalike(t)));
    is_refused(&format!("time,PTAT,{}\n{short}", names("P", 63)), "", &["--size"]);
    is_refused(&rows(&frames[..ROWS * 63], |t, p| format!("{t},{p}")), "", &["--size"]);
}

#[test]
fn numbered_names_put_pixels_in_order() {
    let frames = frames(64, 22.0);
    let reverse = |cells: String| cells.rsplit(',').collect::<Vec<_>>().join(",");
    gives(reverse(names("P", 64)) + "\n" + &rows(&frames, |_, p| reverse(p)), "", &frames);
}

#[test]
fn sizes_are_found_or_asked_for() {
    let text = |pixels| rows(&frames(pixels, 22.0), |t, pixels| format!("{t},{pixels}"));
    for (width, height) in [(8, 8), (16, 16), (32, 24), (32, 32)] {
        let found = gives(text(width * height), "", &frames(width * height, 22.0));
        assert_eq!(found.shape, Shape::new(height, width, 1));
    }
    is_refused(&text(100), "", &["101 columns", "--size"]);
    is_refused(&text(128), "", &["--size"]);
    is_refused(&text(256), "--size 32x24", &["32x24"]);
    assert_eq!(gives(text(100), "--size 20x5", &frames(100, 22.0)).shape, Shape::new(5, 20, 1));
    let folder = Folder::new();
    let halved = load(&folder.write("a.csv", text(256)), "--size 8x8");
    assert_eq!((halved.ingest.source.width, halved.shape.width), (16, 8));
    let stored = Ingest::plain(Shape::new(8, 8, 1));
    refused(&folder.path("a.csv"), "", Some(&stored), &["16x16", "8x8"]);
}

#[test]
fn a_first_frame_that_counts_up_is_no_header() {
    gives(rows(&ramp(ROWS * 64), |_, pixels| pixels), "", &ramp(ROWS * 64));
}

#[test]
fn missing_cells_and_damaged_rows_are_unseen() {
    let mut frames = frames(64, 22.0);
    for index in (0..ROWS).map(|row| row * 64 + 63).chain([0, 70]).chain(128..192) {
        frames[index] = f32::NAN;
    }
    let text = rows(&frames, |t, pixels| format!("{t},{pixels}"));
    for word in ["nan", "", "N/A", "null", "inf"] {
        gives(text.replace("NaN", word), "", &frames);
    }
    frames[70] = 22.0;
    let cut =
        |t, pixels: String| format!("{t},{}", &pixels[..if t == 2 { 40 } else { pixels.len() }]);
    noted(&gives(rows(&frames, cut), "", &frames), "first line 3");

    let whole = self::frames(64, 22.0);
    let uneven = rows(&whole, |t, pixels| if t < 7 { pixels } else { format!("{pixels},22") });
    is_refused(&uneven, "", &["line 11 has 65 columns instead of 64"]);
}

#[test]
fn a_last_row_cut_short_is_dropped() {
    let frames = frames(64, 22.0);
    let text = rows(&frames, |t, pixels| format!("{t},{pixels}"));
    for end in [text.len() - 100, text.rfind(',').unwrap() + 2] {
        noted(&gives(&text[..end], "", &frames[..(ROWS - 1) * 64]), "cut short");
    }
}

#[test]
fn signs_and_thousands_are_read_or_refused() {
    let each = |frames: &[f32], cell: &dyn Fn(&str) -> String| {
        rows(frames, |_, pixels| pixels.split(',').map(cell).collect::<Vec<_>>().join(";"))
    };
    let cold = frames(64, 0.0);
    for (before, after) in [("(", ")"), ("", "-"), ("−", "")] {
        let cell =
            |n: &str| n.strip_prefix('-').map_or(n.into(), |n| format!("{before}{n}{after}"));
        gives(each(&cold, &cell), "", &cold);
    }
    gives(each(&cold, &|n| n.replace('1', "１")), "", &cold);
    let large = frames(64, 1000.0);
    gives(each(&large, &|n| n.replace('.', ",").replace("100", "1 00")), "", &large);
    let counts: Vec<f32> = large.iter().map(|value| value.round()).collect();
    is_refused(&each(&counts, &|n| n.replace("100", "1,00")), "", &["thousands", "line 1"]);
}

#[test]
fn files_without_frames_are_refused() {
    is_refused("", "", &["empty"]);
    is_refused(&names("P", 64), "", &["no rows of numbers"]);
    is_refused(&"1,".repeat(3 << 20), "", &["4 MiB"]);
    refused(&Folder::new().path("absent.csv"), "", None, &["cannot open"]);
}

#[test]
fn a_stray_quote_costs_only_its_own_pixel() {
    let mut frames = frames(64, 22.0);
    let text = rows(&frames, |t, row| if t == 2 { row.replacen(',', ",\"", 1) } else { row });
    frames[2 * 64 + 1] = f32::NAN;
    gives(text, "", &frames);
}

#[test]
fn a_printed_list_of_numpy_numbers_is_a_row() {
    let frames = frames(64, 22.0);
    let list = |_, row: String| format!("[np.float32({})]", row.replace(',', "), np.float32("));
    gives(rows(&frames, list), "", &frames);
}
