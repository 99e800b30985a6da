//! Numbered lines of bounded length, delivered as soon as they end.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_LINE_BYTES: usize = 4 << 20;
/// Few, so that a stray quote cannot swallow a log.
const MAX_BREAKS_IN_CELL: usize = 8;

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

    /// The next line that is not blank, joined with those that a quoted cell runs over.
    pub fn next(&mut self) -> Result<Option<Line>> {
        let Some(mut line) = self.next_single()? else { return Ok(None) };
        for _ in 0..MAX_BREAKS_IN_CELL {
            if !ends_within_quotes(&line.text) {
                break;
            }
            let Some(rest) = self.next_single()? else { break };
            (line.text, line.complete) = (format!("{} {}", line.text, rest.text), rest.complete);
        }
        Ok(Some(line))
    }

    /// Lines end in LF, CRLF or CR.
    fn next_single(&mut self) -> Result<Option<Line>> {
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

fn ends_within_quotes(text: &str) -> bool {
    let opens_cell =
        text.starts_with('"') || [",\"", ";\"", "\t\""].iter().any(|s| text.contains(s));
    opens_cell && text.matches('"').count() % 2 == 1
}
