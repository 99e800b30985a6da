use std::io::{Cursor, Write};

use locdep::clips::{ClipSource, Split};
use locdep::recordings::Kind;
use locdep::scenes::Scene;
use locdep_core::Shape;

use super::*;

fn header(descr: &str, fortran: &str, shape: &str) -> String {
    format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}  \n")
}

#[test]
fn every_real_dtype_is_read_in_both_byte_orders() {
    let cases: [(&str, &[u8], f32); 12] = [
        ("b1", &[1], 1.0),
        ("u1", &[200], 200.0),
        ("i1", &[200], -56.0),
        ("u2", &40_000_u16.to_le_bytes(), 40_000.0),
        ("i2", &(-300_i16).to_le_bytes(), -300.0),
        ("u4", &3_000_000_000_u32.to_le_bytes(), 3e9),
        ("i4", &(-70_000_i32).to_le_bytes(), -70_000.0),
        ("u8", &(1_u64 << 63).to_le_bytes(), 2_f32.powi(63)),
        ("i8", &(-5_i64).to_le_bytes(), -5.0),
        ("f2", &0xc100_u16.to_le_bytes(), -2.5),
        ("f4", &1.25_f32.to_le_bytes(), 1.25),
        ("f8", &(-0.375_f64).to_le_bytes(), -0.375),
    ];
    for (name, little, expected) in cases {
        let big: Vec<u8> = little.iter().rev().copied().collect();
        for (order, bytes) in [('<', little), ('>', &big)] {
            let header = header(&format!("'{order}{name}'"), "False", "(1, 1, 1)");
            holds(&load(&Folder::new().write("a.npy", npy(1, &header, bytes)), ""), &[expected]);
        }
    }
}

#[test]
fn headers_of_each_version_and_of_python_2_are_read() {
    let reordered = r#"{"shape":(1,1,2,),"fortran_order":False,"descr":"|u1"}"#.to_owned();
    for (version, header) in [(1, header("'|u1'", "False", "(1L, 1L, 2L)")), (3, reordered)] {
        holds(&load(&Folder::new().write("a", npy(version, &header, &[7, 9])), ""), &[7.0, 9.0]);
    }
}

#[test]
fn fortran_order_and_named_axes_are_rearranged() {
    let folder = Folder::new();
    let column_major: Vec<u8> = (0..24).map(|i| i % 2 * 12 + i / 2 % 3 * 4 + i / 6).collect();
    let file = folder.write("f.npy", npy(2, &header("'|u1'", "True", "(2, 3, 4)"), &column_major));
    holds(&load(&file, ""), &ramp(24));

    let file = folder.array("a.npy", &[2, 1, 2, 2], &ramp(8));
    holds(&load(&file, "--axes ctHW"), &[0.0, 4.0, 1.0, 5.0, 2.0, 6.0, 3.0, 7.0]);
    holds(&load(&file, "--axes TCWH"), &[0.0, 2.0, 1.0, 3.0, 4.0, 6.0, 5.0, 7.0]);
    refused(&file, "--axes THW", None, &["(2, 1, 2, 2)", "--axes"]);
}

#[test]
fn shapes_are_read_or_refused_by_name() {
    let folder = Folder::new();
    let file = |dims: &[usize]| folder.array("a.npy", dims, &vec![0.0; dims.iter().product()]);
    for (dims, axes, shape) in [
        (&[20, 24, 32][..], "THW", Shape::new(24, 32, 1)),
        (&[9, 768], "TP", Shape::new(24, 32, 1)),
        (&[9, 8, 8, 3], "THWC", Shape::new(8, 8, 3)),
        (&[9, 1, 8, 8], "TCHW", Shape::new(8, 8, 1)),
        (&[9, 10, 4, 4], "NTHW", Shape::new(4, 4, 1)),
        (&[9, 10, 2, 8, 8], "NTCHW", Shape::new(8, 8, 2)),
    ] {
        let found = load(&file(dims), "");
        assert_eq!((found.ingest.axes.unwrap().to_string(), found.shape), (axes.into(), shape));
    }
    refused(&file(&[24, 32, 500]), "", None, &["--axes HWT"]);
    refused(&file(&[50, 3, 8, 8]), "", None, &["--axes TCHW"]);
    refused(&file(&[20, 10_000, 5, 5]), "", None, &["--axes TNHW"]);
    refused(&file(&[10]), "", None, &["(10,)"]);
    refused(&file(&[0, 8, 8]), "", None, &["no values"]);
    refused(&file(&[2, 8, 8, 9]), "--axes THWC", None, &["4 channels"]);
}

