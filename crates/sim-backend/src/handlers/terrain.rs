//! Requests that replace the ground, with or without roads on it.

use std::error::Error;
use std::fmt::Display;

use backend_api::{Notice, NoticeKind};
use glam::{DVec2, DVec3, UVec2};
use sim_content::RoadBudget;
use sim_core::roads::{Road, RoadSurface, Section, Spline};
use sim_core::{Ground, Heightmap};
use tcom_protocol::messages::{
    Ack, Count, HeightmapGrid, ImportHeightmapArgs, ImportedImage, ImportedPeaks, ImportedRoads,
    NoArgs, RoadImportArgs, TerrainMessage,
};
use tcom_protocol::{Failure, Value};

use super::context::acknowledge;
use super::{Context, Handled};
use crate::game::TerrainImport;

pub(super) fn handle(context: &mut Context, message: TerrainMessage) -> Handled {
    use TerrainMessage::*;
    match message {
        ImportHeightmap(message) => context.serve(message, import_heightmap),
        TerrainAndRoadImport(message) => context.serve(message, import_terrain_and_roads),
        PeaksAndRoadImport(message) => context.serve(message, import_peaks_and_roads),
        ResetTerrain(message) => context.serve(message, reset_terrain),
        OpenCloseWorldEditor(message) => context.serve(message, acknowledge),
    }
}

/// Returns the entries of a map under the keys 0 to `count - 1`, or `None` if one is missing.
///
/// A list is not accepted. The game indexes the data from 0, and fails on a list, which starts at 1
/// in Lua (ge/extensions/tech/terrainImporter.lua).
fn entries_from_zero(map: &Value, count: usize) -> Option<Vec<&Value>> {
    let mut entries = vec![None; count];
    for (key, value) in map.entries() {
        if let Some(index) = key.as_number()
            && index >= 0.0
            && let Some(slot) = entries.get_mut(index as usize)
        {
            *slot = Some(value);
        }
    }
    entries.into_iter().collect()
}

/// Reads a map of maps of heights, by column and then by row. Returns `None` if a height is missing
/// or not finite.
fn read_heights(data: &Value, columns: usize, rows: usize) -> Option<Vec<Vec<f64>>> {
    let read_column = |column: &Value| -> Option<Vec<f64>> {
        entries_from_zero(column, rows)?
            .into_iter()
            .map(|height| height.as_number().filter(|height| height.is_finite()))
            .collect()
    };
    entries_from_zero(data, columns)?
        .into_iter()
        .map(read_column)
        .collect()
}

fn import_heightmap(context: &mut Context, args: ImportHeightmapArgs) -> Result<Ack, Failure> {
    let HeightmapGrid {
        columns: Count(columns),
        rows: Count(rows),
        scale,
        z_min,
        z_max,
        is_y_flipped,
    } = args.grid;
    let cell_m = scale.map_or(1.0, |scale| scale.0);
    if cell_m < 1e-3 {
        return Err(context.bad_field("scale", "must be at least 0.001"));
    }
    if z_max.0 <= z_min.0 {
        return Err(context.bad_field("zMax", "must be above zMin"));
    }
    let Some(heights_m) = read_heights(args.data, columns as usize, rows as usize) else {
        let rule = format!(
            "must hold a finite height at each [x][y], for x from 0 to {} and y from 0 to {}, in \
             dicts and not in lists",
            columns - 1,
            rows - 1
        );
        return Err(context.bad_field("data", &rule));
    };

    context.loaded()?;
    if is_y_flipped == Some(false) {
        let message = "the game flips a heightmap along Y even if isYFlipped is false";
        context.raise_notices([Notice::harmless(NoticeKind::Ground, message)])?;
    }

    // The game puts the data into a corner of a square whose side is a power of two, flips the
    // square along Y, and counts the heights from `zMin` (ge/extensions/tech/terrainImporter.lua).
    // It centres that square on the origin.
    let square_side = (columns.max(rows) + 1).next_power_of_two().clamp(128, 8192);
    // The diagonals alternate from the square's corner. Where the data begins on an odd row, that row
    // is repeated before it, so that the heightmap begins on an even one.
    let padded_rows = rows.next_multiple_of(2);
    let first_row = square_side - padded_rows;
    let origin = (UVec2::new(0, first_row).as_dvec2() - f64::from(square_side) / 2.0) * cell_m;
    let height_m = |x: usize, y: usize| {
        let row = (padded_rows as usize - 1 - y).min(rows as usize - 1);
        heights_m[x][row].clamp(z_min.0, z_max.0) - z_min.0
    };
    let size = [columns as usize, padded_rows as usize];
    let ground = Ground::from_heightmap(Heightmap::new(origin, cell_m, size, height_m));

    // `ResetTerrain` does not undo this request, so the new ground is the one that it returns to.
    if let Some(import) = &mut context.loaded_mut()?.terrain_import {
        import.previous_ground = ground.clone();
    }
    context.game.world.scene_mut().set_ground(ground);
    Ok(Ack)
}

/// Returns the level's corners with the lowest and with the highest coordinates.
fn level_bounds(context: &Context) -> Result<[DVec2; 2], Failure> {
    let half_size_m = UVec2::from(context.loaded()?.level.size_m).as_dvec2() / 2.0;
    Ok([-half_size_m, half_size_m])
}

