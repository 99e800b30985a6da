//! Surprise, alarms and events.

use locdep_core::{
    Alarm, Architecture, Levels, Location, Loss, Model, Parameters, Residual, Room, Shape, Spec,
    Status, Stream, Surprise, Tally, Warp, Watcher,
};
use locdep_tests::random::Random;
use locdep_tests::site::{FRAME, Shipped, Thermal};

/// A letter for each verdict on `scores`, at a threshold of 10. NaN is an unseen frame.
fn verdicts(alarm: &mut Alarm, scores: &[f32]) -> String {
    let verdict = |&score: &f32| {
        let surprise = (!score.is_nan()).then_some(Surprise { score, x: 0, y: 0 });
        match alarm.update(surprise, 10.0).status {
            Status::Calibrating => 'c',
            Status::WarmingUp => 'w',
            Status::Unseen => '?',
            Status::Normal => '.',
            Status::Alarm => 'A',
        }
    };
    scores.iter().map(verdict).collect()
}

#[test]
fn no_alarm_fires_while_the_state_warms_up() {
    let (alarm, nan) = (&mut Alarm::new(3), f32::NAN);
    assert_eq!(verdicts(alarm, &[99.0; 4]), "wwwA");
    assert_eq!(verdicts(alarm, &[nan, 99.0, 99.0]), "?wA");
    assert_eq!(verdicts(alarm, &[nan, nan, nan, nan, 99.0, 99.0, 99.0, 99.0]), "????wwwA");
    alarm.reset();
    assert_eq!(verdicts(alarm, &[99.0; 4]), "wwwA");
}

#[test]
fn an_alarm_stays_on_a_little_below_the_threshold() {
    let scores = [0.0, 9.0, 11.0, 9.0, 8.5, 7.0, 9.0];
    assert_eq!(verdicts(&mut Alarm::new(1), &scores), "w.AAA..");
}

#[test]
fn alarms_close_together_are_one_event() {
    let (alarm, mut scores) = (&mut Alarm::new(1), [1.0; 20]);
    (scores[2], scores[7], scores[13]) = (11.0, 30.0, 12.0);
    verdicts(alarm, &scores);
    let events = std::iter::from_fn(|| alarm.take_event());
    let events: Vec<_> = events.map(|event| (event.first, event.last, event.peak.score)).collect();
    assert_eq!(events, [(2, 7, 30.0), (13, 13, 12.0)]);
}

#[test]
fn sensitivity_divides_the_threshold() {
    let alarm = &mut Alarm::new(1);
    alarm.set_sensitivity(2.0).unwrap();
    for bad in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert!(alarm.set_sensitivity(bad).is_err());
    }
    assert_eq!(verdicts(alarm, &[0.0, 4.9, 5.1]), "w.A");
}

#[test]
fn the_worst_patch_is_judged_by_its_own_noise_and_seen_pixels() {
    let mut shipped = Shipped::new(Location::None);
    let at = |x: usize, y: usize| y * FRAME.width + x;
    shipped.constants[2 + at(11, 0)] = 1.0;
    let (mut frame, mut noise) = ([20.0; FRAME.len()], [0.5; FRAME.len()]);
    (frame[at(0, 0)], noise[at(0, 0)]) = (30.0, 5.0);
    (frame[at(11, 0)], frame[at(3, 3)], frame[at(3, 4)]) = (99.0, f32::NAN, f32::INFINITY);
    (frame[at(7, 5)], frame[at(8, 5)]) = (22.0, 18.5);
    let surprise = |frame: &[f32]| {
        Residual::new(&shipped.model(), frame, &[20.0; FRAME.len()]).unwrap().surprise(&noise)
    };
    // Errors of 4 and 3 times the noise, among nine pixels.
    assert_eq!(surprise(&frame), Some(Surprise { score: 5.0 / 3.0, x: 7, y: 5 }));
    assert_eq!(surprise(&[f32::NAN; FRAME.len()]), None);
    assert!(surprise(&[f32::MAX; FRAME.len()]).unwrap().score.is_finite());
}

#[test]
fn a_probability_is_judged_by_how_sure_it_is() {
    let (frame, loss) = (Shape::new(8, 8, 1), Loss::Bce);
    let architecture = Architecture::Warp(Warp::for_frame(frame));
    let network = Spec { architecture, frame, location: Location::None, loss }.network().unwrap();
    let (weights, mut constants) = (&vec![0.0; network.weights_len()], [0.0; 66]);
    constants[1] = 255.0;
    let model = Model::new(&network, Parameters { weights, site: &[], constants: &constants });
    let model = model.unwrap();
    let score = |forecast: f32, seen: f32, noise: f32| {
        let (frame, forecast) = ([seen; 64], [forecast; 64]);
        Residual::new(&model, &frame, &forecast).unwrap().surprise(&[noise; 64]).unwrap().score
    };
    assert_eq!(score(0.0, 100.0, 4.0), 25.0);
    assert!(score(128.0, 228.0, 4.0) < 25.0 / 3.0);
    // A thing that is missing is a surprise however busy its place is.
    assert_eq!(score(255.0, 155.0, 4.0), score(255.0, 155.0, 400.0));
    assert!(score(128.0, 28.0, 4.0) < score(255.0, 155.0, 4.0) / 3.0);
}

#[test]
fn few_normal_scores_pass_the_threshold_and_some_wild_ones_hardly_move_it() {
    let (mut random, mut tally) = (Random::new(0), Tally::default());
    (0..2000).for_each(|_| tally.add(2.0 - random.within(1e-9..1.0).ln()));
    let threshold = tally.threshold();
    let passing = (2.0 - threshold).exp();
    assert!((0.0003..0.005).contains(&passing), "{passing}");
    (0..3).for_each(|_| tally.add(1e6));
    assert!(tally.threshold() < 1.3 * threshold);
}

#[test]
fn a_watcher_finds_a_hot_spot_and_refuses_unusable_levels() {
    let (shipped, mut room) = (Shipped::new(Location::None), Thermal::new(0));
    let mut arena = vec![0.0; shipped.network.arena_len(Room::Least)];
    for (noise, threshold) in [(0.0, 2.0), (f32::NAN, 2.0), (1.0, f32::INFINITY), (1.0, -1.0)] {
        let stream = Stream::new(shipped.model(), &mut arena).unwrap();
        let levels = Levels { noise: &[noise; FRAME.len()], threshold };
        assert!(Watcher::new(stream, levels, 2).is_err());
    }
    let stream = Stream::new(shipped.model(), &mut arena).unwrap();
    let levels = Levels { noise: &[1.0; FRAME.len()], threshold: 2.5 };
    let mut watcher = Watcher::new(stream, levels, 2).unwrap();
    assert!((0..50).all(|_| !watcher.step(&room.frame()).unwrap().is_alarm()));
    assert!(watcher.step(&[0.0; 5]).is_err());
    let reading = watcher.step(&room.with_hot_spot(12.0)).unwrap();
    let Surprise { x, y, .. } = reading.surprise.unwrap();
    assert!(reading.is_alarm() && x.abs_diff(7) <= 1 && y.abs_diff(5) <= 1);
}
