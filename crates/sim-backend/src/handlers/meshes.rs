//! Procedural meshes. Each is centred on its position.

use glam::{DVec2, DVec3};
use sim_core::{Object, Shape};
use tcom_protocol::requests::{CreateBump, CreateCube, CreateCylinder, CreateMesh, CreateRing};
use tcom_protocol::{Failure, table};

use super::{Context, Handler, Results};

const CLASS: &str = "ProceduralMesh";
const MAX_OBJECTS: usize = 100_000;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("CreateCube", |context| {
        let CreateCube {
            size: [length, width, height],
        } = context.parse()?;
        add(
            context,
            Shape::cuboid(DVec3::new(width.0, length.0, height.0)),
        )
    }),
    ("CreateCylinder", |context| {
        let CreateCylinder { radius, height } = context.parse()?;
        add(
            context,
            Shape::Round {
                foot_m: radius.0,
                top_m: radius.0,
                height_m: height.0,
            },
        )
    }),
    ("CreateCone", |context| {
        let CreateCylinder { radius, height } = context.parse()?;
        add(
            context,
            Shape::Round {
                foot_m: radius.0,
                top_m: 0.0,
                height_m: height.0,
            },
        )
    }),
    ("CreateRing", |context| {
        let CreateRing { radius, thickness } = context.parse()?;
        // The game doubles it.
        add(
            context,
            Shape::Ring {
                radius_m: 2.0 * radius.0,
                thickness_m: thickness.0,
            },
        )
    }),
    ("CreateBump", |context| {
        let CreateBump {
            width,
            length,
            height,
            upper_width,
            upper_length,
        } = context.parse()?;
        let (foot_m, top_m) = (
            DVec2::new(width.0, length.0),
            DVec2::new(upper_width.0, upper_length.0),
        );
        add(
            context,
            Shape::Block {
                foot_m,
                top_m,
                height_m: height.0,
            },
        )
    }),
];

/// A mesh takes the place of an earlier one of its name.
fn add(context: &mut Context, shape: Shape) -> Results {
    let CreateMesh {
        name,
        pos,
        rot,
        material,
        annotation,
    } = context.parse()?;
    let pose = context.pose(pos, rot, glam::DQuat::IDENTITY)?;
    context.loaded()?;
    let land = context.game.world.land_mut();
    if land.objects().len() >= MAX_OBJECTS {
        return Err(Failure::error(format!(
            "A level holds at most {MAX_OBJECTS} objects."
        )));
    }
    let name = name.map_or_else(|| format!("procObj{}", land.next_id()), str::to_owned);
    let namesake = land.object_named(CLASS, &name).map(|(id, _)| id);
    namesake.and_then(|id| land.remove_object(id));
    let fields = [("material", material), ("annotation", annotation)];
    let fields = fields
        .into_iter()
        .filter_map(|(key, text)| Some((key.to_owned(), text?.to_owned())))
        .collect();
    land.add_object(Object {
        shape: Some(shape),
        fields,
        ..Object::new(&name, CLASS, pose)
    });
    Ok(table! {})
}
