//! The `skills` section. A skill's description is in every prompt, and its body and resources only once used.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{CallKind, Deed, Name, Outcome, add_known};

use crate::trace::{Trace, TracedCall, Turn};

/// All token counts are estimates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skills {
    /// `None` when only a part of the prompt was read, and that lists none.
    pub listed: Option<u64>,
    pub loaded: Vec<Name>,
    pub abandoned: Vec<Name>,
    /// Of the list of skills, in the prompt that held the most of them.
    pub description_tokens: Option<u64>,
    /// Of the instructions that were loaded.
    pub body_tokens: Option<u64>,
    /// Of the other files that were read from skills' folders.
    pub resource_tokens: Option<u64>,
    pub by_skill: Vec<Skill>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skill {
    pub name: Name,
    pub listed: bool,
    pub loads_by_model: u64,
    pub loads_by_user: u64,
    pub resource_reads: u64,
    /// Each time it was loaded, the agent went on to another skill, or stopped, without acting on it.
    pub abandoned: bool,
    pub description_tokens: Option<u64>,
    pub body_tokens: Option<u64>,
    pub resource_tokens: Option<u64>,
}

struct Load<'a> {
    name: &'a Name,
    /// The first turn whose prompt holds the skill's body.
    turn: usize,
}

impl Skills {
    pub(super) fn of(trace: &Trace<'_>) -> Option<Self> {
        let understands = trace
            .turns
            .iter()
            .any(|turn| turn.prompt.is_some() && turn.log.is_some_and(|log| log.tools_understood));
        if !understands && trace.skills.is_empty() {
            return None;
        }
        // A refused request measures nothing, so the next one that was measured gives the scale.
        let tokens =
            |from: usize, bytes: u64| trace.turns_from(from).find_map(|(_, turn)| turn.tokens_in(bytes));
        let is_listed = !trace.skills.is_empty() || trace.turns.iter().any(Turn::has_whole_prompt);
        let fullest = trace
            .turns
            .iter()
            .filter(|turn| is_listed && turn.tokens_in(0).is_some())
            .max_by_key(|turn| turn.prompt.as_ref().map(|p| p.skill_list_bytes));

        let (mut skills, mut loads) = (BTreeMap::<&Name, Skill>::new(), Vec::new());
        for (name, bytes) in &trace.skills {
            skills.insert(
                name,
                Skill {
                    listed: true,
                    description_tokens: fullest.and_then(|turn| turn.tokens_in(*bytes)),
                    ..Skill::default()
                },
            );
        }
        for body in &trace.skill_bodies {
            let skill = skills.entry(body.name).or_default();
            skill.body_tokens = add_known(skill.body_tokens, tokens(body.turn, body.bytes));
            skill.loads_by_user += u64::from(body.by_user);
            loads.extend(body.by_user.then_some(Load { name: body.name, turn: body.turn }));
        }
        for call in &trace.calls {
            let size = call.answered_in.zip(call.result_bytes).and_then(|(turn, bytes)| tokens(turn, bytes));
            for (action, _) in call.actions().filter(|(_, failed)| *failed != Some(true)) {
                if let Deed::SkillLoad(name) = &action.deed {
                    let skill = skills.entry(name).or_default();
                    skill.loads_by_model += 1;
                    skill.body_tokens = add_known(skill.body_tokens, size);
                    loads.push(Load { name, turn: call.answered_in.unwrap_or(trace.turns.len()) });
                } else if let Deed::SkillResource(name) = &action.deed {
                    let skill = skills.entry(name).or_default();
                    skill.resource_reads += 1;
                    skill.resource_tokens = add_known(skill.resource_tokens, size);
                }
            }
        }
        loads.iter().for_each(|load| skills.entry(load.name).or_default().abandoned = true);
        loads
            .iter()
            .filter(|load| is_acted_on(load, trace))
            .for_each(|load| skills.entry(load.name).or_default().abandoned = false);

        let by_skill: Vec<_> =
            skills.into_iter().map(|(name, skill)| Skill { name: name.clone(), ..skill }).collect();
        let names = |test: fn(&&Skill) -> bool| {
            by_skill.iter().filter(test).map(|skill| skill.name.clone()).collect::<Vec<_>>()
        };
        let total = |used: fn(&&Skill) -> bool, tokens: fn(&Skill) -> Option<u64>| {
            by_skill.iter().filter(used).map(tokens).sum()
        };
        Some(Self {
            listed: is_listed.then_some(trace.skills.len() as u64),
            loaded: names(|skill| skill.loads() > 0),
            abandoned: names(|skill| skill.abandoned),
            description_tokens: fullest
                .and_then(|turn| turn.tokens_in(turn.prompt.as_ref()?.skill_list_bytes)),
            body_tokens: total(|skill| skill.loads() > 0, |skill| skill.body_tokens),
            resource_tokens: total(|skill| skill.resource_reads > 0, |skill| skill.resource_tokens),
            by_skill,
        })
    }
}

impl Skill {
    pub fn loads(&self) -> u64 {
        self.loads_by_model + self.loads_by_user
    }
}

/// Whether the model's first answer with the skill in its prompt did something other than load another one.
fn is_acted_on(load: &Load<'_>, trace: &Trace<'_>) -> bool {
    let Some(thread) = trace.turns.get(load.turn).map(|turn| &turn.priced.request.origin.thread) else {
        return false;
    };
    let answers = |(_, turn): &(usize, &Turn<'_>)| {
        let request = &turn.priced.request;
        request.origin.thread == *thread && request.outcome == Outcome::Succeeded
    };
    let Some((next, answer)) = trace.turns_from(load.turn).find(answers) else { return false };
    let at = answer.priced.request.ended_at;
    let around = trace.calls[trace.calls.partition_point(|call| call.at < at)..]
        .iter()
        .take_while(|call| call.at == at);
    let mut calls = around.filter(|call| call.issued.is_some_and(|(turn, _)| turn == next)).peekable();
    let switches = |call: &TracedCall<'_>| {
        let loads_another = call
            .actions()
            .any(|(action, _)| matches!(&action.deed, Deed::SkillLoad(name) if name != load.name));
        loads_another || call.kind() == CallKind::Skill
    };
    calls.peek().is_none() || !calls.all(switches)
}
