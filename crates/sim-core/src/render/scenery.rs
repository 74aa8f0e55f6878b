//! Adds the static scene to a view: the roads, the traffic lights, the objects and the ground.

use glam::DVec3;
use parry3d_f64::bounding_volume::Aabb;

use super::frustum::Frustum;
use super::mesh::{Material, matt};
use super::view::{Instance, View};
use super::{WorldSnapshot, ground_texture, objects, terrain};
use crate::roads::RoadSurface;
use crate::scene::Prism;
use crate::{Class, Pose, StaticScene};

/// Once a view has this many faces, the remaining objects, which are the farthest, are left out.
const MAX_FACES: usize = 2_000_000;
/// The material of bridges and of other roads that have a thickness.
const CONCRETE: Material = matt(0.6, 0.6, 0.58);

impl View<'_> {
    pub(super) fn add_scenery(&mut self, snapshot: &WorldSnapshot, frustum: &Frustum) {
        // Where two faces share a plane, the earlier shows. The ground therefore comes last, after
        // any slab that lies on it.
        let scene = &*snapshot.scene;
        let surveyed_triangles = self.add_roads(scene, frustum);
        self.add_traffic_lights(snapshot, frustum);
        self.add_objects(scene, frustum);
        self.add_ground(scene, frustum, &surveyed_triangles);
    }

    /// Adds a decal for each stretch of road, and a slab for each one that is not on the ground.
    ///
    /// Returns the triangles of the surveyed roads that lie on the ground, and so are a part of it.
    fn add_roads(&mut self, scene: &StaticScene, frustum: &Frustum) -> Vec<[DVec3; 3]> {
        let range_m = self.decals.range_m();
        let is_in_view =
            |bounds: &Aabb| frustum.may_see(bounds) && frustum.distance_m(bounds) < range_m;
        let mut surveyed_triangles = Vec::new();
        self.begin_instance(Instance::new(scene.road_class, None));
        for span in scene.road_spans(is_in_view) {
            let road = &scene.road_map().roads()[span.road];
            let mut along_m = span.along_m;
            for index in span.sections.clone() {
                let Some(next) = road.next_section_index(index, false) else {
                    continue;
                };
                let [from, to] = [index, next].map(|index| road.sections[index].middle);
                let length_m = from.distance(to);
                let is_in_junction = road.is_drivable()
                    && scene
                        .graph()
                        .is_in_junction(from.midpoint(to), -length_m / 2.0);
                self.decals
                    .add_road(road, [index, next], along_m, is_in_junction);
                along_m += length_m;

                let triangles = || {
                    road.stretch_after(index)
                        .into_iter()
                        .flat_map(|top| top.triangles())
                };
                if let Some(depth_m) = terrain::slab_depth_m(&scene.ground, road, [index, next]) {
                    for top in triangles() {
                        self.add_prism(&Prism::under_triangle(top, depth_m), CONCRETE);
                    }
                } else if road.surface == RoadSurface::Surveyed {
                    surveyed_triangles.extend(triangles());
                }
            }
        }
        surveyed_triangles
    }

    fn add_traffic_lights(&mut self, snapshot: &WorldSnapshot, frustum: &Frustum) {
        /// The distance from the middle of a lane to its traffic light, which stands to the right.
        const SIDE_OFFSET_M: f64 = 3.5;
        let scene = &*snapshot.scene;
        for (signal, id) in scene.signals.all.iter().zip(1..) {
            if signal.position.distance(frustum.position.truncate())
                < frustum.range_m + SIDE_OFFSET_M
            {
                let point = signal.position - signal.heading.perp() * SIDE_OFFSET_M;
                let pose = Pose::facing(point.extend(scene.ground.height_m(point)), signal.heading);
                let lit = scene.signals.colour_at(signal, snapshot.level_time_s);
                let mesh = objects::traffic_light_mesh(lit);
                let instance = Instance::new(Class::TrafficSignals, Some(id));
                self.add_instance(instance, pose, &mesh.triangles);
            }
        }
    }

    /// Adds the objects that are in view, nearest first, until the view has [`MAX_FACES`].
    fn add_objects(&mut self, scene: &StaticScene, frustum: &Frustum) {
        let mut in_view = Vec::new();
        scene.for_each_look(
            |bounds| frustum.may_see(bounds),
            |id, object, bounds| in_view.push((frustum.distance_m(bounds), id, object)),
        );
        in_view.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));

        let mut roadside_meshes = objects::RoadsideMeshes::default();
        for (_, id, object) in in_view {
            let Some(shape) = object.shape.filter(|_| self.faces.len() < MAX_FACES) else {
                break;
            };
            let class = objects::class(object);
            let instance = Instance::new(class, Some(id));
            let pose = scene.pose_of(object);
            let material = objects::plain_material(id);
            // An object that a client made has exactly the shape that collides.
            if object.is_roadside
                && let Some(mesh) = roadside_meshes.get(shape, class, material)
            {
                self.add_instance(instance, pose, &mesh.triangles);
            } else {
                self.begin_instance(instance);
                shape.for_each_prism(pose, |prism| self.add_prism(&prism, material));
            }
        }
    }

    fn add_prism(&mut self, prism: &Prism, material: Material) {
        prism.for_each_triangle(|corners| self.add_world_face(corners, material));
    }

    fn add_ground(
        &mut self,
        scene: &StaticScene,
        frustum: &Frustum,
        surveyed_triangles: &[[DVec3; 3]],
    ) {
        let mut instance = Instance::new(scene.ground_class, None);
        instance.is_ground = true;
        self.begin_instance(instance);
        let material = Material::Matt(ground_texture::base_colour(scene.ground_class));
        for triangle in surveyed_triangles {
            self.add_world_face(*triangle, material);
        }

        let other_face_count = self.faces.len();
        for coarseness in [1.0, 4.0, 16.0, 256.0, 1e6] {
            self.faces.truncate(other_face_count);
            let add_triangle = |triangle| self.add_world_face(triangle, material);
            if terrain::tessellate_ground(&scene.ground, frustum, coarseness, add_triangle) {
                break;
            }
        }
    }
}
