//! The container of models and checkpoints: safetensors of float32, with one metadata key whose
//! JSON holds a checksum, a format version and a description.
//!
//! The checksum is the SHA-256 of the whole file with the checksum's own digits set to `0`.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::output::write_atomically;

/// Far above any model that trains on a CPU.
pub(crate) const MAX_BYTES: u64 = 1 << 29;
const DIGITS: usize = 64;

/// A kind of file.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    /// What messages call it.
    pub name: &'static str,
    /// The metadata key.
    pub key: &'static str,
    pub version: u64,
    /// Larger files are refused unread.
    pub max_bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    sha256: String,
    version: u64,
    description: T,
}

/// A tensor's name, dimensions and values.
pub(crate) type Entry<'a> = (String, Vec<usize>, &'a [f32]);

/// SHA-256 in hexadecimal.
pub(crate) fn hex_digest(hash: Sha256) -> String {
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn find(bytes: &[u8], digits: &str) -> Option<usize> {
    bytes.windows(DIGITS).position(|window| window == digits.as_bytes())
}

impl Format {
    pub fn write(self, path: &Path, description: &impl Serialize, entries: &[Entry]) -> Result<()> {
        let blank = "0".repeat(DIGITS);
        let envelope = Envelope { sha256: blank.clone(), version: self.version, description };
        let metadata = [(self.key.to_owned(), serde_json::to_string(&envelope)?)].into();
        const { assert!(cfg!(target_endian = "little"), "safetensors is little-endian") };
        // The tensors are written from where they lie: a copy would be a run's peak of memory.
        let mut end = 0;
        let infos = entries.iter().map(|(name, dims, values)| {
            end += size_of_val(*values);
            let data_offsets = (end - size_of_val(*values), end);
            (name.clone(), TensorInfo { dtype: Dtype::F32, shape: dims.clone(), data_offsets })
        });
        let mut header = serde_json::to_vec(&Metadata::new(Some(metadata), infos.collect())?)?;
        header.resize(header.len().next_multiple_of(8), b' ');
        let mut head = [&(header.len() as u64).to_le_bytes(), &header[..]].concat();
        let mut tensors = entries.iter().map(|(.., values)| bytemuck::cast_slice::<_, u8>(values));
        let hash = tensors.clone().fold(Sha256::new_with_prefix(&head), Sha256::chain_update);
        let at = find(&head, &blank).context("the header lacks its checksum")?;
        head[at..at + DIGITS].copy_from_slice(hex_digest(hash).as_bytes());
        write_atomically(path, |file| {
            file.write_all(&head)?;
            Ok(tensors.try_for_each(|bytes| file.write_all(bytes))?)
        })
    }

    /// Checks the file, and hands its description and tensors to `unpack`.
    pub fn read<D: DeserializeOwned, T>(
        self,
        path: &Path,
        unpack: impl FnOnce(D, &Tensors) -> Result<T>,
    ) -> Result<T> {
        let read = || {
            let file = std::fs::File::open(path)?;
            let too_large = file.metadata()?.len() > self.max_bytes;
            ensure!(!too_large, "it is over the limit of {} MB", self.max_bytes >> 20);
            let mut bytes = Vec::new();
            file.take(self.max_bytes).read_to_end(&mut bytes)?;
            let description = self.verify(&mut bytes)?;
            unpack(description, &Tensors(SafeTensors::deserialize(&bytes)?))
        };
        read().with_context(|| format!("cannot read the {} {}", self.name, path.display()))
    }

    fn verify<D: DeserializeOwned>(self, bytes: &mut [u8]) -> Result<D> {
        const DAMAGED: &str = "it is damaged; copy it again from where it was made";
        let Ok((_, header)) = SafeTensors::read_metadata(bytes) else {
            bail!("it is cut short, damaged or not a safetensors file");
        };
        let json = header.metadata().as_ref().and_then(|metadata| metadata.get(self.key));
        let json = json.with_context(|| format!("it is not a locdep {}", self.name))?;
        let envelope: Envelope<serde_json::Value> =
            serde_json::from_str(json).ok().context(DAMAGED)?;
        ensure!(
            envelope.version <= self.version,
            "it has format version {}, and this locdep reads up to {}; upgrade locdep",
            envelope.version,
            self.version
        );
        let at = find(bytes, &envelope.sha256).context(DAMAGED)?;
        bytes[at..at + DIGITS].fill(b'0');
        ensure!(hex_digest(Sha256::new_with_prefix(&bytes)) == envelope.sha256, DAMAGED);
        serde_json::from_value(envelope.description).context("its description is not valid")
    }
}

/// The tensors of a file that passed its checks.
pub(crate) struct Tensors<'a>(SafeTensors<'a>);

impl Tensors<'_> {
    /// The finite values of the tensor `name`, which must have `dims`.
    pub fn get(&self, name: &str, dims: &[usize]) -> Result<Vec<f32>> {
        let tensor =
            self.0.tensor(name).ok().with_context(|| format!("it lacks the tensor {name}"))?;
        ensure!(
            tensor.dtype() == Dtype::F32 && tensor.shape() == dims,
            "its tensor {name} is {} {:?}, not F32 {dims:?}",
            tensor.dtype(),
            tensor.shape()
        );
        let values: Vec<f32> =
            tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        ensure!(values.iter().all(|value| value.is_finite()), "its tensor {name} is not finite");
        Ok(values)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}
