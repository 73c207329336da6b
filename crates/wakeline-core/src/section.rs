//! A part of a report that may be missing for one of two reasons.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Section<T> {
    Measured(T),
    /// The traffic did not reveal it.
    #[default]
    Unknown,
    /// The operator turned it off.
    Disabled,
}

impl<T> Section<T> {
    pub fn new(enabled: bool, measure: impl FnOnce() -> Option<T>) -> Self {
        if enabled { measure().map_or(Self::Unknown, Self::Measured) } else { Self::Disabled }
    }

    /// The values, or the word to show in their place.
    pub fn values(&self) -> Result<&T, &'static str> {
        match self {
            Self::Measured(values) => Ok(values),
            Self::Unknown => Err("Unknown"),
            Self::Disabled => Err("Disabled"),
        }
    }
}
