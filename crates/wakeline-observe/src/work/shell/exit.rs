//! What a line's exit status says about each command in it.

use wakeline_core::Evidence;

use super::syntax::Join;

/// Ordered from the most telling to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// The line's status is this command's.
    Own,
    /// If the line succeeded, so did this command. A failure may be another's.
    SharedInChain,
    /// The line's status says nothing about this command.
    Hidden,
}

impl From<Exit> for Evidence {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Own => Self::Full,
            Exit::SharedInChain => Self::SuccessOnly,
            Exit::Hidden => Self::None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct ShellOptions {
    errexit: bool,
    pipefail: bool,
}

impl ShellOptions {
    /// Applies the arguments of `set`, or a shell's own options.
    pub fn set(&mut self, words: &[&str]) {
        let mut words = words.iter().take_while(|word| **word != "--");
        while let Some(word) = words.next() {
            let Some(letters) = word.strip_prefix(['-', '+']).filter(|rest| !rest.starts_with('-')) else {
                continue;
            };
            let on = word.starts_with('-');
            let named = if letters.contains('o') { words.next().copied() } else { None };
            if letters.contains('e') || named == Some("errexit") {
                self.errexit = on;
            }
            if named == Some("pipefail") {
                self.pipefail = on;
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Work,
    /// Fails too rarely to take the blame from another command, like `cd` or `echo`.
    Incidental,
    /// Has a status that is not that of the commands in it, like `if` or `! command`.
    Opaque,
}

pub struct Link {
    pub role: Role,
    /// The options in force when it started.
    pub options: ShellOptions,
    pub join: Join,
}

/// One exit for each link of a list.
pub fn of_each(links: &[Link]) -> Vec<Exit> {
    let mut proven = Vec::with_capacity(links.len());
    let mut suspects = 0;
    let mut chains =
        links.split_inclusive(|link| matches!(link.join, Join::Then | Join::Background)).peekable();
    while let Some(chain) = chains.next() {
        let pipelines: Vec<&[Link]> = chain.split_inclusive(|link| link.join != Join::Pipe).collect();
        let reach = Reach::of(chain, &pipelines, chains.peek().is_none());
        for (at, pipeline) in pipelines.iter().enumerate() {
            suspects += usize::from(at >= reach.fails_from && does_work(pipeline));
            proven.extend(pipeline.iter().map(|link| {
                at >= reach.proven_from
                    && link.role != Role::Opaque
                    && (link.join != Join::Pipe || link.options.pipefail)
            }));
        }
    }
    let shown = if suspects > 1 { Exit::SharedInChain } else { Exit::Own };
    proven.into_iter().map(|proven| if proven { shown } else { Exit::Hidden }).collect()
}

/// Which pipelines of a chain of `&&` and `||` reach the line's status.
struct Reach {
    /// From here on, a pipeline's failure fails the line.
    fails_from: usize,
    /// From here on, the line's success shows that the pipeline ran and succeeded.
    proven_from: usize,
}

impl Reach {
    fn of(chain: &[Link], pipelines: &[&[Link]], is_last: bool) -> Self {
        let nowhere = Self { fails_from: usize::MAX, proven_from: usize::MAX };
        let Some((last, earlier)) = pipelines.split_last() else { return nowhere };
        let errexit = last.iter().any(|link| link.options.errexit);
        if ends_with(chain, Join::Background) || !(is_last || errexit) {
            return nowhere;
        }
        // The pipeline right after `||` can fail the line, but a success may have skipped it.
        let reach = match earlier.iter().rposition(|pipeline| ends_with(pipeline, Join::Or)) {
            Some(at) => Self { fails_from: at + 1, proven_from: at + 2 },
            None => Self { fails_from: 0, proven_from: 0 },
        };
        if !is_last && earlier.iter().any(|pipeline| does_work(pipeline)) {
            // `set -e` carries on after a failure before `&&`.
            return Self { fails_from: earlier.len(), ..nowhere };
        }
        reach
    }
}

fn ends_with(links: &[Link], join: Join) -> bool {
    links.last().is_some_and(|link| link.join == join)
}

fn does_work(pipeline: &[Link]) -> bool {
    pipeline.iter().any(|link| link.role != Role::Incidental)
}
