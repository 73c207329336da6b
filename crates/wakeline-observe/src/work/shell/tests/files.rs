use super::assert_effects;

#[test]
fn viewers_read_their_operands() {
    assert_effects([
        ("cat a 'b c' -- -d", "Read a, Read b c, Read -d"),
        ("head -n 20 a; tail -n +5 b; head -5 c", "Read a, Read b, Read c"),
        ("sed -n '1,200p' a; sed -ne 1p b", "Read a, Read b"),
        ("nl -ba a | sed -n '10,20p' | head", "Read a"),
        ("wc -l < a; less +5 b; bat -r 1:5 c; awk -F, '{print $1}' d", "Read a, Read b, Read c, Read d"),
    ]);
}

#[test]
fn searches_name_where_they_look() {
    assert_effects([
        ("rg -n 'a|b' src tests -g '*.rs'", "Search src, Search tests"),
        ("rg -tjs --glob=x foo; rg --files src", "Search ., Search src"),
        ("grep -rnA 3 foo src; grep -e a -e b lib", "Search src, Search lib"),
        ("find src -name '*.rs'; find -type f", "Search src, Search ."),
        ("fd -e rs foo src -x wc; ls -la; tree -L 2 docs", "Search src, Search ., Search docs"),
        ("git grep -n foo main -- src; git -C a grep foo", "Search src, Search a"),
        ("git log | grep fix | rg -v a", ""),
    ]);
}

#[test]
fn writers_create_edit_and_delete() {
    assert_effects([
        ("cat > a <<'EOF'\nrm b\nEOF", "Create a"),
        ("cat <<EOF >>a\nx\nEOF", "Edit a"),
        ("echo x>a; printf x | tee b | tee -a c", "Create a, Create b, Edit c"),
        ("sed -i 's/a/b/' a; sed -i '' -e s/a/b/ b; sed -Ei.before s/a/b/ c", "Edit a, Edit b, Edit c"),
        ("perl -pi -e 's/a/b/' a; perl -0pi.bak -e x b; perl -Mstrict -e x c", "Edit a, Edit b"),
        ("touch a; cp -r b c; mv d e", "Create a, Create c, Create e"),
        ("cp x/a b/; mv c d e", "Create b/a, Create e/c, Create e/d"),
        ("rm -rf a b; git rm c", "Delete a, Delete b, Delete c"),
        ("jq . a > b", "Create b"),
    ]);
}

#[test]
fn logs_and_devices_are_not_written_files() {
    assert_effects([
        ("pytest > log.txt", "Test"),
        ("echo a > /dev/null; echo b >&2; echo c 2> errors; git diff > a.patch", ""),
    ]);
}

#[test]
fn a_patch_names_its_files() {
    let patch = "\n*** Begin Patch\n*** Update File: app/[id].tsx\n@@\n-it's\n+rm x\n*** End Patch\nEOF";
    assert_effects([
        (format!("cd web && apply_patch <<'EOF'{patch}").as_str(), "Edit web/app/[id].tsx"),
        (format!("cat <<'EOF' | apply_patch{patch}").as_str(), "Edit app/[id].tsx"),
    ]);
}

#[test]
fn paths_follow_cd() {
    assert_effects([
        ("cd a/ && cd b && cat c /d && ls", "Read a/b/c, Read /d, Search a/b"),
        ("(cd a && cat b); cat c", "Read a/b, Read c"),
        ("cd a; cd /; bash -c 'cat b'", "Read /b"),
        ("cd \"$DIR\" && cat a /b; cd /c; cat d; cd -; cat e", "Read /b, Read /c/d"),
    ]);
}

#[test]
fn words_that_the_shell_expands_are_skipped() {
    assert_effects([("cat $A `b` *.rs c?.rs {d,e} $(ls f g) <(ls h) i; rg x src/*", "Read i")]);
}

#[test]
fn a_write_to_files_with_no_name_is_kept_and_a_copy_of_a_checks_output_is_not() {
    assert_effects([
        ("sed -i s/a/b/ *.py; echo a > \"$HOME/b\"; rm *.pyc", "Edit ?, Edit ?"),
        ("git apply a.patch; git apply --check a.patch; npx prettier --write a.js", "Edit ?, Edit ?"),
        ("ruff format; cargo fmt", "Edit ?, Edit ?"),
        ("cargo test 2>&1 | head | tee log; echo a | tee b", "Test, Create b"),
        (
            "docker compose -f a.yml run --rm -e A=1 app pytest; docker exec -it db make; docker run pytest",
            "Test, Build",
        ),
    ]);
}
