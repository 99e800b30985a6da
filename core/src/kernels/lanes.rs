//! One interface over vectors of 16, 8 and 4 floats and a single float, so that a loop's ragged
//! end runs the same code as its body.

use core::ops::{Add, AddAssign, Div, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16, u32x4, u32x8, u32x16};

pub(crate) trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f32, Output = Self>
    + Sub<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    type Simd: Simd;
    const WIDTH: usize;

    fn all(simd: Self::Simd, value: f32) -> Self;
    fn read(simd: Self::Simd, from: &[f32], at: usize) -> Self;
    fn write(self, to: &mut [f32], at: usize);
    /// `value` in every lane of a vector like this one.
    fn constant(self, value: f32) -> Self;
    /// `self * factor + addend`, fused where the hardware can.
    fn fma(self, factor: Self, addend: Self) -> Self;
    /// `minuend - self * factor`, likewise.
    fn less_product(self, factor: Self, minuend: Self) -> Self;
    /// `then` where `self < bound`, else `otherwise`, which NaN also selects.
    fn if_below(self, bound: Self, then: Self, otherwise: Self) -> Self;
    fn magnitude(self) -> Self;
    fn root(self) -> Self;
    fn total(self) -> f32;
    /// The lanes of both in turn, as two vectors.
    fn zip(self, other: Self) -> (Self, Self);
    /// The inverse of [`Lanes::zip`]: the even lanes of both, and the odd ones.
    fn unzip(self, other: Self) -> (Self, Self);
    /// The float whose exponent field is the low bits of this one.
    fn low_bits_as_exponent(self) -> Self;
    /// For a positive normal number, 2²³ plus its exponent field, and its mantissa in `1..2`.
    fn exponent_and_mantissa(self) -> (Self, Self);

    /// The sums of neighbouring lanes: those of `self`, then those of `other`.
    #[inline(always)]
    fn add_neighbours(self, other: Self) -> Self {
        let (even, odd) = self.unzip(other);
        even + odd
    }

    #[inline(always)]
    fn at_least(self, floor: f32) -> Self {
        let floor = self.constant(floor);
        self.if_below(floor, floor, self)
    }

    #[inline(always)]
    fn at_most(self, ceiling: f32) -> Self {
        let ceiling = self.constant(ceiling);
        ceiling.if_below(self, ceiling, self)
    }
}

const MANTISSA: u32 = 0x007f_ffff;
const ONE: u32 = 1f32.to_bits();
const TWO_TO_23: u32 = 8_388_608f32.to_bits();

macro_rules! vector_lanes {
    ($floats:ident, $bits:ident, $width:literal) => {
        impl<S: Simd> Lanes for $floats<S> {
            type Simd = S;
            const WIDTH: usize = $width;

            #[inline(always)]
            fn all(simd: S, value: f32) -> Self {
                Self::splat(simd, value)
            }
            #[inline(always)]
            fn read(simd: S, from: &[f32], at: usize) -> Self {
                Self::from_slice(simd, &from[at..at + $width])
            }
            #[inline(always)]
            fn write(self, to: &mut [f32], at: usize) {
                self.store_slice(&mut to[at..at + $width]);
            }
            #[inline(always)]
            fn constant(self, value: f32) -> Self {
                Self::splat(self.simd, value)
            }
            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
            #[inline(always)]
            fn less_product(self, factor: Self, minuend: Self) -> Self {
                (-self).mul_add(factor, minuend)
            }
            #[inline(always)]
            fn if_below(self, bound: Self, then: Self, otherwise: Self) -> Self {
                self.simd_lt(bound).select(then, otherwise)
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }
            #[inline(always)]
            fn total(self) -> f32 {
                self.reduce_sum()
            }
            #[inline(always)]
            fn zip(self, other: Self) -> (Self, Self) {
                self.interleave(other)
            }
            #[inline(always)]
            fn unzip(self, other: Self) -> (Self, Self) {
                self.deinterleave(other)
            }
            #[inline(always)]
            fn low_bits_as_exponent(self) -> Self {
                (self.bitcast::<$bits<S>>() << 23).bitcast()
            }
            #[inline(always)]
            fn exponent_and_mantissa(self) -> (Self, Self) {
                let bits: $bits<S> = self.bitcast();
                (((bits >> 23) | TWO_TO_23).bitcast(), ((bits & MANTISSA) | ONE).bitcast())
            }
        }
    };
}
vector_lanes!(f32x4, u32x4, 4);
vector_lanes!(f32x8, u32x8, 8);
vector_lanes!(f32x16, u32x16, 16);

