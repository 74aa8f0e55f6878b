//! A world with a car in it, and the scenery that the tests put around the car.

use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sim_core::vehicle::{InputChange, Physics, VehicleIdentity};
use sim_core::{
    Ground, GroundModel, Heightmap, Placement, Pose, SceneObject, Shape, Vehicle, VehicleId,
    VehicleSpec, World,
};

pub const FRAME_S: f64 = 1.0 / 60.0;
pub const G_MPS2: f64 = 9.807;
pub const BOTH_MODELS: [Physics; 2] = [Physics::Dynamic, Physics::Kinematic];

/// A world with one vehicle in it.
#[derive(Clone, PartialEq, Debug)]
pub struct TestBench {
    pub world: World,
    pub car_id: VehicleId,
}

impl TestBench {
    pub fn new(
        physics: Physics,
        spec: VehicleSpec,
        ground: Ground,
        pose: Pose,
        placement: Placement,
    ) -> Self {
        let mut world = World::new(Arc::new(ground.into()));
        world.physics = physics;
        let car_id = world.spawn(VehicleIdentity::default(), Arc::new(spec), pose, placement);
        Self { world, car_id }
    }

    /// A vehicle that stands at the origin of `ground`, and faces -Y.
    pub fn on(physics: Physics, spec: VehicleSpec, ground: Ground) -> Self {
        Self::new(
            physics,
            spec,
            ground,
            Pose::at(DVec3::ZERO),
            Placement::OnGround,
        )
    }

    pub fn on_flat(physics: Physics, spec: VehicleSpec) -> Self {
        Self::on(physics, spec, Ground::flat(0.0))
    }

    /// The default car with the dynamic model.
    pub fn dynamic() -> Self {
        Self::on_flat(Physics::Dynamic, VehicleSpec::default())
    }

    pub fn with_ground_model(mut self, name: &str) -> Self {
        self.world.scene_mut().ground_model = GroundModel::named(name).unwrap();
        self
    }

    /// Lets the car roll in neutral at `speed_mps`, with its wheels up to speed.
    pub fn coasting_at(mut self, speed_mps: f64) -> Self {
        self.car().gearbox.request_gear(0);
        let start = self.drive(0.0, 0.0, 0.0, 0.5).pose();
        for _ in 0..30 {
            self.car().body.velocity_mps = start.forward() * speed_mps;
            self.world.run_frame(FRAME_S);
            self.world
                .teleport(self.car_id, start, Placement::Exact, false);
        }
        self
    }

    /// Adds a solid box.
    pub fn add_box(&mut self, centre: DVec3, size_m: DVec3, rotation: DQuat) {
        let pose = Pose {
            position: centre,
            rotation,
        };
        self.world.scene_mut().add_object(SceneObject {
            shape: Some(Shape::cuboid(size_m)),
            ..SceneObject::new("", "TSStatic", pose)
        });
    }

    /// Adds a wide wall across the car's way, whose near face is at `y_m`.
    pub fn add_wall(&mut self, y_m: f64, thickness_m: f64, height_m: f64) {
        let centre = DVec3::new(0.0, y_m - thickness_m / 2.0, height_m / 2.0);
        self.add_box(
            centre,
            DVec3::new(2000.0, thickness_m, height_m),
            DQuat::IDENTITY,
        );
    }

    /// Adds a vehicle on its wheels at `place`, whatever is there already.
    pub fn add_vehicle(&mut self, spec: VehicleSpec, place: DVec2, heading: DVec2) -> VehicleId {
        let pose = Pose::facing(place.extend(spec.reference_height_m), heading);
        self.world.spawn(
            VehicleIdentity::default(),
            Arc::new(spec),
            pose,
            Placement::Exact,
        )
    }

    pub fn car(&mut self) -> &mut Vehicle {
        self.vehicle(self.car_id)
    }

    pub fn vehicle(&mut self, id: VehicleId) -> &mut Vehicle {
        self.world.vehicle_mut(id).unwrap()
    }

    pub fn run_frames(&mut self, count: u32, frame_s: f64) {
        for _ in 0..count {
            self.world.run_frame(frame_s);
        }
    }

    /// Runs the world for at least `duration_s`, in frames of `frame_s`.
    pub fn run_at(&mut self, duration_s: f64, frame_s: f64) -> &mut Vehicle {
        self.run_frames((duration_s / frame_s).ceil() as u32, frame_s);
        self.car()
    }

    /// Runs the world for `duration_s`, and returns the car.
    pub fn run(&mut self, duration_s: f64) -> &mut Vehicle {
        self.run_frames((duration_s / FRAME_S).round() as u32, FRAME_S);
        self.car()
    }

    /// Runs the world for `duration_s`, and returns the highest value of `measure` after a frame.
    pub fn peak_of(&mut self, duration_s: f64, measure: impl Fn(&Vehicle) -> f64) -> f64 {
        let frame_count = (duration_s / FRAME_S).round() as u32;
        (0..frame_count)
            .map(|_| measure(self.run(FRAME_S)))
            .fold(f64::MIN, f64::max)
    }

    /// Sets the controls, releases the parking brake, and runs the world for `duration_s`.
    pub fn drive(
        &mut self,
        throttle: f64,
        brake: f64,
        steering: f64,
        duration_s: f64,
    ) -> &mut Vehicle {
        self.car().controls.command(InputChange {
            throttle: Some(throttle),
            brake: Some(brake),
            steering: Some(steering),
            parking_brake: Some(0.0),
            clutch: None,
        });
        self.run(duration_s)
    }

    pub fn pull_parking_brake(&mut self, input: f64) {
        self.car().controls.command(InputChange {
            parking_brake: Some(input),
            ..InputChange::default()
        });
    }
}

/// Ground with the heights `height_m`, within 150 m of the origin.
pub fn terrain(height_m: impl Fn(DVec2) -> f64) -> Ground {
    let bounds = [DVec2::splat(-150.0), DVec2::splat(150.0)];
    Ground::from_heightmap(Heightmap::sampled(bounds, height_m))
}

/// The angle between the way that a vehicle faces and the way that it moves. Zero at a crawl.
pub fn side_slip_deg(vehicle: &Vehicle) -> f64 {
    let velocity_mps = vehicle.body.velocity_mps.truncate();
    if velocity_mps.length() < 2.0 {
        return 0.0;
    }
    velocity_mps
        .angle_to(vehicle.pose().heading())
        .abs()
        .to_degrees()
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual} is not within {tolerance} of {expected}"
    );
}

/// The settings of a property test that tries the same `cases` in every run.
pub fn seeded(cases: u32) -> ProptestConfig {
    let default = ProptestConfig::default();
    // `PROPTEST_RNG_SEED` and `PROPTEST_CASES` ask for other cases, and for more.
    let is_set = |name| std::env::var_os(name).is_some();
    ProptestConfig {
        cases: if is_set("PROPTEST_CASES") {
            default.cases
        } else {
            cases
        },
        rng_seed: if is_set("PROPTEST_RNG_SEED") {
            default.rng_seed
        } else {
            RngSeed::Fixed(1)
        },
        failure_persistence: None,
        ..default
    }
}

pub fn any_physics() -> impl Strategy<Value = Physics> {
    prop::sample::select(&BOTH_MODELS)
}

/// Frames from the shortest to the longest that a client may ask for.
pub fn any_frame_s() -> impl Strategy<Value = f64> {
    prop::sample::select(&[1e-4, 0.001, 0.005, FRAME_S, 0.0201, 0.05, 0.25, 1.0])
}
