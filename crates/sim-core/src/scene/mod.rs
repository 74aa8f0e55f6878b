//! Everything that stands still: the ground, the roads, the traffic lights and the objects.
//!
//! A [`StaticScene`] starts as a bare [`Ground`], which is flat, interpolated through anchor
//! points, or a [`Heightmap`]. Roads and [`SceneObject`]s are then added to it. They are cut into
//! `parts`, which go into spatial indexes: one of solids, one of looks, one of roads, and one of the
//! roads that have a [`GroundModel`] of their own. Every solid consists of convex [`Prism`]s.
//!
//! Wheels ask [`StaticScene::support`] what carries them, bodies ask
//! [`StaticScene::for_each_collider`] what they may touch, and scripts call
//! [`StaticScene::cast_ray`]. Sensors draw the same prisms and the same ground.
//!
//! A copy of a scene shares the level with the original, so a sensor can keep one while the scene is
//! edited.
//!
//! Two submodules extend the scene. `navigation` builds the drivers' graph from the roads and the
//! waypoints, when it is first needed after a change. `streets` invents roads under the vehicles on
//! a level whose real map is not available.

mod class;
mod ground;
mod index;
mod navigation;
mod object;
mod parts;
mod prism;
mod queries;
mod ray;
mod streets;

#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;

use glam::{DVec2, DVec3};
use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};

pub use class::Class;
pub(crate) use class::instance_colour;
pub use ground::{Ground, Heightmap};
use index::SpatialIndex;
use navigation::GraphCache;
pub use navigation::ROADSIDE_M;
pub use object::{CollisionType, SceneObject, Shape};
use parts::{Paving, RoadSpan, Solid};
pub(crate) use prism::Prism;
pub(crate) use queries::{Collider, GroundFaces, MIN_DRIVABLE_NORMAL_Z};
pub use ray::RayHit;

pub(crate) use crate::GroundModel;
use crate::Pose;
use crate::roads::{Road, RoadMap, RoadSurface, TrafficSignals};

/// The first id of a road or an object, which is well above the ids of vehicles.
const FIRST_ID: u32 = 500_001;
/// The highest step, such as a kerb, that a wheel climbs.
pub(crate) const MAX_STEP_HEIGHT_M: f64 = 0.3;
/// A vehicle this near to a surveyed road's height drives on that road, wherever the ground is.
const SURVEYED_TOLERANCE_M: f64 = 1.0;

/// The current state of a level, without its vehicles. Roads and objects share one set of ids.
#[derive(Debug, Clone)]
pub struct StaticScene {
    pub(crate) ground: Ground,
    /// The traffic lights.
    pub signals: TrafficSignals,
    /// Whether a street is invented under each vehicle that is placed where there is none.
    pub invents_roads: bool,
    /// The annotation class of the bare ground.
    pub ground_class: Class,
    /// The ground model of the ground, and of every road that has none of its own.
    pub ground_model: GroundModel,
    /// The annotation class of the roads.
    pub road_class: Class,
    road_map: Arc<RoadMap>,
    graph_cache: GraphCache,
    /// Named positions that drivers can be sent to, and that are not objects.
    named_points: Arc<BTreeMap<String, DVec3>>,
    objects: RedBlackTreeMapSync<u32, SceneObject>,
    /// An index of the objects, as pairs of the hash of a name and an id.
    name_index: RedBlackTreeSetSync<(u64, u32)>,
    solids: SpatialIndex<Solid>,
    paving: SpatialIndex<Paving>,
    /// The bounds of the objects that can be seen.
    looks: SpatialIndex<()>,
    road_spans: SpatialIndex<RoadSpan>,
    next_id: u32,
    invented_street_count: usize,
}

impl PartialEq for StaticScene {
    fn eq(&self, other: &Self) -> bool {
        self.ground == other.ground
            && self.signals == other.signals
            && self.road_map.roads() == other.road_map.roads()
            && self.objects == other.objects
    }
}

impl From<Ground> for StaticScene {
    fn from(ground: Ground) -> Self {
        Self {
            ground,
            signals: TrafficSignals::default(),
            invents_roads: false,
            ground_class: Class::Asphalt,
            ground_model: GroundModel::ASPHALT,
            road_class: Class::Street,
            road_map: Arc::default(),
            graph_cache: GraphCache::default(),
            named_points: Arc::default(),
            objects: RedBlackTreeMapSync::default(),
            name_index: RedBlackTreeSetSync::default(),
            solids: SpatialIndex::default(),
            paving: SpatialIndex::default(),
            looks: SpatialIndex::default(),
            road_spans: SpatialIndex::default(),
            next_id: FIRST_ID,
            invented_street_count: 0,
        }
    }
}

fn hash_name(name: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(name)
}

impl StaticScene {
    /// The ground under the roads and the objects.
    pub fn ground(&self) -> &Ground {
        &self.ground
    }

    /// Replaces the ground, and returns the old one.
    pub fn set_ground(&mut self, ground: Ground) -> Ground {
        self.graph_cache.invalidate();
        std::mem::replace(&mut self.ground, ground)
    }

    /// Offers the ground an anchor, as [`Ground::add_anchor`] describes.
    pub(crate) fn add_anchor(&mut self, point: DVec3, vehicles: impl Iterator<Item = DVec2>) {
        if self.ground.add_anchor(point, vehicles) {
            self.graph_cache.invalidate();
        }
    }

    /// The roads, with their spatial index.
    pub fn road_map(&self) -> &RoadMap {
        &self.road_map
    }

