//! Headerless binary frames, as a camera pipeline writes them.

use std::io::Read;

use anyhow::{Context, Result};

use super::samples::{Encoding, Scalar};
use super::source::{Description, Notes, Reader, Request, Source, Step, Units};
use super::{limits, picture};

/// The pixel of a raw frame. ffmpeg's names for these formats work too.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum RawType {
    #[value(aliases = ["gray", "gray8"])]
    U8,
    #[value(aliases = ["u16", "gray16le"])]
    U16le,
    #[value(alias = "gray16be")]
    U16be,
    #[value(alias = "i16")]
    I16le,
    I16be,
    #[value(aliases = ["f32", "grayf32le"])]
    F32le,
    Rgb24,
}

struct Raw {
    input: Box<dyn Read>,
    encoding: Encoding,
    bytes: Vec<u8>,
    values: Vec<f32>,
    /// As they arrive, and as they are wanted.
    channels: (usize, usize),
}

pub fn open(input: Box<dyn Read>, pixel: RawType, request: &Request) -> Result<Source> {
    let Request { options, stored, .. } = request;
    let size = (options.source_size.or(options.size))
        .or(stored.as_ref().map(|stored| stored.source))
        .context("raw frames do not state their size; add --source-size WxH")?;
    let (scalar, units) = match pixel {
        RawType::U8 | RawType::Rgb24 => (Scalar::U8, Units::Levels(8)),
        RawType::U16le | RawType::U16be => (Scalar::U16, Units::Levels(16)),
        RawType::I16le | RawType::I16be => (Scalar::I16, Units::Sensor),
        RawType::F32le => (Scalar::F32, Units::Sensor),
    };
    let big_endian = matches!(pixel, RawType::U16be | RawType::I16be);
    let channels = if pixel == RawType::Rgb24 { (3, request.picture_channels()) } else { (1, 1) };
    let arriving = size.with_channels(channels.0);
    limits::check_source(arriving)?;
    let (encoding, values) = (Encoding { scalar, big_endian }, vec![0.0; arriving.len()]);
    Ok(Source {
        description: Description::continuous(size.with_channels(channels.1), units),
        reader: Box::new(Raw { input, encoding, bytes: Vec::new(), values, channels }),
    })
}

impl Reader for Raw {
    fn next(&mut self, frame: &mut [f32], notes: &mut Notes) -> Result<Step> {
        let wanted = self.values.len() * self.encoding.bytes();
        self.bytes.clear();
        let got = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.bytes)?;
        if got < wanted {
            notes.extend((got > 0).then(|| {
                format!(
                    "dropped a last frame of {got} bytes out of {wanted}; \
                     unless it was cut short, check --raw and --source-size"
                )
            }));
            return Ok(Step::End);
        }
        self.encoding.decode(&self.bytes, &mut self.values);
        picture::convert(&self.values, self.channels.0, frame, self.channels.1);
        Ok(Step::Frame)
    }
}
