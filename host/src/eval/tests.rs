use locdep_core::Shape;

use super::*;
use crate::scenes::{Scene, SceneOptions};

const NAN: f32 = f32::NAN;

/// Clips of four frames of two pixels. Each is a site of its own.
struct Listed(Vec<[[f32; 2]; 4]>);

impl ClipSource for Listed {
    fn shape(&self) -> Shape {
        Shape::new(1, 2, 1)
    }

    fn frames(&self) -> usize {
        4
    }

    fn count(&self, _: Split) -> Option<usize> {
        Some(self.0.len())
    }

    fn fill(&self, _: Split, index: u64, clip: &mut [f32]) -> usize {
        clip.copy_from_slice(self.0[index as usize].as_flattened());
        index as usize
    }
}

fn task<'a>(source: &'a dyn ClipSource, backgrounds: &'a Backgrounds) -> Task<'a> {
    let split = Split::Test;
    Task {
        source,
        split,
        clips: 40,
        context: 2,
        mask: None,
        data_range: 10.0,
        bce: None,
        backgrounds,
    }
}

fn constant(value: f32) -> impl FnMut(usize, &[f32], &mut [f32]) {
    move |_, _, forecasts| forecasts.fill(value)
}

fn mse_by_frame(scores: &Scores) -> Vec<f64> {
    scores.by_frame.iter().map(|frame| frame.mse).collect()
}

#[test]
fn errors_are_means_over_seen_pixels_after_the_context() {
    let source = Listed(vec![[[1.0, 1.0], [9.0, NAN], [4.0, 6.0], [5.0, NAN]]]);
    let backgrounds = Backgrounds::new(vec![vec![2.0, NAN]]);
    let found = evaluate(&task(&source, &backgrounds), || constant(5.0)).unwrap();
    assert_eq!(mse_by_frame(&found.model), [16.0, 1.0, 0.0]);
    assert_eq!((found.model.mse, found.model.mae), (2.0 / 3.0, 2.0 / 3.0));
    assert_eq!(found.model.by_frame[1].psnr, 20.0);
    // Copy-last holds [9, 1], the background is [2, 2], and the best average is the mean, [5, 1].
    let baselines: Vec<_> = found.baselines.iter().map(|b| mse_by_frame(&b.scores)).collect();
    assert_eq!(baselines, [[64.0, 25.0, 16.0], [49.0, 10.0, 9.0], [64.0, 13.0, 0.0]]);
    assert!(found.model_wins() && found.verdict().contains("beats every baseline"));

    let json = serde_json::to_value(&found).unwrap();
    assert_eq!(json["mse"], 2.0 / 3.0);
    assert_eq!(json["by_frame"][2]["horizon"], 2);
    assert!(json.get("bce").is_none());

    let poor = evaluate(&task(&source, &backgrounds), || constant(8.0)).unwrap();
    assert!(!poor.model_wins());
    let text = poor.to_string();
    assert!(
        text.ends_with("loses to the running average baseline: MSE 9.667 against 8.667."),
        "{text}"
    );
}

#[test]
fn nobody_sees_behind_the_mask_or_past_the_context() {
    let source = Listed(vec![[[1.0, 7.0]; 4]]);
    let backgrounds = Backgrounds::new(vec![vec![0.0, 3.0]]);
    let task = Task { mask: Some(&[false, true]), ..task(&source, &backgrounds) };
    let spy = |_: usize, clip: &[f32], forecasts: &mut [f32]| {
        let seen: Vec<_> = (0..clip.len()).filter(|&at| !clip[at].is_nan()).collect();
        assert_eq!(seen, [0, 2]);
        forecasts.fill(0.0);
    };
    let found = evaluate(&task, || spy).unwrap();
    assert_eq!(found.baselines.iter().map(|b| b.scores.mse).collect::<Vec<_>>(), [8.0, 8.5, 8.0]);
}

#[test]
fn bce_is_a_sum_over_pixels_and_a_mean_of_all_frames() {
    let source = Listed(vec![[[0.0; 2]; 4], [[0.0; 2], [1.0, 0.5], [0.0; 2], [0.0; 2]]]);
    let backgrounds = Backgrounds::mean_frames(&source, 2);
    assert_eq!(backgrounds.frame(1), [1.0 / 3.0, 0.5 / 3.0]);
    let task = Task { bce: Some([0.0, 1.0]), ..task(&source, &backgrounds) };
    let scores = task.score(|| constant(0.25)).unwrap();
    let (black, white) = (-0.75_f64.ln(), -0.25_f64.ln());
    let clips = [2.0 * black, (4.5 * black + 1.5 * white) / 3.0];
    assert!((scores.bce.unwrap() - (clips[0] + clips[1]) / 2.0).abs() < 1e-12);
    assert!((scores.bce_standard_error.unwrap() - (clips[1] - clips[0]) / 2.0).abs() < 1e-12);
    assert!((bce(&[1.0; 100], &[0.0; 100]) + 100.0 * 1e-7_f64.ln()).abs() < 1e-5);
}

#[test]
fn fewer_clips_are_taken_from_the_whole_split() {
    let source = Listed((0..6).map(|clip| [[clip as f32; 2]; 4]).collect());
    let backgrounds = Backgrounds::mean_frames(&source, 6);
    let scores = Task { clips: 3, ..task(&source, &backgrounds) }.score(|| constant(0.0)).unwrap();
    assert_eq!(scores.mae, (0.0 + 2.0 + 4.0) / 3.0);
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let options = SceneOptions { rooms: 2, ..SceneOptions::default() };
    let scene = Scene::named("rooms", &options).unwrap().unwrap();
    let backgrounds = Backgrounds::mean_frames(&scene, 2);
    let task = Task { bce: Some([0.0, 1.0]), ..task(&scene, &backgrounds) };
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| evaluate(&task, || constant(0.1)).unwrap())
    });
    assert_eq!(one, five);
    assert!(one.verdict().contains("loses to the mean frame"));
}

#[test]
fn what_cannot_be_scored_is_refused_with_the_cause() {
    let source = Listed(vec![[[1.0; 2]; 4]]);
    let unseen = Listed(vec![[[1.0; 2], [1.0; 2], [NAN; 2], [NAN; 2]]]);
    let backgrounds = Backgrounds::mean_frames(&source, 1);
    let good = task(&source, &backgrounds);
    for (task, forecast, cause) in [
        (good, NAN, "frame 1 of clip 0 is not finite"),
        (Task { context: 4, ..good }, 0.0, "context of 4"),
        (Task { context: 0, ..good }, 0.0, "context of 0"),
        (Task { clips: 0, ..good }, 0.0, "no clips"),
        (Task { data_range: 0.0, ..good }, 0.0, "range"),
        (Task { mask: Some(&[true]), ..good }, 0.0, "mask"),
        (Task { source: &unseen, ..good }, 0.0, "unseen"),
    ] {
        let message = evaluate(&task, || constant(forecast)).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn numbers_keep_four_digits() {
    let shown = [0.0, 0.012346, 58.454, -503.0, 12345.6, 1.5e-7, f64::NAN].map(significant);
    assert_eq!(shown, ["0", "0.01235", "58.45", "-503.0", "12346", "1.500e-7", "-"]);
}
