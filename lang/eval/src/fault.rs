//! Errors. Every layer can end in one; tracing adds demands to them, and the interpreter adds jumps.

use crate::{Diagnostic, Kind};

pub(crate) type Result<T> = std::result::Result<T, Fault>;

pub(crate) enum Fault {
    Error(Box<Diagnostic>),
    /// An error that a trace never puts off until run time.
    Limit(Box<Diagnostic>),
    /// Work that does not fit under the memory cap. The session adds a hint that names the largest variables.
    OverCap(Box<Diagnostic>),
    /// The code cannot be compiled: `jit` runs it as written, and a transformation fails.
    Unsupported(Box<Diagnostic>),
}

/// What may be an error, and can then be pointed at the source.
pub(crate) trait MayBeFault {
    fn diagnostic(&mut self) -> Option<&mut Diagnostic>;
}

macro_rules! fault {
    ($kind:ident, $($message:tt)*) => {
        $crate::fault::Fault::Error($crate::Diagnostic::new($crate::Kind::$kind, format!($($message)*)))
    };
}

macro_rules! bail {
    ($($fault:tt)*) => { return Err($crate::fault::fault!($($fault)*).into()) };
}
pub(crate) use bail;
pub(crate) use fault;

/// Comes before a large allocation on the host, whose failure would end the process.
pub(crate) fn ensure_allocatable(bytes: usize) -> Result<()> {
    if !anvl_dtype::can_allocate(bytes) {
        bail!(Memory, "this needs {}, which the system would not give", crate::size_text(bytes));
    }
    Ok(())
}

impl Diagnostic {
    pub(crate) fn new(kind: Kind, message: String) -> Box<Diagnostic> {
        Box::new(Diagnostic { kind, message, hint: None, at: None, labels: Vec::new(), calls: Vec::new() })
    }

    pub(crate) fn is_at_place_of(&self, other: &Diagnostic) -> bool {
        self.at.as_ref().zip(other.at.as_ref()).is_some_and(|(own, other)| own.is_same(other))
    }

    /// Whether it depends on values, and so counts only if the code is reached.
    pub(crate) fn can_wait(&self) -> bool {
        matches!(self.kind, Kind::Index | Kind::Value | Kind::Assert)
    }
}

impl Fault {
    pub fn limit(message: impl Into<String>) -> Fault {
        Fault::Limit(Diagnostic::new(Kind::Value, message.into()))
    }

    pub fn unsupported(cause: impl Into<String>) -> Fault {
        Fault::Unsupported(Diagnostic::new(Kind::Type, cause.into()))
    }

    pub fn interrupted() -> Fault {
        fault!(Interrupt, "interrupted")
    }

    pub fn diagnostic_mut(&mut self) -> &mut Diagnostic {
        let (Fault::Error(error) | Fault::Limit(error) | Fault::OverCap(error) | Fault::Unsupported(error)) = self;
        error
    }

    pub fn into_diagnostic(self) -> Diagnostic {
        let (Fault::Error(error) | Fault::Limit(error) | Fault::OverCap(error) | Fault::Unsupported(error)) = self;
        *error
    }

    pub fn hint(self, hint: impl Into<String>) -> Fault {
        self.maybe_hint(Some(hint.into()))
    }

    pub fn maybe_hint(mut self, hint: Option<String>) -> Fault {
        if hint.is_some() {
            self.diagnostic_mut().hint = hint;
        }
        self
    }
}

impl MayBeFault for Fault {
    fn diagnostic(&mut self) -> Option<&mut Diagnostic> {
        Some(self.diagnostic_mut())
    }
}

impl From<anvl_runtime::Error> for Fault {
    fn from(error: anvl_runtime::Error) -> Fault {
        match error {
            anvl_runtime::Error::Device(message) => fault!(Device, "{message}"),
            anvl_runtime::Error::OutOfMemory(message) => fault!(Memory, "{message}"),
            anvl_runtime::Error::Xla(message) => fault!(Internal, "XLA failed: {message}"),
            anvl_runtime::Error::Interrupted => Fault::interrupted(),
        }
    }
}
