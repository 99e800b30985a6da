//! Binary numbers to floats.

/// The number types of arrays and raw frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

/// A number type and its byte order.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    pub scalar: Scalar,
    pub big_endian: bool,
}

impl Encoding {
    pub fn bytes(self) -> usize {
        use Scalar::*;
        match self.scalar {
            U8 | I8 => 1,
            U16 | I16 | F16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    pub fn decode(self, bytes: &[u8], values: &mut [f32]) {
        match self.scalar {
            Scalar::U8 => self.each(bytes, values, |b| u8::from_le_bytes(b).into()),
            Scalar::U16 => self.each(bytes, values, |b| u16::from_le_bytes(b).into()),
            Scalar::U32 => self.each(bytes, values, |b| u32::from_le_bytes(b) as f32),
            Scalar::U64 => self.each(bytes, values, |b| u64::from_le_bytes(b) as f32),
            Scalar::I8 => self.each(bytes, values, |b| i8::from_le_bytes(b).into()),
            Scalar::I16 => self.each(bytes, values, |b| i16::from_le_bytes(b).into()),
            Scalar::I32 => self.each(bytes, values, |b| i32::from_le_bytes(b) as f32),
            Scalar::I64 => self.each(bytes, values, |b| i64::from_le_bytes(b) as f32),
            Scalar::F16 => self.each(bytes, values, |b| half::f16::from_le_bytes(b).into()),
            Scalar::F32 => self.each(bytes, values, f32::from_le_bytes),
            Scalar::F64 => self.each(bytes, values, |b| f64::from_le_bytes(b) as f32),
        }
    }

    fn each<const N: usize>(self, bytes: &[u8], values: &mut [f32], le: impl Fn([u8; N]) -> f32) {
        for (value, mut sample) in values.iter_mut().zip(bytes.as_chunks().0.iter().copied()) {
            if N > 1 && self.big_endian {
                sample.reverse();
            }
            *value = le(sample);
        }
    }
}
