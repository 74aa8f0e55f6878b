//! What lies flat on the ground: its texture, roads with their markings, and the shade under
//! vehicles.
//!
//! All of it is looked up by place, so it follows any surface exactly. Places are relative to the
//! eye.

use fearless_simd::prelude::*;
use glam::{DVec2, DVec3, Vec2, Vec3};

use super::Class;
use super::lanes::{self, Floats, Groups, Integers, Mask, Triple};
use crate::Land;
use crate::roads::{Road, Surface};

/// Paint is not drawn farther away.
const REACH_M: f64 = 4000.0;
/// A side of the grid that finds the strips at a place.
const CELLS: u32 = 128;
const MIDDLE: f32 = CELLS as f32 / 2.0;
/// Of more strips on one cell, the later ones are not drawn.
const MAX_STRIPS_PER_CELL: usize = 256;
/// A road with heights of its own shows on what lies this near to them.
const HEIGHT_REACH_M: f32 = 1.5;
const ASPHALT: Vec3 = Vec3::new(0.27, 0.27, 0.29);
const WHITE: Vec3 = Vec3::splat(0.93);
const LINE_M: f32 = 0.15;
/// From the edge of a road to the middle of its edge line.
const VERGE_M: f32 = 0.25;
const DASH_M: f32 = 3.0;
const DASH_PERIOD_M: f64 = 9.0;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Coat {
    Road {
        has_edge_lines: bool,
        has_centre_line: bool,
    },
    Line {
        colour: Vec3,
        is_dashed: bool,
    },
    Shade,
}

#[derive(Debug, Clone, Copy)]
struct End {
    middle: Vec2,
    /// The strip ends square to this, where the next begins.
    tangent: Vec2,
    half_width_m: f32,
    along_m: f32,
}

#[derive(Debug, Clone, Copy)]
struct Strip {
    ends: [End; 2],
    right: Vec2,
    coat: Coat,
    /// The heights between which it shows on the ground, and those on anything else.
    shows_m: [[f32; 2]; 2],
}

/// What is seen at the point of each lane.
pub(super) struct Spots<S: Simd> {
    /// As pixels.
    pub classes: Integers<S>,
    pub colours: Triple<S>,
    /// Paint covers only that of a lower rank.
    ranks: Integers<S>,
}

impl<S: Simd> Spots<S> {
    #[inline(always)]
    pub fn bare(simd: S, class: Class, colour: Vec3) -> Self {
        let (classes, colours) = (
            lanes::pixels(simd, class.colour()),
            Triple::splat(simd, colour),
        );
        Self {
            classes,
            colours,
            ranks: Integers::splat(simd, 0),
        }
    }

    #[inline(always)]
    fn cover(&mut self, mask: Mask<S>, rank: i32, class: Class, colour: Vec3) {
        let (wins, own) = (
            mask & self.ranks.simd_lt(rank),
            Self::bare(mask.token(), class, colour),
        );
        self.ranks = wins.select(own.ranks + rank, self.ranks);
        self.classes = wins.select(own.classes, self.classes);
        self.colours.replace(wins, own.colours);
    }
}

pub(super) struct Paint {
    eye: DVec3,
    reach_m: f32,
    road_class: Class,
    strips: Vec<Strip>,
    /// For each cell, its first link. Each link holds a strip and the next link.
    firsts: Vec<u32>,
    links: Vec<[u32; 2]>,
    counts: Vec<u16>,
}

const NO_LINK: u32 = u32::MAX;
const NOWHERE: [f32; 2] = [f32::MAX, f32::MIN];
const ANYWHERE: [f32; 2] = [f32::MIN, f32::MAX];

impl Paint {
    pub fn new(land: &Land, eye: DVec3, reach_m: f64) -> Self {
        let (cells, reach_m) = (
            (CELLS * CELLS) as usize,
            reach_m.clamp(50.0, REACH_M) as f32,
        );
        let (strips, links) = Default::default();
        let (firsts, counts) = (vec![NO_LINK; cells], vec![0; cells]);
        Self {
            eye,
            reach_m,
            road_class: land.road_class,
            strips,
            firsts,
            links,
            counts,
        }
    }

