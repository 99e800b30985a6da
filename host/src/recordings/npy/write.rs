//! Float32 `.npy` files.

use std::io::{self, BufWriter, Write};

use npyz::WriterBuilder;

/// Writes an array in C order and this machine's byte order, a part at a time.
pub struct NpyWriter<W: Write> {
    output: BufWriter<W>,
    /// Values that the shape still has room for.
    missing: u64,
}

impl<W: Write> NpyWriter<W> {
    /// Writes the header of an array of shape `dims`.
    pub fn new(output: W, dims: &[usize]) -> io::Result<Self> {
        let dims: Vec<u64> = dims.iter().map(|&dim| dim as u64).collect();
        let bytes = dims.iter().try_fold(4_u64, |bytes, &dim| bytes.checked_mul(dim));
        let bytes =
            bytes.ok_or_else(|| io::Error::other("the array is larger than any file can be"))?;
        // npyz takes one value at a time, which is slow, so it writes only the header.
        let mut header = Vec::new();
        let options = npyz::WriteOptions::<f32>::new().default_dtype().shape(&dims);
        drop(options.writer(&mut header).begin_nd()?);
        let mut output = BufWriter::with_capacity(1 << 16, output);
        output.write_all(&header)?;
        Ok(Self { output, missing: bytes / 4 })
    }

    /// Appends values.
    pub fn write(&mut self, values: &[f32]) -> io::Result<()> {
        let missing = self.missing.checked_sub(values.len() as u64);
        self.missing = missing.ok_or_else(|| io::Error::other("the values overfill the shape"))?;
        self.output.write_all(bytemuck::cast_slice(values))
    }

    /// Checks that the values filled the shape, and flushes them.
    pub fn finish(mut self) -> io::Result<()> {
        if self.missing > 0 {
            return Err(io::Error::other("the values do not fill the shape"));
        }
        self.output.flush()
    }
}

/// Writes `values` as a float32 array of shape `dims`, in C order.
pub fn write_npy(output: impl Write, dims: &[usize], values: &[f32]) -> io::Result<()> {
    let mut writer = NpyWriter::new(output, dims)?;
    writer.write(values)?;
    writer.finish()
}
