use super::*;

fn open(name: &str, mnist: Option<PathBuf>) -> Scene {
    Scene::named(name, &SceneOptions { mnist, ..SceneOptions::default() }).unwrap().unwrap()
}

fn clip(scene: &Scene, split: Split, index: u64) -> Vec<f32> {
    let mut clip = vec![f32::NAN; scene.frames() * scene.shape().len()];
    scene.fill(split, index, &mut clip);
    clip
}

/// The BCE of a perfect forecast and of the mean frame: both are entropies.
fn assert_scores(scene: &Scene, clips: u64, expected: [f64; 2], tolerance: f64) {
    let entropy =
        |p: f64| if p > 0.0 && p < 1.0 { -p * p.ln() - (1.0 - p) * (1.0 - p).ln() } else { 0.0 };
    let len = scene.shape().len();
    let frames = (clips as usize * (scene.frames() - 1)) as f64;
    let (mut perfect, mut mean) = (0.0, vec![0.0; len]);
    for index in 0..clips {
        for frame in clip(scene, Split::Test, index).chunks(len).skip(1) {
            for (mean, &value) in mean.iter_mut().zip(frame).filter(|(_, value)| **value != 0.0) {
                *mean += f64::from(value) / frames;
                perfect += entropy(value.into()) / frames;
            }
        }
    }
    let found = [perfect, mean.into_iter().map(entropy).sum()];
    println!("{}: perfect and mean frame score {found:.2?}", scene.name());
    for (found, expected) in found.into_iter().zip(expected) {
        assert!((found / expected - 1.0).abs() < tolerance, "{found} is not {expected}");
    }
}

#[test]
fn balls_scores_as_published() {
    // The authors log 58.41 to 58.46; an independent NumPy generator gives 506.3 on 10,000 clips.
    assert_scores(&open("balls", None), 10_000, [58.45, 506.3], 0.002);
}

#[test]
#[ignore = "needs MNIST in LOCDEP_MNIST"]
fn digits_scores_as_published() {
    let folder = std::env::var_os("LOCDEP_MNIST").expect("LOCDEP_MNIST is not set");
    assert_scores(&open("digits", Some(folder.into())), 10_000, [46.0, 371.0], 0.02);
}

#[test]
fn bars_are_where_the_authors_put_them() {
    let mnist = mnist::tests::stand_in();
    let balls: Vec<_> = (9..=72).step_by(9).collect();
    for (name, starts, width) in [("balls", &balls[..], 3), ("digits", &[3, 19, 35, 51], 4)] {
        let scene = open(name, Some(mnist.path().into()));
        let (mask, side) = (scene.mask().unwrap(), scene.shape().width);
        let lines: Vec<_> = starts.iter().flat_map(|&start| start..start + width).collect();
        for (at, hidden) in mask.into_iter().enumerate() {
            assert_eq!(hidden, lines.contains(&(at / side)) || lines.contains(&(at % side)));
        }
    }
}

#[test]
fn clips_repeat_and_hold_no_tiny_values() {
    let mnist = mnist::tests::stand_in();
    for name in Scene::NAMES {
        let scene = open(name, Some(mnist.path().into()));
        assert_eq!(scene.name(), name);
        for index in 0..50 {
            let values = clip(&scene, Split::Test, index);
            assert!(values.iter().all(|value| *value == 0.0 || (1e-7..=1.0).contains(value)));
            assert!(values.chunks(scene.shape().len()).all(|frame| frame.contains(&1.0)));
            assert!(values == clip(&scene, Split::Test, index));
            assert!(values != clip(&scene, Split::Train { seed: 0 }, index));
        }
    }
}

#[test]
fn splits_share_no_digits_and_digits_stay_whole() {
    let mnist = mnist::tests::stand_in();
    for (name, inked, arena) in [("digits", 72..=72, 10..54), ("moving-mnist", 72..=144, 8..56)] {
        let scene = open(name, Some(mnist.path().into()));
        let splits =
            [(Split::Train { seed: 1 }, 0.2), (Split::Validation, 0.4), (Split::Test, 1.0)];
        for (index, (split, shade)) in (0..90).zip(splits.into_iter().cycle()) {
            for frame in clip(&scene, split, index).chunks(64 * 64) {
                let ink: Vec<_> = (0..frame.len()).filter(|&at| frame[at] != 0.0).collect();
                assert!(inked.contains(&ink.len()));
                assert!(ink.iter().all(|&at| frame[at] == shade));
                assert!(
                    ink.iter().all(|at| arena.contains(&(at / 64)) && arena.contains(&(at % 64)))
                );
            }
        }
    }
}

#[test]
fn each_room_is_a_site() {
    let rooms = |layout, rooms| Scene::named("rooms", &SceneOptions { mnist: None, layout, rooms });
    let scene = rooms(7, 2).unwrap().unwrap();
    assert_eq!(scene.site_names(), ["room-7", "room-8"]);
    let mut values = clip(&scene, Split::Test, 0);
    assert_eq!(scene.fill(Split::Test, 3, &mut values), 1);
    assert!(values == Room::new(8).recording(Split::Test, 3, 10).values);
    assert!(rooms(0, 0).is_err() && rooms(0, u64::MAX).is_err() && rooms(u64::MAX, 2).is_err());
    assert_eq!(open("balls", None).site_names(), ["balls"]);
    assert!(Scene::named("clip.npy", &SceneOptions::default()).unwrap().is_none());
}
