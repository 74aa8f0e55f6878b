//! The Lua files of the API, which are compiled into the program.

/// The name under which all files of the API are compiled, and which error messages show.
pub(super) const API_CHUNK_NAME: &str = "=[mock]";

/// The sources of the API that every state has, in the order in which they are loaded. Each gets
/// the table `mock`, which users' chunks cannot reach.
pub(super) const COMMON_API: &[&str] = &[
    include_str!("api/sandbox.lua"),
    include_str!("api/tables.lua"),
    include_str!("api/strings.lua"),
    include_str!("api/patterns.lua"),
    include_str!("api/compatibility.lua"),
    include_str!("api/loader.lua"),
    include_str!("api/support.lua"),
    include_str!("api/helpers.lua"),
    include_str!("api/common.lua"),
    include_str!("api/extensions.lua"),
    include_str!("api/entries.lua"),
];
pub(super) const ENGINE_API: &[&str] = &[
    include_str!("api/scene.lua"),
    include_str!("api/engine.lua"),
    include_str!("api/modules.lua"),
];
pub(super) const VEHICLE_API: &[&str] = &[
    include_str!("api/vehicle.lua"),
    include_str!("api/drivetrain.lua"),
    include_str!("api/electrics.lua"),
    include_str!("api/ai.lua"),
    include_str!("api/modules.lua"),
];

/// The sources that a state loads only when a chunk needs them, each with the name by which
/// `api/loader.lua` asks for it.
pub(super) const ON_DEMAND_API: &[(&str, &str)] = &[
    ("body", include_str!("api/on_demand/body.lua")),
    ("collections", include_str!("api/on_demand/collections.lua")),
    ("colors", include_str!("api/on_demand/colors.lua")),
    ("driving", include_str!("api/on_demand/driving.lua")),
    ("dumps", include_str!("api/on_demand/dumps.lua")),
    (
        "engine_helpers",
        include_str!("api/on_demand/engine_helpers.lua"),
    ),
    (
        "engine_sensors",
        include_str!("api/on_demand/engine_sensors.lua"),
    ),
    ("environment", include_str!("api/on_demand/environment.lua")),
    (
        "environments",
        include_str!("api/on_demand/environments.lua"),
    ),
    ("exporters", include_str!("api/on_demand/exporters.lua")),
    ("game_names", include_str!("api/on_demand/game_names.lua")),
    ("geometry", include_str!("api/on_demand/geometry.lua")),
    ("json_reader", include_str!("api/on_demand/json_reader.lua")),
    ("lights", include_str!("api/on_demand/lights.lua")),
    ("meshes", include_str!("api/on_demand/meshes.lua")),
    (
        "newer_helpers",
        include_str!("api/on_demand/newer_helpers.lua"),
    ),
    ("numbers", include_str!("api/on_demand/numbers.lua")),
    ("objects", include_str!("api/on_demand/objects.lua")),
    ("quaternions", include_str!("api/on_demand/quaternions.lua")),
    ("roads", include_str!("api/on_demand/roads.lua")),
    ("routes", include_str!("api/on_demand/routes.lua")),
    ("scenarios", include_str!("api/on_demand/scenarios.lua")),
    ("screen", include_str!("api/on_demand/screen.lua")),
    (
        "serialization",
        include_str!("api/on_demand/serialization.lua"),
    ),
    (
        "shared_sensors",
        include_str!("api/on_demand/shared_sensors.lua"),
    ),
    (
        "signal_logger",
        include_str!("api/on_demand/signal_logger.lua"),
    ),
    ("spawn", include_str!("api/on_demand/spawn.lua")),
    (
        "stack_vectors",
        include_str!("api/on_demand/stack_vectors.lua"),
    ),
    ("structs", include_str!("api/on_demand/structs.lua")),
    ("system", include_str!("api/on_demand/system.lua")),
    ("text", include_str!("api/on_demand/text.lua")),
    ("time", include_str!("api/on_demand/time.lua")),
    ("traffic", include_str!("api/on_demand/traffic.lua")),
    (
        "traffic_signals",
        include_str!("api/on_demand/traffic_signals.lua"),
    ),
    (
        "vector_methods",
        include_str!("api/on_demand/vector_methods.lua"),
    ),
    ("vectors", include_str!("api/on_demand/vectors.lua")),
    (
        "vehicle_getters",
        include_str!("api/on_demand/vehicle_getters.lua"),
    ),
    (
        "vehicle_sensors",
        include_str!("api/on_demand/vehicle_sensors.lua"),
    ),
    ("vehicles", include_str!("api/on_demand/vehicles.lua")),
];
