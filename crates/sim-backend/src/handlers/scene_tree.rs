//! The scene tree: vehicles, roads and objects under one set of names and ids.
//!
//! The mock stores no tree. Each request makes [`TreeNode`]s from the world, and puts them into
//! three nested groups: `MissionGroup`, `ScenarioObjectsGroup`, and the scenario's prefab.

use glam::{DQuat, DVec3};
use sim_core::roads::Road;
use sim_core::{Placement, Pose, SceneObject, Vehicle, VehicleId};
use tcom_protocol::messages::{
    Ack, ClassObject, ClassObjectsReply, FindObjectsClassArgs, NameOrId, NoArgs, RemoveObjectArgs,
    SceneNode, SceneNodeReply, SceneTreeMessage, TeleportScenarioObjectArgs,
};
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handled, compat, roads};
use crate::game::{Game, LoadedScenario};
use crate::geometry::xyzw_list;

pub(super) fn handle(context: &mut Context, message: SceneTreeMessage) -> Handled {
    use SceneTreeMessage::*;
    match message {
        FindObjectsClass(message) => context.serve(message, find_objects_of_class),
        TeleportScenarioObject(message) => context.serve(message, teleport_object),
        RemoveObject(message) => context.serve(message, remove_object),
        GetSceneTree(message) => context.serve(message, compat::scene_tree::get_scene_tree),
        GetObject(message) => context.serve(message, compat::scene_tree::get_object),
        SyncScene(message) => context.serve(message, sync_scene),
    }
}

const VEHICLE_CLASS: &str = "BeamNGVehicle";
const GROUP_CLASS: &str = "SimGroup";

/// The part of the world that a node of the scene tree stands for.
#[derive(Clone, Copy)]
enum Entity<'a> {
    Group,
    Vehicle(&'a Vehicle),
    Road(&'a Road),
    Object(&'a SceneObject),
}

/// A node of the scene tree.
pub(super) struct TreeNode<'a> {
    game: &'a Game,
    id: u32,
    name: &'a str,
    class: &'a str,
    entity: Entity<'a>,
}

/// The place and the size of a node, in the form that replies have.
#[derive(Default)]
struct Transform {
    position: [f64; 3],
    rotation: [f64; 4],
    scale: [f64; 3],
}

/// Returns the three groups, from the root inwards.
fn groups<'a>(game: &'a Game, loaded: &'a LoadedScenario) -> [TreeNode<'a>; 3] {
    let group = |id, name| TreeNode {
        game,
        id,
        name,
        class: GROUP_CLASS,
        entity: Entity::Group,
    };
    [
        group(1, "MissionGroup"),
        group(2, "ScenarioObjectsGroup"),
        group(3, &loaded.prefab_name),
    ]
}

/// Returns the nodes of all vehicles, roads and objects.
fn leaves(game: &Game) -> impl Iterator<Item = TreeNode<'_>> {
    let scene = game.world.scene();
    let vehicles = game.world.vehicles().map(move |(id, vehicle)| TreeNode {
        game,
        id: id.0,
        name: &vehicle.identity.name,
        class: VEHICLE_CLASS,
        entity: Entity::Vehicle(vehicle),
    });
    let roads = scene.road_map().roads().iter().map(move |road| TreeNode {
        game,
        id: road.id,
        name: &road.name,
        class: roads::class_name(road),
        entity: Entity::Road(road),
    });
    let objects = scene.objects().map(move |(id, object)| TreeNode {
        game,
        id,
        name: &object.name,
        class: &object.class,
        entity: Entity::Object(object),
    });
    vehicles.chain(roads).chain(objects)
}

fn all_nodes(game: &Game) -> impl Iterator<Item = TreeNode<'_>> {
    leaves(game).chain(game.loaded.iter().flat_map(|loaded| groups(game, loaded)))
}

/// Returns whether a vehicle, a road or an object has the given name.
pub(super) fn is_name_taken(game: &Game, name: &str) -> bool {
    leaves(game).any(|node| node.name == name)
}

pub(super) fn find_node<'a>(game: &'a Game, wanted: NameOrId) -> Option<TreeNode<'a>> {
    all_nodes(game).find(|node| wanted.names(node.name, node.id))
}

