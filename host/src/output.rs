//! Writing files so that a crash or a full disk leaves the old file or the new one, never a part.

use std::fs::{self, File};
use std::io::{self, BufWriter, IntoInnerError};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::archive::hex_digest;

/// Lets `write` fill a temporary file beside `path`, syncs it, and renames it to `path`.
/// On any error `path` is as it was. Its folder must exist.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
) -> Result<()> {
    Draft::begin(path).and_then(|draft| draft.finish(write)).with_context(|| cannot_write(path))
}

/// Fails now if [`write_atomically`] could not create `path` later. Leaves nothing behind, and
/// clears away what a killed process had written towards `path`.
pub fn check_writable(path: &Path) -> Result<()> {
    remove_drafts(path);
    Draft::begin(path).map(drop).with_context(|| cannot_write(path))
}

/// Removes the temporary files of unfinished writes to `path`, as far as it can.
pub fn remove_drafts(path: &Path) {
    let Ok(destination) = resolve(path) else { return };
    let (prefix, entries) = (draft_prefix(&destination), destination.parent().map(fs::read_dir));
    for entry in entries.into_iter().flatten().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Resolving links replaces the file that a link names, and keeps the link.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| path::absolute(path))
}

/// Hashed, because the destination's own name may already be as long as a name can be.
fn draft_prefix(destination: &Path) -> String {
    let name = destination.file_name().unwrap_or_default().as_encoded_bytes();
    format!(".locdep-{}-", &hex_digest(Sha256::new_with_prefix(name))[..12])
}

/// Fails if `output` is one of `inputs` under any name, or a file that an input folder holds.
pub fn refuse_overwriting(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let Ok(existing) = output.canonicalize() else { return Ok(()) };
    for input in inputs {
        let input = input.as_ref();
        ensure!(
            !input.canonicalize().is_ok_and(|input| existing.starts_with(input)),
            "writing {} would overwrite the input {}; choose another output",
            output.display(),
            input.display()
        );
    }
    Ok(())
}

/// Whether `folder` is missing, or holds nothing but hidden files such as `.DS_Store`.
pub(crate) fn is_vacant(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.all(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// An empty file that is removed again unless it is finished.
struct Draft {
    file: NamedTempFile,
    folder: PathBuf,
    destination: PathBuf,
}

impl Draft {
    fn begin(path: &Path) -> Result<Self> {
        let destination = resolve(path)?;
        let old = fs::metadata(&destination).ok();
        let ends_in_separator = path.to_string_lossy().ends_with(path::is_separator);
        ensure!(
            !ends_in_separator && old.as_ref().is_none_or(|old| old.is_file()),
            "it names a folder or a device; name a file"
        );
        ensure!(
            old.as_ref().is_none_or(|old| !old.permissions().readonly()),
            "it is read-only; choose another name"
        );
        let folder = destination.parent().context("it has no folder")?.to_owned();
        ensure!(folder.is_dir(), "there is no folder {}; create it first", folder.display());
        // The crate's own files are private to their owner; `create_new` follows the umask.
        let file = tempfile::Builder::new()
            .prefix(&draft_prefix(&destination))
            .make_in(&folder, |path| File::create_new(path))?;
        if let Some(old) = old {
            file.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { file, folder, destination })
    }

    fn finish(self, write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
        let (file, temporary) = self.file.into_parts();
        let mut writer = BufWriter::new(file);
        write(&mut writer)?;
        writer.into_inner().map_err(IntoInnerError::into_error)?.sync_all()?;
        // Unlike the crate's `persist`, this can replace a file that is being read on Windows.
        fs::rename(&temporary, &self.destination)?;
        // Makes the rename durable. Windows and some network file systems cannot sync a folder,
        // and the file is whole either way.
        let _ = File::open(&self.folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn write_text(path: &Path, text: &str) -> Result<()> {
        write_atomically(path, |file| Ok(file.write_all(text.as_bytes())?))
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        write_text(&path, "old").unwrap();
        let failed = write_atomically(&path, |file| {
            file.write_all(&[0; 100_000])?;
            anyhow::bail!("no space left")
        });
        let message = format!("{:#}", failed.unwrap_err());
        assert!(message.contains("model") && message.contains("no space left"), "{message}");
        check_writable(&folder.path().join("other")).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        write_text(&path, "new").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    }

    #[test]
    fn permissions_are_those_of_any_new_file() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, plain] = ["ours", "plain"].map(|name| folder.path().join(name));
        write_text(&ours, "").unwrap();
        fs::write(&plain, "").unwrap();
        let permissions = |path| fs::metadata(path).unwrap().permissions();
        assert_eq!(permissions(ours), permissions(plain));
    }

    #[test]
    fn unwritable_paths_are_refused_with_the_cause() {
        let folder = tempfile::tempdir().unwrap();
        let locked = folder.path().join("locked");
        write_text(&locked, "").unwrap();
        let mut permissions = fs::metadata(&locked).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&locked, permissions).unwrap();
        for (name, cause) in [
            (".", "names a folder"),
            ("new/", "names a folder"),
            ("missing/file", "there is no folder"),
            ("locked", "read-only"),
        ] {
            let message = format!("{:#}", check_writable(&folder.path().join(name)).unwrap_err());
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn inputs_are_recognised_under_other_names_and_in_folders() {
        let root = tempfile::tempdir().unwrap();
        let frames = root.path().join("frames");
        fs::create_dir(&frames).unwrap();
        let input = frames.join("1.png");
        fs::write(&input, "").unwrap();
        assert!(refuse_overwriting(&frames.join("../frames/1.png"), [&input]).is_err());
        assert!(refuse_overwriting(&input, [&frames]).is_err());
        refuse_overwriting(&frames.join("2.png"), [&input]).unwrap();
        refuse_overwriting(&input, [frames.join("1.pn")]).unwrap();
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        assert!(refuse_overwriting(&link, [&file]).is_err());
        write_text(&link, "new").unwrap();
        assert_eq!(fs::read_to_string(file).unwrap(), "new");
    }
}
