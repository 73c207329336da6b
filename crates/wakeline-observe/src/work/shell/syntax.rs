//! Splits a line into simple commands, groups of them, and what joins them.

use std::borrow::Cow;

use super::scanner::{Scanner, Token};

/// Far beyond any real line. The rest of a longer or deeper one is not read.
const MAX_TOKENS: usize = 50_000;
const MAX_NESTING: usize = 16;

pub struct Script<'a> {
    pub steps: Vec<Step<'a>>,
    pub heredocs: Vec<&'a str>,
    pub complete: bool,
}

pub struct Step<'a> {
    pub body: Body<'a>,
    pub negated: bool,
    /// What follows the step.
    pub join: Join,
}

pub enum Body<'a> {
    Command(Command<'a>),
    Group(Grouping, Vec<Step<'a>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    Subshell,
    Braces,
    /// A branch, loop or function, whose commands may not run.
    Control,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Join {
    And,
    Or,
    Pipe,
    Then,
    Background,
}

#[derive(Default)]
pub struct Command<'a> {
    pub words: Vec<Cow<'a, str>>,
    /// The files that standard output is sent to.
    pub outputs: Vec<Output<'a>>,
    /// The file after `<`.
    pub input: Option<Cow<'a, str>>,
    /// A position in the script's `heredocs`.
    pub heredoc: Option<usize>,
}

pub struct Output<'a> {
    pub path: Cow<'a, str>,
    pub appends: bool,
}

pub fn parse(text: &str) -> Script<'_> {
    let mut parser = Parser { scanner: Scanner::new(text), tokens_left: MAX_TOKENS };
    let steps = parser.list("", 0);
    Script { steps, heredocs: parser.scanner.heredocs, complete: parser.tokens_left > 0 }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    tokens_left: usize,
}

/// A step that has not ended yet.
#[derive(Default)]
struct Draft<'a> {
    command: Command<'a>,
    group: Option<Body<'a>>,
    negated: bool,
}

impl<'a> Draft<'a> {
    /// With nothing to run, as at a newline after `&&`, no step is added.
    fn finish(&mut self, join: Join, steps: &mut Vec<Step<'a>>) {
        let Self { command, group, negated } = std::mem::take(self);
        let runs = !command.words.is_empty() || !command.outputs.is_empty();
        let body = group.or(runs.then_some(Body::Command(command)));
        // `!` negates a whole pipeline.
        self.negated = negated && join == Join::Pipe;
        steps.extend(body.map(|body| Step { body, negated, join }));
    }
}

impl<'a> Parser<'a> {
    fn list(&mut self, closer: &str, depth: usize) -> Vec<Step<'a>> {
        if depth > MAX_NESTING {
            self.tokens_left = 0;
        }
        let mut steps = Vec::new();
        let mut draft = Draft::default();
        while let Some(token) = self.token() {
            let mut opened = None;
            match token {
                Token::Word { text, quoted } if quoted || !draft.command.words.is_empty() => {
                    let defines =
                        matches!(draft.command.words.as_slice(), [.., name] if name.ends_with("()"));
                    if defines && text == "{" {
                        opened = Some((Grouping::Control, "}"));
                    } else {
                        draft.command.words.push(text);
                    }
                }
                Token::Word { text, .. } => match &*text {
                    word if word == closer => break,
                    "!" => draft.negated = true,
                    "then" | "elif" | "else" | "do" => {}
                    "{" => opened = Some((Grouping::Braces, "}")),
                    "if" => opened = Some((Grouping::Control, "fi")),
                    "while" | "until" => opened = Some((Grouping::Control, "done")),
                    "for" | "select" | "case" => {
                        // The word after it is a name, and must not be taken for a program.
                        self.token();
                        opened = Some((Grouping::Control, if text == "case" { "esac" } else { "done" }));
                    }
                    _ => draft.command.words.push(text),
                },
                Token::Operator { text, descriptor } => match text {
                    "(" => opened = Some((Grouping::Subshell, ")")),
                    ")" if closer == ")" => break,
                    // What came before was a pattern of `case`.
                    ")" => draft = Draft::default(),
                    "&&" => draft.finish(Join::And, &mut steps),
                    "||" => draft.finish(Join::Or, &mut steps),
                    "|" | "|&" => draft.finish(Join::Pipe, &mut steps),
                    ";" | "\n" => draft.finish(Join::Then, &mut steps),
                    "&" => draft.finish(Join::Background, &mut steps),
                    _ => self.redirect(text, descriptor, &mut draft.command),
                },
            }
            if let Some((grouping, closer)) = opened {
                draft.group = Some(Body::Group(grouping, self.list(closer, depth + 1)));
            }
        }
        draft.finish(Join::Then, &mut steps);
        steps
    }

    fn token(&mut self) -> Option<Token<'a>> {
        self.tokens_left = self.tokens_left.checked_sub(1)?;
        self.scanner.token()
    }

    fn redirect(&mut self, operator: &str, descriptor: Option<u8>, command: &mut Command<'a>) {
        if matches!(operator, "<<" | "<<-") {
            command.heredoc = Some(self.scanner.open_heredoc(operator == "<<-"));
            return;
        }
        let path = self.scanner.target();
        match (operator, descriptor) {
            (">" | ">|" | "&>" | ">>" | "&>>", None | Some(1)) => {
                command.outputs.push(Output { path, appends: operator.ends_with(">>") });
            }
            ("<", None | Some(0)) => command.input = Some(path),
            ("<<<", _) => command.input = Some("/dev/stdin".into()),
            _ => {}
        }
    }
}
