//! Clips and long recordings of a scene, written as an array or as pictures.

use std::io::Write;

use anyhow::{Result, ensure};

use crate::clips::{ClipSource, Split};
use crate::dataset::MAX_CLIP_FRAMES;
use crate::frames::hide;
use crate::report::{FRAME_TIME, Palette, Picture, write_gif};
use crate::scenes::{Event, Scene};
use crate::sequences::{FileKind, PICTURE_SIDE, check_picture, npy_of};

/// Frames in a clip with an event, unless the user says: enough for an alarm to warm up.
const EVENT_CLIP_FRAMES: usize = 30;

/// Writes the next frame of one clip.
type Camera<'a> = Box<dyn FnMut(&mut [f32]) + 'a>;

/// What to draw of a scene.
pub struct Generation<'a> {
    pub scene: &'a Scene,
    pub split: Split,
    /// Which stretch of the split's clips. Scoring uses the first, 0.
    pub seed: u32,
    /// `None` for one recording, with no axis for clips.
    pub clips: Option<usize>,
    /// Another length than the scene's own; only for `rooms`.
    pub frames: Option<usize>,
    /// Whether pixels behind bars become NaN.
    pub occluded: bool,
    /// Planted in turn, one in each clip; only for `rooms`.
    pub events: &'a [Event],
    /// The first frame that an event affects; by default the last.
    pub event_frame: Option<usize>,
}

impl Generation<'_> {
    /// Refuses settings that do not apply to the scene, or that make too large a file of `kind`.
    pub fn check(&self, kind: FileKind) -> Result<()> {
        let (name, frames, clips) = (self.scene.name(), self.clip_frames(), self.clip_count());
        ensure!(clips > 0 && frames > 0, "give at least 1 for --clips and --frames");
        ensure!(
            !self.scene.rooms().is_empty() || (self.frames.is_none() && self.events.is_empty()),
            "--frames and --events are for rooms, and do not apply to {name}; leave them out"
        );
        ensure!(
            self.events.is_empty()
                || (frames <= MAX_CLIP_FRAMES && (1..frames).contains(&self.first_affected())),
            "an event at frame {} of {frames} is refused; give at most {MAX_CLIP_FRAMES} --frames, \
             and an --event-frame from 1 to the last",
            self.first_affected()
        );
        match kind {
            FileKind::Npy => Ok(()),
            FileKind::Gif => check_picture(clips, self.scene.shape()),
            FileKind::Png => check_picture(clips.saturating_mul(frames), self.scene.shape()),
        }
    }

    pub fn clip_count(&self) -> usize {
        self.clips.unwrap_or(1)
    }

    pub fn clip_frames(&self) -> usize {
        let usual = if self.events.is_empty() { self.scene.frames() } else { EVENT_CLIP_FRAMES };
        self.frames.unwrap_or(usual)
    }

    fn first_affected(&self) -> usize {
        self.event_frame.unwrap_or(self.clip_frames() - 1)
    }

    /// Clip `nth` lies in room `nth`, counted round, whatever the seed.
    fn camera(&self, nth: usize) -> Camera<'_> {
        let (rooms, shape, frames) = (self.scene.rooms(), self.scene.shape(), self.clip_frames());
        let sites = rooms.len().max(1);
        let index = (u64::from(self.seed) << 32).next_multiple_of(sites as u64) + nth as u64;
        let mut clip = match (rooms.get(nth % sites), self.events) {
            (Some(room), []) => return Box::new(room.stream(self.split, index)),
            (Some(room), events) => {
                let event = events[nth % events.len()];
                room.planted(event, self.split, index, self.first_affected(), frames)
            }
            (None, _) => self.scene.clip(self.split, index).0,
        };
        if let Some(mask) = self.scene.mask().filter(|_| self.occluded) {
            hide(&mut clip.values, shape.channels, &mask);
        }
        let mut time = 0;
        Box::new(move |frame| {
            frame.copy_from_slice(clip.frame(time));
            time += 1;
        })
    }

    /// Writes a file of `kind`. An array is written a frame at a time, whatever its size.
    pub fn write(&self, kind: FileKind, output: impl Write) -> Result<()> {
        self.check(kind)?;
        let (shape, frames, clips) = (self.scene.shape(), self.clip_frames(), self.clip_count());
        let cameras = (0..clips).map(|nth| self.camera(nth));
        let mut frame = vec![0.0; shape.len()];
        let mut snap = |camera: &mut Camera, side| {
            camera(&mut frame);
            Picture::of(&frame, shape, Palette::Natural { low: 0.0, high: 1.0 }).magnified_to(side)
        };
        match kind {
            FileKind::Npy => {
                let leading: Vec<usize> = self.clips.into_iter().chain([frames]).collect();
                let mut array = npy_of(output, &leading, shape)?;
                for mut camera in cameras {
                    for _ in 0..frames {
                        camera(&mut frame);
                        array.write(&frame)?;
                    }
                }
                Ok(array.finish()?)
            }
            FileKind::Gif => {
                let (mut cameras, columns) = (Vec::from_iter(cameras), (2 * clips).isqrt().max(4));
                let pictures = (0..frames).map(|_| {
                    let tiles = cameras.iter_mut().map(|camera| snap(camera, PICTURE_SIDE));
                    Picture::grid(&tiles.collect::<Vec<_>>(), columns)
                });
                write_gif(output, pictures, FRAME_TIME / 2)
            }
            FileKind::Png => {
                let mut tiles = Vec::new();
                for mut camera in cameras {
                    tiles.extend((0..frames).map(|_| snap(&mut camera, PICTURE_SIDE / 2)));
                }
                Picture::grid(&tiles, frames).write_png(output)
            }
        }
    }

    /// Writes a `recording,first,last` row for each event. A clip is named by its number.
    pub fn write_labels(&self, output: impl Write) -> Result<()> {
        let mut table = csv::Writer::from_writer(output);
        table.write_record(["recording", "first", "last"])?;
        for nth in 0..self.clip_count() {
            table.serialize((nth, self.first_affected(), self.clip_frames() - 1))?;
        }
        Ok(table.flush()?)
    }
}
