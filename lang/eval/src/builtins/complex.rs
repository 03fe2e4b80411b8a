use super::Body::Host;
use super::builtins;
use crate::fault::bail;
use crate::interp::Args;
use crate::ops::{self, Domain, Rule, widened};
use crate::stop::Result;
use crate::trace::Tracer;
use crate::value::Value;
use anvl_dtype::Scalar;
use anvl_ir::Term;

builtins! {
    "complex(re, im=0)" "The complex value with these parts." "complex([1, 2], 3)" => "c64[2] [1.0+3.0j, 2.0+3.0j]",
        Host(|tracer, a| {
            if a.values.iter().any(Value::is_complex) {
                bail!(Type, "the parts of a complex value are real, not {} and {}", a["re"].describe(), a["im"].describe());
            }
            let host = |x: &[Scalar]| Ok(Value::Complex(x[0].as_f64(), x[1].as_f64()));
            let rule = Rule { name: "complex", domain: Domain::Float, host: &host, graph: &|_, x| Ok(widened(x[0].real()).with_imag(widened(x[1].real()))) };
            ops::elementwise(tracer, &rule, &a.values)
        });
    "real(x)" "The real part, also written `x.real`." "real([1 + 2j])" => "f32[1] [1.0]",
        Host(|tracer, a| part(tracer, a, |x| if let Scalar::Complex(re, _) = x { re.into() } else { x }, |x| x.real()));
    "imag(x)" "The imaginary part, also written `x.imag`." "imag(1 + 2j)" => "2.0",
        Host(|tracer, a| part(tracer, a, |x| if let Scalar::Complex(_, im) = x { im.into() } else { Scalar::Int(0).at(crate::value::widest(x.kind())) }, |x| x.imag()));
    "conj(x)" "The complex conjugate." "conj(1 + 2j)" => "1.0-2.0j",
        Host(|tracer, a| part(tracer, a, |x| if let Scalar::Complex(re, im) = x { Scalar::Complex(re, -im) } else { x }, |x| x.conj()));
}

fn part(
    tracer: &mut Tracer,
    args: &Args,
    host: fn(Scalar) -> Scalar,
    graph: for<'g> fn(Term<'g>) -> Term<'g>,
) -> Result<Value> {
    if let Some(number) = args["x"].scalar() {
        return Ok(host(number).into());
    }
    let rule = Rule {
        name: args.name(),
        domain: Domain::Any,
        host: &|x| Ok(host(x[0]).into()),
        graph: &|_, x| Ok(graph(x[0])),
    };
    ops::elementwise(tracer, &rule, &args.values)
}
