//! How the types that are written as text appear in the API's description.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Fingerprint, IdentityId, Machine, Money, Name, OwnerId, RequestId, SessionId, Time};

macro_rules! text {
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

text!(Fingerprint: "hex", IdentityId: "uuid", Machine: "uuid", Money: "decimal", Name: "name", OwnerId: "uuid", RequestId: "uuid", SessionId: "uuid", Time: "date-time");
