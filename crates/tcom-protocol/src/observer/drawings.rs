//! The debug drawings that a client adds and removes.

use std::slice;

use super::lenient::{Vector, list_items};
use crate::messages::{
    AddDebugCylinder, AddDebugPolyline, AddDebugRectangle, AddDebugSpheres, AddDebugSquarePrism,
    AddDebugText, AddDebugTriangle, DebugCylinderReply, DebugPolylineReply, DebugRectangleReply,
    DebugSquarePrismReply, DebugTextReply, DebugTriangleReply, DrawingKind, MessageType, View,
};
use crate::{Request, Table, Value};

impl DrawingKind {
    /// Returns the kind of drawing that `message` adds, if it adds any.
    pub(super) fn added_by(message: MessageType) -> Option<Self> {
        match message {
            AddDebugSpheres::TYPE => Some(Self::Spheres),
            AddDebugPolyline::TYPE => Some(Self::Polylines),
            AddDebugCylinder::TYPE => Some(Self::Cylinders),
            AddDebugTriangle::TYPE => Some(Self::Triangles),
            AddDebugRectangle::TYPE => Some(Self::Rectangles),
            AddDebugText::TYPE => Some(Self::Text),
            AddDebugSquarePrism::TYPE => Some(Self::SquarePrisms),
            _ => None,
        }
    }

    /// Returns the request's key for the points of such a drawing.
    fn points_key(self) -> &'static str {
        match self {
            Self::Spheres | Self::Polylines => "coordinates",
            Self::Cylinders => "circlePositions",
            Self::Triangles | Self::Rectangles => "vertices",
            Self::Text => "origin",
            Self::SquarePrisms => "endPoints",
        }
    }
}

/// The drawings that one request has added.
#[derive(Debug, Clone, Copy)]
pub struct AddedDrawings<'a> {
    /// The kind of all these drawings.
    pub kind: DrawingKind,
    request: &'a Request,
    reply: &'a Table,
}

/// One new drawing.
#[derive(Debug, Clone, Copy)]
pub struct AddedDrawing<'a> {
    /// The id by which the client can remove the drawing.
    pub id: u64,
    /// The radius of a sphere or a cylinder.
    pub radius_m: Option<f64>,
    /// Red, green, blue and alpha, from 0 to 1.
    pub colour: Vector<'a>,
    /// The content of a text.
    pub text: Option<&'a str>,
    points: &'a [Value],
}

impl<'a> AddedDrawings<'a> {
    pub(super) fn new(kind: DrawingKind, request: &'a Request, reply: &'a Table) -> Self {
        Self {
            kind,
            request,
            reply,
        }
    }

    /// Returns each drawing to which the reply gives an id.
    pub fn iter(self) -> impl Iterator<Item = AddedDrawing<'a>> {
        let count = match self.kind {
            DrawingKind::Spheres => self.sphere_ids().len(),
            _ => 1,
        };
        (0..count).filter_map(move |index| self.get(index))
    }

    /// Returns the ids as they were sent, so that each keeps the index of its sphere.
    fn sphere_ids(self) -> &'a [Value] {
        list_items(&self.reply["sphereIDs"])
    }

    fn id(self, index: usize) -> Option<f64> {
        let reply = self.reply;
        match self.kind {
            DrawingKind::Spheres => self.sphere_ids().get(index)?.as_number(),
            DrawingKind::Polylines => View::<DebugPolylineReply>::new(reply).id(),
            DrawingKind::Cylinders => View::<DebugCylinderReply>::new(reply).id(),
            DrawingKind::Triangles => View::<DebugTriangleReply>::new(reply).id(),
            DrawingKind::Rectangles => View::<DebugRectangleReply>::new(reply).id(),
            DrawingKind::Text => View::<DebugTextReply>::new(reply).id(),
            DrawingKind::SquarePrisms => View::<DebugSquarePrismReply>::new(reply).id(),
        }
    }

    fn get(self, index: usize) -> Option<AddedDrawing<'a>> {
        let request = self.request;
        let points = &request[self.kind.points_key()];
        let (points, radius, colour) = match self.kind {
            // One request adds many spheres, with a list for each of their properties.
            DrawingKind::Spheres => {
                let item = |list: &'a Value| list_items(list).get(index);
                let centre = slice::from_ref(item(points)?);
                (centre, item(&request["radii"])?, item(&request["colors"])?)
            }
            // A text has one point, which is not in a list.
            DrawingKind::Text => (slice::from_ref(points), &Value::Nil, &request["color"]),
            _ => (list_items(points), &request["radius"], &request["color"]),
        };
        Some(AddedDrawing {
            id: self.id(index)? as u64,
            radius_m: radius.as_number(),
            colour: Vector(colour),
            text: request["content"].as_text(),
            points,
        })
    }
}

impl<'a> AddedDrawing<'a> {
    /// Returns the drawing's centre, ends or corners.
    pub fn points(self) -> impl Iterator<Item = Vector<'a>> {
        self.points.iter().map(Vector)
    }
}

/// The drawings that one request has removed.
#[derive(Debug, Clone, Copy)]
pub struct RemovedDrawings<'a> {
    /// The kind of all these drawings.
    pub kind: DrawingKind,
    ids: &'a [Value],
}

impl<'a> RemovedDrawings<'a> {
    pub(super) fn read(request: &'a Request) -> Option<Self> {
        Some(Self {
            kind: request["objType"].as_text()?.parse().ok()?,
            ids: list_items(&request["objIDs"]),
        })
    }

    /// Returns the drawings' ids.
    pub fn ids(self) -> impl Iterator<Item = u64> {
        let numbers = self.ids.iter().filter_map(Value::as_number);
        numbers.map(|id| id as u64)
    }
}
