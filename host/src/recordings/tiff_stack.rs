//! TIFF stacks, and the signed and floating-point pixels of thermal cameras, which the `image` crate
//! does not read.

use std::fs::File;
use std::io::BufReader;
use std::iter;
use std::path::Path;

use anyhow::{Result, ensure};
use tiff::decoder::{Decoder, DecodingResult};
use tiff::{ColorType, tags::Tag};

use super::limits;
use super::picture::{Input, Picture, Pictures, checked_size};
use super::samples::Scalar;

/// Whether a TIFF holds interleaved grey or RGB numbers. Refuses a stack of any other kind.
pub(super) fn is_plain(path: &Path) -> Result<bool> {
    let mut decoder = Decoder::new(BufReader::new(File::open(path)?))?;
    let is_planar = decoder.find_tag_unsigned(Tag::PlanarConfiguration)? == Some(2_u16);
    let is_plain = match decoder.colortype()? {
        ColorType::Gray(8..) => true,
        ColorType::RGB(8..) | ColorType::RGBA(8..) => !is_planar,
        _ => false,
    };
    ensure!(
        is_plain || !turn_page(&mut decoder)?,
        "a TIFF stack must be grey or interleaved RGB, of 8 bits or more; save it so"
    );
    Ok(is_plain)
}

pub(super) fn pages(input: Input) -> Result<Pictures> {
    let mut decoder = Decoder::new(input)?;
    check_imagej(&mut decoder)?;
    let first = page(&mut decoder);
    let mut next = move || turn_page(&mut decoder)?.then(|| page(&mut decoder)).transpose();
    Ok(Box::new(iter::once(first).chain(iter::from_fn(move || next().transpose()))))
}

/// Refuses ImageJ's stacks whose pages are not its frames.
fn check_imagej(decoder: &mut Decoder<Input>) -> Result<()> {
    let text = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let has_several = |key: &str| {
        let count = text.lines().find_map(|line| line.strip_prefix(key)?.parse::<u64>().ok());
        text.starts_with("ImageJ=") && count > Some(1)
    };
    ensure!(
        !(has_several("channels=") || has_several("slices=") && has_several("frames=")),
        "it is an ImageJ hyperstack; save one channel and one slice of it"
    );
    ensure!(
        !has_several("images=") || decoder.more_images(),
        "it is an ImageJ stack with one page for all its images, as above 4 GB; save it as an \
         image sequence"
    );
    Ok(())
}

/// Goes to the next page that is no thumbnail of another, if there is one.
fn turn_page(decoder: &mut Decoder<Input>) -> Result<bool> {
    while decoder.more_images() {
        decoder.next_image()?;
        if decoder.find_tag_unsigned(Tag::NewSubfileType)?.unwrap_or(0_u32) & 1 == 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

fn page(decoder: &mut Decoder<Input>) -> Result<Picture> {
    let size = checked_size(decoder.dimensions()?)?;
    let shape = size.with_channels(decoder.colortype()?.num_samples().into());
    limits::check_source(shape)?;
    let mut samples = decoder.read_image()?;
    let scalar = match samples {
        DecodingResult::U8(_) => Scalar::U8,
        DecodingResult::U16(_) => Scalar::U16,
        DecodingResult::U32(_) => Scalar::U32,
        DecodingResult::U64(_) => Scalar::U64,
        DecodingResult::I8(_) => Scalar::I8,
        DecodingResult::I16(_) => Scalar::I16,
        DecodingResult::I32(_) => Scalar::I32,
        DecodingResult::I64(_) => Scalar::I64,
        DecodingResult::F16(_) => Scalar::F16,
        DecodingResult::F32(_) => Scalar::F32,
        DecodingResult::F64(_) => Scalar::F64,
    };
    let mut picture = Picture::from_samples(shape, scalar, samples.as_buffer(0).as_bytes());
    // Where zero is shown as white the decoder gives 1 − v, but floats are measurements.
    let is_float = matches!(scalar, Scalar::F16 | Scalar::F32 | Scalar::F64);
    if is_float && decoder.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(0_u16) {
        picture.values.iter_mut().for_each(|value| *value = 1.0 - *value);
    }
    Ok(picture)
}
