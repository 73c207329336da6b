//! The tool calls in a script of Codex's code mode.
//!
//! The JavaScript is not run: a call counts once, however often a loop makes it.

mod escapes;
mod literals;
#[cfg(test)]
mod tests;
mod tokens;

use serde_json::Value;

use self::literals::Literals;
use self::tokens::Token::{self, Mark, Name, Text};
use super::MAX_FOUND;

#[derive(Clone, Debug, PartialEq)]
pub struct ScriptCall {
    pub name: String,
    /// The first argument, as far as it is literal.
    pub argument: Option<Value>,
    /// It may be in a branch that was not taken.
    pub is_conditional: bool,
}

/// In source order.
pub fn calls(script: &str) -> Vec<ScriptCall> {
    let tokens = tokens::of(script);
    let mut literals = Literals::for_script_of(script.len());
    let mut calls = Vec::new();
    let (mut previous, mut after_branch, mut in_choice) = (None, false, false);
    let mut rest = tokens.as_slice();
    while let Some((token, after)) = rest.split_first().filter(|_| calls.len() < MAX_FOUND) {
        match rest {
            [Name("if" | "for" | "while" | "switch" | "catch" | "function"), ..]
            | [Mark(b'='), Mark(b'>'), ..] => after_branch = true,
            [Mark(b'&' | b'|' | b'?'), next, ..] if *next != Mark(b'.') => in_choice = true,
            [Mark(b';'), ..] => in_choice = false,
            _ => {}
        }
        match rest {
            // A member of something else, such as `config.tools`.
            _ if previous == Some(&Mark(b'.')) => {}
            [Name("tools"), ..] => calls.extend(callee(after).map(|(name, arguments)| ScriptCall {
                name: name.to_owned(),
                argument: literals.value(arguments),
                is_conditional: after_branch || in_choice,
            })),
            [Name("const" | "let" | "var"), Name(name), Mark(b'='), value @ ..] => {
                literals.bind(name, value);
                (previous, rest) = (None, value);
                continue;
            }
            // Which assignment ran last cannot be known, so the name no longer resolves.
            [Name(_), Mark(b'='), Mark(b'='), ..] => {}
            [Name("const" | "let" | "var"), Name(name), ..]
            | [Name(name), Mark(b'='), ..]
            | [Name(name), Mark(b'+'), Mark(b'='), ..]
            | [Name(name), Mark(b'.'), Name("push" | "unshift"), ..]
            | [Name(name), Mark(b'.'), Name(_), Mark(b'='), ..] => literals.forget(name),
            _ => {}
        }
        (previous, rest) = (Some(token), after);
    }
    calls
}

/// The tool's name, and the tokens after the opening parenthesis.
fn callee<'t, 'a>(after_tools: &'t [Token<'a>]) -> Option<(&'t str, &'t [Token<'a>])> {
    match after_tools {
        [Mark(b'.'), Name(name), Mark(b'('), rest @ ..]
        | [Mark(b'?'), Mark(b'.'), Name(name), Mark(b'('), rest @ ..] => Some((name, rest)),
        [Mark(b'['), Text(name), Mark(b']'), Mark(b'('), rest @ ..] => Some((name, rest)),
        _ => None,
    }
}
