//! The project and the machine that an agent works in, in forms that may leave the machine.

use std::path::Path;
use std::process::{Command, Stdio};

use wakeline_core::{Name, OwnerKey};

/// The project of the repository that holds `folder`. With `roots`, it must lie under one of them.
pub fn project(folder: &Path, roots: Option<&[Name]>) -> Option<Name> {
    let git = |args: &[&str]| {
        let output =
            Command::new("git").arg("-C").arg(folder).args(args).stdin(Stdio::null()).output().ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    };
    let remotes = git(&["remote"])?;
    let remote = remotes.lines().find(|name| *name == "origin").or(remotes.lines().next())?;
    project_of_remote(&git(&["remote", "get-url", "--", remote])?, roots)
}

/// A remote's path, without its host or credentials. A remote on disk has none.
pub fn project_of_remote(remote: &str, roots: Option<&[Name]>) -> Option<Name> {
    let remote = remote.trim();
    let (host, path) = match remote.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, rest)) => rest.split_once('/')?,
        // As git has it, `host:path` has no slash before the colon. One letter is a Windows drive.
        None => remote.split_once(':').filter(|(host, path)| host.len() > 1 && !path.starts_with('/'))?,
    };
    let path = path.trim_end_matches('/');
    let project =
        Name::full_path(path.strip_suffix(".git").unwrap_or(path)).filter(|_| !host.contains('/'))?;
    let root = project.split('/').next()?;
    roots.is_none_or(|roots| roots.iter().any(|allowed| **allowed == *root)).then(|| project.clone())
}

/// This machine's id, salted with the owner's key.
pub fn machine(key: &OwnerKey) -> Option<String> {
    let id = machine_uid::get().ok().filter(|id| !id.trim().is_empty())?;
    Some(key.fingerprint(format!("machine {}", id.trim()).as_bytes()).to_string())
}