/// A vector of one float.
#[derive(Clone, Copy)]
pub(crate) struct One<S>(f32, S);

macro_rules! one_operator {
    ($($name:ident $method:ident),*) => {$(
        impl<S> $name for One<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.$method(other.0)
            }
        }
        impl<S> $name<f32> for One<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                Self(self.0.$method(other), self.1)
            }
        }
    )*};
}
one_operator!(Add add, Sub sub, Mul mul, Div div);

impl<S> AddAssign for One<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl<S: Simd> Lanes for One<S> {
    type Simd = S;
    const WIDTH: usize = 1;

    #[inline(always)]
    fn all(simd: S, value: f32) -> Self {
        Self(value, simd)
    }
    #[inline(always)]
    fn read(simd: S, from: &[f32], at: usize) -> Self {
        Self(from[at], simd)
    }
    #[inline(always)]
    fn write(self, to: &mut [f32], at: usize) {
        to[at] = self.0;
    }
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self(value, self.1)
    }
    #[inline(always)]
    fn fma(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }
    #[inline(always)]
    fn less_product(self, factor: Self, minuend: Self) -> Self {
        minuend - self * factor
    }
    #[inline(always)]
    fn if_below(self, bound: Self, then: Self, otherwise: Self) -> Self {
        if self.0 < bound.0 { then } else { otherwise }
    }
    #[inline(always)]
    fn magnitude(self) -> Self {
        self.constant(self.0.abs())
    }
    #[inline(always)]
    fn root(self) -> Self {
        self.constant(libm::sqrtf(self.0))
    }
    #[inline(always)]
    fn total(self) -> f32 {
        self.0
    }
    #[inline(always)]
    fn zip(self, other: Self) -> (Self, Self) {
        (self, other)
    }
    #[inline(always)]
    fn unzip(self, other: Self) -> (Self, Self) {
        (self, other)
    }
    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        self.constant(f32::from_bits(self.0.to_bits() << 23))
    }
    #[inline(always)]
    fn exponent_and_mantissa(self) -> (Self, Self) {
        let bits = self.0.to_bits();
        let exponent = f32::from_bits((bits >> 23) | TWO_TO_23);
        (self.constant(exponent), self.constant(f32::from_bits((bits & MANTISSA) | ONE)))
    }
}

/// Floats in the widest register of `S`.
#[inline(always)]
pub(crate) const fn register_width<S: Simd>() -> usize {
    if super::SCALAR { 1 } else { S::f32s::LEN }
}

/// [`register_width`], where the type has no name.
#[inline(always)]
pub(crate) const fn width_of<S: Simd>(_: S) -> usize {
    register_width::<S>()
}

/// One vector's place in a [`sweep!`].
#[derive(Clone, Copy)]
pub(crate) struct Cursor<V: Lanes> {
    pub simd: V::Simd,
    pub index: usize,
}

impl<V: Lanes> Cursor<V> {
    #[inline(always)]
    pub fn get(self, from: &[f32]) -> V {
        V::read(self.simd, from, self.index)
    }

    #[inline(always)]
    pub fn put(self, to: &mut [f32], value: V) {
        value.write(to, self.index);
    }

    #[inline(always)]
    pub fn add(self, to: &mut [f32], value: V) {
        self.put(to, self.get(to) + value);
    }

    #[inline(always)]
    pub fn all(self, value: f32) -> V {
        V::all(self.simd, value)
    }

    #[inline(always)]
    pub fn width(self) -> usize {
        V::WIDTH
    }

    /// The place `offset` floats further on. All offsets fit in 31 bits, and saying so leaves one
    /// comparison for each bounds check.
    #[inline(always)]
    pub fn plus(self, offset: usize) -> Self {
        Self { index: self.index.wrapping_add(offset) & (u32::MAX >> 1) as usize, ..self }
    }
}

