//! What lies flat on the ground: its texture, roads with their markings, and the shade under vehicles.
//!
//! All of it is looked up by place, so it follows any surface exactly. Places are relative to the eye.

use glam::{DVec2, DVec3, UVec2, Vec2, Vec3};

use super::Class;
use crate::Land;
use crate::roads::{Road, Surface};

/// Paint is not drawn farther away.
const REACH_M: f64 = 4000.0;
/// A side of the grid that finds the strips at a place.
const CELLS: u32 = 128;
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
    Road { has_edge_lines: bool, has_centre_line: bool },
    Line { colour: Vec3, is_dashed: bool },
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

/// What is seen at a point.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Spot {
    pub class: Class,
    pub colour: Vec3,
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
        let (cells, reach_m) = ((CELLS * CELLS) as usize, reach_m.clamp(50.0, REACH_M) as f32);
        let (strips, links) = Default::default();
        let (firsts, counts) = (vec![NO_LINK; cells], vec![0; cells]);
        Self { eye, reach_m, road_class: land.road_class, strips, firsts, links, counts }
    }

    /// The stretch from a section to the next, which begins `along_m` from the start of its road.
    pub fn add_road(&mut self, road: &Road, ends: [usize; 2], along_m: f64, is_in_junction: bool) {
        let [from, to] = ends.map(|end| road.sections[end]);
        let material = road.fields.iter().find(|(key, _)| key.eq_ignore_ascii_case("material"));
        let is = |word| material.is_some_and(|(_, name)| name.contains(word));
        let coat = match road.surface {
            // A real map is strewn with decals of cracks and tyre marks, and its roads are invisible guides.
            Surface::Surveyed if !road.is_drivable() => return,
            Surface::Paint | Surface::PaintOverObjects if is("invisible") => return,
            _ if is("line") && from.width_m < 2.0 => Coat::Line {
                colour: if is("yellow") { Vec3::new(0.95, 0.78, 0.1) } else { WHITE },
                is_dashed: is("dash"),
            },
            _ => {
                let has_edge_lines = !is_in_junction && from.width_m >= 2.5;
                Coat::Road {
                    has_edge_lines,
                    has_centre_line: has_edge_lines && !road.is_one_way && from.width_m >= 5.0,
                }
            }
        };
        let [low_m, high_m] = [from.height_m.min(to.height_m), from.height_m.max(to.height_m)].map(|z| z - self.eye.z);
        let own_m = [low_m as f32 - HEIGHT_REACH_M, high_m as f32 + HEIGHT_REACH_M];
        let shows_m = match road.surface {
            Surface::Paint => [ANYWHERE, NOWHERE],
            Surface::PaintOverObjects => [ANYWHERE, [f32::MIN, own_m[1]]],
            Surface::Surveyed => [own_m, own_m],
            Surface::Mesh { .. } => [NOWHERE, own_m],
        };
        let start_m = along_m % DASH_PERIOD_M;
        let ends = [(ends[0], start_m), (ends[1], start_m + from.middle.distance(to.middle))];
        let ends = ends.map(|(index, along_m)| {
            let section = road.sections[index];
            End { along_m: along_m as f32, ..self.end(section.middle, road.tangent(index), section.width_m) }
        });
        self.add(ends, coat, shows_m);
    }

    /// Darkens what lies under a box that stands on `foot`.
    pub fn add_shade(&mut self, foot: DVec3, heading: DVec2, size_m: DVec2) {
        let ends = [-0.5, 0.5].map(|end| self.end(foot.truncate() + heading * end * size_m.y, heading, 1.1 * size_m.x));
        let under_m = [-3.0, 0.5].map(|offset_m| (foot.z - self.eye.z + offset_m) as f32);
        self.add(ends, Coat::Shade, [under_m; 2]);
    }

    fn end(&self, middle: DVec2, tangent: DVec2, width_m: f64) -> End {
        let middle = (middle - self.eye.truncate()).as_vec2();
        End { middle, tangent: tangent.as_vec2(), half_width_m: width_m as f32 / 2.0, along_m: 0.0 }
    }

    fn add(&mut self, ends: [End; 2], coat: Coat, shows_m: [[f32; 2]; 2]) {
        let [from, to] = ends;
        // A mitred corner reaches beyond half the width.
        let spread = |end: End| end.tangent.perp().abs() * end.half_width_m * 1.5;
        let least = self.cell((from.middle - spread(from)).min(to.middle - spread(to)));
        let most = self.cell((from.middle + spread(from)).max(to.middle + spread(to)));
        for cell in (least.y..=most.y).flat_map(|y| (least.x..=most.x).map(move |x| (y * CELLS + x) as usize)) {
            if usize::from(self.counts[cell]) < MAX_STRIPS_PER_CELL {
                self.counts[cell] += 1;
                let next = std::mem::replace(&mut self.firsts[cell], self.links.len() as u32);
                self.links.push([self.strips.len() as u32, next]);
            }
        }
        self.strips.push(Strip { ends, right: -(to.middle - from.middle).normalize_or_zero().perp(), coat, shows_m });
    }

    pub fn reach_m(&self) -> f64 {
        self.reach_m.into()
    }

    fn cell(&self, place: Vec2) -> UVec2 {
        ((place + self.reach_m) * (CELLS as f32 / 2.0 / self.reach_m)).as_uvec2().min(UVec2::splat(CELLS - 1))
    }

    /// What shows at a point of an upward face, which without paint would be `bare`.
    pub fn at(&self, point: Vec3, is_ground: bool, bare: Spot) -> Spot {
        let (place, mut spot, mut rank, mut is_shaded) = (point.truncate(), bare, 0, false);
        let mut link = self.firsts[self.cell(place).dot(UVec2::new(1, CELLS)) as usize];
        while let Some(&[strip, next]) = self.links.get(link as usize) {
            link = next;
            let Strip { ends: [from, to], right, coat, shows_m } = &self.strips[strip as usize];
            let (past_m, short_m) = ((place - from.middle).dot(from.tangent), -(place - to.middle).dot(to.tangent));
            let [low_m, high_m] = shows_m[usize::from(!is_ground)];
            if past_m < 0.0 || short_m <= 0.0 || point.z < low_m || point.z > high_m {
                continue;
            }
            let (share, aside_m) = (past_m / (past_m + short_m), (place - from.middle).dot(*right).abs());
            let inside_m = from.half_width_m + (to.half_width_m - from.half_width_m) * share - aside_m;
            if inside_m < 0.0 {
                continue;
            }
            let is_on_dash = || (from.along_m + (to.along_m - from.along_m) * share) % (DASH_PERIOD_M as f32) < DASH_M;
            let (own_rank, class, colour) = match *coat {
                Coat::Shade => {
                    is_shaded = true;
                    continue;
                }
                Coat::Line { is_dashed: false, colour } => (3, Class::SolidLine, colour),
                Coat::Line { colour, .. } if is_on_dash() => (3, Class::DashedLine, colour),
                Coat::Line { .. } => continue,
                Coat::Road { has_edge_lines: true, .. } if (inside_m - VERGE_M).abs() < LINE_M / 2.0 => {
                    (2, Class::SolidLine, WHITE)
                }
                Coat::Road { has_centre_line: true, .. } if aside_m < LINE_M / 2.0 && is_on_dash() => {
                    (2, Class::DashedLine, WHITE)
                }
                Coat::Road { .. } => (1, self.road_class, ASPHALT),
            };
            if own_rank > rank {
                (spot, rank) = (Spot { class, colour }, own_rank);
            }
        }
        Spot { colour: spot.colour * if is_shaded { 0.45 } else { 1.0 }, ..spot }
    }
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

/// A factor near 1 that is fixed to the ground. Each size of speck fades out before it gets smaller than a pixel.
pub(super) fn grain(place: Vec2, distance_m: f32) -> f32 {
    let speck = |per_m: f32, fades_m: f32| {
        let last = (GRAIN_PERIOD_M as f32 * per_m) as i32 - 1;
        // Moved to where truncating is rounding down.
        let cell = ((place + GRAIN_PERIOD_M as f32) * per_m).as_ivec2() & last;
        let hash = (cell.x.wrapping_mul(0x2545_f491) ^ cell.y.wrapping_mul(0x6c8e_9cf5)).wrapping_mul(0x5bd1_e995);
        (hash >> 16) as f32 / 32768.0 * (1.0 - distance_m / fades_m).max(0.0)
    };
    1.0 + 0.05 * speck(16.0, 20.0) + 0.035 * speck(1.0, 120.0)
}
