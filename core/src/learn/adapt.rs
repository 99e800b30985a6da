//! Learning a site from its live stream, with the shared weights frozen.

use super::adapt_arena::{Layout, Parts, WINDOW};
use super::adapt_background;
use crate::{
    Adam, Alarm, Clip, Error, Gradients, Levels, Model, Network, NoiseMeter, Parameters, Reading,
    Residual, Room, Scoring, Status, Stream, Tally, Tape, clip_factor, squared_norm,
};

/// The first learning rate, which falls to zero in a straight line.
const RATE: f32 = 7e-3;
/// The greatest norm of a gradient.
const CLIP: f32 = 10.0;
/// Wild frames in quick succession that calibration leaves out.
const PATIENCE: u32 = 16;

/// How long each stage of calibration lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// Frames after a reset that are not scored: those shown in a training clip.
    pub warm_up: u32,
    /// Updates of the location parameters, one for each [`Adapter::learn`] that had work.
    pub updates: u32,
    /// Consecutive frames that an update learns from, 2 to 10. Its work grows with their square.
    pub window: u32,
    /// Frames that measure the noise; as many again set the threshold.
    pub frames: u32,
}

impl Schedule {
    /// The default lengths.
    pub const fn new(warm_up: u32) -> Self {
        Self { warm_up, updates: 1000, window: WINDOW as u32, frames: 2000 }
    }

    /// The most updates that `frames` frames after a reset can give.
    pub fn updates_in(&self, frames: u32) -> u32 {
        frames / self.window.max(1)
    }

    /// The frames at the start of a window that the model is shown, before it runs free.
    fn shown(&self) -> usize {
        self.warm_up.min(self.window / 2).max(1) as usize
    }
}

/// What an [`Adapter`] is learning. The stages come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// A first estimate of the empty scene, if the model has a background.
    Background,
    /// The location parameters, if it has any. Only [`Adapter::learn`] moves this stage on.
    Location,
    /// Each value's usual error.
    Noise,
    /// The alarm's threshold.
    Threshold,
    /// The site is learned: alarms are raised, and slow drift is followed.
    Ready,
}

/// The numbers that are saved with the site and the noise.
#[derive(Clone, Debug)]
pub(super) struct Progress {
    pub stage: Stage,
    /// Frames or updates in this stage.
    pub done: u32,
    /// Frames that the background has followed.
    pub followed: u32,
    pub threshold: f32,
    pub tally: Tally,
}

/// A stream that learns its site, and then watches it. All but a few hundred bytes of it lie in
/// the caller's arena.
#[derive(Debug)]
pub struct Adapter<'a> {
    pub(super) shipped: Model<'a>,
    prepared: Option<&'a [f32]>,
    schedule: Schedule,
    pub(super) layout: Layout,
    pub(super) arena: &'a mut [f32],
    pub(super) progress: Progress,
    alarm: Alarm,
    /// Consecutive frames that no update has learned from.
    collected: u32,
    /// Updates since Adam's moments were zero.
    adam_steps: u32,
    /// Rises with each wild frame that calibration leaves out, and falls with every frame.
    doubt: u32,
}

impl<'a> Adapter<'a> {
    /// The floats in the arena, a [`Stream`]'s included. Firmware takes [`Room::Least`].
    pub const fn arena_len(network: &Network, room: Room) -> usize {
        Layout::new(network, room).len()
    }

    /// Starts calibrating from `model`'s site. `arena` needs [`Adapter::arena_len`] floats and may
    /// hold anything.
    pub fn new(model: Model<'a>, schedule: Schedule, arena: &'a mut [f32]) -> Result<Self, Error> {
        let given = schedule.window as usize;
        if !(2..=WINDOW).contains(&given) {
            return Err(Error::Range { what: "the window", least: 2, most: WINDOW, given });
        }
        let is_ample = arena.len() >= Self::arena_len(model.network, Room::Ample);
        let layout = Layout::new(model.network, if is_ample { Room::Ample } else { Room::Least });
        Error::check_len("the arena", layout.len(), arena.len().min(layout.len()))?;
        arena.fill(0.0);
        layout.split(arena).site.copy_from_slice(model.parameters().site);
        let mut adapter = Self {
            shipped: model,
            prepared: None,
            schedule,
            layout,
            arena,
            progress: Progress {
                stage: Stage::Background,
                done: 0,
                followed: 0,
                threshold: 0.0,
                tally: Tally::default(),
            },
            alarm: Alarm::new(schedule.warm_up),
            collected: 0,
            adam_steps: 0,
            doubt: 0,
        };
        adapter.recalibrate();
        Ok(adapter)
    }

