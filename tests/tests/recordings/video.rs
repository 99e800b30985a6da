use locdep_core::Shape;

use super::*;

const FRAMES: usize = 12;

/// Runs ffmpeg on `input` to write `output`.
fn ffmpeg(before: &str, input: &Path, after: &str, output: &Path) {
    let mut command = std::process::Command::new("ffmpeg");
    command.args(["-v", "error"]).args(before.split_whitespace()).arg("-i").arg(input);
    assert!(command.args(after.split_whitespace()).arg(output).status().unwrap().success());
}

/// A lossless grey video of 4x2 frames whose bytes count up.
fn video(folder: &Folder, name: &str, options: &str) -> PathBuf {
    let raw = folder.write("frames.raw", (0..8 * FRAMES as u8).collect::<Vec<_>>());
    ffmpeg("-f rawvideo -pix_fmt gray -s 4x2", &raw, options, &folder.path(name));
    folder.path(name)
}

#[test]
#[ignore = "needs ffmpeg"]
fn each_frame_of_a_variable_rate_video_comes_once() {
    let folder = Folder::new();
    let file = video(&folder, "a.mkv", "-vf setpts=N*N -c:v ffv1");
    holds(&load(&file, ""), &ramp(8 * FRAMES));
    assert_eq!(load(&file, "--colour").sequences[0].frame(0)[..6], [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_rotated_video_is_read_upright() {
    let folder = Folder::new();
    let mut bytes = std::fs::read(video(&folder, "a.mov", "-c:v png")).unwrap();
    // The track header's display matrix, set to a quarter turn clockwise as a phone does.
    let matrix = bytes.windows(4).rposition(|name| name == b"tkhd").unwrap() + 44;
    let turn = [0_i32, 1 << 16, 0, -(1 << 16), 0].map(i32::to_be_bytes);
    bytes[matrix..matrix + 20].copy_from_slice(turn.as_flattened());
    let found = load(&folder.write("turned.mov", bytes), "");
    assert_eq!(found.shape, Shape::new(4, 2, 1));
    assert_eq!(found.sequences[0].frame(0), [4.0, 0.0, 5.0, 1.0, 6.0, 2.0, 7.0, 3.0]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn deep_video_and_animated_png_keep_their_values() {
    let folder = Folder::new();
    let raw = folder.write("frames.raw", 30_001_u16.to_le_bytes().repeat(16));
    ffmpeg("-f rawvideo -pix_fmt gray16le -s 4x2", &raw, "-c:v ffv1", &folder.path("a.mkv"));
    holds(&load(&folder.path("a.mkv"), ""), &[30_001.0; 16]);
    holds(&load(&video(&folder, "a.png", "-f apng"), ""), &ramp(8 * FRAMES));
}

#[cfg(unix)]
#[test]
#[ignore = "needs ffmpeg"]
fn names_are_not_taken_for_options_or_protocols() {
    let folder = Folder::new();
    let file = video(&folder, "a.mkv", "-c:v ffv1");
    for prefix in ["-i", "door:12:30"] {
        // Only a relative name can be mistaken, so this one lies in the working folder.
        let copy = tempfile::Builder::new().prefix(prefix).suffix(".mkv").tempfile_in(".").unwrap();
        std::fs::copy(&file, copy.path()).unwrap();
        holds(&load(Path::new(copy.path().file_name().unwrap()), ""), &ramp(8 * FRAMES));
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_broken_video_is_refused_with_the_cause() {
    let folder = Folder::new();
    let bytes = std::fs::read(video(&folder, "a.mov", "-c:v png")).unwrap();
    refused(&folder.write("cut.mov", &bytes[..200]), "", None, &["moov atom not found"]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn sound_alone_is_no_video() {
    let folder = Folder::new();
    ffmpeg("-f s16le", &folder.write("silence.raw", [0; 800]), "-c:a flac", &folder.path("a.mkv"));
    refused(&folder.path("a.mkv"), "", None, &["no video track"]);
}
