//! Zeroed floats that start on a cache line, so that no vector of an arena straddles two.

use std::ops::{Deref, DerefMut};

use anyhow::{Context, Result};

const LINE_BYTES: usize = 64;

#[derive(Debug)]
pub struct Floats {
    storage: Vec<f32>,
    start: usize,
}

impl Floats {
    pub fn zeros(len: usize) -> Result<Self> {
        let mut storage = Vec::<f32>::new();
        storage.try_reserve_exact(len.saturating_add(LINE_BYTES / 4)).ok().with_context(|| {
            format!(
                "out of memory: {} MB are needed; use smaller frames or a smaller model",
                len >> 18
            )
        })?;
        let start = storage.as_ptr().addr().wrapping_neg() % LINE_BYTES / 4;
        storage.resize(start + len, 0.0);
        Ok(Self { storage, start })
    }
}

impl Deref for Floats {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.storage[self.start..]
    }
}

impl DerefMut for Floats {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..]
    }
}
