//! Procedural meshes: cubes, cylinders, cones, rings and bumps. A mesh is centred on its position.

use glam::{DQuat, DVec2, DVec3};
use sim_core::{SceneObject, Shape};
use tcom_protocol::messages::MeshesMessage;
use tcom_protocol::requests::{CreateBump, CreateCube, CreateCylinder, CreateMesh, CreateRing};
use tcom_protocol::{Failure, table};

use super::{Context, Handled, Handler, HandlerResult};

/// The class of a procedural mesh in the scene tree.
const CLASS: &str = "ProceduralMesh";
/// The maximum number of objects in a level to which a mesh is added.
const MAX_OBJECTS: usize = 100_000;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("CreateCube", |context| {
        let CreateCube {
            size: [length, width, height],
        } = context.parse()?;
        // The game swaps the first two extents
        // (ge/extensions/util/trackBuilder/proceduralPrimitives.lua).
        let size_m = DVec3::new(width.0, length.0, height.0);
        add_mesh(context, Shape::cuboid(size_m))
    }),
    ("CreateCylinder", |context| {
        let CreateCylinder { radius, height } = context.parse()?;
        let shape = Shape::Cylinder {
            bottom_radius_m: radius.0,
            top_radius_m: radius.0,
            height_m: height.0,
        };
        add_mesh(context, shape)
    }),
    ("CreateCone", |context| {
        let CreateCylinder { radius, height } = context.parse()?;
        let shape = Shape::Cylinder {
            bottom_radius_m: radius.0,
            top_radius_m: 0.0,
            height_m: height.0,
        };
        add_mesh(context, shape)
    }),
    ("CreateRing", |context| {
        let CreateRing { radius, thickness } = context.parse()?;
        // The game doubles the radius (ge/extensions/util/trackBuilder/proceduralPrimitives.lua).
        let shape = Shape::Ring {
            radius_m: 2.0 * radius.0,
            thickness_m: thickness.0,
        };
        add_mesh(context, shape)
    }),
    ("CreateBump", |context| {
        let CreateBump {
            width,
            length,
            height,
            upper_width,
            upper_length,
        } = context.parse()?;
        let shape = Shape::Block {
            bottom_size_m: DVec2::new(width.0, length.0),
            top_size_m: DVec2::new(upper_width.0, upper_length.0),
            height_m: height.0,
        };
        add_mesh(context, shape)
    }),
];

/// Adds a mesh of the given shape to the scene. It replaces an earlier mesh of the same name.
fn add_mesh(context: &mut Context, shape: Shape) -> HandlerResult {
    let CreateMesh {
        name,
        pos,
        rot,
        material,
        annotation,
    } = context.parse()?;
    let pose = context.checked_pose(pos, rot, DQuat::IDENTITY)?;
    context.loaded()?;
    let scene = context.game.world.scene_mut();
    if scene.objects().len() >= MAX_OBJECTS {
        return Err(Failure::error(format!(
            "A level holds at most {MAX_OBJECTS} objects."
        )));
    }

    let name = match name {
        Some(name) => name.to_owned(),
        // The game numbers unnamed meshes under this prefix (ge/extensions/tech/techCore.lua).
        None => format!("procObj{}", scene.next_id()),
    };
    if let Some((old_id, _)) = scene.object_named(CLASS, &name) {
        scene.remove_object(old_id);
    }
    let fields = [("material", material), ("annotation", annotation)]
        .into_iter()
        .filter_map(|(key, text)| Some((key.to_owned(), text?.to_owned())))
        .collect();
    scene.add_object(SceneObject {
        shape: Some(shape),
        fields,
        ..SceneObject::new(&name, CLASS, pose)
    });
    Ok(table! {})
}

pub(super) fn handle(context: &mut Context, _: MeshesMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