/// Runs `$body` over `0..$len` with the widest vectors that fit, then narrower ones.
macro_rules! sweep {
    ($simd:ident, $len:expr, |$at:ident| $body:expr) => {{
        let (len, mut index) = ($len, 0);
        sweep!(@ fearless_simd::f32x16<_>, 16, $simd, len, index, $at, $body);
        sweep!(@ fearless_simd::f32x8<_>, 8, $simd, len, index, $at, $body);
        sweep!(@ fearless_simd::f32x4<_>, 4, $simd, len, index, $at, $body);
        sweep!(@ $crate::kernels::lanes::One<_>, 1, $simd, len, index, $at, $body);
    }};
    (@ $lanes:ty, $width:literal, $simd:ident, $len:ident, $index:ident, $at:ident, $body:expr) => {
        while $crate::kernels::lanes::width_of($simd) >= $width && $len - $index >= $width {
            let $at = $crate::kernels::lanes::Cursor::<$lanes> { simd: $simd, index: $index };
            $body;
            $index += $width;
        }
    };
}
pub(crate) use sweep;

/// At least one vector's worth of floats, in a [`cover!`].
#[derive(Clone, Copy)]
pub(crate) struct Span<V: Lanes> {
    pub simd: V::Simd,
    pub len: usize,
}

impl<V: Lanes> Span<V> {
    /// Vectors that cover the floats. The last is moved back if it would overhang.
    #[inline(always)]
    pub fn cursors(self) -> impl Iterator<Item = Cursor<V>> {
        let Self { simd, len } = self;
        (0..len.div_ceil(V::WIDTH)).map(move |vector| {
            let index =
                if V::WIDTH == 1 { vector } else { (vector * V::WIDTH).min(len - V::WIDTH) };
            Cursor { simd, index }
        })
    }

    #[inline(always)]
    pub fn zero(self) -> V {
        V::all(self.simd, 0.0)
    }

    /// 1 in the lanes at `at` that no earlier vector covers, else 0.
    #[inline(always)]
    pub fn fresh(self, at: Cursor<V>) -> V {
        const STEP: [f32; 32] = {
            let (mut step, mut index) = ([0.0; 32], 16);
            while index < 32 {
                step[index] = 1.0;
                index += 1;
            }
            step
        };
        V::read(self.simd, &STEP, 16 - at.index.wrapping_neg() % V::WIDTH)
    }
}

/// Runs `$body` once, with the [`Span`] of the widest vectors that `$len` floats fill. For short
/// rows, such as a pixel's 28 channels, that takes fewer vectors than a [`sweep!`].
///
/// Where there is no vector unit, `least: 4` still takes four floats at a time, for a short body
/// that its bounds checks would outweigh.
macro_rules! cover {
    ($simd:ident, $len:expr, |$span:ident| $body:expr) => {
        cover!($simd, $len, least: 1, |$span| $body)
    };
    ($simd:ident, $len:expr, least: $least:literal, |$span:ident| $body:expr) => {{
        use $crate::kernels::lanes::{One, Span, width_of};
        let len = $len;
        if width_of($simd) >= 16 && len >= 16 {
            let $span = Span::<fearless_simd::f32x16<_>> { simd: $simd, len };
            $body
        } else if width_of($simd) >= 8 && len >= 8 {
            let $span = Span::<fearless_simd::f32x8<_>> { simd: $simd, len };
            $body
        } else if (width_of($simd) >= 4 || $least == 4) && len >= 4 {
            let $span = Span::<fearless_simd::f32x4<_>> { simd: $simd, len };
            $body
        } else {
            let $span = Span::<One<_>> { simd: $simd, len };
            $body
        }
    }};
}
pub(crate) use cover;

/// Writes `$body` out for each `$index` below a constant of at most 8. Arrays of vectors stay in
/// registers only if every index is a constant, and the compiler does not unroll reliably.
macro_rules! unrolled {
    ($index:ident < $count:expr, $body:expr) => {
        $crate::kernels::lanes::unrolled!(@ $index, $count, $body, 0 1 2 3 4 5 6 7)
    };
    (@ $index:ident, $count:expr, $body:expr, $($value:literal)*) => {{$(
        if const { $value < $count } {
            let $index: usize = core::convert::identity($value);
            $body;
        }
    )*}};
}
pub(crate) use unrolled;
