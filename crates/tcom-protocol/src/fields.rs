//! Reads typed structs out of wire values by the game's rules, and names the field that is wrong.
//!
//! Nil is absent, any value is a flag, whole floats are integers, an empty array is an empty map,
//! and numbers must be finite.

use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Expected, Unexpected, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use crate::{Table, Value, printable};

/// A field that is missing or holds the wrong thing.
#[derive(Debug, thiserror::Error)]
pub struct FieldError {
    /// The place of the field, such as `.sensors.state.type` or `.pos[2]`.
    path: String,
    problem: String,
}

impl FieldError {
    fn within(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let path = self.path.strip_prefix('.').unwrap_or(&self.path);
        write!(
            out,
            "field '{}' {}",
            printable(path),
            printable(&self.problem)
        )
    }
}

impl de::Error for FieldError {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self {
            path: String::new(),
            problem: problem.to_string(),
        }
    }

    fn missing_field(field: &'static str) -> Self {
        Self::custom("is missing").within(&format!(".{field}"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::custom("is given twice").within(&format!(".{field}"))
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("must be {expected}, not {found}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }
}

pub(crate) fn from_table<'a, T: Deserialize<'a>>(table: &'a Table) -> Result<T, FieldError> {
    T::deserialize(MapAccessDeserializer::new(Entries::of(table.entries())))
}

pub(crate) fn from_field<'a, T: Deserialize<'a>>(
    table: &'a Table,
    key: &str,
) -> Result<T, FieldError> {
    T::deserialize(Field(&table[key])).map_err(|error| error.within(&format!(".{key}")))
}

/// A serde `Deserializer` over one wire value.
#[derive(Clone, Copy)]
struct Field<'a>(&'a Value);

impl<'a> Field<'a> {
    /// The error for a value that is not what was `expected`.
    fn is_not(self, expected: impl fmt::Display) -> FieldError {
        let found = match self.0 {
            Value::Nil => "nil".to_owned(),
            Value::Bool(flag) => flag.to_string(),
            Value::Number(number) => format!("{number:?}"),
            Value::Text(text) => format!("the text \"{text}\""),
            Value::Binary(_) => "bytes that are not UTF-8".to_owned(),
            Value::List(items) => format!("a list of {}", items.len()),
            Value::Table(_) | Value::EmptyMap => "a map".to_owned(),
        };
        de::Error::custom(format_args!("must be {expected}, not {found}"))
    }

    fn items(self) -> Option<Items<'a>> {
        let items = match self.0 {
            Value::List(items) => items.as_slice(),
            Value::Table(table) if table.is_empty() => &[],
            Value::EmptyMap => &[],
            _ => return None,
        };
        Some(Items(items.iter().enumerate()))
    }
}

macro_rules! deserialize_as {
    ($target:ident: $($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
            self.$target(visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for Field<'de> {
    type Error = FieldError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        match self.0 {
            Value::Nil => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(_) => self.deserialize_f64(visitor),
            Value::Text(text) => visitor.visit_borrowed_str(text),
            Value::Binary(bytes) => visitor.visit_borrowed_bytes(bytes),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Table(_) | Value::EmptyMap => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        visitor.visit_bool(self.0.is_truthy())
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        let number = self.0.as_number().filter(|number| number.is_finite());
        visitor.visit_f64(number.ok_or_else(|| self.is_not("a finite number"))?)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        let number = self.0.as_number().filter(|number| number.fract() == 0.0);
        visitor.visit_i64(number.ok_or_else(|| self.is_not("a whole number"))? as i64)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        visitor.visit_borrowed_str(self.0.as_text().ok_or_else(|| self.is_not("text"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        if matches!(self.0, Value::Nil) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        visitor.visit_seq(self.items().ok_or_else(|| self.is_not("a list"))?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, FieldError> {
        let items = self.items().filter(|items| items.0.len() == length);
        visitor.visit_seq(items.ok_or_else(|| self.is_not(format_args!("a list of {length}")))?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        match self.0 {
            Value::Table(table) => visitor.visit_map(Entries::of(table.entries())),
            _ if self.items().is_some_and(|items| items.0.len() == 0) => {
                visitor.visit_map(Entries::of(&[]))
            }
            _ => Err(self.is_not("a map")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, FieldError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, FieldError> {
        visitor.visit_newtype_struct(self)
    }

    /// A key that is not text is an unknown key, and those are ignored.
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        BorrowedStrDeserializer::new(self.0.as_text().unwrap_or_default()).deserialize_str(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        visitor.visit_unit()
    }

    deserialize_as!(deserialize_f64: deserialize_f32);
    deserialize_as!(deserialize_str: deserialize_string);
    deserialize_as!(deserialize_i64: deserialize_i8 deserialize_i16 deserialize_i32);
    deserialize_as!(deserialize_i64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    forward_to_deserialize_any! { char bytes byte_buf unit unit_struct tuple_struct enum }
}

/// The items of a list that are still to be read, each with its index.
struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Value>>);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = FieldError;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, FieldError> {
        let Some((index, item)) = self.0.next() else {
            return Ok(None);
        };
        seed.deserialize(Field(item))
            .map(Some)
            .map_err(|error| error.within(&format!("[{index}]")))
    }
}

/// The entries of a map that are still to be read.
struct Entries<'a> {
    rest: std::slice::Iter<'a, (Value, Value)>,
    current: Option<&'a (Value, Value)>,
}

impl<'a> Entries<'a> {
    fn of(entries: &'a [(Value, Value)]) -> Self {
        Self {
            rest: entries.iter(),
            current: None,
        }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'de> {
    type Error = FieldError;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, FieldError> {
        self.current = self.rest.next();
        let Some((key, _)) = self.current else {
            return Ok(None);
        };
        seed.deserialize(Field(key))
            .map(Some)
            .map_err(|error| error.within(".<key>"))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<S::Value, FieldError> {
        let (key, value) = self.current.expect("serde asks for a key before its value");
        seed.deserialize(Field(value))
            .map_err(|error| error.within(&format!(".{}", key.as_text().unwrap_or("?"))))
    }
}