    /// The stretch from a section to the next, which begins `along_m` from the start of its road.
    pub fn add_road(&mut self, road: &Road, ends: [usize; 2], along_m: f64, is_in_junction: bool) {
        let [from, to] = ends.map(|end| road.sections[end]);
        let material = road
            .fields
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case("material"));
        let is = |word| material.is_some_and(|(_, name)| name.contains(word));
        let coat = match road.surface {
            // A real map is strewn with decals of cracks and tyre marks, and its roads are
            // invisible guides.
            Surface::Surveyed if !road.is_drivable() => return,
            Surface::Paint | Surface::PaintOverObjects if is("invisible") => return,
            _ if is("line") && from.width_m < 2.0 => Coat::Line {
                colour: if is("yellow") {
                    Vec3::new(0.95, 0.78, 0.1)
                } else {
                    WHITE
                },
                is_dashed: is("dash"),
            },
            _ => {
                let has_edge_lines = !is_in_junction && from.width_m >= 2.5;
                Coat::Road {
                    has_edge_lines,
                    has_centre_line: has_edge_lines
                        && !road.lanes_at(from.width_m).is_one_way()
                        && from.width_m >= 5.0,
                }
            }
        };
        let [low_m, high_m] = [
            from.height_m.min(to.height_m),
            from.height_m.max(to.height_m),
        ]
        .map(|z| z - self.eye.z);
        let reach_m = HEIGHT_REACH_M + (from.cross_slope.abs() * from.width_m / 2.0) as f32;
        let own_m = [low_m as f32 - reach_m, high_m as f32 + reach_m];
        let shows_m = match road.surface {
            Surface::Paint => [ANYWHERE, NOWHERE],
            Surface::PaintOverObjects => [ANYWHERE, [f32::MIN, own_m[1]]],
            Surface::Surveyed => [own_m, own_m],
            Surface::Mesh { .. } => [NOWHERE, own_m],
        };
        let start_m = along_m % DASH_PERIOD_M;
        let ends = [
            (ends[0], start_m),
            (ends[1], start_m + from.middle.distance(to.middle)),
        ];
        let ends = ends.map(|(index, along_m)| {
            let section = road.sections[index];
            End {
                along_m: along_m as f32,
                ..self.end(section.middle, road.tangent(index), section.width_m)
            }
        });
        self.add(ends, coat, shows_m);
    }

    /// Darkens what lies under a box that stands on `foot`.
    pub fn add_shade(&mut self, foot: DVec3, heading: DVec2, size_m: DVec2) {
        let ends = [-0.5, 0.5].map(|end| {
            self.end(
                foot.truncate() + heading * end * size_m.y,
                heading,
                1.1 * size_m.x,
            )
        });
        let under_m = [-3.0, 0.5].map(|offset_m| (foot.z - self.eye.z + offset_m) as f32);
        self.add(ends, Coat::Shade, [under_m; 2]);
    }

    fn end(&self, middle: DVec2, tangent: DVec2, width_m: f64) -> End {
        let middle = (middle - self.eye.truncate()).as_vec2();
        End {
            middle,
            tangent: tangent.as_vec2(),
            half_width_m: width_m as f32 / 2.0,
            along_m: 0.0,
        }
    }

    fn add(&mut self, ends: [End; 2], coat: Coat, shows_m: [[f32; 2]; 2]) {
        let [from, to] = ends;
        // A mitred corner reaches beyond half the width.
        let spread = |end: End| end.tangent.perp().abs() * end.half_width_m * 1.5;
        let least = (from.middle - spread(from)).min(to.middle - spread(to));
        let most = (from.middle + spread(from)).max(to.middle + spread(to));
        let [west, east, south, north] =
            [least.x, most.x, least.y, most.y].map(|offset_m| self.grid_line(offset_m));
        for cell in
            (south..=north).flat_map(|y| (west..=east).map(move |x| (y * CELLS + x) as usize))
        {
            if usize::from(self.counts[cell]) < MAX_STRIPS_PER_CELL {
                self.counts[cell] += 1;
                let next = std::mem::replace(&mut self.firsts[cell], self.links.len() as u32);
                self.links.push([self.strips.len() as u32, next]);
            }
        }
        self.strips.push(Strip {
            ends,
            right: -(to.middle - from.middle).normalize_or_zero().perp(),
            coat,
            shows_m,
        });
    }

    pub fn reach_m(&self) -> f64 {
        self.reach_m.into()
    }

    /// The column or the row of a cell. Cells grow with their distance, as what a pixel covers
    /// does.
    fn grid_line(&self, offset_m: f32) -> u32 {
        let away = (offset_m.abs() * (MIDDLE * MIDDLE / self.reach_m))
            .sqrt()
            .min(MIDDLE - 0.5);
        (away.copysign(offset_m) + MIDDLE) as u32
    }

    /// The same for each lane.
    #[inline(always)]
    fn grid_lines<S: Simd>(&self, offsets_m: Floats<S>) -> Integers<S> {
        let away = (offsets_m.abs() * (MIDDLE * MIDDLE / self.reach_m))
            .sqrt()
            .min(MIDDLE - 0.5);
        (away.copysign(offsets_m) + MIDDLE).to_int()
    }

    /// Paints those points of an upward face that are in `mask`.
    #[inline(always)]
    pub fn apply<S: Simd>(
        &self,
        points: Triple<S>,
        mask: Mask<S>,
        is_ground: bool,
        spots: &mut Spots<S>,
    ) {
        let mut shaded = Mask::splat(mask.token(), false);
        for (cell, mask) in Groups::new(
            self.grid_lines(points.0) + (self.grid_lines(points.1) << CELLS.ilog2()),
            mask,
        ) {
            let mut link = self.firsts.get(cell as usize).copied().unwrap_or(NO_LINK);
            while let Some(&[strip, next]) = self.links.get(link as usize) {
                link = next;
                let Strip {
                    ends: [from, to],
                    right,
                    coat,
                    shows_m,
                } = &self.strips[strip as usize];
                let (past_m, short_m) = (
                    points.along(from.middle, from.tangent),
                    points.along(to.middle, -to.tangent),
                );
                let is_beside = mask & past_m.simd_ge(0.0) & short_m.simd_gt(0.0);
                if is_beside.all_false() {
                    continue;
                }
                let [low_m, high_m] = shows_m[usize::from(!is_ground)];
                let (share, aside_m) = (
                    past_m / (past_m + short_m),
                    points.along(from.middle, *right).abs(),
                );
                let inside_m =
                    share * (to.half_width_m - from.half_width_m) + from.half_width_m - aside_m;
                let is_on = is_beside
                    & inside_m.simd_ge(0.0)
                    & points.2.simd_ge(low_m)
                    & points.2.simd_le(high_m);
                let along_m = share * (to.along_m - from.along_m) + from.along_m;
                match *coat {
                    _ if is_on.all_false() => {}
                    Coat::Shade => shaded |= is_on,
                    Coat::Line {
                        is_dashed: false,
                        colour,
                    } => spots.cover(is_on, 3, Class::SolidLine, colour),
                    Coat::Line { colour, .. } => {
                        spots.cover(is_on & is_dash(along_m), 3, Class::DashedLine, colour)
                    }
                    Coat::Road {
                        has_edge_lines,
                        has_centre_line,
                    } => {
                        spots.cover(is_on, 1, self.road_class, ASPHALT);
                        let is_on_edge = is_on & (inside_m - VERGE_M).abs().simd_lt(LINE_M / 2.0);
                        if has_edge_lines && is_on_edge.any_true() {
                            spots.cover(is_on_edge, 2, Class::SolidLine, WHITE);
                        }
                        let is_on_centre = is_on & aside_m.simd_lt(LINE_M / 2.0);
                        if has_centre_line && is_on_centre.any_true() {
                            spots.cover(
                                is_on_centre & is_dash(along_m),
                                2,
                                Class::DashedLine,
                                WHITE,
                            );
                        }
                    }
                }
            }
        }
        if shaded.any_true() {
            spots
                .colours
                .replace(shaded, spots.colours * Vec3::splat(0.45));
        }
    }
}

