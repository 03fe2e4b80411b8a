use super::Body::{Calling, Host};
use super::{builtins, on_numbers};
use crate::fault::{bail, fault};
use crate::interp::Args;
use crate::ops::{
    Domain, Rule, widened, {self},
};
use crate::stop::Result;
use crate::trace::{Interval, Tracer};
use crate::value::{Unrounded, Value};
use anvl_dtype::{DType, Scalar};
use anvl_ir::Term;
use anvl_ir::ops::{Binary, Fold, Unary};
use anvl_syntax::ast::BinaryOp;
use std::f64::consts::{LN_2, LN_10};

/// A float function of one argument: on the host, and as a primitive.
macro_rules! float {
    ($host:expr, $op:ident) => {
        Host(|tracer, a| of_floats(tracer, a, |x| $host(x[0]), |x| x[0].unary(Unary::$op)))
    };
}

builtins! {
    "abs(x)" "The absolute value." "abs([-1, 2])" => "i32[2] [1, 2]",
        Host(|tracer, a| match a["x"] {
            Value::Complex(re, im) => Ok(Value::Float(re.hypot(im))),
            _ => of_any(tracer, a, f64::abs, i64::checked_abs, |x| if is_signed(x) { x.abs() } else { x }),
        });
    "sign(x)" "-1, 0 or 1." "sign([-2.5, 0.0])" => "f32[2] [-1.0, 0.0]",
        Host(|tracer, a| of_any(tracer, a, |x| if x == 0.0 { x } else { x.signum() }, |x| Some(x.signum()), |x| if is_signed(x) { x.sign() } else { x.ne(0).convert(x.dtype()) }));
    "square(x)" "`x * x`." "square([2, 3])" => "i32[2] [4, 9]", Host(|tracer, a| of_any(tracer, a, |x| x * x, |x| x.checked_mul(x), |x| Fold::Product.of(x, x)));
    "sqrt(x)" "The square root." "sqrt([4, 9])" => "f32[2] [2.0, 3.0]", float!(f64::sqrt, Sqrt);
    "rsqrt(x)" "`1 / sqrt(x)`." "rsqrt(4)" => "0.5", float!(|x: f64| 1.0 / x.sqrt(), Rsqrt);
    "cbrt(x)" "The cube root." "cbrt(-8)" => "-2.0", float!(libm::cbrt, Cbrt);
    "exp(x)" "The exponential." "exp(0)" => "1.0", float!(f64::exp, Exp);
    "expm1(x)" "`exp(x) - 1`, exact near zero." "expm1(1e-20)" => "1e-20", float!(f64::exp_m1, Expm1);
    "log(x)" "The natural logarithm." "log([1, 0])" => "f32[2] [0.0, -inf]", float!(f64::ln, Log);
    "log1p(x)" "`log(1 + x)`, exact near zero." "log1p(1e-20)" => "1e-20", float!(f64::ln_1p, Log1p);
    "log2(x)" "The logarithm to base 2." "log2(8)" => "3.0", Host(|tracer, a| of_floats(tracer, a, |x| x[0].log2(), |x| logarithm(x[0], LN_2)));
    "log10(x)" "The logarithm to base 10." "log10(1000)" => "3.0", Host(|tracer, a| of_floats(tracer, a, |x| x[0].log10(), |x| logarithm(x[0], LN_10)));
    "logaddexp(a, b)" "`log(exp(a) + exp(b))`, without overflow." "logaddexp(1000, -inf)" => "1000.0",
        Host(|tracer, a| of_floats(tracer, a, |x| on_numbers::logaddexp(x[0], x[1]), |x| x[0].binary(Binary::LogAddExp, x[1])));
    "hypot(a, b)" "`sqrt(a * a + b * b)`, without overflow." "hypot(3, 4)" => "5.0",
        Host(|tracer, a| of_floats(tracer, a, |x| x[0].hypot(x[1]), |x| x[0].binary(Binary::Hypot, x[1])));
    "sin(x)" "The sine, of radians." "sin(pi / 2)" => "1.0", float!(f64::sin, Sin);
    "cos(x)" "The cosine, of radians." "cos(pi)" => "-1.0", float!(f64::cos, Cos);
    "tan(x)" "The tangent, of radians." "tan(0)" => "0.0", float!(f64::tan, Tan);
    "asin(x)" "The inverse sine." "asin(1) / pi" => "0.5", float!(f64::asin, Asin);
    "acos(x)" "The inverse cosine." "acos(-1) / pi" => "1.0", float!(f64::acos, Acos);
    "atan(x)" "The inverse tangent." "atan(1) / pi" => "0.25", float!(f64::atan, Atan);
    "atan2(y, x)" "The angle of the point (x, y)." "atan2(-1, 0) / pi" => "-0.5",
        Host(|tracer, a| of_floats(tracer, a, |x| x[0].atan2(x[1]), |x| x[0].binary(Binary::Atan2, x[1])));
    "sinh(x)" "The hyperbolic sine." "sinh(0)" => "0.0", float!(f64::sinh, Sinh);
    "cosh(x)" "The hyperbolic cosine." "cosh(0)" => "1.0", float!(f64::cosh, Cosh);
    "tanh(x)" "The hyperbolic tangent." "tanh(inf)" => "1.0", float!(f64::tanh, Tanh);
    "asinh(x)" "The inverse hyperbolic sine." "asinh(0)" => "0.0", float!(libm::asinh, Asinh);
    "acosh(x)" "The inverse hyperbolic cosine." "acosh(1)" => "0.0",
        // libm gives a number for some negative arguments.
        float!(|x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, Acosh);
    "atanh(x)" "The inverse hyperbolic tangent." "atanh(1)" => "inf", float!(libm::atanh, Atanh);
    "floor(x)" "Rounds down. Integers stay as they are." "floor([1.5, -1.5])" => "f32[2] [1.0, -2.0]",
        Host(|tracer, a| of_any(tracer, a, f64::floor, Some, |x| on_floats(x, Term::floor)));
    "ceil(x)" "Rounds up." "ceil([1.5, -1.5])" => "f32[2] [2.0, -1.0]", Host(|tracer, a| of_any(tracer, a, f64::ceil, Some, |x| on_floats(x, Term::ceil)));
    "round(x, decimals=0)" "Rounds to the nearest, and halves to the even one." "round([0.5, 1.5, 2.6])" => "f32[3] [0.0, 2.0, 3.0]", Host(round);
    "trunc(x)" "Rounds towards zero." "trunc([1.5, -1.5])" => "f32[2] [1.0, -1.0]",
        Host(|tracer, a| of_any(tracer, a, f64::trunc, Some, |x| on_floats(x, |x| x.lt(0).select(x.ceil(), x.floor()))));
    "erf(x)" "The error function." "erf(inf)" => "1.0", float!(libm::erf, Erf);
    "erfc(x)" "`1 - erf(x)`, exact in the tail." "erfc(0)" => "1.0", float!(libm::erfc, Erfc);
    "erfinv(x)" "The inverse of `erf`." "round(erfinv(erf(0.5)), 6)" => "0.5", float!(on_numbers::erfinv, ErfInv);
    "lgamma(x)" "The logarithm of the gamma function's absolute value." "round(exp(lgamma(5)))" => "24.0", float!(on_numbers::lgamma, Lgamma);
    "digamma(x)" "The derivative of `lgamma`." "round(digamma(1), 4)" => "-0.5772", float!(on_numbers::digamma, Digamma);
    "polygamma(n, x)" "The `n`th derivative of `digamma`." "round(polygamma(1, 1), 4)" => "1.6449",
        Host(|tracer, a| of_floats(tracer, a, |x| on_numbers::polygamma(x[0], x[1]), |x| x[0].binary(Binary::Polygamma, x[1])));
    "sigmoid(x)" "`1 / (1 + exp(-x))`." "sigmoid(0)" => "0.5", float!(|x: f64| 1.0 / (1.0 + (-x).exp()), Sigmoid);
    "relu(x)" "`maximum(x, 0)`, with a derivative of zero at zero." "relu([-1.0, 2.0])" => "f32[2] [0.0, 2.0]",
        Host(|tracer, a| of_any(tracer, a, |x| if x <= 0.0 { 0.0 } else { x }, |x| Some(x.max(0)), |x| if is_signed(x) { x.replace(x.le(0), 0) } else { x }));
    "softplus(x)" "`log(1 + exp(x))`, without overflow." "softplus(1000)" => "1000.0",
        Host(|tracer, a| of_floats(tracer, a, |x| on_numbers::logaddexp(x[0], 0.0), |x| x[0].binary(Binary::LogAddExp, 0)));
    "maximum(a, b)" "The greater of each pair; NaN if either is." "maximum([1, 5], 3)" => "i32[2] [3, 5]", Host(|tracer, a| extreme(tracer, "maximum", Fold::Max, &a.values));
    "minimum(a, b)" "The lesser of each pair; NaN if either is." "minimum([1, 5], 3)" => "i32[2] [1, 3]", Host(|tracer, a| extreme(tracer, "minimum", Fold::Min, &a.values));
    "clip(x, min=none, max=none)" "`x`, kept between two bounds." "clip([1, 5, 9], 2, 6)" => "i32[3] [2, 5, 6]",
        Host(|tracer, a| {
            let mut bounds = [(Fold::Max, a.given("min")), (Fold::Min, a.given("max"))].into_iter();
            bounds.try_fold(a["x"].clone(), |x, (fold, bound)| bound.map_or(Ok(x.clone()), |bound| extreme(tracer, "clip", fold, &[x, bound.clone()])))
        });
    "where(condition, x=none, y=none, size=none, fill_value=none)" "`x` where the condition is true, else `y`. The side that is not chosen adds nothing to a gradient. With neither, it is `nonzero`."
        "where([true, false], 1, -1)" => "i32[2] [1, -1]",
        Calling(|interp, a| match a["x"].is_none() && a["y"].is_none() {
            true => interp.use_builtin("nonzero", [&a["condition"], &a["size"], a.given("fill_value").unwrap_or(&Value::Int(0))]),
            false if a.values[3..].iter().all(Value::is_none) => ops::leafwise(interp.tracer(), "where", &a.values[..3], &mut choose),
            false => bail!(Value, "`where` takes `size` and `fill_value` only without `x` and `y`"),
        });
    "isnan(x)" "Whether it is NaN." "isnan([1.0, nan])" => "bool[2] [false, true]", Host(|tracer, a| test(tracer, a, f64::is_nan, |x| x.is_nan()));
    "isinf(x)" "Whether it is infinite." "isinf([1.0, -inf])" => "bool[2] [false, true]", Host(|tracer, a| test(tracer, a, f64::is_infinite, |x| x.real().abs().eq(f64::INFINITY) | x.imag().abs().eq(f64::INFINITY)));
    "isfinite(x)" "Whether it is neither infinite nor NaN." "isfinite([1.0, nan])" => "bool[2] [true, false]", Host(|tracer, a| test(tracer, a, f64::is_finite, |x| x.is_finite()));
    "xor(a, b)" "Exclusive or, of bools or of the bits of integers." "xor([6, 1], 3)" => "i32[2] [5, 2]",
        Host(|tracer, a| {
            let host = |x: &[Scalar]| Ok(if let Scalar::Bool(_) = x[0] { Value::Bool(x[0] != x[1]) } else { Value::Int((x[0].as_i128() ^ x[1].as_i128()) as i64) });
            ops::elementwise(tracer, &Rule { name: "xor", domain: Domain::Bits, host: &host, graph: &|_, x| Ok(x[0] ^ x[1]) }, &a.values)
        });
    "popcount(x)" "The number of bits that are set." "popcount([7, -1])" => "i32[2] [3, 32]",
        Host(|tracer, a| {
            let host = |x: &[Scalar]| Ok(Value::Int((x[0].as_i128() as i64).count_ones().into()));
            ops::elementwise(tracer, &Rule { name: "popcount", domain: Domain::Integer, host: &host, graph: &|_, x| Ok(x[0].unary(Unary::Popcount)) }, &a.values)
        });
}

