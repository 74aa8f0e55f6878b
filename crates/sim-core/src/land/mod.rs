//! All that stands still: the ground, the roads, the signals and the objects.

mod ground;
mod heightmap;
mod navigation;
mod object;
mod solid;
mod streets;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use glam::{DVec2, DVec3};
use rstar::{AABB, RTree};

pub use ground::Ground;
pub use heightmap::Heightmap;
use navigation::Navigation;
pub use navigation::ROADSIDE_M;
pub use object::{Object, Shape};
pub(crate) use solid::{KERB_M, Solid};

use crate::Pose;
use crate::optics::Class;
use crate::roads::{Road, RoadMap, Signals, Surface};

/// Well above the ids of vehicles.
const FIRST_ID: u32 = 500_001;
/// A vehicle this near to a surveyed road's height drives on it, wherever the ground is.
const SURVEYED_REACH_M: f64 = 1.0;

/// A level as it is now. Its roads and objects share one set of ids.
#[derive(Debug, Clone)]
pub struct Land {
    pub(crate) ground: Ground,
    /// The traffic lights.
    pub signals: Signals,
    /// Whether streets are made up under the vehicles that are put where there is none.
    pub invents_roads: bool,
    /// What the bare ground is, to a camera.
    pub ground_class: Class,
    /// The same for the roads.
    pub road_class: Class,
    map: RoadMap,
    navigation: Navigation,
    /// Names that drivers can be sent to, and that are no objects.
    places: Arc<BTreeMap<String, DVec3>>,
    objects: BTreeMap<u32, Object>,
    /// The hash of each object's name, and its id.
    names: BTreeSet<(u64, u32)>,
    solids: RTree<Solid>,
    next_id: u32,
    invented_streets: usize,
}

impl PartialEq for Land {
    fn eq(&self, other: &Self) -> bool {
        (&self.ground, &self.signals, self.map.roads(), &self.objects)
            == (
                &other.ground,
                &other.signals,
                other.map.roads(),
                &other.objects,
            )
    }
}

impl From<Ground> for Land {
    fn from(ground: Ground) -> Self {
        let (signals, map, objects, names, solids) = Default::default();
        let (ground_class, road_class) = (Class::Asphalt, Class::Street);
        Self {
            ground,
            signals,
            invents_roads: false,
            ground_class,
            road_class,
            map,
            navigation: Navigation::default(),
            places: Arc::default(),
            objects,
            names,
            solids,
            next_id: FIRST_ID,
            invented_streets: 0,
        }
    }
}

fn hash(name: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(name)
}

impl Land {
    /// The ground.
    pub fn ground(&self) -> &Ground {
        &self.ground
    }

    /// Replaces the ground, and gives the old one.
    pub fn set_ground(&mut self, ground: Ground) -> Ground {
        self.navigation.invalidate();
        std::mem::replace(&mut self.ground, ground)
    }

    /// Offers the ground an anchor, as [`Ground::add_anchor`] describes.
    pub(crate) fn add_anchor(&mut self, point: DVec3, vehicles: impl Iterator<Item = DVec2>) {
        if self.ground.add_anchor(point, vehicles) {
            self.navigation.invalidate();
        }
    }

    /// The roads.
    pub fn map(&self) -> &RoadMap {
        &self.map
    }

