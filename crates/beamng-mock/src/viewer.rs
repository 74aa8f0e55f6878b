//! The stand-alone viewer of `view` and `play`, which has no mock server behind it.

use std::net::SocketAddr;
use std::sync::Arc;

use mock_admin::AccessPolicy;
use mock_admin::viewer::ViewSource;

use crate::StartError;
use crate::worker::Worker;

/// An HTTP server for the viewer's page alone. Dropping the viewer closes its port.
#[doc(hidden)]
pub struct Viewer {
    address: SocketAddr,
    _worker: Worker,
}

impl Viewer {
    /// Starts to serve `source`, and returns once the port accepts connections.
    pub fn start(
        address: SocketAddr,
        source: Arc<dyn ViewSource>,
        access: AccessPolicy,
    ) -> Result<Self, StartError> {
        let (address, _worker) = Worker::spawn("viewer", || {
            let (listener, address) = tcom_server::bind(address).map_err(StartError::ViewerPort)?;
            Ok((address, mock_admin::serve_viewer(listener, source, access)))
        })?;
        Ok(Self { address, _worker })
    }

    /// Returns the address at which a browser finds the viewer.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}
