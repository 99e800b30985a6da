//! Float32 `.npy` files.

use std::io::{self, BufWriter, Write};

use npyz::WriterBuilder;

/// Writes an array in C order, a part at a time.
pub struct NpyWriter<W: Write>(npyz::NpyWriter<f32, BufWriter<W>>);

impl<W: Write> NpyWriter<W> {
    /// Writes the header of an array of shape `dims`.
    pub fn new(output: W, dims: &[usize]) -> io::Result<Self> {
        let dims: Vec<u64> = dims.iter().map(|&dim| dim as u64).collect();
        if dims.iter().try_fold(4_u64, |bytes, &dim| bytes.checked_mul(dim)).is_none() {
            return Err(io::Error::other("the array is larger than any file can be"));
        }
        let options = npyz::WriteOptions::new().default_dtype().shape(&dims);
        options.writer(BufWriter::with_capacity(1 << 16, output)).begin_nd().map(Self)
    }

    /// Appends values.
    pub fn write(&mut self, values: &[f32]) -> io::Result<()> {
        values.iter().try_for_each(|value| self.0.push(value))
    }

    /// Checks that the values filled the shape exactly, and flushes them.
    pub fn finish(self) -> io::Result<()> {
        self.0.finish()
    }
}

/// Writes `values` as a float32 array of shape `dims`, in C order.
pub fn write_npy(output: impl Write, dims: &[usize], values: &[f32]) -> io::Result<()> {
    let mut writer = NpyWriter::new(output, dims)?;
    writer.write(values)?;
    writer.finish()
}
