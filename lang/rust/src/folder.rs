//! The temporary folder that holds everything the helper writes.

use anvl_rust_client::wire;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Makes evcxr's crate a member of our workspace. That keeps any workspace above `TMPDIR` from claiming it, and
/// replaces evcxr's profile, which leaves debug assertions on.
const WORKSPACE: &str = r#"
[workspace]
members = ["crate"]
resolver = "3"

[profile.dev]
opt-level = 3
debug = false
debug-assertions = false
overflow-checks = false
rpath = true
codegen-units = 16
"#;

const SUPPORT: [(&str, &str); 4] = [
    ("cell.rs", include_str!("support/cell.rs")),
    ("arrays.rs", include_str!("support/arrays.rs")),
    ("complex.rs", include_str!("support/complex.rs")),
    ("halves.rs", include_str!("support/halves.rs")),
];

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn at(path: &OsStr) -> Folder {
        Folder(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn prepare(&self) -> io::Result<()> {
        let support = self.0.join("crate/src/support");
        // This comes first and fails on a folder that has been used.
        fs::create_dir(self.0.join("crate"))?;
        for folder in [&support, &self.0.join("no-sources/core"), &self.0.join("tmp")] {
            fs::create_dir_all(folder)?;
        }
        SUPPORT.iter().try_for_each(|(name, text)| fs::write(support.join(name), text))?;
        fs::write(self.stdin_file(), "\n")?;
        fs::write(self.0.join("Cargo.toml"), WORKSPACE)
    }

    pub fn environment(&self) -> [(&'static str, PathBuf); 4] {
        [
            ("EVCXR_TMPDIR", self.0.join("crate")),
            // Away from the user's own evcxr settings.
            ("EVCXR_CONFIG_DIR", self.0.clone()),
            // rust-analyzer calls rustup when it finds no sources of `core`, and is slow when it finds real ones.
            ("RUST_SRC_PATH", self.0.join("no-sources")),
            // A compiler that is killed leaves its temporary files.
            ("TMPDIR", self.0.join("tmp")),
        ]
    }

    /// Where a cell tells the runner that it starts and ends.
    pub fn socket(&self) -> PathBuf {
        self.0.join("socket")
    }

    /// Stands in for a cell's standard input.
    pub fn stdin_file(&self) -> PathBuf {
        self.0.join("stdin")
    }

    /// Exists once a cell has started, and then says how it ended; `support/cell.rs` gives the format.
    pub fn report(&self) -> PathBuf {
        wire::exchange_folder(&self.0).join("report")
    }

    /// Says why the runner cut a cell short, if it did.
    pub fn complaint(&self) -> PathBuf {
        wire::exchange_folder(&self.0).join("complaint")
    }
}
