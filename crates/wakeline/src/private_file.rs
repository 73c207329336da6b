//! Files that only their owner may read, and that appear whole or not at all.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// Writes `path` whole, unless it exists, even when several processes start together. Says whether it did.
pub fn create(path: &Path, content: impl FnOnce() -> String) -> Result<bool> {
    if path.exists() {
        return Ok(false);
    }
    let write = || match synced(draft(path, content().as_bytes())?)?.persist_noclobber(path) {
        Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        persisted => persisted.map(|_| true).map_err(|failed| failed.error),
    };
    write().with_context(|| cannot_write(path))
}

/// Replaces `path` without waiting for the disk.
pub fn put(path: &Path, content: &[u8]) -> Result<()> {
    persist(draft(path, content), path)
}

/// Replaces `path` with content that is on the disk.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    persist(draft(path, content).and_then(synced), path)
}

pub fn create_folder(path: &Path) -> io::Result<()> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(path)
}

/// Whether other users have any access to the file.
pub fn is_shared(path: &Path) -> bool {
    #[cfg(unix)]
    return fs::metadata(path).is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o077 != 0);
    // Windows keeps what is in a user's profile from other users.
    #[cfg(not(unix))]
    {
        _ = path;
        false
    }
}

/// A file's next content, ready on disk. With several, all can be prepared before any takes effect.
pub struct Replacement {
    path: PathBuf,
    draft: Option<NamedTempFile>,
}

impl Replacement {
    /// `None` deletes the file. A link is followed, and a file that holds no secret keeps its permissions.
    pub fn prepare(path: &Path, content: Option<&str>, holds_secret: bool) -> Result<Self> {
        let Some(content) = content else { return Ok(Self { path: path.into(), draft: None }) };
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let permissions = fs::metadata(&path).ok().map(|file| file.permissions());
        ensure!(!permissions.as_ref().is_some_and(Permissions::readonly), "{} is read-only", path.display());
        let write = || -> io::Result<_> {
            let file = draft(&path, content.as_bytes())?;
            permissions
                .filter(|_| !holds_secret)
                .map_or(Ok(()), |kept| file.as_file().set_permissions(kept))?;
            synced(file)
        };
        Ok(Self { draft: Some(write().with_context(|| cannot_write(&path))?), path })
    }

    pub fn apply(self) -> Result<()> {
        match self.draft {
            Some(file) => persist(Ok(file), &self.path),
            None => fs::remove_file(&self.path).with_context(|| cannot_write(&self.path)),
        }
    }
}

fn draft(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_folder(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content).map(|()| file)
}

fn synced(file: NamedTempFile) -> io::Result<NamedTempFile> {
    file.as_file().sync_all().map(|()| file)
}

fn persist(draft: io::Result<NamedTempFile>, path: &Path) -> Result<()> {
    draft.and_then(|file| Ok(file.persist(path).map(drop)?)).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
