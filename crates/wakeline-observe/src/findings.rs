//! What is inside a block. It is worked out once, when the block is new.

use enumset::{EnumSet, EnumSetType};
use wakeline_core::{BlockKind, Name, Note, OwnerKey, ToolResult};

use crate::agent::Agent;
use crate::prints::Print;
use crate::protocol::{Piece, RawResult};

const MAX_NOTES: usize = 2048;
pub const MAX_SKILLS: usize = 2048;
/// Linux's `PATH_MAX`. It also keeps a long folder from being copied for every file in it.
pub const MAX_PATH_BYTES: usize = 4096;

/// Prompts by which an agent gives itself, or a request's purpose, away.
#[derive(Debug, EnumSetType)]
pub enum Mark {
    Identity,
    Compaction,
    Title,
}

#[derive(Default)]
pub struct Findings {
    pub notes: Vec<Note>,
    /// There were more notes than are kept.
    pub cut: bool,
    pub marks: EnumSet<Mark>,
    pub places: Places,
    pub launching: Option<Launching>,
}

/// A skill that was just named. Its instructions come next.
pub struct Launching {
    pub name: Name,
    pub by_user: bool,
}

/// Paths, which stay in memory: they turn later paths into ids and skill names.
#[derive(Clone, Default)]
pub struct Places {
    pub cwd: Option<String>,
    pub skill_folders: Vec<(Name, String)>,
}

impl Places {
    pub fn is_empty(&self) -> bool {
        self.cwd.is_none() && self.skill_folders.is_empty()
    }
}

impl Findings {
    pub fn of(pieces: Vec<Piece<'_>>, kind: BlockKind, agent: &Agent, key: &OwnerKey) -> Self {
        let mut findings = Self::default();
        pieces.into_iter().for_each(|piece| findings.read(piece, kind, agent, key));
        findings
    }

    pub fn read(&mut self, piece: Piece<'_>, kind: BlockKind, agent: &Agent, key: &OwnerKey) {
        match piece {
            Piece::Text(_) if kind == BlockKind::Assistant => {}
            Piece::Text(text) => (agent.read_text)(&text.lossy_text(), kind, self),
            Piece::Tool { name, namespace, bytes, hash, deferred } => {
                if let Some(tool) = agent.tool_name(&name, namespace.as_deref()) {
                    self.note(Note::Offered { tool, bytes, deferred, schema: Print::Schema.of(key, hash) });
                }
            }
            Piece::Result(raw) => self.result(&raw, agent, key),
        }
    }

    pub fn note(&mut self, note: Note) {
        self.cut |= self.notes.len() == MAX_NOTES;
        if !self.cut {
            self.notes.push(note);
        }
    }

    /// Takes the rest of the line after `label` as the working folder.
    pub fn cwd_after(&mut self, text: &str, label: &str) {
        let line = after(text, label).and_then(|rest| rest.split(['\n', '<']).next()).map(str::trim);
        if let Some(folder) = line.filter(|folder| (1..MAX_PATH_BYTES).contains(&folder.len())) {
            self.places.cwd = Some(folder.into());
        }
    }

    /// `location` is the skill's folder, or its `SKILL.md`.
    pub fn skill_at(&mut self, name: &Name, location: &str) {
        let folder = location.trim().trim_end_matches("SKILL.md");
        if folder.len() < MAX_PATH_BYTES && self.places.skill_folders.len() < MAX_SKILLS {
            self.places.skill_folders.push((name.clone(), folder.into()));
        }
    }

    /// The `<available_skills>` list of the Agent Skills format.
    pub fn xml_skills(&mut self, text: &str) {
        for rest in text.split("<available_skills>").skip(1) {
            let Some((list, _)) = rest.split_once("</available_skills>") else { continue };
            for entry in list.split("<skill>").skip(1) {
                let Some(name) = tagged(entry, "name").and_then(Name::token) else { continue };
                if let Some(location) = tagged(entry, "location") {
                    self.skill_at(&name, location);
                }
                self.note(Note::SkillListed { name, bytes: entry.len() as u64 });
            }
        }
    }

    /// Adds to `result` the size of its `text`, its fingerprint, and the signs that the agent left in it.
    pub fn read_output(&mut self, text: &str, result: &mut ToolResult, agent: &Agent, key: &OwnerKey) {
        (result.bytes, result.content) = (text.len() as u64, Print::Result.of(key, text));
        (agent.read_result)(&mut Reading { text, result, findings: self, key });
    }

    fn result(&mut self, raw: &RawResult<'_>, agent: &Agent, key: &OwnerKey) {
        let text = match raw.texts[..] {
            [only] => only.lossy_text(),
            _ => raw.texts.iter().map(|text| text.lossy_text()).collect::<Vec<_>>().join("\n").into(),
        };
        let mut result = ToolResult {
            key: Print::CallId.of(key, &*raw.id),
            failed: raw.is_error,
            ..ToolResult::default()
        };
        self.read_output(&text, &mut result, agent, key);
        self.note(Note::Result(result));
    }
}

/// A tool's result, for an agent's module to find its signs in.
pub struct Reading<'a> {
    pub text: &'a str,
    /// `failed` starts as what the protocol itself says.
    pub result: &'a mut ToolResult,
    pub findings: &'a mut Findings,
    pub key: &'a OwnerKey,
}

impl Reading<'_> {
    pub fn starts_with_any(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.text.starts_with(sign))
    }

    pub fn last_line(&self) -> &str {
        self.text.trim_end().rsplit('\n').next().unwrap_or_default()
    }
}

pub fn after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.get(memchr::memmem::find(text.as_bytes(), label.as_bytes())? + label.len()..)
}

/// The text inside the first `<tag>…</tag>`.
pub fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(after(text, &format!("<{tag}>"))?.split_once(&format!("</{tag}>"))?.0.trim())
}
