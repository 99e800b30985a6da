//! MNIST's images, read from IDX files.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;

use crate::clips::Split;

pub(super) const TRAIN_FILE: &str = "train-images-idx3-ubyte";
pub(super) const TEST_FILE: &str = "t10k-images-idx3-ubyte";
pub(super) const DIGIT_SIDE: usize = 28;
const DIGIT_LEN: usize = DIGIT_SIDE * DIGIT_SIDE;
/// The last training digits, which are never trained on.
const VALIDATION_DIGITS: usize = 5000;
const MAX_DIGITS: usize = 1_000_000;

/// `[row][column]`, from 0 (paper) to 255 (ink).
pub(super) type Digit = [u8; DIGIT_LEN];

pub(super) struct Mnist {
    train: Vec<u8>,
    test: Vec<u8>,
}

impl Mnist {
    pub fn read(folder: &Path) -> Result<Self> {
        let read = |name, fewest| {
            let path = find(folder, name)?;
            read_images(&path, fewest).with_context(|| {
                format!("cannot read {}; replace it with MNIST's {name}.gz", path.display())
            })
        };
        Ok(Self { train: read(TRAIN_FILE, VALIDATION_DIGITS + 1)?, test: read(TEST_FILE, 1)? })
    }

    /// Never empty.
    pub fn digits(&self, split: Split) -> &[Digit] {
        let (train, validation) =
            self.train.split_at(self.train.len() - VALIDATION_DIGITS * DIGIT_LEN);
        let pixels = match split {
            Split::Train { .. } => train,
            Split::Validation => validation,
            Split::Test => &self.test,
        };
        pixels.as_chunks().0
    }
}

fn find(folder: &Path, name: &str) -> Result<PathBuf> {
    // The archives store the name with a dot, and some unpackers restore it.
    [name.to_owned(), format!("{name}.gz"), name.replace("-idx", ".idx")]
        .into_iter()
        .map(|name| folder.join(name))
        .find(|path| path.is_file())
        .with_context(|| {
            format!(
                "{} has neither {name} nor {name}.gz; point --mnist or LOCDEP_MNIST at the folder \
                 that holds them, or set neither to download MNIST",
                folder.display()
            )
        })
}

/// Goes by content, because browsers unpack a download and keep its `.gz`.
fn read_images(path: &Path, fewest: usize) -> Result<Vec<u8>> {
    let mut file = BufReader::new(File::open(path)?);
    if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        parse_idx(MultiGzDecoder::new(file), fewest)
    } else {
        parse_idx(file, fewest)
    }
}

/// IDX: two zero bytes, the type (8 is unsigned byte), the number of axes, a big-endian 32-bit size
/// for each axis, then the values in C order.
fn parse_idx(mut reader: impl Read, fewest: usize) -> Result<Vec<u8>> {
    let mut header = [[0; 4]; 4];
    reader.read_exact(header.as_flattened_mut()).context("it has no whole IDX header")?;
    let [magic, count, rows, columns] = header.map(|word| u32::from_be_bytes(word) as usize);
    ensure!(magic == 0x0803, "it is not an IDX file of 8-bit images");
    ensure!(
        [rows, columns] == [DIGIT_SIDE; 2],
        "its images are {columns}x{rows}, not {DIGIT_SIDE}x{DIGIT_SIDE}"
    );
    ensure!(
        (fewest..=MAX_DIGITS).contains(&count),
        "it declares {count} images, where {fewest} to {MAX_DIGITS} are needed"
    );
    // One byte more finds surplus data, and makes gzip reach its checksum.
    let mut pixels = Vec::new();
    reader.take((count * DIGIT_LEN + 1) as u64).read_to_end(&mut pixels)?;
    ensure!(pixels.len() >= count * DIGIT_LEN, "it is cut short of its {count} images");
    ensure!(pixels.len() == count * DIGIT_LEN, "it goes on after its {count} images");
    Ok(pixels)
}

#[cfg(test)]
pub(super) mod tests {
    use std::fs;
    use std::io::Write;

    use flate2::write::GzEncoder;

    use super::*;

    pub fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    /// An image for each shade: a block 12 rows high and 6 columns wide.
    fn idx(shades: &[u8]) -> Vec<u8> {
        let header = [0x0803, shades.len() as u32, 28, 28].map(u32::to_be_bytes);
        let mut bytes = header.as_flattened().to_vec();
        for &shade in shades {
            let mut digit = [0; DIGIT_LEN];
            (8..20).for_each(|row| digit[row * DIGIT_SIDE..][11..17].fill(shade));
            bytes.extend(digit);
        }
        bytes
    }

    /// Blocks of brightness 0.2 to train on, 0.4 for validation and 1 for the test.
    pub fn stand_in() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        let shades = [vec![51; 3], vec![102; VALIDATION_DIGITS]].concat();
        fs::write(folder.path().join(TRAIN_FILE), idx(&shades)).unwrap();
        fs::write(folder.path().join(format!("{TEST_FILE}.gz")), gzip(&idx(&[255]))).unwrap();
        folder
    }

    #[test]
    fn no_other_header_byte_or_length_is_accepted() {
        let good = idx(&[1, 2]);
        for (at, byte) in (0..16).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
            let changed = [&good[..at], &[byte], &good[at + 1..]].concat();
            assert_eq!(parse_idx(&changed[..], 1).is_ok(), changed == good);
        }
        assert!((0..good.len()).all(|len| parse_idx(&good[..len], 1).is_err()));
    }

    #[test]
    fn damaged_files_are_refused_with_the_cause() {
        let good = idx(&[1, 2]);
        let with = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
        let mut bad_checksum = gzip(&good);
        *bad_checksum.iter_mut().nth_back(5).unwrap() ^= 1;
        let folder = stand_in();
        for (bytes, cause) in [
            (vec![], "header"),
            (with(3, 1), "not an IDX file"),
            (with(4, 255), "declares"),
            (with(7, 0), "declares 0"),
            (with(15, 32), "32x28"),
            (good[..900].to_vec(), "cut short"),
            ([&good[..], &[0]].concat(), "goes on"),
            (bad_checksum, "checksum"),
        ] {
            fs::write(folder.path().join(TEST_FILE), bytes).unwrap();
            let message = format!("{:#}", Mnist::read(folder.path()).err().unwrap());
            assert!(message.contains(cause) && message.contains(TEST_FILE), "{message}");
        }
    }
}
