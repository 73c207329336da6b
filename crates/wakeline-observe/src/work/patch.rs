//! The files named by a patch in Codex's format.

use wakeline_core::FileOp;

use super::MAX_FOUND;

const HEADERS: [(&str, FileOp); 3] = [
    ("*** Add File: ", FileOp::Create),
    ("*** Update File: ", FileOp::Edit),
    ("*** Delete File: ", FileOp::Delete),
];

/// In the patch's order. A moved file is an edit of its new path.
pub fn files(patch: &str) -> Vec<(FileOp, &str)> {
    let mut files = Vec::new();
    let mut lines = patch.lines().peekable();
    // Content starts with a space, `+` or `-`, so only a header starts with its marker.
    while let Some(line) = lines.next().filter(|line| line.trim_end() != "*** End Patch") {
        let header = HEADERS.iter().find_map(|(marker, op)| Some((*op, path_after(marker, line)?)));
        let Some((op, path)) = header else { continue };
        let moved =
            lines.peek().filter(|_| op == FileOp::Edit).and_then(|next| path_after("*** Move to: ", next));
        files.push((op, moved.unwrap_or(path)));
        if files.len() == MAX_FOUND {
            break;
        }
    }
    files
}

fn path_after<'a>(marker: &str, line: &'a str) -> Option<&'a str> {
    line.strip_prefix(marker).map(str::trim).filter(|path| !path.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use wakeline_core::FileOp::{Create, Delete, Edit};

    use super::*;

    #[test]
    fn headers_name_files_in_order_with_either_line_ending() {
        let patch = "*** Begin Patch\n*** Add File: docs/my notes.md\n+hi\n*** Update File: src/a.rs\n@@\n-a\n+b\n\
                     *** End of File\n*** Delete File: old.rs\n*** End Patch\n";
        let expected = [(Create, "docs/my notes.md"), (Edit, "src/a.rs"), (Delete, "old.rs")];
        assert_eq!(files(patch), expected);
        assert_eq!(files(&patch.replace('\n', "\r\n")), expected);
    }

    #[test]
    fn a_move_is_an_edit_of_the_new_path() {
        assert_eq!(files("*** Update File: a\n*** Move to: b\n@@\n-x\n+y"), [(Edit, "b")]);
        assert_eq!(files("*** Delete File: a\n*** Move to: b"), [(Delete, "a")]);
    }

    #[test]
    fn content_that_looks_like_a_header_does_not_count() {
        let patch = "*** Update File: a\n *** Move to: b\n+*** Add File: c\n-*** Delete File: d\n *** End Patch\n\
                     *** Add File: \n*** Delete File: e\n*** End Patch\n*** Add File: f";
        assert_eq!(files(patch), [(Edit, "a"), (Delete, "e")]);
    }

    #[test]
    fn the_number_of_files_is_bounded() {
        assert_eq!(files(&"*** Delete File: a\n".repeat(1000)).len(), MAX_FOUND);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_is_read_without_panic(text in r"(\*\*\* (Add File|Update File|Move to): |\r|\n|.){0,40}") {
            prop_assert!(files(&text).iter().all(|(_, path)| !path.is_empty()));
        }
    }
}
