//! Frames as pictures, laid out side by side and encoded as PNG or animated GIF.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{Rgb, RgbImage, imageops};
use locdep_core::Shape;

use super::palette::{Palette, blend};

/// Marks unseen and hidden pixels. No scale has it.
const TINT: [u8; 3] = [44, 104, 112];
const GAP: u32 = 2;
/// Stands out from black frames and from the white middle of the diverging scale.
const GAP_COLOUR: Rgb<u8> = Rgb([190, 196, 205]);

/// An 8-bit colour image.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture(RgbImage);

impl Picture {
    /// One frame, `[height][width][channels]`. NaN is drawn in the tint.
    pub fn of(frame: &[f32], shape: Shape, palette: Palette) -> Self {
        Self(RgbImage::from_fn(shape.width as u32, shape.height as u32, |x, y| {
            let at = (y as usize * shape.width + x as usize) * shape.channels;
            Rgb(palette.colour(&frame[at..][..shape.channels]).unwrap_or(TINT))
        }))
    }

    /// A picture for each channel of a frame or feature map.
    pub fn of_channels(frame: &[f32], shape: Shape, palette: Palette) -> Vec<Self> {
        let of_channel = |channel| {
            let plane: Vec<f32> =
                frame.iter().skip(channel).step_by(shape.channels).copied().collect();
            Self::of(&plane, shape.with_channels(1), palette)
        };
        (0..shape.channels).map(of_channel).collect()
    }

    /// Veils the pixels where `mask`, `[height][width]`, is true; what lies there shows through.
    pub fn tinted(mut self, mask: &[bool]) -> Self {
        for (pixel, _) in self.0.pixels_mut().zip(mask).filter(|(_, hidden)| **hidden) {
            pixel.0 = blend(pixel.0, TINT, 0.55);
        }
        self
    }

    /// Outlines the pixels within `reach` of `[row, column]`.
    pub fn marked(mut self, [row, column]: [usize; 2], reach: usize) -> Self {
        for (x, y, pixel) in self.0.enumerate_pixels_mut() {
            if row.abs_diff(y as usize).max(column.abs_diff(x as usize)) == reach + 1 {
                *pixel = Rgb([255, 64, 48]);
            }
        }
        self
    }

    /// Magnified by the largest whole factor that keeps both sides within `side`; never shrunk.
    pub fn magnified_to(&self, side: usize) -> Self {
        let (width, height) = self.0.dimensions();
        let factor = (side as u32 / width.max(height).max(1)).max(1);
        Self(RgbImage::from_fn(width * factor, height * factor, |x, y| {
            self.0[(x / factor, y / factor)]
        }))
    }

    /// With white `rows` below it, to set it off from the next picture of a column.
    pub fn spaced(&self, rows: u32) -> Self {
        self.on_white(0, [0, rows])
    }

    /// With a white margin on every side.
    pub fn framed(&self, margin: u32) -> Self {
        self.on_white(margin, [margin; 2])
    }

    /// With `before` white pixels above and to the left, and others to the right and below.
    fn on_white(&self, before: u32, [right, below]: [u32; 2]) -> Self {
        let (width, height) = (before + self.0.width() + right, before + self.0.height() + below);
        let mut sheet = RgbImage::from_pixel(width, height, Rgb([255; 3]));
        imageops::replace(&mut sheet, &self.0, before.into(), before.into());
        Self(sheet)
    }

    /// Side by side, with a thin gap.
    pub fn row(pictures: &[impl Borrow<Self>]) -> Self {
        Self::grid(pictures, pictures.len())
    }

    /// In reading order, `columns` to a row, each in a cell as large as the largest.
    pub fn grid(pictures: &[impl Borrow<Self>], columns: usize) -> Self {
        let images = || pictures.iter().map(|picture| &picture.borrow().0);
        let step_x = images().map(|image| image.width()).max().unwrap_or(1) + GAP;
        let step_y = images().map(|image| image.height()).max().unwrap_or(1) + GAP;
        let count = pictures.len().max(1);
        let columns = columns.clamp(1, count);
        let (width, height) = (columns as u32 * step_x, count.div_ceil(columns) as u32 * step_y);
        let mut sheet = RgbImage::from_pixel(width - GAP, height - GAP, GAP_COLOUR);
        for (nth, image) in images().enumerate() {
            let (x, y) = ((nth % columns) as u32 * step_x, (nth / columns) as u32 * step_y);
            imageops::replace(&mut sheet, image, x.into(), y.into());
        }
        Self(sheet)
    }

    pub fn write_png(&self, writer: impl Write) -> Result<()> {
        // Few colours and repeated pixels compress best unfiltered.
        let encoder =
            PngEncoder::new_with_quality(writer, CompressionType::Default, FilterType::NoFilter);
        Ok(self.0.write_with_encoder(encoder)?)
    }
}

