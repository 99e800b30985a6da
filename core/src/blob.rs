//! A model as bytes that firmware loads at run time. `docs/exports.md` specifies them.

use core::fmt;

use crate::{Architecture, Location, Loss, Network, Pgp, Shape, Spec, Vln, Warp};

const MAGIC: u32 = u32::from_le_bytes(*b"LOCB");
const WORD: usize = size_of::<u32>();
/// The magic, the version, and the lengths of the floats and of the note.
const PREFIX_WORDS: usize = 4;
const HEADER_BYTES: usize = (PREFIX_WORDS + DESCRIPTION_WORDS) * WORD;
/// The kind of network, the frame, the loss and the location mode, then the kind's own sizes.
const DESCRIPTION_WORDS: usize = 6 + SIZE_WORDS;
const SIZE_WORDS: usize = 10;
const CUSTOM: u32 = u32::MAX;

/// The CRC-32 of zlib. A table would cost 1 KB of flash to speed up a rare job.
pub(crate) static CRC: crc::Crc<u32, crc::NoTable> =
    crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC);

/// Positions in these lists are stored, so they only ever grow at the end.
const LOSSES: [Loss; 2] = [Loss::Bce, Loss::Mse];
const LOCATIONS: [Location; 5] =
    [Location::None, Location::Ai, Location::Ldc, Location::Ldcai, Location::Map];

/// Which network a [`Blob`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    /// One that firmware can wire at run time.
    BuiltIn(Spec),
    /// A user's own, by its [`Design::custom`] checksum.
    Custom(u32),
}

impl Design {
    /// Tells custom networks apart by their frame, and their tensors' names and dimensions.
    pub fn custom(network: &Network) -> Self {
        let (mut digest, frame) = (CRC.digest(), network.frame());
        let mut add = |name: &str, dims: &[usize]| {
            digest.update(name.as_bytes());
            dims.iter().for_each(|&side| digest.update(&(side as u32).to_le_bytes()));
        };
        add("", &[frame.height, frame.width, frame.channels]);
        network.tensors().for_each(|tensor| add(tensor.layer, &tensor.dims));
        Self::Custom(digest.finalize())
    }
}

/// A model's design and floats, borrowed from its bytes.
///
/// ```
/// # use locdep_core::{Blob, Design, Stored};
/// fn run(bytes: &[u8], arena: &mut [f32], frame: &[f32]) -> Result<(), Box<dyn std::error::Error>> {
///     let blob = Blob::parse(bytes)?;
///     if let Design::BuiltIn(spec) = blob.design {
///         let network = spec.network()?;
///         Stored::new(&network, blob.floats)?.stream(arena)?.step(frame)?;
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blob<'a> {
    /// Which network the floats are for.
    pub design: Design,
    /// For [`Stored::new`](crate::Stored::new), which checks their number.
    pub floats: &'a [f32],
    /// JSON that names the site and the units, and says how to make frames.
    pub note: &'a str,
}

/// Why bytes are not a usable [`Blob`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlobError {
    /// They do not start as a blob does.
    NotABlob,
    /// They are in this other version of the format.
    Version(u32),
    /// They end early.
    Short {
        /// The bytes that the blob needs.
        needed: u64,
        /// The bytes that there are.
        given: usize,
    },
    /// They do not start at a multiple of four in memory.
    Misaligned,
    /// They do not match their checksum.
    Damaged,
    /// They are intact, but hold an unknown model, or a float that is not finite.
    Invalid,
    /// They are intact, but for another network than the one that was asked for.
    OtherDesign,
}

impl<'a> Blob<'a> {
    /// The version of the format that this crate reads and writes.
    pub const VERSION: u32 = 1;

