//! Vector loops over slices: the only code that knows about SIMD.
//!
//! Each kernel is written once over [`lanes::Lanes`] and compiled for every instruction set; a
//! [`Cpu`] picks one at run time. Callers have validated all sizes.

pub(crate) mod band;
pub(crate) mod bins;
pub(crate) mod filter;
pub(crate) mod fourier;
pub(crate) mod lanes;
pub(crate) mod math;
pub(crate) mod pointwise;
pub(crate) mod product;
pub(crate) mod shuffle;
pub(crate) mod sliding;
pub(crate) mod softmax;
pub(crate) mod spectra;
pub(crate) mod transforms;
pub(crate) mod transposed;
pub(crate) mod walk;

use fearless_simd::Level;

/// Whether the target lacks a vector unit. Then only the scalar loops are compiled.
pub(crate) const SCALAR: bool = cfg!(not(any(
    target_feature = "sse2",
    all(target_arch = "aarch64", target_feature = "neon"),
    target_feature = "simd128"
)));

/// Whether to compile the kernels that spend code and memory on speed.
pub(crate) const DESKTOP: bool = cfg!(feature = "std") && !SCALAR;

/// Floats in the widest vector, and in a cache line.
pub(crate) const LINE: usize = 16;

/// The instruction set that kernels run on.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub(crate) level: Level,
    scalar: bool,
}

impl Cpu {
    /// With the `std` feature, the best that this processor has; without, the best that the build
    /// may assume.
    pub fn detect() -> Self {
        Self { level: Level::try_detect().unwrap_or(Level::baseline()), scalar: SCALAR }
    }

    /// Every instruction set that [`Cpu::detect`] allows, best first. The last runs the
    /// convolutions of microcontrollers, so that a desktop can test those.
    pub fn all() -> impl Iterator<Item = Self> {
        let best = Self::detect().level;
        #[cfg(target_arch = "x86_64")]
        let levels = [
            best.as_avx512().map(Level::Avx512),
            best.as_avx2().map(Level::Avx2),
            best.as_sse4_2().map(Level::Sse4_2),
            best.as_sse2().map(Level::Sse2),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [Some(best)];
        let vectors = levels.into_iter().flatten().filter(|_| !SCALAR);
        vectors
            .map(|level| Self { level, scalar: false })
            .chain([Self { level: best, scalar: true }])
    }

    /// Whether to use the kernels for processors with no vector unit.
    pub(crate) const fn is_scalar(self) -> bool {
        SCALAR || self.scalar
    }
}

/// Compiles `$body` for each instruction set and runs the one `$cpu` names. Functions that it
/// calls with `$simd` must be `#[inline(always)]`, and closures must not touch vectors.
macro_rules! vectorised {
    ($cpu:expr, |$simd:ident| $body:expr) => {
        fearless_simd::dispatch!($cpu.level, $simd => $body)
    };
}
pub(crate) use vectorised;

/// Floats in the widest register of `cpu`.
pub(crate) fn vector_width(cpu: Cpu) -> usize {
    vectorised!(cpu, |simd| lanes::width_of(simd))
}