#[inline(always)]
fn is_dash<S: Simd>(along_m: Floats<S>) -> Mask<S> {
    (along_m / DASH_PERIOD_M as f32)
        .fract()
        .simd_lt(DASH_M / DASH_PERIOD_M as f32)
}

/// The colour of bare ground.
pub(super) fn ground_colour(class: Class) -> Vec3 {
    match class {
        Class::Grass | Class::Nature => Vec3::new(0.33, 0.5, 0.22),
        Class::Sand => Vec3::new(0.8, 0.7, 0.5),
        Class::Mud => Vec3::new(0.45, 0.34, 0.22),
        Class::Water => Vec3::new(0.15, 0.35, 0.55),
        _ => Vec3::new(0.52, 0.52, 0.5),
    }
}

/// The texture repeats at this distance.
pub(super) const GRAIN_PERIOD_M: f64 = 512.0;

/// Factors near 1 that are fixed to the ground.
#[inline(always)]
pub(super) fn grain<S: Simd>(places: Triple<S>, distances_m: Floats<S>) -> Floats<S> {
    1.0 + 0.05 * specks(places, distances_m, 16.0, 20.0)
        + 0.035 * specks(places, distances_m, 1.0, 120.0)
}

/// From -1 to 1. They fade out before they get smaller than a pixel.
#[inline(always)]
fn specks<S: Simd>(
    places: Triple<S>,
    distances_m: Floats<S>,
    per_m: f32,
    fades_m: f32,
) -> Floats<S> {
    let last = (GRAIN_PERIOD_M as f32 * per_m) as i32 - 1;
    // Moved to where truncating is rounding down.
    let Triple(x, y, _) = (places + Vec3::splat(GRAIN_PERIOD_M as f32)) * Vec3::splat(per_m);
    let (x, y) = (
        x.to_int::<Integers<S>>() & last,
        y.to_int::<Integers<S>>() & last,
    );
    let hash = ((x * 0x2545_f491) ^ (y * 0x6c8e_9cf5)) * 0x5bd1_e995;
    (hash >> 16).to_float::<Floats<S>>()
        * (1.0 / 32768.0)
        * (1.0 - distances_m * fades_m.recip()).max(0.0)
}
