use super::Body::{Calling, Host};
use super::builtins;
use crate::fault::{bail, fault};
use crate::interp::{Args, Axes, JitOptions, Selected, Transform, Wrt, jitted};
use crate::ops::{self};
use crate::stop::Result;
use crate::trace::{Interval, Tracer};
use crate::value::Value;
use crate::wording::listed;
use anvl_syntax::Symbol;
use std::slice::from_ref;

builtins! {
    "jit(f, static=(), donate=(), device=none)" "`f`, compiled for each signature that it is called with. `static` and `donate` name parameters."
        "jit(x => x * 2)([1, 2])" => "i32[2] [2, 4]", Host(jit);
    "grad(f, wrt=0, has_aux=false)" "The gradient of a scalar function. `wrt` is a position, a parameter's name, or a tuple of them."
        "grad(x => x ** 3)(2.0)" => "12.0", Host(|tracer, a| gradient(tracer, a, false));
    "value_and_grad(f, wrt=0, has_aux=false)" "As `grad`, giving the function's value too." "value_and_grad(x => x ** 3)(2.0)" => "(8.0, 12.0)",
        Host(|tracer, a| gradient(tracer, a, true));
    "jacobian(f, wrt=0, has_aux=false)" "The derivative of each result in each input; the result's axes come first."
        "jacobian(x => x * x)([1.0, 2.0])" => "f32[2, 2]\n[[2.0, 0.0],\n [0.0, 4.0]]", Host(|tracer, a| jacobian(tracer, a, a.function("f")?.clone()));
    "hessian(f, wrt=0, has_aux=false)" "The second derivatives." "hessian(x => x[0] * x[1])([1.0, 2.0])" => "f32[2, 2]\n[[0.0, 1.0],\n [1.0, 0.0]]",
        Host(|tracer, a| jacobian(tracer, a, a.function("f")?.clone()).and_then(|first| jacobian(tracer, a, first)));
    "jvp(f, primals, tangents)" "The value of `f` at a tuple of arguments, and its derivative in the direction of `tangents`."
        "jvp(sin, (0.0,), (2.0,))" => "(0.0, 2.0)", Calling(|interp, a| interp.forward_derivative(a.function("f")?, a["primals"].one_or_many(), a["tangents"].one_or_many()));
    "vjp(f, …primals)" "The value of `f`, and a function from a cotangent of that to a tuple of the arguments' cotangents."
        "y, back = vjp((a, b) => a * b, 2.0, 3.0); back(1.0)" => "(3.0, 2.0)", Calling(|interp, a| interp.reverse_derivative(a.function("f")?, a["primals"].parts()));
    "vmap(f, in_axes=0, out_axes=0)" "`f`, mapped over an axis of its arguments. `none` leaves an argument whole."
        "vmap(dot, in_axes=(0, none))([[1, 2], [3, 4]], [1, 1])" => "i32[2] [3, 7]",
        Host(|tracer, a| Transform::Vmap { in_axes: axes(tracer, &a["in_axes"])?, out_axes: axes(tracer, &a["out_axes"])? }.of(a.function("f")?.clone()));
    "scan(f, init, xs, reverse=false)" "Runs `carry, y = f(carry, x)` along the first axis of `xs`, and gives the last carry and the stacked `y`."
        "scan((c, x) => (c + x, c), 0, [1, 2, 3])" => "(i32[] 6, i32[3] [0, 1, 3])",
        Calling(|interp, a| a.flag(interp.tracer(), "reverse").and_then(|reverse| interp.scan(a.function("f")?, a["init"].clone(), a["xs"].clone(), reverse)));
    "checkpoint(f)" "`f`, whose intermediate values reverse mode computes again instead of keeping them. It draws the same numbers, and prints once."
        "grad(checkpoint(x => x ** 3))(2.0)" => "12.0", Host(|_, a| Transform::Checkpoint.of(a.function("f")?.clone()));
    "custom_jvp(f, rule)" "`f`, with the derivative that `rule(primals, tangents)` gives. That takes two tuples, and returns the value and its tangent."
        "grad(custom_jvp(round, (x, dx) => (round(x[0]), dx[0])))(0.3)" => "1.0",
        Host(|_, a| Transform::CustomJvp.with_rules(vec![a.function("f")?.clone(), a.function("rule")?.clone()]));
    "custom_vjp(f, forward, backward)" "`f`, with its own reverse mode: `forward` takes its arguments and returns `(y, residuals)`, and `backward(residuals, dy)` returns a tuple of their cotangents."
        "grad(custom_vjp(x => 5 * x, x => (5 * x, none), (r, dy) => (clip(5 * dy, -1, 1),)))(2.0)" => "1.0",
        Host(|_, a| Transform::CustomVjp.with_rules(vec![a.function("f")?.clone(), a.function("forward")?.clone(), a.function("backward")?.clone()]));
    "stop_gradient(x)" "`x`, with no derivative." "grad(x => x * stop_gradient(x))(3.0)" => "3.0",
        Host(|tracer, a| a["x"].map_data(&mut |leaf| match leaf.ty() {
            Some(ty) if ty.dtype.is_inexact() && tracer.is_tracing() && !leaf.is_computed() => {
                let leaf = tracer.settle(leaf.clone())?;
                ops::broadcasting(tracer, from_ref(&leaf), Interval::default(), |op| Ok(op.term(&leaf, leaf.ty().map_or(ty.dtype, |own| own.dtype))?.stop_gradient()))
            }
            _ => Ok(leaf.clone()),
        }));
}

