//! Adam, clipping, the accumulation of gradients, and the gradient checker.

use locdep_core::{
    Adam, Architecture, Clip, Gradients, Keep, Location, Loss, Model, Scoring, Shape, Spec, Tape,
    Vln, clip_factor, squared_norm,
};
use locdep_tests::compare::{assert_close, norm, widen};
use locdep_tests::random::{self, Random, for_all};
use locdep_tests::trial::{Setup, Trial, poisoned};
use proptest::prelude::*;

fn clip(frames: &[f32]) -> Clip<'_> {
    Clip { frames, shown: 3, scoring: Scoring::CAUSAL, start: None }
}

#[test]
fn adam_follows_kingma_and_ba() {
    let cases = (1..70_usize, 0.5..0.95_f32, 0.9..0.999_f32, 0.1..2_f32, any::<u64>());
    for_all(32, cases, |(len, beta1, beta2, factor, seed)| {
        let random = &mut Random::new(seed);
        let adam = Adam { rate: 0.01, beta1, beta2, epsilon: 1e-3 };
        let [rate, beta1, beta2, epsilon] = [adam.rate, beta1, beta2, adam.epsilon].map(f64::from);
        let (mut got, mut moments) = (random.floats(len, 1.0), vec![0.0; 2 * len]);
        let (mut wanted, mut m, mut v) = (widen(&got), vec![0.0; len], vec![0.0; len]);
        for t in 1..=40 {
            let mut gradient = random.floats(len, 0.1);
            gradient[0] = 0.0;
            adam.update(t as u32, &mut got, (&gradient, factor), &mut moments).unwrap();
            for (i, gradient) in gradient.into_iter().enumerate() {
                let g = f64::from(gradient) * f64::from(factor);
                m[i] = beta1 * m[i] + (1.0 - beta1) * g;
                v[i] = beta2 * v[i] + (1.0 - beta2) * g * g;
                let (m, v) = (m[i] / (1.0 - beta1.powi(t)), v[i] / (1.0 - beta2.powi(t)));
                wanted[i] -= rate * m / (v.sqrt() + epsilon);
            }
            assert_close(format_args!("update {t}"), &got, &wanted, 5e-6);
        }
    });
}

#[test]
fn clipping_limits_the_norm_and_refuses_what_is_not_finite() {
    for_all(64, (1..100_usize, 0.1..8_f32, any::<u64>()), |(len, limit, seed)| {
        let random = &mut Random::new(seed);
        let mut gradient = random.floats(len, 1.0);
        let factor = clip_factor(squared_norm(&gradient), limit).unwrap();
        let wanted = (f64::from(limit) / norm(&widen(&gradient))).min(1.0);
        assert_close("the factor", &[factor], &[wanted], 1e-6);
        gradient[seed as usize % len] = random.pick(&[f32::NAN, f32::NEG_INFINITY, 1e30]);
        assert_eq!(clip_factor(squared_norm(&gradient), limit), None);
    });
}

#[test]
fn a_used_tape_of_spare_length_adds_the_same_gradients() {
    for_all(48, (random::spec(), any::<u64>()), |(spec, seed)| {
        let (random, setup) = (&mut Random::new(seed), Setup::fastest());
        let trial = Trial::new(spec.network().unwrap(), random);
        let recordings = [6, 4].map(|count| trial.frames(count, random));
        let clips = [clip(&recordings[0]), clip(&recordings[1])];
        let size =
            trial.tape_size(&clips[0], setup, random.pick(&[Keep::Everything, Keep::States]));
        let mut memory = poisoned(size.len(&trial.network));
        let (mut tape, mut sum) = (Tape::new(size, &mut memory), vec![0.0; trial.weights.len()]);
        let [first, second] = clips.map(|clip| {
            let mut gradients = Gradients { weights: Some(&mut sum), location: None };
            tape.backpropagate(&trial.model(setup), &clip, &mut gradients).unwrap();
            widen(&trial.learn(&clip, setup, Keep::Everything).weights)
        });
        let wanted: Vec<_> = first.iter().zip(second).map(|(a, b)| a + b).collect();
        assert_close("the sum", &sum, &wanted, 1e-5);
    });
}

/// The checker's verdict, and how many tensors it reported.
fn check(trial: &Trial, model: &Model, frames: &[f32]) -> (f32, usize) {
    let size = trial.tape_size(&clip(frames), Setup::fastest(), Keep::Everything);
    let (mut memory, mut count) = (poisoned(size.len(&trial.network)), 0);
    let mut scratch = poisoned(trial.network.gradient_check_len());
    let mut tape = Tape::new(size, &mut memory);
    (tape.check_gradients(model, &clip(frames), &mut scratch, |_, _| count += 1).unwrap(), count)
}

#[test]
fn the_checker_passes_sound_gradients() {
    for_all(24, (random::spec(), any::<u64>()), |(spec, seed)| {
        let random = &mut Random::new(seed);
        let trial = Trial::new(spec.network().unwrap(), random);
        // As its documentation advises, a second clip rules out a kink.
        let [(first, count), (second, _)] =
            [0; 2].map(|_| check(&trial, &trial.model(Setup::fastest()), &trial.frames(4, random)));
        let worst = first.min(second);
        assert!(worst < 0.05, "{worst}");
        assert_eq!(
            count + usize::from(trial.network.has_background()),
            trial.network.tensors().count()
        );
    });
}

#[test]
fn the_checker_notices_stale_prepared_weights() {
    let random = &mut Random::new(0);
    let spec = Spec {
        architecture: Architecture::Vln(Vln { levels: 1, width: 8 }),
        frame: Shape::new(6, 6, 1),
        location: Location::Ldc,
        loss: Loss::Bce,
    };
    let trial = Trial::new(spec.network().unwrap(), random);
    let older: Vec<_> = trial.weights.iter().map(|weight| 0.9 * weight).collect();
    let mut stale = poisoned(trial.network.prepared_len());
    trial.network.prepare(&older, &mut stale).unwrap();
    let model = trial.model(Setup::fastest()).with_prepared(&stale).unwrap();
    assert!(check(&trial, &model, &trial.frames(4, random)).0 > 0.1);
}
