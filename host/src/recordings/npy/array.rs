//! Frames from anywhere in a `.npy` file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};

use super::axes::Layout;
use super::header::{Header, MAGIC};
use crate::recordings::limits::MAX_BYTES;

pub struct Array {
    pub header: Header,
    file: File,
    data_start: u64,
    /// The whole data, loaded only when the values of different frames are interleaved.
    whole: Vec<u8>,
    bytes: Vec<u8>,
    values: Vec<f32>,
}

impl Array {
    pub fn open(mut file: File) -> Result<Self> {
        file.rewind()?;
        let header = Header::read(&mut file)?;
        let data_start = file.stream_position()?;
        let (needed, held) = (header.bytes(), file.metadata()?.len().saturating_sub(data_start));
        ensure!(needed > 0, "its shape {header} holds no values; check how it was saved");
        ensure!(
            needed <= held,
            "it is cut short: shape {header} needs {needed} bytes, and it has {held}; copy it again"
        );
        let mut after = Vec::new();
        file.seek(SeekFrom::Start(data_start + needed))?;
        file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut after)?;
        ensure!(
            after != MAGIC,
            "it holds several arrays, saved one after another; join them with numpy.stack or \
             numpy.concatenate, or save each to a file of its own in a folder"
        );
        let (whole, bytes, values) = Default::default();
        Ok(Self { header, file, data_start, whole, bytes, values })
    }

    pub fn frame(
        &mut self,
        layout: &Layout,
        clip: usize,
        time: usize,
        frame: &mut [f32],
    ) -> Result<()> {
        let (encoding, item) = (self.header.encoding, self.header.encoding.bytes());
        let first = clip * layout.clips.stride + time * layout.time.stride;
        let last: usize = layout.frame.iter().map(|axis| (axis.len - 1) * axis.stride).sum();
        self.bytes.resize(frame.len() * item, 0);
        if last < frame.len() {
            self.file.seek(SeekFrom::Start(self.data_start + first as u64 * item as u64))?;
            self.file.read_exact(&mut self.bytes)?;
            self.values.resize(frame.len(), 0.0);
            encoding.decode(&self.bytes, &mut self.values);
            each_offset(layout, |index, offset| frame[index] = self.values[offset]);
        } else {
            self.load_whole()?;
            each_offset(layout, |index, offset| {
                let sample = &self.whole[(first + offset) * item..][..item];
                self.bytes[index * item..][..item].copy_from_slice(sample);
            });
            encoding.decode(&self.bytes, frame);
        }
        Ok(())
    }

    fn load_whole(&mut self) -> Result<()> {
        if !self.whole.is_empty() {
            return Ok(());
        }
        let bytes = self.header.bytes();
        let too_large = "its frames are interleaved, and it is too large to reorder in memory; \
                         save it in C order with time before rows and columns";
        ensure!(bytes <= MAX_BYTES, too_large);
        self.whole.try_reserve_exact(bytes.try_into()?).ok().context(too_large)?;
        self.whole.resize(bytes as usize, 0);
        self.file.seek(SeekFrom::Start(self.data_start))?;
        Ok(self.file.read_exact(&mut self.whole)?)
    }
}

/// Visits each value of a frame, with its index there and its offset in the array.
fn each_offset(layout: &Layout, mut visit: impl FnMut(usize, usize)) {
    let [rows, columns, channels] = layout.frame;
    for channel in 0..channels.len {
        for row in 0..rows.len {
            let start = row * rows.stride + channel * channels.stride;
            for column in 0..columns.len {
                let index = (row * columns.len + column) * channels.len + channel;
                visit(index, start + column * columns.stride);
            }
        }
    }
}