fn jit(tracer: &mut Tracer, args: &Args) -> Result<Value> {
    let function = args.function("f")?;
    let mut names = |option: &str| {
        let name = |item: &Value| match item {
            Value::Int(position)
                if let Some(name) =
                    usize::try_from(*position).ok().and_then(|at| function.parameter_names().get(at).copied()) =>
            {
                Ok(name)
            }
            _ => tracer.known_str(item, &args.role(option)).map(|name| Symbol::new(&name)),
        };
        args.given(option).map_or(&[][..], Value::one_or_many).iter().map(name).collect::<Result<Vec<_>>>()
    };
    let options = JitOptions { statics: names("static")?, donated: names("donate")?, device: args.device(tracer)? };
    jitted(function.clone(), options)
}

fn wrt(tracer: &mut Tracer, args: &Args) -> Result<Wrt> {
    let (function, role) = (args.function("f")?, args.role("wrt"));
    let selected = |item: &Value| {
        if !item.is_text() {
            return tracer.known_int(item, &role).map(Selected::Position);
        }
        let (name, parameters) = (Symbol::new(&tracer.known_str(item, &role)?), function.parameter_names());
        if !parameters.contains(&name) {
            return Err(fault!(Value, "`{}` has no parameter `{name}`", function.function_name())
                .hint(format!("its parameters are ({})", listed(parameters)))
                .into());
        }
        Ok(Selected::Name(name))
    };
    Ok(Wrt {
        arguments: args["wrt"].one_or_many().iter().map(selected).collect::<Result<_>>()?,
        is_tuple: args["wrt"].as_tuple().is_some(),
    })
}

fn gradient(tracer: &mut Tracer, args: &Args, with_value: bool) -> Result<Value> {
    Transform::Grad { wrt: wrt(tracer, args)?, has_aux: args.flag(tracer, "has_aux")?, with_value }
        .of(args["f"].clone())
}

fn jacobian(tracer: &mut Tracer, args: &Args, function: Value) -> Result<Value> {
    Transform::Jacobian { wrt: wrt(tracer, args)?, has_aux: args.flag(tracer, "has_aux")? }.of(function)
}

fn axes(tracer: &mut Tracer, value: &Value) -> Result<Axes> {
    match value {
        Value::None => Ok(Axes::All(None)),
        Value::Tree(tree) if tree.shell.is_data() => Ok(Axes::Parts(
            tree.shell.clone(),
            tree.parts.iter().map(|part| axes(tracer, part)).collect::<Result<_>>()?,
        )),
        _ if value.is_literal() => bail!(Type, "the axes of `vmap` are written as a tuple, not as an array"),
        _ => Ok(Axes::All(Some(tracer.known_int(value, "an axis of `vmap`")?))),
    }
}
