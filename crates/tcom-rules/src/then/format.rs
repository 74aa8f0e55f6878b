//! The written form of a [`Then`]: an object with one key for each action.
//!
//! The form and its errors are those that serde gives a struct with one optional field for each
//! action.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::{VariantArray, VariantNames};

use super::Then;
use super::actions::{Action, ActionKind};

const ALL_KINDS: &[ActionKind] = <ActionKind as VariantArray>::VARIANTS;
const ALL_KEYS: &[&str] = <ActionKind as VariantNames>::VARIANTS;

impl Serialize for Then {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let actions = self.actions.iter();
        serializer.collect_map(actions.map(|action| (action.kind().key(), action)))
    }
}

impl<'de> Deserialize<'de> for Then {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_struct("Then", ALL_KEYS, ThenVisitor)
    }
}

impl<'de> DeserializeSeed<'de> for ActionKind {
    type Value = Option<Action>;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Self::Value, D::Error> {
        self.read(source)
    }
}

struct ThenVisitor;

impl<'de> Visitor<'de> for ThenVisitor {
    type Value = Then;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("struct Then")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Then, A::Error> {
        let mut seen = Vec::new();
        let mut actions = Vec::new();
        while let Some(kind) = entries.next_key::<ActionKind>()? {
            if seen.contains(&kind) {
                return Err(Error::duplicate_field(kind.key()));
            }
            seen.push(kind);
            actions.extend(entries.next_value_seed(kind)?);
        }
        Ok(Then::new(actions))
    }

    /// Reads a list that has one value for every action, by position.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Then, A::Error> {
        let mut actions = Vec::new();
        for (index, &kind) in ALL_KINDS.iter().enumerate() {
            let Some(action) = items.next_element_seed(kind)? else {
                let expected = format!("struct Then with {} elements", ALL_KINDS.len());
                return Err(Error::invalid_length(index, &expected.as_str()));
            };
            actions.extend(action);
        }
        Ok(Then::new(actions))
    }
}

impl JsonSchema for Then {
    fn schema_name() -> Cow<'static, str> {
        "Then".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut properties = serde_json::Map::new();
        for kind in ALL_KINDS {
            let mut schema = kind.schema(generator);
            schema.insert("description".to_owned(), kind.facts().description.into());
            properties.insert(kind.key().to_owned(), schema.into());
        }
        json_schema!({
            "description": "The actions of a rule.",
            "type": "object",
            "properties": properties,
            "additionalProperties": false,
        })
    }
}
