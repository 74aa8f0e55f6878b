//! The faces and the decals around one sensor.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{DMat3, DVec2, DVec3, Vec2, Vec3};

use super::daylight::Daylight;
use super::decals::{Decals, Fragments};
use super::frustum::Frustum;
use super::mesh::{Material, Triangle};
use super::simd::{Floats, Mask, Vec3x16};
use super::{RayGrid, SensorPose, WorldSnapshot, bodywork, ground_texture};
use crate::scene::instance_colour;
use crate::vehicle::Motion;
use crate::{Class, Pose};

/// Nothing farther away than this is drawn, whatever a sensor asks for.
const MAX_RANGE_M: f64 = 50_000.0;
/// Decals show on a face if the Z of its unit normal exceeds this, which is a slope of 45°.
const MIN_DECAL_NORMAL_Z: f64 = 0.7;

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
    pub(super) fn new(class: Class, id: Option<u32>) -> Self {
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

/// Everything that one sensor can see.
pub(crate) struct View<'a> {
    pub faces: Vec<Face>,
    pub daylight: Daylight,
    instances: Vec<Instance<'a>>,
    pub(super) decals: Decals,
    sensor_position: DVec3,
    /// The sensor's position within one period of the ground's texture.
    texture_offset: Vec2,
}

impl<'a> View<'a> {
    /// Collects at least everything that `rays` can meet within `range_m` of the sensor.
    pub fn new(
        snapshot: &'a WorldSnapshot,
        sensor_pose: &SensorPose,
        rays: &RayGrid,
        range_m: f64,
    ) -> Self {
        let sensor_position = sensor_pose.position;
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
        view.add_vehicles(snapshot, range_m);
        view.add_scenery(snapshot, &Frustum::new(sensor_pose, rays, range_m));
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

    /// Makes `instance` the owner of the faces that are added next.
    pub(super) fn begin_instance(&mut self, instance: Instance<'a>) {
        self.instances.push(instance);
    }

    /// Adds a face that is given in world coordinates to the newest instance.
    pub(super) fn add_world_face(&mut self, corners: [DVec3; 3], material: Material) {
        self.add_face(
            corners.map(|corner| corner - self.sensor_position),
            material,
        );
    }

    /// Adds an instance at `pose`, with `triangles` that are given in its own axes.
    pub(super) fn add_instance(
        &mut self,
        instance: Instance<'a>,
        pose: Pose,
        triangles: &[Triangle],
    ) {
        self.begin_instance(instance);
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
