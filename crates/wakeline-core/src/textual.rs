//! The types that JSON has as text: how they are written, and how the API's description shows them.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Fingerprint, IdentityId, Machine, Money, Name, OwnerId, RequestId, SessionId, Time};

/// For a wrapper of one number: JSON has it as `Display` writes it, and stored facts have the number.
macro_rules! text_or_number {
    ($type:ident) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.collect_str(self)
                } else {
                    self.0.serialize(serializer)
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
                } else {
                    serde::Deserialize::deserialize(deserializer).map(Self)
                }
            }
        }
    };
}
pub(crate) use text_or_number;

macro_rules! string_schemas {
    ($($type:ident: $format:literal),+ $(,)?) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "format": $format})
            }
        }
    )+};
}

string_schemas! {
    Fingerprint: "hex",
    IdentityId: "uuid",
    Machine: "uuid",
    Money: "decimal",
    Name: "name",
    OwnerId: "uuid",
    RequestId: "uuid",
    SessionId: "uuid",
    Time: "date-time",
}
