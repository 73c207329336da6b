//! What a shell command line does: the files it touches and the checks it runs.
//!
//! Nothing is expanded or run, so a file behind a variable, a glob or a substitution has no name. Only
//! writes to such files are kept, since a session that made them did not leave everything as it was.

mod arguments;
mod checks;
mod directory;
mod exit;
mod files;
mod scanner;
mod syntax;
mod tasks;
#[cfg(test)]
mod tests;
mod wrappers;

use std::borrow::Cow;

use wakeline_core::{CheckKind, FileOp};

use self::arguments::{Arguments, program_name};
use self::directory::Directory;
pub use self::exit::Exit;
use self::exit::{Link, Role, ShellOptions};
use self::syntax::{Body, Command, Grouping, Join, Step};
use super::{MAX_FOUND, patch};

/// Each `bash -c` reads its text again, so this bounds both the stack and the passes over the input.
const MAX_SHELLS: usize = 4;
/// Stands for the files that a command writes without naming them.
const UNNAMED: &str = "?";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    File { op: FileOp, path: String, exit: Exit },
    Check { kind: CheckKind, exit: Exit },
}

/// The effects of a command line, in order of execution.
pub fn read(command: &str) -> Vec<Effect> {
    let mut reader = Reader::default();
    reader.script(command, &mut Shell::default());
    reader.effects
}

/// The effects of one program started without a shell, such as `["bash", "-lc", "…"]`.
pub fn read_words(words: Vec<Cow<'_, str>>) -> Vec<Effect> {
    let mut reader = Reader::default();
    let command = Command { words, ..Command::default() };
    reader.command(&command, Input::default(), &mut Shell::default());
    reader.effects
}

/// What a command inherits from those before it.
#[derive(Clone, Default)]
struct Shell {
    directory: Directory,
    options: ShellOptions,
    depth: usize,
}

/// A command's standard input.
#[derive(Clone, Copy, Default)]
struct Input<'a> {
    piped: bool,
    heredoc: Option<&'a str>,
    /// It is a check's output, so a file that it is copied to is a log.
    is_log: bool,
}

#[derive(Default)]
struct Reader {
    effects: Vec<Effect>,
}

impl Reader {
    fn script(&mut self, text: &str, shell: &mut Shell) {
        let first = self.effects.len();
        let script = syntax::parse(text);
        self.steps(&script.steps, &script.heredocs, false, shell);
        if !script.complete {
            self.weaken(first..self.effects.len(), Exit::Hidden);
        }
    }

