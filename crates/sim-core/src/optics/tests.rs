//! The rasteriser against a ray caster, which tries every face on every ray in double precision.

use std::f64::consts::TAU;
use std::sync::Arc;

use fearless_simd::Level;
use glam::{DMat3, DQuat, DVec2, DVec3, EulerRot};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::form::Form;
use super::*;
use crate::sensors::{Camera, Noise, Shot};
use crate::vehicle::Identity;
use crate::{BodyStyle, Ground, Land, Object, Placement, Pose, Shape, VehicleSpec, World};

const STYLES: [BodyStyle; 6] = [
    BodyStyle::Saloon,
    BodyStyle::Estate,
    BodyStyle::Pickup,
    BodyStyle::Bus,
    BodyStyle::Box,
    BodyStyle::Cone,
];
const SHAPES: [Shape; 4] = [
    Shape::Block {
        foot_m: DVec2::new(6.0, 4.0),
        top_m: DVec2::new(2.0, 1.0),
        height_m: 3.0,
    },
    Shape::Standing(DVec3::new(2.0, 3.0, 4.0)),
    Shape::Round {
        foot_m: 2.0,
        top_m: 0.0,
        height_m: 5.0,
    },
    Shape::Ring {
        radius_m: 3.0,
        thickness_m: 1.0,
    },
];

/// Möller and Trumbore's test. Gives the depth of the nearest face.
fn cast(faces: &[Face], ray: DVec3, [near, far]: [f64; 2]) -> Option<f64> {
    let depths = faces.iter().filter_map(
        |Face {
             corners: [a, b, c], ..
         }| {
            let (across, beyond) = (ray.cross(c - a), (-a).cross(b - a));
            let area = (b - a).dot(across);
            let [u, v, depth] =
                [(-a).dot(across), ray.dot(beyond), (c - a).dot(beyond)].map(|part| part / area);
            (area > 0.0 && u >= 0.0 && v >= 0.0 && u + v <= 1.0 && (near..far).contains(&depth))
                .then_some(depth)
        },
    );
    depths.reduce(f64::min)
}

fn town(is_hilly: bool) -> Snapshot {
    let hills = vec![
        DVec3::ZERO,
        DVec3::new(60.0, 10.0, 9.0),
        DVec3::new(-40.0, -50.0, -6.0),
    ];
    let mut land = Land::from(if is_hilly {
        Ground::through(hills)
    } else {
        Ground::flat(0.0)
    });
    land.invents_roads = true;
    land.invent_street(DVec2::ZERO, DVec2::X);
    for (shape, x) in SHAPES.into_iter().zip([-12.0, -4.0, 4.0, 12.0]) {
        let pose = Pose {
            position: DVec3::new(x, 8.0, 2.0),
            rotation: DQuat::from_rotation_y(x),
        };
        land.add_object(Object {
            shape: Some(shape),
            ..Object::new("", "ProceduralMesh", pose)
        });
    }
    let mut world = World::new(Arc::new(land));
    for (body, place) in STYLES.into_iter().zip(-3..) {
        let pose = Pose::facing(DVec3::X * 7.0 * f64::from(place), DVec2::X);
        world.spawn(
            Identity::default(),
            Arc::new(VehicleSpec {
                body,
                ..VehicleSpec::default()
            }),
            pose,
            Placement::OnGround,
        );
    }
    Snapshot::of(&world)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_rasteriser_finds_what_the_ray_caster_does(
        (is_hilly, is_sweep) in any::<(bool, bool)>(),
        (x, y, z) in (-20.0..20.0, -6.0..6.0, 1.0..6.0),
        (yaw, pitch, roll) in (0.0..TAU, -1.5..0.2, -1.0..1.0),
        (width, height) in (30_usize..70, 10_usize..40),
        (wide_rad, high_rad, turned_rad) in (0.5..8.0_f64, 0.3..2.8, -20.0..20.0),
        depths in (0.05..2.0, 30.0..90.0),
    ) {
        let snapshot = town(is_hilly);
        let position = DVec3::new(x, y, z + snapshot.land.ground.height_m(DVec2::new(x, y)));
        let eye = Eye { position, axes: DMat3::from_euler(EulerRot::ZXY, yaw, pitch, roll) };
        let fan = match is_sweep {
            true => Fan::sweep([width, height], [wide_rad.min(TAU), high_rad], turned_rad),
            false => Fan::pinhole([width, height], high_rad),
        };
        let view = View::new(&snapshot, eye.position, 60.0);
        let (mut hits, mut wrong) = (0, 0);
        let raster = Raster::new(&view.faces, &eye, &fan, depths.into());
        for index in 0..raster.band_count() {
            raster.band(Level::new(), index).for_each(|column, row, hit| {
                let expected = cast(&view.faces, eye.axes * fan.ray(column, row).as_dvec3(), depths.into());
                let ratio = hit.zip(expected).map(|((_, depth), expected)| f64::from(depth) / expected);
                hits += usize::from(expected.is_some());
                wrong += usize::from(ratio.map_or(hit.is_some() || expected.is_some(), |ratio| (ratio - 1.0).abs() > 1e-4));
            });
        }
        // In single precision a ray that grazes an edge may fall to its other side.
        prop_assert!(wrong <= 1, "{wrong} of {hits} hits differ");
    }
}

