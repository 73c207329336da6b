//! JSON that keeps its keys in the order written.
//!
//! A streaming reader's cost depends on that order, and `serde_json` sorts keys. Its `preserve_order`
//! feature is no way out, because Cargo would turn it on in the product too.

use std::fmt::{self, Display};

use serde_json::Value;

#[derive(Clone)]
pub enum Json {
    Scalar(Value),
    Array(Vec<Json>),
    Object(Vec<(&'static str, Json)>),
}

/// Like `serde_json::json!`, except that an expression of several tokens needs parentheses.
macro_rules! json {
    (null) => { $crate::json::Json::Scalar(serde_json::Value::Null) };
    ({ $($key:literal: $value:tt),* $(,)? }) => { $crate::json::Json::Object(vec![$(($key, json!($value))),*]) };
    ([ $($item:tt),* $(,)? ]) => { $crate::json::Json::Array(vec![$(json!($item)),*]) };
    (($value:expr)) => { $crate::json::Json::from($value) };
    ($value:expr) => { $crate::json::Json::from($value) };
}
pub(crate) use json;

impl Json {
    /// The fields of this object, then those of `more`.
    pub fn and(mut self, more: Self) -> Self {
        if let (Self::Object(fields), Self::Object(more)) = (&mut self, more) {
            fields.extend(more);
        }
        self
    }
}

macro_rules! scalars {
    ($($scalar:ty),*) => {
        $(impl From<$scalar> for Json {
            fn from(value: $scalar) -> Self {
                Self::Scalar(value.into())
            }
        })*
    };
}
scalars!(bool, usize, &str, String);

impl From<&String> for Json {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Json>> From<Vec<T>> for Json {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { "," };
        match self {
            Self::Scalar(value) => value.fmt(f),
            Self::Array(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_str("]")
            }
            Self::Object(fields) => {
                f.write_str("{")?;
                for (index, (key, value)) in fields.iter().enumerate() {
                    write!(f, "{}\"{key}\":{value}", comma(index))?;
                }
                f.write_str("}")
            }
        }
    }
}
