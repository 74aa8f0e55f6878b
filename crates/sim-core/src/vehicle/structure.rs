//! A vehicle's mass distribution and its named nodes.

use glam::{DMat3, DVec3};

use super::Vehicle;
use crate::{Drive, VehicleSpec};

/// The mass of one wheel, as a fraction of the vehicle's.
const WHEEL_MASS_FRACTION: f64 = 0.013;
/// A vehicle's inertia, as a fraction of that of a solid box. A car's mass lies nearer to its
/// middle than a box's, and this value gives the yaw inertia of a typical saloon.
const BOX_INERTIA_FRACTION: f64 = 0.8;

/// The mass, the centre of gravity and the inertia of a vehicle, in world axes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MassProperties {
    /// The total mass.
    pub mass_kg: f64,
    /// The centre of gravity.
    pub centre: DVec3,
    /// The inertia tensor about the centre of gravity.
    pub inertia_kg_m2: DMat3,
}

impl VehicleSpec {
    /// Whether the vehicle has wheels. A prop has none.
    pub fn has_wheels(&self) -> bool {
        self.drive != Drive::None || self.trailer
    }

    /// The inertia about each body axis through the centre of gravity.
    pub(crate) fn inertia_kg_m2(&self) -> DVec3 {
        let size_m = DVec3::new(self.width_m, self.length_m, self.height_m);
        let size_squared = size_m * size_m;
        // About each axis, a solid box has the inertia m·(a² + b²) / 12 of its other two sides.
        (size_squared.element_sum() - size_squared) * BOX_INERTIA_FRACTION * self.mass_kg / 12.0
    }

    /// The names of the vehicle's nodes, with their positions in vehicle space.
    ///
    /// The reference node comes first, then the three nodes that span the body axes from it, the
    /// two front corners, and last the four wheel hubs.
    pub fn named_nodes(&self) -> [(&'static str, DVec3); 10] {
        let reference = self.reference_offset_m() - self.origin_offset_m();
        let corner =
            |side: f64| DVec3::new(side * self.width_m / 2.0, -self.length_m / 2.0, reference.z);
        let hub = |side: f64, behind_m: f64| {
            DVec3::new(
                side * self.track_width_m() / 2.0,
                self.front_axle_y_m() + behind_m,
                self.tyre_radius_m,
            )
        };
        [
            ("ref", reference),
            ("back", reference + DVec3::Y * self.length_m / 4.0),
            ("left", reference + DVec3::X * self.width_m / 3.0),
            ("up", reference + DVec3::Z * self.height_m / 2.0),
            ("leftCorner", corner(1.0)),
            ("rightCorner", corner(-1.0)),
            ("fw1l", hub(1.0, 0.0)),
            ("fw1r", hub(-1.0, 0.0)),
            ("rw1l", hub(1.0, self.wheelbase_m)),
            ("rw1r", hub(-1.0, self.wheelbase_m)),
        ]
    }
}

/// The inertia tensor of a point mass at the offset `arm_m`.
fn point_inertia(mass_kg: f64, arm_m: DVec3) -> DMat3 {
    let outer = DMat3::from_cols(arm_m * arm_m.x, arm_m * arm_m.y, arm_m * arm_m.z);
    (DMat3::IDENTITY * arm_m.length_squared() - outer) * mass_kg
}

impl Vehicle {
    /// The mass properties of the vehicle, with or without its wheels.
    pub fn mass_properties(&self, includes_wheels: bool) -> MassProperties {
        let spec = &*self.spec;
        let pose = self.body.pose;
        let mut inertia = DMat3::from_diagonal(spec.inertia_kg_m2());
        let mut mass_kg = spec.mass_kg;
        let mut first_moment_kg_m = DVec3::ZERO;
        if !includes_wheels && spec.has_wheels() {
            let wheel_kg = WHEEL_MASS_FRACTION * spec.mass_kg;
            // The hubs are the last four of the named nodes.
            for (_, hub) in spec.named_nodes().into_iter().rev().take(4) {
                let arm_m = hub + spec.origin_offset_m();
                mass_kg -= wheel_kg;
                first_moment_kg_m -= arm_m * wheel_kg;
                inertia -= point_inertia(wheel_kg, arm_m);
            }
        }

        // Move the tensor to the new centre of gravity, and rotate it into world axes.
        let centre_offset_m = first_moment_kg_m / mass_kg;
        let about_centre = inertia - point_inertia(mass_kg, centre_offset_m);
        let rotation = DMat3::from_quat(pose.rotation);
        MassProperties {
            mass_kg,
            centre: pose.to_world(centre_offset_m),
            inertia_kg_m2: rotation * about_centre * rotation.transpose(),
        }
    }
}
