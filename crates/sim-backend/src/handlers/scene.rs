//! The scene tree: vehicles, roads and objects under one set of names and ids.

use glam::{DQuat, DVec3};
use sim_core::roads::Road;
use sim_core::{Object, Placement, Pose, Vehicle, VehicleId};
use tcom_protocol::requests::{
    FindObjectsClass, GetObject, NameOrId, RemoveObject, TeleportScenarioObject,
};
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handler, Results, roads};
use crate::game::{Game, Loaded};
use crate::geometry::{quaternion, vector};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("FindObjectsClass", find_class),
    ("GetSceneTree", |context| {
        tree(context, |entry| entry.header())
    }),
    ("SyncScene", |context| tree(context, |entry| entry.whole())),
    ("GetObject", object),
    ("TeleportScenarioObject", teleport),
    ("RemoveObject", remove),
];

const VEHICLE: &str = "BeamNGVehicle";
/// The ids of the groups: the root, the one in it, and the one in that which stands for the
/// scenario's prefab.
const GROUP_IDS: [u32; 3] = [1, 2, 3];

#[derive(Clone, Copy)]
enum Thing<'a> {
    Group,
    Vehicle(&'a Vehicle),
    Road(&'a Road),
    Object(&'a Object),
}

struct Entry<'a> {
    game: &'a Game,
    id: u32,
    name: &'a str,
    class: &'a str,
    thing: Thing<'a>,
}

fn groups<'a>(game: &'a Game, loaded: &'a Loaded) -> [Entry<'a>; 3] {
    let names = ["MissionGroup", "ScenarioObjectsGroup", &loaded.prefab_name];
    std::array::from_fn(|index| Entry {
        game,
        id: GROUP_IDS[index],
        name: names[index],
        class: "SimGroup",
        thing: Thing::Group,
    })
}

/// All but the groups.
fn members(game: &Game) -> impl Iterator<Item = Entry<'_>> {
    let (land, entry) = (game.world.land(), move |id, name, class, thing| Entry {
        game,
        id,
        name,
        class,
        thing,
    });
    let vehicles = game.world.vehicles().map(move |(id, vehicle)| {
        entry(
            id.0,
            vehicle.identity.name.as_str(),
            VEHICLE,
            Thing::Vehicle(vehicle),
        )
    });
    let roads = land
        .map()
        .roads()
        .iter()
        .map(move |road| entry(road.id, &road.name, roads::class(road), Thing::Road(road)));
    let objects = land
        .objects()
        .map(move |(id, object)| entry(id, &object.name, &object.class, Thing::Object(object)));
    vehicles.chain(roads).chain(objects)
}

fn entries(game: &Game) -> impl Iterator<Item = Entry<'_>> {
    members(game).chain(game.loaded.iter().flat_map(|loaded| groups(game, loaded)))
}

/// Whether anything in the scene has that name.
pub(super) fn is_taken(game: &Game, name: &str) -> bool {
    members(game).any(|entry| entry.name == name)
}

fn find<'a>(game: &'a Game, wanted: NameOrId) -> Option<Entry<'a>> {
    entries(game).find(|entry| wanted.names(entry.name, entry.id))
}

impl Entry<'_> {
    fn pose(&self) -> Option<Pose> {
        let land = self.game.world.land();
        match self.thing {
            Thing::Group => None,
            Thing::Vehicle(vehicle) => Some(vehicle.pose()),
            Thing::Road(road) => road
                .edges
                .first()
                .map(|first| Pose::at(land.on_road(road, first.middle))),
            Thing::Object(object) => Some(land.pose_of(object)),
        }
    }

    fn placement(&self, pose: Option<Pose>) -> Table {
        let scale = if let Thing::Object(object) = self.thing {
            object.scale
        } else {
            DVec3::ONE
        };
        match pose {
            Some(pose) => {
                table! { "position" => vector(pose.position), "rotation" => quaternion(pose.rotation), "scale" => vector(scale) }
            }
            None => table! { "position" => [0; 3], "rotation" => [0; 4], "scale" => [0; 3] },
        }
    }

    /// The client passes these on as arguments, where some names would clash with its own.
    fn fields(&self) -> Table {
        const RESERVED: [&str; 12] = [
            "id", "oid", "name", "class", "type", "otype", "pos", "position", "rotation",
            "rot_quat", "scale", "children",
        ];
        let mut fields = match self.thing {
            Thing::Group => Table::default(),
            Thing::Vehicle(Vehicle { identity, .. }) => {
                table! { "JBeam" => &identity.model, "partConfig" => format!("vehicles/{}/{}.pc", identity.model, identity.config) }
            }
            Thing::Road(road) => roads::fields(road),
            Thing::Object(object) => object
                .fields
                .iter()
                .map(|(key, text)| (key, text))
                .collect(),
        };
        fields.retain(|key| {
            key.as_text()
                .is_some_and(|key| key != "self" && !RESERVED.contains(&key))
        });
        fields
    }

    fn header(&self) -> Table {
        table! { "id" => self.id, "name" => self.name.to_owned(), "class" => self.class.to_owned() }
    }

    fn whole(&self) -> Table {
        let mut whole: Table = [self.header(), self.placement(self.pose()), self.fields()]
            .into_iter()
            .flatten()
            .collect();
        if let (Thing::Road(road), "DecalRoad") = (self.thing, self.class) {
            whole.set("lines", roads::edges(self.game.world.land(), road));
        }
        whole
    }
}

