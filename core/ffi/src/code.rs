//! The error codes of `locdep.h`.

use locdep_core::{BlobError, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Code {
    Ok = 0,
    Null = 1,
    Misaligned = 2,
    Length = 3,
    Overlap = 4,
    NotInitialised = 5,
    Damaged = 6,
    Version = 7,
    OtherModel = 8,
    NoLevels = 9,
    Mode = 10,
    Invalid = 11,
}

impl Code {
    pub fn of(work: impl FnOnce() -> Result<(), Self>) -> Self {
        work().err().unwrap_or(Self::Ok)
    }
}

impl From<Error> for Code {
    fn from(error: Error) -> Self {
        match error {
            Error::Length { .. } => Self::Length,
            _ => Self::Invalid,
        }
    }
}

impl From<BlobError> for Code {
    fn from(error: BlobError) -> Self {
        match error {
            BlobError::Misaligned => Self::Misaligned,
            BlobError::Version(_) => Self::Version,
            BlobError::OtherDesign | BlobError::Invalid => Self::OtherModel,
            _ => Self::Damaged,
        }
    }
}
