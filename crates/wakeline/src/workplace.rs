//! The project and the machine that an agent works in, in forms that may leave the machine.

use std::path::Path;
use std::process::{Command, Stdio};

use wakeline_core::{Name, OwnerKey, People};

use crate::config::Config;
use crate::{private_file, surroundings};

/// The project of the repository that holds `folder`. With `roots`, it must lie under one of them.
pub fn project(folder: &Path, roots: Option<&[Name]>) -> Option<Name> {
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        // An agent that git started has these, and they would outrank the folder.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
        let output = git.arg("-C").arg(folder).args(args).stdin(Stdio::null()).output().ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    };
    let remotes = git(&["remote"])?;
    let remote = remotes.lines().find(|name| *name == "origin").or(remotes.lines().next())?;
    project_of_remote(&git(&["remote", "get-url", "--", remote])?, roots)
}

pub fn project_of_remote(remote: &str, roots: Option<&[Name]>) -> Option<Name> {
    Name::of_remote(remote).filter(|project| project.is_under(roots))
}

/// The top-level groups whose projects a deployment takes; `None` for all.
pub fn project_roots(config: &Config, people: &People) -> Option<Vec<Name>> {
    (!config.ai_governance.all_projects).then(|| people.top_level_groups())
}

/// This machine's id, salted with the owner's key.
pub fn machine(key: &OwnerKey) -> Option<String> {
    let id = machine_uid::get().ok().filter(|id| is_machine_id(id)).or_else(own_machine_id)?;
    Some(key.fingerprint(format!("machine {}", id.trim()).as_bytes()).to_string())
}

/// Container images leave it empty, and systemd writes a word in it until the first boot.
fn is_machine_id(text: &str) -> bool {
    !matches!(text.trim(), "" | "uninitialized")
}

fn own_machine_id() -> Option<String> {
    let path = surroundings::data_folder().ok()?.join("machine-id");
    private_file::create(&path, || format!("{:032x}\n", rand::random::<u128>())).ok()?;
    std::fs::read_to_string(path).ok().filter(|id| is_machine_id(id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_gives_one_project() {
        for remote in [
            "https://git.example.com/Acme/Platform/calc.git",
            "https://ada:token@git.example.com:8443/acme/platform/calc/",
            "ssh://git@git.example.com:2222/acme/platform/calc.git\n",
            "git@git.example.com:acme/platform/calc.git",
            "work:acme/platform/calc",
        ] {
            assert_eq!(project_of_remote(remote, None), Some("acme/platform/calc".into()), "{remote}");
        }
    }

    #[test]
    fn a_place_on_disk_or_a_credential_is_no_project() {
        for remote in [
            "/home/ada/calc",
            "../calc",
            "./a:b/calc",
            "file:///home/ada/calc",
            "gcrypt::file://localhost/home/ada/calc",
            "gcrypt::rsync:///home/ada/calc",
            "C:/Users/ada/calc",
            "ada@host:/home/ada/calc",
            "ada@host:~/calc",
            "ssh://host/~ada/calc",
            "https://ada:to/ken@git.example.com/acme/calc",
            "https://git.example.com/acme/calc?token=secret",
        ] {
            assert_eq!(project_of_remote(remote, None), None, "{remote}");
        }
    }

    #[test]
    fn a_root_is_a_whole_segment() {
        let is_reported = |remote| project_of_remote(remote, Some(&["acme".into()])).is_some();
        assert_eq!(
            ["host:acme/calc", "host:acme-fans/calc", "host:ada/acme"].map(is_reported),
            [true, false, false]
        );
    }
}
