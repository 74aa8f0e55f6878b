//! Tests of the renderer. The main one compares the rasteriser with a ray caster, which tries every
//! face on every ray in double precision.

use std::collections::BTreeSet;
use std::f64::consts::TAU;
use std::sync::Arc;

use fearless_simd::Level;
use glam::{DMat3, DQuat, DVec2, DVec3, EulerRot};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::bodywork::Appearance;
use super::*;
use crate::scene::tests::random_scene;
use crate::sensors::{Camera, Noise, RenderInput};
use crate::vehicle::VehicleIdentity;
use crate::{
    BodyStyle, Class, Ground, Placement, Pose, SceneObject, Shape, StaticScene, VehicleSpec, World,
};

const BODY_STYLES: [BodyStyle; 6] = [
    BodyStyle::Saloon,
    BodyStyle::Estate,
    BodyStyle::Pickup,
    BodyStyle::Bus,
    BodyStyle::Box,
    BodyStyle::Cone,
];
const SHAPES: [Shape; 4] = [
    Shape::Block {
        bottom_size_m: DVec2::new(6.0, 4.0),
        top_size_m: DVec2::new(2.0, 1.0),
        height_m: 3.0,
    },
    Shape::StandingBox(DVec3::new(2.0, 3.0, 4.0)),
    Shape::Cylinder {
        bottom_radius_m: 2.0,
        top_radius_m: 0.0,
        height_m: 5.0,
    },
    Shape::Ring {
        radius_m: 3.0,
        thickness_m: 1.0,
    },
];

/// The depth of the nearest face on `ray` between two limits, by Möller and Trumbore's test.
fn cast_ray(faces: &[Face], ray: DVec3, [near, far]: [f64; 2]) -> Option<f64> {
    let hit_depth = |face: &Face| {
        let [a, b, c] = face.corners;
        let p = ray.cross(c - a);
        let q = (-a).cross(b - a);
        let determinant = (b - a).dot(p);
        let u = (-a).dot(p) / determinant;
        let v = ray.dot(q) / determinant;
        let depth = (c - a).dot(q) / determinant;
        let is_inside = determinant > 0.0 && u >= 0.0 && v >= 0.0 && u + v <= 1.0;
        (is_inside && (near..far).contains(&depth)).then_some(depth)
    };
    faces.iter().filter_map(hit_depth).reduce(f64::min)
}

