//! Fetches MNIST into the user's cache, once.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use sha2::{Digest, Sha256};

use super::mnist::{TEST_FILE, TRAIN_FILE};
use crate::archive::hex_digest;
use crate::output::{check_writable, write_atomically};

const MIRROR: &str = "https://ossci-datasets.s3.amazonaws.com/mnist";
/// Each file with the SHA-256 of its unpacked bytes, which is the same on every mirror.
const FILES: [(&str, &str); 2] = [
    (TRAIN_FILE, "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"),
    (TEST_FILE, "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7"),
];
/// The larger file unpacks to 47 MB.
const MAX_BYTES: u64 = 64 << 20;
const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));

/// The folder that holds both files, after downloading those that it lacks.
pub(super) fn cached_mnist() -> Result<PathBuf> {
    let cache =
        dirs::cache_dir().context("there is no cache folder for MNIST; give --mnist DIR")?;
    let folder = cache.join("locdep").join("mnist");
    for (name, sha256) in FILES {
        fetch_once(&format!("{MIRROR}/{name}.gz"), sha256, &folder, name)?;
    }
    Ok(folder)
}

fn fetch_once(url: &str, sha256: &str, folder: &Path, name: &str) -> Result<()> {
    let path = folder.join(name);
    if path.is_file() {
        return Ok(());
    }
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot create {}; give --mnist DIR", folder.display()))?;
    check_writable(&path)?;
    let _ = writeln!(std::io::stderr(), "Downloading {url} to {folder:?}");
    let bytes = download(url, sha256).with_context(|| {
        format!("cannot download {url}; try again, or give --mnist DIR with a copy of MNIST")
    })?;
    write_atomically(&path, |file| Ok(file.write_all(&bytes)?))
}

fn download(url: &str, sha256: &str) -> Result<Vec<u8>> {
    let request = ureq::get(url).config().timeout_connect(PATIENCE).timeout_per_read(PATIENCE);
    let body = request.build().call()?.into_body().into_with_config().limit(MAX_BYTES).reader();
    let mut bytes = Vec::new();
    MultiGzDecoder::new(body).take(MAX_BYTES).read_to_end(&mut bytes)?;
    let found = hex_digest(Sha256::new_with_prefix(&bytes));
    ensure!(found == sha256, "its SHA-256 is {found}, not {sha256}");
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    use super::*;
    use crate::scenes::mnist::tests::gzip;

    /// Of "abc", from FIPS 180.
    const SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    /// The address of a server on loopback that answers one request.
    fn serve_once(status: &'static str, body: Vec<u8>) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file.gz", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
        });
        url
    }

    #[test]
    fn a_file_is_downloaded_once() {
        let cache = tempfile::tempdir().unwrap();
        let folder = cache.path().join("mnist");
        for served in [b"abc", b"new"] {
            fetch_once(&serve_once("200 OK", gzip(served)), SHA256, &folder, "file").unwrap();
            assert_eq!(fs::read(folder.join("file")).unwrap(), b"abc");
        }
    }

    #[test]
    fn a_bad_download_is_not_kept() {
        let cache = tempfile::tempdir().unwrap();
        for (status, body, cause) in [
            ("200 OK", gzip(b"abd"), "SHA-256"),
            ("200 OK", b"<html>Please sign in</html>".to_vec(), "gzip"),
            ("404 Not Found", vec![], "404"),
        ] {
            let failed = fetch_once(&serve_once(status, body), SHA256, cache.path(), "file");
            let message = format!("{:#}", failed.unwrap_err());
            assert!(message.contains(cause) && message.contains("--mnist"), "{message}");
            assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 0);
        }
    }
}
