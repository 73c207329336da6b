//! What a newly installed binary says of itself.

use crate::support::*;

#[test]
fn help_version_and_completions_need_no_files_and_write_none() {
    let home = Home::new();
    assert_eq!(home.run(&["--version"]).stdout, format!("wakeline {}\n", env!("CARGO_PKG_VERSION")));
    assert!(home.run(&["sessions", "--help"]).stdout.contains("\n  wakeline sessions last  # its cost"));
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = home.run(&["completions", shell]);
        assert!(script.code == 0 && script.stdout.contains("hooks-only"), "{shell}: {script:?}");
    }
    assert_eq!(home.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn bash_completes_an_option() {
    let script = Home::new().run(&["completions", "bash"]).stdout;
    let typed =
        "COMP_WORDS=(wakeline report --ti) COMP_CWORD=2; _wakeline wakeline --ti report; echo $COMPREPLY";
    let output =
        std::process::Command::new("bash").args(["-c", &format!("{script}\n{typed}")]).output().unwrap();
    assert_eq!(output.stdout, b"--timezone\n");
}
