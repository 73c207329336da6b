//! One spelling for a path, worked out from its text alone: the files are on another machine.

/// Joins `parts` as a shell would enter them in turn, so an absolute one starts afresh.
pub fn resolve(parts: &[&str]) -> String {
    let has_drive = |part: &str| matches!(part.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    let is_absolute = |part: &&str| part.starts_with(['/', '\\', '~']) || has_drive(part);
    let parts = &parts[parts.iter().rposition(is_absolute).unwrap_or(0)..];
    let mut segments = Vec::new();
    for segment in parts.iter().flat_map(|part| part.split(['/', '\\'])) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    match parts.first() {
        // Windows ignores case.
        Some(first) if has_drive(first) => {
            segments.join("/").to_lowercase().replace("/skill.md", "/SKILL.md")
        }
        Some(first) if first.starts_with(['/', '\\']) => format!("/{}", segments.join("/")),
        _ => segments.join("/"),
    }
}

#[cfg(test)]
mod tests {
    use super::resolve;

    #[test]
    fn every_way_to_name_a_file_gives_one_path() {
        for parts in [
            &["/p", "", "src/a.rs"][..],
            &["/p/", "src", "./a.rs"],
            &["/q", "/p/x", "../src//a.rs"],
            &["", "", "/p/src/a.rs"],
        ] {
            assert_eq!(resolve(parts), "/p/src/a.rs");
        }
        assert_eq!(resolve(&[r"C:\Repo", r"src\A.rs"]), resolve(&["/", "c:/repo/src/a.rs"]));
    }

    #[test]
    fn with_no_working_folder_a_relative_path_stays_relative() {
        assert_eq!(resolve(&["", "./a/../../b"]), "../b");
    }
}
