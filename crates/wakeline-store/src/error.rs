use std::io;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::ErrorCode;
use tokio_postgres::error::SqlState;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("SQLite: {0}")]
    Sqlite(rusqlite::Error),
    #[error("PostgreSQL: {}", describe(.0))]
    Postgres(tokio_postgres::Error),
    #[error("ClickHouse: {0}")]
    Mirror(String),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("PostgreSQL gave no answer for {} s", .0.as_secs_f32())]
    Silent(Duration),
    /// The database was not asked. It has the cause of the last failure.
    #[error("{0}")]
    Away(String),
    #[error("expected postgres://USER:PASSWORD@HOST/DATABASE, with any other `@` written as %40")]
    Url,
    #[error("the spool is full")]
    SpoolFull,
    #[error("the database driver could not start: {0}")]
    Driver(String),
    #[error("a value could not be stored or read back: {0}")]
    Encoding(String),
    #[error("Wakeline has a bug here, and panicked")]
    Panic,
    #[error(
        "the database has format {found}, and this Wakeline knows formats up to {known}: upgrade Wakeline"
    )]
    Newer { found: usize, known: usize },
    #[error(transparent)]
    Transfer(#[from] crate::Obstacle),
}

impl Error {
    /// Whether the data is at fault, so that trying it again cannot help.
    pub(crate) fn is_rejection(&self) -> bool {
        match self {
            Self::Sqlite(error) => matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::ConstraintViolation | ErrorCode::TooBig | ErrorCode::TypeMismatch)
            ),
            // The classes for bad data, a constraint, a size limit and an exception in a trigger.
            Self::Postgres(error) => error
                .code()
                .is_some_and(|state| ["22", "23", "54", "P0"].iter().any(|c| state.code().starts_with(c))),
            Self::Encoding(_) | Self::Panic => true,
            _ => false,
        }
    }

    /// Whether another writer had the turn for too long.
    pub(crate) fn is_locked(&self) -> bool {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy),
            Self::Postgres(error) => error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE),
            _ => false,
        }
    }

    pub(crate) fn encoding(cause: impl ToString) -> Self {
        Self::Encoding(cause.to_string())
    }

    pub(crate) fn mirror(cause: impl ToString) -> Self {
        Self::Mirror(cause.to_string())
    }

    pub(crate) fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File { path: path.into(), cause }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Postgres(error)
    }
}

/// The driver's own text is only a category, such as "db error".
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(reported), _) => reported.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
