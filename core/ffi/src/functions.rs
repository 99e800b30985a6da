//! The functions that `locdep.h` declares and documents.
//!
//! # Safety
//! Each pointer must be null, misaligned, or valid for its length. The first two are refused before
//! any `unsafe` block uses them, as is a buffer that overlaps the handle or the arena.

use core::slice;

use locdep_core::{Status, Surprise};

use super::code::Code;
use super::handle::{Engine, Handle};

#[repr(C)]
pub struct CReading {
    pub status: i32,
    pub surprise: f32,
    pub x: u16,
    pub y: u16,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_init(
    handle: *mut Handle,
    model: *const u8,
    model_bytes: usize,
    arena: *mut f32,
    arena_floats: usize,
) -> Code {
    Code::of(|| unsafe {
        Handle::start(handle, (model, model_bytes), (arena, arena_floats), |stored, arena| {
            Ok(match stored.levels {
                Some(_) => Engine::Watcher(stored.watcher(arena)?),
                None => Engine::Stream(stored.stream(arena)?),
            })
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_init_adaptive(
    handle: *mut Handle,
    model: *const u8,
    model_bytes: usize,
    arena: *mut f32,
    arena_floats: usize,
) -> Code {
    Code::of(|| unsafe {
        Handle::start(handle, (model, model_bytes), (arena, arena_floats), |stored, arena| {
            Ok(Engine::Adapter(stored.adapter(arena)?))
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_step(
    handle: *mut Handle,
    frame: *const f32,
    floats: usize,
) -> Code {
    unsafe {
        Handle::with(handle, |handle| {
            handle.outside(frame, floats)?;
            handle.step(slice::from_raw_parts(frame, floats))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_forecast(handle: *mut Handle, forecast: *mut *const f32) -> Code {
    unsafe {
        Handle::with(handle, |handle| {
            handle.outside(forecast, 1)?;
            forecast.write(handle.forecast().as_ptr());
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_look_ahead(
    handle: *mut Handle,
    frames: *mut f32,
    floats: usize,
    scratch: *mut f32,
    scratch_floats: usize,
) -> Code {
    unsafe {
        Handle::with(handle, |handle| {
            let written = handle.outside(frames, floats)?;
            handle.outside(scratch, scratch_floats)?.apart_from(&[&written])?;
            let scratch = slice::from_raw_parts_mut(scratch, scratch_floats);
            handle.look_ahead(slice::from_raw_parts_mut(frames, floats), scratch)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_surprise(handle: *mut Handle, reading: *mut CReading) -> Code {
    unsafe {
        Handle::with(handle, |handle| {
            handle.outside(reading, 1)?;
            handle.alarm()?;
            let status = match handle.reading.status {
                Status::Calibrating => 0,
                Status::WarmingUp => 1,
                Status::Unseen => 2,
                Status::Normal => 3,
                Status::Alarm => 4,
            };
            let Surprise { score, x, y } =
                handle.reading.surprise.unwrap_or(Surprise { score: 0.0, x: 0, y: 0 });
            reading.write(CReading { status, surprise: score, x, y });
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_set_sensitivity(handle: *mut Handle, sensitivity: f32) -> Code {
    unsafe { Handle::with(handle, |handle| Ok(handle.alarm()?.set_sensitivity(sensitivity)?)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_reset(handle: *mut Handle) -> Code {
    unsafe {
        Handle::with(handle, |handle| {
            handle.reset();
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_adapt(handle: *mut Handle, worked: *mut bool) -> Code {
    unsafe {
        Handle::with(handle, |handle| {
            handle.outside(worked, 1)?;
            worked.write(handle.adapter()?.learn());
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_recalibrate(handle: *mut Handle) -> Code {
    unsafe {
        Handle::with(handle, |handle| {
            handle.adapter()?.recalibrate();
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_save(
    handle: *mut Handle,
    bytes: *mut *const u8,
    length: *mut usize,
) -> Code {
    unsafe {
        Handle::with(handle, |handle| {
            handle.outside(bytes, 1)?;
            handle.outside(length, 1)?;
            let saved = handle.adapter()?.save();
            bytes.write(saved.as_ptr());
            length.write(saved.len());
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn locdep_restore(
    handle: *mut Handle,
    bytes: *const u8,
    length: usize,
) -> Code {
    unsafe {
        Handle::with(handle, |handle| {
            handle.outside(bytes, length)?;
            Ok(handle.adapter()?.restore(slice::from_raw_parts(bytes, length))?)
        })
    }
}
