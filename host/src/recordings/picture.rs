//! Still images and animations.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::iter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::codecs::{gif::GifDecoder, png::PngDecoder, pnm::PnmDecoder};
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use locdep_core::Shape;

use super::samples::{Encoding, Scalar};
use super::source::{Description, Notes, Reader, Request, Source, Step, Units, short_name};
use super::{Size, limits, tiff_stack};

const UNREADABLE: &str = "cannot read it as a PNG, JPEG, TIFF, PGM or GIF image";

/// Grey or RGB values as stored, with alpha last if there is any.
pub struct Picture {
    pub shape: Shape,
    pub values: Vec<f32>,
    units: Units,
}

pub(super) type Pictures = Box<dyn Iterator<Item = Result<Picture>>>;
pub(super) type Input = BufReader<File>;

/// Turns pixels of `from` channels into grey or RGB ones. Transparent pixels become unseen.
pub fn convert(source: &[f32], from: usize, output: &mut [f32], to: usize) {
    if from == to {
        return output.copy_from_slice(source);
    }
    for (pixel, output) in source.chunks_exact(from).zip(output.chunks_exact_mut(to)) {
        match *pixel {
            [_, 0.0] | [_, _, _, 0.0] => output.fill(f32::NAN),
            [_, _, _, ..] if to == 3 => output.copy_from_slice(&pixel[..3]),
            // BT.601 luma, in a form that keeps a grey pixel's value exactly.
            [r, g, b, ..] => output[0] = g + 0.299 * (r - g) + 0.114 * (b - g),
            _ => output.fill(pixel[0]),
        }
    }
}

/// The first picture in a file.
pub fn first(path: &Path) -> Result<Picture> {
    pictures(path).next().context(UNREADABLE)?
}

/// Every picture in a file, decoded when it is asked for.
fn pictures(path: &Path) -> Pictures {
    let open = || -> Result<Pictures> {
        let reader = ImageReader::open(path)?.with_guessed_format()?;
        Ok(match reader.format() {
            Some(ImageFormat::Gif) => gif(reader.into_inner())?,
            Some(ImageFormat::Png) => png(reader.into_inner())?,
            Some(ImageFormat::Pnm) => pnm(reader.into_inner()),
            Some(ImageFormat::Tiff) if tiff_stack::is_plain(path)? => {
                tiff_stack::pages(reader.into_inner())?
            }
            _ => Box::new(iter::once(still(reader.into_decoder()?))),
        })
    };
    let pictures = open().unwrap_or_else(|error| Box::new(iter::once(Err(error))));
    Box::new(pictures.map(|picture| picture.context(UNREADABLE)))
}

pub(super) fn checked_size((width, height): (u32, u32)) -> Result<Size> {
    let size = Size::new(width as usize, height as usize);
    limits::check_source(size.with_channels(1))?;
    Ok(size)
}

fn still(mut decoder: impl ImageDecoder) -> Result<Picture> {
    checked_size(decoder.dimensions())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(Picture::from_image(&image))
}

/// A file may hold several, one after another.
fn pnm(mut input: Input) -> Pictures {
    let mut next = move || {
        while input.fill_buf()?.first().is_some_and(u8::is_ascii_whitespace) {
            input.consume(1);
        }
        input.buffer().starts_with(b"P").then(|| pnm_picture(&mut input)).transpose()
    };
    Box::new(iter::from_fn(move || next().transpose()))
}

/// The decoder stretches values to the full 8 or 16 bits; this restores the sensor's counts.
fn pnm_picture(input: &mut Input) -> Result<Picture> {
    let decoder = PnmDecoder::new(input)?;
    let largest = f64::from(decoder.header().maximal_sample());
    let mut picture = still(decoder)?;
    let scale = largest / if picture.units == Units::Levels(8) { 255.0 } else { 65535.0 };
    picture.values.iter_mut().for_each(|value| *value = (f64::from(*value) * scale).round() as f32);
    Ok(picture)
}

fn gif(input: Input) -> Result<Pictures> {
    let mut decoder = GifDecoder::new(input)?;
    checked_size(decoder.dimensions())?;
    decoder.set_limits(image::Limits::default())?;
    Ok(animation(decoder.into_frames()))
}

fn png(input: Input) -> Result<Pictures> {
    let decoder = PngDecoder::with_limits(input, image::Limits::default())?;
    checked_size(decoder.dimensions())?;
    Ok(match decoder.is_apng()? {
        true => animation(decoder.apng()?.into_frames()),
        false => Box::new(iter::once(still(decoder))),
    })
}

fn animation(frames: image::Frames<'static>) -> Pictures {
    Box::new(frames.map(|frame| Ok(Picture::from_image(&frame?.into_buffer().into()))))
}

impl Picture {
    fn from_image(image: &DynamicImage) -> Self {
        let colour = image.color();
        let scalar = match colour.bytes_per_pixel() / colour.channel_count() {
            1 => Scalar::U8,
            2 => Scalar::U16,
            _ => Scalar::F32,
        };
        let size = Size::new(image.width() as usize, image.height() as usize);
        let shape = size.with_channels(colour.channel_count().into());
        Self::from_samples(shape, scalar, image.as_bytes())
    }

    pub(super) fn from_samples(shape: Shape, scalar: Scalar, native_bytes: &[u8]) -> Self {
        let mut values = vec![f32::NAN; shape.len()];
        let big_endian = cfg!(target_endian = "big");
        Encoding { scalar, big_endian }.decode(native_bytes, &mut values);
        let units = match scalar {
            Scalar::U8 => Units::Levels(8),
            Scalar::U16 => Units::Levels(16),
            _ => Units::Sensor,
        };
        Self { shape, values, units }
    }
}

struct Sequence {
    pictures: Pictures,
    channels: usize,
}

/// Opens the pictures in `files` as one sequence.
pub fn open(files: Vec<PathBuf>, request: &Request) -> Result<Source> {
    let (channels, several) = (request.picture_channels(), files.len() > 1);
    let name = move |path: &Path, picture: Result<Picture>| match several {
        true => picture.with_context(|| short_name(path)),
        false => picture,
    };
    let Picture { shape, units, .. } = name(&files[0], first(&files[0]))?;
    let size = Size::of(shape);
    let alike = move |picture: Picture| {
        ensure!(
            (Size::of(picture.shape), picture.units) == (size, units),
            "it is {} in {}, but the first image is {size} in {}; keep only one camera's frames",
            Size::of(picture.shape),
            picture.units.name(channels),
            units.name(channels),
        );
        Ok(picture)
    };
    let pictures = files
        .into_iter()
        .flat_map(move |path| pictures(&path).map(move |next| name(&path, next.and_then(alike))));
    Ok(Source {
        description: Description::continuous(size.with_channels(channels), units),
        reader: Box::new(Sequence { pictures: Box::new(pictures), channels }),
    })
}

impl Reader for Sequence {
    fn next(&mut self, frame: &mut [f32], _: &mut Notes) -> Result<Step> {
        let Some(picture) = self.pictures.next().transpose()? else { return Ok(Step::End) };
        convert(&picture.values, picture.shape.channels, frame, self.channels);
        Ok(Step::Frame)
    }
}
