//! Procedural meshes: cubes, cylinders, cones, rings and bumps. A mesh is centred on its position.

use backend_api::{Notice, NoticeKind};
use glam::{DQuat, DVec2, DVec3};
use sim_core::{SceneObject, Shape};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, BumpSize, CreateMeshArgs, CubeSize, MeshObject, MeshesMessage, RingSize, RoundSize,
};

use super::{Context, Handled};

/// The class of a procedural mesh in the scene tree.
const CLASS: &str = "ProceduralMesh";
/// The maximum number of objects in a level to which a mesh is added.
const MAX_OBJECTS: usize = 100_000;

pub(super) fn handle(context: &mut Context, message: MeshesMessage) -> Handled {
    use MeshesMessage::*;
    match message {
        CreateCube(message) => context.serve(message, create_cube),
        CreateCylinder(message) => context.serve(message, create_cylinder),
        CreateCone(message) => context.serve(message, create_cone),
        CreateRing(message) => context.serve(message, create_ring),
        CreateBump(message) => context.serve(message, create_bump),
    }
}

fn create_cube(context: &mut Context, args: CreateMeshArgs<CubeSize>) -> Result<Ack, Failure> {
    let [length, width, height] = args.size.extents;
    let size_m = DVec3::new(width.0, length.0, height.0);
    add_mesh(context, args.object, Shape::cuboid(size_m))
}

fn create_cylinder(context: &mut Context, args: CreateMeshArgs<RoundSize>) -> Result<Ack, Failure> {
    let shape = Shape::Cylinder {
        bottom_radius_m: args.size.base_radius_m(),
        top_radius_m: args.size.base_radius_m(),
        height_m: args.size.height.0,
    };
    add_mesh(context, args.object, shape)
}

fn create_cone(context: &mut Context, args: CreateMeshArgs<RoundSize>) -> Result<Ack, Failure> {
    let shape = Shape::Cylinder {
        bottom_radius_m: args.size.base_radius_m(),
        top_radius_m: 0.0,
        height_m: args.size.height.0,
    };
    add_mesh(context, args.object, shape)
}

fn create_ring(context: &mut Context, args: CreateMeshArgs<RingSize>) -> Result<Ack, Failure> {
    // The game doubles the radius (ge/extensions/util/trackBuilder/proceduralPrimitives.lua).
    let shape = Shape::Ring {
        radius_m: 2.0 * args.size.radius.0,
        thickness_m: args.size.thickness.0,
    };
    add_mesh(context, args.object, shape)
}

fn create_bump(context: &mut Context, args: CreateMeshArgs<BumpSize>) -> Result<Ack, Failure> {
    let size = args.size;
    let shape = Shape::Block {
        bottom_size_m: DVec2::new(size.width.0, size.length.0),
        top_size_m: DVec2::new(size.upper_width.0, size.upper_length.0),
        height_m: size.height.0,
    };
    add_mesh(context, args.object, shape)
}

fn is_tapered(shape: &Shape) -> bool {
    match shape {
        Shape::Block {
            bottom_size_m,
            top_size_m,
            ..
        } => bottom_size_m != top_size_m,
        Shape::Cylinder {
            bottom_radius_m,
            top_radius_m,
            ..
        } => bottom_radius_m != top_radius_m,
        Shape::Ring { .. } | Shape::StandingBox(_) => false,
    }
}

/// Adds a mesh of the given shape to the scene. It replaces an earlier mesh of the same name.
fn add_mesh(context: &mut Context, object: MeshObject, shape: Shape) -> Result<Ack, Failure> {
    // The game's default rotation is half a turn about X (common/mathlib.lua). Only a shape that
    // tapers looks different for it.
    let is_upside_down = object.rot.is_none() && is_tapered(&shape);
    let default_rotation = if is_upside_down {
        DQuat::from_xyzw(1.0, 0.0, 0.0, 0.0)
    } else {
        DQuat::IDENTITY
    };
    let pose = context.checked_pose(object.pos, object.rot, default_rotation)?;
    context.loaded()?;
    if context.game.world.scene().objects().len() >= MAX_OBJECTS {
        return Err(Failure::error(format!(
            "A level holds at most {MAX_OBJECTS} objects."
        )));
    }

    if is_upside_down {
        let message = "the game turns a cone or a bump upside down unless it is given a rotation; \
            give rot_quat=(0, 0, 0, 1)";
        context.raise_notices([Notice::harmless(NoticeKind::Message, message)])?;
    }

    let name = match object.name {
        Some(name) => name.to_owned(),
        // The game numbers unnamed meshes under this prefix (ge/extensions/tech/techCore.lua).
        None => {
            context.game.unnamed_mesh_count += 1;
            format!("procObj{}", context.game.unnamed_mesh_count)
        }
    };
    let scene = context.game.world.scene_mut();
    if let Some((old_id, _)) = scene.object_named(CLASS, &name) {
        scene.remove_object(old_id);
    }
    let fields = [
        ("material", object.material),
        ("annotation", object.annotation),
    ]
    .into_iter()
    .filter_map(|(key, text)| Some((key.to_owned(), text?.to_owned())))
    .collect();
    scene.add_object(SceneObject {
        shape: Some(shape),
        fields,
        ..SceneObject::new(&name, CLASS, pose)
    });
    Ok(Ack)
}
