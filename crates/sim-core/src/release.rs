//! The table of game releases. A client meets the behaviour of the release that it was written for.

/// The behaviour that differs between releases of the game.
#[derive(Debug, PartialEq)]
pub struct GameRelease {
    /// The minor number of the first protocol version that has this behaviour, such as 27 for
    /// v1.27.
    first_protocol_minor: u16,
    /// Whether `get_roads()` lists roads under their ids. Older releases use the names.
    pub lists_roads_by_id: bool,
    /// The laws by which the AI drives.
    pub driving_laws: &'static DrivingLaws,
}

/// The releases, oldest first.
static RELEASES: [GameRelease; 4] = [
    // Up to 0.26, and BeamNG.research.
    GameRelease {
        first_protocol_minor: 0,
        lists_roads_by_id: false,
        driving_laws: &DrivingLaws::UP_TO_0_26,
    },
    // 0.27 to 0.34.
    GameRelease {
        first_protocol_minor: 20,
        lists_roads_by_id: false,
        driving_laws: &DrivingLaws::RELEASE_0_33,
    },
    // 0.35 to 0.38.
    GameRelease {
        first_protocol_minor: 23,
        lists_roads_by_id: true,
        driving_laws: &DrivingLaws::RELEASE_0_33,
    },
    // 0.39.
    GameRelease {
        first_protocol_minor: 27,
        lists_roads_by_id: true,
        driving_laws: &DrivingLaws::RELEASE_0_39,
    },
];

impl GameRelease {
    /// The release that speaks protocol v1.`minor`.
    pub fn for_protocol(minor: u16) -> &'static Self {
        RELEASES
            .iter()
            .rfind(|release| release.first_protocol_minor <= minor)
            .unwrap_or(&RELEASES[0])
    }

    /// The newest release.
    pub fn newest() -> &'static Self {
        Self::for_protocol(u16::MAX)
    }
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
