//! Everything that the handlers do only for older releases of BeamNGpy.
//!
//! The differences themselves are flags of `Dialect`, which the client's protocol version selects.
//! A handler serves the newest client, and calls into this module where an older one needs another
//! form of a request or a reply. Requests that only older clients send are handled here whole.

pub(super) mod environment;
pub(super) mod legacy_camera;
pub(super) mod legacy_imu;
pub(super) mod platoons;
pub(super) mod roads;
pub(super) mod scenarios;
pub(super) mod scene_tree;
pub(super) mod sensor_file_keys;
pub(super) mod sensors;
pub(super) mod statistics_log;
pub(super) mod vehicles;