    /// All objects with their ids, oldest first.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (u32, &SceneObject)> {
        self.objects.iter().map(|(id, object)| (*id, object))
    }

    /// The object with this id, if it still exists.
    pub fn object(&self, id: u32) -> Option<&SceneObject> {
        self.objects.get(&id)
    }

    /// The oldest object with this class and name, and its id.
    pub fn object_named(&self, class: &str, name: &str) -> Option<(u32, &SceneObject)> {
        let hash = hash_name(name);
        self.name_index
            .range((hash, 0)..=(hash, u32::MAX))
            .map(|(_, id)| (*id, &self.objects[id]))
            .find(|(_, object)| object.class == class && object.name == name)
    }

    /// The current pose of an object. A roadside object stands on the ground, which may have moved.
    pub fn pose_of(&self, object: &SceneObject) -> Pose {
        let mut pose = object.pose;
        if object.is_roadside {
            pose.position.z = self.ground.height_m(pose.position.truncate());
        }
        pose
    }

    /// The id that the next road or object will get.
    pub fn next_id(&self) -> u32 {
        self.next_id
    }

    fn allocate_id(&mut self) -> u32 {
        let id = self.next_id;
        self.next_id += 1;
        id
    }

    /// Adds roads. A road whose id is zero is given a new id.
    pub fn add_roads(&mut self, roads: impl IntoIterator<Item = Road>) {
        let mut roads: Vec<_> = roads.into_iter().collect();
        // New ids must not clash with those that the roads bring along.
        for road in &roads {
            self.next_id = self.next_id.max(road.id + 1);
        }
        for road in &mut roads {
            if road.id == 0 {
                road.id = self.allocate_id();
            }
        }

        self.solids
            .extend(roads.iter().flat_map(parts::road_solids));
        self.paving
            .extend(roads.iter().flat_map(parts::road_paving));
        if !roads.is_empty() {
            self.extend_road_map(roads);
            self.remove_objects_on_roads();
        }
    }

    fn extend_road_map(&mut self, roads: Vec<Road>) {
        let numbered = (self.road_map.roads().len()..).zip(&roads);
        self.road_spans
            .extend(numbered.flat_map(|(index, road)| parts::road_spans(index, road)));
        Arc::make_mut(&mut self.road_map).extend(roads);
        self.graph_cache.invalidate();
    }

    /// Removes the roads with these ids.
    pub fn remove_roads(&mut self, ids: &[u32]) {
        let roads = self.road_map.roads().iter().cloned();
        let (removed, kept): (Vec<_>, _) = roads.partition(|road| ids.contains(&road.id));
        for road in removed {
            self.solids.remove(road.id);
            self.paving.remove(road.id);
        }
        self.road_map = Arc::default();
        self.road_spans = SpatialIndex::default();
        self.extend_road_map(kept);
    }

    /// Adds an object, and returns its id.
    pub fn add_object(&mut self, object: SceneObject) -> u32 {
        let id = self.allocate_id();
        self.insert_object(id, object);
        id
    }

    /// Adds many objects at once, which is faster than adding them one by one.
    pub fn add_objects(&mut self, objects: impl IntoIterator<Item = SceneObject>) {
        let first_id = self.next_id;
        for object in objects {
            let id = self.allocate_id();
            self.list_object(id, object);
        }
        self.index_objects(first_id..self.next_id);
    }

    /// Adds an object under a given id, such as the one that it had before it was removed.
    pub fn insert_object(&mut self, id: u32, object: SceneObject) {
        self.list_object(id, object);
        self.index_objects(id..id + 1);
    }

    /// Lets an object be found by its id and by its name.
    fn list_object(&mut self, id: u32, object: SceneObject) {
        if object.is_in_graph() {
            self.graph_cache.invalidate();
        }
        self.name_index.insert_mut((hash_name(&object.name), id));
        self.objects.insert_mut(id, object);
    }

    /// Lets the listed objects that have these ids be found by their place.
    fn index_objects(&mut self, ids: Range<u32>) {
        let objects = || self.objects.range(ids.clone());
        self.solids
            .extend(objects().filter_map(|(id, object)| parts::object_solid(*id, object)));
        self.looks
            .extend(objects().filter_map(|(id, object)| parts::object_look(*id, object)));
    }

    /// Removes an object and returns it, if it exists.
    pub fn remove_object(&mut self, id: u32) -> Option<SceneObject> {
        let object = self.objects.get(&id)?.clone();
        self.objects.remove_mut(&id);
        if object.is_in_graph() {
            self.graph_cache.invalidate();
        }
        self.solids.remove(id);
        self.looks.remove(id);
        self.name_index.remove_mut(&(hash_name(&object.name), id));
        Some(object)
    }

    /// The height of the object, raised road or ground on which something would come to rest if it
    /// were lowered from `point`.
    pub fn surface_height_m(&self, point: DVec3) -> f64 {
        self.support(point.truncate(), point.z + SURVEYED_TOLERANCE_M)
            .height_m
    }

    /// Moves a point of `road`, given at the road's own height, up or down onto the road's surface.
    pub fn project_onto_road(&self, road: &Road, point: DVec3) -> DVec3 {
        match road.surface {
            RoadSurface::Paint => point.with_z(self.ground.height_m(point.truncate())),
            RoadSurface::PaintOverObjects => point.with_z(self.surface_height_m(point)),
            RoadSurface::Surveyed | RoadSurface::Mesh { .. } => point,
        }
    }
}
