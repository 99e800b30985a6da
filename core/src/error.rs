//! What construction can refuse.

use core::fmt;

use crate::Shape;

/// Why a network, model, stream or clip was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A slice has the wrong length.
    Length {
        /// Which slice.
        what: &'static str,
        /// The floats it must have.
        needed: usize,
        /// The floats it has.
        given: usize,
    },
    /// A number is outside its range.
    Range {
        /// Which number.
        what: &'static str,
        /// The least allowed.
        least: usize,
        /// The greatest allowed.
        most: usize,
        /// What it is.
        given: usize,
    },
    /// A layer's input has the wrong shape.
    Shape {
        /// The layer's name.
        layer: &'static str,
        /// The shape it takes.
        needed: Shape,
        /// The shape it got.
        given: Shape,
    },
    /// A rule is broken.
    Invalid {
        /// The name of the layer or setting.
        subject: &'static str,
        /// The rule.
        rule: &'static str,
    },
}

impl Error {
    pub(crate) const fn check_len(
        what: &'static str,
        needed: usize,
        given: usize,
    ) -> Result<(), Self> {
        if needed == given { Ok(()) } else { Err(Self::Length { what, needed, given }) }
    }

    /// The message without its numbers, for `panic!` in a constant, which cannot format them.
    pub const fn summary(&self) -> &'static str {
        match *self {
            Self::Length { what, .. } | Self::Range { what, .. } => what,
            Self::Shape { .. } => "a layer's input has the wrong shape",
            Self::Invalid { rule, .. } => rule,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length { what, needed, given } => {
                write!(f, "{what} needs {needed} floats but has {given}")
            }
            Self::Range { what, least, most, given } => {
                write!(f, "{what} must be from {least} to {most}, not {given}")
            }
            Self::Shape { layer, needed, given } => {
                write!(f, "`{layer}` needs an input of {needed} but was given {given}")
            }
            Self::Invalid { subject, rule } => write!(f, "`{subject}`: {rule}"),
        }
    }
}

impl core::error::Error for Error {}
