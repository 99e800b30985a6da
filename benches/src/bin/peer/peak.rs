//! The most arithmetic that this machine can do.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

/// Independent sums: enough to hide the latency of every FMA unit, and few enough for the registers.
const CHAINS: usize = if cfg!(target_arch = "aarch64") { 24 } else { 12 };
const REPEATS: usize = 100_000;

/// Floating-point operations a second, summed over `threads` that run at once.
pub fn flops(threads: usize, time: Duration) -> Result<f64> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let rates = pool.broadcast(|_| {
        let (level, start, mut done) = (Level::new(), Instant::now(), 0);
        while done == 0 || start.elapsed() < time {
            done += dispatch!(level, simd => multiply_adds(simd));
        }
        2.0 * done as f64 / start.elapsed().as_secs_f64()
    });
    Ok(rates.iter().sum())
}

/// Returns how many it did.
#[inline(always)]
fn multiply_adds<S: Simd>(simd: S) -> u64 {
    let half = S::f32s::splat(simd, black_box(0.5));
    let mut sums = black_box([half; CHAINS]);
    for _ in 0..REPEATS {
        for sum in &mut sums {
            *sum = sum.mul_add(half, half);
        }
    }
    black_box(sums);
    (REPEATS * CHAINS * half.as_slice().len()) as u64
}
