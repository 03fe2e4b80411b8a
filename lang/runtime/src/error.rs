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
    pub(crate) fn of_run(message: String) -> Error {
        if message.contains("Out of memory") { Error::OutOfMemory(message) } else { Error::Xla(message) }
    }
}
