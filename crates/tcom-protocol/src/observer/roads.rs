//! Roads, and the navigation graph.
//!
//! A road's key and a node's name are given as they were sent, because either can be a number.

use super::lenient::{Vector, entries, list_items, read_all};
use crate::messages::{
    Data, GetRoadGraph, Map, RoadDescription, RoadGraphDescription, RoadGraphLink, View, read_reply,
};
use crate::{Table, Value};

/// The roads that one reply lists.
#[derive(Debug, Clone, Copy)]
pub struct Roads<'a>(Option<View<'a, Map<RoadDescription>>>);

impl<'a> Roads<'a> {
    pub(super) fn new(reply: View<'a, Data<Map<RoadDescription>>>) -> Self {
        Self(reply.data())
    }

    /// Returns the roads, in the order of the reply.
    pub fn iter(self) -> impl Iterator<Item = Road<'a>> {
        read_all(self.0).map(|(key, description)| Road { key, description })
    }
}

/// One road of a list.
#[derive(Debug, Clone, Copy)]
pub struct Road<'a> {
    /// The road's name or id.
    pub key: &'a Value,
    description: Option<View<'a, RoadDescription>>,
}

impl<'a> Road<'a> {
    /// Returns the name among the road's fields.
    pub fn name(self) -> Option<&'a str> {
        self.description?.name()
    }

    /// Returns the road's edges, if the list has them.
    pub fn edges(self) -> Option<RoadEdges<'a>> {
        self.description?.table()["edges"].as_list().map(RoadEdges)
    }

    /// Returns the fields that the road would also have in a prefab, such as its drivability.
    pub fn properties(self) -> impl Iterator<Item = &'a (Value, Value)> {
        let fields = self
            .description
            .into_iter()
            .flat_map(|road| road.table().entries());
        fields.filter(|(key, _)| !matches!(key.as_text(), Some("edges" | "name" | "class")))
    }
}

/// The cross-sections of one road, from its start to its end.
#[derive(Debug, Clone, Copy)]
pub struct RoadEdges<'a>(&'a [Value]);

/// One cross-section of a road.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "each is the point that it names")]
pub struct RoadEdge<'a> {
    pub left: Vector<'a>,
    pub middle: Vector<'a>,
    pub right: Vector<'a>,
}

impl<'a> RoadEdges<'a> {
    pub(super) fn read(reply: &'a Table) -> Self {
        Self(list_items(&reply["edges"]))
    }

    /// Returns every cross-section, including any that lacks a point.
    pub fn iter(self) -> impl Iterator<Item = RoadEdge<'a>> {
        self.0.iter().map(|edge| RoadEdge {
            left: Vector(&edge["left"]),
            middle: Vector(&edge["middle"]),
            right: Vector(&edge["right"]),
        })
    }
}

/// The graph on which the game's AI finds its routes.
#[derive(Debug, Clone, Copy)]
pub struct RoadGraph<'a>(Option<View<'a, RoadGraphDescription>>);

impl<'a> RoadGraph<'a> {
    /// Takes the graph out of a reply, if it is the reply that lists the graph.
    pub fn read(reply: &'a Table) -> Option<Self> {
        Some(Self(read_reply::<GetRoadGraph>(reply)?.data()))
    }

    /// Returns each node's name and position.
    pub fn positions(self) -> impl Iterator<Item = (&'a Value, Vector<'a>)> {
        let nodes = entries(self.0.and_then(|graph| graph.positions()));
        nodes
            .iter()
            .map(|(name, position)| (name, Vector(position)))
    }

    /// Returns each node's name, and half the width of the road there.
    pub fn half_widths_m(self) -> impl Iterator<Item = (&'a Value, f64)> {
        let radii_m = self.0.and_then(|graph| graph.radii_m());
        radii_m.into_iter().flat_map(|radii_m| radii_m.entries())
    }

    /// Returns each node's name and links. The game lists a link at both of its nodes.
    pub fn links(self) -> impl Iterator<Item = (&'a Value, impl Iterator<Item = RoadLink<'a>>)> {
        read_all(self.0.and_then(|graph| graph.links())).map(|(name, links)| {
            (
                name,
                read_all(links).map(|(to, fields)| RoadLink { to, fields }),
            )
        })
    }
}

/// A link of the navigation graph, as one of its two nodes lists it.
#[derive(Debug, Clone, Copy)]
pub struct RoadLink<'a> {
    /// The name of the other node.
    pub to: &'a Value,
    fields: Option<View<'a, RoadGraphLink>>,
}

impl<'a> RoadLink<'a> {
    /// Returns the name of the node from which the link runs to its other node (ge/map.lua).
    pub fn start_node(self) -> Option<&'a str> {
        self.fields?.from_node()
    }

    /// Returns the numbers of forward and of backward lanes.
    pub fn lane_counts(self) -> [usize; 2] {
        // A link's `lanes` has a `+` for each forward lane and a `-` for each backward lane.
        let signs = self
            .fields
            .and_then(|link| link.lanes())
            .unwrap_or_default();
        ['+', '-'].map(|sign| signs.matches(sign).count())
    }

    /// Returns the fields that the link has in common with a road of a prefab.
    pub fn properties(self) -> impl Iterator<Item = (&'static str, &'a Value)> {
        let keys = ["drivability", "speedLimit", "oneWay"].into_iter();
        keys.filter_map(move |key| Some((key, self.fields?.table().get(key)?)))
    }
}