/// Clips of a scene, with the dimensions `[clip][time][height][width]`.
fn clips(scene: &str, count: usize) -> ([usize; 4], Vec<f32>) {
    #[derive(Parser)]
    struct Defaults {
        #[command(flatten)]
        options: locdep::scenes::SceneOptions,
    }
    let scene = Scene::named(scene, &Defaults::parse_from(["locdep"]).options).unwrap().unwrap();
    let (shape, frames) = (scene.shape(), scene.frames());
    let mut values = vec![0.0; count * frames * shape.len()];
    for (index, clip) in values.chunks_mut(frames * shape.len()).enumerate() {
        scene.fill(Split::Test, index as u64, clip);
    }
    ([count, frames, shape.height, shape.width], values)
}

#[test]
fn generated_clips_need_no_axes() {
    for scene in ["balls", "rooms"] {
        for count in [1, 2, 3, 4, 10, 11, 20, 50] {
            let (dims, values) = clips(scene, count);
            let found = load(&Folder::new().array("a.npy", &dims, &values), "");
            assert_eq!((found.kind, found.sequences.len()), (Kind::Clips, count));
            holds(&found, &values);
        }
    }
}

#[test]
fn time_first_clips_are_never_taken_for_clips_first() {
    for count in [6, 100] {
        let ([_, frames, height, width], values) = clips("balls", count);
        let frame = |index: usize| &values[index * height * width..][..height * width];
        let swapped = (0..frames * count).flat_map(|i| frame(i % count * frames + i / count));
        let (folder, swapped) = (Folder::new(), swapped.copied().collect::<Vec<_>>());
        let file = folder.array("a.npy", &[frames, count, height, width], &swapped);
        let stated = load(&file, "--axes TNHW");
        holds(&stated, &values);
        holds(&attempt(&file, "", Some(&stated.ingest)).unwrap(), &values);
        match count {
            100 => holds(&load(&file, ""), &values),
            _ => refused(&file, "", None, &["--axes TNHW"]),
        }
    }
}

#[test]
fn bad_arrays_are_refused_before_allocating() {
    let folder = Folder::new();
    let huge = "(4294967296, 4294967296, 4294967296)";
    for (descr, shape, words) in [
        ("'<f4'", huge, "cut short"),
        ("'<f4'", "(2, 8, 8)", "512 bytes"),
        ("'<f4'", "(-1, 8, 8)", "damaged"),
        ("'<c8'", "(1, 1, 1)", "\"<c8\""),
        ("'|O'", "(1, 1, 1)", "\"|O\""),
        ("[('a', '<i4')]", "(2,)", "named fields"),
    ] {
        let file = folder.write("a.npy", npy(1, &header(descr, "False", shape), &[0; 16]));
        refused(&file, "", None, &[words]);
    }
    refused(&folder.write("a.npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff"), "", None, &["damaged"]);
    refused(&folder.write("a.npy", "1,2,3"), "", None, &["not a NumPy array"]);
}

#[test]
fn npz_gives_its_frames_or_lists_its_arrays() {
    let folder = Folder::new();
    let pack = |members: &[(&str, &[usize])]| {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, dims) in members {
            zip.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default())
                .unwrap();
            write_npy(zip.by_ref(), dims, &ramp(dims.iter().product())).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    holds(&load(&folder.write("a.npz", pack(&[("t", &[2]), ("x", &[2, 3, 4])])), ""), &ramp(24));
    let bytes = pack(&[("x", &[2, 3, 4]), ("y", &[1, 3, 4])]);
    let file = folder.write("a.npz", &bytes);
    refused(&file, "", None, &["\"x\", \"y\"", "--array"]);
    refused(&file, "--array z", None, &["\"x\", \"y\""]);
    holds(&load(&file, "--array y"), &ramp(12));
    refused(&folder.write("a.npz", &bytes[..100]), "", None, &["whole .npz"]);
}

#[test]
fn the_writer_checks_the_count_of_values() {
    assert!(write_npy(Vec::new(), &[2, 2], &ramp(3)).is_err());
    assert!(write_npy(Vec::new(), &[2, 2], &ramp(5)).is_err());
    assert!(write_npy(Vec::new(), &[usize::MAX, 2], &[]).is_err());
}

#[test]
fn arrays_saved_one_after_another_are_not_taken_for_the_first() {
    let one = npy(1, &header("'|u1'", "False", "(1, 1, 2)"), &[7, 9]);
    refused(&Folder::new().write("a.npy", one.repeat(2)), "", None, &["several arrays"]);
}
