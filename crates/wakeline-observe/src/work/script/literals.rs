//! The value of an expression made only of literals and of names bound to them.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::tokens::Token::{self, Mark, Name, Number, Text};

/// Also bounds values built from one another, whose copying and dropping recurse.
const MAX_DEPTH: usize = 32;
/// Room for a patch to be written, joined, bound and passed on. Names that double a value run out of it.
const BUDGET_PER_SCRIPT_BYTE: usize = 8;
const BASE_BUDGET: usize = 1 << 20;

pub struct Literals<'a> {
    bound: HashMap<&'a str, Value>,
    /// Bytes that may still be produced and tokens that may still be skipped, over the whole script.
    budget: usize,
}

type Cursor<'t, 'a> = &'t [Token<'a>];

impl<'a> Literals<'a> {
    pub fn for_script_of(bytes: usize) -> Self {
        Self {
            bound: HashMap::new(),
            budget: bytes.saturating_mul(BUDGET_PER_SCRIPT_BYTE).saturating_add(BASE_BUDGET),
        }
    }

    /// The value of the expression that the tokens start with.
    pub fn value(&mut self, mut tokens: Cursor<'_, 'a>) -> Option<Value> {
        self.expression(&mut tokens, 0)
    }

    pub fn bind(&mut self, name: &'a str, tokens: Cursor<'_, 'a>) {
        match self.value(tokens) {
            Some(value) => self.bound.insert(name, value),
            None => self.bound.remove(name),
        };
    }

    pub fn forget(&mut self, name: &str) {
        self.bound.remove(name);
    }

    fn spend(&mut self, cost: usize) -> Option<()> {
        let left = self.budget.checked_sub(cost);
        self.budget = left.unwrap_or(0);
        left.map(drop)
    }

    fn expression(&mut self, tokens: &mut Cursor<'_, 'a>, depth: usize) -> Option<Value> {
        let mut value = self.term(tokens, depth)?;
        while let [Mark(b'+'), rest @ ..] = *tokens {
            *tokens = rest;
            let (Value::String(text), Value::String(more)) = (&mut value, self.term(tokens, depth)?) else {
                return None;
            };
            text.push_str(&more);
        }
        match tokens.first() {
            // A name starts the next statement, where semicolons are left out.
            None | Some(Mark(b',' | b';' | b')' | b']' | b'}') | Name(_)) => Some(value),
            Some(_) => None,
        }
    }

    fn term(&mut self, tokens: &mut Cursor<'_, 'a>, depth: usize) -> Option<Value> {
        let value = self.primary(tokens, depth)?;
        let (text, rest) = match *tokens {
            [Mark(b'.'), Name("join"), Mark(b'('), Text(separator), Mark(b')'), rest @ ..] => {
                let parts = value.as_array()?.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?;
                self.spend(parts.len().saturating_mul(separator.len()))?;
                (parts.join(separator), rest)
            }
            [Mark(b'.'), Name("trim"), Mark(b'('), Mark(b')'), rest @ ..] => {
                (value.as_str()?.trim().to_owned(), rest)
            }
            _ => return Some(value),
        };
        *tokens = rest;
        Some(Value::String(text))
    }

    fn primary(&mut self, tokens: &mut Cursor<'_, 'a>, depth: usize) -> Option<Value> {
        let levels_left = MAX_DEPTH.checked_sub(depth)?;
        self.spend(size_of::<Value>())?;
        match tokens.split_off_first()? {
            Text(text) => self.spend(text.len()).map(|()| text.as_ref().into()),
            Number(digits) => self.spend(digits.len()).and_then(|()| number("", digits)),
            Mark(b'-') => match tokens.split_off_first()? {
                Number(digits) => number("-", digits),
                _ => None,
            },
            Name("true") => Some(true.into()),
            Name("false") => Some(false.into()),
            Name("null") => Some(Value::Null),
            Name(name) => self.resolve(name, levels_left),
            Mark(b'[') => self.array(tokens, depth + 1),
            Mark(b'{') => self.object(tokens, depth + 1),
            _ => None,
        }
    }

    fn resolve(&mut self, name: &str, levels_left: usize) -> Option<Value> {
        let (bytes, levels) = measure(self.bound.get(name)?);
        self.spend(bytes)?;
        self.bound.get(name).filter(|_| levels <= levels_left).cloned()
    }

    /// Leaving an element out would change the meaning of the others, so an array is all or nothing.
    fn array(&mut self, tokens: &mut Cursor<'_, 'a>, depth: usize) -> Option<Value> {
        let mut elements = Vec::new();
        while !eat(tokens, b']') {
            elements.push(self.expression(tokens, depth)?);
            eat(tokens, b',');
        }
        Some(Value::Array(elements))
    }

    fn object(&mut self, tokens: &mut Cursor<'_, 'a>, depth: usize) -> Option<Value> {
        let mut members = Map::new();
        while !eat(tokens, b'}') {
            let member = match *tokens {
                [Name(key) | Number(key), Mark(b':'), value @ ..] => Some((*key, value)),
                [Text(key), Mark(b':'), value @ ..] => Some((key.as_ref(), value)),
                [Name(key), Mark(b',' | b'}'), ..] => Some((*key, *tokens)),
                _ => None,
            };
            if let Some((key, mut rest)) = member {
                self.spend(key.len())?;
                match self.expression(&mut rest, depth) {
                    Some(value) if matches!(rest, [Mark(b',' | b'}'), ..]) => {
                        members.insert(key.to_owned(), value);
                        *tokens = rest;
                    }
                    _ => drop(members.remove(key)),
                }
            }
            self.skip_member(tokens)?;
        }
        Some(Value::Object(members))
    }

    /// Moves past the next comma of this object, or up to its closing brace.
    fn skip_member(&mut self, tokens: &mut Cursor<'_, 'a>) -> Option<()> {
        let mut open = 0_usize;
        while open > 0 || !(eat(tokens, b',') || tokens.first() == Some(&Mark(b'}'))) {
            self.spend(1)?;
            match tokens.split_off_first()? {
                Mark(b'(' | b'[' | b'{') => open += 1,
                Mark(b')' | b']' | b'}') => open = open.checked_sub(1)?,
                _ => {}
            }
        }
        Some(())
    }
}

fn eat(tokens: &mut Cursor<'_, '_>, mark: u8) -> bool {
    tokens.first() == Some(&Mark(mark)) && tokens.split_off_first().is_some()
}

fn number(sign: &str, digits: &str) -> Option<Value> {
    format!("{sign}{}", digits.replace('_', "")).parse().ok().map(Value::Number)
}

/// A value's rough size in bytes and its depth, which is never above `MAX_DEPTH`.
fn measure(value: &Value) -> (usize, usize) {
    let add = |(bytes, levels): (usize, usize), (key_bytes, inner): (usize, &Value)| {
        let (inner_bytes, inner_levels) = measure(inner);
        (bytes + key_bytes + inner_bytes, levels.max(inner_levels + 1))
    };
    let alone = (size_of::<Value>() + value.as_str().map_or(0, str::len), 0);
    match value {
        Value::Array(elements) => elements.iter().map(|element| (0, element)).fold(alone, add),
        Value::Object(members) => members.iter().map(|(key, member)| (key.len(), member)).fold(alone, add),
        _ => alone,
    }
}
