//! Decals, which lie flat on other surfaces: roads with their markings, and the shadows under
//! vehicles.
//!
//! A decal is looked up by position for each hit, so it follows any surface exactly. Each decal is
//! a straight strip, and a grid around the sensor lists the strips that overlap each of its cells.
//! All stored positions are relative to the sensor.

use fearless_simd::prelude::*;
use glam::{DVec2, DVec3, Vec2, Vec3};

use super::simd::{Floats, Integers, LaneGroups, Mask, Vec3x16, splat_pixel};
use crate::roads::{Road, RoadSurface, Section};
use crate::{Class, StaticScene};

/// Decals that are farther away than this are not drawn.
const MAX_RANGE_M: f64 = 4000.0;
/// The number of cells along a side of the grid. It must be a power of two.
const GRID_SIZE: u32 = 128;
/// The grid coordinate of the sensor.
const GRID_CENTRE: f32 = GRID_SIZE as f32 / 2.0;
/// The maximum number of strips in one cell. Any further strips are not drawn there.
const MAX_STRIPS_PER_CELL: usize = 256;
/// The index that ends a cell's list of strips.
const END_OF_LIST: u32 = u32::MAX;
/// A road that has heights of its own shows on surfaces that lie this near to those heights.
const HEIGHT_TOLERANCE_M: f32 = 1.5;

const ASPHALT: Vec3 = Vec3::new(0.27, 0.27, 0.29);
const WHITE: Vec3 = Vec3::splat(0.93);
const YELLOW: Vec3 = Vec3::new(0.95, 0.78, 0.1);
/// The brightness that remains in a shadow.
const SHADOW_BRIGHTNESS: f32 = 0.45;
const LINE_WIDTH_M: f32 = 0.15;
/// The distance from the edge of a road to the middle of its edge line.
const EDGE_LINE_INSET_M: f32 = 0.25;
const DASH_LENGTH_M: f32 = 3.0;
/// The distance from the start of one dash to the start of the next.
const DASH_PERIOD_M: f64 = 9.0;

// Where decals overlap, the one on the higher layer shows. A bare surface is layer 0.
const ASPHALT_LAYER: i32 = 1;
const ROAD_MARKING_LAYER: i32 = 2;
const LINE_DECAL_LAYER: i32 = 3;

/// The kind of decal that a strip belongs to.
#[derive(Debug, Clone, Copy, PartialEq)]
enum DecalKind {
    /// Asphalt, with or without markings.
    Road {
        has_edge_lines: bool,
        has_centre_line: bool,
    },
    /// A marking that the level defines as a narrow road of its own.
    Line { colour: Vec3, is_dashed: bool },
    /// The shadow under a vehicle.
    Shadow,
}

/// One end of a strip.
#[derive(Debug, Clone, Copy)]
struct StripEnd {
    middle: Vec2,
    /// The road's direction at this end. The strip ends square to it, where the next one begins.
    tangent: Vec2,
    half_width_m: f32,
    /// The distance along the road, less whole periods of the dashes.
    along_m: f32,
}

/// A range of heights, relative to the sensor.
#[derive(Debug, Clone, Copy)]
struct HeightRange {
    min_m: f32,
    max_m: f32,
}

impl HeightRange {
    const EMPTY: Self = Self {
        min_m: f32::MAX,
        max_m: f32::MIN,
    };
    const ALL: Self = Self {
        min_m: f32::MIN,
        max_m: f32::MAX,
    };
}

/// The heights at which a strip shows, for each kind of surface.
#[derive(Debug, Clone, Copy)]
struct Visibility {
    on_ground: HeightRange,
    on_objects: HeightRange,
}

/// One straight piece of a decal.
#[derive(Debug, Clone, Copy)]
struct Strip {
    ends: [StripEnd; 2],
    /// The unit vector across the strip.
    right: Vec2,
    kind: DecalKind,
    visibility: Visibility,
}

/// An entry in the linked list of the strips that overlap one cell.
#[derive(Clone, Copy)]
struct CellEntry {
    /// The index of the strip.
    strip: u32,
    /// The index of the cell's next entry, or [`END_OF_LIST`].
    next: u32,
}

/// The class and the unlit colour of the point that each lane's ray hits.
pub(super) struct Fragments<S: Simd> {
    /// The colours of the classes, as RGBA pixels.
    pub classes: Integers<S>,
    pub colours: Vec3x16<S>,
    /// The layer of the topmost decal so far.
    layers: Integers<S>,
}

