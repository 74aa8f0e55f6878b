//! Part configurations, and the colours of parts in annotation images.

use super::declaration::{Port, query, setter};
use super::{Ack, Arguments, Map, NameOrId, VehicleArgs};
use crate::{Failure, Request, Table, Value};

messages! {
    /// A message about a vehicle's parts.
    pub enum PartsMessage: "Parts";

    /// Reads a vehicle's part configuration.
    GetPartConfig(VehicleArgs<'a>) -> PartConfigReply = query(Port::Ge)
        .keys(&["vid"])
        .reply("PartConfig");

    /// Lists the parts that fit each of a vehicle's slots.
    GetPartOptions(VehicleArgs<'a>) -> PartOptionsReply = query(Port::Ge)
        .keys(&["vid"])
        .reply("PartOptions");

    /// Respawns a vehicle with another part configuration.
    SetPartConfig(SetPartConfigArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["config", "vid"]);

    /// Reads the part configuration that a vehicle would have, without spawning one.
    GetPartConfigForConfig(GetPartConfigForConfigArgs<'a>) -> PartConfigReply = query(Port::Ge)
        .since(27)
        .keys(&["config", "model"])
        .reply("PartConfigForConfig");

    /// Gives each of a vehicle's parts a colour of its own in annotation images.
    AnnotateParts(VehicleArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["vid"])
        .reply("PartsAnnotated");

    /// Gives a vehicle one colour in annotation images again.
    RevertAnnotations(VehicleArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["vid"])
        .reply("AnnotationsReverted");

    /// Reads the annotation colours of a vehicle's parts.
    GetPartAnnotations(VehicleArgs<'a>) -> PartAnnotationsReply = query(Port::Ge)
        .keys(&["vid"])
        .reply("PartAnnotations");

    /// Reads the annotation colour of one part.
    GetPartAnnotation(GetPartAnnotationArgs<'a>) -> PartAnnotationReply = query(Port::Ge)
        .keys(&["part"])
        .reply("PartAnnotation");
}

wire_struct! {
    /// The reply to [`GetPartConfig`] and [`GetPartConfigForConfig`].
    pub struct PartConfigReply {
        /// The configuration, in the form that [`SetPartConfig`] takes.
        /// [`Dialect::has_part_trees`](crate::Dialect::has_part_trees) decides how it names the
        /// parts.
        config: Table,
    }
}

wire_struct! {
    /// The reply to [`GetPartOptions`].
    pub struct PartOptionsReply {
        /// The names of the parts that fit, by the name of the slot.
        options: Map<Vec<String>>,
    }
}

/// The arguments of [`SetPartConfig`].
#[derive(Debug)]
pub struct SetPartConfigArgs<'a> {
    /// The vehicle's name or id.
    pub vid: NameOrId<'a>,
    /// The part configuration: a table, the path of a `.pc` file, or a Lua table as text.
    pub config: &'a Value,
}

impl<'a> Arguments<'a> for SetPartConfigArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            vid: VehicleArgs::parse(request)?.vid,
            config: &request["config"],
        })
    }
}

/// The arguments of [`GetPartConfigForConfig`].
#[derive(Debug)]
pub struct GetPartConfigForConfigArgs<'a> {
    /// The key of the vehicle's model.
    pub model: &'a str,
    /// The part configuration, in any form that [`SetPartConfig`] takes.
    pub config: &'a Value,
}

impl<'a> Arguments<'a> for GetPartConfigForConfigArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            model: request.field("model")?,
            config: &request["config"],
        })
    }
}

wire_struct! {
    /// The reply to [`GetPartAnnotations`].
    pub struct PartAnnotationsReply {
        /// The red, green and blue of each part, from 0 to 255, by the part's name.
        colors: Map<[f64; 3]>,
    }
}

/// The arguments of [`GetPartAnnotation`].
#[derive(Debug)]
pub struct GetPartAnnotationArgs<'a> {
    /// The part's name, which starts with the key of its vehicle's model.
    pub part: &'a str,
}

impl<'a> Arguments<'a> for GetPartAnnotationArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            part: request.field("part")?,
        })
    }
}

wire_struct! {
    /// The reply to [`GetPartAnnotation`].
    pub struct PartAnnotationReply {
        /// The red, green and blue from 0 to 255, if any vehicle has the part.
        color: Option<[f64; 3]>,
    }
}
