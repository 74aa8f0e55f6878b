//! The table of game releases. A client meets the behaviour of the release that it was written for.

/// The behaviour that differs between releases of the game.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GameRelease {
    /// The minor version of the protocol that the release speaks.
    pub protocol_minor: u16,
    /// Whether the game answers `get_states()`. Clients go on offering the method after the game
    /// has dropped its handler.
    pub answers_get_states: bool,
    /// Whether a scenario that was started without restricting the player's actions counts as the
    /// main menu in `get_gamestate()`.
    pub reports_unrestricted_scenario_as_menu: bool,
    /// Whether a second `scenario.start()` hangs, waiting for the end of a countdown that is over.
    pub hangs_on_second_start: bool,
    /// Whether a created scenario gets a folder of its own name.
    pub gives_scenarios_own_folders: bool,
    /// Whether `get_available()` names each model's default configuration, and the file of each
    /// configuration.
    pub lists_configuration_files: bool,
    /// Whether `get_part_config()` of an unknown vehicle gives a value error.
    pub checks_vehicle_of_part_config: bool,
    /// Whether `set_license_plate()` fails while the setting `SkipGenerateLicencePlate` is on.
    pub checks_license_plate_setting: bool,
    /// Whether `get_roads()` lists roads under their ids. Older releases use the names.
    pub lists_roads_by_id: bool,
    /// Whether `deflate_tire()` ignores its wheel, and flattens every tyre.
    pub deflates_all_tyres: bool,
    /// Whether the handlers of the sample recorder replace those of `ai.start_recording()` and
    /// `ai.stop_recording()`, which have the same names.
    pub shadows_ai_recording: bool,
    /// Whether the sun follows a place and a date. Otherwise the time of day has a rate for the
    /// day, a rate for the night and an optional fixed bearing.
    pub has_astronomical_sky: bool,
    /// Whether `police_ratio` only switches the police on, and the game chooses their number.
    pub has_fixed_police_share: bool,
    /// The laws by which the AI drives.
    pub driving_laws: &'static DrivingLaws,
    /// Whether Lua's general helpers are the newer ones of `common/mathlib.lua` and
    /// `common/utils.lua`. There are more of those, and they keep the sign of an infinity in JSON.
    /// Modules such as `tech_platooning` come with them.
    pub has_newer_lua_helpers: bool,
    /// The law of the adaptive cruise control.
    pub cruise_law: CruiseLaw,
    /// Whether `Control` heeds `is_adas`. Older releases take such inputs for the driver's.
    pub knows_assistant_inputs: bool,
    /// Whether a platoon closes the gap that a removed vehicle leaves. Otherwise the vehicles
    /// behind that one drop out.
    pub platoons_close_gaps: bool,
    /// Whether the advanced IMU samples at exactly its period, and a bulk poll gets a list of all
    /// samples. Otherwise the IMU is timed and polled like the other physics sensors.
    pub imu_keeps_all_samples: bool,
    /// Whether a GPS sample has the height `z`.
    pub gps_has_height: bool,
    /// Whether the ideal radar takes the time between two samples to be one physics step, which
    /// inflates the speeds of other vehicles and all accelerations.
    pub ideal_radar_inflates_rates: bool,
    /// Whether the roads sensor gives the square of the distance from the centre line, and 0 for
    /// the road's half width.
    pub roads_sensor_squares_offset: bool,
    /// Whether the roads sensor gives the number of lanes.
    pub roads_sensor_counts_lanes: bool,
    /// Whether the roads sensor averages each heading with the last, and makes a small one 0.
    pub roads_sensor_smooths_heading: bool,
    /// Whether the roads sensor finds its road only once the vehicle has been in motion.
    pub roads_sensor_waits_for_motion: bool,
    /// Whether the mesh sensor samples in frames, by its graphics interval alone. Otherwise it
    /// samples in physics steps.
    pub samples_mesh_in_frames: bool,
    /// Whether the request for a camera's up vector works. Newer handlers call a missing function.
    pub reads_camera_up: bool,
    /// Whether requests can configure and start the log of statistics, which the log of signals
    /// has replaced.
    pub has_statistics_log: bool,
}

/// The minor versions of the oldest and the newest protocol.
const OLDEST: u16 = 19;
const NEWEST: u16 = 27;

