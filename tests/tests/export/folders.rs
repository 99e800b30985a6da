use std::fs;
use std::num::NonZeroUsize;

use locdep::export::{Export, Target};
use locdep::recordings::{Crop, Size};
use locdep_core::Blob;

use super::blob::{blob_of, bytes};
use super::*;

#[test]
fn a_folder_of_other_files_is_refused_and_an_earlier_export_is_replaced() {
    for (target, weights) in [(Target::Rust, "src/model.rs"), (Target::C, "locdep_model.c")] {
        let (mut model, _) = built_in(SPEC);
        let project = tempfile::tempdir().unwrap();
        fs::write(project.path().join("Cargo.toml"), "mine").unwrap();
        let refusal = export(&model).write(target, project.path()).unwrap_err();
        assert!(refusal.to_string().contains("name a new folder"), "{refusal}");
        assert_eq!(fs::read_to_string(project.path().join("Cargo.toml")).unwrap(), "mine");
        assert_eq!(fs::read_dir(project.path()).unwrap().count(), 1);

        let folder = project.path().join("model");
        let read = |name| fs::read_to_string(folder.join(name)).unwrap();
        export(&model).write(target, &folder).unwrap();
        let first = read(weights);
        model.weights[0] += 1.0;
        export(&model).write(target, &folder).unwrap();
        assert_ne!(read(weights), first);
        assert!(read("locdep-core/src/lib.rs").contains("#![no_std]"));
        assert!(!read("locdep-core/Cargo.toml").contains("workspace = true"));
    }
}

#[test]
fn exports_say_how_to_make_frames() {
    let (mut model, _) = built_in(SPEC);
    let ingest = &mut model.data.ingest;
    (ingest.source, ingest.bits) = (Size::new(320, 240), Some(8));
    ingest.crop = Some(Crop { size: Size::new(160, 120), x: 7, y: 9 });
    (ingest.every, ingest.no_data) = (NonZeroUsize::new(5).unwrap(), Some(-1.0));
    let steps = [
        "take one in 5 frames of 320x240",
        "replace -1.0 by NaN",
        "make colour grey, as 0.299 R + 0.587 G + 0.114 B",
        "crop to 160x120 at column 7 and row 9",
        "scale to 8x6, averaging the seen values by area",
    ];
    assert_eq!(export(&model).facts.steps(), steps);

    let folder = tempfile::tempdir().unwrap();
    for (target, out, file, constants) in [
        (Target::Rust, "m.rs", "m.rs", ["CROP_START: [usize; 2] = [7, 9]", "= Some(-1.0);"]),
        (Target::C, "c", "c/include/locdep_model.h", ["CROP_Y 9\n", "NO_DATA (-1.0f)"]),
    ] {
        export(&model).write(target, &folder.path().join(out)).unwrap();
        let text = fs::read_to_string(folder.path().join(file)).unwrap();
        steps.iter().chain(&constants).for_each(|part| assert!(text.contains(part), "{part}"));
        assert!(!text.contains("\n#error") && !text.contains('\u{202e}'));
    }
    export(&model).write(Target::Onnx, &folder.path().join("m.onnx")).unwrap();
    let onnx = fs::read(folder.path().join("m.onnx")).unwrap();
    assert!(String::from_utf8_lossy(&onnx).contains(r#""every":5,"no_data":-1.0"#));
    let words = blob_of(&model);
    let note: serde_json::Value =
        serde_json::from_str(Blob::parse(bytes(&words)).unwrap().note).unwrap();
    assert_eq!((&note["site"], &note["crop"]["x"]), (&HOSTILE.into(), &7.into()));
    assert_eq!((&note["every"], &note["no_data"]), (&5.into(), &(-1.0).into()));
}

#[test]
fn what_cannot_be_exported_leaves_nothing() {
    let (mut model, _) = custom();
    let folder = tempfile::tempdir().unwrap();
    let refusal = export(&model).write(Target::C, &folder.path().join("c")).unwrap_err();
    assert!(refusal.to_string().contains("with_wiring"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    model.weights[0] = f32::NAN;
    assert!(Export::new(&model, &model.sites[0]).is_err());
}
