use locdep::footprint::Footprint;
use locdep::model::Forecaster;
use locdep_core::{Blob, BlobError, Design, Location, Room, Spec, Stored};
use locdep_tests::random::{for_all, spec};
use proptest::collection::vec;
use proptest::prelude::{Strategy, any, prop_oneof};

use super::*;

const HEADER_WORDS: usize = 20;

/// As words, for their alignment.
pub fn blob_of(model: &TrainedModel) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(&export(model).blob().unwrap())
}

pub fn bytes(words: &[u32]) -> &[u8] {
    bytemuck::cast_slice(words)
}

/// Mends the checksum with another implementation than the core's.
fn sealed(mut words: Vec<u32>) -> Vec<u32> {
    let last = words.len() - 1;
    words[last] = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(bytes(&words[..last]));
    words
}

#[test]
fn every_model_forecasts_from_its_blob_as_on_the_host() {
    for_all(64, spec(), |spec| {
        let (model, frames) = built_in(spec);
        let words = blob_of(&model);
        assert_eq!(sealed(words.clone()), words);
        let blob = Blob::parse(bytes(&words)).unwrap();
        assert_eq!(blob.design, Design::BuiltIn(spec));
        let network = spec.network().unwrap();
        let stored = Stored::new(&network, blob.floats).unwrap();
        assert_eq!(last_forecast(stored.model, &frames), expected(&model, &frames));
        let (levels, alarm) = (stored.levels.unwrap(), model.sites[0].alarm.as_ref().unwrap());
        assert_eq!((levels.noise, levels.threshold), (&alarm.noise[..], alarm.threshold));
        assert_eq!(stored.warm_up, 3);
        assert_eq!(
            size_of_val(blob.floats).next_multiple_of(16),
            Footprint::of(&network).flash_bytes
        );
    });
}

#[test]
fn a_fast_arena_gives_the_hosts_own_forecasts_at_any_alignment() {
    for_all(32, (spec(), 0..16_usize), |(spec, offset)| {
        let (model, frames) = built_in(spec);
        let (words, network) = (blob_of(&model), &model.network);
        let stored = Stored::new(network, Blob::parse(bytes(&words)).unwrap().floats).unwrap();
        let forecaster = Forecaster::new(&model).unwrap();
        let mut own = forecaster.arena().unwrap();
        let mut host = Stream::new(forecaster.at(&model.sites[0]).unwrap(), &mut own).unwrap();
        let mut arena = vec![f32::NAN; offset + Stored::fast_arena_len(network)];
        let mut stream = stored.stream(&mut arena[offset..]).unwrap();
        let mut arena = vec![f32::NAN; offset + Stored::fast_adapt_arena_len(network)];
        let mut adapter = stored.adapter(&mut arena[offset..]).unwrap();
        adapter.trust(stored.levels.unwrap()).unwrap();
        for frame in frames.chunks_exact(network.frame().len()) {
            assert_eq!(stream.step(frame).unwrap(), host.step(frame).unwrap());
            adapter.step(frame).unwrap();
            assert!(adapter.forecast().iter().all(|value| value.is_finite()));
        }
    });
}

#[test]
fn a_site_without_levels_streams_but_does_not_watch() {
    let (mut model, _) = built_in(SPEC);
    model.sites[0].alarm = None;
    let words = blob_of(&model);
    let stored = Stored::new(&model.network, Blob::parse(bytes(&words)).unwrap().floats).unwrap();
    let mut arena = vec![0.0; model.network.arena_len(Room::Least)];
    stored.stream(&mut arena).unwrap();
    assert!(stored.watcher(&mut arena).unwrap_err().to_string().contains("has none"));
}

#[test]
fn a_blob_for_another_network_is_refused_even_with_as_many_floats() {
    let [ldc, ldcai] = [Location::Ldc, Location::Ldcai].map(|location| Spec { location, ..SPEC });
    let words = blob_of(&built_in(ldc).0);
    Blob::parse_for(Design::BuiltIn(ldc), bytes(&words)).unwrap();
    assert_eq!(Blob::parse_for(Design::BuiltIn(ldcai), bytes(&words)), Err(BlobError::OtherDesign));

    let (model, _) = custom();
    let words = blob_of(&model);
    Blob::parse_for(Design::custom(&model.network), bytes(&words)).unwrap();
    let other = Design::custom(&SPEC.network().unwrap());
    assert_eq!(Blob::parse_for(other, bytes(&words)), Err(BlobError::OtherDesign));
}

#[test]
fn each_kind_of_damage_has_its_error() {
    let words = blob_of(&custom().0);
    let whole = bytes(&words);
    let changed = |index: usize, word| {
        let mut words = words.clone();
        words[index] = word;
        words
    };
    let error = |words: Vec<u32>| Blob::parse(bytes(&words)).unwrap_err();
    assert_eq!(error(vec![u32::MAX; 64]), BlobError::NotABlob);
    assert_eq!(error(changed(1, 2)), BlobError::Version(2));
    assert!(matches!(error(changed(2, u32::MAX)), BlobError::Short { .. }));
    assert_eq!(error(changed(HEADER_WORDS, 0)), BlobError::Damaged);
    assert_eq!(error(sealed(changed(HEADER_WORDS, f32::NAN.to_bits()))), BlobError::Invalid);
    assert_eq!(error(sealed(changed(4, 9))), BlobError::Invalid);

    let shifted: Vec<u32> = bytemuck::pod_collect_to_vec(&[&[0], whole].concat());
    assert_eq!(Blob::parse(&bytes(&shifted)[1..]), Err(BlobError::Misaligned));
    let in_erased_flash = [&words[..], &[u32::MAX; 9]].concat();
    assert_eq!(Blob::parse(bytes(&in_erased_flash)), Blob::parse(whole));
    for len in 0..whole.len() {
        assert!(matches!(Blob::parse(&whole[..len]), Err(BlobError::Short { .. })));
    }
    for bit in 0..32 * words.len() {
        error(changed(bit / 32, words[bit / 32] ^ 1 << (bit % 32)));
    }
}

/// The checksum is mended, or nothing would reach the wiring. `PROPTEST_CASES` runs it for longer.
#[test]
fn no_header_or_float_makes_loading_or_a_step_panic() {
    let word =
        prop_oneof![4 => 0..40_u32, 1 => any::<u32>(), 1 => (0..32).prop_map(|n| 1_u32 << n)];
    let place = prop_oneof![4 => 0..HEADER_WORDS, 1 => any::<usize>()];
    for_all(1000, (spec(), vec((place, word), 1..4)), |(spec, changes)| {
        let floats = vec![0.5; Stored::len(&spec.network().unwrap()).min(2000)];
        let mut written = Vec::<u8>::new();
        Blob { design: Design::BuiltIn(spec), floats: &floats, note: "{}" }
            .write(|part| written.extend(part));
        let mut words: Vec<u32> = bytemuck::pod_collect_to_vec(&written);
        let len = words.len();
        changes.into_iter().for_each(|(place, word)| words[place % len] = word);
        let words = sealed(words);
        let Ok(Blob { design: Design::BuiltIn(spec), floats, .. }) = Blob::parse(bytes(&words))
        else {
            return;
        };
        let Ok(network) = spec.network() else { return };
        // As many floats as the changed network takes, so that it runs too.
        if Stored::len(&network) < 100_000 && network.macs() < 2_000_000 {
            let floats: Vec<f32> =
                floats.iter().copied().cycle().take(Stored::len(&network)).collect();
            if let Ok(stored) = Stored::new(&network, &floats) {
                last_forecast(stored.model, &vec![0.5; network.frame().len()]);
            }
        }
    });
}