/// Takes the ground from a PNG image, at one metre a pixel from the level's corner, and lays roads
/// on it.
fn import_terrain_and_roads(
    context: &mut Context,
    args: RoadImportArgs<ImportedImage>,
) -> Result<Ack, Failure> {
    let ImportedImage { png_path, z_max } = args.ground;
    let [corner, _] = level_bounds(context)?;
    let unreadable = |cause: &dyn Display| {
        Failure::error(format!(
            "Could not read \"{png_path}\" in the user folder: {cause}"
        ))
    };
    let folder = &context.installation.user_folder;
    let png = folder
        .read_bytes(png_path)
        .map_err(|error| unreadable(&error))?;
    let image = decode_grey_image(&png).map_err(|error| unreadable(&error))?;
    // The file may be large, and is not needed while the ground is built.
    drop(png);

    let height_m = |x: usize, y: usize| f64::from(image.values[y * image.width + x]) * z_max.0;
    let heightmap = Heightmap::new(corner, 1.0, [image.width, image.height], height_m);
    replace_ground_and_lay_roads(context, heightmap, args.roads)
}

/// One channel of an image.
struct GreyImage {
    width: usize,
    height: usize,
    /// The pixels row by row, each from 0 to 1.
    values: Vec<f32>,
}

/// Decodes the first channel of a PNG image.
fn decode_grey_image(png: &[u8]) -> Result<GreyImage, Box<dyn Error>> {
    /// The game reads only this many pixels of each side
    /// (ge/extensions/editor/terrainAndRoadImporter.lua).
    const USED_PIXELS: usize = 2001;
    const MAX_DECODED_BYTES: usize = 256 << 20;

    let mut decoder = png::Decoder::new(std::io::Cursor::new(png));
    // After this expansion, every sample has 8 or 16 bits.
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let decoded_bytes = reader
        .output_buffer_size()
        .filter(|bytes| *bytes <= MAX_DECODED_BYTES)
        .ok_or_else(|| format!("the image is too large; {USED_PIXELS} pixels a side are used"))?;
    let mut buffer = vec![0; decoded_bytes];
    let info = reader.next_frame(&mut buffer)?;

    let sample_bytes = info.bit_depth as usize / 8;
    let pixel_bytes = sample_bytes * info.color_type.samples();
    let width = (info.width as usize).min(USED_PIXELS);
    let height = (info.height as usize).min(USED_PIXELS);
    let mut values = Vec::with_capacity(width * height);
    for row in buffer.chunks(info.line_size).take(height) {
        for pixel in row.chunks(pixel_bytes).take(width) {
            // Repeating the byte of an 8-bit sample scales it to 16 bits.
            let sample = u16::from_be_bytes([pixel[0], pixel[sample_bytes - 1]]);
            values.push(f32::from(sample) / 65535.0);
        }
    }
    Ok(GreyImage {
        width,
        height,
        values,
    })
}

fn import_peaks_and_roads(
    context: &mut Context,
    args: RoadImportArgs<ImportedPeaks>,
) -> Result<Ack, Failure> {
    /// The maximum number of peaks. Each sample of the ground visits every peak.
    const MAX_PEAKS: usize = 1000;
    /// The game keeps the ground from 0 to this height
    /// (ge/extensions/editor/terrainAndRoadImporter.lua).
    const MAX_HEIGHT_M: f64 = 250.0;

    let peaks = args.ground.peaks;
    if !(1..=MAX_PEAKS).contains(&peaks.len()) {
        return Err(context.bad_field("peaks", &format!("must hold from 1 to {MAX_PEAKS} points")));
    }
    let points = peaks
        .iter()
        .map(|peak| DVec3::new(peak.x.0, peak.y.0, peak.z.0));
    let ground = Ground::from_anchors(points.collect());
    let heightmap = Heightmap::sampled(level_bounds(context)?, |position| {
        ground.height_m(position).clamp(0.0, MAX_HEIGHT_M)
    });
    replace_ground_and_lay_roads(context, heightmap, args.roads)
}

/// Replaces the ground by `heightmap`, and adds the imported roads with the ground cut to fit
/// them. An earlier import is undone first.
fn replace_ground_and_lay_roads(
    context: &mut Context,
    heightmap: Heightmap,
    imported: ImportedRoads,
) -> Result<Ack, Failure> {
    let mut roads = Vec::new();
    let mut budget = RoadBudget::default();
    for nodes in imported.roads {
        let sections = nodes.iter().map(|node| {
            let middle = DVec2::new(node.x.0, node.y.0);
            Section::unbanked(middle.extend(heightmap.height_m(middle)), node.width.0)
        });
        let sections: Vec<_> = sections.collect();
        let mut road = Road {
            surface: RoadSurface::Surveyed,
            ..Road::default()
        };
        budget
            .shape_road(&mut road, sections, Spline::Rounded)
            .map_err(|cause| context.bad_field("roads", &format!("is too large: {cause}")))?;
        roads.push(road);
    }
    // The game's importer does nothing on a level without a terrain
    // (ge/extensions/editor/terrainAndRoadImporter.lua).
    if context.loaded()?.level.name == "smallgrid" {
        let message = "on smallgrid the game imports nothing, since that level has no terrain; use \
            tech_ground";
        context.raise_notices([Notice::new(NoticeKind::Ground, message)])?;
    }

    reset_terrain(context, NoArgs)?;
    let ground =
        Ground::fitted_to_roads(heightmap, &roads, imported.margin.0, imported.influence.0);
    let scene = context.game.world.scene_mut();
    let previous_ground = scene.set_ground(ground);
    let first_id = scene.next_id();
    scene.add_roads(roads);
    let added_road_ids = (first_id..scene.next_id()).collect();
    context.loaded_mut()?.terrain_import = Some(TerrainImport {
        previous_ground,
        added_road_ids,
    });
    Ok(Ack)
}

/// Undoes the last import of terrain and roads, if there is one.
fn reset_terrain(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    if let Some(import) = context.loaded_mut()?.terrain_import.take() {
        let scene = context.game.world.scene_mut();
        scene.remove_roads(&import.added_road_ids);
        scene.set_ground(import.previous_ground);
    }
    Ok(Ack)
}
