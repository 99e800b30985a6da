//! Helpers shared by the benchmarks.

/// Repeatable numbers in `-1..1`.
pub fn noise() -> impl FnMut() -> f32 {
    let mut count = 0.0;
    move || {
        count += 1.0;
        f64::sin(count * count) as f32
    }
}

/// `len` of them.
pub fn floats(len: usize) -> Vec<f32> {
    std::iter::repeat_with(noise()).take(len).collect()
}
