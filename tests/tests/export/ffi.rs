//! The C interface, called as C would call it.

#[path = "../../../core/ffi/src/code.rs"]
mod code;
#[path = "../../../core/ffi/src/functions.rs"]
mod functions;
#[path = "../../../core/ffi/src/handle.rs"]
mod handle;
#[path = "../../../core/ffi/src/pointers.rs"]
mod pointers;

mod model {
    use locdep_core::{Design, Network};

    pub const DESIGN: Design = Design::BuiltIn(crate::SPEC);
    pub static NETWORK: Network = match crate::SPEC.network() {
        Ok(network) => network,
        Err(error) => panic!("{}", error.summary()),
    };
}

use std::mem::zeroed;
use std::ptr::{null, null_mut};

use code::Code;
use functions::*;
use handle::{HANDLE_WORDS, Handle};
use locdep_core::Adapter;
use model::NETWORK;

use super::blob::blob_of;
use super::*;

const HEADER: &str = include_str!("../../../core/ffi/include/locdep.h");
const LEN: usize = FRAME.len();
const ARENA: usize = NETWORK.arena_len(Room::Least);
const ADAPT_ARENA: usize = Adapter::arena_len(&NETWORK, Room::Least);

/// A C program's statics.
struct Program {
    handle: *mut Handle,
    arena: *mut f32,
    blob: *const u8,
    blob_bytes: usize,
}

impl Program {
    fn new(model: &TrainedModel) -> Self {
        let blob = blob_of(model).leak();
        Self {
            handle: vec![0_usize; HANDLE_WORDS].leak().as_mut_ptr().cast(),
            arena: vec![f32::NAN; ADAPT_ARENA].leak().as_mut_ptr(),
            blob: blob.as_ptr().cast(),
            blob_bytes: size_of_val(blob),
        }
    }

    fn init(&self) -> Code {
        unsafe { locdep_init(self.handle, self.blob, self.blob_bytes, self.arena, ARENA) }
    }

    fn init_adaptive(&self) -> Code {
        let Self { handle, arena, blob, blob_bytes } = *self;
        unsafe { locdep_init_adaptive(handle, blob, blob_bytes, arena, ADAPT_ARENA) }
    }

    /// Returns the frame's status.
    fn step(&self, frame: &[f32]) -> Result<i32, Code> {
        unsafe {
            assert_eq!(locdep_step(self.handle, frame.as_ptr(), frame.len()), Code::Ok);
            let mut reading: CReading = zeroed();
            match locdep_surprise(self.handle, &mut reading) {
                Code::Ok => Ok(reading.status),
                code => Err(code),
            }
        }
    }

    fn forecast(&self) -> Vec<f32> {
        let mut forecast = null();
        unsafe {
            assert_eq!(locdep_forecast(self.handle, &mut forecast), Code::Ok);
            std::slice::from_raw_parts(forecast, LEN).to_vec()
        }
    }
}

/// The value of `LOCDEP_{name}` in the header.
fn declared(name: &str) -> i32 {
    let rest = HEADER.split_once(&format!("LOCDEP_{name} = ")).unwrap().1;
    rest.split([',', ' ', '\n', '\r']).next().unwrap().parse().unwrap()
}

#[test]
fn the_header_agrees_with_the_library() {
    use Code::*;
    let codes = [Null, Misaligned, Length, Overlap, NotInitialised, Damaged, Version, OtherModel];
    for code in codes.into_iter().chain([NoLevels, Mode, Invalid]) {
        let name = format!("{code:?}");
        let letters =
            name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c]));
        assert_eq!(
            declared(&format!("ERROR{}", String::from_iter(letters).to_uppercase())),
            code as i32
        );
    }
    assert!(HEADER.contains(&format!("uintptr_t opaque[{HANDLE_WORDS}];")));
    let signatures = |text: &'static str, before| {
        let functions = text.split(before).skip(1).map(|rest| rest.split_once('(').unwrap());
        let arity =
            |rest: &str| rest.split_once(')').unwrap().0.trim_end().split_terminator(',').count();
        functions.map(|(name, rest)| (name, arity(rest))).collect::<Vec<_>>()
    };
    let defined = signatures(include_str!("../../../core/ffi/src/functions.rs"), "fn locdep_");
    assert_eq!(signatures(HEADER, "locdep_error locdep_"), defined);
}

#[test]
fn it_forecasts_and_raises_alarms() {
    let (model, frames) = built_in(SPEC);
    // These frames lie above the background, and a watcher follows that level.
    let (site, mut arena) = (&model.sites[0], vec![0.0; NETWORK.arena_len(Room::Least)]);
    let stream = Stream::new(model.at(site).unwrap(), &mut arena).unwrap();
    let levels = locdep::watch::levels(site).unwrap();
    let mut watcher = locdep_core::Watcher::new(stream, levels, 3).unwrap();
    frames.chunks(LEN).try_for_each(|frame| watcher.step(frame).map(drop)).unwrap();
    let program = Program::new(&model);
    assert_eq!(program.init(), Code::Ok);
    for _ in 0..2 {
        let statuses: Vec<_> =
            frames.chunks(LEN).map(|frame| program.step(frame).unwrap()).collect();
        let [cold, normal] = ["WARMING_UP", "NORMAL"].map(declared);
        assert_eq!(statuses, [cold, cold, cold, normal, normal]);
        let (mut ahead, mut scratch) = ([0.0; 2 * LEN], vec![0.0; NETWORK.state_len()]);
        let (handle, lent) = (program.handle, scratch.as_mut_ptr());
        let code =
            unsafe { locdep_look_ahead(handle, ahead.as_mut_ptr(), 2 * LEN, lent, scratch.len()) };
        assert_eq!((code, &ahead[..LEN]), (Code::Ok, &program.forecast()[..]));
        assert_eq!(program.forecast(), watcher.forecast());
        assert_eq!(program.step(&[1e4; LEN]), Ok(declared("ALARM")));
        assert_eq!(program.step(&[f32::NAN; LEN]), Ok(declared("UNSEEN")));
        assert_eq!(unsafe { locdep_reset(program.handle) }, Code::Ok);
    }
}

