//! `levels/<name>.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use glam::{DVec2, DVec3};
use schemars::JsonSchema;
use serde::Deserialize;
use sim_core::render::Class;
use sim_core::roads::{Road, RoadSource, Spline};
use sim_core::{Ground, SceneObject, Shape, StaticScene};
use tcom_capture::text;
use tcom_protocol::whole;
use toml::Spanned;

use super::numbers::{Numbers, check_quaternion};
use super::{ContentError, DataFile};
use crate::geometry;
use crate::maps::{self, RoadBudget, Scenery};

const DEFAULT_SPEED_LIMIT_KMH: f64 = 50.0;
const DEFAULT_SIZE_M: [u32; 2] = [2048, 2048];

/// A level.
#[derive(Debug)]
pub struct Level {
    pub name: String,
    pub title: String,
    pub size_m: [u32; 2],
    pub is_stock: bool,
    plan: Plan,
    /// Made at the first load, so that the stock levels cost the start nothing.
    land: OnceLock<Arc<StaticScene>>,
}

#[derive(Debug)]
struct Plan {
    ground: Ground,
    invents_roads: bool,
    /// Of the ground, and of the roads.
    classes: [Class; 2],
    scenery: Scenery,
    /// A place and a heading each.
    streets: Vec<[DVec2; 2]>,
    signals: Vec<Spanned<DVec2>>,
}

impl Level {
    /// A level without a data file.
    pub fn stand_in(name: &str) -> Self {
        let (scenery, streets, signals, land) = Default::default();
        let (ground, classes) = (
            Ground::from_anchors(Vec::new()),
            [Class::Grass, Class::Street],
        );
        let plan = Plan {
            ground,
            invents_roads: true,
            classes,
            scenery,
            streets,
            signals,
        };
        Self {
            name: name.to_owned(),
            title: name.to_owned(),
            size_m: DEFAULT_SIZE_M,
            is_stock: false,
            plan,
            land,
        }
    }

    pub fn land(&self) -> Arc<StaticScene> {
        self.land
            .get_or_init(|| Arc::new(self.plan.build().0))
            .clone()
    }

    /// The names of a real map's graph nodes.
    pub fn places(&self) -> &BTreeMap<String, DVec3> {
        &self.plan.scenery.places
    }
}

impl Plan {
    /// Also tells where the first signal stands in the file that has no junction.
    fn build(&self) -> (StaticScene, Option<Range<usize>>) {
        let mut land = StaticScene::from(self.ground.clone());
        [land.ground_class, land.road_class] = self.classes;
        self.scenery.add_to(&mut land);
        if self.invents_roads {
            (0..self.scenery.roads.len()).for_each(|road| land.add_roadside_objects(road));
            land.remove_objects_on_roads();
        }
        land.invents_roads = true;
        self.streets
            .iter()
            .for_each(|[place, heading]| land.invent_street(*place, *heading));
        land.invents_roads = self.invents_roads;
        let misplaced = self
            .signals
            .iter()
            .find(|place| !land.add_signals(*place.get_ref()));
        (land, misplaced.map(Spanned::span))
    }
}

