//! Reading users' recordings.

mod arrays;
mod choices;
mod fuzz;
mod logs;
mod pictures;
mod streams;
mod video;

use std::path::{Path, PathBuf};

use clap::Parser;
use locdep::recordings::{Ingest, ReadOptions, Recording, read, write_npy};
use tempfile::TempDir;

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    options: ReadOptions,
}

fn parse(arguments: &str) -> Result<ReadOptions, clap::Error> {
    let words = ["locdep"].into_iter().chain(arguments.split_whitespace());
    Command::try_parse_from(words).map(|command| command.options)
}

/// A scratch folder.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::write(&path, bytes).unwrap();
        path
    }

    fn array(&self, name: &str, dims: &[usize], values: &[f32]) -> PathBuf {
        let mut bytes = Vec::new();
        write_npy(&mut bytes, dims, values).unwrap();
        self.write(name, bytes)
    }
}

fn attempt(path: &Path, arguments: &str, stored: Option<&Ingest>) -> Result<Recording, String> {
    read(path, &parse(arguments).unwrap(), stored).map_err(|error| format!("{error:#}"))
}

#[track_caller]
fn load(path: &Path, arguments: &str) -> Recording {
    attempt(path, arguments, None).unwrap()
}

/// Asserts that reading fails with a message that names the file and has each of `words`.
#[track_caller]
fn refused(path: &Path, arguments: &str, stored: Option<&Ingest>, words: &[&str]) {
    let message = attempt(path, arguments, stored).map(|found| found.notes).unwrap_err();
    for word in words.iter().chain([&path.to_str().unwrap()]) {
        assert!(message.contains(word), "no {word:?} in {message:?}");
    }
}

fn values(recording: &Recording) -> Vec<f32> {
    recording.sequences.iter().flat_map(|frames| frames.values.clone()).collect()
}

/// Asserts that a recording holds exactly `expected`, NaN included.
#[track_caller]
fn holds(recording: &Recording, expected: &[f32]) {
    let found = values(recording);
    assert_eq!(found.len(), expected.len(), "{:?}", recording.notes);
    for (index, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!(
            a == b || (a.is_nan() && b.is_nan()),
            "{index}: {a} for {b}; {:?}",
            recording.notes
        );
    }
}

#[track_caller]
fn noted(recording: &Recording, words: &str) {
    assert!(recording.notes.iter().any(|note| note.contains(words)), "{:?}", recording.notes);
}

fn ramp(len: usize) -> Vec<f32> {
    (0..len).map(|index| index as f32).collect()
}

/// A `.npy` file with any header text.
fn npy(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let length = (header.len() as u32).to_le_bytes();
    let length = &length[..if version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), data].concat()
}
