//! The faces and the decals around one sensor.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{DMat3, DVec2, DVec3, Vec2, Vec3};

use super::daylight::Daylight;
use super::decals::{Decals, Fragments};
use super::mesh::{Material, Triangle, TriangleMesh, matt};
use super::simd::{Floats, Mask, Vec3x16};
use super::{WorldSnapshot, bodywork, ground_texture, objects, terrain};
use crate::scene::instance_colour;
use crate::vehicle::Motion;
use crate::{Class, Pose};

/// Nothing farther away than this is drawn, whatever a sensor asks for.
const MAX_RANGE_M: f64 = 50_000.0;
/// Once a view has this many faces, the remaining objects, which are the farthest, are left out.
const MAX_FACES: usize = 2_000_000;
/// Decals show on a face if the Z of its unit normal exceeds this, which is a slope of 45°.
const MIN_DECAL_NORMAL_Z: f64 = 0.7;
/// The material of bridges and of other roads that have a thickness.
const CONCRETE: Material = matt(0.6, 0.6, 0.58);

/// A triangle that faces the sensor.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Face {
    /// The corners, as offsets from the sensor in world axes.
    pub corners: [DVec3; 3],
    /// The outward normal, which may have any length.
    pub normal: DVec3,
    material: Material,
    /// The index of the face's [`Instance`] in its view.
    instance: u32,
}

/// The owner of some faces: the ground, the roads, an object, or a part of a vehicle.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Instance<'a> {
    class: Class,
    /// The colour in an instance image. Without one, the colour of the class is shown.
    pub instance_colour: Option<[u8; 3]>,
    /// The colour that a class image shows in place of that of the class.
    pub part_colour: Option<[u8; 3]>,
    pub is_ground: bool,
    /// The motion of a vehicle, or `None` for anything else.
    pub motion: Option<&'a Motion>,
}

impl Instance<'_> {
    /// Creates an instance that stands still. With an `id`, it has its own colour in an instance
    /// image.
    fn new(class: Class, id: Option<u32>) -> Self {
        Self {
            class,
            instance_colour: id.map(instance_colour),
            part_colour: None,
            is_ground: false,
            motion: None,
        }
    }
}

/// The properties that all points of a face have in common.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FaceShading<'a> {
    pub instance: Instance<'a>,
    /// The outward unit normal.
    pub normal: Vec3,
    /// The light that falls on the face.
    pub light: Vec3,
    /// The unlit colour of the face's material.
    colour: Vec3,
    /// Whether decals and the ground's texture show on the face.
    has_decals: bool,
}

/// Everything that can be seen from one position.
pub(crate) struct View<'a> {
    pub faces: Vec<Face>,
    pub daylight: Daylight,
    instances: Vec<Instance<'a>>,
    decals: Decals,
    sensor_position: DVec3,
    /// The sensor's position within one period of the ground's texture.
    texture_offset: Vec2,
}

impl<'a> View<'a> {
    /// Collects at least everything that lies within `range_m` of the sensor.
    pub fn new(snapshot: &'a WorldSnapshot, sensor_position: DVec3, range_m: f64) -> Self {
        let scene = &*snapshot.scene;
        let range_m = range_m.min(MAX_RANGE_M);
        let texture_period = DVec2::splat(ground_texture::PERIOD_M);
        let mut view = Self {
            faces: Vec::new(),
            daylight: Daylight::at(&snapshot.time_of_day),
            instances: Vec::new(),
            decals: Decals::new(scene, sensor_position, range_m),
            sensor_position,
            texture_offset: sensor_position
                .truncate()
                .rem_euclid(texture_period)
                .as_vec2(),
        };
        // Where two faces share a plane, the earlier shows. The ground therefore comes last, after
        // any slab that lies on it.
        view.add_vehicles(snapshot, range_m);
        view.add_roads(snapshot, range_m);
        view.add_traffic_lights(snapshot, range_m);
        view.add_objects(snapshot, range_m);
        view.add_ground(snapshot, range_m);
        view
    }