impl TreeNode<'_> {
    /// Returns the node's pose. A road is at its first point, and a group has no pose.
    fn pose(&self) -> Option<Pose> {
        let scene = self.game.world.scene();
        match self.entity {
            Entity::Group => None,
            Entity::Vehicle(vehicle) => Some(vehicle.pose()),
            Entity::Road(road) => {
                let first_edge = road.edges.first()?;
                Some(Pose::at(scene.project_onto_road(road, first_edge.middle)))
            }
            Entity::Object(object) => Some(scene.pose_of(object)),
        }
    }

    /// Returns the transform of this node at `pose`.
    fn transform(&self, pose: Option<Pose>) -> Transform {
        let Some(pose) = pose else {
            // The game gives zeros for a node without a pose (ge/extensions/tech/techCore.lua).
            return Transform::default();
        };
        let scale = match self.entity {
            Entity::Object(object) => object.scale,
            _ => DVec3::ONE,
        };
        Transform {
            position: pose.position.into(),
            rotation: xyzw_list(pose.rotation),
            scale: scale.into(),
        }
    }

    /// Returns the fields that depend on the node's class.
    fn class_fields(&self) -> Table {
        /// The names that are left out. The client passes the fields on as arguments, where these
        /// would clash with its own (beamngpy/scenario/scenario_object.py).
        const RESERVED_NAMES: [&str; 13] = [
            "self", "id", "oid", "name", "class", "type", "otype", "pos", "position", "rotation",
            "rot_quat", "scale", "children",
        ];
        let mut fields = match self.entity {
            Entity::Group => Table::default(),
            Entity::Vehicle(Vehicle { identity, .. }) => table! {
                "JBeam" => &identity.model,
                "partConfig" => format!("vehicles/{}/{}.pc", identity.model, identity.config),
            },
            Entity::Road(road) => roads::road_fields(road),
            Entity::Object(object) => object
                .fields
                .iter()
                .map(|(key, text)| (key, text))
                .collect(),
        };
        fields.retain(|key| {
            key.as_text()
                .is_some_and(|key| !RESERVED_NAMES.contains(&key))
        });
        fields
    }

    /// Describes the node by its id, name and class alone.
    pub(super) fn header(&self) -> SceneNode {
        SceneNode {
            id: self.id,
            name: self.name.to_owned(),
            class: self.class.to_owned(),
            ..SceneNode::default()
        }
    }

    /// Describes the node by its header and by its transform at `pose`.
    fn header_with_transform(&self, pose: Option<Pose>) -> SceneNode {
        let transform = self.transform(pose);
        SceneNode {
            position: Some(transform.position),
            rotation: Some(transform.rotation),
            scale: Some(transform.scale),
            ..self.header()
        }
    }

    /// Describes everything about the node but its children.
    pub(super) fn full_description(&self) -> SceneNode {
        /// The fields that the game leaves out of a description (ge/extensions/tech/techCore.lua).
        const UNLISTED_FIELDS: [&str; 10] = [
            "canSave",
            "canSaveDynamicFields",
            "hidden",
            "internalName",
            "isRenderEnabled",
            "isSelectionEnabled",
            "parentGroup",
            "persistentId",
            "rotationMatrix",
            "superClass",
        ];
        let mut description = self.header_with_transform(self.pose());
        description.fields = self.class_fields();
        description.fields.retain(|key| {
            key.as_text()
                .is_none_or(|key| !UNLISTED_FIELDS.contains(&key))
        });

        // The game adds the edges of a decal road as `lines`, in place of any field of that name
        // (ge/extensions/tech/techCore.lua).
        if let Entity::Road(road) = self.entity
            && self.class == "DecalRoad"
        {
            description.fields.set("lines", Value::Nil);
            description.edges = Some(roads::describe_edges(self.game.world.scene(), road));
        }
        description
    }
}

/// Returns everything that Lua's API can ask of a node, or `None` if there is no such node.
pub(super) fn describe_for_lua(game: &Game, wanted: NameOrId) -> Option<Table> {
    let node = find_node(game, wanted)?;
    let pose = node.pose().unwrap_or(Pose::at(DVec3::ZERO));
    // A vehicle faces along its -Y axis, and any other object along its +Y axis.
    let forward = if node.class == VEHICLE_CLASS {
        pose.forward()
    } else {
        -pose.forward()
    };
    let velocity_mps = match node.entity {
        Entity::Vehicle(vehicle) => vehicle.velocity_mps(),
        _ => DVec3::ZERO,
    };

    let mut description = Table::from(node.header_with_transform(Some(pose)));
    description.extend(table! {
        "fields" => node.class_fields(),
        "forward" => forward.to_array(),
        "up" => pose.up().to_array(),
        "angles" => pose.roll_pitch_yaw(),
        "velocity" => velocity_mps.to_array(),
    });
    Some(description)
}

fn find_objects_of_class(
    context: &mut Context,
    FindObjectsClassArgs { class }: FindObjectsClassArgs,
) -> Result<ClassObjectsReply, Failure> {
    // The game's handler asks each object for its scale (ge/extensions/tech/techCore.lua).
    if class.eq_ignore_ascii_case(GROUP_CLASS) && !context.is_from_lua {
        return Err(Failure::error(
            "The game gives a Lua error for the class SimGroup, since a group has no scale or \
            position. Read the groups from the scene tree.",
        ));
    }

    let objects = all_nodes(context.game)
        .filter(|node| node.class.eq_ignore_ascii_case(class))
        .map(|node| describe_class_member(&node, class))
        .collect();
    Ok(ClassObjectsReply { objects })
}