type Graph = for<'g> fn(Term<'g>) -> Term<'g>;

fn is_signed(x: Term) -> bool {
    x.dtype().is_inexact() || x.dtype().is_signed_int()
}

fn on_floats<'g>(x: Term<'g>, change: impl Fn(Term<'g>) -> Term<'g>) -> Term<'g> {
    if x.dtype().is_inexact() { change(x) } else { x }
}

/// Exact at the powers of the base, where the quotient of logarithms may be a bit off and then floor wrongly.
fn logarithm(x: Term, natural: f64) -> Term {
    let (dtype, x) = (x.dtype(), widened(x));
    let rough = x.log() / natural;
    if x.is_complex() {
        return rough;
    }
    let whole = rough.round().stop_gradient();
    let is_power = (rough - whole).abs().le(whole.abs() * (1.25 * x.dtype().epsilon()));
    (rough + is_power.select((whole - rough).stop_gradient(), 0)).convert(dtype)
}

fn of_floats(
    tracer: &mut Tracer,
    args: &Args,
    host: fn(&[f64]) -> f64,
    graph: for<'g> fn(&[Term<'g>]) -> Term<'g>,
) -> Result<Value> {
    let host = |x: &[Scalar]| Ok(Value::Float(host(&[x[0].as_f64(), x[x.len() - 1].as_f64()])));
    ops::elementwise(
        tracer,
        &Rule { name: args.name(), domain: Domain::Float, host: &host, graph: &|_, x| Ok(graph(x)) },
        &args.values,
    )
}

