//! What `connect` changed, kept so that it can be repeated, checked and undone.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::document::Document;
use super::{ConnectError, Fault, Plan, Proposal};
use crate::Setup;

/// It holds copies of the user's settings, so it is as secret as they are.
#[derive(Default, Serialize, Deserialize)]
pub struct Receipt {
    files: BTreeMap<PathBuf, Edited>,
    /// Where the agent's requests were sent, if that is one URL.
    pub base_url: Option<String>,
    /// What the user should know about this setup.
    pub notes: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Edited {
    /// The file without the changes; `None` if there was none.
    original: Option<String>,
    written: String,
    changes: Vec<Change>,
}

/// A file's text before and after. `None` stands for no file.
pub struct Rewrite {
    pub path: PathBuf,
    pub old: Option<String>,
    pub new: Option<String>,
    /// A line for each setting that differs, with no secret in it.
    pub summary: Vec<String>,
}

impl Receipt {
    /// Every file without the changes. What the user has changed since then stays.
    pub fn undo(&self) -> Result<Vec<Rewrite>, ConnectError> {
        Ok(self.renew(Plan::default())?.rewrites)
    }

    /// Makes the plan's changes, and takes back those of this receipt that it lacks.
    pub(super) fn renew(&self, plan: Plan) -> Result<Proposal, ConnectError> {
        let mut receipt = Self { files: BTreeMap::new(), base_url: plan.base_url, notes: plan.notes };
        let paths: BTreeSet<_> = self.files.keys().chain(plan.changes.iter().map(|(path, _)| path)).collect();
        let mut rewrites = Vec::new();
        for path in paths {
            let wanted = plan.changes.iter().filter(|(file, _)| file == path);
            let changes: Vec<_> = wanted.map(|(_, change)| change.clone()).collect();
            let (rewrite, original) =
                (self.files.get(path).unwrap_or(&Edited::default()).renew(path, &changes))
                    .map_err(|problem| ConnectError::File { path: path.clone(), problem })?;
            if let Some(written) = rewrite.new.clone().filter(|_| !changes.is_empty()) {
                receipt.files.insert(path.clone(), Edited { original, written, changes });
            }
            rewrites.push(rewrite);
        }
        Ok(Proposal { rewrites, receipt })
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    /// The user's own surroundings: in no project, and without the variables that a shell inherits from the
    /// connected agent.
    pub fn outside(&self, setup: &Setup) -> Setup {
        let mut bare = Setup { cwd: setup.home.clone(), ..setup.clone() };
        bare.env.retain(|name, value| !self.has_set(name, value));
        bare
    }

    fn has_set(&self, variable: &str, text: &str) -> bool {
        self.files.values().flat_map(|file| &file.changes).any(|change| {
            matches!(change, Change::Set { path, value } if path.last().is_some_and(|last| last == variable) && value == text)
        })
    }

    /// The changes that are no longer there.
    pub(super) fn faults(&self) -> Vec<Fault> {
        let fault = |(path, edited): (&PathBuf, &Edited)| {
            let shown = path.display();
            let document = match read(path).and_then(|text| Document::parse(path, text.as_deref())) {
                Ok(document) => document,
                Err(problem) => return Some(Fault::new(format!("{shown}: {problem}"), "Correct the file.")),
            };
            let lost = edited.changes.iter().filter(|change| !change.is_in(&document));
            let names: Vec<_> = lost.map(Change::name).collect();
            (!names.is_empty())
                .then(|| Fault::outdated(format!("{shown} lacks or has changed {}", names.join(", "))))
        };
        self.files.iter().filter_map(fault).collect()
    }
}

impl Edited {
    /// The file with just `changes`, and its text with none.
    fn renew(&self, path: &Path, changes: &[Change]) -> Result<(Rewrite, Option<String>), String> {
        let parse = |text: &Option<String>| Document::parse(path, text.as_deref());
        let old = read(path)?;
        let original = self.without(path, &old, self.changes.iter())?;
        // Settings that came from another machine, or outlived their receipt, already have some of Wakeline's.
        let present = parse(&original)?;
        let strays: Vec<_> = changes.iter().filter(|change| change.has_left_its_mark(&present)).collect();
        let original = Self::default().without(path, &original, strays.into_iter())?;
        let stale: Vec<_> =
            self.changes.iter().filter(|had| changes.iter().all(|c| c.name() != had.name())).collect();
        let new = if changes.is_empty() {
            original.clone()
        } else {
            // Editing what is there keeps the order, and with it the places of hooks.
            let mut document = parse(&self.without(path, &old, stale.iter().copied())?)?;
            changes.iter().try_for_each(|change| change.make(&mut document))?;
            Some(document.text())
        };
        let (before, after) = (parse(&old)?, parse(&new)?);
        let summary = stale.into_iter().chain(changes).filter_map(|change| change.describe(&before, &after));
        Ok((Rewrite { path: path.into(), summary: summary.collect(), old, new }, original))
    }

    fn without<'a>(
        &self,
        path: &Path,
        text: &Option<String>,
        mut changes: impl ExactSizeIterator<Item = &'a Change>,
    ) -> Result<Option<String>, String> {
        if text.is_none() || changes.len() == 0 {
            return Ok(text.clone());
        }
        if text.as_ref() == Some(&self.written) && changes.len() == self.changes.len() {
            return Ok(self.original.clone());
        }
        let original = Document::parse(path, self.original.as_deref())?;
        let mut document = Document::parse(path, text.as_deref())?;
        changes.try_for_each(|change| change.take_back(&mut document, &original, has_places(path)))?;
        Ok((self.original.is_some() || !document.is_blank()).then(|| document.text()))
    }
}

/// Codex trusts a hook by its place in this file, so no other hook may move.
fn has_places(path: &Path) -> bool {
    path.ends_with("hooks.json")
}

pub(super) fn read(path: &Path) -> Result<Option<String>, String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| error.to_string()),
    }
}
