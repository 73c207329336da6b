//! A value that the catalog writes either as an array or as an object.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Unlike an untagged enum, this keeps the place and the cause of an error inside either form.
#[derive(Debug)]
pub enum ListOr<Item, One> {
    List(Vec<Item>),
    One(One),
}

impl<'de, Item: Deserialize<'de>, One: Deserialize<'de>> Deserialize<'de> for ListOr<Item, One> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<Item, One>(PhantomData<(Item, One)>);

        impl<'de, Item: Deserialize<'de>, One: Deserialize<'de>> Visitor<'de> for Either<Item, One> {
            type Value = ListOr<Item, One>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an array or an object")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items)).map(ListOr::List)
            }

            fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Self::Value, A::Error> {
                One::deserialize(MapAccessDeserializer::new(members)).map(ListOr::One)
            }
        }
        deserializer.deserialize_any(Either(PhantomData))
    }
}
