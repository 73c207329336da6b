//! Values on their way into a query, and out of a row.

use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_core::{ConversationId, Fingerprint, IdentityId, Name, OwnerId, RequestId, SessionId, Time};

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub enum Param<'a> {
    Int(Option<i64>),
    Text(Option<&'a str>),
    Id(Option<[u8; 16]>),
    Bytes(Vec<u8>),
}

/// A value as MessagePack, for a `facts` column.
pub fn packed(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(512);
    rmp_serde::encode::write(&mut bytes, value).map_err(Error::encoding)?;
    Ok(bytes)
}

macro_rules! param {
    ($variant:ident: $($type:ty => $convert:expr),+ $(,)?) => {$(
        impl<'a> From<Option<$type>> for Param<'a> {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }

        impl<'a> From<$type> for Param<'a> {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }
    )+};
}

param!(Int: i64 => |n| n, u64 => |n| i64::try_from(n).unwrap_or(i64::MAX), bool => i64::from, Time => Time::millis);
param!(Int: Fingerprint => |print| print.0.cast_signed());
param!(Text: &'a str => |text| text, &'a Name => Name::as_str);
param!(Id:
    RequestId => |id| *id.as_bytes(),
    SessionId => |id| *id.as_bytes(),
    IdentityId => |id| *id.as_bytes(),
    OwnerId => |id| *id.as_bytes(),
    ConversationId => |id| *id.as_bytes(),
);

impl From<Vec<u8>> for Param<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

pub enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
    /// Each field as text, or as bytes.
    Mirror(&'a [Option<Vec<u8>>]),
}

impl Row<'_> {
    pub fn int(&self, column: usize) -> Result<i64> {
        self.optional_int(column)?.ok_or_else(|| Error::encoding("a number is null"))
    }

    pub fn optional_int(&self, column: usize) -> Result<Option<i64>> {
        Ok(match self {
            Self::Sqlite(row) => row.get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
            Self::Mirror(_) => self.parsed(column)?,
        })
    }

    pub fn text(&self, column: usize) -> Result<Option<&str>> {
        match self {
            Self::Sqlite(row) => row.get_ref(column)?.as_str_or_null().map_err(Error::encoding),
            Self::Mirror(_) => self.bytes(column)?.map(str::from_utf8).transpose().map_err(Error::encoding),
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
    }

    /// Text that names a variant of an enum.
    pub fn parsed<T: std::str::FromStr<Err: ToString>>(&self, column: usize) -> Result<Option<T>> {
        self.text(column)?.map(|text| text.parse().map_err(Error::encoding)).transpose()
    }

    pub fn optional_id<T, const N: usize>(&self, column: usize, make: fn([u8; N]) -> T) -> Result<Option<T>> {
        self.bytes(column)?.map(|bytes| bytes.try_into().map(make).map_err(Error::encoding)).transpose()
    }

    pub fn id<T, const N: usize>(&self, column: usize, make: fn([u8; N]) -> T) -> Result<T> {
        self.optional_id(column, make)?.ok_or_else(|| Error::encoding("an id is null"))
    }

    pub fn optional_facts<T: DeserializeOwned>(&self, column: usize) -> Result<Option<T>> {
        self.bytes(column)?.map(rmp_serde::from_slice).transpose().map_err(Error::encoding)
    }

    pub fn facts<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        self.optional_facts(column)?.ok_or_else(|| Error::encoding("facts are null"))
    }

    pub fn bytes(&self, column: usize) -> Result<Option<&[u8]>> {
        match self {
            Self::Sqlite(row) => row.get_ref(column)?.as_blob_or_null().map_err(Error::encoding),
            Self::Mirror(row) => {
                row.get(column).map(Option::as_deref).ok_or_else(|| Error::mirror("a row is short"))
            }
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
    }
}
