use locdep::recordings::stream;

use super::*;

#[test]
fn a_stream_tells_where_sequences_begin() {
    let folder = Folder::new();
    let file = folder.array("a.npy", &[2, 3, 1, 1], &ramp(6));
    let mut frames = stream(file, &parse("--axes NTHW --every 2").unwrap(), None).unwrap();
    let mut seen = Vec::new();
    while let Some(frame) = frames.next_frame().unwrap() {
        seen.push((frame.starts_sequence, frame.sequence, frame.source_frame, frame.values[0]));
    }
    assert_eq!(
        seen,
        [(true, 0, 0, 0.0), (false, 0, 2, 2.0), (true, 1, 0, 3.0), (false, 1, 2, 5.0)]
    );
    assert!(frames.next_frame().unwrap().is_none());
}

#[test]
fn raw_frames_take_their_type_and_size() {
    let folder = Folder::new();
    let file = folder.write("a.bin", [1, 0, 255, 255, 9]);
    let found = load(&file, "--raw i16le --source-size 2x1");
    holds(&found, &[1.0, -1.0]);
    noted(&found, "1 bytes out of 4");
    holds(&attempt(&file, "--raw gray16be", Some(&found.ingest)).unwrap(), &[256.0, 65535.0]);
    holds(&load(&file, "--raw u8 --source-size 2x2 --size 1x1"), &[127.75]);
    holds(&load(&file, "--raw rgb24 --size 1x1 --colour"), &[1.0, 0.0, 255.0]);
    refused(&file, "--raw u8", None, &["--source-size"]);
    refused(&file, "--raw u8 --size 8x8", None, &["no whole frame"]);
    refused(&file, "--raw u8 --source-size 99999x99999", None, &["limit"]);
}

/// The writer sends a frame only once the one before has come out, so reading ahead would stall.
#[cfg(unix)]
#[test]
fn frames_from_a_pipe_come_out_as_they_go_in() {
    use std::io::Write;
    use std::os::fd::AsRawFd;
    use std::time::Duration;

    let frames = logs::frames(64, 22.0);
    let text = logs::rows(&frames, |t, pixels| format!("{t},{pixels}\r"));
    let rows: Vec<Vec<u8>> = text.split_inclusive('\n').map(Vec::from).collect();
    let raw = frames.chunks(64).map(|frame| frame.iter().flat_map(|v| v.to_le_bytes()).collect());
    for (arguments, messages) in [("", rows), ("--raw f32 --size 8x8", raw.collect())] {
        let (pipe, mut writer) = std::io::pipe().unwrap();
        let (delivered, wait) = std::sync::mpsc::channel();
        let camera = std::thread::spawn(move || {
            for message in messages {
                writer.write_all(&message).unwrap();
                wait.recv_timeout(Duration::from_secs(20)).expect("a frame was held back");
            }
        });
        let path = format!("/dev/fd/{}", pipe.as_raw_fd());
        let mut stream = stream(path, &parse(arguments).unwrap(), None).unwrap();
        for expected in frames.chunks(64) {
            assert_eq!(stream.next_frame().unwrap().unwrap().values, expected);
            delivered.send(()).unwrap();
        }
        camera.join().unwrap();
    }
}
