//! Files that only their owner may read, written once even when several processes start together.

use std::fs::DirBuilder;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Writes `path` whole, unless it exists. Says whether it did.
pub fn create(path: &Path, content: impl FnOnce() -> String) -> Result<bool> {
    if path.exists() {
        return Ok(false);
    }
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content().as_bytes())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            persisted => persisted.map(|_| true).map_err(|failed| failed.error),
        }
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
