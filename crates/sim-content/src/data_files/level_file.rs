//! Reads `levels/<name>.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use glam::{DVec2, DVec3};
use schemars::JsonSchema;
use serde::Deserialize;
use sim_core::roads::{Road, RoadSource, Spline};
use sim_core::{Class, Ground, SceneObject, Shape};
use tcom_capture::text;
use tcom_protocol::whole;
use toml::Spanned;

use super::ground_model::GroundModelName;
use super::level::{DEFAULT_SIZE_M, InventedStreet, Level, LevelLayout};
use super::numbers::{Numbers, check_quaternion};
use super::{ContentError, DataFile, FileOrigin};
use crate::geometry;
use crate::maps;
use crate::scenery::{RoadBudget, Scenery, checked_section};

const DEFAULT_SPEED_LIMIT_KMH: f64 = 50.0;

/// A level of beamng-mock. Lengths are in metres.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LevelFile {
    /// The name that the list of levels shows.
    title: Option<String>,
    /// The size that the list of levels reports, and that an imported terrain covers.
    #[schemars(with = "Option<[u32; 2]>")]
    size_m: Option<Spanned<Numbers<2>>>,
    /// The height of ground that is level and never changes.
    #[schemars(with = "Option<f64>")]
    flat_ground_m: Option<Spanned<f64>>,
    /// Points that the ground passes through.
    #[serde(default)]
    #[schemars(with = "Vec<[f64; 3]>")]
    ground_anchors: Vec<Spanned<Numbers<3>>>,
    /// The grip of the ground, and of each road that has no ground model of its own. ASPHALT by
    /// default.
    ground_model: Option<GroundModelName>,
    /// The annotation class of the bare ground, which also decides its colour. By default ASPHALT
    /// if flat, else GRASS.
    ground_class: Option<Class>,
    /// The annotation class of the roads. STREET by default.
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
    /// The x and y of the middle of the street's right lane.
    pos: Numbers<2>,
    /// The direction in which the right lane runs.
    facing: Numbers<2>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RoadEntry {
    name: Option<String>,
    /// The id under which clients find the road.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    #[serde(default, deserialize_with = "whole::optional")]
    id: Option<u32>,
    persistent_id: Option<String>,
    /// The x and y of at least two points on the road's centre line.
    nodes: Vec<Numbers<2>>,
    width_m: f64,
    /// Whether the road bends through its nodes, or runs straight between them. True by default.
    smooth: Option<bool>,
    #[serde(default)]
    looped: bool,
    #[serde(default)]
    one_way: bool,
    /// The speed limit. 50 by default.
    speed_limit_kmh: Option<f64>,
    /// The grip of the road. By default that of the ground.
    ground_model: Option<GroundModelName>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BoxEntry {
    name: String,
    /// The middle of the box.
    pos: Numbers<3>,
    /// A quaternion, as the game takes it.
    rot: Option<Numbers<4>>,
    /// The size of the box along its X, Y and Z.
    size_m: Numbers<3>,
}

pub(super) fn read(file: &DataFile) -> Result<Level, ContentError> {
    let level: LevelFile = file.deserialize(file.parse()?)?;
    let layout = read_layout(file, &level)?;

    // Only the built scene shows whether each signal has a junction, so a level with signals is
    // built at once.
    let mut built_scene = OnceLock::new();
    if !layout.signals.is_empty() {
        let built = layout.build();
        if let Some(index) = built.misplaced_signal {
            let span = level.signals[index].span();
            return Err(file.error(span, "no junction lies within 60 m of this signal"));
        }
        built_scene = OnceLock::from(Arc::new(built.scene));
    }

    let size_m = match &level.size_m {
        Some(size) => read_size_m(file, size)?,
        None => DEFAULT_SIZE_M,
    };
    Ok(Level {
        name: file.name.clone(),
        title: level.title.unwrap_or_else(|| file.name.clone()),
        size_m,
        is_stock: file.origin == FileOrigin::Stock,
        layout,
        built_scene,
    })
}

fn read_layout(file: &DataFile, level: &LevelFile) -> Result<LevelLayout, ContentError> {
    let mut scenery = read_real_map(file, level)?;
    let has_real_map = !scenery.roads.is_empty();
    let ground = read_ground(file, level, &scenery.roads)?;

    let invents_roads = level
        .invent_roads
        .unwrap_or(!has_real_map && ground.accepts_anchors());
    let source = if invents_roads {
        RoadSource::StandIn
    } else {
        RoadSource::Given
    };
    let mut budget = RoadBudget::default();
    let mut used_ids = scenery.roads.iter().map(|road| road.id).collect();
    let roads = read_entries(file, &level.roads, |entry| {
        entry.to_road(source, &mut budget, &mut used_ids)
    })?;
    scenery.roads.extend(roads);

    let boxes = read_entries(file, &level.boxes, BoxEntry::to_object)?;
    scenery.objects.extend(boxes);
    for (name, xyz) in &level.waypoints {
        let position = read_position(file, xyz.get_ref().0, xyz.span(), "a waypoint")?;
        let waypoint = SceneObject::snapping_waypoint(name, position);
        scenery.objects.push(waypoint);
    }

    let streets = read_entries(file, &level.streets, StreetEntry::to_street)?;
    let mut signals = Vec::new();
    for signal in &level.signals {
        let Numbers([x, y]) = *signal.get_ref();
        let position = read_position(file, [x, y, 0.0], signal.span(), "a signal")?;
        signals.push(position.truncate());
    }

    let default_ground_class = if level.flat_ground_m.is_some() {
        Class::Asphalt
    } else {
        Class::Grass
    };
    Ok(LevelLayout {
        ground,
        invents_roads,
        ground_model: level.ground_model.map(|name| name.0).unwrap_or_default(),
        ground_class: level.ground_class.unwrap_or(default_ground_class),
        road_class: level.road_class.unwrap_or(Class::Street),
        scenery,
        streets,
        signals,
    })
}

/// Reads the ground. If the file says nothing about it, the ground follows the real map's roads.
fn read_ground(
    file: &DataFile,
    level: &LevelFile,
    real_roads: &[Road],
) -> Result<Ground, ContentError> {
    if let Some(height_m) = &level.flat_ground_m {
        let span = height_m.span();
        if !level.ground_anchors.is_empty() {
            return Err(file.error(span, "give flat_ground_m or ground_anchors, not both"));
        }
        let point = read_position(file, [0.0, 0.0, *height_m.get_ref()], span, "flat_ground_m")?;
        return Ok(Ground::flat(point.z));
    }
    if level.ground_anchors.is_empty() && !real_roads.is_empty() {
        return Ok(Ground::from_road_heights(real_roads));
    }

    let mut anchors = Vec::new();
    for anchor in &level.ground_anchors {
        let Numbers(xyz) = *anchor.get_ref();
        anchors.push(read_position(file, xyz, anchor.span(), "an anchor")?);
    }
    Ok(Ground::from_anchors(anchors))
}

/// Checks that `xyz` lies within the world. An error message calls the position `subject`.
fn read_position(
    file: &DataFile,
    xyz: [f64; 3],
    span: Range<usize>,
    subject: &str,
) -> Result<DVec3, ContentError> {
    geometry::checked_position(xyz)
        .map_err(|requirement| file.error(span, format!("{subject} {requirement}")))
}

fn read_size_m(file: &DataFile, size: &Spanned<Numbers<2>>) -> Result<[u32; 2], ContentError> {
    let Numbers(sides_m) = *size.get_ref();
    let whole_sides_m = sides_m.map(|side_m| side_m as u32);
    if whole_sides_m.map(f64::from) != sides_m {
        let cause = format!("size_m must be whole numbers from 0, not {sides_m:?}");
        return Err(file.error(size.span(), cause));
    }
    Ok(whole_sides_m)
}

/// Converts each entry of a list, and reports a failure at the line of its entry.
fn read_entries<E, T>(
    file: &DataFile,
    entries: &[Spanned<E>],
    mut convert: impl FnMut(&E) -> Result<T, String>,
) -> Result<Vec<T>, ContentError> {
    entries
        .iter()
        .map(|entry| convert(entry.get_ref()).map_err(|cause| file.error(entry.span(), cause)))
        .collect()
}

/// Reads the OpenDRIVE file or the capture that the level names. Returns empty scenery if it names
/// neither.
fn read_real_map(file: &DataFile, level: &LevelFile) -> Result<Scenery, ContentError> {
    let name = match (&level.opendrive, &level.capture) {
        (None, None) => return Ok(Scenery::default()),
        (Some(name), Some(_)) => {
            return Err(file.error(name.span(), "give opendrive or capture, not both"));
        }
        (Some(name), None) | (None, Some(name)) => name,
    };
    let path = file.resolve_path(name)?;
    let scenery = if level.capture.is_some() {
        maps::capture::read(&path)
    } else {
        text::read(&path, maps::opendrive::MAX_BYTES).and_then(|text| maps::opendrive::read(&text))
    };

    scenery.map_err(|cause| {
        // Some causes already start with the path, which the message should give only once.
        let prefix = format!("{}: ", path.display());
        let cause = tcom_protocol::printable(cause.strip_prefix(&prefix).unwrap_or(&cause));
        file.error(name.span(), format!("{prefix}{cause}"))
    })
}

impl StreetEntry {
    fn to_street(&self) -> Result<InventedStreet, String> {
        let Numbers([x, y]) = self.pos;
        let position = geometry::checked_position([x, y, 0.0])
            .map_err(|requirement| format!("pos {requirement}"))?;
        let heading = DVec2::from(self.facing.0)
            .try_normalize()
            .ok_or("facing must be a direction")?;
        Ok(InventedStreet {
            position: position.truncate(),
            heading,
        })
    }
}

impl RoadEntry {
    /// Builds the road, and adds its id to `used_ids`.
    fn to_road(
        &self,
        source: RoadSource,
        budget: &mut RoadBudget,
        used_ids: &mut BTreeSet<u32>,
    ) -> Result<Road, String> {
        let mut nodes = Vec::new();
        for &Numbers([x, y]) in &self.nodes {
            let node = checked_section([x, y, 0.0], self.width_m)
                .map_err(|requirement| format!("a road {requirement}"))?;
            nodes.push(node);
        }

        let speed_limit_kmh = self.speed_limit_kmh.unwrap_or(DEFAULT_SPEED_LIMIT_KMH);
        let mut road = Road {
            id: self.id.unwrap_or(0),
            name: self.name.clone().unwrap_or_default(),
            source,
            ground_model: self.ground_model.map(|name| name.0),
            speed_limit_mps: Some(speed_limit_kmh / 3.6),
            is_looped: self.looped,
            is_one_way: self.one_way,
            ..Road::default()
        };
        if let Some(id) = &self.persistent_id {
            road.fields = vec![("persistentId".to_owned(), id.clone())];
        }
        let spline = if self.smooth.unwrap_or(true) {
            Spline::Rounded
        } else {
            Spline::Straight
        };
        budget.shape_road(&mut road, nodes, spline)?;

        if road.sections.len() < 2 {
            return Err("nodes must hold two different points".to_owned());
        }
        if !(1.0..=1000.0).contains(&speed_limit_kmh) {
            return Err("speed_limit_kmh must be from 1 to 1000".to_owned());
        }
        if let Some(id) = self.id {
            if !(1..=1_000_000_000).contains(&id) {
                return Err("id must be from 1 to 1000000000".to_owned());
            }
            if !used_ids.insert(id) {
                return Err(format!("two roads have the id {id}"));
            }
        }
        Ok(road)
    }
}

impl BoxEntry {
    fn to_object(&self) -> Result<SceneObject, String> {
        let rot = self
            .rot
            .map(check_quaternion)
            .transpose()
            .map_err(|requirement| format!("rot {requirement}"))?;
        let pose = geometry::checked_pose(self.pos.0, rot)
            .map_err(|(key, requirement)| format!("{key} {requirement}"))?;
        let size_m = geometry::checked_size(self.size_m.0)
            .map_err(|requirement| format!("size_m {requirement}"))?;
        Ok(SceneObject {
            scale: size_m,
            shape: Some(Shape::cuboid(size_m)),
            ..SceneObject::new(&self.name, "TSStatic", pose)
        })
    }
}
