//! Results in tables, sentences and loss curves.

use std::iter::once;

use super::experiments::{Design, MODES, Run, Table};
use super::results::{Outcome, Results};
use crate::report::{Line, Plot};

/// How much less than `plain` a `score` is, in percent.
fn gain(score: f64, plain: f64) -> f64 {
    100.0 * (1.0 - score / plain)
}

impl Results {
    /// A heading row, then a row for each finished run.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let scores: &[&str] = match self.table {
            Table::Digits => &["BCE"],
            Table::Balls => &["Causal BCE", "BCE as in the paper"],
        };
        let rest = ["Gain", "Paper", "Its gain", "Parameters", "Paper's", "Clips", "Minutes"];
        let heading = [&["Model"], scores, &rest].concat().into_iter().map(str::to_owned).collect();
        once(heading).chain(self.finished.iter().map(|(run, of)| self.row(*run, of))).collect()
    }

    fn row(&self, run: Run, outcome: &Outcome) -> Vec<String> {
        let published = self.table.published();
        let mode = MODES.iter().position(|&mode| Run::paper(self.table, mode) == run);
        let theirs = mode.map(|mode| published[mode]);
        let percent = |gain: f64| format!("{gain:.1}%");
        let mut cells = vec![Some(run.name()), Some(outcome.bce.to_string())];
        if self.table == Table::Balls {
            cells.push(outcome.bce_paper.map(|score| score.to_string()));
        }
        cells.extend([
            self.gain(run).map(percent),
            theirs.map(|(score, _)| score.to_string()),
            mode.filter(|&mode| mode > 0)
                .map(|mode| percent(gain(published[mode].0, published[0].0))),
            Some(outcome.parameters.to_string()),
            theirs.map(|(_, thousands)| format!("{thousands}K")),
            Some(outcome.clips.to_string()),
            Some(format!("{:.1}", outcome.seconds / 60.0)),
        ]);
        cells.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// Over the paper's model without location, at the same seed, by a score that both have.
    fn gain(&self, run: Run) -> Option<f64> {
        let plain = Run { design: Design::Paper, location: MODES[0], ..run };
        let (ours, plain) = (self.outcome(run)?, self.outcome(plain).filter(|_| plain != run)?);
        let (ours, plain) = ours.bce_paper.zip(plain.bce_paper).unwrap_or((ours.bce, plain.bce));
        Some(gain(ours.mean, plain.mean))
    }

    /// What the columns mean.
    pub fn legend(&self) -> String {
        let exception = match self.table {
            Table::Digits => "",
            Table::Balls => {
                " The paper scores frames 1 and 2 as reconstructions, with the frame in view; gains \
                 use that score, except for warp, which makes none. pgp trains on that score, so its \
                 causal forecast of frame 1 is untrained, and can be wild."
            }
        };
        format!(
            "BCE is in nats a frame, ± one standard error over {} test clips. Gain is how far it lies \
             below that of the paper's model without location, at the same seed.{exception} \
             Minutes are of training, at batch {}.",
            self.plan.test_clips, self.plan.batch
        )
    }

    /// Whether the paper's claim holds, once all four modes are finished.
    pub fn finding(&self) -> Option<String> {
        let score = |mode| Some(self.outcome(Run::paper(self.table, mode))?.headline());
        let (plain, mut losers, mut narrow) = (score(MODES[0])?, Vec::new(), Vec::new());
        for &mode in &MODES[1..] {
            let ours = score(mode)?;
            let errors = ours.standard_error.zip(plain.standard_error);
            match plain.mean - ours.mean {
                ..=0.0 => losers.push(mode.name()),
                lead if errors.is_none_or(|(a, b)| lead < 2.0 * a.hypot(b)) => {
                    narrow.push(mode.name());
                }
                _ => {}
            }
        }
        let mut claim = match &losers[..] {
            [] => "Every location mode scores better than none, as in the paper.".to_owned(),
            some => format!("Unlike in the paper, none is not beaten by {}.", some.join(" or ")),
        };
        if !narrow.is_empty() {
            claim += &format!(" The lead is under two standard errors for {}.", narrow.join(", "));
        }
        let best = self.best(&MODES[1..])?;
        let again = self.gain(Run { seed: 1, ..best });
        Some(format!(
            "{claim} The best on validation clips is {}, with a gain of {:.1}%{}.",
            best.location.name(),
            self.gain(best)?,
            again.map_or(String::new(), |gain| format!(", and {gain:.1}% at the second seed"))
        ))
    }

    /// The training loss at the first seed. Every training clip is new, so it is also held out.
    pub fn loss_plot(&self) -> Plot {
        let lines = self.finished.iter().filter(|(run, _)| run.seed == 0).map(|(run, outcome)| {
            let samples = outcome.history.iter();
            let points = samples.filter_map(|at| Some((at.clips as f64, at.training?.into())));
            Line { dashed: run.design != Design::Paper, ..Line::new(run.name(), points) }
        });
        let y_label = "training BCE, nats a frame".to_owned();
        let x_label = "clips seen; early ones are shorter, and so easier".to_owned();
        Plot { x_label, y_label, lines: lines.collect() }
    }
}

#[cfg(test)]
mod tests {
    use locdep_core::Location;

    use super::*;
    use crate::reproduce::{Part, Score};

    #[test]
    fn gains_compare_like_with_like_and_validation_picks_the_best() {
        let table = Table::Balls;
        let score = |mean| Score { mean, standard_error: Some(1.0) };
        let outcome = |causal, paper: Option<f64>, validation| Outcome {
            parameters: 7,
            clips: 8,
            seconds: 90.0,
            bce: score(causal),
            bce_paper: paper.map(score),
            validation,
            history: Vec::new(),
        };
        let warp = Part::Warp.runs(table, Location::Ldc)[0];
        let modes = [(200.0, 0.0), (210.0, 3.0), (100.0, 2.0), (198.0, 1.0)].into_iter().zip(MODES);
        let finished = modes.map(|((paper, validation), mode)| {
            (Run::paper(table, mode), outcome(400.0, Some(paper), validation))
        });
        let plan = r#"{"clips": 8, "batch": 4, "test_clips": 9}"#;
        let results = Results {
            table,
            folder: Default::default(),
            plan: serde_json::from_str(plan).unwrap(),
            finished: finished.chain([(warp, outcome(100.0, None, 0.0))]).collect(),
        };
        let rows: Vec<_> = results.rows().iter().map(|row| row.join("|")).collect();
        assert_eq!(rows[3], "pgp-ldc|400.0 ± 1.0|100.0 ± 1.0|50.0%|139.4|47.8%|7|56K|8|1.5");
        assert_eq!(rows[5], "warp-map|100.0 ± 1.0||75.0%|||7||8|1.5");
        let finding = results.finding().unwrap();
        for part in ["not beaten by ai.", "errors for ldcai.", "is ldcai, with a gain of 1.0%."] {
            assert!(finding.contains(part), "{finding}");
        }
        assert_eq!(results.runs(Part::Seeds)[1].name(), "pgp-ldcai-seed1");
    }
}
