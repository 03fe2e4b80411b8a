//! Built-ins that are written in anvl, in `lang/eval/library`. At the start only their declarations are read:
//!
//! ```text
//! # What it does.
//! # >> an example
//! # what that shows
//! fn name(parameters) = …
//! ```
//!
//! A parameter written `…name` takes the remaining arguments as a tuple. A helper's name starts with `_`, and it needs no example. A file holds nothing but functions and comments.

use super::Body::{Array, Calling, Host};
use super::builtins;
use super::host::require;
use crate::Kind;
use crate::fault::fault;
use crate::interp::{Body, Builtin};
use crate::value::Value;
use anvl_dtype::DType;
use anvl_ir::ops::{PseudoInverse, Windows};
use anvl_syntax::Symbol;

/// The module of the files whose functions need no import. Only their helpers have its name.
const PRELUDE: &str = "library";

// What every file has for its errors.
builtins! {
    "_fail(kind, message)" "" "" => "",
        Host(|tracer, a| {
            let kind = [Kind::Type, Kind::Shape, Kind::Value][a.choice(tracer, "kind", &["type", "shape", "value"])?];
            require(tracer, &Value::Bool(false), kind, &a["message"])
        });
    "_warn_unless(holds, message)" "" "" => "",
        Host(|tracer, a| tracer.warn_at_run_time(&a["holds"], &a["message"], fault!(Value, "").into_diagnostic()).map(|()| Value::None));
    // A module's own function may hide a built-in of the same name.
    "_builtin(name)" "" "" => "", Calling(|interp, a| a.text(interp.tracer(), "name").map(|name| interp.globals().builtin(Symbol::new(&name)).clone()));
    // How many derivatives are being traced, and whether one is in reverse mode.
    "_derivatives()" "" "" => "", Host(|tracer, _| Ok(Value::tuple([tracer.around().derivatives.into(), Value::Bool(tracer.around().reverses)])?));
    // Each of the `values` is added at its position along the vector `x`, which the caller has checked.
    "_add_at(x, positions, values)" "" "" => "",
        Array(|op, a| {
            let [x, values] = op.pair(anvl_dtype::Kind::Int, a, ["x", "values"])?;
            let positions = op.term(&a["positions"], DType::I64)?;
            Ok(x.scatter(&Windows::points(&[0]), &[positions], values.broadcast_to(&positions.shape()).as_column(), true))
        });
    "_pseudo_inverse(a)" "" "" => "", Array(|op, a| op.floats(a, "a").map(|a| op.g.apply(PseudoInverse, &[a.widened()]).convert(a.dtype())));
    "_describe(x)" "" "" => "", Host(|_, a| Ok(a["x"].describe().into()));
}

fn declaration(module: Option<&'static str>, comment: &[&str], code: &'static str) -> Builtin {
    let header = code.lines().next().and_then(|line| line.strip_prefix("fn ")).expect("a declaration starts with `fn`");
    let end = header.find(") =").or_else(|| header.find(") {")).expect("its parameters are on one line");
    let (signature, about) = (&header[..=end], comment.iter().take_while(|line| !line.starts_with(">> ")).count());
    let prefix = module.or(signature.starts_with('_').then_some(PRELUDE)).map(|module| format!("{module}."));
    let import = module.map(|module| format!("import {module};  "));
    let example = comment.get(about).map_or("", |line| &line[3..]);
    Builtin {
        signature: (prefix.unwrap_or_default() + signature).leak(),
        about: comment[..about].join(" ").leak(),
        example: (import.unwrap_or_default() + example).leak(),
        shows: comment.get(about + 1..).unwrap_or_default().join("\n").leak(),
        body: Body::Anvl { module: module.unwrap_or(PRELUDE), code },
    }
}

fn declared(module: Option<&'static str>, file: &'static str) -> impl Iterator<Item = Builtin> {
    file.match_indices("\nfn ").map(move |(start, _)| {
        let comment = file[..start].rsplit('\n').map_while(|line| line.strip_prefix("# "));
        let mut comment: Vec<&str> = comment.collect();
        comment.reverse();
        let code = &file[start + 1..];
        declaration(module, &comment, &code[..code.find("\nfn ").unwrap_or(code.len())])
    })
}

/// Those of one file, its helpers included. With no `module` they need no import.
pub(super) fn declarations(module: Option<&'static str>, file: &'static str) -> Vec<Builtin> {
    declared(module, file).collect()
}

/// The helpers that all files share. Each module has them under its own name.
pub(super) fn shared_helpers(module: Option<&'static str>) -> impl Iterator<Item = Builtin> {
    let own = move |builtin: &Builtin| Builtin {
        signature: format!("{}.{}", module.unwrap_or(PRELUDE), builtin.signature).leak(),
        ..builtin.clone()
    };
    declared(module, include_str!("../../library/helpers.anvl")).chain(ALL.iter().map(own))
}
