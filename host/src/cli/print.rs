//! All that commands write to the terminal. Unlike `println!`, nothing here panics on a closed
//! pipe, and no control character but the line end gets through.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

/// Whoever read stdout has had enough, as `head` does. It ends the command quietly.
#[derive(Debug, thiserror::Error)]
#[error("stdout was closed")]
pub struct OutputClosed;

/// Writes a result and a line end to stdout, and flushes.
pub fn print(text: impl Display) -> Result<()> {
    print_verbatim(lines(text).as_bytes())
}

/// Writes bytes that hold nothing of the user's to stdout, and flushes.
pub fn print_verbatim(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(stdout_failure)
}

/// Writes `value` to stdout as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string(value)?)
}

/// Writes a remark and a line end to stderr. A failure to do so is no reason to stop.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(lines(text).as_bytes());
}

/// Notes each of `remarks`, which may hold the user's text, on a line of its own.
pub fn remark_on(remarks: impl IntoIterator<Item = impl AsRef<str>>) {
    remarks.into_iter().for_each(|remark| note(escaped(remark.as_ref())));
}

/// What a failed write to stdout means for the command.
pub fn stdout_failure(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => OutputClosed.into(),
        _ => anyhow::Error::new(error).context("cannot write the result to stdout"),
    }
}

/// `text` on one line, its control characters spelled as in JSON.
pub fn escaped(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            plain += &format!("\\u{:04x}", u32::from(character));
        } else {
            plain.push(character);
        }
    }
    plain
}

fn lines(text: impl Display) -> String {
    text.to_string().split('\n').map(|line| escaped(line) + "\n").collect()
}
