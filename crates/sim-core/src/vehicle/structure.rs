//! How a vehicle's mass is spread, and the points on it that have names.

use glam::{DMat3, DVec3};

use super::Vehicle;
use crate::{Drive, VehicleSpec};

/// Of the vehicle's mass, for each wheel.
const WHEEL_SHARE: f64 = 0.013;
/// A car's mass lies nearer to its middle than that of a solid box. This gives the yaw inertia of a
/// typical saloon.
const BOX_INERTIA_SHARE: f64 = 0.8;

/// Along the world's axes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MassProperties {
    /// All of it.
    pub mass_kg: f64,
    /// The centre of gravity.
    pub centre: DVec3,
    /// About that centre.
    pub inertia_kg_m2: DMat3,
}

impl VehicleSpec {
    /// A prop has none.
    pub fn has_wheels(&self) -> bool {
        self.drive != Drive::None || self.trailer
    }

    /// In vehicle space: the reference node, the nodes that span the body's axes from it, the front
    /// corners, and then the four hubs.
    pub fn named_nodes(&self) -> [(&'static str, DVec3); 10] {
        let reference = self.reference_m() - self.origin_m();
        let corner =
            |side: f64| DVec3::new(side * self.width_m / 2.0, -self.length_m / 2.0, reference.z);
        let hub = |side: f64, behind_m: f64| {
            DVec3::new(
                side * 0.44 * self.width_m,
                self.front_axle_m() + behind_m,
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

/// That of a point mass at `arm_m`.
fn point_inertia(mass_kg: f64, arm_m: DVec3) -> DMat3 {
    let outer = DMat3::from_cols(arm_m * arm_m.x, arm_m * arm_m.y, arm_m * arm_m.z);
    (DMat3::IDENTITY * arm_m.length_squared() - outer) * mass_kg
}

impl Vehicle {
    /// Those of the whole vehicle, or of all but its wheels.
    pub fn mass_properties(&self, has_wheels: bool) -> MassProperties {
        let (spec, pose) = (&*self.spec, self.body.pose);
        let squares = DVec3::new(spec.width_m, spec.length_m, spec.height_m).powf(2.0);
        let mut inertia = DMat3::from_diagonal(
            (squares.element_sum() - squares) * BOX_INERTIA_SHARE * spec.mass_kg / 12.0,
        );
        let (mut mass_kg, mut moment) = (spec.mass_kg, DVec3::ZERO);
        if !has_wheels && spec.has_wheels() {
            let wheel_kg = WHEEL_SHARE * spec.mass_kg;
            for (_, hub) in spec.named_nodes().into_iter().rev().take(4) {
                let arm_m = hub + spec.origin_m();
                (mass_kg, moment) = (mass_kg - wheel_kg, moment - arm_m * wheel_kg);
                inertia -= point_inertia(wheel_kg, arm_m);
            }
        }
        let (shift_m, turn) = (moment / mass_kg, DMat3::from_quat(pose.rotation));
        let inertia_kg_m2 = turn * (inertia - point_inertia(mass_kg, shift_m)) * turn.transpose();
        MassProperties {
            mass_kg,
            centre: pose.to_world(shift_m),
            inertia_kg_m2,
        }
    }
}
