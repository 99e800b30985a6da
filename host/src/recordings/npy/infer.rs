//! An array's axes when the user names none. A doubtful time axis is refused.

use anyhow::{Result, bail};

use super::array::Array;
use super::axes::{Axes, Layout};
use crate::recordings::limits::MAX_CHANNELS;
use crate::recordings::resample::Resampler;
use crate::recordings::source::{Request, SENSOR_SIZES};
use crate::recordings::{Crop, Size};

/// An axis is time when neighbours along it differ by less than this share of the other's.
const CLEARLY_SMOOTHER: f64 = 0.8;
/// The standard Moving MNIST file is time-first, with clips of this length.
const MOVING_MNIST_FRAMES: usize = 20;

pub fn axes(array: &mut Array, request: &Request) -> Result<Axes> {
    let header = &array.header;
    let fits_model = |axes: &Axes| {
        let found = axes.layout(header, request).map(|layout| layout.shape());
        request.stored.as_ref().zip(found.ok()).is_some_and(|(stored, found)| {
            found == stored.shape || found == stored.source.with_channels(stored.shape.channels)
        })
    };
    let stored = request.stored.as_ref().and_then(|stored| stored.axes.clone());
    // Files of one model may differ in whether clips or time come first, so that is checked anew.
    if let Some(axes) = stored.filter(|axes| !axes.0.contains('N') && fits_model(axes)) {
        return Ok(axes);
    }
    let mut readings: Vec<_> =
        plausible(&header.dims, request).iter().map(|&letters| Axes(letters.to_owned())).collect();
    if readings.iter().any(fits_model) {
        readings.retain(fits_model);
    }
    match readings.as_slice() {
        [] => bail!(
            "its shape {header} is not frames (T,H,W[,C]) or clips (N,T,H,W[,C]); \
             reshape it, or name its axes with --axes"
        ),
        [axes] if axes.0.starts_with("NT") => order_clips_and_time(array, axes, request),
        [axes] => Ok(axes.clone()),
        [first, second, ..] => Err(ambiguous(array, first, second)),
    }
}

fn ambiguous(array: &Array, first: &Axes, second: &Axes) -> anyhow::Error {
    anyhow::anyhow!(
        "its shape {} could be {} or {}; say which with --axes {first} or --axes {second}",
        array.header,
        first.in_words(),
        second.in_words()
    )
}

/// The readings that a shape allows, with clips taken to come before time.
fn plausible(dims: &[usize], request: &Request) -> &'static [&'static str] {
    let is_flat = |pixels| request.flat_sizes().iter().any(|size| size.pixels() == pixels);
    let stated = request.options.source_size.or(request.options.size);
    match *dims {
        [_, pixels] if stated.is_some_and(|size| size.pixels() == pixels) => &["TP"],
        [rows, pixels] if rows != pixels && is_flat(pixels) => &["TP"],
        [_, _] => &["HW"],
        [a, b, c] if could_end_in_time(a, b, c) => &["THW", "HWT"],
        [_, _, _] => &["THW"],
        [_, _, width, channels] if channels <= MAX_CHANNELS && width > channels => &["THWC"],
        [(2..), 1, _, _] => &["TCHW"],
        [(2..), 3, _, _] => &["NTHW", "TCHW"],
        [_, _, _, _] => &["NTHW"],
        [_, _, _, _, ..=MAX_CHANNELS] => &["NTHWC"],
        [_, _, ..=MAX_CHANNELS, _, _] => &["NTCHW"],
        _ => &[],
    }
}

/// Whether the first two of three axes look more like a frame than the last two, as in MATLAB.
fn could_end_in_time(a: usize, b: usize, c: usize) -> bool {
    let is_sensor = |height, width| SENSOR_SIZES.contains(&Size::new(width, height));
    let is_squarish = |height: usize, width: usize| height.max(width) <= 2 * height.min(width);
    let last_two_fit = b == c || is_sensor(b, c);
    let first_two_fit = a == b || is_sensor(a, b) || (is_squarish(a, b) && !is_squarish(b, c));
    a >= 4 && first_two_fit && !last_two_fit
}

/// Decides between `clips_first` and the same with time first, by the shape and the values.
fn order_clips_and_time(array: &mut Array, clips_first: &Axes, request: &Request) -> Result<Axes> {
    let layout = clips_first.layout(&array.header, request)?;
    let time_first = Axes(clips_first.0.replacen("NT", "TN", 1));
    let (first, second) = (layout.clips.len, layout.time.len);
    if first == 1 || second == 1 {
        return Ok(clips_first.clone());
    }
    // Data sets have many more clips than frames in a clip.
    let shaped_time_first = first > 4 && second > 32.max(2 * first);
    let [along_first, along_second] = changes(array, &layout)?;
    // Copies of one clip do not change at all, and tell nothing.
    let smoother = |one: f64, other: f64| one > 0.0 && one < CLEARLY_SMOOTHER * other;
    let first_flows = smoother(along_first, along_second);
    let second_flows = smoother(along_second, along_first);
    let trained = request.stored.as_ref().and_then(|stored| stored.axes.as_ref());
    match (shaped_time_first, first_flows) {
        _ if trained == Some(&time_first) && !second_flows => Ok(time_first),
        (true, true) => Ok(time_first),
        (false, false) => Ok(clips_first.clone()),
        (true, false) if second_flows && first != MOVING_MNIST_FRAMES => Ok(clips_first.clone()),
        _ => Err(ambiguous(array, clips_first, &time_first)),
    }
}

/// How much frames differ from their neighbours along the first and along the second axis.
/// Thumbnails are compared, since thin moving shapes barely overlap from one frame to the next.
fn changes(array: &mut Array, layout: &Layout) -> Result<[f64; 2]> {
    const SAMPLES_AN_AXIS: usize = 10;
    let shape = layout.shape();
    let small = Size::new(shape.width.min(6), shape.height.min(6));
    let mut resampler = Resampler::new(shape, Crop { size: Size::of(shape), x: 0, y: 0 }, small);
    let mut frame = vec![0.0; shape.len()];
    let mut thumbnail = |clip, time| -> Result<Vec<f32>> {
        array.frame(layout, clip, time, &mut frame)?;
        let mut thumbnail = vec![0.0; small.pixels() * shape.channels];
        resampler.apply(&frame, &mut thumbnail);
        Ok(thumbnail)
    };
    let spread = |len: usize| (0..len - 1).step_by((len - 1).div_ceil(SAMPLES_AN_AXIS));
    let mut changes = [0.0; 2];
    for clip in spread(layout.clips.len) {
        for time in spread(layout.time.len) {
            let here = thumbnail(clip, time)?;
            let neighbours = [thumbnail(clip + 1, time)?, thumbnail(clip, time + 1)?];
            for (change, neighbour) in changes.iter_mut().zip(neighbours) {
                let steps = here.iter().zip(neighbour).map(|(a, b)| f64::from((a - b).abs()));
                *change += steps.filter(|step| step.is_finite()).sum::<f64>();
            }
        }
    }
    Ok(changes)
}
