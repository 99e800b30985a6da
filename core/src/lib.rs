//! Heap-free video prediction for fixed sensors.
#![no_std]
#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod shape;

pub use shape::Shape;