/// An invented town with one object of each shape and one vehicle of each body style.
fn town(is_hilly: bool) -> WorldSnapshot {
    let ground = if is_hilly {
        Ground::from_anchors(vec![
            DVec3::ZERO,
            DVec3::new(60.0, 10.0, 9.0),
            DVec3::new(-40.0, -50.0, -6.0),
        ])
    } else {
        Ground::flat(0.0)
    };
    let mut scene = StaticScene::from(ground);
    scene.invents_roads = true;
    scene.invent_street(DVec2::ZERO, DVec2::X);
    for (shape, x) in SHAPES.into_iter().zip([-12.0, -4.0, 4.0, 12.0]) {
        let pose = Pose {
            position: DVec3::new(x, 8.0, 2.0),
            rotation: DQuat::from_rotation_y(x),
        };
        scene.add_object(SceneObject {
            shape: Some(shape),
            ..SceneObject::new("", "ProceduralMesh", pose)
        });
    }

    let mut world = World::new(Arc::new(scene));
    for (body, slot) in BODY_STYLES.into_iter().zip(-3..) {
        let spec = VehicleSpec {
            body,
            ..VehicleSpec::default()
        };
        let pose = Pose::facing(DVec3::X * 7.0 * f64::from(slot), DVec2::X);
        world.spawn(
            VehicleIdentity::default(),
            Arc::new(spec),
            pose,
            Placement::OnGround,
        );
    }
    WorldSnapshot::of(&world)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_rasteriser_agrees_with_the_ray_caster(
        (is_hilly, is_sweep) in any::<(bool, bool)>(),
        (x, y, z) in (-20.0..20.0, -6.0..6.0, 1.0..6.0),
        (yaw, pitch, roll) in (0.0..TAU, -1.5..0.2, -1.0..1.0),
        (width, height) in (30_usize..70, 10_usize..40),
        (fov_x_rad, fov_y_rad, azimuth_rad) in (0.5..8.0_f64, 0.3..2.8, -20.0..20.0),
        (near, far) in (0.05..2.0, 30.0..90.0),
    ) {
        let snapshot = town(is_hilly);
        let position = DVec3::new(x, y, z + snapshot.scene.ground.height_m(DVec2::new(x, y)));
        let axes = DMat3::from_euler(EulerRot::ZXY, yaw, pitch, roll);
        let rays = if is_sweep {
            RayGrid::sweep([width, height], [fov_x_rad.min(TAU), fov_y_rad], azimuth_rad)
        } else {
            RayGrid::pinhole([width, height], fov_y_rad)
        };
        let sensor_pose = SensorPose { position, axes };
        let view = View::new(&snapshot, &sensor_pose, &rays, 60.0);
        let rasteriser = Rasteriser::new(&view.faces, &sensor_pose, &rays, [near, far]);

        let mut hit_count = 0;
        let mut wrong_count = 0;
        for index in 0..rasteriser.band_count() {
            rasteriser.rasterise_band(Level::new(), index).visit_rays(|column, row, hit| {
                let ray = axes * rays.ray(column, row).as_dvec3();
                let expected = cast_ray(&view.faces, ray, [near, far]);
                let is_wrong = match (hit, expected) {
                    (Some((_, depth)), Some(expected)) => {
                        (f64::from(depth) / expected - 1.0).abs() > 1e-4
                    }
                    (None, None) => false,
                    _ => true,
                };
                hit_count += usize::from(expected.is_some());
                wrong_count += usize::from(is_wrong);
            });
        }
        // In single precision, a ray that grazes an edge may fall to its other side.
        prop_assert!(wrong_count <= 1, "{wrong_count} of {hit_count} hits differ");
    }

    #[test]
    fn sensors_see_the_surfaces_that_rays_meet(
        (ground_kind, seed, is_sweep) in (0..3_u8, any::<u64>(), any::<bool>()),
        (x, y, z) in (-60.0..60.0, -60.0..60.0, 0.5..12.0),
        (yaw, pitch, roll) in (0.0..TAU, -0.8..0.1, -0.5..0.5),
        (fov_x_rad, azimuth_rad) in (0.5..8.0_f64, -4.0..4.0),
    ) {
        const RANGE_M: f64 = 200.0;
        let world = World::new(Arc::new(random_scene(ground_kind, seed)));
        let (scene, snapshot) = (world.scene(), WorldSnapshot::of(&world));
        let position = DVec3::new(x, y, z + scene.ground.height_m(DVec2::new(x, y)));
        let axes = DMat3::from_euler(EulerRot::ZXY, yaw, pitch, roll);
        let sensor_pose = SensorPose { position, axes };
        let rays = if is_sweep {
            RayGrid::sweep([40, 20], [fov_x_rad.min(TAU), 1.0], azimuth_rad)
        } else {
            RayGrid::pinhole([40, 20], 1.0)
        };
        let view = View::new(&snapshot, &sensor_pose, &rays, RANGE_M);
        let rasteriser = Rasteriser::new(&view.faces, &sensor_pose, &rays, [0.0, RANGE_M]);

        let mut shadings = view.shading_cache();
        let mut wrong = Vec::new();
        for index in 0..rasteriser.band_count() {
            rasteriser.rasterise_band(Level::new(), index).visit_rays(|column, row, hit| {
                let (direction, length) = (axes * rays.ray(column, row).as_dvec3()).normalize_and_length();
                let seen_m = hit.map_or(f64::INFINITY, |(_, depth)| f64::from(depth) * length).min(RANGE_M);
                let met_m = scene.cast_ray(position, direction, RANGE_M).map_or(RANGE_M, |hit| hit.distance_m);
                if (seen_m - met_m).abs() < 1e-4 * met_m + 1e-4 {
                    return;
                }
                // The two may part only where the ray grazes the ground, which is drawn with a
                // tolerance, or at a bridge, which is drawn with a thickness.
                let nearer_m = seen_m.min(met_m);
                let point = position + direction * nearer_m;
                let clearance_m = point.z - scene.ground.height_m(point.truncate());
                let is_grazing = clearance_m.abs() <= terrain::ground_tolerance_m(nearer_m, 1.0);
                let sees_ground = hit.is_some_and(|(face, _)| shadings.get(face).instance.is_ground);
                let is_crack = seen_m > met_m && !sees_ground && {
                    let beyond = position + direction * seen_m;
                    beyond.z < scene.ground.height_m(beyond.truncate()) - 1.0
                };
                let above = (point + direction * 0.01).with_z(point.z + 0.41);
                let is_bridge = seen_m < met_m
                    && point.z > 15.0
                    && scene.cast_ray(above, DVec3::NEG_Z, 0.42).is_some();
                if is_crack || !(is_grazing || is_bridge) {
                    wrong.push((seen_m, met_m, clearance_m));
                }
            });
        }
        // In single precision, a ray that grazes an edge may fall to its other side.
        prop_assert!(wrong.len() <= 1, "{wrong:?}");
    }
}

