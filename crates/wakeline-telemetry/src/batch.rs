//! The shape of an export request. What is not allowed, or not needed, is stepped over.

use wakeline_core::{Inspection, Name};

use crate::item::{Attributes, Item};
use crate::key::Key;
use crate::wire::{Field, JsonWire, ProtobufWire, Stop, Value, Wire};
use crate::{Export, Fault, Format, MAX_ITEMS, Signal};

const LOG: &[Field] =
    &[(1, "timeUnixNano"), (11, "observedTimeUnixNano"), (6, "attributes"), (9, "traceId"), (10, "spanId")];
const SPAN: &[Field] = &[
    (1, "traceId"),
    (2, "spanId"),
    (4, "parentSpanId"),
    (5, "name"),
    (7, "startTimeUnixNano"),
    (8, "endTimeUnixNano"),
    (9, "attributes"),
    (11, "events"),
    (15, "status"),
];
const EVENT: &[Field] = &[(1, "timeUnixNano"), (2, "name"), (3, "attributes")];
const VALUE: &[Field] =
    &[(1, "stringValue"), (2, "boolValue"), (3, "intValue"), (4, "doubleValue"), (5, "arrayValue")];

/// What one process sent.
#[derive(Default)]
pub struct Resource<'a> {
    pub attributes: Attributes<'a>,
    pub items: Vec<Item<'a>>,
}

pub fn read<'a>(export: &Export<'a>) -> Result<Vec<Resource<'a>>, Fault> {
    let (signal, format) = (export.signal, export.format);
    let mut reader = Reader { signal, inspection: export.caller.inspection, items: 0 };
    let resources = match format {
        Format::Protobuf => reader.batch(&mut ProtobufWire(Value::Bytes(export.body))),
        Format::Json => {
            let mut wire = JsonWire::new(export.body);
            reader.batch(&mut wire).and_then(|resources| wire.end().map(|()| resources))
        }
    };
    resources.map_err(|stop| match stop {
        Stop::Malformed(field) => Fault::Malformed { signal, format, field: field.unwrap_or("the request") },
        Stop::OtherSignal => Fault::OtherSignal(signal),
        Stop::TooManyItems => Fault::TooManyItems,
    })
}

struct Reader {
    signal: Signal,
    inspection: Inspection,
    items: usize,
}

impl Reader {
    fn batch<'a>(&mut self, wire: &mut impl Wire<'a>) -> Result<Vec<Resource<'a>>, Stop> {
        let all = [(1, "resourceLogs"), (1, "resourceSpans"), (1, "resourceMetrics")];
        let (own, mut resources) = (all[self.signal as usize], Vec::new());
        wire.message(&[&[own][..], &all].concat(), |field, wire| {
            if field != own.1 {
                return Err(Stop::OtherSignal);
            }
            resources.extend(Some(self.resource(wire)?).filter(|resource| !resource.items.is_empty()));
            Ok(())
        })?;
        Ok(resources)
    }

    fn resource<'a>(&mut self, wire: &mut impl Wire<'a>) -> Result<Resource<'a>, Stop> {
        let mut resource = Resource::default();
        let fields: &[Field] = match self.signal {
            Signal::Logs => &[(1, "resource"), (2, "scopeLogs")],
            Signal::Traces => &[(1, "resource"), (2, "scopeSpans")],
            Signal::Metrics => &[],
        };
        wire.message(fields, |field, wire| match field {
            "resource" => {
                wire.message(&[(1, "attributes")], |_, wire| self.attribute(wire, &mut resource.attributes))
            }
            _ => self.scope(wire, &mut resource.items),
        })?;
        Ok(resource)
    }

    fn scope<'a>(&mut self, wire: &mut impl Wire<'a>, items: &mut Vec<Item<'a>>) -> Result<(), Stop> {
        let (list, shape) = if self.signal == Signal::Logs { ("logRecords", LOG) } else { ("spans", SPAN) };
        let (first, mut scope) = (items.len(), None);
        wire.message(&[(1, "scope"), (2, list)], |field, wire| match field {
            "scope" => wire.message(&[(1, "name")], |_, wire| wire.scalar().map(|name| scope = Some(name))),
            _ => self.item(wire, shape, items),
        })?;
        // Only its start is ever compared, and a long one must not be decoded for each item.
        let scope = scope.map(|name| Name::new(&name.text())).unwrap_or_default();
        items[first..].iter_mut().for_each(|item| item.scope = scope.clone());
        Ok(())
    }

    fn item<'a>(
        &mut self,
        wire: &mut impl Wire<'a>,
        shape: &[Field],
        items: &mut Vec<Item<'a>>,
    ) -> Result<(), Stop> {
        let mut item = Item::default();
        wire.message(shape, |field, wire| {
            match field {
                "attributes" => self.attribute(wire, &mut item.attributes)?,
                "events" => self.item(wire, EVENT, &mut item.events)?,
                "status" => wire.message(&[(3, "code")], |_, wire| {
                    item.is_error = matches!(&*wire.scalar()?.text(), "2" | "STATUS_CODE_ERROR");
                    Ok(())
                })?,
                "name" => item.name = wire.scalar()?.text(),
                "traceId" => item.trace = wire.scalar()?.id(),
                "spanId" => item.span = wire.scalar()?.id(),
                "parentSpanId" => item.parent = wire.scalar()?.id(),
                "startTimeUnixNano" => item.start_nanos = wire.scalar()?.number().unwrap_or(0),
                "observedTimeUnixNano" => item.observed_nanos = wire.scalar()?.number().unwrap_or(0),
                _ => item.end_nanos = wire.scalar()?.number().unwrap_or(0),
            }
            Ok(())
        })?;
        if !item.attributes.is_empty() {
            self.items += 1;
            items.push(item);
        }
        if self.items > MAX_ITEMS { Err(Stop::TooManyItems) } else { Ok(()) }
    }

    fn attribute<'a>(&self, wire: &mut impl Wire<'a>, attributes: &mut Attributes<'a>) -> Result<(), Stop> {
        let (mut key, mut value) = (None, None);
        wire.message(&[(1, "key"), (2, "value")], |field, wire| match field {
            "key" => wire.scalar().map(|name| key = name.text().parse::<Key>().ok()),
            _ => any_value(wire, VALUE, &mut value),
        })?;
        if let Some((key, value)) = key.filter(|key| key.is_read_under(self.inspection)).zip(value) {
            attributes.add(key, value);
        }
        Ok(())
    }
}

/// Of a list it takes the last value, and of a list within a list none.
fn any_value<'a>(
    wire: &mut impl Wire<'a>,
    kinds: &[Field],
    value: &mut Option<Value<'a>>,
) -> Result<(), Stop> {
    wire.message(kinds, |kind, wire| {
        if kind == "arrayValue" {
            return wire.message(&[(1, "values")], |_, wire| any_value(wire, &VALUE[..4], value));
        }
        *value = Some(match (kind, wire.scalar()?) {
            ("doubleValue", Value::Unsigned(bits)) => Value::Double(f64::from_bits(bits)),
            ("boolValue", Value::Unsigned(flag)) => Value::Bytes(if flag == 0 { b"false" } else { b"true" }),
            (_, other) => other,
        });
        Ok(())
    })
}
