//! What the axes of an array mean.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use locdep_core::Shape;
use serde::{Deserialize, Serialize};

use super::header::Header;
use crate::recordings::limits;
use crate::recordings::source::Request;

const MEANINGS: [(char, &str); 6] = [
    ('N', "clips"),
    ('T', "time"),
    ('H', "rows"),
    ('W', "columns"),
    ('C', "channels"),
    ('P', "pixels"),
];

/// A letter for each axis of an array, such as `NTHW`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Axes(pub(super) String);

#[derive(Clone, Copy)]
pub struct Axis {
    pub len: usize,
    pub stride: usize,
}

/// Where each value of each frame lies in an array. Absent axes have length 1.
pub struct Layout {
    pub has_clips: bool,
    pub clips: Axis,
    pub time: Axis,
    /// Rows, columns and channels.
    pub frame: [Axis; 3],
}

impl Layout {
    pub fn shape(&self) -> Shape {
        let [rows, columns, channels] = self.frame;
        Shape::new(rows.len, columns.len, channels.len)
    }
}

impl Axes {
    pub(super) fn in_words(&self) -> String {
        let word = |letter| MEANINGS.iter().find(|(known, _)| *known == letter).map(|pair| pair.1);
        format!("{self} ({})", self.0.chars().filter_map(word).collect::<Vec<_>>().join(", "))
    }

    pub(super) fn layout(&self, header: &Header, request: &Request) -> Result<Layout> {
        ensure!(
            self.0.len() == header.dims.len(),
            "--axes {self} names {} axes, but its shape is {header}; give a letter for each",
            self.0.len()
        );
        let axis = |letter| match self.0.find(letter) {
            Some(axis) => Axis { len: header.dims[axis], stride: header.stride(axis) },
            None => Axis { len: 1, stride: 0 },
        };
        let mut frame = ['H', 'W', 'C'].map(axis);
        if self.0.contains('P') {
            let Axis { len, stride } = axis('P');
            let size = request.flat_sizes().into_iter().find(|size| size.pixels() == len);
            let size = size.with_context(|| {
                format!("no known grid has {len} pixels; give the grid with --size WxH")
            })?;
            frame[0] = Axis { len: size.height, stride: stride * size.width };
            frame[1] = Axis { len: size.width, stride };
        }
        let layout =
            Layout { has_clips: self.0.contains('N'), clips: axis('N'), time: axis('T'), frame };
        limits::check_source(layout.shape())?;
        Ok(layout)
    }
}

impl FromStr for Axes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let letters = text.replace([',', ' '], "").to_ascii_uppercase();
        let distinct = MEANINGS.iter().filter(|(letter, _)| letters.contains(*letter)).count();
        let grid = ['H', 'W', 'P'].map(|letter| letters.contains(letter));
        match grid {
            [true, true, false] | [false, false, true] if distinct == letters.len() => {
                Ok(Self(letters))
            }
            _ => Err("give H and W, or else P, and any of N, T and C, once each, such as TNHW"),
        }
    }
}

impl TryFrom<String> for Axes {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
