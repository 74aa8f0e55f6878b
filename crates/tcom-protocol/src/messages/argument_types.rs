//! The building blocks of requests' arguments.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use crate::{Failure, Request};

/// The arguments of a request.
///
/// Any struct that derives `Deserialize` can serve. A struct that is made of several such parts, or
/// that keeps a field as a wire value, implements this trait by hand.
pub trait Arguments<'a>: Sized {
    /// Reads the arguments, or gives an error that names the wrong field.
    fn parse(request: &'a Request) -> Result<Self, Failure>;
}

impl<'a, T: Deserialize<'a>> Arguments<'a> for T {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        request.parse()
    }
}

/// The arguments of a request that has none, or none that matter to the simulation.
#[derive(Debug, Clone, Copy)]
pub struct NoArgs;

impl Arguments<'_> for NoArgs {
    fn parse(_: &Request) -> Result<Self, Failure> {
        Ok(Self)
    }
}

/// The arguments of a request that only names a vehicle.
#[derive(Debug, Deserialize)]
pub struct VehicleArgs<'a> {
    /// The vehicle's name or id.
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
}

/// The arguments of a request that only names a file.
#[derive(Debug, Deserialize)]
pub struct FileArgs<'a> {
    /// The file's path in the user folder.
    pub filename: &'a str,
}

/// A scene object as a request names it: every look-up by name also takes the id.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum NameOrId<'a> {
    /// The object's name, or its id as text.
    Name(&'a str),
    /// The object's id.
    Id(f64),
}

impl NameOrId<'_> {
    /// Whether this reference means the object with the given name and id.
    pub fn names(self, name: &str, id: u32) -> bool {
        match self {
            Self::Name(wanted) => {
                (wanted == name && !name.is_empty()) || wanted.parse() == Ok(f64::from(id))
            }
            Self::Id(wanted) => wanted == f64::from(id),
        }
    }
}

impl fmt::Display for NameOrId<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name) => out.write_str(name),
            Self::Id(id) => write!(out, "{id}"),
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for NameOrId<'a> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        struct NameOrIdVisitor;
        impl<'de> Visitor<'de> for NameOrIdVisitor {
            type Value = NameOrId<'de>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a name or an id")
            }

            fn visit_borrowed_str<E>(self, name: &'de str) -> Result<Self::Value, E> {
                Ok(NameOrId::Name(name))
            }

            fn visit_f64<E>(self, id: f64) -> Result<Self::Value, E> {
                Ok(NameOrId::Id(id))
            }
        }
        source.deserialize_any(NameOrIdVisitor)
    }
}

/// A number from `MIN` to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Within<const MIN: i64, const MAX: i64>(pub f64);

impl<'de, const MIN: i64, const MAX: i64> Deserialize<'de> for Within<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let number = f64::deserialize(source)?;
        if (MIN as f64..=MAX as f64).contains(&number) {
            return Ok(Self(number));
        }
        Err(de::Error::custom(format_args!(
            "must be from {MIN} to {MAX}, not {number:?}"
        )))
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Count<const MIN: u32, const MAX: u32>(pub u32);

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for Count<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let number = i64::deserialize(source)?;
        let count = u32::try_from(number)
            .ok()
            .filter(|count| (MIN..=MAX).contains(count));
        count.map(Self).ok_or_else(|| {
            de::Error::custom(format_args!("must be from {MIN} to {MAX}, not {number}"))
        })
    }
}
