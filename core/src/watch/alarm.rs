//! From scores to events: warm-up, sensitivity and hysteresis.

use heapless::Deque;

use super::Surprise;
use crate::Error;

/// An alarm stays on while the score is above this share of the threshold.
const RELEASE: f32 = 0.8;

/// What a frame means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// An [`Adapter`](crate::Adapter) has not learned its site yet.
    Calibrating,
    /// The state has seen too few frames to forecast.
    WarmingUp,
    /// No pixel was seen.
    Unseen,
    /// Nothing unusual.
    Normal,
    /// The frame belongs to an event.
    Alarm,
}

/// The verdict on one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// What the frame means.
    pub status: Status,
    /// Present when the status is `Normal` or `Alarm`.
    pub surprise: Option<Surprise>,
}

impl Reading {
    /// Whether the alarm is on.
    pub fn is_alarm(&self) -> bool {
        self.status == Status::Alarm
    }
}

/// Alarms that belong together. Frames count from 0 at the last reset, and wrap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AlarmEvent {
    /// The first frame with the alarm on.
    pub first: u32,
    /// The last one.
    pub last: u32,
    /// The greatest surprise.
    pub peak: Surprise,
}

/// Decides which frames are alarms, and groups them into events.
#[derive(Clone, Debug)]
pub struct Alarm {
    warm_up: u32,
    sensitivity: f32,
    frame: u32,
    /// Seen frames still to go before scores count.
    cold: u32,
    open: Option<AlarmEvent>,
    ended: Deque<AlarmEvent, { Self::EVENTS }>,
}

impl Alarm {
    /// Ended events that are kept; a further one pushes out the oldest.
    pub const EVENTS: usize = 8;
    /// An event ends after this many frames without an alarm.
    pub const GAP: u32 = 5;

    /// An alarm that ignores the first `warm_up` frames, and at least one.
    pub const fn new(warm_up: u32) -> Self {
        let warm_up = if warm_up == 0 { 1 } else { warm_up };
        Self { warm_up, sensitivity: 1.0, frame: 0, cold: warm_up, open: None, ended: Deque::new() }
    }

    /// Divides the threshold by `sensitivity`, which starts at 1.
    pub fn set_sensitivity(&mut self, sensitivity: f32) -> Result<(), Error> {
        if !(sensitivity.is_normal() && sensitivity > 0.0) {
            return Err(Error::Invalid {
                subject: "sensitivity",
                rule: "it must be a positive number",
            });
        }
        self.sensitivity = sensitivity;
        Ok(())
    }

    /// Judges the next frame; `None` is one with no seen pixel.
    pub fn update(&mut self, surprise: Option<Surprise>, threshold: f32) -> Reading {
        let mut status = self.admit(surprise.is_some());
        let surprise = surprise.filter(|_| status == Status::Normal);
        let frame = self.frame;
        let is_on = self.open.is_some_and(|event| frame.wrapping_sub(event.last) == 1);
        let limit = threshold / self.sensitivity * if is_on { RELEASE } else { 1.0 };
        if let Some(peak) = surprise.filter(|surprise| surprise.score > limit) {
            let event = self.open.get_or_insert(AlarmEvent { first: frame, last: frame, peak });
            event.last = frame;
            if peak.score > event.peak.score {
                event.peak = peak;
            }
            status = Status::Alarm;
        } else if self.open.is_some_and(|event| frame.wrapping_sub(event.last) >= Self::GAP) {
            self.end_event();
        }
        self.frame = frame.wrapping_add(1);
        Reading { status, surprise }
    }

    /// Counts the warm-up. The state goes stale while nothing is seen, so each such frame adds one.
    fn admit(&mut self, is_seen: bool) -> Status {
        if !is_seen {
            self.cold = self.cold.saturating_add(1).min(self.warm_up);
            Status::Unseen
        } else if self.cold > 0 {
            self.cold -= 1;
            Status::WarmingUp
        } else {
            Status::Normal
        }
    }

    /// The event that has not ended yet.
    pub fn open_event(&self) -> Option<AlarmEvent> {
        self.open
    }

    /// Removes and returns the oldest event that has ended.
    pub fn take_event(&mut self) -> Option<AlarmEvent> {
        self.ended.pop_front()
    }

    /// Ends any event, and starts counting frames and warming up again.
    pub fn reset(&mut self) {
        self.end_event();
        (self.frame, self.cold) = (0, self.warm_up);
    }

    /// Warms up again, but goes on counting frames.
    pub(crate) fn cool(&mut self) {
        self.cold = self.warm_up;
    }

    /// Whether a frame was seen since the warm-up began.
    pub(crate) fn has_forecast(&self) -> bool {
        self.cold < self.warm_up
    }

    fn end_event(&mut self) {
        let Some(event) = self.open.take() else { return };
        if self.ended.is_full() {
            self.ended.pop_front();
        }
        self.ended.push_back(event).ok();
    }
}
