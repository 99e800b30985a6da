use std::fs::File;

use image::codecs::gif::GifEncoder;
use image::{Frame, GrayImage, ImageBuffer, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use tiff::encoder::TiffEncoder;
use tiff::encoder::colortype::{CMYK8, Gray32Float};
use tiff::tags::Tag;

use super::*;

fn save_grey(path: PathBuf, level: u8) {
    GrayImage::from_pixel(1, 1, Luma([level])).save(path).unwrap();
}

fn sequence_names(path: &Path) -> Vec<String> {
    let mut frames = locdep::recordings::stream(path, &parse("").unwrap(), None).unwrap();
    let mut names = Vec::new();
    while let Some(frame) = frames.next_frame().unwrap() {
        names.extend(frame.starts_sequence.then(|| frame.sequence_name.to_owned()));
    }
    names
}

#[test]
fn a_folder_is_read_in_natural_order() {
    let folder = Folder::new();
    for (name, level) in [("f10.png", 10), ("f2.PGM", 2), ("F009.tif", 9), ("f1.jpg", 1)] {
        save_grey(folder.path(name), level);
    }
    folder.write("._f3.png", "a resource fork");
    folder.write("labels.csv", "a,1,2");
    holds(&load(folder.0.path(), ""), &[1.0, 2.0, 9.0, 10.0]);

    GrayImage::new(2, 1).save(folder.path("f11.png")).unwrap();
    refused(folder.0.path(), "", None, &["f11.png", "2x1", "1x1"]);
    folder.write("f11.png", "not an image");
    refused(folder.0.path(), "", None, &["f11.png", "cannot read"]);
    refused(Folder::new().0.path(), "", None, &["holds no images"]);
}

#[test]
fn folders_and_files_in_a_folder_are_separate_recordings() {
    let folder = Folder::new();
    for (name, level) in [("d10/1", 4), ("d10/2", 5), ("d2/1", 1), ("d2/2", 2), ("d2/3", 3)] {
        save_grey(folder.path(&format!("{name}.png")), level);
    }
    save_grey(folder.path("preview.png"), 99);
    let found = load(folder.0.path(), "--every 2");
    assert_eq!(sequence_names(folder.0.path()), ["d2", "d10"]);
    holds(&found, &[1.0, 3.0, 4.0]);

    let folder = Folder::new();
    folder.array("a.npy", &[2, 1, 2], &ramp(4));
    folder.array("b.npy", &[3, 1, 2], &ramp(6));
    assert_eq!(sequence_names(folder.0.path()), ["a.npy", "b.npy"]);
    folder.array("c.npy", &[2, 2, 2], &ramp(8));
    refused(folder.0.path(), "", None, &["c.npy", "2x2", "2x1"]);
}

#[test]
fn clips_in_a_folder_must_have_one_length() {
    let folder = Folder::new();
    folder.array("a.npy", &[2, 3, 1, 1], &ramp(6));
    folder.array("b.npy", &[3, 2, 1, 1], &ramp(6));
    refused(folder.0.path(), "--axes NTHW", None, &["b.npy", "2 frames", "have 3"]);
}

#[test]
fn arrays_of_one_frame_each_form_one_recording() {
    let folder = Folder::new();
    for name in ["a/1.npy", "a/2.npy", "b/1.npy"] {
        folder.array(name, &[2, 3], &ramp(6));
    }
    let lengths: Vec<_> = load(folder.0.path(), "").sequences.iter().map(|s| s.len()).collect();
    assert_eq!(lengths, [2, 1]);
}

#[test]
fn deep_pixels_keep_their_values() {
    let folder = Folder::new();
    for name in ["a.png", "a.tiff"] {
        ImageBuffer::from_pixel(1, 1, Luma([30_001_u16])).save(folder.path(name)).unwrap();
        holds(&load(&folder.path(name), ""), &[30_001.0]);
    }
    let twelve_bits = folder.write("a.pgm", b"P5 2 1 4095\n\x0b\xb9\x0f\xff");
    let found = load(&twelve_bits, "");
    holds(&found, &[3001.0, 4095.0]);
    let eight_bits = folder.write("b.pgm", b"P5 2 1 255\n\x01\x02");
    refused(&eight_bits, "", Some(&found.ingest), &["8-bit", "16-bit"]);

    let mut stack = TiffEncoder::new(File::create(folder.path("stack.tif")).unwrap()).unwrap();
    for degrees in [-3.5, 21.25] {
        stack.write_image::<Gray32Float>(1, 1, &[degrees]).unwrap();
    }
    holds(&load(&folder.path("stack.tif"), ""), &[-3.5, 21.25]);
    refused(&folder.write("c.pgm", b"P5 60000 60000 255\n"), "", None, &["limit"]);
}

#[test]
fn fractions_of_a_unix_time_are_in_order() {
    let folder = Folder::new();
    for (level, time) in (0..).zip(["0.0", "0.125", "0.25", "0.5", "1.05", "1.1"]) {
        save_grey(folder.path(&format!("hall_179900000{time}.png")), level);
    }
    holds(&load(folder.0.path(), ""), &ramp(6));
}

#[test]
fn no_picture_of_a_file_is_lost_or_misread() {
    let folder = Folder::new();
    let several = folder.write("a.pgm", b"P5 1 1 255\n\x00P5 1 1 255\n\x01\nP2 1 1 255 2\n");
    holds(&load(&several, ""), &ramp(3));

    let path = folder.path("a.tif");
    let write = |pages: usize, description: &str, photometric: u16| {
        let mut stack = TiffEncoder::new(File::create(&path).unwrap()).unwrap();
        for degrees in ramp(pages) {
            let mut page = stack.new_image::<Gray32Float>(1, 1).unwrap();
            page.encoder().write_tag(Tag::ImageDescription, description).unwrap();
            page.encoder().write_tag(Tag::PhotometricInterpretation, photometric).unwrap();
            page.write_data(&[degrees]).unwrap();
        }
    };
    for photometric in [0, 1] {
        write(4, "ImageJ=1.54f\nimages=4\nslices=4\n", photometric);
        holds(&load(&path, ""), &ramp(4));
    }
    write(4, "ImageJ=1.54f\nimages=4\nchannels=2\nframes=2\n", 1);
    refused(&path, "", None, &["hyperstack"]);
    write(1, "ImageJ=1.54f\nimages=4\nframes=4\n", 1);
    refused(&path, "", None, &["one page for all"]);
    let mut stack = TiffEncoder::new(File::create(&path).unwrap()).unwrap();
    (0..2).for_each(|_| stack.write_image::<CMYK8>(1, 1, &[0; 4]).unwrap());
    refused(&path, "", None, &["a TIFF stack must be"]);
}

#[test]
fn colour_is_grey_unless_asked_for() {
    let folder = Folder::new();
    let path = folder.path("a.png");
    RgbImage::from_fn(2, 1, |x, _| Rgb([200 * x as u8, 0, 0])).save(&path).unwrap();
    holds(&load(&path, ""), &[0.0, 0.299 * 200.0]);
    let colour = load(&path, "--colour --no-data 0");
    let expected = [f32::NAN, f32::NAN, f32::NAN, 200.0, 0.0, 0.0];
    holds(&colour, &expected);
    holds(&attempt(&path, "", Some(&colour.ingest)).unwrap(), &expected);
}

#[test]
fn a_gif_gives_every_frame() {
    let mut bytes = Vec::new();
    let frame = |v| Frame::new(RgbaImage::from_pixel(1, 1, Rgba([v, v, v, 255])));
    GifEncoder::new(&mut bytes).encode_frames([10, 77, 200].map(frame)).unwrap();
    holds(&load(&Folder::new().write("a.gif", bytes), ""), &[10.0, 77.0, 200.0]);
}