/// Writes pictures of one size as a GIF that loops for ever, holding one at a time in memory.
pub fn write_gif(
    writer: impl Write,
    pictures: impl IntoIterator<Item = Picture>,
    frame_time: Duration,
) -> Result<()> {
    let mut pictures = pictures.into_iter().peekable();
    let size = pictures.peek().context("an animation needs at least one frame")?.0.dimensions();
    let (Ok(width), Ok(height)) = (u16::try_from(size.0), u16::try_from(size.1)) else {
        anyhow::bail!("{}x{} is too large for a GIF, whose sides end at 65535", size.0, size.1);
    };
    let mut encoder = gif::Encoder::new(writer, width, height, &[])?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    for Picture(image) in pictures {
        ensure!(image.dimensions() == size, "the frames of an animation differ in size");
        let mut frame = match indexed(&image) {
            Some((indices, palette)) => {
                gif::Frame::from_palette_pixels(width, height, indices, palette, None)
            }
            // 10 is the crate's advice for its quantiser.
            None => gif::Frame::from_rgb_speed(width, height, &image, 10),
        };
        // In hundredths of a second. Browsers slow anything under 2 down to 10.
        frame.delay = (frame_time.as_millis() / 10).clamp(2, u16::MAX.into()) as u16;
        encoder.write_frame(&frame)?;
    }
    encoder.into_inner()?;
    Ok(())
}

/// Each pixel's index and the palette, unless there are over 256 colours. The `gif` crate would
/// look up every pixel, but magnified frames come in runs of one colour.
fn indexed(image: &RgbImage) -> Option<(Vec<u8>, Vec<u8>)> {
    let (mut indices, mut palette) = (Vec::new(), Vec::new());
    let mut known: HashMap<[u8; 3], usize> = HashMap::new();
    for run in image.as_chunks().0.chunk_by(|a, b| a == b) {
        let index = known.entry(run[0]).or_insert_with(|| {
            palette.push(run[0]);
            palette.len() - 1
        });
        indices.resize(indices.len() + run.len(), u8::try_from(*index).ok()?);
    }
    Some((indices, palette.into_flattened()))
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use image::codecs::gif::GifDecoder;
    use image::{AnimationDecoder, DynamicImage};

    use super::*;

    const UNIT: Palette = Palette::Natural { low: 0.0, high: 1.0 };

    #[test]
    fn a_png_shows_each_value_in_its_place() {
        let grey = Picture::of(&[-1.0, 0.5, f32::NAN, 9.0], Shape::new(2, 2, 1), UNIT);
        let colour = Picture::of(&[1.0, 0.0, 0.2], Shape::new(1, 1, 3), UNIT);
        let mut png = Vec::new();
        Picture::row(&[grey.magnified_to(5), colour]).write_png(&mut png).unwrap();
        let image = image::load_from_memory(&png).unwrap().into_rgb8();
        assert_eq!(image.dimensions(), (10, 4));
        let found = [(1, 1), (2, 0), (0, 3), (3, 3), (6, 0)].map(|at| image[at].0);
        assert_eq!(found, [[0; 3], [128; 3], TINT, [255; 3], [255, 0, 51]]);
    }

    #[test]
    fn channels_are_split_and_signs_told_apart() {
        let values = [-2.0, 0.0, 2.0, f32::NAN];
        let planes =
            Picture::of_channels(&values, Shape::new(2, 1, 2), Palette::diverging_over(&values));
        let [[r0, _, b0], [r1, _, b1]] = [0, 1].map(|y| planes[0].0[(0, y)].0);
        assert!(b0 > r0 && r1 > b1);
        assert!(planes[1].0[(0, 0)].0.iter().all(|&channel| channel > 240));
        assert_eq!(planes[1].0[(0, 1)].0, TINT);
    }

    #[test]
    fn a_gif_of_grey_tint_and_error_is_lossless() {
        let ramp: Vec<f32> = (0..1000).map(|at| at as f32 / 500.0 - 1.0).collect();
        let of = |palette| Picture::of(&ramp, Shape::new(10, 100, 1), palette);
        let panels = [of(UNIT), of(UNIT).tinted(&[true; 1000]), of(Palette::diverging_over(&ramp))];
        let pictures = [Picture::row(&panels), Picture::row(&panels).marked([4, 4], 2)];
        assert_ne!(panels[0], panels[1]);
        let mut gif = Vec::new();
        write_gif(&mut gif, pictures.clone(), Duration::from_millis(200)).unwrap();
        let frames = GifDecoder::new(Cursor::new(gif)).unwrap().into_frames().map(Result::unwrap);
        let decoded =
            frames.map(|frame| Picture(DynamicImage::from(frame.into_buffer()).into_rgb8()));
        assert!(decoded.eq(pictures));
        assert!(write_gif(Vec::new(), [], Duration::ZERO).is_err());
    }
}