/// One release for each protocol version, from the oldest on.
static RELEASES: [GameRelease; (NEWEST - OLDEST + 1) as usize] = {
    let mut releases = [GameRelease::of(OLDEST); _];
    let mut index = 0;
    while index < releases.len() {
        releases[index] = GameRelease::of(OLDEST + index as u16);
        index += 1;
    }
    releases
};

impl GameRelease {
    /// The table: each line gives the protocol versions under which the game behaves in that way.
    ///
    /// | Protocol | v1.19 | v1.20 | v1.21 | v1.22 | v1.23 | v1.24 | v1.26 | v1.27 |
    /// |---|---|---|---|---|---|---|---|---|
    /// | Game | to 0.26 | 0.27 | 0.28 to 0.30 | 0.31 to 0.34 | 0.35, 0.36 | 0.37 | 0.38 | 0.39 |
    const fn of(protocol_minor: u16) -> Self {
        Self {
            protocol_minor,

            // Scenarios and vehicles.
            answers_get_states: protocol_minor <= 21,
            reports_unrestricted_scenario_as_menu: protocol_minor >= 22,
            hangs_on_second_start: protocol_minor == 22,
            gives_scenarios_own_folders: protocol_minor >= 27,
            lists_configuration_files: protocol_minor >= 27,
            checks_vehicle_of_part_config: protocol_minor >= 27,
            checks_license_plate_setting: protocol_minor >= 27,

            // Roads, the scene and the environment.
            lists_roads_by_id: protocol_minor >= 23,
            has_astronomical_sky: protocol_minor >= 27,
            has_fixed_police_share: protocol_minor >= 27,

            // Driving.
            deflates_all_tyres: protocol_minor < 27,
            driving_laws: match protocol_minor {
                ..=19 => &DrivingLaws::UP_TO_0_26,
                20..=26 => &DrivingLaws::RELEASE_0_33,
                27.. => &DrivingLaws::RELEASE_0_39,
            },
            // Driving aids.
            cruise_law: match protocol_minor {
                ..=22 => CruiseLaw::FollowOnly,
                23..=26 => CruiseLaw::SetSpeed,
                27.. => CruiseLaw::TimeGap,
            },
            knows_assistant_inputs: protocol_minor >= 24,
            platoons_close_gaps: protocol_minor <= 26,
            // Sensors.
            imu_keeps_all_samples: protocol_minor >= 27,
            gps_has_height: protocol_minor >= 27,
            ideal_radar_inflates_rates: protocol_minor <= 22,
            roads_sensor_squares_offset: protocol_minor <= 22,
            roads_sensor_counts_lanes: protocol_minor >= 22,
            roads_sensor_smooths_heading: protocol_minor >= 23,
            roads_sensor_waits_for_motion: protocol_minor >= 23,
            samples_mesh_in_frames: protocol_minor >= 22,
            reads_camera_up: protocol_minor <= 21,
            // Signals and logs.
            has_statistics_log: protocol_minor <= 26,
            shadows_ai_recording: protocol_minor >= 27,

            // Lua.
            has_newer_lua_helpers: protocol_minor >= 27,
        }
    }

    /// The release that clients of protocol `v1.<minor>` were written for.
    pub fn for_protocol(minor: u16) -> &'static Self {
        &RELEASES[usize::from(minor.clamp(OLDEST, NEWEST) - OLDEST)]
    }

    /// The newest release that is known.
    pub fn newest() -> &'static Self {
        Self::for_protocol(NEWEST)
    }
}

/// The ways in which the game's `vehicle/extensions/tech/ACC.lua` has worked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CruiseLaw {
    /// The cruise control ignores the set speed, and acts only behind another vehicle.
    FollowOnly,
    /// The cruise control holds the set speed, or a fixed gap. This law follows the client's
    /// documentation, since the script of these releases is not known.
    SetSpeed,
    /// The cruise control holds the set speed, or a gap that grows with the speed, and yields to
    /// the driver's pedals.
    TimeGap,
}