    fn add_vehicles(&mut self, snapshot: &'a WorldSnapshot, range_m: f64) {
        for vehicle in &snapshot.vehicles {
            let spec = &*vehicle.spec;
            let pose = vehicle.motion.pose;
            let size_m = DVec3::new(spec.width_m, spec.length_m, spec.height_m);
            let is_in_range =
                pose.position.distance(self.sensor_position) < range_m + size_m.length();
            if !is_in_range {
                continue;
            }

            let mut instance = Instance::new(bodywork::class(spec), Some(vehicle.id.0));
            instance.motion = Some(&vehicle.motion);
            // Each part is an instance of its own, since it may have its own colour.
            let mesh = bodywork::mesh(spec, &vehicle.appearance);
            for triangles in mesh.triangles.chunk_by(|a, b| a.part == b.part) {
                if vehicle.appearance.shows_parts {
                    instance.part_colour = Some(bodywork::part_colour(triangles[0].part));
                }
                self.add_instance(instance, pose, triangles);
            }
            self.decals
                .add_shadow(pose.position, pose.heading(), size_m.truncate());
        }
    }

    /// Adds a decal for each stretch of road, and a slab for each one that is not on the ground.
    fn add_roads(&mut self, snapshot: &WorldSnapshot, range_m: f64) {
        let scene = &*snapshot.scene;
        let range_m = range_m.min(self.decals.range_m());
        let mut slabs = TriangleMesh::default();
        for road in scene.road_map().roads() {
            let mut along_m = 0.0;
            for index in 0..road.sections.len() {
                let Some(next) = road.next_section_index(index, false) else {
                    continue;
                };
                let from = road.sections[index];
                let to = road.sections[next];
                let length_m = from.middle.distance(to.middle);
                let min_distance_m = from.middle.distance(self.sensor_position.truncate())
                    - length_m
                    - from.width_m.max(to.width_m);
                if min_distance_m < range_m {
                    let middle = from.middle.midpoint(to.middle);
                    let is_in_junction =
                        road.is_drivable() && scene.graph().is_in_junction(middle, -length_m / 2.0);
                    self.decals
                        .add_road(road, [index, next], along_m, is_in_junction);
                    if let Some([start, end]) = terrain::road_slab(scene, road, [index, next]) {
                        slabs.add_prism(&start, &end, CONCRETE);
                    }
                }
                along_m += length_m;
            }
        }
        let instance = Instance::new(scene.road_class, None);
        self.add_instance(instance, Pose::at(DVec3::ZERO), &slabs.triangles);
    }

    fn add_traffic_lights(&mut self, snapshot: &WorldSnapshot, range_m: f64) {
        /// The distance from the middle of a lane to its traffic light, which stands to the right.
        const SIDE_OFFSET_M: f64 = 3.5;
        let scene = &*snapshot.scene;
        for (signal, id) in scene.signals.all.iter().zip(1..) {
            if signal.position.distance(self.sensor_position.truncate()) < range_m + SIDE_OFFSET_M {
                let point = signal.position - signal.heading.perp() * SIDE_OFFSET_M;
                let pose = Pose::facing(point.extend(scene.ground.height_m(point)), signal.heading);
                let lit = scene.signals.colour_at(signal, snapshot.level_time_s);
                let mesh = objects::traffic_light_mesh(lit);
                let instance = Instance::new(Class::TrafficSignals, Some(id));
                self.add_instance(instance, pose, &mesh.triangles);
            }
        }
    }

    /// Adds the objects that are in range, nearest first, until the view has [`MAX_FACES`].
    fn add_objects(&mut self, snapshot: &WorldSnapshot, range_m: f64) {
        let scene = &*snapshot.scene;
        let mut in_range = Vec::new();
        for (id, object) in scene.objects() {
            let Some(shape) = object.shape else {
                continue;
            };
            let distance_m = object
                .pose
                .position
                .truncate()
                .distance(self.sensor_position.truncate());
            let min_distance_m = distance_m - objects::bounding_radius_m(shape);
            if min_distance_m < range_m {
                in_range.push((min_distance_m, id, object, shape));
            }
        }
        in_range.sort_by(|(a_m, ..), (b_m, ..)| a_m.total_cmp(b_m));

        for (_, id, object, shape) in in_range {
            if self.faces.len() >= MAX_FACES {
                break;
            }
            let class = objects::class(object);
            let mesh = objects::mesh(id, shape, class, object.is_roadside);
            self.add_instance(
                Instance::new(class, Some(id)),
                scene.pose_of(object),
                &mesh.triangles,
            );
        }
    }

