//! The configuration that a first start writes.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use wakeline_core::Credential;

use super::FILE_NAME;
use crate::{private_file, surroundings};

/// The path of the user's configuration, which exists afterwards.
pub fn ensure() -> Result<PathBuf> {
    let path = surroundings::data_folder().context("pass --config")?.join(FILE_NAME);
    if !path.exists() {
        private_file::create(&path.with_file_name("gateway.key"), || {
            format!("{}\n", Credential::from_random("wl_", rand::random()).expose())
        })?;
        if private_file::create(&path, || include_str!("starter.yaml").into())? {
            _ = writeln!(io::stderr(), "wakeline: wrote a starter configuration to {}", path.display());
        }
    }
    Ok(path)
}