#[test]
fn the_oldest_processor_renders_the_same_bytes_as_this_one() {
    let mut snapshot = town(true);
    snapshot.time_of_day.weather.fog_per_m = 0.01;
    let position = DVec3::new(0.0, -3.0, 4.0 + snapshot.land.ground.height_m(DVec2::ZERO));
    let eye = Eye {
        position,
        axes: DMat3::from_euler(EulerRot::ZXY, 1.2, -0.2, 0.1),
    };
    let shot = Shot {
        snapshot: Arc::new(snapshot),
        eye,
        velocity_mps: DVec3::ZERO,
        noise: Noise::OFF,
    };
    let camera = Camera {
        size: [201, 150],
        fov_y_rad: 1.2,
        planes_m: [0.1, 300.0],
    };
    let [oldest, own] = [Level::baseline(), Level::new()].map(|level| {
        let mut images = [(); 4].map(|()| vec![0; 4 * 201 * 150]);
        let lay_out: LayOut = &|pixels, bytes| bytes.copy_from_slice(pixels.as_flattened());
        camera.render_with(
            level,
            &shot,
            images
                .each_mut()
                .map(|bytes| Canvas { bytes, lay_out })
                .into(),
            false,
        );
        images
    });
    let classes: std::collections::BTreeSet<_> = own[1].chunks(4).collect();
    assert!(classes.len() > 4 && oldest == own, "{classes:?}");
}

/// Six times the volume, which is positive if the faces look outwards.
fn volume(form: &Form) -> f64 {
    form.facets
        .iter()
        .map(|facet| {
            facet.corners[0]
                .cross(facet.corners[1])
                .dot(facet.corners[2])
        })
        .sum()
}

#[test]
fn shapes_face_outwards_and_have_their_volume() {
    let tube_m2 = 2.0 * 2.0_f64.sqrt() * 0.25;
    let expected_m3 = [
        0.5 * (24.0 + 2.0 + 4.0 * 4.0 * 2.5),
        24.0,
        TAU * 10.0 / 3.0,
        TAU * 3.0 * tube_m2,
    ];
    for (shape, expected_m3) in SHAPES.into_iter().zip(expected_m3) {
        let volume_m3 = volume(&objects::form(1, shape, Class::Obstacles, false)) / 6.0;
        assert!(
            (volume_m3 / expected_m3 - 1.0).abs() < 0.01,
            "{shape:?}: {volume_m3}"
        );
    }
}

#[test]
fn a_vehicle_fills_its_box() {
    for body in STYLES {
        let spec = VehicleSpec {
            body,
            length_m: if body == BodyStyle::Cone { 1.9 } else { 4.6 },
            wheelbase_m: 1.5,
            ..VehicleSpec::default()
        };
        let corners: Vec<_> = bodywork::form(&spec, &Default::default())
            .facets
            .iter()
            .flat_map(|facet| facet.corners)
            .collect();
        let most = DVec3::new(spec.width_m / 2.0, spec.length_m / 2.0, spec.height_m);
        assert!(
            corners
                .iter()
                .copied()
                .fold(DVec3::MIN, DVec3::max)
                .abs_diff_eq(most, 1e-9),
            "{body:?}"
        );
        assert!(
            corners
                .iter()
                .copied()
                .fold(DVec3::MAX, DVec3::min)
                .abs_diff_eq((-most).with_z(0.0), 1e-9),
            "{body:?}"
        );
    }
}

#[test]
fn instance_colours_differ_from_each_other_and_from_the_classes() {
    let ids = (0..20_000).chain(500_001..600_001);
    let mut colours: std::collections::BTreeSet<_> =
        Class::ALL.iter().map(|(.., colour)| *colour).collect();
    colours.insert([0; 3]);
    assert!(
        ids.into_iter()
            .all(|id| colours.insert(class::instance_colour(id)))
    );
}
