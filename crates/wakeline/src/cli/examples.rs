//! The examples that `--help` ends with. A command shows those that begin with its name.

use clap::Command;

/// The arguments, and what they do.
const EXAMPLES: &[(&str, &str)] = &[
    ("run -- claude", "or codex, gemini, opencode, pi"),
    ("run -- codex exec 'Fix the build'", "with the agent's own arguments"),
    ("run --agent claude -- ./my-wrapper", "a script that starts the agent"),
    ("connect claude", "record in the local database"),
    ("connect codex --server https://wakeline.example.com", "go through a team's gateway"),
    ("connect codex --undo", ""),
    ("doctor", "all connected agents"),
    ("doctor claude", ""),
    ("hook claude", "with the event's JSON on standard input"),
    ("serve", "prints a sign-in link"),
    ("serve --config gateway.yaml --bind 0.0.0.0:8080", "for a team"),
    ("demo", ""),
    ("demo --dir demo-data --access calibration", "keep the data, and hide scores"),
    ("import", "each agent's usual place"),
    ("import ~/backups/laptop", "files or folders"),
    ("import --watch", "and keep following them"),
    ("import --server https://wakeline.example.com", "as the owner of WAKELINE_KEY"),
    ("sessions", "the latest first"),
    ("sessions last", "its cost and its findings"),
    ("sessions last --json", ""),
    ("report --days 7", "each of the last seven days"),
    ("report --by month,model", ""),
    ("report --by project --since 2027-01-01 --csv", ""),
    ("open", ""),
    ("open --owner ada@example.com", ""),
    ("prices", "the catalogs in use"),
    ("prices refresh data.json", ""),
    ("prices reprice --since 2027-01-01", "after changing a discount"),
    ("calibrate", "what passes so far"),
    ("calibrate sample", ""),
    ("calibrate mark right 01a56b3e-7c00-7d2e-9a41-5f0c8e6b2d17", ""),
    ("calibrate prices --provider anthropic --csv costs.csv", ""),
    ("calibrate prices --provider openai --from 2027-01-01 --to 2027-01-31 --total 1234.50", ""),
    ("calibrate restart --yes", ""),
    ("recompute-agent-analysis --limit 1000", ""),
    ("delete-owner ada@example.com", "says how much there is"),
    ("delete-owner ada@example.com --yes", "deletes it"),
    ("backup wakeline.backup", ""),
    ("restore wakeline.backup", "into the configured database"),
    ("move --to env.DATABASE_URL", ""),
    ("mirror", "the lag"),
    ("mirror --sync", "catch up now"),
    ("config check", ""),
    ("config check --config gateway.yaml", ""),
    ("config adopt-secret", ""),
    ("completions bash > ~/.local/share/bash-completion/completions/wakeline", ""),
    ("completions zsh > ~/.zfunc/_wakeline", ""),
    ("completions fish > ~/.config/fish/completions/wakeline.fish", ""),
];

/// Adds them to each command below `parent`, whose own words are `path`.
pub fn add_below(parent: Command, path: &str) -> Command {
    parent.mut_subcommands(|command| {
        let path = format!("{path}{} ", command.get_name());
        let own = command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
        add_below(command.after_help(format!("{own}Examples:{}", lines(&path))), &path)
    })
}

fn lines(path: &str) -> String {
    let examples = || EXAMPLES.iter().filter(|(args, _)| format!("{args} ").starts_with(path));
    let width =
        examples().filter(|(_, what)| !what.is_empty()).map(|(args, _)| args.len()).max().unwrap_or(0);
    let line = |&(args, what): &(&str, &str)| match what {
        "" => format!("\n  wakeline {args}"),
        _ => format!("\n  wakeline {args:width$}  # {what}"),
    };
    examples().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::command;

    #[test]
    fn every_example_parses() {
        for (args, _) in EXAMPLES {
            let words = shlex::split(&format!("wakeline {args}")).unwrap();
            let parsed = command().try_get_matches_from(words.iter().take_while(|word| *word != ">"));
            assert!(parsed.is_ok(), "{args}: {parsed:?}");
        }
    }

    #[test]
    fn every_command_has_an_example() {
        let root = command();
        let mut left: Vec<_> = root.get_subcommands().collect();
        while let Some(command) = left.pop() {
            let help = command.get_after_help().unwrap().to_string();
            assert!(help.contains("Examples:\n  wakeline "), "add one for `{command}` to EXAMPLES");
            left.extend(command.get_subcommands());
        }
    }
}
