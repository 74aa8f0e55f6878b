//! The faces around one eye.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{DVec2, DVec3, Vec2, Vec3};

use super::class::instance_colour;
use super::daylight::Daylight;
use super::form::{Facet, Finish, Form, matt};
use super::lanes::{Floats, Mask, Triple};
use super::paint::{self, Paint, Spots};
use super::{Class, Snapshot, bodywork, objects, terrain};
use crate::Pose;
use crate::vehicle::Motion;

/// Nothing farther is drawn, whatever a sensor asks for.
const MAX_REACH_M: f64 = 50_000.0;
/// Past this many faces, the objects that are farther away are left out.
const MAX_FACES: usize = 2_000_000;
/// Paint shows on faces that rise by less than 45°.
const PAINTED_UP: f64 = 0.7;

/// A triangle, from the eye along the world's axes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Face {
    pub corners: [DVec3; 3],
    /// Outwards, of any length.
    pub normal: DVec3,
    finish: Finish,
    thing: u32,
}

/// The ground, a road, an object or a vehicle.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Thing<'a> {
    class: Class,
    /// `None` for what shows in its class's colour in an instance image.
    pub instance: Option<[u8; 3]>,
    /// What a class image shows in place of its class.
    pub part_colour: Option<[u8; 3]>,
    pub is_ground: bool,
    /// `None` for what stands still.
    pub motion: Option<&'a Motion>,
}

pub(crate) struct View<'a> {
    pub faces: Vec<Face>,
    pub daylight: Daylight,
    things: Vec<Thing<'a>>,
    paint: Paint,
    eye: DVec3,
    grain_origin: Vec2,
}

impl<'a> View<'a> {
    /// It holds at least all within `reach_m`.
    pub fn new(snapshot: &'a Snapshot, eye: DVec3, reach_m: f64) -> Self {
        let (land, reach_m) = (&*snapshot.land, reach_m.min(MAX_REACH_M));
        let mut view = Self {
            faces: Vec::new(),
            daylight: snapshot.time_of_day.light(),
            things: Vec::new(),
            paint: Paint::new(land, eye, reach_m),
            eye,
            grain_origin: eye
                .truncate()
                .rem_euclid(DVec2::splat(paint::GRAIN_PERIOD_M))
                .as_vec2(),
        };
        view.add_vehicles(snapshot, reach_m);
        // Of two faces in one plane the earlier shows, so a slab that lies on the ground comes
        // first.
        view.add_roads(snapshot, reach_m);
        view.add_objects(snapshot, reach_m);
        view.things.push(Thing {
            is_ground: true,
            ..Thing::fixed(land.ground_class, None)
        });
        let finish = Finish::Matt(paint::ground_colour(land.ground_class));
        terrain::ground(&land.ground, eye, reach_m, |corners| {
            view.add_face(corners.map(|corner| corner - eye), finish)
        });
        view
    }

    fn add_vehicles(&mut self, snapshot: &'a Snapshot, reach_m: f64) {
        for figure in &snapshot.figures {
            let (spec, pose) = (&*figure.spec, figure.motion.pose);
            let size_m = DVec3::new(spec.width_m, spec.length_m, spec.height_m);
            if pose.position.distance(self.eye) < reach_m + size_m.length() {
                let thing = Thing::fixed(bodywork::class(spec), Some(figure.id.0));
                for facets in bodywork::form(spec, &figure.livery)
                    .facets
                    .chunk_by(|one, next| one.part == next.part)
                {
                    let part_colour = figure
                        .livery
                        .shows_parts
                        .then(|| bodywork::part_colour(facets[0].part));
                    self.add(
                        Thing {
                            motion: Some(&figure.motion),
                            part_colour,
                            ..thing
                        },
                        pose,
                        facets,
                    );
                }
                self.paint
                    .add_shade(pose.position, pose.heading(), size_m.truncate());
            }
        }
    }

    fn add_roads(&mut self, snapshot: &Snapshot, reach_m: f64) {
        let (land, mut decks) = (&*snapshot.land, Form::default());
        for road in land.map().roads() {
            let mut along_m = 0.0;
            for ends in (0..road.sections.len())
                .filter_map(|index| Some([index, road.after(index, false)?]))
            {
                let [from, to] = ends.map(|end| road.sections[end]);
                let length_m = from.middle.distance(to.middle);
                let away_m = from.middle.distance(self.eye.truncate())
                    - length_m
                    - from.width_m.max(to.width_m);
                if away_m < reach_m.min(self.paint.reach_m()) {
                    let middle = from.middle.midpoint(to.middle);
                    let is_in_junction =
                        road.is_drivable() && land.graph().is_in_junction(middle, -length_m / 2.0);
                    self.paint.add_road(road, ends, along_m, is_in_junction);
                    if let Some([start, end]) = terrain::deck(land, road, ends) {
                        decks.solid(&start, &end, matt(0.6, 0.6, 0.58), matt(0.6, 0.6, 0.58));
                    }
                }
                along_m += length_m;
            }
        }
        self.add(
            Thing::fixed(land.road_class, None),
            Pose::at(DVec3::ZERO),
            &decks.facets,
        );
    }

