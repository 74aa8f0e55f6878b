//! The requests that replace the ground.

use glam::{DVec2, DVec3, UVec2};
use sim_core::roads::{Road, Section, Spline, Surface};
use sim_core::{Ground, Heightmap};
use tcom_protocol::requests::{
    Count, ImportHeightmap, ImportedRoads, PeaksAndRoadImport, TerrainAndRoadImport,
};
use tcom_protocol::{Failure, Notice, NoticeKind, Value, table};

use super::{Context, Handler, Results};
use crate::maps::RoadBudget;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("ImportHeightmap", heightmap),
    ("TerrainAndRoadImport", terrain_and_roads),
    ("PeaksAndRoadImport", peaks_and_roads),
    ("ResetTerrain", reset),
];

/// The first `count` entries of a map with whole numbers for keys. In the game a list would start
/// at 1, and fail.
fn indexed(value: &Value, count: usize) -> Option<Vec<&Value>> {
    let mut found = vec![None; count];
    let by_key = value.entries().iter().filter_map(|(key, item)| {
        Some((key.as_number().filter(|key| *key >= 0.0)? as usize, item))
    });
    for (index, item) in by_key.filter(|(index, _)| *index < count) {
        found[index] = Some(item);
    }
    found.into_iter().collect()
}

/// The game puts the data into a corner of a square whose side is a power of two, and centres that
/// on the origin.
fn heightmap(context: &mut Context) -> Results {
    let ImportHeightmap {
        w: Count(columns),
        h: Count(rows),
        scale,
        z_min,
        z_max,
        is_y_flipped,
    } = context.parse()?;
    let (cell_m, size) = (
        scale.map_or(1.0, |scale| scale.0),
        [columns as usize, rows as usize],
    );
    if cell_m < 1e-3 || z_max.0 <= z_min.0 {
        return Err(if cell_m < 1e-3 {
            context.bad_field("scale", "must be at least 0.001")
        } else {
            context.bad_field("zMax", "must be above zMin")
        });
    }
    let column = |column| {
        indexed(column, size[1])?
            .into_iter()
            .map(|height| height.as_number().filter(|height| height.is_finite()))
            .collect()
    };
    let heights_m: Option<Vec<Vec<f64>>> = indexed(&context.call.request.0["data"], size[0])
        .and_then(|all| all.into_iter().map(column).collect());
    let rule = format!(
        "must hold a finite height at each [x][y], for x from 0 to {} and y from 0 to {}, in dicts and not in lists",
        columns - 1,
        rows - 1
    );
    let heights_m = heights_m.ok_or_else(|| context.bad_field("data", &rule))?;

    let (side, is_flipped) = (
        (columns.max(rows) + 1).next_power_of_two().clamp(128, 8192),
        is_y_flipped.unwrap_or(true),
    );
    let origin = (UVec2::new(0, if is_flipped { side - rows } else { 0 }).as_dvec2()
        - f64::from(side) / 2.0)
        * cell_m;
    let height_m = |x: usize, y: usize| {
        heights_m[x][if is_flipped { size[1] - 1 - y } else { y }].clamp(z_min.0, z_max.0) - z_min.0
    };
    let ground = Ground::terrain(Heightmap::new(origin, cell_m, size, height_m));
    context
        .loaded_mut()?
        .ground_before_import
        .iter_mut()
        .for_each(|(before, _)| *before = ground.clone());
    context.game.world.land_mut().set_ground(ground);
    Ok(table! {})
}

/// The corners of the level.
fn bounds(context: &Context) -> Result<[DVec2; 2], Failure> {
    let half_m = UVec2::from(context.loaded()?.level.size_m).as_dvec2() / 2.0;
    Ok([-half_m, half_m])
}

/// A pixel is a metre, from the level's corner on.
fn terrain_and_roads(context: &mut Context) -> Results {
    let TerrainAndRoadImport { png_path, z_max } = context.parse()?;
    let [corner, _] = bounds(context)?;
    let bytes = context
        .installation
        .user_folder
        .read_bytes(png_path)
        .map_err(|error| error.to_string());
    let (size, shares) = bytes
        .and_then(|bytes| greys(&bytes).map_err(|error| error.to_string()))
        .map_err(|cause| {
            Failure::error(format!(
                "Could not read \"{png_path}\" in the user folder: {cause}"
            ))
        })?;
    lay_roads(
        context,
        Heightmap::new(corner, 1.0, size, |x, y| {
            f64::from(shares[y * size[0] + x]) * z_max.0
        }),
    )
}

