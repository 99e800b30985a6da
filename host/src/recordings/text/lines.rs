//! Numbered lines of bounded length, delivered as soon as they end.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_LINE_BYTES: usize = 4 << 20;
/// Few, so that stray quotes cannot swallow a log, or hold up a live one.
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
    /// Lines that were read to find the end of a quote.
    ahead: VecDeque<Line>,
}

impl Lines {
    pub fn new(input: Box<dyn Read>) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(input);
        let input = Box::new(BufReader::new(decoded));
        Self { input, number: 0, after_return: false, ahead: VecDeque::new() }
    }

    /// The next line that is not blank, joined with those that a quoted cell runs over.
    pub fn next(&mut self) -> Result<Option<Line>> {
        self.read_ahead(1)?;
        let Some(mut line) = self.ahead.pop_front() else { return Ok(None) };
        if !ends_within_quotes(&line.text) {
            return Ok(Some(line));
        }
        let mut text = line.text.clone();
        for count in 1..=MAX_BREAKS_IN_CELL {
            self.read_ahead(count)?;
            let Some(rest) = self.ahead.get(count - 1) else { break };
            text = format!("{text} {}", rest.text);
            if !ends_within_quotes(&text) {
                let complete = rest.complete;
                self.ahead.drain(..count);
                return Ok(Some(Line { text, complete, ..line }));
            }
        }
        // A quote that never closes damages only its own cell.
        let quote = line.text.rfind('"').unwrap_or_default();
        line.text.replace_range(quote..=quote, "?");
        Ok(Some(line))
    }

    fn read_ahead(&mut self, count: usize) -> Result<()> {
        if self.ahead.len() < count {
            let line = self.next_single()?;
            self.ahead.extend(line);
        }
        Ok(())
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