/// What Lua can ask of an object.
pub(super) fn inspect(game: &Game, wanted: NameOrId) -> Option<Table> {
    let entry = find(game, wanted)?;
    let pose = entry.pose().unwrap_or(Pose::at(DVec3::ZERO));
    let (mut found, is_vehicle) = (entry.header(), entry.class == VEHICLE);
    found.extend(entry.placement(Some(pose)));
    found.extend(table! {
        "fields" => entry.fields(),
        "forward" => vector(if is_vehicle { pose.forward() } else { -pose.forward() }),
        "up" => vector(pose.up()),
        "angles" => pose.roll_pitch_yaw(),
        "velocity" => vector(if let Thing::Vehicle(vehicle) = entry.thing { vehicle.velocity_mps() } else { DVec3::ZERO }),
    });
    Some(found)
}

fn find_class(context: &mut Context) -> Results {
    let FindObjectsClass { class } = context.parse()?;
    let found = entries(context.game).filter(|entry| entry.class.eq_ignore_ascii_case(class)).map(|entry| {
        // Here alone, the game turns a vehicle's +Y to its front.
        let half_turn = if entry.class == VEHICLE { DQuat::from_xyzw(0.0, 0.0, 1.0, 0.0) } else { DQuat::IDENTITY };
        let mut found = entry.placement(entry.pose().map(|pose| Pose { rotation: pose.rotation * half_turn, ..pose }));
        let options = Some(entry.fields()).filter(|fields| !fields.is_empty()).map_or(Value::EmptyMap, Value::from);
        found.extend(table! { "id" => entry.id, "name" => entry.name.to_owned(), "type" => class.to_owned(), "options" => options });
        found
    });
    Ok(table! { "objects" => found.collect::<Value>() })
}

fn tree(context: &mut Context, describe: fn(&Entry) -> Table) -> Results {
    let (loaded, game) = (context.loaded()?, &*context.game);
    let (own, others): (Vec<_>, Vec<_>) =
        members(game).partition(|entry| loaded.prefab_ids.contains(&entry.id));
    let group = |group: &Entry, inner: Option<Table>, members: Vec<Entry>| {
        let mut described = describe(group);
        described.push(
            "children",
            members.iter().map(describe).chain(inner).collect::<Value>(),
        );
        described
    };
    let [root, outer, prefab] = groups(game, loaded);
    let scenario = group(&outer, Some(group(&prefab, None, own)), Vec::new());
    Ok(table! { "result" => group(&root, Some(scenario), others) })
}

fn object(context: &mut Context) -> Results {
    let GetObject { id } = context.parse()?;
    let entry = find(context.game, id)
        .ok_or_else(|| Failure::value_error(format!("Unknown object ID: {id}")))?;
    Ok(table! { "result" => entry.whole() })
}

fn not_found(wanted: NameOrId) -> Failure {
    Failure::error(format!("Object not found in scenetree: '{wanted}'"))
}

fn teleport(context: &mut Context) -> Results {
    let TeleportScenarioObject {
        id: wanted,
        pos,
        rot,
        cling,
        offset,
    } = context.parse()?;
    let entry = find(context.game, wanted).ok_or_else(|| not_found(wanted))?;
    let (id, mut pose) = (
        entry.id,
        context.pose(
            pos,
            rot,
            entry.pose().map_or(DQuat::IDENTITY, |pose| pose.rotation),
        )?,
    );
    let is_vehicle = match entry.thing {
        Thing::Vehicle(_) => true,
        Thing::Object(_) => false,
        Thing::Group | Thing::Road(_) => {
            return Err(context.refuse(format!(
                "'{wanted}' is a road or a group, and cannot be moved"
            )));
        }
    };
    let world = &mut context.game.world;
    // It must not cling to itself.
    let lifted = (!is_vehicle)
        .then(|| world.land_mut().remove_object(id))
        .flatten();
    if cling {
        pose.position.z =
            world.land().surface_m(pose.position) + offset.map_or(0.0, |offset| offset.0);
    }
    match lifted {
        Some(object) => world.land_mut().put_object(
            id,
            Object {
                pose,
                is_roadside: false,
                ..object
            },
        ),
        None => world.teleport(VehicleId(id), pose, Placement::Exact, true),
    }
    Ok(table! {})
}

fn remove(context: &mut Context) -> Results {
    let RemoveObject { name } = context.parse()?;
    let Entry { id, thing, .. } = find(context.game, name).ok_or_else(|| not_found(name))?;
    match thing {
        Thing::Group => {
            return Err(context.refuse(format!("'{name}' is a group, and cannot be removed")));
        }
        Thing::Vehicle(_) => context.despawn(VehicleId(id)),
        Thing::Road(_) => context.game.world.land_mut().remove_roads(&[id]),
        Thing::Object(_) => _ = context.game.world.land_mut().remove_object(id),
    }
    Ok(table! {})
}
