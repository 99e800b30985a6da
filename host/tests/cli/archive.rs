//! Models and checkpoints taken apart, and put together again with a valid checksum.

use serde_json::Value;
use sha2::{Digest, Sha256};

#[derive(Clone)]
pub struct Archive {
    /// The safetensors header.
    pub header: Value,
    /// The JSON in its one metadata key: checksum, version and description.
    pub envelope: Value,
    pub data: Vec<u8>,
    key: String,
}

impl Archive {
    pub fn open(bytes: &[u8]) -> Self {
        let (length, rest) = bytes.split_first_chunk().unwrap();
        let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
        let header: Value = serde_json::from_slice(header).unwrap();
        let (key, text) = header["__metadata__"].as_object().unwrap().iter().next().unwrap();
        let (key, envelope) = (key.clone(), serde_json::from_str(text.as_str().unwrap()).unwrap());
        Self { header, envelope, data: data.to_vec(), key }
    }

    pub fn fill(&mut self, tensor: &str, value: f32) {
        let offset = |end: usize| self.header[tensor]["data_offsets"][end].as_u64().unwrap();
        let range = offset(0) as usize..offset(1) as usize;
        self.data[range].as_chunks_mut().0.fill(value.to_le_bytes());
    }

    pub fn sealed(mut self) -> Vec<u8> {
        let mut with_checksum = |digits: String| {
            self.envelope["sha256"] = digits.into();
            self.header["__metadata__"] = serde_json::json!({&self.key: self.envelope.to_string()});
            let header = self.header.to_string();
            [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &self.data].concat()
        };
        let digest = Sha256::digest(with_checksum("0".repeat(64)));
        with_checksum(digest.iter().map(|byte| format!("{byte:02x}")).collect())
    }
}
