//! OTLP's JSON, in which fields go by name and a repeated one is an array.

use wakeline_observe::Cursor;

use super::{Field, MALFORMED, Stop, Value, Wire};

pub struct JsonWire<'a>(Cursor<'a>);

impl<'a> JsonWire<'a> {
    pub fn new(body: &'a [u8]) -> Self {
        Self(Cursor::new(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)))
    }

    pub fn end(mut self) -> Result<(), Stop> {
        if self.0.rest().is_empty() { Ok(()) } else { Err(MALFORMED) }
    }
}

impl<'a> Wire<'a> for JsonWire<'a> {
    fn message(
        &mut self,
        fields: &[Field],
        mut each: impl FnMut(&'static str, &mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if !self.0.enter(b'{') {
            return Err(MALFORMED);
        }
        while let Some(key) = self.0.next_key().map_err(|_| MALFORMED)? {
            let field = fields.iter().find(|(_, name)| *name == key);
            let Some((_, name)) = field.filter(|_| !self.0.rest().starts_with(b"null")) else {
                self.scalar()?;
                continue;
            };
            if self.0.enter(b'[') {
                while self.0.next_item() {
                    each(name, self).map_err(|stop| stop.within(name))?;
                }
            } else {
                each(name, self).map_err(|stop| stop.within(name))?;
            }
        }
        Ok(())
    }

    fn scalar(&mut self) -> Result<Value<'a>, Stop> {
        self.0.value().map(Value::Json).map_err(|_| MALFORMED)
    }
}
