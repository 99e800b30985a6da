//! What lies in a `locdep_t`.

use core::slice;

use locdep_core::{Adapter, Alarm, Blob, Reading, Status, Stored, Stream, Watcher};

use super::code::Code;
use super::model::{DESIGN, NETWORK};
use super::pointers::Span;

/// The length of `locdep_t::opaque`.
pub const HANDLE_WORDS: usize = 192;
const _: () = assert!(size_of::<Handle>() <= size_of::<[usize; HANDLE_WORDS]>());
const _: () = assert!(align_of::<Handle>() <= align_of::<usize>());

const NO_FRAME: Reading = Reading { status: Status::WarmingUp, surprise: None };

// There is no heap to box a variant in.
#[allow(clippy::large_enum_variant)]
pub enum Engine {
    Stream(Stream<'static>),
    Watcher(Watcher<'static>),
    Adapter(Adapter<'static>),
}

#[repr(C)]
pub struct Handle {
    /// Its own address once the rest is valid, which also tells a copy from the original.
    seal: usize,
    /// The handle and the arena.
    own: [Span; 2],
    pub engine: Engine,
    pub reading: Reading,
}

impl Handle {
    /// # Safety
    /// The pointers must be null, misaligned, or valid for their lengths while the handle is used.
    pub unsafe fn start(
        this: *mut Self,
        (model, model_bytes): (*const u8, usize),
        (arena, arena_floats): (*mut f32, usize),
        engine: impl FnOnce(Stored<'static>, &'static mut [f32]) -> Result<Engine, Code>,
    ) -> Result<(), Code> {
        let handle = Span::of(this, 1)?;
        // SAFETY: checked above, and valid by the caller's promise.
        unsafe { (&raw mut (*this).seal).write(0) };
        let blob = Span::of(model, model_bytes)?.apart_from(&[&handle])?;
        let memory = Span::of(arena, arena_floats)?.apart_from(&[&handle, &blob])?;
        // SAFETY: likewise, and they do not overlap.
        let (model, arena) = unsafe {
            (
                slice::from_raw_parts(model, model_bytes),
                slice::from_raw_parts_mut(arena, arena_floats),
            )
        };
        let stored = Stored::new(&NETWORK, Blob::parse_for(DESIGN, model)?.floats);
        let engine = engine(stored.or(Err(Code::OtherModel))?, arena)?;
        let own = [handle, memory];
        // SAFETY: as for the seal.
        unsafe { this.write(Self { seal: this.addr(), own, engine, reading: NO_FRAME }) };
        Ok(())
    }

    /// Runs `work` on a handle that was started.
    ///
    /// # Safety
    /// `this` must be null, misaligned, or a `locdep_t` that is zero or was given to an init.
    pub unsafe fn with(this: *mut Self, work: impl FnOnce(&mut Self) -> Result<(), Code>) -> Code {
        Code::of(|| {
            Span::of(this, 1)?;
            // SAFETY: any bits are a valid seal, and only `start` writes this one.
            if unsafe { (&raw const (*this).seal).read() } != this.addr() {
                return Err(Code::NotInitialised);
            }
            // SAFETY: the seal shows that the rest is valid.
            work(unsafe { &mut *this })
        })
    }

    /// Checks a buffer of the caller's.
    pub fn outside<T>(&self, start: *const T, len: usize) -> Result<Span, Code> {
        Span::of(start, len)?.apart_from(&self.own.each_ref())
    }

    pub fn step(&mut self, frame: &[f32]) -> Result<(), Code> {
        self.reading = match &mut self.engine {
            Engine::Stream(stream) => stream.step(frame).map(|_| NO_FRAME),
            Engine::Watcher(watcher) => watcher.step(frame),
            Engine::Adapter(adapter) => adapter.step(frame),
        }?;
        Ok(())
    }

    pub fn forecast(&self) -> &[f32] {
        match &self.engine {
            Engine::Stream(stream) => stream.forecast(),
            Engine::Watcher(watcher) => watcher.forecast(),
            Engine::Adapter(adapter) => adapter.forecast(),
        }
    }

    pub fn look_ahead(&mut self, frames: &mut [f32], scratch: &mut [f32]) -> Result<(), Code> {
        match &mut self.engine {
            Engine::Stream(stream) => Ok(stream.look_ahead(frames, scratch)?),
            Engine::Watcher(watcher) => Ok(watcher.look_ahead(frames, scratch)?),
            Engine::Adapter(_) => Err(Code::Mode),
        }
    }

    pub fn reset(&mut self) {
        self.reading = NO_FRAME;
        match &mut self.engine {
            Engine::Stream(stream) => stream.reset(),
            Engine::Watcher(watcher) => watcher.reset(),
            Engine::Adapter(adapter) => adapter.reset(),
        }
    }

    pub fn alarm(&mut self) -> Result<&mut Alarm, Code> {
        match &mut self.engine {
            Engine::Stream(_) => Err(Code::NoLevels),
            Engine::Watcher(watcher) => Ok(watcher.alarm()),
            Engine::Adapter(adapter) => Ok(adapter.alarm()),
        }
    }

    pub fn adapter(&mut self) -> Result<&mut Adapter<'static>, Code> {
        match &mut self.engine {
            Engine::Adapter(adapter) => Ok(adapter),
            _ => Err(Code::Mode),
        }
    }
}
