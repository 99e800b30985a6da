//! Video, decoded by the user's ffmpeg into a pipe of PGM or PPM pictures.
//!
//! Each picture states its own size and depth, so rotation needs no separate probing.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use locdep_core::Shape;

use super::samples::{Encoding, Scalar};
use super::source::{Description, Notes, Reader, Request, Source, Step, Units};

const INSTALL: &str = "video needs ffmpeg, which is not on the PATH; install it with \
    `sudo apt install ffmpeg`, `brew install ffmpeg` or `winget install ffmpeg`";

/// The width, height and largest value of a picture.
type Header = [usize; 3];

struct Video {
    ffmpeg: Child,
    pictures: BufReader<ChildStdout>,
    /// A file, since an unread pipe would fill up and stall ffmpeg.
    log: File,
    /// The header of the first picture, which is read on opening.
    first: Header,
    started: bool,
    bytes: Vec<u8>,
}

pub fn open(path: &Path, request: &Request) -> Result<Source> {
    let channels = request.picture_channels();
    let mut video = Video::start(path, channels)?;
    let Some(header @ [width, height, _]) = video.header()? else {
        let cause = video.complaint()?.unwrap_or_else(|| "it has no frames".to_owned());
        ensure!(!cause.contains("matches no streams"), "it has no video track");
        bail!("ffmpeg cannot read it as video ({cause}); check that it is whole and plays");
    };
    video.first = header;
    let units = Units::Levels(8 * video.encoding().bytes() as u8);
    let description = Description::continuous(Shape::new(height, width, channels), units);
    Ok(Source { description, reader: Box::new(video) })
}

impl Video {
    fn start(path: &Path, channels: usize) -> Result<Self> {
        // Without the protocol, ffmpeg would take the `a` of `a:b.mp4` for one.
        let mut input = OsString::from("file:");
        input.push(path);
        let (formats, codec) = match channels {
            1 => ("format=gray|gray16be", "pgm"),
            _ => ("format=rgb24|rgb48be", "ppm"),
        };
        let log = tempfile::tempfile().context("cannot make a temporary file for ffmpeg's log")?;
        let mut ffmpeg = Command::new("ffmpeg")
            .args(["-nostdin", "-loglevel", "error", "-protocol_whitelist", "file"])
            // One rate in and out replaces the timestamps, so no frame is repeated or dropped.
            .args(["-r", "25", "-i"])
            .arg(input)
            // A capital V passes over cover art.
            .args(["-map", "0:V:0", "-r", "25", "-vf", formats])
            .args(["-c:v", codec, "-f", "image2pipe", "pipe:1"])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?)
            .spawn()
            .map_err(|error| match error.kind() {
                ErrorKind::NotFound => anyhow!(INSTALL),
                _ => anyhow!("cannot start ffmpeg: {error}"),
            })?;
        let pictures = BufReader::new(ffmpeg.stdout.take().context("ffmpeg has no output")?);
        Ok(Self { ffmpeg, pictures, log, first: [0; 3], started: false, bytes: Vec::new() })
    }

    /// Reads `P5\nWIDTH HEIGHT\nMAX\n`, or nothing at the end.
    fn header(&mut self) -> Result<Option<Header>> {
        let mut text = String::new();
        for _ in 0..3 {
            if self.pictures.by_ref().take(64).read_line(&mut text)? == 0 {
                return Ok(None);
            }
        }
        let numbers: Vec<_> = text.split_whitespace().skip(1).flat_map(str::parse).collect();
        numbers.try_into().map(Some).map_err(|_| anyhow!("ffmpeg wrote {text:?} for a header"))
    }

    fn encoding(&self) -> Encoding {
        let scalar = if self.first[2] > 255 { Scalar::U16 } else { Scalar::U8 };
        Encoding { scalar, big_endian: true }
    }

    /// Waits for ffmpeg to end, and returns its first error.
    fn complaint(&mut self) -> Result<Option<String>> {
        self.ffmpeg.wait()?;
        self.log.rewind()?;
        let mut log = Vec::new();
        self.log.by_ref().take(1024).read_to_end(&mut log)?;
        // Lines may begin with `[decoder @ address] `.
        let message = |line: &str| line.rsplit("] ").next().unwrap_or(line).to_owned();
        Ok(String::from_utf8_lossy(&log).lines().next().map(message))
    }

    fn finish(&mut self, notes: &mut Notes) -> Result<Step> {
        let (complaint, status) = (self.complaint()?, self.ffmpeg.wait()?);
        ensure!(
            status.success(),
            "ffmpeg stopped early ({}); check that the video is whole and plays",
            complaint.unwrap_or_else(|| status.to_string())
        );
        notes.extend(complaint.map(|cause| format!("ffmpeg found damage and went on: {cause}")));
        Ok(Step::End)
    }
}

impl Reader for Video {
    fn next(&mut self, frame: &mut [f32], notes: &mut Notes) -> Result<Step> {
        if std::mem::replace(&mut self.started, true) {
            let Some(header) = self.header()? else { return self.finish(notes) };
            ensure!(header == self.first, "its frames change size or depth; split it there");
        }
        self.bytes.resize(frame.len() * self.encoding().bytes(), 0);
        match self.pictures.read_exact(&mut self.bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return self.finish(notes),
            result => result?,
        }
        self.encoding().decode(&self.bytes, frame);
        Ok(Step::Frame)
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        // Both fail only if ffmpeg has already gone.
        let _ = self.ffmpeg.kill();
        let _ = self.ffmpeg.wait();
    }
}