    /// Recurses once for each group, whose nesting the parser bounds.
    fn steps(&mut self, steps: &[Step<'_>], heredocs: &[&str], piped: bool, shell: &mut Shell) {
        let mut input = Input { piped, ..Input::default() };
        let mut links = Vec::new();
        let mut spans = Vec::new();
        for step in steps {
            let (first, options) = (self.effects.len(), shell.options);
            let mut passed_on = None;
            let role = match &step.body {
                Body::Command(command) => {
                    input.heredoc =
                        command.heredoc.and_then(|at| heredocs.get(at).copied()).or(input.heredoc);
                    passed_on = input.heredoc.filter(|_| command.words == ["cat"]);
                    self.command(command, input, shell)
                }
                Body::Group(Grouping::Subshell, inner) => {
                    self.steps(inner, heredocs, input.piped, &mut shell.clone());
                    Role::Work
                }
                Body::Group(grouping, inner) => {
                    self.steps(inner, heredocs, input.piped, shell);
                    if *grouping == Grouping::Braces { Role::Work } else { Role::Opaque }
                }
            };
            let role = if step.negated { Role::Opaque } else { role };
            links.push(Link { role, options, join: step.join });
            spans.push(first..self.effects.len());
            let pipes = step.join == Join::Pipe;
            let is_log = input.is_log
                || self.effects[first..].iter().any(|effect| matches!(effect, Effect::Check { .. }));
            input = Input {
                piped: piped || pipes,
                heredoc: passed_on.filter(|_| pipes),
                is_log: is_log && pipes,
            };
        }
        for (span, exit) in spans.into_iter().zip(exit::of_each(&links)) {
            self.weaken(span, exit);
        }
    }

    fn command(&mut self, command: &Command<'_>, input: Input<'_>, shell: &mut Shell) -> Role {
        let words: Vec<&str> = command.words.iter().map(AsRef::as_ref).collect();
        let words = wrappers::unwrap(&words);
        let (path, arguments) = words.split_first().map_or(("", &[][..]), |(path, rest)| (*path, rest));
        let program = program_name(path);
        match program {
            "cd" | "pushd" => shell.directory.change(Arguments::new(arguments, "").operands().next()),
            "popd" => shell.directory = Directory::Unknown,
            "set" => shell.options.set(arguments),
            "bash" | "sh" | "zsh" | "dash" | "ksh" => self.inner_shell(arguments, input, shell),
            "apply_patch" | "applypatch" => {
                let text = arguments.first().copied().or(input.heredoc).unwrap_or_default();
                self.files(
                    patch::files(text).into_iter().map(|(op, path)| (op, shell.directory.locate(path))),
                );
            }
            "tee" if input.is_log => {}
            _ => {
                self.checks(checks::kinds(path, arguments));
                self.touched(program, arguments, command, input, shell);
            }
        }
        let prepares = matches!(
            program,
            "" | "cd" | "pushd" | "popd" | "export" | "unset" | "source" | "." | "set" | "true" | ":"
        );
        let announces = matches!(program, "echo" | "printf");
        if (prepares || announces) && command.outputs.is_empty() { Role::Incidental } else { Role::Work }
    }

    /// The files that a program's command line shows it to touch.
    fn touched(
        &mut self,
        program: &str,
        arguments: &[&str],
        command: &Command<'_>,
        input: Input<'_>,
        shell: &Shell,
    ) {
        let touched = files::touched(program, arguments, command, input.piped);
        let named = touched.iter().filter(|(_, path)| directory::is_literal(path));
        self.files(named.map(|(op, path)| (*op, shell.directory.locate(path))));
        let writes_unnamed = touched
            .iter()
            .any(|(op, path)| matches!(op, FileOp::Create | FileOp::Edit) && !directory::is_literal(path));
        if writes_unnamed || files::rewrites_files(program, arguments) {
            self.record([Effect::File { op: FileOp::Edit, path: UNNAMED.into(), exit: Exit::Hidden }]);
        }
    }

    fn inner_shell(&mut self, words: &[&str], input: Input<'_>, outer: &Shell) {
        if outer.depth >= MAX_SHELLS {
            return;
        }
        let (options, rest) = Arguments::new(words, "-o -O --rcfile").split_at_operand();
        let mut shell = Shell { options: ShellOptions::default(), depth: outer.depth + 1, ..outer.clone() };
        shell.options.set(options.words());
        match (rest.split_first(), input.heredoc) {
            // `-n` only checks the syntax.
            _ if options.has_letter('n') => self.checks(vec![CheckKind::Lint]),
            (Some((text, _)), _) if options.has_letter('c') => self.script(text, &mut shell),
            (Some((file, arguments)), _) => self.checks(checks::kinds(&format!("./{file}"), arguments)),
            (None, Some(text)) => self.script(text, &mut shell),
            (None, None) => {}
        }
    }

    fn checks(&mut self, kinds: Vec<CheckKind>) {
        // A failure of `make lint test` names neither.
        let exit = if kinds.len() > 1 { Exit::SharedInChain } else { Exit::Own };
        self.record(kinds.into_iter().map(|kind| Effect::Check { kind, exit }));
    }

    fn files(&mut self, files: impl Iterator<Item = (FileOp, Option<String>)>) {
        self.record(files.filter_map(|(op, path)| Some(Effect::File { op, path: path?, exit: Exit::Own })));
    }

    fn record(&mut self, effects: impl IntoIterator<Item = Effect>) {
        let room = MAX_FOUND.saturating_sub(self.effects.len());
        self.effects.extend(effects.into_iter().take(room));
    }

    /// An effect's exit is the weakest that any list around it allows.
    fn weaken(&mut self, span: std::ops::Range<usize>, limit: Exit) {
        for effect in self.effects.get_mut(span).unwrap_or_default() {
            let (Effect::File { exit, .. } | Effect::Check { exit, .. }) = effect;
            *exit = limit.max(*exit);
        }
    }
}