    fn add_objects(&mut self, snapshot: &Snapshot, reach_m: f64) {
        /// From the middle of a lane to its traffic light.
        const KERB_M: f64 = 3.5;
        let (land, eye) = (&*snapshot.land, self.eye.truncate());
        let near = land
            .signals
            .all
            .iter()
            .zip(1..)
            .filter(|(signal, _)| signal.place.distance(eye) < reach_m + KERB_M);
        for (signal, number) in near {
            let place = signal.place - signal.heading.perp() * KERB_M;
            let pose = Pose::facing(place.extend(land.ground.height_m(place)), signal.heading);
            let form = objects::traffic_light(land.signals.light(signal, snapshot.level_time_s));
            self.add(
                Thing::fixed(Class::TrafficSignals, Some(number)),
                pose,
                &form.facets,
            );
        }
        let shaped = land.objects().filter_map(|(id, object)| {
            let away_m =
                object.pose.position.truncate().distance(eye) - objects::reach_m(object.shape?);
            (away_m < reach_m).then_some((away_m, id, object, object.shape?))
        });
        let mut shaped: Vec<_> = shaped.collect();
        shaped.sort_by(|one, other| one.0.total_cmp(&other.0));
        for (_, id, object, shape) in shaped {
            if self.faces.len() < MAX_FACES {
                let class = objects::class(object);
                let form = objects::form(id, shape, class, object.is_roadside);
                self.add(
                    Thing::fixed(class, Some(id)),
                    land.pose_of(object),
                    &form.facets,
                );
            }
        }
    }

    fn add(&mut self, thing: Thing<'a>, pose: Pose, facets: &[Facet]) {
        self.things.push(thing);
        let (turn, offset) = (
            glam::DMat3::from_quat(pose.rotation),
            pose.position - self.eye,
        );
        for Facet {
            corners, finish, ..
        } in facets
        {
            self.add_face(corners.map(|corner| turn * corner + offset), *finish);
        }
    }

    fn add_face(&mut self, corners @ [a, b, c]: [DVec3; 3], finish: Finish) {
        let normal = (b - a).cross(c - a);
        // Nothing is seen from behind.
        if normal.dot(a) < 0.0 {
            self.faces.push(Face {
                corners,
                normal,
                finish,
                thing: self.things.len() as u32 - 1,
            });
        }
    }

    pub fn surfaces(&self) -> Surfaces<'_> {
        Surfaces {
            view: self,
            last: None,
        }
    }

    fn surface(&self, face: usize) -> Surface<'a> {
        let Face {
            normal,
            finish,
            thing,
            ..
        } = self.faces[face];
        let (thing, normal) = (self.things[thing as usize], normal.normalize());
        let (colour, light) = match finish {
            Finish::Matt(colour) => (colour, self.daylight.on(normal.as_vec3())),
            Finish::Glowing(colour) => (colour, Vec3::ONE),
        };
        let is_painted = thing.is_ground || (thing.motion.is_none() && normal.z > PAINTED_UP);
        Surface {
            thing,
            normal: normal.as_vec3(),
            light,
            colour,
            is_painted,
        }
    }

    /// The classes and the unlit colours at points of a surface, given from the eye. Only the lanes
    /// of `mask` count.
    #[inline(always)]
    pub(super) fn spots<S: Simd>(
        &self,
        surface: &Surface,
        points: Triple<S>,
        mask: Mask<S>,
    ) -> Spots<S> {
        let mut spots = Spots::bare(mask.token(), surface.thing.class, surface.colour);
        if surface.is_painted {
            self.paint
                .apply(points, mask, surface.thing.is_ground, &mut spots);
        }
        spots
    }

    /// The colour of the class at one such point.
    pub fn class_colour(&self, surface: &Surface, point: Vec3) -> [u8; 3] {
        let pixel = dispatch!(Level::new(), simd => {
            self.spots(surface, Triple::splat(simd, point), Mask::splat(simd, true)).classes[0]
        });
        let [red, green, blue, _] = pixel.to_le_bytes();
        [red, green, blue]
    }

    /// How much brighter the texture makes points that are seen from `distances_m`.
    #[inline(always)]
    pub(super) fn grain<S: Simd>(
        &self,
        surface: &Surface,
        points: Triple<S>,
        distances_m: Floats<S>,
    ) -> Floats<S> {
        match surface.is_painted {
            true => paint::grain(points + self.grain_origin.extend(0.0), distances_m),
            false => Floats::splat(distances_m.simd, 1.0),
        }
    }
}

impl Thing<'_> {
    fn fixed(class: Class, id: Option<u32>) -> Self {
        Self {
            class,
            instance: id.map(instance_colour),
            part_colour: None,
            is_ground: false,
            motion: None,
        }
    }
}

/// Keeps the last surface, since the next ray mostly meets the same face.
pub(crate) struct Surfaces<'a> {
    view: &'a View<'a>,
    last: Option<(usize, Surface<'a>)>,
}

impl<'a> Surfaces<'a> {
    #[inline]
    pub fn of(&mut self, face: usize) -> &Surface<'a> {
        self.last.take_if(|(last, _)| *last != face);
        &self
            .last
            .get_or_insert_with(|| (face, self.view.surface(face)))
            .1
    }
}

/// What all points of a face have in common.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Surface<'a> {
    pub thing: Thing<'a>,
    /// Of unit length.
    pub normal: Vec3,
    pub light: Vec3,
    colour: Vec3,
    is_painted: bool,
}
