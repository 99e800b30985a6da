use std::fs::File;

use image::codecs::gif::GifEncoder;
use image::{Frame, GrayImage, ImageBuffer, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use tiff::encoder::{TiffEncoder, colortype::Gray32Float};

use super::*;

fn save_grey(path: PathBuf, level: u8) {
    GrayImage::from_pixel(1, 1, Luma([level])).save(path).unwrap();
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
    assert_eq!(found.sequence_names, ["d2", "d10"]);
    holds(&found, &[1.0, 3.0, 4.0]);

    let folder = Folder::new();
    folder.array("a.npy", &[2, 1, 2], &ramp(4));
    folder.array("b.npy", &[3, 1, 2], &ramp(6));
    assert_eq!(load(folder.0.path(), "").sequence_names, ["a.npy", "b.npy"]);
    folder.array("c.npy", &[2, 2, 2], &ramp(8));
    refused(folder.0.path(), "", None, &["c.npy", "2x2", "2x1"]);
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
