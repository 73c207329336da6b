//! Writing an agent's settings files, and saying what changed in them.

use std::io::Write;

use anyhow::Result;
use wakeline_launch::Rewrite;

use crate::private_file::{self, Replacement};

pub fn holds(file: &Rewrite, key: Option<&str>) -> bool {
    file.new.as_ref().zip(key).is_some_and(|(text, key)| text.contains(key))
}

/// A file that holds the `key` is made private, even if its text stays.
pub fn prepare(rewrites: &[Rewrite], key: Option<&str>) -> Result<Vec<Replacement>> {
    let is_due =
        |file: &&Rewrite| file.new != file.old || holds(file, key) && private_file::is_shared(&file.path);
    let prepare = |file: &Rewrite| Replacement::prepare(&file.path, file.new.as_deref(), holds(file, key));
    rewrites.iter().filter(is_due).map(prepare).collect()
}

pub fn summary(rewrites: &[Rewrite]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for file in rewrites.iter().filter(|file| file.new != file.old) {
        writeln!(out, "{}", file.path.display())?;
        file.summary.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    writeln!(out, "{}", if out.is_empty() { "No setting needed changing." } else { "" })?;
    Ok(out)
}
