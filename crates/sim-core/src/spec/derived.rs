//! The figures that follow from a vehicle's parameters: its gearing, its torque and its dimensions.

use glam::DVec3;

use super::{Drive, VehicleSpec};
use crate::Pose;
use crate::math::RAD_PER_S_PER_RPM;

impl VehicleSpec {
    /// The number of forward gears.
    pub fn top_gear(&self) -> i32 {
        self.gear_ratios.len() as i32
    }

    /// The ratio of engine speed to road speed in `gear`: negative in reverse, zero in neutral.
    pub(crate) fn engine_rad_per_m(&self, gear: i32) -> f64 {
        let ratio = match gear {
            ..0 => -self.reverse_ratio,
            0 => 0.0,
            1.. => self.gear_ratios[gear as usize - 1],
        };
        ratio * self.final_drive / self.tyre_radius_m
    }

    /// The engine speed that a gear gives at a road speed.
    pub(crate) fn rpm_in_gear(&self, gear: i32, speed_mps: f64) -> f64 {
        self.engine_rad_per_m(gear) * speed_mps / RAD_PER_S_PER_RPM
    }

    /// The full-throttle torque at an engine speed. The curve is level beyond its ends.
    pub(crate) fn full_torque_nm(&self, rpm: f64) -> f64 {
        let curve = &self.torque_curve;
        match curve.partition_point(|point| point[0] < rpm) {
            0 => curve[0][1],
            above if above == curve.len() => curve[above - 1][1],
            above => {
                let [low_rpm, low_nm] = curve[above - 1];
                let [high_rpm, high_nm] = curve[above];
                low_nm + (high_nm - low_nm) * (rpm - low_rpm) / (high_rpm - low_rpm)
            }
        }
    }

    /// The highest torque on the torque curve.
    pub(crate) fn peak_torque_nm(&self) -> f64 {
        self.torque_curve
            .iter()
            .map(|point| point[1])
            .fold(0.0, f64::max)
    }

    /// The point of the torque curve with the most power, as rpm and Nm.
    pub(crate) fn peak_power_point(&self) -> [f64; 2] {
        let mut best = [0.0, 0.0];
        for point in &self.torque_curve {
            if point[0] * point[1] > best[0] * best[1] {
                best = *point;
            }
        }
        best
    }

    /// The height of the centre of gravity above the ground.
    pub fn cog_height_m(&self) -> f64 {
        self.cog_height_m
            .unwrap_or_else(|| self.default_cog_height_m())
    }

    /// A fixed fraction of the roof's height, which is close enough for road vehicles. A vehicle
    /// whose file is silent about its centre of gravity slides before it tips.
    fn default_cog_height_m(&self) -> f64 {
        /// How far the tyres' force can exceed `grip` for a moment.
        const OVERSHOOT: f64 = 1.3;
        let usual_m = 0.37 * self.height_m;
        if self.drive == Drive::None {
            return usual_m;
        }
        let to_rear_axle_m = self.cog_to_rear_axle_m();
        let to_nearer_axle_m = to_rear_axle_m.min(self.wheelbase_m - to_rear_axle_m);
        let to_tipping_edge_m = to_nearer_axle_m.min(self.track_width_m() / 2.0);
        usual_m.min(to_tipping_edge_m / (OVERSHOOT * self.grip))
    }

    /// The distance between the middles of the left and the right tyres.
    pub fn track_width_m(&self) -> f64 {
        self.track_width_m.unwrap_or(0.8 * self.width_m)
    }

    /// The share of the braking force that goes to the front axle.
    pub(crate) fn front_brake_share(&self) -> f64 {
        self.front_brake_share
            .unwrap_or_else(|| self.front_load_share_in_full_stop())
    }

    /// The share of the weight that the front axle carries in the hardest stop on asphalt.
    pub(crate) fn front_load_share_in_full_stop(&self) -> f64 {
        let transfer = self.grip.min(self.brake_g) * self.cog_height_m() / self.wheelbase_m;
        (self.front_weight_share + transfer).min(0.9)
    }

    /// The pose of the centre of gravity, if the reference point is at `pose`.
    pub(crate) fn cog_pose(&self, pose: Pose) -> Pose {
        Pose {
            position: pose.to_world(-self.reference_offset_m()),
            ..pose
        }
    }

    /// How far the centre of gravity lies ahead of the rear axle.
    pub(crate) fn cog_to_rear_axle_m(&self) -> f64 {
        self.wheelbase_m * self.front_weight_share
    }

    /// The minimum and maximum corners of the bounding box, relative to the centre of gravity, in
    /// body axes.
    pub(crate) fn bounding_box_m(&self) -> (DVec3, DVec3) {
        /// The part of the length outside the wheelbase that lies ahead of the front axle.
        const FRONT_OVERHANG_FRACTION: f64 = 0.45;
        let to_front_axle_m = self.wheelbase_m - self.cog_to_rear_axle_m();
        let to_front_m =
            to_front_axle_m + FRONT_OVERHANG_FRACTION * (self.length_m - self.wheelbase_m);
        let min = DVec3::new(-self.width_m / 2.0, -to_front_m, -self.cog_height_m());
        let max = min + DVec3::new(self.width_m, self.length_m, self.height_m);
        (min, max)
    }

    /// The origin of vehicle space, relative to the centre of gravity, in body axes.
    pub(crate) fn origin_offset_m(&self) -> DVec3 {
        let (min, max) = self.bounding_box_m();
        min.midpoint(max).with_z(min.z)
    }

    /// The Y coordinate of the front axle in vehicle space. Y points backwards, so the value is
    /// usually negative.
    pub(crate) fn front_axle_y_m(&self) -> f64 {
        self.cog_to_rear_axle_m() - self.wheelbase_m - self.origin_offset_m().y
    }

    /// The reference point, relative to the centre of gravity, in body axes.
    pub(crate) fn reference_offset_m(&self) -> DVec3 {
        let (min, _) = self.bounding_box_m();
        let behind_front_m = self.reference_behind_front_share * self.length_m;
        DVec3::new(
            -self.reference_right_m,
            min.y + behind_front_m,
            min.z + self.reference_height_m,
        )
    }
}
