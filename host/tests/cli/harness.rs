//! A scratch folder to run commands in, and small data and models to run them on.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use locdep::recordings::write_npy;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;
use tempfile::TempDir;

pub const SIDE: usize = 8;
pub const PIXELS: usize = SIDE * SIDE;
/// Frames in `hall.npy`.
pub const FRAMES: usize = 100;
/// The shape of `clips.npy`.
pub const CLIPS: [usize; 4] = [40, 6, SIDE, SIDE];
/// The command that made `model.safetensors` and `checkpoint.safetensors`, less its `--out`.
pub const TRAIN: &str = "train hall.npy --steps 60 --batch 2 --context 2 --horizon 2";

/// A thermal array at about 20 degrees, and a warm spot that keeps crossing it along `row`.
pub fn walk(frames: usize, row: usize) -> Vec<f32> {
    let mut rng = ChaCha8Rng::seed_from_u64(row as u64);
    let is_spot = |at: usize| at % PIXELS == row * SIDE + at / PIXELS % SIDE;
    let warmth = |at| if is_spot(at) { 25.0 } else { 20.0 };
    (0..frames * PIXELS).map(|at| warmth(at) + rng.random_range(0.0..0.1)).collect()
}

/// In each clip a white dot moves right on black.
pub fn dots() -> Vec<f32> {
    let mut values = vec![0.0; CLIPS.iter().product()];
    for (nth, frame) in values.chunks_mut(PIXELS).enumerate() {
        let (clip, time) = (nth / CLIPS[1], nth % CLIPS[1]);
        frame[clip % SIDE * SIDE + clip % 3 + time] = 1.0;
    }
    values
}

/// A folder that starts with the recording `hall.npy` and the clips `clips.npy`.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write_array("hall.npy", &[FRAMES, SIDE, SIDE], &walk(FRAMES, 3));
        desk.write_array("clips.npy", &CLIPS, &dots());
        desk
    }

    /// Also has what [`TRAIN`] writes, at its top and in `run`.
    pub fn trained() -> Self {
        const NAMES: [&str; 3] = ["model.safetensors", "checkpoint.safetensors", "report.html"];
        static FILES: LazyLock<[Vec<u8>; 3]> = LazyLock::new(|| {
            let desk = Desk::new();
            desk.ok(&format!("{TRAIN} --out ."));
            NAMES.map(|name| desk.read(name))
        });
        let desk = Self::new();
        for (name, bytes) in NAMES.into_iter().zip(&*FILES) {
            desk.write(name, bytes);
            desk.write(&format!("run/{name}"), bytes);
        }
        desk.write("run/.lock", "");
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn write_array(&self, name: &str, dims: &[usize], values: &[f32]) {
        let mut bytes = Vec::new();
        write_npy(&mut bytes, dims, values).unwrap();
        self.write(name, bytes);
    }

    /// The shape and the values of a float32 array.
    pub fn array(&self, name: &str) -> (Vec<u64>, Vec<f32>) {
        let bytes = self.read(name);
        let file = npyz::NpyFile::new(&bytes[..]).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }

    /// The names in `folder`, hidden ones too, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.map(|e| e.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The name and bytes of each file in `folder`.
    pub fn snapshot(&self, folder: &str) -> Vec<(String, Option<Vec<u8>>)> {
        let bytes = |name: &str| fs::read(self.path(folder).join(name)).ok();
        self.list(folder).into_iter().map(|name| (name.clone(), bytes(&name))).collect()
    }

    fn here(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_remove("LOCDEP_MNIST").stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `locdep` with `arguments`, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.here(env!("CARGO_BIN_EXE_locdep"));
        command.args(arguments.split_whitespace());
        command
    }

    /// Runs a shell script in which `$LOCDEP` is the program.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.here("sh");
        command.args(["-c", script]).env("LOCDEP", env!("CARGO_BIN_EXE_locdep"));
        command
    }

    pub fn run(&self, arguments: &str) -> Said {
        Said::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Said {
        self.run(arguments).ok()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json")).stdout).unwrap()
    }

    #[track_caller]
    pub fn refused(&self, arguments: &str, words: &[&str]) {
        self.run(arguments).refused(words);
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Said {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Said {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: status.code(), stdout, stderr }
    }
}

impl Said {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:?}");
        self
    }

    #[track_caller]
    pub fn noting(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in {self:?}");
        self
    }

    /// Asserts a failure with no result and one message, which has all of `words`.
    #[track_caller]
    pub fn refused(self, words: &[&str]) -> Self {
        assert!(matches!(self.code, Some(1 | 2)) && self.stdout.is_empty(), "{words:?}: {self:?}");
        let messages: Vec<_> = self.stderr.split("error: ").skip(1).collect();
        assert!(
            messages.len() == 1 && words.iter().all(|word| messages[0].contains(word)),
            "not one message with {words:?} in {self:?}"
        );
        self
    }
}

#[track_caller]
pub fn number(json: &Value, key: &str) -> f64 {
    json[key].as_f64().unwrap_or_else(|| panic!("no number {key} in {json}"))
}
