//! Learning a site from its stream, and keeping it.

use crc::{CRC_32_ISO_HDLC, Crc};
use locdep_core::{Adapter, Architecture, Location, Loss, Room, Shape, Spec, Stage, Status, Warp};
use locdep_tests::random::{Random, for_all};
use locdep_tests::site::{FRAME, SCHEDULE, Shipped, Thermal};
use proptest::collection::vec;
use proptest::prelude::*;

const STAGES: [Stage; 5] =
    [Stage::Background, Stage::Location, Stage::Noise, Stage::Threshold, Stage::Ready];

/// The worst error of the learned background outside the noisy corner, in °C.
fn background_error(adapter: &Adapter, room: &Thermal) -> f32 {
    let background = &adapter.site()[adapter.site().len() - FRAME.len()..];
    let error = |index: usize| (20.0 + 2.0 * background[index] - room.truth(index)).abs();
    (2 * FRAME.width..FRAME.len()).map(error).fold(0.0, f32::max)
}

fn alarms_in(frames: usize, adapter: &mut Adapter, room: &mut Thermal) -> usize {
    (0..frames).filter(|_| adapter.step(&room.frame()).unwrap().is_alarm()).count()
}

/// Under 0.5% of normal frames are alarms, and one pixel that is 4 °C warmer is.
#[track_caller]
fn assert_watches(adapter: &mut Adapter, room: &mut Thermal) {
    let alarms = alarms_in(2000, adapter, room);
    assert!(alarms < 10, "{alarms} false alarms");
    assert!(adapter.step(&room.with_hot_spot(4.0)).unwrap().is_alarm());
}

#[test]
fn nothing_is_an_alarm_until_the_site_is_learned() {
    for (location, stages) in [(Location::Map, &STAGES[..4]), (Location::None, &STAGES[2..4])] {
        let (shipped, mut room, mut arena) = (Shipped::new(location), Thermal::new(0), Vec::new());
        let (mut adapter, mut met) = (shipped.adapter(&mut arena), Vec::new());
        while adapter.stage() != Stage::Ready {
            assert!(adapter.levels().is_none());
            met.push(adapter.stage());
            let rise = if met.len() % 400 == 100 { 30.0 } else { 0.0 };
            let reading = adapter.step(&room.with_hot_spot(rise)).unwrap();
            assert_eq!((reading.status, reading.surprise), (Status::Calibrating, None));
            adapter.learn();
        }
        met.dedup();
        assert_eq!(met, stages);
        assert_eq!((adapter.alarm().open_event(), adapter.alarm().take_event()), (None, None));
        assert_watches(&mut adapter, &mut room);
    }
}

#[test]
fn location_is_learned_only_when_the_firmware_asks() {
    let (shipped, mut room, mut arena) = (Shipped::new(Location::Map), Thermal::new(0), Vec::new());
    let mut adapter = shipped.adapter(&mut arena);
    assert!(!adapter.learn());
    alarms_in(500, &mut adapter, &mut room);
    assert_eq!((adapter.stage(), adapter.done(), adapter.can_learn()), (Stage::Location, 0, true));
    assert!(adapter.learn() && !adapter.learn());
    assert_eq!(adapter.done(), 1);

    // A window never spans a gap.
    alarms_in(5, &mut adapter, &mut room);
    adapter.reset();
    alarms_in(5, &mut adapter, &mut room);
    assert!(!adapter.can_learn());
    alarms_in(1, &mut adapter, &mut room);
    assert!(adapter.learn());
    // The stream goes on where it was.
    assert!((adapter.forecast()[50] - room.truth(50)).abs() < 0.5);
}

