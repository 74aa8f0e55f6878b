//! The table of game releases. A client meets the behaviour of the release that it was written for.

/// The behaviour that differs between releases of the game.
#[derive(Debug, PartialEq)]
pub struct GameRelease {
    /// The minor number of the first protocol version that has this behaviour, such as 27 for
    /// v1.27.
    first_protocol: u16,
    /// Whether `get_roads()` lists roads under their ids. Older releases use the names.
    pub lists_roads_by_id: bool,
    /// How the AI drives.
    pub driving: &'static DrivingLaws,
}

/// The releases, oldest first.
static RELEASES: [GameRelease; 4] = [
    // Up to 0.26, and BeamNG.research.
    GameRelease {
        first_protocol: 0,
        lists_roads_by_id: false,
        driving: &DrivingLaws::UP_TO_0_26,
    },
    // 0.27 to 0.34.
    GameRelease {
        first_protocol: 20,
        lists_roads_by_id: false,
        driving: &DrivingLaws::OF_0_33,
    },
    // 0.35 to 0.38.
    GameRelease {
        first_protocol: 23,
        lists_roads_by_id: true,
        driving: &DrivingLaws::OF_0_33,
    },
    // 0.39.
    GameRelease {
        first_protocol: 27,
        lists_roads_by_id: true,
        driving: &DrivingLaws::OF_0_39,
    },
];

impl GameRelease {
    /// The release that speaks protocol v1.`minor`.
    pub fn for_protocol(minor: u16) -> &'static Self {
        RELEASES
            .iter()
            .rfind(|release| release.first_protocol <= minor)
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
    /// Whether the pieces of the line grow with the speed. Otherwise they grow only with the
    /// distance ahead.
    pub(crate) splits_by_speed: bool,
    /// Without lane keeping, the line returns from the car's offset to the road's middle within
    /// this distance.
    pub(crate) centring_m: Option<f64>,
    /// The least distance to the steering target in `traffic`.
    pub(crate) traffic_look_ahead_m: f64,
    /// Whether curvature is followed faster far ahead. Otherwise it is followed faster near the
    /// car.
    pub(crate) follows_far_curvature_faster: bool,
    /// Whether the effect of a slope on grip grows with the length of a piece, which is a slip in
    /// the older script.
    pub(crate) scales_slope_by_length: bool,
    /// Whether braking and cornering add up to the budget after `traffic` was chosen. Otherwise
    /// they form a circle.
    pub(crate) traffic_adds_up_forces: bool,
    /// Whether `legal` scales the road's limit by aggression and only closes the throttle.
    /// Otherwise it caps the plan.
    pub(crate) scales_legal_speed: bool,
    /// The lag of the wanted speed.
    pub(crate) wanted_speed_lag_s: f64,
    /// The rate at which the error in speed, which opens the throttle, may grow towards its true
    /// value.
    pub(crate) speed_error_rise_per_s: f64,
    /// Whether the throttle comes from a learned model of the car. Otherwise it is in proportion to
    /// the error.
    pub(crate) learns_throttle: bool,
    /// Whether each pedal keeps the smallest of its factors for slip, which are milder too.
    /// Otherwise they multiply.
    pub(crate) keeps_smallest_factor: bool,
    /// The rate at which the smoothed factor for wheelspin falls.
    pub(crate) wheelspin_fall_per_s: f64,
    /// Whether the AI pulls the parking brake when its target lies far to one side.
    pub(crate) pulls_parking_brake_in_turns: bool,
    /// How long a car pushes in vain before it reverses.
    pub(crate) stuck_after_s: f64,
    /// Whether the AI brakes to rest beyond the end of a route. Otherwise it only pulls the parking
    /// brake.
    pub(crate) brakes_at_route_end: bool,
    /// Whether the gearbox returns to its earlier mode after a script.
    pub(crate) restores_gearbox_after_script: bool,
}

impl DrivingLaws {
    /// A script from about 0.23 has this slower throttle. The release that changed it is not known.
    pub(crate) const UP_TO_0_26: Self = Self {
        speed_error_rise_per_s: 0.2,
        ..Self::OF_0_33
    };

    pub(crate) const OF_0_33: Self = Self {
        splits_by_speed: false,
        centring_m: None,
        traffic_look_ahead_m: 4.5,
        follows_far_curvature_faster: false,
        scales_slope_by_length: true,
        traffic_adds_up_forces: false,
        scales_legal_speed: true,
        wanted_speed_lag_s: 0.0,
        speed_error_rise_per_s: 4.0,
        learns_throttle: false,
        keeps_smallest_factor: false,
        wheelspin_fall_per_s: 0.1,
        pulls_parking_brake_in_turns: true,
        stuck_after_s: 1.0,
        brakes_at_route_end: false,
        restores_gearbox_after_script: false,
    };

    pub(crate) const OF_0_39: Self = Self {
        splits_by_speed: true,
        centring_m: Some(100.0),
        traffic_look_ahead_m: 2.0,
        follows_far_curvature_faster: true,
        scales_slope_by_length: false,
        traffic_adds_up_forces: true,
        scales_legal_speed: false,
        wanted_speed_lag_s: 0.1,
        speed_error_rise_per_s: 4.0,
        learns_throttle: true,
        keeps_smallest_factor: true,
        wheelspin_fall_per_s: 0.4,
        pulls_parking_brake_in_turns: false,
        stuck_after_s: 5.0,
        brakes_at_route_end: true,
        restores_gearbox_after_script: true,
    };
}
