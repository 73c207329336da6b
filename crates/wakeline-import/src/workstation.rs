//! Whose transcripts they are, and what only their machine knows.

use std::collections::HashMap;

use parking_lot::Mutex;
use wakeline_core::{Caller, Machine, Name};

/// What a transcript says of where its agent worked.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Place {
    Folder(String),
    /// The URL of a git remote.
    Remote(String),
}

pub type FindProject = dyn Fn(&Place) -> Option<Name> + Send + Sync;

pub struct Workstation {
    pub caller: Caller,
    pub machine: Option<Machine>,
    find_project: Box<FindProject>,
    projects: Mutex<HashMap<Place, Option<Name>>>,
}

impl Workstation {
    pub fn new(caller: Caller, machine: Option<Machine>, find_project: Box<FindProject>) -> Self {
        Self { caller, machine, find_project, projects: Mutex::default() }
    }

    /// Each place is looked up once.
    pub fn project(&self, place: Place) -> Option<Name> {
        self.projects.lock().entry(place).or_insert_with_key(&self.find_project).clone()
    }
}