/// A level of beamng-mock. Lengths are in metres.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LevelFile {
    /// The name that the list of levels shows.
    title: Option<String>,
    /// What the list of levels reports, and what an imported terrain covers.
    #[schemars(with = "Option<[u32; 2]>")]
    size_m: Option<Spanned<Numbers<2>>>,
    /// The height of ground that is level and never changes.
    #[schemars(with = "Option<f64>")]
    flat_ground_m: Option<Spanned<f64>>,
    /// Points that the ground passes through.
    #[serde(default)]
    #[schemars(with = "Vec<[f64; 3]>")]
    ground_anchors: Vec<Spanned<Numbers<3>>>,
    /// The annotation class of the bare ground, which also decides its colour. By default ASPHALT
    /// if flat, else GRASS.
    ground_class: Option<Class>,
    /// That of the roads. STREET by default.
    road_class: Option<Class>,
    /// An OpenDRIVE file with the roads, relative to this file.
    #[schemars(with = "Option<String>")]
    opendrive: Option<Spanned<String>>,
    /// A capture with the game's replies to road queries, relative to this file.
    #[schemars(with = "Option<String>")]
    capture: Option<Spanned<String>>,
    /// Whether streets form under vehicles. By default they do, unless the ground is flat or the
    /// roads are real.
    invent_roads: Option<bool>,
    /// Places that get an invented street even if no vehicle is put there.
    #[serde(default)]
    #[schemars(with = "Vec<StreetEntry>")]
    streets: Vec<Spanned<StreetEntry>>,
    #[serde(default)]
    #[schemars(with = "Vec<RoadEntry>")]
    roads: Vec<Spanned<RoadEntry>>,
    /// The places, as x and y, of the junctions that have traffic lights.
    #[serde(default)]
    #[schemars(with = "Vec<[f64; 2]>")]
    signals: Vec<Spanned<Numbers<2>>>,
    /// Named places that the AI can be sent to.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, [f64; 3]>")]
    waypoints: BTreeMap<String, Spanned<Numbers<3>>>,
    /// Walls and ramps.
    #[serde(default)]
    #[schemars(with = "Vec<BoxEntry>")]
    boxes: Vec<Spanned<BoxEntry>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StreetEntry {
    /// The x and y of the middle of its right lane.
    pos: Numbers<2>,
    /// The direction in which that lane runs.
    facing: Numbers<2>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RoadEntry {
    name: Option<String>,
    /// The id under which clients find it.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    #[serde(default, deserialize_with = "whole::optional")]
    id: Option<u32>,
    persistent_id: Option<String>,
    /// The x and y of at least two points on its middle.
    nodes: Vec<Numbers<2>>,
    width_m: f64,
    /// Whether it bends through its nodes, or runs straight between them. True by default.
    smooth: Option<bool>,
    #[serde(default)]
    looped: bool,
    #[serde(default)]
    one_way: bool,
    /// 50 by default.
    speed_limit_kmh: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BoxEntry {
    name: String,
    /// Its middle.
    pos: Numbers<3>,
    /// A quaternion, as the game takes it.
    rot: Option<Numbers<4>>,
    /// Along its X, Y and Z.
    size_m: Numbers<3>,
}

pub(super) fn read(file: &DataFile) -> Result<Level, ContentError> {
    let level: LevelFile = file.deserialize(file.parse()?)?;
    let point = |xyz, span, key| {
        geometry::position(xyz).map_err(|rule| file.error(span, format_args!("{key} {rule}")))
    };
    let mut scenery = real_map(file, &level)?;
    let is_real = !scenery.roads.is_empty();
    let ground = match (&level.flat_ground_m, level.ground_anchors.as_slice()) {
        (Some(height), []) => Ground::flat(
            point(
                [0.0, 0.0, *height.get_ref()],
                height.span(),
                "flat_ground_m",
            )?
            .z,
        ),
        (Some(height), _) => {
            return Err(file.error(
                height.span(),
                "give flat_ground_m or ground_anchors, not both",
            ));
        }
        (None, []) if is_real => Ground::from_road_heights(&scenery.roads),
        (None, anchors) => {
            let points = anchors
                .iter()
                .map(|anchor| point(anchor.get_ref().0, anchor.span(), "an anchor"));
            Ground::from_anchors(points.collect::<Result<_, _>>()?)
        }
    };
    let (mut budget, mut ids) = (
        RoadBudget::default(),
        scenery.roads.iter().map(|road| road.id).collect(),
    );
    let invents_roads = level
        .invent_roads
        .unwrap_or(!is_real && ground.accepts_anchors());
    let source = if invents_roads {
        RoadSource::StandIn
    } else {
        RoadSource::Given
    };
    scenery.roads.extend(each(file, &level.roads, |entry| {
        entry.road(source, &mut budget, &mut ids)
    })?);
    scenery
        .objects
        .extend(each(file, &level.boxes, BoxEntry::object)?);
    for (name, xyz) in &level.waypoints {
        let position = point(xyz.get_ref().0, xyz.span(), "a waypoint")?;
        scenery
            .objects
            .push(SceneObject::snapping_waypoint(name, position));
    }
    let plan = Plan {
        invents_roads,
        classes: [
            level
                .ground_class
                .unwrap_or(if level.flat_ground_m.is_some() {
                    Class::Asphalt
                } else {
                    Class::Grass
                }),
            level.road_class.unwrap_or(Class::Street),
        ],
        ground,
        scenery,
        streets: each(file, &level.streets, StreetEntry::place_and_heading)?,
        signals: level
            .signals
            .iter()
            .map(|place| Spanned::new(place.span(), DVec2::from(place.get_ref().0)))
            .collect(),
    };
    each(file, &level.signals, |&Numbers([x, y])| {
        geometry::position([x, y, 0.0]).map_err(|rule| format!("a signal {rule}"))
    })?;
    let land = OnceLock::new();
    if !plan.signals.is_empty() {
        match plan.build() {
            (_, Some(span)) => {
                return Err(file.error(span, "no junction lies within 60 m of this signal"));
            }
            (built, None) => _ = land.set(Arc::new(built)),
        }
    }
    let (name, title) = (
        file.name.clone(),
        level.title.unwrap_or_else(|| file.name.clone()),
    );
    Ok(Level {
        name,
        title,
        size_m: level
            .size_m
            .map_or(Ok(DEFAULT_SIZE_M), |size| whole_size(file, &size))?,
        is_stock: file.source == super::Source::Stock,
        plan,
        land,
    })
}

fn whole_size(file: &DataFile, size: &Spanned<Numbers<2>>) -> Result<[u32; 2], ContentError> {
    let Numbers(sides_m) = *size.get_ref();
    if sides_m
        .iter()
        .any(|side_m| f64::from(*side_m as u32) != *side_m)
    {
        return Err(file.error(
            size.span(),
            format_args!("size_m must be whole numbers from 0, not {sides_m:?}"),
        ));
    }
    Ok(sides_m.map(|side_m| side_m as u32))
}

fn each<E, T>(
    file: &DataFile,
    entries: &[Spanned<E>],
    mut read: impl FnMut(&E) -> Result<T, String>,
) -> Result<Vec<T>, ContentError> {
    entries
        .iter()
        .map(|entry| read(entry.get_ref()).map_err(|cause| file.error(entry.span(), cause)))
        .collect()
}

fn real_map(file: &DataFile, level: &LevelFile) -> Result<Scenery, ContentError> {
    let (name, is_capture) = match (&level.opendrive, &level.capture) {
        (None, None) => return Ok(Scenery::default()),
        (Some(name), Some(_)) => {
            return Err(file.error(name.span(), "give opendrive or capture, not both"));
        }
        (Some(name), None) => (name, false),
        (None, Some(name)) => (name, true),
    };
    let path = file.beside(name)?;
    let scenery = if is_capture {
        maps::capture::read(&path)
    } else {
        text::read(&path, maps::opendrive::MAX_BYTES).and_then(|text| maps::opendrive::read(&text))
    };
    scenery.map_err(|cause| {
        let path = path.display().to_string();
        let cause =
            tcom_protocol::printable(cause.strip_prefix(&format!("{path}: ")).unwrap_or(&cause));
        file.error(name.span(), format_args!("{path}: {cause}"))
    })
}

impl StreetEntry {
    fn place_and_heading(&self) -> Result<[DVec2; 2], String> {
        let place = geometry::position([self.pos.0[0], self.pos.0[1], 0.0])
            .map_err(|rule| format!("pos {rule}"))?;
        Ok([
            place.truncate(),
            DVec2::from(self.facing.0)
                .try_normalize()
                .ok_or("facing must be a direction")?,
        ])
    }
}

impl RoadEntry {
    fn road(
        &self,
        source: RoadSource,
        budget: &mut RoadBudget,
        ids: &mut BTreeSet<u32>,
    ) -> Result<Road, String> {
        let nodes = self
            .nodes
            .iter()
            .map(|&Numbers([x, y])| maps::section([x, y, 0.0], self.width_m));
        let nodes = nodes
            .collect::<Result<Vec<_>, _>>()
            .map_err(|rule| format!("a road {rule}"))?;
        let mut road = Road {
            id: self.id.unwrap_or(0),
            name: self.name.clone().unwrap_or_default(),
            fields: self
                .persistent_id
                .iter()
                .map(|id| ("persistentId".to_owned(), id.clone()))
                .collect(),
            source,
            speed_limit_mps: Some(self.speed_limit_kmh.unwrap_or(DEFAULT_SPEED_LIMIT_KMH) / 3.6),
            is_looped: self.looped,
            is_one_way: self.one_way,
            ..Road::default()
        };
        budget.shape(
            &mut road,
            nodes,
            if self.smooth == Some(false) {
                Spline::Straight
            } else {
                Spline::Rounded
            },
        )?;
        match self.id {
            _ if road.sections.len() < 2 => Err("nodes must hold two different points".to_owned()),
            _ if !(1.0..=1000.0).contains(&self.speed_limit_kmh.unwrap_or(1.0)) => {
                Err("speed_limit_kmh must be from 1 to 1000".to_owned())
            }
            Some(id) if !(1..=1_000_000_000).contains(&id) => {
                Err("id must be from 1 to 1000000000".to_owned())
            }
            Some(id) if !ids.insert(id) => Err(format!("two roads have the id {id}")),
            _ => Ok(road),
        }
    }
}

impl BoxEntry {
    fn object(&self) -> Result<SceneObject, String> {
        let rot = self
            .rot
            .map(check_quaternion)
            .transpose()
            .map_err(|rule| format!("rot {rule}"))?;
        let pose =
            geometry::pose(self.pos.0, rot).map_err(|(key, rule)| format!("{key} {rule}"))?;
        let size_m = geometry::size(self.size_m.0).map_err(|rule| format!("size_m {rule}"))?;
        Ok(SceneObject {
            scale: size_m,
            shape: Some(Shape::cuboid(size_m)),
            ..SceneObject::new(&self.name, "TSStatic", pose)
        })
    }
}