#[test]
fn a_room_that_warms_is_followed_and_alarms_are_not_learned_away() {
    let (shipped, mut room, mut arena) = (Shipped::new(Location::Map), Thermal::new(1), Vec::new());
    let mut adapter = shipped.adapter(&mut arena);
    room.teach(&mut adapter, Stage::Ready);
    let mut alarms = 0;
    for _ in 0..5000 {
        room.ambient += 0.001;
        alarms += alarms_in(1, &mut adapter, &mut room);
    }
    assert!(alarms < 25, "{alarms} false alarms");
    assert!(background_error(&adapter, &room) < 0.2);

    // A flame flickers for longer than the calibration took.
    for time in 0..3000 {
        let rise = if time % 2 == 0 { 4.0 } else { 8.0 };
        assert!(adapter.step(&room.with_hot_spot(rise)).unwrap().is_alarm(), "{time}");
    }
    assert!(background_error(&adapter, &room) < 0.2);
    alarms_in(10, &mut adapter, &mut room);
    assert_watches(&mut adapter, &mut room);
}

#[test]
fn unseen_pixels_and_wild_values_do_not_wreck_it() {
    let (shipped, mut room, mut arena) = (Shipped::new(Location::Map), Thermal::new(2), Vec::new());
    let (mut adapter, mut random) = (shipped.adapter(&mut arena), Random::new(3));
    let wild = [f32::MAX, f32::MIN, f32::INFINITY, 1e9, -273.0, 6553.5];
    for time in 0..10_000 {
        let mut frame = room.frame();
        frame.iter_mut().filter(|_| random.chance(0.05)).for_each(|value| *value = f32::NAN);
        // A dead pixel, a stuck one, dropped frames, bad reads of a frame, and of a pixel.
        (frame[3], frame[4]) = (f32::NAN, 300.0);
        match time % 100 {
            0..3 => frame.fill(random.pick(&wild)),
            30..33 => frame.fill(f32::NAN),
            70 => frame[time / 100 % FRAME.len()] = random.pick(&wild),
            _ => {}
        }
        adapter.step(&frame).unwrap();
        adapter.learn();
        assert!(adapter.forecast().iter().chain(adapter.site()).all(|value| value.is_finite()));
        if adapter.stage() == Stage::Ready {
            break;
        }
    }
    assert_eq!(adapter.stage(), Stage::Ready);
    assert!(background_error(&adapter, &room) < 0.3);
    adapter.reset();
    let mut alarms = |rise| {
        let mut frame = room.with_hot_spot(rise);
        (frame[3], frame[4]) = (f32::NAN, 300.0);
        adapter.step(&frame).unwrap().is_alarm()
    };
    assert!((0..1000).filter(|_| alarms(0.0)).count() < 10);
    assert!(alarms(4.0));
}

#[test]
fn a_saved_site_goes_on_after_a_power_cycle_at_every_stage() {
    let (shipped, mut room) = (Shipped::new(Location::Map), Thermal::new(4));
    let (mut first, mut second) = (Vec::new(), Vec::new());
    let mut before = shipped.adapter(&mut first);
    for stage in STAGES {
        room.teach(&mut before, stage);
        alarms_in(20, &mut before, &mut room);
        // Unaligned, and followed by the rest of an erased flash page.
        let page = [&[0], before.save(), &[0xff; 99]].concat();
        assert_eq!(page.len(), Adapter::saved_len(&shipped.network) + 100);
        let mut after = shipped.adapter(&mut second);
        after.restore(&page[1..]).unwrap();
        before.reset();
        for frame in [room.frame(), room.with_hot_spot(4.0)].iter().cycle().take(12) {
            let frame = if stage == Stage::Ready { frame } else { &room.frame() };
            assert_eq!(after.step(frame), before.step(frame));
            assert_eq!(after.forecast(), before.forecast());
        }
        assert_eq!((after.stage(), after.save()), (stage, before.save()));
    }
}

