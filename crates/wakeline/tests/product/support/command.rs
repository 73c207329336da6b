//! The binary, in a scratch home folder with an empty environment.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Home(TempDir);

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A running `wakeline serve`, which is killed when this is dropped.
pub struct Serving {
    pub address: SocketAddr,
    pub child: Child,
    pub greeting: BufReader<std::process::ChildStdout>,
}

impl Home {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("home é ").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    /// Where a first start would write it.
    pub fn write_config(&self, yaml: impl AsRef<[u8]>) -> PathBuf {
        self.write(".local/share/wakeline/gateway.yaml", yaml)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wakeline"));
        command.args(args).env_clear().env("HOME", self.0.path()).env("TZ", "UTC").current_dir(self.0.path());
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(self.command(args).spawn().unwrap())
    }

    pub fn run_with(&self, config: &Path, args: &[&str]) -> Output {
        Output::of(self.command(args).env("WAKELINE_CONFIG", config).spawn().unwrap())
    }

    pub fn serve(&self) -> Serving {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, variables: &[(&str, &str)]) -> Serving {
        let mut command = self.command(&["serve", "--bind", "127.0.0.1:0"]);
        command.env("AWS_EC2_METADATA_DISABLED", "true").envs(variables.iter().copied());
        let mut child = command.spawn().unwrap();
        let (mut greeting, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        greeting.read_line(&mut line).unwrap();
        match line.trim().strip_prefix("Wakeline is listening on http://") {
            Some(address) => Serving { address: address.parse().unwrap(), child, greeting },
            None => panic!("{:?}", Output::of(child)),
        }
    }

    /// Every byte of every file in the home folder.
    pub fn all_bytes(&self, except: &str) -> Vec<u8> {
        fn collect(path: &Path, except: &str, bytes: &mut Vec<u8>) {
            match fs::read_dir(path) {
                Ok(entries) => entries.for_each(|entry| collect(&entry.unwrap().path(), except, bytes)),
                Err(_) if path.ends_with(except) => {}
                Err(_) => bytes.extend(fs::read(path).unwrap_or_default()),
            }
        }
        let mut bytes = Vec::new();
        collect(self.0.path(), except, &mut bytes);
        bytes
    }
}

impl Output {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

impl Serving {
    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("kill").args(["-s", name, &self.child.id().to_string()]).status().unwrap().success()
        );
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