#[test]
fn the_oldest_processor_renders_the_same_bytes_as_this_one() {
    let mut snapshot = town(true);
    snapshot.time_of_day.weather.fog_per_m = 0.01;
    let sensor_pose = SensorPose {
        position: DVec3::new(0.0, -3.0, 4.0 + snapshot.scene.ground.height_m(DVec2::ZERO)),
        axes: DMat3::from_euler(EulerRot::ZXY, 1.2, -0.2, 0.1),
    };
    let input = RenderInput {
        snapshot: Arc::new(snapshot),
        sensor_pose,
        velocity_mps: DVec3::ZERO,
        noise: Noise::OFF,
    };
    let camera = Camera {
        size: [201, 150],
        fov_y_rad: 1.2,
        clip_planes_m: [0.1, 300.0],
    };
    let render = |simd_level| {
        let mut images: [_; 4] = std::array::from_fn(|_| vec![0; 4 * 201 * 150]);
        let encode_row: RowEncoder = &|pixels, bytes| bytes.copy_from_slice(pixels.as_flattened());
        let canvases = images.each_mut().map(|bytes| Canvas { bytes, encode_row });
        camera.render_with_simd(simd_level, &input, canvases.into(), false);
        images
    };
    let baseline_images = render(Level::baseline());
    let native_images = render(Level::new());

    // The comparison means something only if the image shows a variety of things.
    let [_, class_image, ..] = &native_images;
    let classes: BTreeSet<_> = class_image.chunks(4).collect();
    assert!(classes.len() > 4, "{classes:?}");
    assert!(baseline_images == native_images, "the images differ");
}

/// The volume of a shape, which is positive if its faces look outwards.
fn signed_volume_m3(shape: Shape) -> f64 {
    let mut volume_m3 = 0.0;
    shape.for_each_prism(Pose::at(DVec3::ZERO), |prism| {
        prism.for_each_triangle(|[a, b, c]| volume_m3 += a.cross(b).dot(c) / 6.0);
    });
    volume_m3
}

#[test]
fn shapes_face_outwards_and_have_their_volume() {
    // The ring's tube is a regular octagon.
    let tube_section_m2 = 2.0 * 2.0_f64.sqrt() * 0.25;
    let expected_m3 = [
        0.5 * (24.0 + 2.0 + 4.0 * 4.0 * 2.5),
        24.0,
        TAU * 10.0 / 3.0,
        TAU * 3.0 * tube_section_m2,
    ];
    for (shape, expected_m3) in SHAPES.into_iter().zip(expected_m3) {
        let volume_m3 = signed_volume_m3(shape);
        assert!(
            (volume_m3 / expected_m3 - 1.0).abs() < 0.01,
            "{shape:?}: {volume_m3}"
        );
    }
}

#[test]
fn a_vehicle_fills_its_bounding_box() {
    for body in BODY_STYLES {
        let spec = VehicleSpec {
            body,
            length_m: if body == BodyStyle::Cone { 1.9 } else { 4.6 },
            wheelbase_m: 1.5,
            ..VehicleSpec::default()
        };
        let mesh = bodywork::mesh(&spec, &Appearance::default());
        let corners = mesh.triangles.iter().flat_map(|triangle| triangle.corners);
        let min = corners.clone().fold(DVec3::MAX, DVec3::min);
        let max = corners.fold(DVec3::MIN, DVec3::max);

        let expected_max = DVec3::new(spec.width_m / 2.0, spec.length_m / 2.0, spec.height_m);
        let expected_min = (-expected_max).with_z(0.0);
        assert!(max.abs_diff_eq(expected_max, 1e-9), "{body:?}");
        assert!(min.abs_diff_eq(expected_min, 1e-9), "{body:?}");
    }
}

#[test]
fn instance_colours_differ_from_each_other_and_from_the_classes() {
    let mut used_colours: BTreeSet<_> = Class::ALL.iter().map(|(.., colour)| *colour).collect();
    used_colours.insert([0; 3]);
    // The ranges cover the ids of traffic lights and vehicles, and those of objects.
    for id in (0..20_000).chain(500_001..600_001) {
        assert!(
            used_colours.insert(crate::scene::instance_colour(id)),
            "id {id}"
        );
    }
}
