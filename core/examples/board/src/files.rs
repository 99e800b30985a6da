//! Files that stand in for a sensor, a serial port and flash pages.

use core::ffi::CStr;

use bytemuck::Pod;
use semihosting::fs::File;
use semihosting::io::{Read, Write};

use crate::fail;

pub struct Input(File);

impl Input {
    pub fn open(path: &CStr) -> Self {
        Self(File::open(path).unwrap_or_else(|_| fail("an input is missing: use ../run")))
    }

    pub fn bytes(&self) -> usize {
        self.0.metadata().map_or(0, |file| file.len() as usize)
    }

    /// Fills `values`, and says whether there were that many left.
    pub fn read<T: Pod>(&mut self, values: &mut [T]) -> bool {
        self.0.read_exact(bytemuck::cast_slice_mut(values)).is_ok()
    }
}

pub struct Output(File);

impl Output {
    pub fn create(path: &CStr) -> Self {
        Self(File::create(path).unwrap_or_else(|_| fail("an output cannot be created")))
    }

    pub fn write<T: Pod>(&mut self, values: &[T]) {
        self.0
            .write_all(bytemuck::cast_slice(values))
            .unwrap_or_else(|_| fail("an output is full"));
    }
}