impl<S: Simd> Fragments<S> {
    /// Gives every lane the same class and colour, as on a surface without decals.
    #[inline(always)]
    pub fn splat(simd: S, class: Class, colour: Vec3) -> Self {
        Self {
            classes: splat_pixel(simd, class.colour()),
            colours: Vec3x16::splat(simd, colour),
            layers: Integers::splat(simd, 0),
        }
    }

    /// Paints the lanes of `mask`, except those that already have a decal on `layer` or above.
    #[inline(always)]
    fn paint(&mut self, mask: Mask<S>, layer: i32, class: Class, colour: Vec3) {
        let simd = mask.token();
        let is_on_top = mask & self.layers.simd_lt(layer);
        let decal = Self::splat(simd, class, colour);
        self.layers = is_on_top.select(Integers::splat(simd, layer), self.layers);
        self.classes = is_on_top.select(decal.classes, self.classes);
        self.colours.set_masked(is_on_top, decal.colours);
    }
}

/// The decals around one sensor.
pub(super) struct Decals {
    sensor_position: DVec3,
    /// The distance from the sensor to the edge of the grid.
    range_m: f32,
    road_class: Class,
    strips: Vec<Strip>,
    /// The index in `entries` at which each cell's list begins.
    first_entries: Vec<u32>,
    entries: Vec<CellEntry>,
    /// The length of each cell's list.
    entry_counts: Vec<u16>,
}

impl Decals {
    /// Creates an empty set of decals for a sensor that sees as far as `range_m`.
    pub fn new(scene: &StaticScene, sensor_position: DVec3, range_m: f64) -> Self {
        let cell_count = (GRID_SIZE * GRID_SIZE) as usize;
        Self {
            sensor_position,
            range_m: range_m.clamp(50.0, MAX_RANGE_M) as f32,
            road_class: scene.road_class,
            strips: Vec::new(),
            first_entries: vec![END_OF_LIST; cell_count],
            entries: Vec::new(),
            entry_counts: vec![0; cell_count],
        }
    }

    /// The distance from the sensor within which decals are worth adding.
    pub fn range_m(&self) -> f64 {
        self.range_m.into()
    }

    /// Adds the stretch of `road` between two neighbouring sections, the first of which lies
    /// `along_m` from the start of the road.
    pub fn add_road(
        &mut self,
        road: &Road,
        sections: [usize; 2],
        along_m: f64,
        is_in_junction: bool,
    ) {
        let [from, to] = sections.map(|index| road.sections[index]);
        let Some(kind) = road_decal_kind(road, from.width_m, is_in_junction) else {
            return;
        };
        let end_at = |index: usize, along_m: f64| {
            let section = road.sections[index];
            StripEnd {
                along_m: along_m as f32,
                ..self.strip_end(section.middle, road.tangent(index), section.width_m)
            }
        };
        // Only the phase of the dashes matters, and a small number keeps its precision as an `f32`.
        let start_m = along_m % DASH_PERIOD_M;
        let end_m = start_m + from.middle.distance(to.middle);
        let ends = [end_at(sections[0], start_m), end_at(sections[1], end_m)];
        self.add_strip(ends, kind, self.road_visibility(road, from, to));
    }

    /// The heights at which the stretch of `road` between two sections shows.
    fn road_visibility(&self, road: &Road, from: Section, to: Section) -> Visibility {
        let lowest_m = from.height_m.min(to.height_m) - self.sensor_position.z;
        let highest_m = from.height_m.max(to.height_m) - self.sensor_position.z;
        let banking_m = (from.cross_slope.abs() * from.width_m / 2.0) as f32;
        let tolerance_m = HEIGHT_TOLERANCE_M + banking_m;
        let near_road = HeightRange {
            min_m: lowest_m as f32 - tolerance_m,
            max_m: highest_m as f32 + tolerance_m,
        };
        match road.surface {
            RoadSurface::Paint => Visibility {
                on_ground: HeightRange::ALL,
                on_objects: HeightRange::EMPTY,
            },
            RoadSurface::PaintOverObjects => Visibility {
                on_ground: HeightRange::ALL,
                on_objects: HeightRange {
                    min_m: f32::MIN,
                    ..near_road
                },
            },
            RoadSurface::Surveyed => Visibility {
                on_ground: near_road,
                on_objects: near_road,
            },
            RoadSurface::Mesh { .. } => Visibility {
                on_ground: HeightRange::EMPTY,
                on_objects: near_road,
            },
        }
    }