    /// As [`Model::with_prepared`].
    pub fn with_prepared(self, prepared: &'a [f32]) -> Result<Self, Error> {
        self.shipped.with_prepared(prepared)?;
        Ok(Self { prepared: Some(prepared), ..self })
    }

    /// Skips calibration, for a model that was trained at this very site.
    pub fn trust(&mut self, levels: Levels) -> Result<(), Error> {
        levels.check(self.shipped.network.frame())?;
        self.layout.split(self.arena).noise.copy_from_slice(levels.noise);
        let progress = &mut self.progress;
        (progress.stage, progress.done) = (Stage::Ready, 0);
        (progress.threshold, progress.followed) = (levels.threshold, u32::MAX);
        Ok(())
    }

    /// Learns the site again, starting from what is known: after the sensor or the furniture moved.
    pub fn recalibrate(&mut self) {
        self.layout.split(self.arena).noise.fill(0.0);
        let progress = &mut self.progress;
        (progress.stage, progress.done, progress.followed) = (Stage::Background, 0, 0);
        progress.tally = Tally::default();
        self.restart();
    }

    /// Drops all that is not saved.
    pub(super) fn restart(&mut self) {
        self.layout.split(self.arena).moments.fill(0.0);
        self.adam_steps = 0;
        self.reset();
        self.advance(0);
    }

    /// Forgets the frames, as at a gap in the stream, but nothing that was learned.
    pub fn reset(&mut self) {
        self.forget_frames();
        self.alarm.reset();
    }

    fn forget_frames(&mut self) {
        let parts = self.layout.split(self.arena);
        parts.work[..self.shipped.network.state_len()].fill(0.0);
        parts.forecast.fill(0.0);
        self.collected = 0;
    }

    /// Scores `frame`, learns what is cheap to learn from it, and forecasts the next.
    pub fn step(&mut self, frame: &[f32]) -> Result<Reading, Error> {
        self.recover_from_wild(frame)?;
        let Parts { site, noise, forecast, window, work, .. } = self.layout.split(self.arena);
        let (network, progress) = (self.shipped.network, &mut self.progress);
        let residual = Residual::new(&self.shipped, frame, forecast)?;
        let is_ready = progress.stage == Stage::Ready;
        let threshold = if is_ready { progress.threshold } else { f32::INFINITY };
        let reading = self.alarm.update(residual.surprise(noise), threshold);
        let is_normal = reading.surprise.is_some() && self.alarm.open_event().is_none();
        match (progress.stage, reading.surprise) {
            (Stage::Noise, Some(_)) => NoiseMeter(noise).add(&residual),
            (Stage::Threshold, Some(surprise)) => progress.tally.add(surprise.score),
            _ => {}
        }
        if is_normal && network.has_background() {
            progress.followed = progress.followed.saturating_add(1);
            let background = &mut site[network.location_len()..];
            adapt_background::follow(&self.shipped.sensor(), frame, progress.followed, background);
        }

        if progress.stage == Stage::Location {
            let window = &mut window[..self.schedule.window as usize * frame.len()];
            window.copy_within(frame.len().., 0);
            window
                .rchunks_exact_mut(frame.len())
                .take(1)
                .for_each(|last| last.copy_from_slice(frame));
            self.collected = self.collected.saturating_add(1);
        }
        let mut stream = Stream::resume(at_site(self.shipped, site, self.prepared)?, work)?;
        forecast.copy_from_slice(stream.step(frame)?);
        let counts = is_normal && progress.stage != Stage::Location;
        self.advance(counts.into());
        Ok(if is_ready { reading } else { Reading { status: Status::Calibrating, surprise: None } })
    }

    /// While calibrating, a bad read must not pass for normal, nor must the forecasts that it
    /// spoils: the stream starts afresh. Wild values that keep coming are the site's nature.
    fn recover_from_wild(&mut self, frame: &[f32]) -> Result<(), Error> {
        if matches!(self.stage(), Stage::Background | Stage::Ready) {
            return Ok(());
        }
        self.doubt = self.doubt.saturating_sub(1);
        let residual = Residual::new(&self.shipped, frame, self.forecast())?;
        if self.alarm.has_forecast() && residual.is_wild() {
            let cost = self.schedule.warm_up.saturating_add(1).saturating_mul(2);
            self.doubt = self.doubt.saturating_add(cost).min(cost.saturating_mul(PATIENCE + 1));
            if self.doubt <= cost.saturating_mul(PATIENCE) {
                self.forget_frames();
                self.alarm.cool();
            }
        }
        Ok(())
    }

    /// Whether [`Adapter::learn`] has work.
    pub fn can_learn(&self) -> bool {
        self.progress.stage == Stage::Location && self.collected >= self.schedule.window
    }

