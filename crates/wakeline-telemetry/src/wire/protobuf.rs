//! Protobuf, in which fields go by number and a repeated one just comes again.

use prost::encoding::{WireType, decode_key, decode_varint};

use super::{Field, MALFORMED, Stop, Value, Wire};

/// One value of one field.
pub struct ProtobufWire<'a>(pub Value<'a>);

impl<'a> Wire<'a> for ProtobufWire<'a> {
    fn message(
        &mut self,
        fields: &[Field],
        mut each: impl FnMut(&'static str, &mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let Value::Bytes(mut rest) = self.0 else { return Err(MALFORMED) };
        while !rest.is_empty() {
            let (number, value) = next_field(&mut rest).ok_or(MALFORMED)?;
            if let Some((_, name)) = fields.iter().find(|(known, _)| *known == number) {
                each(name, &mut Self(value)).map_err(|stop| stop.within(name))?;
            }
        }
        Ok(())
    }

    fn scalar(&mut self) -> Result<Value<'a>, Stop> {
        Ok(self.0)
    }
}

fn next_field<'a>(rest: &mut &'a [u8]) -> Option<(u32, Value<'a>)> {
    let (number, kind) = decode_key(rest).ok()?;
    let value = match kind {
        WireType::Varint => Value::Unsigned(decode_varint(rest).ok()?),
        WireType::SixtyFourBit => Value::Unsigned(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?)),
        WireType::ThirtyTwoBit => Value::Bytes(rest.split_off(..4)?),
        WireType::LengthDelimited => {
            let length = usize::try_from(decode_varint(rest).ok()?).ok()?;
            Value::Bytes(rest.split_off(..length)?)
        }
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    Some((number, value))
}
