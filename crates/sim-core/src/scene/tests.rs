//! Tests of the scene's queries, and of their agreement with each other.

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use glam::{DQuat, DVec2, DVec3, EulerRot};
use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::shape::PolygonalFeature;
use proptest::prelude::{ProptestConfig, prop_assert, prop_assert_eq, proptest};
use proptest::test_runner::RngSeed;
use rand::Rng;

use super::*;
use crate::derive_rng;
use crate::roads::{Section, Spline};

fn solid(shape: Shape, position: DVec3, rotation: DQuat) -> SceneObject {
    SceneObject {
        shape: Some(shape),
        ..SceneObject::new("", "ProceduralMesh", Pose { position, rotation })
    }
}

fn road(surface: RoadSurface, nodes: &[[f64; 3]]) -> Road {
    let mut road = Road {
        surface,
        ..Road::default()
    };
    let sections = nodes
        .iter()
        .map(|node| Section::unbanked(DVec3::from(*node), 8.0));
    road.set_nodes(sections.collect(), Spline::Rounded);
    road
}

/// Ground of one of three kinds: flat, smooth with a mound, or rough with a cliff.
fn random_ground(kind: u8, seed: u64) -> Ground {
    let mut rng = derive_rng(seed, 0);
    match kind {
        0 => Ground::flat(rng.random_range(-5.0..5.0)),
        1 => {
            let mut anchor =
                || DVec3::new(160.0, 160.0, 30.0) * (DVec3::from(rng.random::<[f64; 3]>()) - 0.5);
            let mut ground = Ground::from_anchors((0..5).map(|_| anchor()).collect());
            assert!(ground.add_anchor(DVec3::new(150.0, 0.0, 20.0), std::iter::empty()));
            ground
        }
        _ => {
            let size = [rng.random_range(1..70), rng.random_range(1..70)];
            let noise: Vec<f64> = (0..70 * 70).map(|_| rng.random()).collect();
            let height_m = |x: usize, y: usize| {
                let cliff_m = if x > 40 { 6.0 } else { 0.0 };
                let roughness_m = if y > 20 { 0.5 } else { 0.01 };
                cliff_m + 0.1 * y as f64 + roughness_m * noise[70 * y + x]
            };
            Ground::from_heightmap(Heightmap::new(
                DVec2::new(-30.5, -25.0),
                0.9,
                size,
                height_m,
            ))
        }
    }
}

/// A solid of any shape and tilt near the origin.
fn random_solid(rng: &mut impl Rng) -> SceneObject {
    let size_m = DVec3::from(rng.random::<[f64; 3]>()) * 8.0 + 0.1;
    let shape = match rng.random_range(0..4) {
        0 => Shape::StandingBox(size_m),
        1 => Shape::Block {
            bottom_size_m: size_m.truncate(),
            top_size_m: DVec2::new(0.0, 1.0),
            height_m: size_m.z,
        },
        2 => Shape::Cylinder {
            bottom_radius_m: size_m.x,
            top_radius_m: (size_m.y - 3.0).max(0.0),
            height_m: size_m.z,
        },
        _ => Shape::Ring {
            radius_m: size_m.x,
            thickness_m: size_m.y / 2.0,
        },
    };
    let position = DVec3::new(80.0, 80.0, 10.0) * (DVec3::from(rng.random::<[f64; 3]>()) - 0.5);
    let [yaw, pitch, roll] = rng.random::<[f64; 3]>().map(|turns| turns * TAU);
    solid(
        shape,
        position,
        DQuat::from_euler(EulerRot::ZXY, yaw, pitch, roll),
    )
}

/// Random ground with solids, a mesh road and a surveyed bridge.
pub(crate) fn random_scene(ground_kind: u8, seed: u64) -> StaticScene {
    let mut scene = StaticScene::from(random_ground(ground_kind, seed));
    let mut rng = derive_rng(seed, 1);
    for _ in 0..12 {
        scene.add_object(random_solid(&mut rng));
    }
    let ramp = [[-40.0, 20.0, -3.0], [0.0, 30.0, 6.0], [30.0, 10.0, 12.0]];
    let bridge = [
        [-40.0, -20.0, 16.0],
        [0.0, -10.0, 18.0],
        [20.0, -40.0, 22.0],
    ];
    scene.add_roads([
        road(RoadSurface::Mesh { depth_m: 1.0 }, &ramp),
        road(RoadSurface::Surveyed, &bridge),
    ]);
    scene
}

