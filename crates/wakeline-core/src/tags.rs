//! Request tags: labels that a caller chooses, such as `ticket=CALC-1`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Name;

const MAX_TAGS: usize = 16;

/// Sorted by key, so that the order in which they were written makes no difference.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Tags(BTreeMap<Name, Name>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TagsError {
    #[error("tag {0} is not written as key=value")]
    NotAPair(usize),
    #[error("the key `{0}` has two different values")]
    Conflict(Name),
    #[error("tag {0} has a key or value longer than {max} bytes", max = Name::MAX_BYTES)]
    TooLong(usize),
    #[error("there are more than {MAX_TAGS} tags")]
    TooMany,
}

impl Tags {
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromStr for Tags {
    type Err = TagsError;

    fn from_str(text: &str) -> Result<Self, TagsError> {
        let mut tags = BTreeMap::new();
        for (position, pair) in (1..).zip(text.split(';').flat_map(comma_separated)) {
            let (key, value) = pair.split_once('=').ok_or(TagsError::NotAPair(position))?;
            if key.trim().len().max(value.trim().len()) > Name::MAX_BYTES {
                return Err(TagsError::TooLong(position));
            }
            let key = Name::parse(key).ok_or(TagsError::NotAPair(position))?;
            let value = Name::new(value.trim());
            if tags.insert(key.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
                return Err(TagsError::Conflict(key));
            }
            if tags.len() > MAX_TAGS {
                return Err(TagsError::TooMany);
            }
        }
        Ok(Self(tags))
    }
}

/// HTTP clients join repeated headers with commas, so a comma between two pairs separates them too.
fn comma_separated(text: &str) -> impl Iterator<Item = &str> {
    let all_pairs = text.split(',').all(|piece| piece.contains('='));
    text.split(move |c| all_pairs && c == ',').filter(|pair| !pair.trim().is_empty())
}

impl fmt::Display for Tags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (key, value)) in self.0.iter().enumerate() {
            write!(f, "{}{key}={value}", if index == 0 { "" } else { "; " })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_and_order_make_no_difference() {
        for text in ["a=1; b=2", "b=2;a=1;", " a = 1 ;; b = 2 ", "a=1, b=2", "a=1; b=2; a=1"] {
            assert_eq!(text.parse::<Tags>().unwrap().to_string(), "a=1; b=2", "{text}");
        }
    }

    #[test]
    fn a_comma_inside_a_value_stays() {
        assert_eq!("who=Lovelace, Ada".parse::<Tags>().unwrap().iter().count(), 1);
    }

    #[test]
    fn faults_are_named() {
        let fault = |text: &str| text.parse::<Tags>().unwrap_err();
        assert_eq!(fault("a=1; urgent"), TagsError::NotAPair(2));
        assert_eq!(fault("=1"), TagsError::NotAPair(1));
        assert_eq!(fault("a=1; a=2"), TagsError::Conflict("a".into()));
        assert_eq!(fault(&format!("a={}", "x".repeat(129))), TagsError::TooLong(1));
        assert_eq!(fault(&(0..17).map(|n| format!("k{n}=v;")).collect::<String>()), TagsError::TooMany);
    }
}