/// The size of an image, and its first channel from 0 to 1. As in the game, only 2,001 pixels a
/// side are used.
fn greys(png: &[u8]) -> Result<([usize; 2], Vec<f32>), Box<dyn std::error::Error>> {
    const USED_PIXELS: usize = 2001;
    const MAX_BYTES: usize = 256 << 20;
    let mut decoder = png::Decoder::new(std::io::Cursor::new(png));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let length = reader
        .output_buffer_size()
        .filter(|bytes| *bytes <= MAX_BYTES);
    let length = length
        .ok_or_else(|| format!("the image is too large; {USED_PIXELS} pixels a side are used"))?;
    let mut bytes = vec![0; length];
    let frame = reader.next_frame(&mut bytes)?;
    let sample_bytes = frame.bit_depth as usize / 8;
    let size = [frame.width, frame.height].map(|pixels| (pixels as usize).min(USED_PIXELS));
    let pixels = bytes.chunks(frame.line_size).take(size[1]).flat_map(|row| {
        row.chunks(sample_bytes * frame.color_type.samples())
            .take(size[0])
    });
    Ok((
        size,
        pixels
            .map(|pixel| {
                f32::from(u16::from_be_bytes([pixel[0], pixel[sample_bytes - 1]])) / 65535.0
            })
            .collect(),
    ))
}

fn peaks_and_roads(context: &mut Context) -> Results {
    /// Each sample of the ground visits every peak.
    const MAX_PEAKS: usize = 1000;
    const HIGHEST_M: f64 = 250.0;
    let PeaksAndRoadImport { peaks } = context.parse()?;
    if !(1..=MAX_PEAKS).contains(&peaks.len()) {
        return Err(context.bad_field("peaks", &format!("must hold from 1 to {MAX_PEAKS} points")));
    }
    let ground = Ground::through(
        peaks
            .iter()
            .map(|peak| DVec3::new(peak.x.0, peak.y.0, peak.z.0))
            .collect(),
    );
    lay_roads(
        context,
        Heightmap::sampled(bounds(context)?, |place| {
            ground.height_m(place).clamp(0.0, HIGHEST_M)
        }),
    )
}

fn lay_roads(context: &mut Context, heightmap: Heightmap) -> Results {
    let ImportedRoads {
        roads: given,
        influence,
        margin,
    } = context.parse()?;
    let (mut roads, mut budget) = (Vec::new(), RoadBudget::default());
    for nodes in given {
        let nodes = nodes
            .iter()
            .map(|node| (DVec2::new(node.x.0, node.y.0), node.width.0));
        let nodes: Vec<_> = nodes
            .map(|(middle, width_m)| {
                Section::level(middle.extend(heightmap.height_m(middle)), width_m)
            })
            .collect();
        let mut road = Road {
            surface: Surface::Surveyed,
            ..Road::default()
        };
        budget
            .shape(&mut road, nodes, Spline::Rounded)
            .map_err(|cause| context.bad_field("roads", &format!("is too large: {cause}")))?;
        roads.push(road);
    }
    let is_bare = context.loaded()?.level.name == "smallgrid";
    let message =
        "on smallgrid the game imports nothing, since that level has no terrain; use tech_ground";
    context.raise(is_bare.then(|| Notice::new(NoticeKind::Ground, message)))?;
    reset(context)?;
    let land = context.game.world.land_mut();
    let (old, first_id) = (
        land.set_ground(Ground::cut_for(heightmap, &roads, margin.0, influence.0)),
        land.next_id(),
    );
    land.add_roads(roads);
    let ids = (first_id..land.next_id()).collect();
    context.loaded_mut()?.ground_before_import = Some((old, ids));
    Ok(table! {})
}

fn reset(context: &mut Context) -> Results {
    if let Some((ground, road_ids)) = context.loaded_mut()?.ground_before_import.take() {
        let land = context.game.world.land_mut();
        land.remove_roads(&road_ids);
        land.set_ground(ground);
    }
    Ok(table! {})
}