/// The normal of each ground triangle that a box around `centre` is given, and `None` for each
/// piece of a solid.
fn colliders(scene: &StaticScene, centre: DVec3, ground: GroundFaces) -> Vec<Option<DVec3>> {
    let mut normals = Vec::new();
    let bounds = Aabb::from_half_extents(centre, DVec3::new(2.0, 2.0, 0.75));
    scene.for_each_collider(bounds, ground, |collider| {
        normals.push(collider.ground_normal)
    });
    normals
}

/// The number of objects that show within 5 m of `point`.
fn visible_count(scene: &StaticScene, point: DVec3) -> usize {
    let mut count = 0;
    let is_near = |bounds: &Aabb| bounds.translated(-point).distance_to_origin() < 5.0;
    scene.for_each_look(is_near, |_, _, _| count += 1);
    count
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn wheels_and_rays_find_the_same_surface(ground_kind in 0..3_u8, seed: u64) {
        let scene = random_scene(ground_kind, seed);
        let mut rng = derive_rng(seed, 2);
        for _ in 0..200 {
            let point = (DVec2::from(rng.random::<[f64; 2]>()) - 0.5) * 120.0;
            let support = scene.support(point, 100.0);
            let hit = scene.cast_ray(point.extend(100.0), DVec3::NEG_Z, 1e3).unwrap();
            prop_assert!((100.0 - hit.distance_m - support.height_m).abs() < 2e-5, "{point}");
            prop_assert!(hit.normal.abs_diff_eq(support.normal, 0.01), "{point}");
        }
    }

    #[test]
    fn a_slanting_ray_stops_where_it_first_meets_the_ground(ground_kind in 0..3_u8, seed: u64) {
        let scene = StaticScene::from(random_ground(ground_kind, seed));
        let clearance_m = |point: DVec3| point.z - scene.ground.height_m(point.truncate());
        let mut rng = derive_rng(seed, 2);
        for _ in 0..30 {
            let mut origin = (DVec3::from(rng.random::<[f64; 3]>()) - 0.5) * 120.0;
            origin.z += 2.0 - clearance_m(origin);
            let heading = crate::math::direction(rng.random_range(0.0..TAU));
            let direction = heading.extend(rng.random_range(-0.3..0.1)).normalize();
            let hit = scene.cast_ray(origin, direction, 300.0);
            let distance_m = hit.map_or(300.0, |hit| hit.distance_m);
            for step in 0..=300 {
                let point = origin + direction * distance_m * f64::from(step) / 300.0;
                prop_assert!(clearance_m(point) > -2e-5, "{origin} {direction}");
            }
            prop_assert!(hit.is_none() || clearance_m(origin + direction * distance_m) < 2e-5);
        }
    }

    #[test]
    fn the_triangles_of_the_ground_keep_their_tolerance_and_leave_no_cracks(ground_kind in 1..3_u8, seed: u64) {
        let ground = random_ground(ground_kind, seed);
        let tolerance_m = |distance_m: f64| 0.01 + 0.002 * distance_m;
        let is_near = |bounds: &Aabb| bounds.mins.truncate().max(-bounds.maxs.truncate()).max_element() < 150.0;
        let mut open_edges = BTreeSet::new();
        ground.triangulate(DVec2::ZERO, 200.0, &is_near, &tolerance_m, &mut |[a, b, c]| {
            for point in [(a + b + c) / 3.0, a.midpoint(b), b.midpoint(c), a.lerp(c, 0.3)] {
                let error_m = point.z - ground.height_m(point.truncate());
                assert!(error_m.abs() <= tolerance_m(point.truncate().length()), "{point}");
            }
            // An edge is closed by a neighbour that runs along it the other way.
            for edge in [[a, b], [b, c], [c, a]] {
                let [from, to] = edge.map(|corner| corner.to_array().map(f64::to_bits));
                if !open_edges.remove(&[to, from]) {
                    open_edges.insert([from, to]);
                }
            }
        });
        prop_assert!(!open_edges.is_empty());
        for edge in open_edges {
            let [from, to] = edge.map(|corner| DVec3::from(corner.map(f64::from_bits)));
            let reach_m = from.truncate().abs().max(to.truncate().abs()).max_element();
            prop_assert!(reach_m >= 150.0, "{from} {to}");
        }
    }

    #[test]
    fn a_collider_shows_the_face_at_its_farthest_corner(seed: u64) {
        let mut rng = derive_rng(seed, 0);
        let mut scene = StaticScene::from(Ground::flat(0.0));
        scene.add_object(random_solid(&mut rng));
        let everything = Aabb::from_half_extents(DVec3::ZERO, DVec3::splat(100.0));
        let mut count = 0;
        scene.for_each_collider(everything, GroundFaces::None, |collider| {
            let direction = (DVec3::from(rng.random::<[f64; 3]>()) - 0.5).normalize();
            let mut face = PolygonalFeature::default();
            collider.shape.local_support_feature(direction, &mut face);
            let [a, b, c, _] = face.vertices;
            let normal = (b - a).cross(c - a).normalize();
            let farthest = collider.shape.local_support_point(direction);
            assert!(face.num_vertices >= 3 && normal.dot(direction) > 0.0);
            assert!(normal.dot(farthest - a).abs() < 1e-6);
            assert!(normal.dot(collider.shape.local_support_point(normal) - a) < 1e-6);
            count += 1;
        });
        prop_assert!(count > 0);
    }

    #[test]
    fn an_edited_scene_answers_like_one_that_is_built_anew(seed: u64) {
        let mut rng = derive_rng(seed, 0);
        let mut edited = StaticScene::from(Ground::flat(0.0));
        let mut copies = Vec::new();
        for edit in 0..600 {
            let id = rng.random_range(FIRST_ID..=edited.next_id());
            match rng.random_range(0..4) {
                0 => drop(edited.remove_object(id)),
                1 if edited.remove_object(id).is_some() => {
                    edited.insert_object(id, random_solid(&mut rng));
                }
                _ => drop(edited.add_object(random_solid(&mut rng))),
            }
            if edit % 200 == 199 {
                let objects: Vec<_> = edited.objects().map(|(_, object)| object.clone()).collect();
                copies.push((edited.clone(), objects));
            }
        }

        // A copy keeps its state, whatever became of the scene afterwards.
        for (copy, objects) in copies {
            let mut rebuilt = StaticScene::from(Ground::flat(0.0));
            rebuilt.add_objects(objects);
            for _ in 0..20 {
                let point = (DVec3::from(rng.random::<[f64; 3]>()) - 0.5) * DVec3::new(80.0, 80.0, 20.0);
                let answers = |scene: &StaticScene| (
                    scene.support(point.truncate(), point.z),
                    scene.cast_ray(point, -point, 100.0),
                    colliders(scene, point, GroundFaces::None).len(),
                    visible_count(scene, point),
                );
                prop_assert_eq!(answers(&copy), answers(&rebuilt));
            }
        }
    }
}

