use anvl_display::text::{self, Look};
use anvl_eval::{Cell, CellReport, Event, Options, Output, SessionHandle, Shown};
use anvl_ir::Target;
use std::path::Path;

pub struct Session(pub SessionHandle);

pub struct Ran {
    pub printed: String,
    pub report: CellReport,
}

/// Most of these tests' time is XLA's, so executables are kept from run to run, unless their modules are being collected.
pub fn options() -> Options {
    let mut options = Options::from_environment().unwrap();
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("executables");
    options.runtime.cache_folder = options.runtime.module_folder.is_none().then_some(kept);
    options.rust_helper = Some(Path::new(env!("CARGO_BIN_EXE_anvl-repl")).with_file_name("anvl-rust"));
    options
}

/// `make test` runs these tests a second time, with the lowering that a GPU gets.
pub fn target() -> Target {
    options().lowering.unwrap_or(Target::Host)
}

impl Session {
    pub fn with(options: Options) -> Session {
        Session(SessionHandle::spawn(options).unwrap())
    }

    pub fn run(&self, code: &str) -> Ran {
        let mut printed = String::new();
        let report = self.0.run(Cell::new(code), &mut |event| match event {
            Event::Output(Output::Notice(_)) | Event::Tick { .. } => {}
            Event::Output(Output::Value { value: Shown::Picture(picture), .. }) => {
                printed += &(picture.summary() + "\n")
            }
            Event::Output(output) => printed += &text::output(&output, Look::PLAIN),
        });
        Ran { printed, report }
    }

    /// The value of a cell that must succeed.
    pub fn value(&self, code: &str) -> Shown {
        let report = self.run(code).report;
        assert!(report.error.is_none(), "{code}: {:?}", report.error.map(|error| error.message));
        report.value
    }
}
