//! The built-in functions. Each is one declaration, from which argument checking, help, completion and the
//! reference page derive, and whose example a test runs.

mod along;
mod args;
mod complex;
mod convolution;
mod einsum;
mod elementwise;
mod files;
mod fourier;
mod host;
mod library;
mod linalg;
mod make;
mod on_numbers;
mod pictures;
mod random;
mod reduce;
mod sequences;
mod sets;
mod settings;
mod shape;
mod sorting;
mod special;
mod strings;
mod text_order;
mod transform;

pub(crate) use files::path_of;
pub(crate) use pictures::choices as picture_choices;

use crate::interp::{Body, Builtin};
use std::sync::LazyLock;

/// A part of the reference page.
pub(crate) struct Group {
    pub title: &'static str,
    native: &'static [Builtin],
    written_in_anvl: Vec<Builtin>,
}

impl Group {
    fn native(title: &'static str, native: &'static [Builtin]) -> Group {
        Group { title, native, written_in_anvl: Vec::new() }
    }

    fn with(mut self, file: &'static str) -> Group {
        self.written_in_anvl.extend(library::declarations(None, file));
        self
    }

    fn module(name: &'static str, files: &[&'static str]) -> Group {
        let own = files.iter().flat_map(|file| library::declarations(Some(name), file));
        Group { title: name, native: &[], written_in_anvl: own.chain(library::shared_helpers(Some(name))).collect() }
    }

    fn with_helpers(&self) -> impl Iterator<Item = &Builtin> {
        self.native.iter().chain(&self.written_in_anvl)
    }

    pub fn builtins(&self) -> impl Iterator<Item = &Builtin> {
        self.with_helpers().filter(|builtin| !builtin.name().contains("._"))
    }
}

macro_rules! anvl {
    ($file:literal) => {
        include_str!(concat!("../../library/", $file, ".anvl"))
    };
}

pub(crate) static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(|| {
    vec![
        Group::native("Make and convert", make::ALL).with(anvl!("make")),
        Group::native("Dtypes", &[]).with(anvl!("dtypes")),
        Group::native("Elementwise", elementwise::ALL).with(anvl!("elementwise")),
        Group::native("Complex numbers", complex::ALL).with(anvl!("complex")),
        Group::native("Special functions", special::ALL).with(anvl!("special")),
        Group::native("Reduce", reduce::ALL).with(anvl!("reduce")),
        Group::native("Statistics", &[]).with(anvl!("statistics")),
        Group::native("Along an axis", along::ALL).with(anvl!("along")),
        Group::native("Sets and searching", sets::ALL).with(anvl!("sets")),
        Group::native("Shape", shape::ALL).with(anvl!("shape")),
        Group::native("Linear algebra", linalg::ALL).with(anvl!("linalg")),
        Group::native("Fourier transforms", fourier::ALL).with(anvl!("fourier")),
        Group::native("Convolution and curves", convolution::ALL).with(anvl!("curves")),
        Group::native("Random", random::ALL).with(anvl!("random")),
        Group::native("Transform", transform::ALL),
        Group::native("Tuples, trees and tables", sequences::ALL).with(anvl!("sequences")),
        Group::native("Strings", strings::ALL),
        Group::native("Host", host::ALL),
        Group::native("Devices and defaults", settings::ALL),
        Group::native("Files", files::ALL),
        Group::native("Pictures", pictures::ALL),
        Group::module("nn", &[anvl!("nn")]),
        Group::module("optim", &[anvl!("optim"), anvl!("solvers")]),
        Group::module("stats", &[anvl!("distributions"), anvl!("frozen")]),
        Group::module("ode", &[anvl!("ode")]),
    ]
});

/// Helpers too.
pub(crate) fn all() -> impl Iterator<Item = &'static Builtin> {
    static HELPERS: LazyLock<Vec<Builtin>> = LazyLock::new(|| library::shared_helpers(None).collect());
    GROUPS.iter().flat_map(Group::with_helpers).chain(&*HELPERS)
}

/// Rows of `"signature" "about" "example" => "what it shows", body;`.
macro_rules! builtins {
    ($($signature:literal $about:literal $example:literal => $shows:literal, $body:expr;)*) => {
        pub(super) const ALL: &[$crate::interp::Builtin] =
            &[$($crate::interp::Builtin { signature: $signature, about: $about, example: $example, shows: $shows, body: $body }),*];
    };
}
use builtins;
