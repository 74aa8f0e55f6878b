//! The requests that the simulation refuses. To serve one, move it to the family of its subject.

use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, NoArgs};

messages! {
    /// A message that the simulation refuses.
    pub enum RefusedMessage: "Refused requests";

    /// Loads a track of the game's track builder.
    LoadTrackBuilderTrack(NoArgs) -> Ack = setter(Port::Ge)
        .keys(&["path"])
        .reply("TrackBuilderTrackLoaded")
        .refused("tracks are made of the game's own pieces");

    /// Couples a vehicle to a Simulink model.
    StartCosimulation(NoArgs) -> Ack = setter(Port::Vehicle)
        .unused_by_beamngpy()
        .reply("CosimulationStarted")
        .refused(
            "no client sends it, and it needs a Simulink model at the other end of a UDP link"
        );

    /// Feeds a vehicle with the inputs of a measured test drive.
    OpenVehicleFeeder(NoArgs) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["name", "testId", "vid"])
        .reply("OpenedVehicleFeeder")
        .refused("it replays the makers' own measurements, which are not published");

    /// Reads the vertices of the roads' meshes.
    GetDecalRoadVertices(NoArgs) -> Ack = query(Port::Ge)
        .unused_by_beamngpy()
        .reply("DecalRoadVertices")
        .refused("no client sends it, and the form of its reply is not known");

    /// Opens shared memory for a camera of the oldest clients.
    OpenShmem(NoArgs) -> Ack = setter(Port::Ge)
        .between(19, 19)
        .keys(&["name", "size"])
        .reply("OpenedShmem")
        .refused(
            "clients before 1.24 can share memory only on Windows; give their sensors \
             shmem=False"
        );
}
