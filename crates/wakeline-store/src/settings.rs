//! Single named values that every process of a deployment shares.

use wakeline_core::{DeploymentSecret, Time};

use crate::db::{Pool, Tx, params};
use crate::{Error, Result, Store};

const SECRET_CHECK: &str = "secret_check";

pub fn get(tx: &mut Tx, name: &str) -> Result<Option<String>> {
    let sql = "SELECT value FROM settings WHERE name = ?1";
    Ok(tx.query_one(sql, params![name], |row| Ok(row.text(0)?.map(String::from)))?.flatten())
}

pub fn set(tx: &mut Tx, name: &str, value: &str) -> Result<()> {
    tx.execute(
        "INSERT INTO settings (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        params![name, value],
    )
}

/// A time that only moves on, from 1970.
pub struct Horizon(pub &'static str);

impl Horizon {
    pub fn get(&self, tx: &mut Tx) -> Result<Time> {
        get(tx, self.0)?.map_or(Ok(Time::default()), |time| time.parse().map_err(Error::encoding))
    }

    pub fn advance(&self, pool: &Pool, to: Time) -> Result<()> {
        if pool.read(|tx| self.get(tx))? >= to {
            return Ok(());
        }
        pool.write(|tx| self.get(tx).and_then(|from| set(tx, self.0, &from.max(to).to_string())))
    }
}

impl Store {
    /// Whether the database was written with this secret. A new database takes the first one that it meets.
    pub fn accepts_secret(&self, secret: &DeploymentSecret) -> Result<bool> {
        let ours = secret.check_value();
        Ok(self.first_given(SECRET_CHECK, || ours.clone())? == ours)
    }

    pub(crate) fn first_given(&self, name: &str, make: impl Fn() -> String) -> Result<String> {
        if let Some(stored) = self.pool.read(|tx| get(tx, name))? {
            return Ok(stored);
        }
        self.pool.write(|tx| {
            let value = get(tx, name)?.unwrap_or_else(&make);
            set(tx, name, &value).map(|()| value)
        })
    }

    /// Replaces a lost secret. Earlier fingerprints stay, and no longer match new ones.
    pub fn adopt_secret(&self, secret: &DeploymentSecret) -> Result<()> {
        self.pool.write(|tx| set(tx, SECRET_CHECK, &secret.check_value()))
    }
}