#[test]
fn it_learns_saves_and_restores() {
    let (mut model, frames) = built_in(SPEC);
    model.sites[0].alarm = None;
    let program @ Program { handle, .. } = &Program::new(&model);
    assert_eq!(program.init(), Code::Ok);
    assert_eq!(program.step(&frames[..LEN]), Err(Code::NoLevels));
    let mut worked = false;
    assert_eq!(unsafe { locdep_adapt(*handle, &mut worked) }, Code::Mode);

    let save = || unsafe {
        let (mut bytes, mut length) = (null(), 0);
        assert_eq!(locdep_save(*handle, &mut bytes, &mut length), Code::Ok);
        std::slice::from_raw_parts(bytes, length).to_vec()
    };
    assert_eq!(program.init_adaptive(), Code::Ok);
    let fresh = save();
    let mut frames = frames.chunks(LEN).cycle().take(5000);
    while !worked {
        assert_eq!(program.step(frames.next().unwrap()), Ok(declared("CALIBRATING")));
        assert_eq!(unsafe { locdep_adapt(*handle, &mut worked) }, Code::Ok);
    }
    let learned = save();
    assert_ne!(learned, fresh);
    assert_eq!(program.init_adaptive(), Code::Ok);
    unsafe {
        assert_eq!(locdep_restore(*handle, learned.as_ptr(), learned.len() - 1), Code::Invalid);
        assert_eq!(locdep_restore(*handle, learned.as_ptr(), learned.len()), Code::Ok);
        assert_eq!(save(), learned);
        assert_eq!(locdep_recalibrate(*handle), Code::Ok);
        assert_eq!(locdep_set_sensitivity(*handle, 2.0), Code::Ok);
        assert_eq!(locdep_set_sensitivity(*handle, f32::NAN), Code::Invalid);
    }
}

#[test]
fn mistaken_arguments_are_refused() {
    let (model, frames) = built_in(SPEC);
    let program = Program::new(&model);
    let (Program { handle, arena, blob, blob_bytes: bytes }, frame) = (&program, frames.as_ptr());
    let (handle, arena, blob, bytes) = (*handle, *arena, *blob, *bytes);
    unsafe {
        assert_eq!(locdep_step(handle, frame, LEN), Code::NotInitialised);
        for init in [locdep_init, locdep_init_adaptive] {
            assert_eq!(init(null_mut(), blob, bytes, arena, ADAPT_ARENA), Code::Null);
            assert_eq!(init(handle, null(), bytes, arena, ADAPT_ARENA), Code::Null);
            assert_eq!(init(handle, blob, bytes, null_mut(), ADAPT_ARENA), Code::Null);
            assert_eq!(init(handle.byte_add(1), blob, bytes, arena, ARENA), Code::Misaligned);
            assert_eq!(init(handle, blob, bytes, arena.byte_add(2), ARENA), Code::Misaligned);
            assert_eq!(init(handle, blob, bytes, arena, ARENA - 1), Code::Length);
            assert_eq!(init(handle, blob, bytes, arena, usize::MAX), Code::Length);
            assert_eq!(init(handle, blob, bytes - 1, arena, ARENA), Code::Damaged);
            assert_eq!(init(handle, arena.cast(), 100, arena, ARENA), Code::Overlap);
        }
        let other = Program::new(&custom().0);
        assert_eq!(other.init(), Code::OtherModel);

        assert_eq!(program.init(), Code::Ok);
        assert_eq!(locdep_step(null_mut(), frame, LEN), Code::Null);
        assert_eq!(locdep_step(handle, null(), LEN), Code::Null);
        assert_eq!(locdep_step(handle, frame.byte_add(1), LEN), Code::Misaligned);
        assert_eq!(locdep_step(handle, frame, LEN + 1), Code::Length);
        assert_eq!(locdep_step(handle, arena, LEN), Code::Overlap);
        assert_eq!(locdep_forecast(handle, null_mut()), Code::Null);
        assert_eq!(locdep_surprise(handle, null_mut()), Code::Null);
        assert_eq!(locdep_adapt(handle, null_mut()), Code::Null);
        assert_eq!(locdep_save(handle, null_mut(), &mut 0), Code::Null);
        assert_eq!(locdep_restore(handle, null(), 0), Code::Null);
        assert_eq!(locdep_look_ahead(handle, other.arena, LEN, other.arena, LEN), Code::Overlap);

        other.handle.copy_from(handle, 1);
        assert_eq!(locdep_reset(other.handle), Code::NotInitialised);
        assert_eq!(locdep_init(handle, blob, 0, arena, ARENA), Code::Damaged);
        assert_eq!(locdep_reset(handle), Code::NotInitialised);
    }
}
