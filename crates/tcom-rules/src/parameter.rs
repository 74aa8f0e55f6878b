//! The values that users give to actions: how each type is read, checked and described.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use tcom_protocol::whole;

use crate::RuleError;

/// The value of an action's key in a `then`.
pub trait Parameter: Serialize + DeserializeOwned + JsonSchema {
    /// Refuses a value that the type admits but the action cannot use. The field path of an error
    /// is relative to the action's key.
    fn check(&self) -> Result<(), RuleError>;

    /// Whether the value turns its action on.
    fn is_enabled(&self) -> bool {
        true
    }

    /// Reads the value. `None` leaves the action out, as if its key were absent.
    fn read<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Self>, D::Error> {
        Option::deserialize(source)
    }

    /// Returns the schema of everything that [`Self::read`] accepts.
    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Option<Self>>()
    }
}

/// The parameter of an action that is simply on or off.
impl Parameter for bool {
    fn check(&self) -> Result<(), RuleError> {
        Ok(())
    }

    fn is_enabled(&self) -> bool {
        *self
    }

    fn read<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Self>, D::Error> {
        Ok(Self::deserialize(source)?.then_some(true))
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Self>()
    }
}

impl Parameter for String {
    fn check(&self) -> Result<(), RuleError> {
        Ok(())
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Whole<const MIN: u32, const MAX: u32 = { u32::MAX }>(
    #[serde(deserialize_with = "whole::required")] pub u32,
);

impl<const MIN: u32, const MAX: u32> Parameter for Whole<MIN, MAX> {
    fn check(&self) -> Result<(), RuleError> {
        let Self(number) = self;
        if !(MIN..=MAX).contains(number) {
            return Err(RuleError::new(
                "",
                format_args!("must be from {MIN} to {MAX}, not {number}"),
            ));
        }
        Ok(())
    }
}

impl<const MIN: u32, const MAX: u32> JsonSchema for Whole<MIN, MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Whole_{MIN}_{MAX}").into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = u32::json_schema(generator);
        schema.insert("minimum".to_owned(), MIN.into());
        if MAX < u32::MAX {
            schema.insert("maximum".to_owned(), MAX.into());
        }
        schema
    }
}
