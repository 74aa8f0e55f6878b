//! The forms in which a handler can give its reply.

use tcom_protocol::{Failure, Reply, Table};

use crate::sensors::RenderPool;

/// A handler's reply of type `T`, or the means to make it.
pub enum Response<T> {
    /// The reply is ready.
    Now(T),
    /// The reply takes long to make, so a job makes it on another thread. An error of the job
    /// becomes an error reply.
    Later(RenderJob<T>),
    /// The client gets these replies in place of the declared ones.
    Raw(Vec<Reply>),
}

/// A job that makes a reply. The job decides whether it needs the rendering threads.
pub type RenderJob<T> = Box<dyn FnOnce(&RenderPool) -> Result<T, String> + Send>;

/// The result of any handler, once its reply has been converted to a table.
pub type Handled = Result<Response<Table>, Failure>;

impl<T> From<T> for Response<T> {
    fn from(reply: T) -> Self {
        Self::Now(reply)
    }
}

impl<T: Send + 'static> Response<T> {
    /// Has `render` make the reply later, on the rendering threads.
    pub fn rendered(render: impl FnOnce() -> Result<T, String> + Send + 'static) -> Self {
        Self::Later(Box::new(|pool| pool.run(render)))
    }
}

impl<T: Into<Table> + 'static> Response<T> {
    /// Converts the reply to a table, now or once it is made.
    pub(super) fn into_fields(self) -> Response<Table> {
        match self {
            Self::Now(reply) => Response::Now(reply.into()),
            Self::Later(job) => Response::Later(Box::new(|pool| job(pool).map(T::into))),
            Self::Raw(replies) => Response::Raw(replies),
        }
    }
}

impl Response<Table> {
    /// Returns the reply's fields, and makes them on this thread if they are not ready. Of raw
    /// replies, these are the fields of the first.
    pub(super) fn finish(self, pool: &RenderPool) -> Result<Table, Failure> {
        match self {
            Self::Now(fields) => Ok(fields),
            Self::Later(job) => job(pool).map_err(Failure::error),
            Self::Raw(replies) => Ok(replies
                .into_iter()
                .next()
                .map(|reply| reply.0)
                .unwrap_or_default()),
        }
    }
}
