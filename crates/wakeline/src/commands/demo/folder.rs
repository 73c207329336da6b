//! The demo's folder. It deletes files, so it works only where it finds its own mark.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// Empty until seeding has finished, and locked while a demo runs.
const MARK: &str = ".wakeline-demo";

pub struct Folder {
    pub path: PathBuf,
    mark: File,
    _temporary: Option<TempDir>,
}

impl Folder {
    pub fn claim(kept: Option<&Path>, reset: bool) -> Result<Self> {
        let (path, temporary) = match kept {
            Some(path) => (path.to_owned(), None),
            None => {
                let temporary = TempDir::with_prefix("wakeline-demo-")?;
                (temporary.path().to_owned(), Some(temporary))
            }
        };
        let name = path.display();
        ensure!(
            temporary.is_some() || !path.exists() || path.join(MARK).is_file(),
            "the demo did not make {name}. Name a folder that does not exist yet"
        );
        let mark = fs::create_dir_all(&path)
            .and_then(|()| File::options().write(true).create(true).truncate(false).open(path.join(MARK)))
            .with_context(|| format!("cannot write in {name}"))?;
        mark.try_lock().with_context(|| format!("another demo is using {name}"))?;
        // Seeding that was interrupted starts over.
        if reset || mark.metadata()?.len() == 0 {
            mark.set_len(0)?;
            remove_database(&path).with_context(|| format!("cannot reset {name}"))?;
        }
        Ok(Self { path, mark, _temporary: temporary })
    }

    pub fn seed_once(&self, seed: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.mark.metadata()?.len() == 0 {
            seed()?;
            writeln!(&self.mark, "seeded")?;
        }
        Ok(())
    }
}

/// With its journal and its state folder. Whatever else someone has put here stays.
fn remove_database(folder: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_name().to_str() {
            Some("wakeline.db" | "wakeline.db-wal" | "wakeline.db-shm") => fs::remove_file(entry.path())?,
            Some("wakeline.db.state") => fs::remove_dir_all(entry.path())?,
            _ => {}
        }
    }
    Ok(())
}