    /// Adds the shadow of a box that stands on `base`. `size_m` is the box's width and length.
    pub fn add_shadow(&mut self, base: DVec3, heading: DVec2, size_m: DVec2) {
        let ends = [-0.5, 0.5].map(|end| {
            let middle = base.truncate() + heading * end * size_m.y;
            self.strip_end(middle, heading, 1.1 * size_m.x)
        });
        let base_height_m = base.z - self.sensor_position.z;
        let under_box = HeightRange {
            min_m: (base_height_m - 3.0) as f32,
            max_m: (base_height_m + 0.5) as f32,
        };
        let visibility = Visibility {
            on_ground: under_box,
            on_objects: under_box,
        };
        self.add_strip(ends, DecalKind::Shadow, visibility);
    }

    /// The end of a strip whose middle is at the world position `middle`.
    fn strip_end(&self, middle: DVec2, tangent: DVec2, width_m: f64) -> StripEnd {
        StripEnd {
            middle: (middle - self.sensor_position.truncate()).as_vec2(),
            tangent: tangent.as_vec2(),
            half_width_m: width_m as f32 / 2.0,
            along_m: 0.0,
        }
    }

    /// Stores a strip, and lists it in every cell that its bounding box overlaps.
    fn add_strip(&mut self, ends: [StripEnd; 2], kind: DecalKind, visibility: Visibility) {
        let [from, to] = ends;
        // A mitred corner reaches beyond half the width.
        let margin = |end: StripEnd| end.tangent.perp().abs() * end.half_width_m * 1.5;
        let min = (from.middle - margin(from)).min(to.middle - margin(to));
        let max = (from.middle + margin(from)).max(to.middle + margin(to));
        let columns = self.cell_coordinate(min.x)..=self.cell_coordinate(max.x);
        let rows = self.cell_coordinate(min.y)..=self.cell_coordinate(max.y);
        for row in rows {
            for column in columns.clone() {
                let cell = (row * GRID_SIZE + column) as usize;
                if usize::from(self.entry_counts[cell]) < MAX_STRIPS_PER_CELL {
                    let entry = CellEntry {
                        strip: self.strips.len() as u32,
                        next: self.first_entries[cell],
                    };
                    self.first_entries[cell] = self.entries.len() as u32;
                    self.entry_counts[cell] += 1;
                    self.entries.push(entry);
                }
            }
        }
        self.strips.push(Strip {
            ends,
            right: -(to.middle - from.middle).normalize_or_zero().perp(),
            kind,
            visibility,
        });
    }

    /// The column or the row of the grid at an offset from the sensor along X or Y.
    ///
    /// Cells grow with their distance, as the area that a pixel covers does.
    fn cell_coordinate(&self, offset_m: f32) -> u32 {
        let from_centre = (offset_m.abs() * (GRID_CENTRE * GRID_CENTRE / self.range_m))
            .sqrt()
            .min(GRID_CENTRE - 0.5);
        (from_centre.copysign(offset_m) + GRID_CENTRE) as u32
    }

    /// Computes [`Self::cell_coordinate`] for each lane.
    #[inline(always)]
    fn cell_coordinates<S: Simd>(&self, offsets_m: Floats<S>) -> Integers<S> {
        let from_centre = (offsets_m.abs() * (GRID_CENTRE * GRID_CENTRE / self.range_m))
            .sqrt()
            .min(GRID_CENTRE - 0.5);
        (from_centre.copysign(offsets_m) + GRID_CENTRE).to_int()
    }

