//! What is inside a block. It is worked out once, when the block is new.

use std::borrow::Cow;

use enumset::{EnumSet, EnumSetType};
use wakeline_core::{BlockKind, Name, Note, OwnerKey, ToolResult};

use crate::agent::Agent;
use crate::prints::Print;
use crate::protocol::{Piece, RawResult};

const MAX_NOTES: usize = 2048;
const MAX_PATH_BYTES: usize = 4096;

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
    /// A skill that was just named, and whether by the user. Its instructions come next.
    pub launching: Option<(Name, bool)>,
}

/// Paths, which stay in memory: they turn later paths into ids and skill names.
#[derive(Clone, Default)]
pub struct Places {
    pub cwd: Option<String>,
    pub skill_folders: Vec<(Name, String)>,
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
            Piece::Tool { name, namespace, definition: (bytes, schema), deferred } => {
                if let Some(tool) = agent.tool_name(&name, namespace.as_deref()) {
                    self.note(Note::Offered { tool, bytes, deferred, schema: Print::Schema.of(key, schema) });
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
        if folder.len() < MAX_PATH_BYTES && self.places.skill_folders.len() < MAX_NOTES {
            self.places.skill_folders.push((name.clone(), folder.into()));
        }
    }

    /// The `<available_skills>` list of the Agent Skills format.
    pub fn xml_skills(&mut self, text: &str) {
        for list in text
            .split("<available_skills>")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once("</available_skills>")?.0))
        {
            for entry in list.split("<skill>").skip(1) {
                let Some(name) = tagged(entry, "name").and_then(Name::token) else { continue };
                tagged(entry, "location").into_iter().for_each(|location| self.skill_at(&name, location));
                self.note(Note::SkillListed { name, bytes: entry.len() as u64 });
            }
        }
    }

    fn result(&mut self, raw: &RawResult<'_>, agent: &Agent, key: &OwnerKey) {
        let texts: Vec<_> = raw.texts.iter().map(|text| text.lossy_text()).collect();
        let text = if let [only] = &texts[..] { Cow::from(&**only) } else { texts.join("\n").into() };
        let mut result = ToolResult {
            key: Print::CallId.of(key, &*raw.id),
            failed: raw.is_error,
            bytes: text.len() as u64,
            content: Print::Result.of(key, &*text),
            ..ToolResult::default()
        };
        (agent.read_result)(&mut Reading { text: &text, result: &mut result, findings: self, key });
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
