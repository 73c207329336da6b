//! Finds the files that may be transcripts, without opening any.

use std::collections::HashMap;
use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{Metadata, WalkDir};
use xxhash_rust::xxh3::Xxh3Default;

use crate::tally::{Skip, Tally};

#[derive(Default)]
pub struct Survey {
    /// Originals before the files that may copy from them.
    pub(crate) files: Vec<File>,
    pub(crate) tally: Tally,
}

pub struct File {
    pub path: PathBuf,
    pub bytes: u64,
    pub stamp: u64,
    born: Option<SystemTime>,
}

impl Survey {
    pub fn of(places: &[PathBuf]) -> Self {
        let mut survey = Self::default();
        for place in places {
            let place = fs::canonicalize(place).unwrap_or_else(|_| place.clone());
            sub_agent_folders(&place).iter().chain([&place]).for_each(|root| survey.walk(root));
        }
        survey.files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        survey.files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        survey
    }

    fn walk(&mut self, root: &Path) {
        for entry in WalkDir::new(root).follow_links(true) {
            let found = entry.and_then(|entry| {
                let metadata = entry.file_type().is_file().then(|| entry.metadata()).transpose()?;
                Ok(metadata.map(|metadata| File::new(entry.into_path(), &metadata)))
            });
            match found {
                Ok(file) => self.files.extend(file),
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => self.tally.skip(Skip::Unreadable, 1, || Some(error.to_string())),
            }
        }
    }
}

/// Some copies carry no mark, and only the age of their file tells. A sub-agent's comes after its session's.
pub fn oldest_first<T>(files: &mut [(File, T)]) {
    let born: HashMap<_, _> =
        files.iter().map(|(file, _)| (file.path.with_extension(""), file.born)).collect();
    files.sort_by_cached_key(|(file, _)| {
        let session = file.path.ancestors().skip(1).take(4).find_map(|folder| born.get(folder));
        (session.copied().unwrap_or(file.born), session.is_some(), file.born)
    });
}

/// The folders that belong to a file which is named alone. Their names end its own, or begin as it ends.
fn sub_agent_folders(file: &Path) -> Vec<PathBuf> {
    let Some(stem) = file.file_stem().and_then(|stem| stem.to_str()).filter(|_| file.is_file()) else {
        return Vec::new();
    };
    let short_id =
        stem.strip_prefix("session-").and_then(|rest| rest.rsplit('-').next()).filter(|id| id.len() == 8);
    let siblings =
        short_id.and(file.parent()).and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
    let by_id = siblings
        .flatten()
        .filter(|entry| short_id.is_some_and(|id| entry.file_name().to_string_lossy().starts_with(id)));
    by_id
        .map(|entry| entry.path())
        .chain([file.with_extension("").join("subagents")])
        .filter(|path| path.is_dir())
        .collect()
}

impl File {
    fn new(path: PathBuf, metadata: &Metadata) -> Self {
        let is_database = path.extension().is_some_and(|extension| extension == "db");
        let log = is_database.then(|| walkdir::metadata(&write_ahead_log(&path)).ok()).flatten();
        let mut stamp = Xxh3Default::new();
        [metadata]
            .into_iter()
            .chain(&log)
            .for_each(|part| (part.len(), part.modified().ok()).hash(&mut stamp));
        // A file that was restored from a backup is younger than its last change.
        let born = metadata.created().into_iter().chain(metadata.modified()).min();
        Self { path, bytes: metadata.len(), stamp: stamp.finish(), born }
    }
}

/// Where SQLite keeps a database's latest changes.
pub fn write_ahead_log(database: &Path) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push("-wal");
    path.into()
}