/// The laws that differ between releases in the game's `vehicle/ai.lua`.
#[derive(Debug, PartialEq)]
pub struct DrivingLaws {
    /// Whether the segments of the planned path may grow with the speed. Otherwise they grow only
    /// with the distance ahead.
    pub(crate) splits_by_speed: bool,
    /// The distance within which a path without lane keeping returns from the car's offset to the
    /// road's middle. `None` means that new points start in the middle.
    pub(crate) centring_distance_m: Option<f64>,
    /// The minimum distance to the steering target in `traffic` mode.
    pub(crate) min_traffic_look_ahead_m: f64,
    /// Whether the smoothed curvature follows the measured one faster far ahead. Otherwise it does
    /// so near the car.
    pub(crate) tracks_far_curvature_faster: bool,
    /// Whether the effect of a slope on grip grows with the length of a segment, which is a bug in
    /// the script of release 0.33.
    pub(crate) scales_slope_by_length: bool,
    /// Whether braking and cornering simply add up to the maximum acceleration, once `traffic` mode
    /// has been chosen. Otherwise they form a friction circle.
    pub(crate) traffic_uses_friction_diamond: bool,
    /// Whether the speed mode `legal` scales the road's limit by the aggression, and only closes
    /// the throttle. Otherwise the limit caps the planned speed.
    pub(crate) scales_legal_speed: bool,
    /// The time constant of the lag on the desired speed, or 0 for no lag.
    pub(crate) desired_speed_lag_s: f64,
    /// The rate at which the error in speed, which opens the throttle, may grow towards its true
    /// value.
    pub(crate) speed_error_rise_per_s: f64,
    /// Whether the throttle comes from a learned model of the car. Otherwise it is in proportion to
    /// the error in speed.
    pub(crate) learns_throttle: bool,
    /// Whether each pedal is scaled by only the smallest of its factors for slip, which are milder
    /// too. Otherwise the factors multiply.
    pub(crate) uses_smallest_slip_factor: bool,
    /// The rate at which the smoothed factor for wheelspin falls.
    pub(crate) wheelspin_fall_per_s: f64,
    /// Whether the AI pulls the parking brake when its target lies far to one side.
    pub(crate) pulls_parking_brake_in_turns: bool,
    /// How long a car pushes in vain before it reverses.
    pub(crate) stuck_timeout_s: f64,
    /// Whether the AI brakes to rest beyond the end of a route. Otherwise it only pulls the parking
    /// brake.
    pub(crate) brakes_at_route_end: bool,
    /// Whether the gearbox returns to its earlier mode after a script.
    pub(crate) restores_gearbox_after_script: bool,
}

impl DrivingLaws {
    /// The laws up to release 0.26, with the slower throttle of a script from about 0.23. The
    /// release that changed the throttle is not known.
    pub(crate) const UP_TO_0_26: Self = Self {
        speed_error_rise_per_s: 0.2,
        ..Self::RELEASE_0_33
    };

    /// The laws of release 0.33, which stand in for 0.27 to 0.38.
    pub(crate) const RELEASE_0_33: Self = Self {
        splits_by_speed: false,
        centring_distance_m: None,
        min_traffic_look_ahead_m: 4.5,
        tracks_far_curvature_faster: false,
        scales_slope_by_length: true,
        traffic_uses_friction_diamond: false,
        scales_legal_speed: true,
        desired_speed_lag_s: 0.0,
        speed_error_rise_per_s: 4.0,
        learns_throttle: false,
        uses_smallest_slip_factor: false,
        wheelspin_fall_per_s: 0.1,
        pulls_parking_brake_in_turns: true,
        stuck_timeout_s: 1.0,
        brakes_at_route_end: false,
        restores_gearbox_after_script: false,
    };

    /// The laws of release 0.39.
    pub(crate) const RELEASE_0_39: Self = Self {
        splits_by_speed: true,
        centring_distance_m: Some(100.0),
        min_traffic_look_ahead_m: 2.0,
        tracks_far_curvature_faster: true,
        scales_slope_by_length: false,
        traffic_uses_friction_diamond: true,
        scales_legal_speed: false,
        desired_speed_lag_s: 0.1,
        speed_error_rise_per_s: 4.0,
        learns_throttle: true,
        uses_smallest_slip_factor: true,
        wheelspin_fall_per_s: 0.4,
        pulls_parking_brake_in_turns: false,
        stuck_timeout_s: 5.0,
        brakes_at_route_end: true,
        restores_gearbox_after_script: true,
    };
}
