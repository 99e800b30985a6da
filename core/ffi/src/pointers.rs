//! Checking what can be checked of C's pointers.

use core::ops::Range;

use super::code::Code;

/// The addresses of a buffer that is neither null nor misaligned.
#[derive(Clone)]
pub struct Span(Range<usize>);

impl Span {
    pub fn of<T>(start: *const T, len: usize) -> Result<Self, Code> {
        if start.is_null() {
            return Err(Code::Null);
        }
        if !start.is_aligned() {
            return Err(Code::Misaligned);
        }
        let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| bytes <= isize::MAX as usize);
        let end = bytes.and_then(|bytes| start.addr().checked_add(bytes)).ok_or(Code::Length)?;
        Ok(Self(start.addr()..end))
    }

    /// Rust may assume that what it writes to is reached in one way only.
    pub fn apart_from(self, others: &[&Self]) -> Result<Self, Code> {
        let overlaps = |other: &&Self| self.0.start < other.0.end && other.0.start < self.0.end;
        if others.iter().any(overlaps) { Err(Code::Overlap) } else { Ok(self) }
    }
}
