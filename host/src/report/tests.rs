use std::process::Command;

use super::*;
use crate::clips::{ClipSource, Split};
use crate::eval::{Backgrounds, Task, evaluate};
use crate::frames::Frames;
use crate::scenes::{Room, Scene, SceneOptions};

const NAME: &str = "<img src=x onerror=\"alert(1)\"></title></svg> & café.mp4";

/// Every part of the page, with markup in every string. The forecast is the last frame, faded.
fn full_report() -> Report {
    let scene = Scene::named("balls", &SceneOptions::default()).unwrap().unwrap();
    let (shape, mask, context) = (scene.shape(), scene.mask(), scene.context());
    let fade = |_: usize, clip: &[f32], forecasts: &mut [f32]| {
        for (forecast, value) in forecasts.iter_mut().zip(clip) {
            *forecast = 0.02 + 0.7 * value.max(0.0);
        }
    };
    let task = Task {
        source: &scene,
        split: Split::Test,
        clips: 8,
        context,
        mask: mask.as_deref(),
        data_range: 1.0,
        bce: Some([0.0, 1.0]),
        backgrounds: &Backgrounds::new(vec![vec![0.02; shape.len()]]),
    };
    let blank = |frames: usize| Frames { shape, values: vec![0.0; frames * shape.len()] };
    let (mut truth, mut forecast) = (blank(10), blank(9));
    scene.fill(Split::Test, 0, &mut truth.values);
    fade(0, &truth.values, &mut forecast.values);

    let grey = Palette::Natural { low: 0.0, high: 1.0 };
    let still = |frames: &Frames| Picture::of(frames.frame(0), frames.shape, grey);
    let wave = |len: usize| (0..len).map(|at| (at as f32 * 0.37).sin());
    let scores: Vec<f32> =
        wave(3000).zip(0..).map(|(v, at)| v + if at % 900 == 500 { 9.0 } else { 2.0 }).collect();
    let moment = |frame| {
        let (expected, seen) = (still(&forecast), still(&truth).marked([40, 40], 6));
        Moment { frame, score: scores[frame], expected, seen }
    };
    let moments = peaks(&scores, 3, 10).into_iter().map(moment).collect();
    let loss = Line::new(NAME, (1..200).map(|step| (step.into(), 80.0 + 2500.0 / f64::from(step))));
    Report {
        title: NAME.into(),
        subtitle: NAME.into(),
        facts: vec![
            Facts::new(NAME).with(NAME, NAME),
            Facts::new("Model").with("Parameters", 1000),
        ],
        loss: Some(Plot { x_label: "step".into(), y_label: "BCE".into(), lines: vec![loss] }),
        evaluation: Some(evaluate(&task, || fade).unwrap()),
        location_maps: vec![LocationMap {
            name: NAME.into(),
            shape: Shape::new(6, 6, 24),
            values: wave(6 * 6 * 24).collect(),
            reference: Some((NAME.into(), still(&Room::new(0).picture()))),
        }],
        surprise: Some(Surprise { first_frame: 0, scores, threshold: 5.0, moments }),
        examples: vec![Comparison { truth, forecast, context, mask, range: [0.0, 1.0] }],
    }
}

fn assert_whole_and_inert(html: &str) {
    assert_eq!(html.matches("<svg").count(), 3);
    assert_eq!(html.matches("</svg>").count(), 3);
    assert_eq!(html.matches("<img").count(), 10);
    assert_eq!(html.matches("src=\"data:image/").count(), 10);
    assert_eq!(html.matches("café.mp4").count(), 9);
}

#[test]
fn the_page_holds_its_pictures_and_names_stay_text() {
    assert_whole_and_inert(&full_report().html().unwrap());
}

#[test]
fn empty_parts_are_left_out() {
    assert!(!Report::default().html().unwrap().contains("<section"));
}

#[test]
fn one_event_gives_one_peak() {
    assert_eq!(peaks(&[f32::NAN, 1.0, 8.0, 9.0, 7.0, 0.0, 2.0], 5, 1), [3, 6, 1]);
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_reads_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("report.html");
    full_report().write(&page).unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    // Chromium refuses to start as root with its sandbox on.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&page.metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let dom =
        String::from_utf8(chromium.arg("--dump-dom").arg(&page).output().unwrap().stdout).unwrap();
    assert_whole_and_inert(&dom);
    assert!(dom.contains("<h1>&lt;img src=x onerror=\"alert(1)\"&gt;&lt;/title&gt;"));
}