#[test]
fn saving_does_not_disturb_the_stream() {
    let (shipped, mut room) = (Shipped::new(Location::Map), Thermal::new(5));
    let (mut first, mut second) = (Vec::new(), Vec::new());
    let mut both = [shipped.adapter(&mut first), shipped.adapter(&mut second)];
    for _ in 0..120 {
        let frame = room.frame();
        both[0].save();
        for adapter in &mut both {
            adapter.learn();
            adapter.step(&frame).unwrap();
        }
        assert_eq!(both[0].forecast(), both[1].forecast());
    }
}

/// Mends the CRC of a saved site.
fn seal(bytes: &mut [u8]) {
    let (body, crc) = bytes.split_last_chunk_mut().unwrap();
    *crc = Crc::<u32>::new(&CRC_32_ISO_HDLC).checksum(body).to_le_bytes();
}

#[test]
fn damaged_or_foreign_bytes_are_refused_and_change_nothing() {
    let (shipped, mut arena) = (Shipped::new(Location::Map), Vec::new());
    let mut adapter = shipped.adapter(&mut arena);
    Thermal::new(6).teach(&mut adapter, Stage::Ready);
    let good = adapter.save().to_vec();
    for at in (0..40).chain((40..good.len()).step_by(37)).chain([good.len() - 1]) {
        let mut flipped = good.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(adapter.restore(&flipped).is_err() && adapter.restore(&good[..at]).is_err());
    }
    // With a right CRC: the stage, the threshold, a site's parameter and the last noise.
    let end = good.len() - 4;
    for (at, value) in [(12, 1.0), (28, 0.0), (200, f32::NAN), (end - 4, -1.0_f32)] {
        let mut bytes = good.clone();
        bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
        seal(&mut bytes);
        assert!(adapter.restore(&bytes).unwrap_err().to_string().contains("out of range"));
    }
    assert_eq!(adapter.save(), good);

    let mut retrained = Shipped::new(Location::Map);
    retrained.weights[0] += 1.0;
    let refusal = retrained.adapter(&mut arena).restore(&good).unwrap_err();
    assert!(refusal.to_string().contains("another model"));
}

#[test]
fn any_saved_site_with_a_right_crc_is_refused_or_runs() {
    let (shipped, mut arena) = (Shipped::new(Location::Map), Vec::new());
    let mut adapter = shipped.adapter(&mut arena);
    Thermal::new(6).teach(&mut adapter, Stage::Ready);
    let good = adapter.save().to_vec();
    let word = prop_oneof![0..6_u32, any::<u32>(), (0..3_u32).prop_map(|less| u32::MAX - less)];
    let place = prop_oneof![3 => 3..8_usize, 1 => 0..good.len() / 4 - 1];
    for_all(200, vec((place, word), 1..4), |changes| {
        let (mut bytes, mut arena) = (good.clone(), Vec::new());
        changes.iter().for_each(|&(at, word)| bytes.as_chunks_mut().0[at] = word.to_le_bytes());
        seal(&mut bytes);
        let mut adapter = shipped.adapter(&mut arena);
        if adapter.restore(&bytes).is_ok() {
            for _ in 0..12 {
                adapter.step(&[21.0; FRAME.len()]).unwrap();
                adapter.learn();
                assert!(adapter.forecast().iter().all(|value| value.is_finite()));
            }
        }
    });
}

#[test]
fn the_default_model_of_32_by_24_frames_runs_and_adapts_in_192_kb() {
    let frame = Shape::new(24, 32, 1);
    for loss in [Loss::Mse, Loss::Bce] {
        let architecture = Architecture::Warp(Warp::for_frame(frame));
        let network =
            Spec { architecture, frame, location: Location::Map, loss }.network().unwrap();
        let bytes = 4 * Adapter::arena_len(&network, Room::Least) + size_of::<Adapter>();
        assert!(bytes <= 192_000, "{bytes}");
    }
    let shipped = Shipped::new(Location::Map);
    let mut short = vec![0.0; Adapter::arena_len(&shipped.network, Room::Least) - 1];
    assert!(Adapter::new(shipped.model(), SCHEDULE, &mut short).is_err());
}
