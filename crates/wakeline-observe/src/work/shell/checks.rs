//! Which programs run tests, builds, linters and type checkers.

use std::collections::HashMap;
use std::sync::LazyLock;

use wakeline_core::CheckKind::{self, Build, Lint, Test, TypeCheck};

use super::arguments::{Arguments, by_program, is_one_of, program_name};
use super::tasks;

/// With one of these, any program only describes itself or what it would do.
const DESCRIBING: &str = "--help -h -help --version -version --dry-run --list -list --init --collect-only \
    --co --fixtures --markers --listTests --list-tests --showConfig --show-config --print-config --explain";
/// Options that may come before a subcommand, with a value.
const VALUED: &str = "-C -Z --config --color --manifest-path --package-path --output_base";

struct Rule {
    programs: &'static str,
    /// The first operand is one of these, if there are any.
    subcommands: &'static str,
    /// One of these options is given, if there are any.
    options: &'static str,
    kind: Option<CheckKind>,
}

const fn check(programs: &'static str, subcommands: &'static str, kind: CheckKind) -> Rule {
    Rule { programs, subcommands, options: "", kind: Some(kind) }
}

const fn no_check(programs: &'static str, subcommands: &'static str) -> Rule {
    Rule { programs, subcommands, options: "", kind: None }
}

impl Rule {
    const fn with(self, options: &'static str) -> Self {
        Self { options, ..self }
    }
}

/// The first rule that matches decides.
const RULES: &[Rule] = &[
    // Rust
    check("cargo cross", "test t nextest", Build).with("--no-run"),
    check("cargo cross", "test t nextest tarpaulin llvm-cov", Test),
    check("cargo cross", "build b doc", Build),
    check("cargo cross", "check c", TypeCheck),
    check("cargo cross", "clippy deny audit", Lint),
    check("cargo", "fmt", Lint).with("--check"),
    check("rustfmt", "", Lint).with("--check"),
    // Python
    no_check("pytest mypy ruff pylint rustc", "").with("-V"),
    no_check("tox nox", "").with("-l"),
    check("pytest py.test unittest nose2 nosetests doctest behave tox nox", "", Test),
    check("manage.py django-admin django setup.py hatch", "test", Test),
    check("setup.py uv poetry hatch pdm maturin", "build build_ext", Build),
    check("build py_compile compileall", "", Build),
    check("ruff", "format", Lint).with("--check --diff"),
    check("ruff", "check", Lint),
    check("black isort", "", Lint).with("--check --check-only --diff"),
    check("flake8 pylint pyflakes pycodestyle pydocstyle bandit", "", Lint),
    check("pre-commit prek", "run", Lint),
    check("mypy pyright basedpyright pytype", "", TypeCheck),
    check("ty pyrefly pyre flow", "check", TypeCheck),
    // JavaScript and TypeScript
    no_check("tsc eslint jest vitest make rspec rubocop", "").with("-v"),
    no_check("vitest", "list init"),
    check("jest vitest mocha ava jasmine tap", "", Test),
    check("node tsx", "", Test).with("--test"),
    check("node", "", Lint).with("--check"),
    check("playwright deno ng react-scripts", "test", Test),
    check("cypress", "run", Test),
    check("vite next nuxt astro ng nest react-scripts", "build", Build),
    no_check("webpack", "serve"),
    check("webpack rollup esbuild tsup", "", Build),
    check("tsc vue-tsc tsgo", "", TypeCheck).with("--noEmit"),
    check("tsc vue-tsc tsgo", "", Build).with("-b --build --outDir"),
    check("tsc vue-tsc tsgo svelte-check", "", TypeCheck),
    check("deno astro", "check", TypeCheck),
    check("eslint oxlint stylelint markdownlint", "", Lint),
    check("biome", "check lint ci", Lint),
    check("deno next ng", "lint", Lint),
    check("deno", "fmt", Lint).with("--check"),
    check("prettier", "", Lint).with("--check -c --list-different -l"),
    // Go
    check("go", "test", Test),
    check("gotestsum ginkgo", "", Test),
    check("go", "build", Build),
    check("go", "vet", Lint),
    check("golangci-lint", "run", Lint),
    check("staticcheck golint", "", Lint),
    no_check("gofmt gofumpt goimports", "").with("-w"),
    check("gofmt gofumpt goimports", "", Lint).with("-l -d"),
    // JVM, .NET, Swift, Dart and others with the same two subcommands
    check("dotnet swift dart flutter bazel bazelisk buck2 stack cabal meson lein mix rails", "test", Test),
    check("dotnet swift flutter bazel bazelisk buck2 stack cabal zig", "build", Build),
    check("dart meson mix", "compile", Build),
    check("javac kotlinc scalac msbuild swiftc rustc", "", Build),
    check("ktlint detekt checkstyle swiftlint", "", Lint),
    check("dotnet", "format", Lint).with("--verify-no-changes"),
    check("dart flutter", "analyze", Lint),
    check("dart", "format", Lint).with("--set-exit-if-changed"),
    check("bazel bazelisk", "coverage", Test),
    check("zig", "test", Test),
    // Ruby, PHP and Elixir
    check("rspec cucumber phpunit pest paratest behat", "", Test),
    check("artisan", "test", Test),
    check("rubocop standardrb phpcs", "", Lint),
    check("pint php-cs-fixer", "", Lint).with("--test"),
    check("srb", "tc", TypeCheck),
    check("phpstan psalm", "", TypeCheck),
    check("mix", "credo", Lint),
    check("mix", "format", Lint).with("--check-formatted"),
    check("mix", "dialyzer", TypeCheck),
    // C, C++ and shell
    no_check("ctest", "").with("-N --show-only"),
    check("ctest bats", "", Test),
    no_check("gcc g++ cc c++ clang clang++", "").with("-E -dumpversion -dumpmachine"),
    check("gcc g++ cc c++ clang clang++", "", Build),
    check("clang-tidy cppcheck shellcheck hadolint yamllint actionlint", "", Lint),
];

static RULES_BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Rule>>> =
    LazyLock::new(|| by_program(RULES, |rule| rule.programs));

/// The kinds of check that a program runs with these arguments, each once.
pub fn kinds(path: &str, words: &[&str]) -> Vec<CheckKind> {
    let program = program_name(path);
    let arguments = Arguments::new(words, VALUED);
    let kinds = match rule_for(program, arguments) {
        Some(rule) => Vec::from_iter(rule.kind),
        None => tasks::kinds(program, words).unwrap_or_else(|| Vec::from_iter(tasks::kind_of_script(path))),
    };
    if kinds.is_empty() || arguments.has(DESCRIBING) { Vec::new() } else { kinds }
}

/// For `yarn jest`, where a package's program stands in place of a script.
pub fn kind_of_program(program: &str, words: &[&str]) -> Option<CheckKind> {
    rule_for(program, Arguments::new(words, VALUED))?.kind
}

fn rule_for(program: &str, arguments: Arguments<'_>) -> Option<&'static Rule> {
    let rules = RULES_BY_PROGRAM.get(program)?;
    // The `+nightly` of `cargo +nightly test` is no subcommand.
    let mut operands = arguments.operands().filter(|operand| !operand.starts_with('+'));
    let subcommand = operands.next().unwrap_or_default();
    if is_one_of(subcommand, "help version") || (subcommand, operands.next()) == ("nextest", Some("list")) {
        return None;
    }
    rules.iter().copied().find(|rule| {
        (rule.subcommands.is_empty() || is_one_of(subcommand, rule.subcommands))
            && (rule.options.is_empty() || arguments.has(rule.options))
    })
}
