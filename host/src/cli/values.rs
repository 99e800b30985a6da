//! Reading counts, times and sizes from the command line.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;

/// Parses a count from 1 to `most`.
pub fn count_up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

/// Reads `90s`, `10m`, `1h 30m`, or a number of seconds.
pub fn parse_time(text: &str) -> Result<Duration> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = seconds.or_else(|| humantime::parse_duration(text).ok());
    let time = time.context("give a time such as 90s, 10m or 2h")?;
    ensure!(
        !time.is_zero() && time.as_secs() <= 7 * 24 * 3600,
        "give a time above zero and of at most a week"
    );
    Ok(time)
}

/// Reads a size such as `64K`, `1.5MB`, `256 KiB` or `20000`. As in linker scripts, K is 1024.
pub fn parse_bytes(text: &str) -> Result<usize> {
    let text = text.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = match &text[number.len()..] {
        "" | "b" => Some(1.0),
        "k" | "kb" | "kib" => Some(1024.0),
        "m" | "mb" | "mib" => Some(1024.0 * 1024.0),
        _ => None,
    };
    let bytes = unit.zip(number.trim_end().parse::<f64>().ok()).map(|(unit, count)| unit * count);
    let bytes = bytes.filter(|&bytes| bytes >= 1.0);
    Ok(bytes.context("give a number of bytes, such as 64K, 1M or 20000")? as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_data_sheets_write_them() {
        for (text, bytes) in
            [("64K", 65_536), ("64 kB", 65_536), ("1.5MiB", 1_572_864), ("20000", 20_000)]
        {
            assert_eq!(parse_bytes(text).unwrap(), bytes);
        }
        for text in ["", "K", "-1K", "0", "64Q", "nan", "inf", "6 4", "６４K"] {
            parse_bytes(text).unwrap_err();
        }
    }
}
