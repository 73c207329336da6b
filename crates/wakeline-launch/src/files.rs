//! Reading an agent's settings files, and making temporary ones.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::TempPath;

use crate::Obstacle;

/// A temporary file that only this user can read.
pub(crate) fn scratch(suffix: &str, content: &str) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("wakeline-").suffix(suffix).tempfile()?;
    file.write_all(content.as_bytes())?;
    Ok(file.into_temp_path())
}

/// A settings file; `None` when there is none.
pub(crate) fn read<T, E>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Obstacle> {
    parsed(path, std::fs::read_to_string(path), parse)
}

/// The same, from what reading it gave.
pub(crate) fn parsed<T, E>(
    path: &Path,
    text: io::Result<String>,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Obstacle> {
    let unreadable = || Obstacle::Unreadable(path.into());
    match text {
        Ok(text) if text.trim().is_empty() => Ok(None),
        Ok(text) => parse(text.trim_start_matches('\u{feff}')).map(Some).map_err(|_| unreadable()),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(_) => Err(unreadable()),
    }
}
