//! Cropping, scaling, masks, and the choices that a model stores.

use image::GrayImage;
use locdep_core::Shape;
use proptest::prelude::*;

use super::*;

const NAN: f32 = f32::NAN;

#[test]
fn scaling_weighs_pixels_by_area() {
    let folder = Folder::new();
    let file = folder.array("a.npy", &[1, 1, 3], &[0.0, 3.0, 9.0]);
    holds(&load(&file, "--size 2x1"), &[1.0, 7.0]);
    let file = folder.array("a.npy", &[3, 3, 4], &ramp(36));
    holds(&load(&file, "--crop 2x2+1+1 --every 2 --size 1x1"), &[7.5, 31.5]);
    refused(&file, "--crop 2x2+3+0", None, &["2x2+3+0", "4x3"]);
    refused(&file, "--crop 2x2+18446744073709551615+0", None, &["--crop"]);
    refused(&file, "--size 99999999999x99999999999", None, &["1024"]);
    refused(&file, "--colour", None, &["--colour"]);
}

#[test]
fn unseen_values_are_left_out_before_scaling() {
    let folder = Folder::new();
    let file = folder.array("a.npy", &[1, 1, 6], &[-99.0, 4.0, f32::INFINITY, 6.0, -99.0, NAN]);
    let found = load(&file, "--no-data -99 --size 3x1");
    holds(&found, &[4.0, 6.0, NAN]);
    noted(&found, "infinite");
}

#[test]
fn a_mask_hides_what_it_touches_and_is_stored() {
    let folder = Folder::new();
    let file = folder.array("a.npy", &[1, 1, 6], &ramp(6));
    let masked = |pixels: &[u8]| {
        let path = folder.path("mask.png");
        GrayImage::from_vec(pixels.len() as u32, 1, pixels.into()).unwrap().save(&path).unwrap();
        let options = ReadOptions { mask: Some(path), ..parse("--size 3x1").unwrap() };
        read(&file, &options, None).map_err(|error| format!("{error:#}"))
    };
    for pixels in [&[0, 9, 0, 255, 0, 0][..], &[0, 1, 0]] {
        let found = masked(pixels).unwrap();
        holds(&found, &[0.5, NAN, 4.5]);
        assert_eq!(found.mask, Some(vec![false, true, false]));
        holds(&attempt(&file, "", Some(&found.ingest)).unwrap(), &[0.5, NAN, 4.5]);
    }
    assert!(masked(&[0, 255]).unwrap_err().contains("2x1, but the frames are 6x1"));
    assert!(masked(&[255; 6]).unwrap_err().contains("every pixel"));
    assert!(masked(&[0; 6]).unwrap_err().contains("no pixel"));
}

#[test]
fn stored_choices_apply_again_and_other_data_is_refused() {
    let folder = Folder::new();
    let file = folder.array("a.npy", &[5, 6, 8], &ramp(240));
    let trained = load(&file, "--crop 4x4+2+1 --size 2x2 --every 2 --no-data 10");
    let stored: Ingest =
        serde_json::from_str(&serde_json::to_string(&trained.ingest).unwrap()).unwrap();
    assert_eq!(stored, trained.ingest);
    holds(&attempt(&file, "", Some(&stored)).unwrap(), &values(&trained));
    refused(&file, "--size 4x4", Some(&stored), &["4x4", "2x2"]);

    let other = folder.array("b.npy", &[1, 4, 4], &ramp(16));
    refused(&other, "", Some(&stored), &["4x4", "8x6"]);
    let scaled = attempt(&other, "--size 2x2", Some(&stored)).unwrap();
    holds(&scaled, &[2.5, 4.5, 10.5, 40.0 / 3.0]);
    let ready = folder.array("c.npy", &[1, 2, 2], &ramp(4));
    holds(&attempt(&ready, "", Some(&stored)).unwrap(), &ramp(4));
    let colour = folder.array("d.npy", &[1, 6, 8, 3], &ramp(144));
    refused(&colour, "", Some(&stored), &["8x6 with 3 channels", "takes 8x6"]);
}

#[test]
fn default_sizes_keep_the_aspect() {
    let folder = Folder::new();
    let image = folder.path("a.png");
    GrayImage::new(320, 180).save(&image).unwrap();
    assert_eq!(load(&image, "").shape, Shape::new(48, 85, 1));
    let array = folder.array("a.npy", &[1, 180, 320], &ramp(180 * 320));
    assert_eq!(load(&array, "").shape, Shape::new(180, 320, 1));
}

#[test]
fn absurd_options_do_not_parse() {
    for option in [
        "--size 0x8",
        "--size 8",
        "--every 0",
        "--crop 8x8",
        "--columns 0-63",
        "--columns 9-3",
        "--axes TTHW",
        "--axes TH",
        "--axes THWP",
        "--axes THWÉ",
    ] {
        assert!(parse(option).is_err(), "{option}");
    }
}

#[test]
fn a_recording_past_the_limit_is_refused_from_its_header() {
    let folder = Folder::new();
    let file = folder.array("a.npy", &[3000, 1, 1], &ramp(3000));
    refused(&file, "--size 1024x1024", None, &["3000 frames", "8 GiB", "--every"]);
}

proptest! {
    #[test]
    fn scaling_keeps_the_mean(from in (1..20_usize, 1..20_usize), to in (1..20, 1..20)) {
        let pixels: Vec<f32> = (0..from.0 * from.1).map(|i| (i * 37 % 101) as f32).collect();
        let folder = Folder::new();
        let file = folder.array("a.npy", &[1, from.0, from.1], &pixels);
        let scaled = values(&load(&file, &format!("--size {}x{}", to.0, to.1)));
        let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
        prop_assert!((mean(&scaled) - mean(&pixels)).abs() < 1e-3);
    }
}
