//! The configuration that a first start writes.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use wakeline_core::Credential;

use super::FILE_NAME;
use crate::private_file;

/// The path of the user's configuration, which exists afterwards.
pub fn ensure() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy().context("cannot find your home folder: pass --config")?;
    let path = base.data_dir().join("wakeline").join(FILE_NAME);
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