    /// Draws the decals onto `fragments`, which lie at `points` of an upward face. Only the lanes
    /// of `mask` are changed.
    #[inline(always)]
    pub fn apply<S: Simd>(
        &self,
        points: Vec3x16<S>,
        mask: Mask<S>,
        is_ground: bool,
        fragments: &mut Fragments<S>,
    ) {
        let mut is_in_shadow = Mask::splat(mask.token(), false);
        let cells = self.cell_coordinates(points.x)
            + (self.cell_coordinates(points.y) << GRID_SIZE.ilog2());
        for (cell, is_in_cell) in LaneGroups::new(cells, mask) {
            let mut next_entry = self
                .first_entries
                .get(cell as usize)
                .copied()
                .unwrap_or(END_OF_LIST);
            while let Some(entry) = self.entries.get(next_entry as usize) {
                next_entry = entry.next;
                let strip = &self.strips[entry.strip as usize];
                let [from, to] = &strip.ends;

                // Find the points that lie between the two ends of the strip.
                let past_start_m = points.distance_along(from.middle, from.tangent);
                let before_end_m = points.distance_along(to.middle, -to.tangent);
                let is_between = is_in_cell & past_start_m.simd_ge(0.0) & before_end_m.simd_gt(0.0);
                if is_between.all_false() {
                    continue;
                }

                // Keep the points that also lie within the strip's width and heights.
                let heights = if is_ground {
                    &strip.visibility.on_ground
                } else {
                    &strip.visibility.on_objects
                };
                let fraction = past_start_m / (past_start_m + before_end_m);
                let from_middle_m = points.distance_along(from.middle, strip.right).abs();
                let half_width_m =
                    fraction * (to.half_width_m - from.half_width_m) + from.half_width_m;
                let from_edge_m = half_width_m - from_middle_m;
                let is_on_strip = is_between
                    & from_edge_m.simd_ge(0.0)
                    & points.z.simd_ge(heights.min_m)
                    & points.z.simd_le(heights.max_m);
                if is_on_strip.all_false() {
                    continue;
                }

                let along_m = fraction * (to.along_m - from.along_m) + from.along_m;
                match strip.kind {
                    DecalKind::Shadow => is_in_shadow |= is_on_strip,
                    DecalKind::Line {
                        colour,
                        is_dashed: false,
                    } => {
                        fragments.paint(is_on_strip, LINE_DECAL_LAYER, Class::SolidLine, colour);
                    }
                    DecalKind::Line {
                        colour,
                        is_dashed: true,
                    } => {
                        let is_on_dash = is_on_strip & is_dash(along_m);
                        fragments.paint(is_on_dash, LINE_DECAL_LAYER, Class::DashedLine, colour);
                    }
                    DecalKind::Road {
                        has_edge_lines,
                        has_centre_line,
                    } => {
                        fragments.paint(is_on_strip, ASPHALT_LAYER, self.road_class, ASPHALT);
                        let from_edge_line_m = (from_edge_m - EDGE_LINE_INSET_M).abs();
                        let is_on_edge = is_on_strip & from_edge_line_m.simd_lt(LINE_WIDTH_M / 2.0);
                        if has_edge_lines && is_on_edge.any_true() {
                            fragments.paint(
                                is_on_edge,
                                ROAD_MARKING_LAYER,
                                Class::SolidLine,
                                WHITE,
                            );
                        }
                        let is_on_centre = is_on_strip & from_middle_m.simd_lt(LINE_WIDTH_M / 2.0);
                        if has_centre_line && is_on_centre.any_true() {
                            let is_on_dash = is_on_centre & is_dash(along_m);
                            fragments.paint(
                                is_on_dash,
                                ROAD_MARKING_LAYER,
                                Class::DashedLine,
                                WHITE,
                            );
                        }
                    }
                }
            }
        }

        // Shadows come last, since they darken whichever decal is on top.
        if is_in_shadow.any_true() {
            let darkened = fragments.colours * Vec3::splat(SHADOW_BRIGHTNESS);
            fragments.colours.set_masked(is_in_shadow, darkened);
        }
    }
}

/// The decal for a stretch of `road` that is `width_m` wide, or `None` if the road is not drawn.
fn road_decal_kind(road: &Road, width_m: f64, is_in_junction: bool) -> Option<DecalKind> {
    let material = road
        .fields
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case("material"));
    let material_has = |word| material.is_some_and(|(_, name)| name.contains(word));
    let is_hidden = match road.surface {
        // A real map is strewn with decals of cracks and tyre marks, and its drivable roads are
        // invisible guides. The guides are drawn in place of the decals.
        RoadSurface::Surveyed => !road.is_drivable(),
        RoadSurface::Paint | RoadSurface::PaintOverObjects => material_has("invisible"),
        RoadSurface::Mesh { .. } => false,
    };
    if is_hidden {
        return None;
    }

    if material_has("line") && width_m < 2.0 {
        return Some(DecalKind::Line {
            colour: if material_has("yellow") {
                YELLOW
            } else {
                WHITE
            },
            is_dashed: material_has("dash"),
        });
    }
    let has_edge_lines = !is_in_junction && width_m >= 2.5;
    let has_centre_line = has_edge_lines && !road.lanes_at(width_m).is_one_way() && width_m >= 5.0;
    Some(DecalKind::Road {
        has_edge_lines,
        has_centre_line,
    })
}

/// Whether each distance along a dashed line falls on a dash, and not in a gap.
#[inline(always)]
fn is_dash<S: Simd>(along_m: Floats<S>) -> Mask<S> {
    (along_m / DASH_PERIOD_M as f32)
        .fract()
        .simd_lt(DASH_LENGTH_M / DASH_PERIOD_M as f32)
}