    fn add_ground(&mut self, snapshot: &WorldSnapshot, range_m: f64) {
        let scene = &*snapshot.scene;
        let sensor_position = self.sensor_position;
        self.instances.push(Instance {
            is_ground: true,
            ..Instance::new(scene.ground_class, None)
        });
        let material = Material::Matt(ground_texture::base_colour(scene.ground_class));
        terrain::tessellate_ground(&scene.ground, sensor_position, range_m, |corners| {
            self.add_face(corners.map(|corner| corner - sensor_position), material);
        });
    }

    /// Adds an instance at `pose`, with `triangles` that are given in its own axes.
    fn add_instance(&mut self, instance: Instance<'a>, pose: Pose, triangles: &[Triangle]) {
        self.instances.push(instance);
        let rotation = DMat3::from_quat(pose.rotation);
        let offset = pose.position - self.sensor_position;
        for triangle in triangles {
            let corners = triangle.corners.map(|corner| rotation * corner + offset);
            self.add_face(corners, triangle.material);
        }
    }

    /// Adds a face to the newest instance, unless the sensor would see it from behind.
    fn add_face(&mut self, corners: [DVec3; 3], material: Material) {
        let [a, b, c] = corners;
        let normal = (b - a).cross(c - a);
        if normal.dot(a) < 0.0 {
            self.faces.push(Face {
                corners,
                normal,
                material,
                instance: self.instances.len() as u32 - 1,
            });
        }
    }

    /// Creates a cache through which one thread looks up the shading of faces.
    pub fn shading_cache(&self) -> ShadingCache<'_> {
        ShadingCache {
            view: self,
            last: None,
        }
    }

    fn shading(&self, face_index: usize) -> FaceShading<'a> {
        let face = &self.faces[face_index];
        let instance = self.instances[face.instance as usize];
        let normal = face.normal.normalize();
        let (colour, light) = match face.material {
            Material::Matt(colour) => (colour, self.daylight.irradiance(normal.as_vec3())),
            Material::Emissive(colour) => (colour, Vec3::ONE),
        };
        let is_static = instance.motion.is_none();
        FaceShading {
            instance,
            normal: normal.as_vec3(),
            light,
            colour,
            has_decals: instance.is_ground || (is_static && normal.z > MIN_DECAL_NORMAL_Z),
        }
    }

    /// The classes and the unlit colours at `points` of a face, which are offsets from the sensor.
    /// Only the lanes of `mask` are meaningful.
    #[inline(always)]
    pub(super) fn fragments<S: Simd>(
        &self,
        shading: &FaceShading,
        points: Vec3x16<S>,
        mask: Mask<S>,
    ) -> Fragments<S> {
        let mut fragments = Fragments::splat(mask.token(), shading.instance.class, shading.colour);
        if shading.has_decals {
            self.decals
                .apply(points, mask, shading.instance.is_ground, &mut fragments);
        }
        fragments
    }

    /// The colour of the class at one point of a face, which is an offset from the sensor.
    pub fn class_colour(&self, shading: &FaceShading, point: Vec3) -> [u8; 3] {
        let pixel = dispatch!(Level::new(), simd => {
            let points = Vec3x16::splat(simd, point);
            self.fragments(shading, points, Mask::splat(simd, true)).classes[0]
        });
        let [red, green, blue, _] = pixel.to_le_bytes();
        [red, green, blue]
    }

    /// The factors by which the ground's texture brightens `points` of a face, as they are seen
    /// from `distances_m`.
    #[inline(always)]
    pub(super) fn texture_brightness<S: Simd>(
        &self,
        shading: &FaceShading,
        points: Vec3x16<S>,
        distances_m: Floats<S>,
    ) -> Floats<S> {
        if shading.has_decals {
            ground_texture::brightness(points + self.texture_offset.extend(0.0), distances_m)
        } else {
            Floats::splat(distances_m.simd, 1.0)
        }
    }
}

/// Remembers the shading of the last face, since the next ray mostly hits the same one.
pub(crate) struct ShadingCache<'a> {
    view: &'a View<'a>,
    /// The index and the shading of the face that was looked up last.
    last: Option<(usize, FaceShading<'a>)>,
}

impl<'a> ShadingCache<'a> {
    /// The shading of the face with this index.
    #[inline]
    pub fn get(&mut self, face_index: usize) -> &FaceShading<'a> {
        if matches!(self.last, Some((last_index, _)) if last_index != face_index) {
            self.last = None;
        }
        let (_, shading) = self
            .last
            .get_or_insert_with(|| (face_index, self.view.shading(face_index)));
        shading
    }
}