/// A function that keeps its argument's dtype.
fn of_any(
    tracer: &mut Tracer,
    args: &Args,
    float: fn(f64) -> f64,
    int: fn(i64) -> Option<i64>,
    graph: Graph,
) -> Result<Value> {
    let host = |x: &[Scalar]| match x[0] {
        Scalar::Float(x) => Ok(Value::Float(float(x))),
        Scalar::Int(x) => int(x).map(Value::Int).ok_or_else(|| fault!(Value, "{}({x}) overflows i64", args.name())),
        _ => Ok(x[0].into()),
    };
    ops::elementwise(
        tracer,
        &Rule { name: args.name(), domain: Domain::Any, host: &host, graph: &|_, x| Ok(graph(x[0])) },
        &args.values[..1],
    )
}

fn test(tracer: &mut Tracer, args: &Args, host: fn(f64) -> bool, graph: Graph) -> Result<Value> {
    let on_host = |x: &[Scalar]| Ok(Value::Bool(host(x[0].as_f64())));
    let rule = Rule {
        name: args.name(),
        domain: Domain::Any,
        host: &on_host,
        graph: &|op, x| Ok(if x[0].dtype().is_inexact() { graph(x[0]) } else { op.g.scalar(DType::Bool, host(0.0)) }),
    };
    ops::elementwise(tracer, &rule, &args.values)
}

