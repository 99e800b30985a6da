//! Zeroed floats in pages of their own: no vector of an arena straddles two cache lines, and pages
//! that are never touched take no memory.

use std::ops::{Deref, DerefMut};

use anyhow::{Context, Result};
use memmap2::MmapMut;

#[derive(Debug)]
pub struct Floats(MmapMut);

impl Floats {
    pub fn zeros(len: usize) -> Result<Self> {
        let pages =
            MmapMut::map_anon(len.saturating_mul(size_of::<f32>())).ok().with_context(|| {
                format!(
                    "out of memory: {} MB are needed; use smaller frames or a smaller model",
                    len >> 18
                )
            })?;
        // A large tape overflows the TLB in small pages. This is only a hint, which Linux may refuse.
        #[cfg(target_os = "linux")]
        if pages.len() >= 16 << 20 {
            let _ = pages.advise(memmap2::Advice::HugePage);
        }
        Ok(Self(pages))
    }
}

impl Deref for Floats {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Floats {
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
