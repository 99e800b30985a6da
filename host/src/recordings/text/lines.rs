//! Numbered lines of bounded length, delivered as soon as they end.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_LINE_BYTES: usize = 4 << 20;

pub struct Line {
    /// From 1, as an editor shows it.
    pub number: usize,
    pub text: String,
    /// False for a last line with no line end, which may have been cut short.
    pub complete: bool,
}

pub struct Lines {
    input: Box<dyn BufRead>,
    number: usize,
    after_return: bool,
}

impl Lines {
    pub fn new(input: Box<dyn Read>) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(input);
        Self { input: Box::new(BufReader::new(decoded)), number: 0, after_return: false }
    }

    /// The next line that is not blank. Lines end in LF, CRLF or CR.
    pub fn next(&mut self) -> Result<Option<Line>> {
        let mut bytes = Vec::new();
        loop {
            let buffer = self.input.fill_buf()?;
            let at_end = buffer.is_empty();
            let stop = buffer.iter().position(|&byte| byte == b'\n' || byte == b'\r');
            let ending = stop.map(|stop| buffer[stop]);
            let taken = stop.unwrap_or(buffer.len());
            bytes.extend_from_slice(&buffer[..taken]);
            self.input.consume(taken + usize::from(stop.is_some()));
            ensure!(
                bytes.len() <= MAX_LINE_BYTES,
                "line {} is longer than the limit of {} MiB; a log has a frame on each line, \
                 and binary frames need --raw",
                self.number + 1,
                MAX_LINE_BYTES >> 20
            );
            if ending.is_none() && !at_end {
                continue;
            }
            let ends_crlf = self.after_return && bytes.is_empty() && ending == Some(b'\n');
            self.number += usize::from(!ends_crlf);
            self.after_return = ending == Some(b'\r');
            if !bytes.trim_ascii().is_empty() {
                let text = String::from_utf8_lossy(&bytes).into_owned();
                return Ok(Some(Line { number: self.number, text, complete: !at_end }));
            }
            if at_end {
                return Ok(None);
            }
            bytes.clear();
        }
    }
}
