//! The header of a `.npy` file, versions 1.0 to 3.0.
//!
//! `npyz` would allocate whatever length a header declares, overflow on absurd shapes, and refuse
//! the `2L` that Python 2 wrote; the three keys of a plain array need no Python parser.

use std::fmt;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

use crate::recordings::samples::{Encoding, Scalar};

pub const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 1 << 16;
const DAMAGED: &str = "its .npy header is damaged or cut short; save it again with numpy.save";

pub struct Header {
    pub encoding: Encoding,
    pub dims: Vec<usize>,
    fortran_order: bool,
}

impl Header {
    /// Leaves `input` at the first value.
    pub fn read(input: &mut impl Read) -> Result<Self> {
        let mut start = [0; 8];
        ensure!(
            input.read_exact(&mut start).is_ok() && start.starts_with(MAGIC),
            "it is not a NumPy array; save it with numpy.save"
        );
        let length_bytes = match start[6] {
            1 => 2,
            2 | 3 => 4,
            major => {
                bail!("it has .npy version {major}, not 1 to 3; save it again with numpy.save")
            }
        };
        let mut length = [0; 4];
        input.read_exact(&mut length[..length_bytes]).ok().context(DAMAGED)?;
        let length = u32::from_le_bytes(length) as usize;
        ensure!(length <= MAX_HEADER_BYTES, DAMAGED);
        let mut text = vec![0; length];
        input.read_exact(&mut text).ok().context(DAMAGED)?;
        let text: String = String::from_utf8_lossy(&text).split_whitespace().collect();
        Self::parse(&text.replace('"', "'"))
    }

    fn parse(text: &str) -> Result<Self> {
        let value = |key| text.split_once(&format!("'{key}':")).map(|(_, rest)| rest);
        let between = |key, open, close| Some(value(key)?.strip_prefix(open)?.split_once(close)?.0);
        ensure!(
            between("descr", '[', ']').is_none(),
            "it holds records with named fields; save the field with the pixels as a plain array"
        );
        let encoding = encoding(between("descr", '\'', '\'').context(DAMAGED)?)?;
        let fortran_order = match value("fortran_order") {
            Some(rest) if rest.starts_with("True") => true,
            Some(rest) if rest.starts_with("False") => false,
            _ => bail!(DAMAGED),
        };
        let dims = between("shape", '(', ')').context(DAMAGED)?.split_terminator(',');
        let dims = dims.map(|dim| dim.trim_end_matches('L').parse().ok().context(DAMAGED));
        Ok(Self { encoding, dims: dims.collect::<Result<_>>()?, fortran_order })
    }

    /// Bytes of data. Saturates.
    pub fn bytes(&self) -> u64 {
        let item = self.encoding.bytes() as u64;
        self.dims.iter().fold(item, |bytes, &dim| bytes.saturating_mul(dim as u64))
    }

    /// Values between neighbours along `axis`.
    pub fn stride(&self, axis: usize) -> usize {
        let faster = if self.fortran_order { &self.dims[..axis] } else { &self.dims[axis + 1..] };
        faster.iter().product()
    }
}

fn encoding(descr: &str) -> Result<Encoding> {
    let scalar = match descr.trim_start_matches(['<', '>', '|', '=']) {
        "b1" | "u1" => Scalar::U8,
        "u2" => Scalar::U16,
        "u4" => Scalar::U32,
        "u8" => Scalar::U64,
        "i1" => Scalar::I8,
        "i2" => Scalar::I16,
        "i4" => Scalar::I32,
        "i8" => Scalar::I64,
        "f2" => Scalar::F16,
        "f4" => Scalar::F32,
        "f8" => Scalar::F64,
        _ => bail!(
            "its dtype {descr:?} is not a boolean, an integer or a float of up to 64 bits; \
             save it after .astype('float32')"
        ),
    };
    Ok(Encoding { scalar, big_endian: descr.starts_with('>') })
}

/// Prints the shape as NumPy does.
impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items: Vec<_> = self.dims.iter().map(usize::to_string).collect();
        write!(f, "({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
    }
}