    /// All objects, oldest first.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (u32, &Object)> {
        self.objects.iter().map(|(id, object)| (*id, object))
    }

    /// That object, if it still exists.
    pub fn object(&self, id: u32) -> Option<&Object> {
        self.objects.get(&id)
    }

    /// The oldest object of that class and name.
    pub fn object_named(&self, class: &str, name: &str) -> Option<(u32, &Object)> {
        let alike = self.names.range((hash(name), 0)..=(hash(name), u32::MAX));
        alike
            .map(|(_, id)| (*id, &self.objects[id]))
            .find(|(_, object)| object.class == class && object.name == name)
    }

    /// Where an object is now.
    pub fn pose_of(&self, object: &Object) -> Pose {
        let Pose { position, rotation } = object.pose;
        let z = if object.is_roadside {
            self.ground.height_m(position.truncate())
        } else {
            position.z
        };
        Pose {
            position: position.with_z(z),
            rotation,
        }
    }

    /// The id that the next road or object gets.
    pub fn next_id(&self) -> u32 {
        self.next_id
    }

    fn new_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Adds roads. One whose id is zero gets one.
    pub fn add_roads(&mut self, roads: impl IntoIterator<Item = Road>) {
        let mut roads: Vec<_> = roads.into_iter().collect();
        self.next_id = roads
            .iter()
            .map(|road| road.id + 1)
            .fold(self.next_id, u32::max);
        for road in &mut roads {
            road.id = if road.id == 0 { self.new_id() } else { road.id };
        }
        self.add_solids(roads.iter().flat_map(Solid::of_road).collect());
        let is_any = !roads.is_empty();
        self.map.extend(roads);
        if is_any {
            self.navigation.invalidate();
            self.clear_roads();
        }
    }

    fn add_solids(&mut self, solids: Vec<Solid>) {
        if solids.len() > self.solids.size() {
            self.solids = RTree::bulk_load(self.solids.iter().cloned().chain(solids).collect());
        } else {
            solids
                .into_iter()
                .for_each(|solid| self.solids.insert(solid));
        }
    }

    /// Removes the roads of those ids.
    pub fn remove_roads(&mut self, ids: &[u32]) {
        self.navigation.invalidate();
        let (gone, kept): (Vec<_>, _) = self
            .map
            .roads()
            .iter()
            .cloned()
            .partition(|road| ids.contains(&road.id));
        gone.iter()
            .flat_map(Solid::of_road)
            .for_each(|solid| drop(self.solids.remove(&solid)));
        self.map = RoadMap::default();
        self.map.extend(kept);
    }

    /// Adds an object, and gives its id.
    pub fn add_object(&mut self, object: Object) -> u32 {
        let id = self.new_id();
        self.put_object(id, object);
        id
    }

    /// Puts an object that was taken out back under its id.
    pub fn put_object(&mut self, id: u32, object: Object) {
        if object.is_in_graph() {
            self.navigation.invalidate();
        }
        self.add_solids(solids(id, &object));
        self.names.insert((hash(&object.name), id));
        self.objects.insert(id, object);
    }

    /// Takes an object out.
    pub fn remove_object(&mut self, id: u32) -> Option<Object> {
        let object = self.objects.remove(&id)?;
        if object.is_in_graph() {
            self.navigation.invalidate();
        }
        self.names.remove(&(hash(&object.name), id));
        solids(id, &object)
            .iter()
            .for_each(|solid| drop(self.solids.remove(solid)));
        Some(object)
    }

    /// The pieces that may lie within `reach_m` of a point.
    pub(crate) fn solids_near(&self, point: DVec2, reach_m: f64) -> impl Iterator<Item = &Solid> {
        let around = AABB::from_corners((point - reach_m).into(), (point + reach_m).into());
        self.solids.locate_in_envelope_intersecting(around)
    }

    /// What something would rest on that is let down from `point`: an object, a raised road or the
    /// ground.
    pub fn surface_m(&self, point: DVec3) -> f64 {
        self.support_m(point.truncate(), point.z + SURVEYED_REACH_M - KERB_M, 0.0)
    }

    /// Puts a point of a road, which has the road's own height, on the road's surface.
    pub fn on_road(&self, road: &Road, point: DVec3) -> DVec3 {
        match road.surface {
            Surface::Paint => point.with_z(self.ground.height_m(point.truncate())),
            Surface::PaintOverObjects => point.with_z(self.surface_m(point)),
            Surface::Surveyed | Surface::Mesh { .. } => point,
        }
    }

    /// What carries a wheel that was at the height `wheel_m`, and has rolled on by `rolled_m`.
    pub(crate) fn support_m(&self, point: DVec2, wheel_m: f64, rolled_m: f64) -> f64 {
        let (mut highest_m, mut is_on_surveyed) = (f64::MIN, false);
        for solid in self
            .solids_near(point, 0.0)
            .filter(|solid| solid.covers(point))
        {
            let (top_m, slope) = solid.top(point);
            let reach_m = slope * rolled_m
                + if solid.is_surveyed {
                    SURVEYED_REACH_M
                } else {
                    KERB_M
                };
            if top_m <= wheel_m + reach_m {
                highest_m = highest_m.max(top_m);
                is_on_surveyed |=
                    solid.is_surveyed && top_m >= wheel_m - reach_m - SURVEYED_REACH_M;
            }
        }
        if is_on_surveyed {
            highest_m
        } else {
            highest_m.max(self.ground.height_m(point))
        }
    }
}

fn solids(id: u32, object: &Object) -> Vec<Solid> {
    object
        .shape
        .filter(|_| !object.is_roadside)
        .map_or_else(Vec::new, |shape| Solid::of_shape(id, shape, object.pose))
}
