//! Turns the calls in a response into what they do: files, checks and skills, all without their names or paths.

mod patch;
mod path;
mod script;
mod shell;

use std::sync::Arc;

use wakeline_core::{Action, Call, CallKind, Deed, Evidence, FileOp, Name, OwnerKey};

use self::shell::Effect;
use crate::agent::Agent;
use crate::findings::Places;
use crate::json::Json;
use crate::prints::{self, Print};
use crate::protocol::RawCall;

/// Of calls and their actions together, in one response.
pub const MAX_FACTS: usize = 2048;
/// Of one call's actions, and of one script's steps.
const MAX_PER_CALL: usize = 256;
/// The readers of commands, patches and scripts stop just past that limit, so that it shows when they reach it.
const MAX_FOUND: usize = MAX_PER_CALL + 1;

/// What one of an agent's tools is for. The strings name its arguments.
#[derive(Clone, Copy)]
pub enum Role {
    File(FileOp, &'static [&'static str]),
    /// Takes a patch: as this argument, or as its whole input.
    Patch(&'static str),
    Shell {
        command: &'static str,
        folder: &'static str,
    },
    /// Waits for a running command.
    Wait(&'static str),
    /// Takes JavaScript that calls other tools.
    Script,
    Skill(&'static str),
    SubAgent,
    ToolSearch,
    /// One of its own that would otherwise pass for an MCP tool.
    Plain,
}

/// A call, as the model wrote it.
#[derive(Clone, Copy, Default)]
pub struct Issued<'a> {
    pub id: &'a str,
    pub is_positional: bool,
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    pub arguments: Json<'a>,
}

impl<'a> From<&'a RawCall> for Issued<'a> {
    fn from(raw: &'a RawCall) -> Self {
        Self {
            id: &raw.id,
            is_positional: raw.is_positional,
            name: &raw.name,
            namespace: raw.namespace.as_deref(),
            arguments: Json::new(&raw.arguments),
        }
    }
}

/// What is needed to understand one request's calls.
#[derive(Clone)]
pub struct Workspace {
    pub agent: &'static Agent,
    pub key: OwnerKey,
    /// In the order of the prompt.
    pub places: Vec<Arc<Places>>,
}

#[derive(Default)]
pub struct Work {
    pub calls: Vec<Call>,
    /// Something was left out at a limit.
    pub cut: bool,
    facts: usize,
}

