//! The readings in the reply to a `SensorRequest`, in the layout of
//! vehicle/extensions/tech/techCore.lua.

use super::{LegacyCameraImages, Map, Readable, View};
use crate::{Table, Value};

/// The reading of any classical sensor.
pub enum ClassicalReading {
    /// The reading of a State sensor.
    State(StateReading),
    /// The reading of an Electrics sensor.
    Electrics(ElectricsReading),
    /// The reading of a Damage sensor.
    Damage(DamageReading),
    /// The reading of a GForces sensor.
    GForces(GForcesReading),
    /// The reading of a Timer sensor.
    Timer(TimerReading),
    /// The reading of the IMU of clients up to 1.28.
    Imu(LegacyImuReading),
    /// The images of the camera of clients before 1.24.
    Camera(LegacyCameraImages),
}

impl From<ClassicalReading> for Value {
    #[inline]
    fn from(reading: ClassicalReading) -> Self {
        match reading {
            ClassicalReading::State(reading) => reading.into(),
            ClassicalReading::Electrics(reading) => reading.into(),
            ClassicalReading::Damage(reading) => reading.into(),
            ClassicalReading::GForces(reading) => reading.into(),
            ClassicalReading::Timer(reading) => reading.into(),
            ClassicalReading::Imu(reading) => reading.into(),
            ClassicalReading::Camera(images) => images.into(),
        }
    }
}

impl Readable for ClassicalReading {
    type View<'a> = View<'a, Self>;

    #[inline]
    fn read(value: &Value) -> Option<View<'_, Self>> {
        value.as_table().map(View::new)
    }
}

/// A reply names its readings as the user chose, so a reader tells them apart by their fields.
impl<'a> View<'a, ClassicalReading> {
    /// Reads the vehicle's state, if this is the reading of a State sensor.
    pub fn state(&self) -> Option<View<'a, VehicleState>> {
        View::<StateReading>::new(self.table()).state()
    }

    /// Reads the values, if this is the reading of an Electrics sensor.
    pub fn electrics(&self) -> Option<&'a Table> {
        View::<ElectricsReading>::new(self.table()).values()
    }

    /// Reads the total damage, if this is the reading of a Damage sensor.
    pub fn damage(&self) -> Option<f64> {
        View::<DamageReading>::new(self.table()).damage()
    }
}

wire_struct! {
    /// The reading of the State sensor.
    pub struct StateReading {
        /// Always `VehicleUpdate`.
        reading_type as "type": &'static str,
        state: VehicleState,
    }
}

wire_struct! {
    /// A vehicle's pose and velocity in world space. The reply to `UpdateScenario` lacks the
    /// optional fields.
    pub struct VehicleState {
        pos: [f64; 3],
        /// The unit vector that points forward.
        dir: [f64; 3],
        up: [f64; 3],
        /// The velocity in m/s.
        vel: [f64; 3],
        /// The position of the vehicle's front.
        front: Option<[f64; 3]>,
        /// The orientation as x, y, z and w, which is the inverse of the textbook quaternion.
        rotation: Option<[f64; 4]>,
        /// The simulated time.
        time_s as "time": Option<f64>,
    }
}

wire_struct! {
    /// The reading of the Electrics sensor.
    pub struct ElectricsReading {
        /// Always `Electrics`.
        reading_type as "type": &'static str,
        /// The values under the game's raw keys. The set of keys is open: it depends on the
        /// vehicle's parts, and Lua can add to it.
        values: Table,
    }
}

wire_struct! {
    /// The reading of the Damage sensor.
    pub struct DamageReading {
        /// Always `Damage`.
        reading_type as "type": &'static str,
        /// The absorbed energy in joules, plus `damage_ext`.
        damage: f64,
        /// The damage that is added for flat tyres.
        damage_ext: f64,
        has_flat_tyre as "lowpressure": bool,
        /// The parts that have any damage, by id.
        part_damage: Map<PartDamage>,
        /// All deform groups, by name.
        deform_group_damage: Map<DeformGroupDamage>,
    }
}

wire_struct! {
    /// The damage to one part of a vehicle.
    pub struct PartDamage {
        name: &'static str,
        /// The damage, from 0 to 1.
        damage: f64,
    }
}

wire_struct! {
    /// The damage to a group of beams that deform together (vehicle/beamstate.lua).
    pub struct DeformGroupDamage {
        event_count as "eventCount": f64,
        /// The damage, from 0 to 1.
        damage: f64,
        /// The number of events that destroys the group.
        max_events as "maxEvents": f64,
        inverse_max_events as "invMaxEvents": f64,
    }
}

wire_struct! {
    /// The reading of the GForces sensor, in m/s².
    pub struct GForcesReading {
        /// Always `GForces`.
        reading_type as "type": &'static str,
        x as "gx": f64,
        y as "gy": f64,
        z as "gz": f64,
        smooth_x as "gx2": f64,
        smooth_y as "gy2": f64,
        smooth_z as "gz2": f64,
    }
}

wire_struct! {
    /// The reading of the Timer sensor.
    pub struct TimerReading {
        /// The time since the scenario started, or 0 before that.
        time_s as "time": f64,
    }
}

wire_struct! {
    /// The reading of the IMU of clients up to 1.28, in rad/s and m/s² along the vehicle's axes.
    pub struct LegacyImuReading {
        name: String,
        angular_velocity_x as "aX": f64,
        angular_velocity_y as "aY": f64,
        angular_velocity_z as "aZ": f64,
        acceleration_x as "gX": f64,
        acceleration_y as "gY": f64,
        acceleration_z as "gZ": f64,
    }
}