/// Describes a node for `FindObjectsClass`. `class` is the class as the client has spelled it.
fn describe_class_member(node: &TreeNode, class: &str) -> ClassObject {
    // In this reply alone, the game gives a vehicle the rotation that turns +Y to its front
    // (ge/extensions/tech/techCore.lua). That is half a turn from the usual one.
    let extra_rotation = if node.class == VEHICLE_CLASS {
        DQuat::from_xyzw(0.0, 0.0, 1.0, 0.0)
    } else {
        DQuat::IDENTITY
    };
    let pose = node.pose().map(|pose| Pose {
        rotation: pose.rotation * extra_rotation,
        ..pose
    });
    let fields = node.class_fields();
    let options = if fields.is_empty() {
        Value::EmptyMap
    } else {
        fields.into()
    };

    let transform = node.transform(pose);
    ClassObject {
        position: transform.position,
        rotation: transform.rotation,
        scale: transform.scale,
        id: node.id,
        name: node.name.to_owned(),
        class: class.to_owned(),
        options,
    }
}

fn sync_scene(context: &mut Context, _: NoArgs) -> Result<SceneNodeReply, Failure> {
    let node = describe_tree(context, |node| node.full_description())?;
    Ok(SceneNodeReply { node })
}

/// Returns the root of the whole tree, with each node as `describe` gives it.
pub(super) fn describe_tree(
    context: &Context,
    describe: fn(&TreeNode) -> SceneNode,
) -> Result<SceneNode, Failure> {
    let loaded = context.loaded()?;
    let game = &*context.game;
    let (prefab_nodes, level_nodes): (Vec<_>, Vec<_>) =
        leaves(game).partition(|node| loaded.prefab_ids.contains(&node.id));

    let describe_group =
        |group: &TreeNode, members: &[TreeNode], subgroup: Option<SceneNode>| SceneNode {
            children: Some(members.iter().map(describe).chain(subgroup).collect()),
            ..describe(group)
        };
    let [root_group, scenario_group, prefab_group] = groups(game, loaded);
    let prefab = describe_group(&prefab_group, &prefab_nodes, None);
    let scenario = describe_group(&scenario_group, &[], Some(prefab));
    Ok(describe_group(&root_group, &level_nodes, Some(scenario)))
}

/// Returns the game's error for an unknown object (ge/extensions/tech/techCore.lua).
fn object_not_found(wanted: NameOrId) -> Failure {
    Failure::error(format!("Object not found in scenetree: '{wanted}'"))
}

fn teleport_object(
    context: &mut Context,
    args: TeleportScenarioObjectArgs,
) -> Result<Ack, Failure> {
    let wanted = args.id;
    let node = find_node(context.game, wanted).ok_or_else(|| object_not_found(wanted))?;
    let id = node.id;
    let old_rotation = node.pose().map_or(DQuat::IDENTITY, |pose| pose.rotation);
    let mut pose = context.checked_pose(args.pos, args.rot, old_rotation)?;

    // An object is taken out of the scene first, so that it cannot cling to its own top.
    let removed_object = match node.entity {
        Entity::Vehicle(_) => None,
        Entity::Object(_) => context.game.world.scene_mut().remove_object(id),
        Entity::Group | Entity::Road(_) => {
            let reason = format!("'{wanted}' is a road or a group, and cannot be moved");
            return Err(context.refuse(reason));
        }
    };
    let world = &mut context.game.world;
    if args.cling {
        let offset_m = args.offset.map_or(0.0, |offset| offset.0);
        pose.position.z = world.scene().surface_height_m(pose.position) + offset_m;
    }
    if let Some(mut object) = removed_object {
        object.pose = pose;
        object.is_roadside = false;
        world.scene_mut().insert_object(id, object);
    } else {
        world.teleport(VehicleId(id), pose, Placement::Exact, true);
    }
    Ok(Ack)
}

fn remove_object(context: &mut Context, args: RemoveObjectArgs) -> Result<Ack, Failure> {
    let name = args.name;
    let node = find_node(context.game, name).ok_or_else(|| object_not_found(name))?;
    let id = node.id;
    match node.entity {
        Entity::Group => {
            return Err(context.refuse(format!("'{name}' is a group, and cannot be removed")));
        }
        Entity::Vehicle(_) => context.despawn(VehicleId(id)),
        Entity::Road(_) => context.game.world.scene_mut().remove_roads(&[id]),
        Entity::Object(_) => {
            context.game.world.scene_mut().remove_object(id);
        }
    }
    Ok(Ack)
}