impl Workspace {
    pub fn understand<'a>(&self, issued: impl IntoIterator<Item = Issued<'a>>) -> Work {
        let mut work = Work::default();
        for Issued { id, is_positional, name, namespace, arguments } in issued {
            let shared = Call {
                key: Print::CallId.of(&self.key, id),
                key_is_positional: is_positional,
                ..Call::default()
            };
            let is_script = matches!(self.agent.role(name, namespace), Some(Role::Script));
            let steps = if is_script { script::calls(&arguments.lossy_text()) } else { Vec::new() };
            work.cut |= steps.len() > MAX_PER_CALL;
            if steps.is_empty() {
                work.add(self.call(shared.clone(), name, namespace, Some(arguments)));
            }
            for step in steps {
                let argument = step.argument.map(|value| value.to_string());
                let argument = argument.as_ref().map(|json| Json::new(json.as_bytes()));
                let mut call =
                    self.call(Call { in_script: true, ..shared.clone() }, &step.name, None, argument);
                // A command's result is known only if it is printed. For other steps, the script's success is all there is.
                if step.is_conditional && call.kind != CallKind::Shell {
                    call.actions.iter_mut().for_each(|action| action.evidence = Evidence::None);
                }
                work.add(call);
            }
        }
        work
    }

    fn call(&self, mut call: Call, name: &str, namespace: Option<&str>, arguments: Option<Json<'_>>) -> Call {
        // A model can invent a name, and an invented one could be any text.
        call.tool = self.agent.tool_name(name, namespace).unwrap_or_default();
        if call.tool.server.is_some() {
            call.kind = CallKind::Mcp;
            call.arguments = arguments.and_then(|json| prints::mcp_arguments(&self.key, json.raw()));
            return call;
        }
        call.arguments = arguments.map(|json| Print::Arguments.of(&self.key, json.raw()));
        let arguments = arguments.unwrap_or_default();
        match self.agent.role(name, namespace) {
            Some(Role::File(op, names)) => {
                call.kind = CallKind::File;
                let path = names.iter().find_map(|name| arguments.get(name).text());
                let path = path.or((op == FileOp::Search).then_some(".".into()));
                call.actions
                    .extend(path.into_iter().flat_map(|path| self.touch(op, "", &path, Evidence::Full)));
            }
            Some(Role::Patch(name)) => {
                call.kind = CallKind::File;
                let text = if arguments.is_object() { arguments.get(name) } else { arguments }.lossy_text();
                call.actions.extend(
                    patch::files(&text)
                        .into_iter()
                        .flat_map(|(op, path)| self.touch(op, "", path, Evidence::Full)),
                );
            }
            Some(Role::Shell { command, folder }) => {
                call.kind = CallKind::Shell;
                let [command, folder] = arguments.fields([command, folder]);
                // Agents describe the same command in other words each time.
                call.arguments = command
                    .is_set()
                    .then(|| Print::Arguments.of(&self.key, [command.raw(), folder.raw()].concat()));
                call.actions = self.run(command, &folder.lossy_text());
            }
            Some(Role::Wait(name)) => {
                call.kind = CallKind::Shell;
                call.follows = Some(arguments.get(name))
                    .filter(|id| id.is_set())
                    .map(|id| Print::Process.of(&self.key, id.raw()));
            }
            Some(Role::Skill(name)) => {
                call.kind = CallKind::Skill;
                let skill = Name::token(arguments.get(name).lossy_text().trim_start_matches('/'));
                call.actions.extend(
                    skill.map(|name| Action { deed: Deed::SkillLoad(name), evidence: Evidence::Full }),
                );
            }
            Some(Role::SubAgent) => call.kind = CallKind::SubAgent,
            Some(Role::ToolSearch) => call.kind = CallKind::ToolSearch,
            Some(Role::Script | Role::Plain) | None => {}
        }
        call
    }

    /// `command` is a line for a shell, or a list of words.
    fn run(&self, command: Json<'_>, folder: &str) -> Vec<Action> {
        let words: Vec<_> = command.items().map(Json::lossy_text).collect();
        let effects =
            if words.is_empty() { shell::read(&command.lossy_text()) } else { shell::read_words(words) };
        let mut actions = Vec::new();
        for effect in effects {
            match effect {
                Effect::File { op, path, exit } => actions.extend(self.touch(op, folder, &path, exit.into())),
                Effect::Check { kind, exit } => {
                    actions.push(Action { deed: Deed::Check(kind), evidence: exit.into() })
                }
            }
        }
        actions
    }

    /// The file's own action and, when it is read from a skill's folder, the skill's.
    fn touch(
        &self,
        op: FileOp,
        folder: &str,
        written: &str,
        evidence: Evidence,
    ) -> impl Iterator<Item = Action> + use<> {
        let cwd = self.places.iter().rev().find_map(|places| places.cwd.as_deref()).unwrap_or_default();
        let path = path::resolve(&[cwd, folder, written]);
        let in_skill =
            |(name, folder): &(Name, String)| match path.strip_prefix(&path::resolve(&[cwd, folder]))? {
                "/SKILL.md" => Some(Deed::SkillLoad(name.clone())),
                rest => rest.starts_with('/').then(|| Deed::SkillResource(name.clone())),
            };
        let mut folders =
            self.places.iter().flat_map(|places| &places.skill_folders).filter(|_| op == FileOp::Read);
        let deeds = [Some(Deed::File(op, Print::File.of(&self.key, &path))), folders.find_map(in_skill)];
        deeds.into_iter().flatten().map(move |deed| Action { deed, evidence })
    }
}

impl Work {
    fn add(&mut self, mut call: Call) {
        self.cut |= call.actions.len() > MAX_PER_CALL;
        call.actions.truncate(MAX_PER_CALL);
        self.facts += 1 + call.actions.len();
        if self.facts <= MAX_FACTS {
            self.calls.push(call);
        } else {
            self.cut = true;
        }
    }
}
