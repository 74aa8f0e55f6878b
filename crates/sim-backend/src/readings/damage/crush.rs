//! How deep crashes have pushed in each side of the body, and the damage that this does to a place.
//!
//! All lengths are those of a typical car, which stands for a vehicle of any size.

use sim_core::Vehicle;
use sim_core::vehicle::{DamageSide, WheelPlace};

const LENGTH_M: f64 = 4.6;
const WIDTH_M: f64 = 1.8;
/// The height from the floor to the roof.
const HEIGHT_M: f64 = 1.2;
/// The depth to which 1 J for each kilogram of the vehicle crushes a whole side. The body gives way
/// like a spring, so the depth grows with the root of the energy: a wall at 56 km/h makes 0.55 m.
const UNIT_CRUSH_M: f64 = 0.05;
/// A part is destroyed once the crush has gone this far into it.
const DESTROYING_CRUSH_M: f64 = 0.2;

/// The box that a part fills. Each pair holds the distances of its nearest and farthest point.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    from_front_m: [f64; 2],
    from_left_m: [f64; 2],
    from_floor_m: [f64; 2],
}

impl Place {
    pub const fn new(
        from_front_m: [f64; 2],
        from_left_m: [f64; 2],
        from_floor_m: [f64; 2],
    ) -> Self {
        Self {
            from_front_m,
            from_left_m,
            from_floor_m,
        }
    }

    /// This place's mirror image on the other side of the car.
    pub const fn mirrored(self) -> Self {
        let [near_m, far_m] = self.from_left_m;
        Self {
            from_left_m: [WIDTH_M - far_m, WIDTH_M - near_m],
            ..self
        }
    }

    /// How far a side has to be pushed in before it reaches this place.
    fn depth_m(&self, side: DamageSide) -> f64 {
        match side {
            DamageSide::Front => self.from_front_m[0],
            DamageSide::Rear => LENGTH_M - self.from_front_m[1],
            DamageSide::Left => self.from_left_m[0],
            DamageSide::Right => WIDTH_M - self.from_left_m[1],
            DamageSide::Floor => self.from_floor_m[0],
            DamageSide::Roof => HEIGHT_M - self.from_floor_m[1],
        }
    }

    /// Whether some of this place lies in the quarter of the body around a wheel.
    fn reaches_into(&self, quarter: WheelPlace) -> bool {
        let reaches_half = |[near_m, far_m]: [f64; 2], size_m: f64, is_near_half: bool| {
            if is_near_half {
                near_m < size_m / 2.0
            } else {
                far_m > size_m / 2.0
            }
        };
        reaches_half(self.from_front_m, LENGTH_M, quarter.is_front)
            && reaches_half(self.from_left_m, WIDTH_M, quarter.is_left)
    }
}

/// The crush from one side, on its way through one quarter of the body.
struct Dent {
    side: DamageSide,
    quarter: WheelPlace,
    depth_m: f64,
}

/// All dents of one vehicle.
pub(super) struct Crush(Vec<Dent>);

impl Crush {
    pub fn of(vehicle: &Vehicle) -> Self {
        use DamageSide::{Floor, Front, Left, Rear, Right, Roof};
        let mut dents = Vec::new();
        for side in [Front, Rear, Left, Right, Roof, Floor] {
            let energies_j = vehicle.damage.quarter_energies_j(side);
            for quarter in WheelPlace::ALL {
                let j_per_kg =
                    whole_side_energy_j(side, quarter, energies_j) / vehicle.spec.mass_kg;
                if j_per_kg > 0.0 {
                    dents.push(Dent {
                        side,
                        quarter,
                        depth_m: UNIT_CRUSH_M * j_per_kg.sqrt(),
                    });
                }
            }
        }
        Self(dents)
    }

    /// The damage, from 0 to 1, of a part at `place`.
    pub fn damage_at(&self, place: &Place) -> f64 {
        let deepest_m = self
            .0
            .iter()
            .filter(|dent| place.reaches_into(dent.quarter))
            .map(|dent| dent.depth_m - place.depth_m(dent.side))
            .fold(0.0, f64::max);
        (deepest_m / DESTROYING_CRUSH_M).min(1.0)
    }
}

/// The energy that would crush all of `side` as deep as it is crushed in line with `quarter`.
///
/// A blow to the front left goes on into the rear left, so quarters that lie behind each other, as
/// seen from the side, share one crush.
fn whole_side_energy_j(side: DamageSide, quarter: WheelPlace, energies_j: [f64; 4]) -> f64 {
    let is_in_line = |other: WheelPlace| match side {
        DamageSide::Front | DamageSide::Rear => other.is_left == quarter.is_left,
        DamageSide::Left | DamageSide::Right => other.is_front == quarter.is_front,
        DamageSide::Roof | DamageSide::Floor => other == quarter,
    };
    let mut in_line_j = 0.0;
    let mut share_of_side = 0.0;
    for (other, energy_j) in WheelPlace::ALL.into_iter().zip(energies_j) {
        if is_in_line(other) {
            in_line_j += energy_j;
            share_of_side += 0.25;
        }
    }
    in_line_j / share_of_side
}
