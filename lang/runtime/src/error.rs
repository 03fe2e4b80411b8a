#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Error {
    /// No plugin or no such device. The text names the remedy.
    #[error("{0}")]
    Device(String),
    #[error("{0}")]
    OutOfMemory(String),
    #[error("{0}")]
    Xla(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub(crate) fn no_memory(bytes: usize) -> Error {
        Error::OutOfMemory(format!("the system has no memory left for {bytes} bytes"))
    }

    pub(crate) fn of_run(message: String) -> Error {
        if message.contains("Out of memory") { Error::OutOfMemory(message) } else { Error::Xla(message) }
    }
}

pub(crate) fn ensure_room(bytes: usize) -> crate::Result<()> {
    if anvl_dtype::can_allocate(bytes) { Ok(()) } else { Err(Error::no_memory(bytes)) }
}