#[test]
fn a_tilted_slab_is_a_ramp_with_room_under_its_high_end() {
    let mut scene = StaticScene::from(Ground::flat(0.0));
    let rotation = DQuat::from_rotation_x(0.3);
    let shape = Shape::cuboid(DVec3::new(4.0, 20.0, 0.2));
    scene.add_object(solid(shape, DVec3::Z * 2.0, rotation));

    let point = DVec2::new(1.0, 8.0);
    let top = scene.support(point, 10.0);
    assert!((top.height_m - (2.0 + 8.0 * 0.3_f64.tan() + 0.1 / 0.3_f64.cos())).abs() < 1e-9);
    assert!(top.normal.abs_diff_eq(rotation * DVec3::Z, 1e-9));
    assert_eq!(scene.support(point, 0.3).height_m, 0.0);
    assert_eq!(
        scene.cast_ray(DVec3::new(-9.0, 8.0, 1.0), DVec3::X, 50.0),
        None
    );
}

#[test]
fn the_diagonals_of_a_heightmap_alternate() {
    // A square beside a raised sample is raised in its middle only if its diagonal ends there.
    for (peak, middle_m) in [([1, 1], 0.5), ([2, 1], 0.0)] {
        let height_m = |x, y| f64::from([x, y] == peak);
        let heightmap = Heightmap::new(DVec2::ZERO, 1.0, [4, 3], height_m);
        for offset in [[0.5, 0.5], [-0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]] {
            let point = DVec2::from(peak.map(|index| index as f64)) + DVec2::from(offset);
            assert_eq!(heightmap.height_m(point), middle_m);
        }
    }
}

#[test]
fn only_a_cliff_is_steep_ground() {
    let step_m = |x: usize, _| if x > 20 { 5.0 } else { 0.0 };
    let terrain = Ground::from_heightmap(Heightmap::new(DVec2::ZERO, 1.0, [40, 40], step_m));
    let smooth = Ground::from_anchors(vec![
        DVec3::new(10.0, 9.0, 0.0),
        DVec3::new(31.0, 9.0, 20.0),
    ]);
    for ground in [terrain, smooth] {
        let scene = StaticScene::from(ground);
        let at = |x: f64, above_m: f64| {
            let point = DVec2::new(x, 9.0);
            point.extend(scene.ground.height_m(point) + above_m)
        };
        assert!(colliders(&scene, at(9.0, 0.5), GroundFaces::Steep).is_empty());
        assert!(!colliders(&scene, at(9.0, 0.5), GroundFaces::All).is_empty());
        assert!(colliders(&scene, at(9.0, 5.0), GroundFaces::All).is_empty());
        assert!(colliders(&scene, at(20.0, 0.5), GroundFaces::None).is_empty());
        let cliff = colliders(&scene, at(20.0, 0.5), GroundFaces::Steep);
        assert!(!cliff.is_empty());
        assert!(cliff.iter().all(|normal| normal.unwrap().x < -0.6));
    }
}