    /// Checks the blob at the start of `bytes`. More may follow it, as in a flash partition.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BlobError> {
        let first = |needed: u64| {
            let found = usize::try_from(needed).ok().and_then(|len| bytes.get(..len));
            found.ok_or(BlobError::Short { needed, given: bytes.len() })
        };
        // Read in the processor's byte order, the magic also turns away a big-endian one.
        let [magic, version, float_count, note_len, description @ ..]: [u32; HEADER_BYTES / WORD] =
            bytemuck::pod_read_unaligned(first(HEADER_BYTES as u64)?);
        if magic != MAGIC {
            return Err(BlobError::NotABlob);
        }
        if version != Self::VERSION {
            return Err(BlobError::Version(version));
        }
        let words = u64::from(float_count) + u64::from(note_len).div_ceil(WORD as u64) + 1;
        let whole = first(HEADER_BYTES as u64 + words * WORD as u64)?;
        let (checked, checksum) = whole.split_at(whole.len() - WORD);
        let (floats, note) = checked[HEADER_BYTES..].split_at(float_count as usize * WORD);
        let floats: &[f32] = bytemuck::try_cast_slice(floats).or(Err(BlobError::Misaligned))?;
        if CRC.checksum(checked).to_le_bytes() != checksum {
            return Err(BlobError::Damaged);
        }
        match (read_design(description), str::from_utf8(&note[..note_len as usize])) {
            (Some(design), Ok(note)) if floats.iter().all(|value| value.is_finite()) => {
                Ok(Self { design, floats, note })
            }
            _ => Err(BlobError::Invalid),
        }
    }

    /// [`Blob::parse`] for firmware whose network was wired at compile time.
    pub fn parse_for(design: Design, bytes: &'a [u8]) -> Result<Self, BlobError> {
        let blob = Self::parse(bytes)?;
        if blob.design == design { Ok(blob) } else { Err(BlobError::OtherDesign) }
    }

    /// Hands the blob's bytes to `sink`, a piece at a time.
    pub fn write(&self, mut sink: impl FnMut(&[u8])) {
        let mut digest = CRC.digest();
        let mut put = |bytes: &[u8]| {
            digest.update(bytes);
            sink(bytes);
        };
        let prefix = [MAGIC, Self::VERSION, self.floats.len() as u32, self.note.len() as u32];
        let floats = self.floats.iter().map(|value| value.to_bits());
        for word in prefix.into_iter().chain(describe(self.design)).chain(floats) {
            put(&word.to_le_bytes());
        }
        put(self.note.as_bytes());
        put(&[0; WORD][..self.note.len().next_multiple_of(WORD) - self.note.len()]);
        sink(&digest.finalize().to_le_bytes());
    }
}

fn padded(mut words: impl Iterator<Item = u32>) -> [u32; DESCRIPTION_WORDS] {
    core::array::from_fn(|_| words.next().unwrap_or(0))
}

fn describe(design: Design) -> [u32; DESCRIPTION_WORDS] {
    let Spec { architecture, frame, location, loss } = match design {
        Design::BuiltIn(spec) => spec,
        Design::Custom(checksum) => return padded([CUSTOM, checksum].into_iter()),
    };
    let (kind, sizes): (usize, &[usize]) = match architecture {
        Architecture::Warp(Warp { depth, cell, reach, fine, middle, coarse, up, motion }) => {
            (0, &[depth, cell.into(), reach.into(), fine, middle, coarse, up.into(), motion.into()])
        }
        Architecture::Vln(Vln { levels, width }) => (1, &[levels, width]),
        Architecture::Pgp(Pgp { layers, factors, mappings, kernel }) => {
            (2, &[layers, factors, mappings, kernel.into()])
        }
    };
    let loss = LOSSES.iter().take_while(|&&other| other != loss).count();
    let location = LOCATIONS.iter().take_while(|&&other| other != location).count();
    let common = [kind, frame.height, frame.width, frame.channels, loss, location];
    padded(common.iter().chain(sizes).map(|&word| word as u32))
}

fn read_design(words: [u32; DESCRIPTION_WORDS]) -> Option<Design> {
    let design = match words {
        [CUSTOM, checksum, ..] => Design::Custom(checksum),
        _ => Design::BuiltIn(read_spec(words)?),
    };
    // Refuses sizes that were cut to a byte, and words that should be zero.
    (describe(design) == words).then_some(design)
}

fn read_spec(words: [u32; DESCRIPTION_WORDS]) -> Option<Spec> {
    let [kind, height, width, channels, loss, location, sizes @ ..] =
        words.map(|word| word as usize);
    let architecture = match (kind, sizes) {
        (0, [depth, cell, reach, fine, middle, coarse, up, motion, ..]) => {
            let (cell, reach, up) = (cell as u8, reach as u8, up as u8);
            Architecture::Warp(Warp {
                depth,
                cell,
                reach,
                fine,
                middle,
                coarse,
                up,
                motion: motion != 0,
            })
        }
        (1, [levels, width, ..]) => Architecture::Vln(Vln { levels, width }),
        (2, [layers, factors, mappings, kernel, ..]) => {
            Architecture::Pgp(Pgp { layers, factors, mappings, kernel: kernel as u8 })
        }
        _ => return None,
    };
    let frame = Shape::new(height, width, channels);
    Some(Spec {
        architecture,
        frame,
        location: *LOCATIONS.get(location)?,
        loss: *LOSSES.get(loss)?,
    })
}

impl fmt::Display for BlobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotABlob => f.write_str("the bytes are not a locdep blob"),
            Self::Version(version) => {
                write!(
                    f,
                    "the blob has version {version}, but this firmware reads {}",
                    Blob::VERSION
                )
            }
            Self::Short { needed, given } => {
                write!(f, "the blob needs {needed} bytes but has {given}")
            }
            Self::Misaligned => f.write_str("the blob must start at a multiple of 4 in memory"),
            Self::Damaged => f.write_str("the blob does not match its checksum"),
            Self::Invalid => f.write_str("the blob holds no model that this firmware knows"),
            Self::OtherDesign => {
                f.write_str("the blob is for another network than this firmware's")
            }
        }
    }
}

impl core::error::Error for BlobError {}
