use super::Body::Host;
use super::builtins;
use crate::interp::Args;
use crate::ops::{self, Domain, Rule};
use crate::stop::Result;
use crate::trace::Tracer;
use crate::value::Value;
use anvl_dtype::{DType, Scalar};
use anvl_ir::Term;
use anvl_ir::ops::Special::{self, *};
use anvl_ir::ops::Tail::{Lower, Upper};

builtins! {
    "gamma(x)" "The gamma function." "gamma([5, 0.5])" => "f32[2] [24.0, 1.7724539]", Host(|tracer, a| special(tracer, a, Gamma));
    "betaln(a, b)" "The logarithm of the beta function's absolute value." "round(exp(betaln(2, 2)), 4)" => "0.1667", Host(|tracer, a| special(tracer, a, BetaLn));
    "gammainc(a, x)" "The regularised lower incomplete gamma function." "round(gammainc(1, log(4)), 9)" => "0.75", Host(|tracer, a| special(tracer, a, GammaInc(Lower)));
    "gammaincc(a, x)" "`1 - gammainc(a, x)`, exact in the tail." "round(log(gammaincc(1, 300)), 9)" => "-300.0", Host(|tracer, a| special(tracer, a, GammaInc(Upper)));
    "gammaincinv(a, p)" "The `x` at which `gammainc` is `p`." "round(exp(gammaincinv(1, 0.75)), 9)" => "4.0", Host(|tracer, a| special(tracer, a, GammaIncInv(Lower)));
    "gammainccinv(a, p)" "The `x` at which `gammaincc` is `p`." "round(gammainccinv(1, exp(-300)), 9)" => "300.0", Host(|tracer, a| special(tracer, a, GammaIncInv(Upper)));
    "betainc(a, b, x)" "The regularised incomplete beta function." "round(betainc(2, 1, 0.5), 9)" => "0.25", Host(|tracer, a| special(tracer, a, BetaInc(Lower)));
    "betaincc(a, b, x)" "`1 - betainc(a, b, x)`, exact in the tail." "round(betaincc(2, 1, 0.5), 9)" => "0.75", Host(|tracer, a| special(tracer, a, BetaInc(Upper)));
    "betaincinv(a, b, p)" "The `x` at which `betainc` is `p`." "round(betaincinv(2, 1, 0.25), 9)" => "0.5", Host(|tracer, a| special(tracer, a, BetaIncInv(Lower)));
    "betainccinv(a, b, p)" "The `x` at which `betaincc` is `p`." "round(betainccinv(2, 1, 0.75), 9)" => "0.5", Host(|tracer, a| special(tracer, a, BetaIncInv(Upper)));
    "erfcx(x)" "`exp(x * x) * erfc(x)`, without overflow." "erfcx(0)" => "1.0", Host(|tracer, a| special(tracer, a, Erfcx));
    "erfcinv(x)" "The inverse of `erfc`." "round(erfcinv(erfc(20)), 9)" => "20.0", Host(|tracer, a| special(tracer, a, ErfcInv));
    "i0e(x)" "The modified Bessel function of order 0, times `exp(-abs(x))`." "i0e(0)" => "1.0", Host(|tracer, a| special(tracer, a, I0e));
    "i1e(x)" "The modified Bessel function of order 1, times `exp(-abs(x))`." "round(i1e(1), 4)" => "0.2079", Host(|tracer, a| special(tracer, a, I1e));
}

fn special(tracer: &mut Tracer, args: &Args, function: Special) -> Result<Value> {
    let host = |x: &[Scalar]| {
        Ok(Value::Float(anvl_native::special::value(function, [0, 1, 2].map(|at| x[at.min(x.len() - 1)].as_f64()))))
    };
    let rule = Rule {
        name: args.name(),
        domain: Domain::Float,
        host: &host,
        graph: &|op, x| {
            let operands: Vec<Term> = x.iter().map(|x| x.convert(DType::F64)).collect();
            let aligned = Term::aligned([0, 1, 2].map(|at| operands[at.min(x.len() - 1)]));
            Ok(op.g.apply(function, &aligned[..x.len()]).convert(x[0].dtype()))
        },
    };
    ops::elementwise(tracer, &rule, &args.values)
}
