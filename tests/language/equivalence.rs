//! `jit` changes speed, never meaning. `ANVL_SEEDS=100..900` tries other programs.

use crate::programs::Generator;
use crate::session::{Session, options};
use anvl_eval::Kind;
use std::ops::Range;

pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let asked = std::env::var("ANVL_SEEDS").ok();
    asked
        .and_then(|range| range.split_once("..").map(|(from, to)| from.parse().unwrap()..to.parse().unwrap()))
        .unwrap_or(usual)
}

/// Everything about a cell that a user could tell the modes apart by.
type Observed = (String, String, Option<(Kind, String, u32)>);

fn observed(session: &Session, code: &str) -> Observed {
    let ran = session.run(code);
    assert!(ran.report.warnings.is_empty(), "{code}\n{}", ran.report.warnings[0].message);
    let error = ran.report.error.map(|error| (error.kind, error.message, error.at.unwrap().span.start));
    assert!(!matches!(error, Some((Kind::Internal | Kind::Syntax, ..))), "{code}\n{error:?}");
    (ran.printed, ran.report.value.text(200).replace("-0.0", " 0.0").replace(' ', ""), error)
}

/// With `jit`, without it, and without it but with every statement compiled.
struct Modes([Session; 3]);

impl Modes {
    fn new(setup: &str) -> Modes {
        let session = |(jit, direct)| Session::with(anvl_eval::Options { jit, direct, ..options() });
        let modes = Modes([(true, true), (false, true), (false, false)].map(session));
        modes.define(setup);
        modes
    }

    fn define(&self, code: &str) {
        for session in &self.0 {
            session.value(code);
        }
    }

    /// With `jit` and without. The two ways to run without it must agree.
    fn observe(&self, code: &str) -> [Observed; 2] {
        let [on, direct, compiled] = self.0.each_ref().map(|session| observed(session, code));
        assert_eq!(direct, compiled, "direct and compiled differ on\n{code}");
        [on, direct]
    }
}

#[test]
fn expressions_mean_the_same() {
    let modes = Modes::new("x = [1, -2, 0, 4]; u = ui8([0, 1, 2, 200]); h = f16([0.5, -2, 0, 8]); m = x > 0");
    for seed in seeds(0..120) {
        let code = format!("jit fn f(k, s) = {}\n(f(3, 1.5), f(0, -0.25))", Generator::new(seed).expression(3));
        let [on, off] = modes.observe(&code);
        // A type error is found when tracing, and so before an error of value.
        let is_found_early =
            matches!((&on.2, &off.2), (Some((Kind::Type | Kind::Shape, ..)), Some((Kind::Value | Kind::Index, ..))));
        assert!(on == off || is_found_early, "seed {seed}\n{code}\n on: {on:?}\noff: {off:?}");
    }
}

#[test]
fn float_arithmetic_rounds_and_overflows_the_same() {
    let modes = Modes::new(
        "a = [0.1, -7.3, 82, 1e10]; b = [3.3, 41, -0.7, 1e-10]; d = f64([0.1, 1e300, -1e-300, 123])
         huge = [3e38, -1e30, 1e20, inf]; tiny = [2e-38, 1e-30, -1e-20, 0]
         h = f16([0.1, 300, -60000, 0.001]); g = bf16([0.1, 257, -1e38, 1e-30])
         fn rounded(p) = where(isnan(p), 0, p)
         # Each number of the result in full, which a shown array is not.
         fn digits(y) { y = f64(y); (item(y[0]), item(y[1]), item(y[2]), item(y[3])) }",
    );
    for seed in seeds(0..40) {
        let mut generator = Generator::new(seed);
        let [first, second, third] = [2, 3, 3].map(|depth| generator.arithmetic(depth));
        let code =
            format!("jit fn f(s) = ({first}, {second}, {third})\nfor y in f(0.3) {{ print(y.dtype, digits(y)) }}");
        let [on, off] = modes.observe(&code);
        assert!(on == off && on.2.is_none(), "seed {seed}\n{code}\n on: {on:?}\noff: {off:?}");
    }
}

#[test]
fn nested_control_flow_means_the_same() {
    let modes = Modes::new("w = [2, 7, 1, 8]");
    let mut finished = 0;
    for seed in seeds(0..40) {
        let mut generator = Generator::new(seed);
        let body =
            [generator.block(3), generator.block(2)].map(|block| block[1..block.len() - 1].to_string()).join("\n");
        let definition = format!(
            "jit fn f(x, a, n) {{\n b = 2; y = x * 1; r = {{k: 1, v: x}}; t = (0, 1)\n{body}\n(a + b + r.k + t[0], x + y + r.v)\n}}"
        );
        modes.define(&definition);
        for call in ["seed(1); (f([1, 2, 3, 4], 1, 4), uniform())", "f([5, -1, 0, 2], 6, 0)", "uniform()"] {
            let [on, off] = modes.observe(call);
            assert_eq!(on, off, "seed {seed}\n{definition}\n{call}");
            finished += usize::from(on.2.is_none() && call.contains("f("));
        }
    }
    assert!(finished > 20, "nearly every program failed");
}

/// Under `jit` these operands are constants, which two compilers fold before any kernel sees them.
#[test]
fn constants_fold_to_what_kernels_compute() {
    let modes = Modes::new("0");
    let groups: [(&[&str], &[&str]); 4] = [
        (
            &["i32(-7)", "i8(3)", "i64(-1)", "ui8(200)"],
            &["A + B", "A * B", "A // B", "A % B", "A < B", "A >= B", "maximum(A, B)", "A >> abs(B) % 8"],
        ),
        (
            &["f32(-7.5)", "f64(nan)", "f32(-inf)", "f16(0)"],
            &["A - B", "A / B", "A % B", "A < B", "A != B", "A == B", "maximum(A, B)", "minimum(A, B)"],
        ),
        (
            &["bool(true)", "bool(false)", "ui8(255)"],
            &["A + B", "A * B", "A < B", "A == B", "maximum(A, B)", "where(A, B, 1)"],
        ),
        (
            &["bool(true)", "i8(-2)", "ui32(4000000000)", "f32(-1e20)", "f32(-2.7)", "f64(nan)"],
            &["(i32(A), ui8(A), i64(A), f32(A), bf16(A), bool(A), abs(A), sign(A))"],
        ),
    ];
    for (operands, forms) in groups {
        for form in forms {
            let rights = if form.contains('B') { operands } else { &[""] };
            let pairs = operands.iter().flat_map(|a| rights.iter().map(move |b| form.replace('A', a).replace('B', b)));
            let code = format!("jit(() => ({}))()", pairs.collect::<Vec<_>>().join(", "));
            let [on, off] = modes.observe(&code);
            assert!(on == off && on.2.is_none(), "{code}\n on: {on:?}\noff: {off:?}");
        }
    }
}