fn round(tracer: &mut Tracer, args: &Args) -> Result<Value> {
    let decimals = tracer.known_int(&args["decimals"], &args.role("decimals"))?;
    if decimals == 0 {
        return of_any(tracer, args, f64::round_ties_even, Some, |x| on_floats(x, Term::round));
    }
    let scale = 10f64.powi(decimals.unsigned_abs().min(300) as i32);
    let (there, back) = if decimals > 0 { (scale, 1.0) } else { (1.0, scale) };
    let rounded = |x: f64| {
        Some((x * there / back).round_ties_even() * back / there).filter(|rounded| rounded.is_finite()).unwrap_or(x)
    };
    let host = |x: &[Scalar]| {
        Ok(if let Scalar::Float(x) = x[0] {
            Value::Float(rounded(x))
        } else if decimals > 0 {
            x[0].into()
        } else {
            Value::Int(rounded(x[0].as_f64()) as i64)
        })
    };
    let rule = Rule {
        name: "round",
        domain: Domain::Numeric,
        host: &host,
        graph: &|_, x| {
            Ok(x[0].map_parts(|x| {
                let rounded = (x.convert(DType::F64) * there / back).round() * back / there;
                if x.dtype().is_int() && decimals > 0 {
                    x
                } else {
                    rounded.is_finite().select(rounded.convert(x.dtype()), x)
                }
            }))
        },
    };
    ops::elementwise(tracer, &rule, &args.values[..1])
}

pub(super) fn extreme(tracer: &mut Tracer, name: &str, fold: Fold, values: &[Value]) -> Result<Value> {
    let host = |x: &[Scalar]| {
        let is_less =
            if let Scalar::Float(first) = x[0] { first < x[1].as_f64() } else { x[0].as_i128() < x[1].as_i128() };
        let nan = x.iter().find(|x| x.as_f64().is_nan());
        Ok((*nan.unwrap_or(&x[usize::from(is_less == (fold == Fold::Max))])).into())
    };
    ops::elementwise(
        tracer,
        &Rule { name, domain: Domain::Any, host: &host, graph: &|_, x| Ok(fold.of(x[0], x[1])) },
        values,
    )
}

fn choose(tracer: &mut Tracer, values: &[Value]) -> Result<Value> {
    if let Some(other) = values.iter().find(|value| value.ty().is_none()) {
        bail!(Type, "`where` takes numbers and arrays, not {}", other.describe());
    }
    let all_numbers = values.iter().all(|value| value.number_kind().is_some());
    let dtype = if all_numbers {
        ops::computing_dtype(tracer, "where", Domain::Any, &values[1..])?
    } else {
        tracer.array_dtype(&values[1..])?
    };
    if let (Some(condition), true) = (values[0].scalar(), all_numbers) {
        return ops::number_as(tracer, &values[if condition.parts() != [0.0; 2] { 1 } else { 2 }], dtype.kind());
    }
    let is_bool = values[0].ty().is_some_and(|ty| ty.dtype == DType::Bool);
    let condition =
        if is_bool { values[0].clone() } else { ops::binary(tracer, BinaryOp::Ne, &values[0], &Value::Int(0))? };
    let range = if all_numbers { tracer.range(&values[1]).hull(tracer.range(&values[2])) } else { Interval::default() };
    let chosen = ops::broadcasting(tracer, values, range, |op| {
        Ok(op.term(&condition, DType::Bool)?.select(op.term(&values[1], dtype)?, op.term(&values[2], dtype)?))
    })?;
    if dtype.is_float() && values[1..].iter().all(|side| side.own_float_dtype().is_none()) {
        return Ok(chosen.rounded_from(Unrounded::Choice { condition, sides: [values[1].clone(), values[2].clone()] }));
    }
    Ok(chosen)
}