    /// Updates the location parameters from the latest frames, if enough are new, and says whether
    /// it did. Call it whenever there is time: the frames that it makes the firmware miss do no harm.
    pub fn learn(&mut self) -> bool {
        if !self.can_learn() {
            return false;
        }
        self.collected = 0;
        // Every length was checked at construction.
        let has_learned = self.update() == Ok(true);
        self.replay().ok();
        self.advance(has_learned.into());
        true
    }

    /// Learns from the window as training does from a clip. Returns whether it held anything to
    /// learn from.
    fn update(&mut self) -> Result<bool, Error> {
        let Parts { site, moments, gradient, window, work, .. } = self.layout.split(self.arena);
        let model = at_site(self.shipped, site, self.prepared)?;
        let frames = &window[..self.schedule.window as usize * model.network.frame().len()];
        let clip =
            Clip { frames, shown: self.schedule.shown(), scoring: Scoring::CAUSAL, start: None };
        gradient.fill(0.0);
        let mut gradients = Gradients { weights: None, location: Some(gradient) };
        let loss =
            Tape::new(self.layout.tape, work).backpropagate(&model, &clip, &mut gradients)?;
        let Some(factor) = clip_factor(squared_norm(gradient), CLIP).filter(|_| loss > 0.0) else {
            return Ok(false);
        };
        let left = 1.0 - self.progress.done as f32 / self.schedule.updates as f32;
        self.adam_steps += 1;
        let location = &mut site[..gradient.len()];
        Adam::new(RATE * left).update(self.adam_steps, location, (gradient, factor), moments)?;
        Ok(true)
    }

    /// The tape took the stream's place, so the latest frames are streamed again.
    fn replay(&mut self) -> Result<(), Error> {
        let Parts { site, forecast, window, work, .. } = self.layout.split(self.arena);
        let mut stream = Stream::new(at_site(self.shipped, site, self.prepared)?, work)?;
        let frames = window.chunks_exact(forecast.len()).take(self.schedule.window as usize);
        for frame in frames.skip(self.schedule.window as usize - self.schedule.shown()) {
            forecast.copy_from_slice(stream.step(frame)?);
        }
        Ok(())
    }

    /// Counts work done, and moves on through the stages that are complete.
    fn advance(&mut self, done: u32) {
        self.progress.done = self.progress.done.saturating_add(done);
        while self.progress.done >= self.length() && self.progress.stage != Stage::Ready {
            let progress = &mut self.progress;
            progress.stage = match progress.stage {
                Stage::Background => Stage::Location,
                Stage::Location => Stage::Noise,
                Stage::Noise => {
                    let meter = NoiseMeter(self.layout.split(self.arena).noise);
                    meter.finish(progress.done, self.shipped.sensor().scale);
                    Stage::Threshold
                }
                Stage::Threshold | Stage::Ready => {
                    progress.threshold = progress.tally.threshold();
                    Stage::Ready
                }
            };
            progress.done = 0;
        }
    }

    /// The frames or updates in this stage.
    fn length(&self) -> u32 {
        let network = self.shipped.network;
        match self.progress.stage {
            Stage::Background if network.has_background() => adapt_background::SETTLING,
            Stage::Location if network.location_len() > 0 => self.schedule.updates,
            Stage::Noise | Stage::Threshold => self.schedule.frames.max(1),
            _ => 0,
        }
    }

    /// What is being learned.
    pub fn stage(&self) -> Stage {
        self.progress.stage
    }

    /// The frames or updates that this stage has had.
    pub fn done(&self) -> u32 {
        self.progress.done
    }

    /// The forecast of the next frame.
    pub fn forecast(&self) -> &[f32] {
        self.layout.forecast(self.arena)
    }

    /// The site's parameters as they are now, laid out as [`Parameters::site`].
    pub fn site(&self) -> &[f32] {
        self.layout.site(self.arena)
    }

    /// The noise and the threshold, once the site is learned.
    pub fn levels(&self) -> Option<Levels<'_>> {
        let Progress { stage, threshold, .. } = self.progress;
        (stage == Stage::Ready).then(|| Levels { noise: self.layout.noise(self.arena), threshold })
    }

    /// The sensitivity and the events.
    pub fn alarm(&mut self) -> &mut Alarm {
        &mut self.alarm
    }
}

fn at_site<'a>(
    shipped: Model<'a>,
    site: &'a [f32],
    prepared: Option<&'a [f32]>,
) -> Result<Model<'a>, Error> {
    let model = Model::new(shipped.network, Parameters { site, ..shipped.parameters() })?;
    let model = model.with_cpu(shipped.cpu);
    prepared.map_or(Ok(model), |prepared| model.with_prepared(prepared))
}
