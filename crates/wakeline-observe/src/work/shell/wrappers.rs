//! Sees through programs that only start another.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::arguments::{Arguments, by_program, is_assignment, is_one_of, program_name};

const MAX_WRAPPERS: usize = 16;

pub const PACKAGE_MANAGER_OPTIONS: &str = "--prefix --filter -F -C --dir --cwd --workspace --package -p \
    --loglevel --reporter --registry";
const UV_OPTIONS: &str = "--with --with-requirements --with-editable --from --python -p --project --directory \
    --package --extra --group --only-group --env-file --index";

const CONTAINER_OPTIONS: &str = "-f -p -e -v -w -u --file --project-name --profile --env --env-file --volume --workdir \
    --user --name --network --platform --mount --publish";

struct Wrapper {
    programs: &'static str,
    /// One of these comes first, if there are any.
    subcommands: &'static str,
    valued: &'static str,
    /// Operands before the wrapped command, such as the duration of `timeout`.
    own_operands: usize,
}

const fn wrapper(programs: &'static str, subcommands: &'static str, valued: &'static str) -> Wrapper {
    Wrapper { programs, subcommands, valued, own_operands: 0 }
}

const WRAPPERS: &[Wrapper] = &[
    wrapper("env cross-env", "", "-u --unset -C --chdir"),
    wrapper("time", "", "-f -o"),
    wrapper("sudo doas", "", "-u -g --user --group"),
    wrapper("nice ionice", "", "-n -c"),
    wrapper("command exec nohup stdbuf xcrun nyc c8 corepack", "", ""),
    wrapper("xvfb-run", "", "-s -n"),
    wrapper("xargs", "", "-n -P -I -L -d -a"),
    Wrapper { own_operands: 1, ..wrapper("timeout gtimeout", "", "-k -s --kill-after --signal") },
    Wrapper { own_operands: 1, ..wrapper("rustup", "run", "") },
    wrapper("npx pnpx bunx", "", "-p --package"),
    wrapper("npm pnpm yarn bun", "exec dlx x", PACKAGE_MANAGER_OPTIONS),
    wrapper("uv", "run", UV_OPTIONS),
    wrapper("uvx", "", UV_OPTIONS),
    wrapper("poetry pipenv pdm hatch rye pipx pixi", "run", "-C --directory -e --spec"),
    wrapper("conda mamba micromamba", "run", "-n --name -p --prefix"),
    wrapper("coverage", "run", "--source --rcfile --include --omit"),
    wrapper("bundle composer mise", "exec", ""),
    // A module after `-m` and a script both act as the program.
    wrapper("python py", "", "-W -X"),
    wrapper("php", "", "-d"),
];

static WRAPPERS_BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Wrapper>>> =
    LazyLock::new(|| by_program(WRAPPERS, |wrapper| wrapper.programs));

/// The words of the command that does the work.
pub fn unwrap<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    for _ in 0..MAX_WRAPPERS {
        let assignments = words.iter().take_while(|word| is_assignment(word)).count();
        words = words.get(assignments..).unwrap_or_default();
        match wrapped(words) {
            Some(inner) => words = inner,
            None => break,
        }
    }
    words
}

/// The command after the image, the container or the service.
fn in_container<'a>(words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let after_options = |words| Arguments::new(words, CONTAINER_OPTIONS).split_at_operand().1;
    match after_options(words.strip_prefix(&["compose"]).unwrap_or(words)) {
        ["run" | "exec", rest @ ..] => after_options(rest).get(1..).filter(|inner| !inner.is_empty()),
        _ => None,
    }
}

fn wrapped<'a>(words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let (path, rest) = words.split_first()?;
    let program = program_name(path);
    if matches!(program, "docker" | "podman" | "docker-compose") {
        return in_container(rest);
    }
    let wrapper = WRAPPERS_BY_PROGRAM.get(program)?.first()?;
    let (options, mut rest) = Arguments::new(rest, wrapper.valued).split_at_operand();
    // `command -v` only looks a name up, and what follows `python -c` is code.
    let starts_nothing = match program {
        "command" => options.has("-v -V"),
        "python" | "py" => options.has_letter('c'),
        _ => options.has("--help --version"),
    };
    if !wrapper.subcommands.is_empty() {
        let (_, after) = rest.split_first().filter(|(word, _)| is_one_of(word, wrapper.subcommands))?;
        rest = Arguments::new(after, wrapper.valued).split_at_operand().1;
    }
    rest.get(wrapper.own_operands..).filter(|inner| !starts_nothing && !inner.is_empty())
}