#[test]
fn a_surveyed_road_carries_a_body_under_the_ground_and_is_no_ceiling() {
    let mut scene = StaticScene::from(Ground::flat(0.0));
    let level_road = |z| road(RoadSurface::Surveyed, &[[-20.0, 0.0, z], [20.0, 0.0, z]]);
    scene.add_roads([level_road(-10.0), level_road(1.4)]);

    assert_eq!(scene.support(DVec2::ZERO, -9.7).height_m, -10.0);
    assert_eq!(scene.support(DVec2::ZERO, 0.3).height_m, 0.0);
    assert_eq!(scene.support(DVec2::ZERO, 1.7).height_m, 1.4);
    for floor_m in [-10.0, 0.0] {
        let bounds = Aabb::new(
            DVec3::new(-2.0, -1.0, floor_m - 0.1),
            DVec3::new(2.0, 1.0, floor_m + 1.5),
        );
        let mut heights_m = Vec::new();
        scene.for_each_collider(bounds, GroundFaces::All, |collider| {
            heights_m.push(collider.shape.support_point(&collider.pose, DVec3::Z).z);
        });
        assert!(!heights_m.is_empty());
        assert!(
            heights_m
                .iter()
                .all(|height_m| (height_m - floor_m).abs() < 1e-9)
        );
    }
}

#[test]
fn grip_comes_from_the_solid_or_the_road_or_the_ground() {
    let [grass, ice] = ["forest_floor", "Ice"].map(|name| GroundModel::named(name).unwrap());
    assert_eq!((grass.name(), grass.static_grip()), ("GRASS", 0.7));
    assert_eq!((ice.static_grip(), ice.sliding_grip()), (0.4, 0.2 / 0.68));

    let mut scene = StaticScene::from(Ground::flat(0.0));
    scene.ground_model = grass;
    let icy_road = Road {
        ground_model: Some(ice),
        ..road(RoadSurface::Paint, &[[-20.0, 0.0, 0.0], [20.0, 0.0, 0.0]])
    };
    let plain_road = road(RoadSurface::Paint, &[[0.0, -20.0, 0.0], [0.0, 20.0, 0.0]]);
    scene.add_roads([icy_road, plain_road]);
    let plate = Shape::StandingBox(DVec3::new(2.0, 2.0, 0.1));
    scene.add_object(solid(plate, DVec3::X * 10.0, DQuat::IDENTITY));

    let model_at = |x, y| scene.support(DVec2::new(x, y), 0.3).ground_model;
    assert_eq!(model_at(0.0, 3.9), ice);
    assert_eq!(model_at(0.0, 4.1), grass);
    assert_eq!(model_at(10.0, 0.0), GroundModel::ASPHALT);
}

#[test]
fn ground_that_is_made_from_roads_hides_none_of_them() {
    let hill_road = [[-90.0, -40.0, 0.0], [0.0, 0.0, 12.0], [30.0, 80.0, 2.0]];
    let underpass = [[-60.0, 40.0, -2.0], [-20.0, -60.0, 1.0]];
    let roads = [&hill_road[..], &underpass].map(|nodes| road(RoadSurface::Surveyed, nodes));
    let ground = Ground::from_road_heights(&roads);
    for stretch in roads.iter().flat_map(Road::stretches) {
        let [a, b, c, d] = stretch.corners;
        for point in [a, b, a.midpoint(c), b.lerp(c, 0.3), d.lerp(c, 0.2)] {
            assert!(
                ground.height_m(point.truncate()) < point.z + 1e-5,
                "{point}"
            );
        }
    }
}

#[test]
fn fitting_a_heightmap_to_no_roads_leaves_it_as_it_is() {
    let heightmap = Heightmap::new(DVec2::ZERO, 1.0, [5, 5], |x, y| f64::from([x, y] == [2, 2]));
    let ground = Ground::fitted_to_roads(heightmap, &[], 1.0, 10.0);
    assert_eq!(ground.height_m(DVec2::splat(2.0)), 1.0);
}
