//! Samplers. Each call takes one key from the session's stream, and makes its words from that and their positions.

use super::Body::{Array, Host};
use super::args::{ensure_axes, ensure_shape};
use super::builtins;
use super::make::spread;
use crate::fault::bail;
use crate::interp::Args;
use crate::ops::widened;
use crate::stop::Result;
use crate::trace::Operation;
use crate::value::Value;
use anvl_dtype::{DType, Kind, Shape, Type};
use anvl_ir::ops::{Binary, Draw, Fold, Loop, LoopParts, Seed, Sort, Unary};
use anvl_ir::{Builder, Term};
use std::f64::consts::SQRT_2;

builtins! {
    "seed(n)" "Restarts the random stream, so that a run can be repeated." "seed(1); a = normal(2); seed(1); all(a == normal(2))" => "bool[] true",
        Host(|tracer, a| {
            a["n"].ensure_integer(&a.role("n"))?;
            if tracer.is_tracing() {
                tracer.operate(&a.values, |op| {
                    op.g.push(Seed, &[op.term(&a["n"], DType::I64)?]);
                    Ok(())
                })?;
            } else {
                tracer.flush()?;
                let seed = tracer.known_int(&a["n"], "a seed")?;
                tracer.executor_mut().seed(seed);
            }
            Ok(Value::None)
        });
    "random_state(state=none)" "The place in the random stream, as an integer that `save` can store. Given one, it goes back there."
        "s = random_state(); a = normal(2); random_state(s); all(a == normal(2))" => "bool[] true",
        Host(|tracer, a| {
            tracer.on_host("`random_state`")?;
            let Some(state) = a.given("state") else { return Ok(Value::Int(tracer.executor().random_counter() as i64)) };
            if state.ty().is_none_or(|ty| ty.dtype != DType::I64 || ty.count() != 1) {
                bail!(Type, "`random_state` takes the integer that it gave, not {}", state.describe());
            }
            let counter = tracer.known_int(state, &a.role("state"))? as u64;
            tracer.executor_mut().set_random_counter(counter);
            Ok(Value::None)
        });
    "uniform(shape=(), low=0, high=1, dtype=none, device=none)" "Uniform draws from `low` up to but without `high`." "all(uniform(100, 2, 3) < 3)" => "bool[] true", Array(uniform);
    "normal(shape=(), dtype=none, device=none)" "Standard normal draws." "normal((2, 3)).shape" => "(2, 3)",
        Array(|op, a| {
            let (shape, dtype) = (op.shape(a, "shape")?, float_dtype(op, a, &[])?);
            Ok((symmetric(words(op, &shape), dtype).unary(Unary::erfinv_of_draws(&shape)) * SQRT_2).convert(dtype))
        });
    "randint(shape, low, high, dtype=none, device=none)" "Uniform integers from `low` up to but without `high`." "randint(3, 7, 8)" => "i32[3] [7, 7, 7]", Array(randint);
    "bernoulli(shape=(), p=0.5, device=none)" "Bools that are true with probability `p`." "bernoulli(2, 1.0)" => "bool[2] [true, true]",
        Array(|op, a| {
            let shape = op.shape(a, "shape")?;
            let p = spread(op.probability(a, "p")?, &shape)?;
            Ok(unit(words(op, &shape), DType::F64).lt(p))
        });
    "binomial(shape, n, p, dtype=none, device=none)" "The successes in `n` trials of probability `p`." "binomial(2, 10, 1.0)" => "i32[2] [10, 10]", Array(binomial);
    "permutation(n, device=none)" "The integers below `n` in a random order, or the rows of an array." "sort(permutation(3))" => "i32[3] [0, 1, 2]",
        Array(|op, a| {
            let rows = a["n"].ty().is_some_and(|ty| ty.rank() > 0).then(|| op.input(a, "n")).transpose()?;
            let count = rows.map_or_else(|| op.count(a, "n"), |rows| Ok(rows.dim(0)))?;
            let order = words(op, &[count]).sort(Sort::Positions);
            Ok(rows.map_or_else(|| op.as_indices(order), |rows| rows.take(0, order)))
        });
    "categorical(logits, axis=-1, shape=none, device=none)" "Positions along `axis`, drawn with the probabilities `softmax(logits)`."
        "categorical([-inf, 0.0], shape=3)" => "i32[3] [1, 1, 1]", Array(categorical);
}

fn counters<'g>(builder: &'g Builder, shape: &[usize]) -> Term<'g> {
    builder.iota(Type::new(DType::U64, &[shape.iter().product()]), 0).reshape(shape)
}

fn words<'g>(op: &Operation<'_, 'g>, shape: &[usize]) -> Term<'g> {
    op.g.apply(Draw, &[]).random_words(counters(op.g, shape))
}

/// The top `bits` of each word, as a float that holds them exactly.
fn top_bits(words: Term, bits: i32) -> Term {
    let (whole, float) = if bits > 24 { (DType::I64, DType::F64) } else { (DType::I32, DType::F32) };
    words.binary(Binary::ShiftRightLogical, 64 - bits).convert(whole).convert(float)
}

/// In [0, 1), on a grid that `dtype` holds exactly.
fn unit(words: Term, dtype: DType) -> Term {
    let bits = 1 - dtype.epsilon().log2() as i32;
    top_bits(words, bits) * 2f64.powi(-bits)
}

/// In (-1, 1), symmetric about zero; in f32 at least.
fn symmetric(words: Term, dtype: DType) -> Term {
    let bits = if dtype == DType::F64 { 53 } else { 24 };
    ((top_bits(words, bits) - 2f64.powi(bits - 1)) * 2 + 1) * 2f64.powi(-bits)
}

fn float_dtype(op: &Operation, args: &Args, bounds: &[&str]) -> Result<DType> {
    match args.dtype("dtype")? {
        Some(dtype) if !dtype.is_float() => bail!(Type, "`{}` draws floats, not {dtype}", args.name()),
        dtype => dtype.map_or_else(|| op.dtype_for(Kind::Float, args, bounds), Ok),
    }
}

fn uniform<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let (shape, dtype) = (op.shape(args, "shape")?, float_dtype(op, args, &["low", "high"])?);
    let (low, high) = (spread(op.term(&args["low"], dtype)?, &shape)?, spread(op.term(&args["high"], dtype)?, &shape)?);
    let drawn = unit(words(op, &shape), dtype).mul_add(widened(high) - widened(low), widened(low)).convert(dtype);
    // Rounding may reach `high`.
    Ok(drawn.replace(drawn.eq(high), low))
}

fn randint<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let (shape, dtype) = (op.shape(args, "shape")?, op.dtype(args, Kind::Int)?);
    ["low", "high"].into_iter().try_for_each(|name| op.integers(args, name))?;
    if !dtype.is_int() {
        bail!(Type, "`randint` draws integers, not {dtype}");
    }
    let (low, high) = (op.term(&args["low"], DType::I64)?, op.term(&args["high"], DType::I64)?);
    let [least, greatest] = <[i128; 2]>::from(dtype.int_range()).map(|end| end.min(i64::MAX.into()) as i64);
    let message =
        move |high: i64| format!("`randint` needs `low` below `high`, both within {dtype}, but `high` is {high}");
    let span = spread(high, &shape)? - spread(low, &shape)?;
    match (&args["low"], &args["high"]) {
        (Value::Int(low), Value::Int(high)) if low >= high || *low < least || high - 1 > greatest => {
            bail!(Value, "{} and `low` is {low}", message(*high))
        }
        (Value::Int(_), Value::Int(_)) => {}
        _ => op.check(low.lt(high) & low.ge(least) & (high - 1).le(greatest), high, crate::Kind::Value, message),
    }
    Ok((low + (words(op, &shape) % span.bitcast(DType::U64)).bitcast(DType::I64)).convert(dtype))
}

/// By inverting the distribution function, for a mean of at most 10.
fn few_successes<'g>(u: Term<'g>, n: Term<'g>, p: Term<'g>) -> Term<'g> {
    const TERMS: usize = 64;
    let none = (n * (-p).log1p()).exp();
    let counted =
        Loop::counted(u.builder, TERMS, &[u, n, p / (1.0 - p)], &[u.zeros_like(), none, none], |turn, given, carry| {
            let (k, [u, n, odds], [successes, mass, below]) =
                (turn.convert(DType::F64), [given[0], given[1], given[2]], [carry[0], carry[1], carry[2]]);
            let next = mass * (n - k) / (k + 1) * odds;
            vec![successes + (u.ge(below) & k.lt(n)).convert(DType::F64), next, below + next]
        });
    counted[0]
}

/// Hörmann's transformed rejection (BTRS), for a mean above 10. Elements that are not `wanted` count as done.
fn many_successes<'g>(key: Term<'g>, n: Term<'g>, p: Term<'g>, wanted: Term<'g>) -> Term<'g> {
    const ROUNDS: usize = 100;
    let carry = vec![wanted.reduce_all(Fold::Max), wanted, (n * p).floor()];
    let args = LoopParts {
        count: key.builder.scalar(DType::I64, ROUNDS),
        constants: vec![key, n, p],
        carry,
        stacks: Vec::new(),
    };
    let body = Builder::new();
    let inside = args.inputs_in(&body);
    let ([key, n, p], waiting) = ([0, 1, 2].map(|index| inside.constants[index]), inside.carry[1]);
    let round = |draw: i32| {
        key.random_words((inside.count * 2 + draw).bitcast(DType::U64)).random_words(counters(&body, &n.shape()))
    };
    let (u, v) = (symmetric(round(1), DType::F64) * 0.5, unit(round(2), DType::F64));
    let (deviation, edge, mode) = ((n * p * (1.0 - p)).sqrt(), 0.5 - u.abs(), ((n + 1) * p).floor());
    let b = deviation * 2.53 + 1.15;
    let a = b * 0.0248 + p * 0.01 - 0.0873;
    let k = ((a * 2 / edge + b) * u + n * p + 0.5).floor();
    let log_ways = |k| -(n.scalar(1) + k).unary(Unary::Lgamma) - (n - k + 1.0).unary(Unary::Lgamma);
    let height = (v * (5.1 / b + 2.83) * deviation / (a / edge.square() + b)).log();
    let is_under = height.le(log_ways(k) - log_ways(mode) + (k - mode) * (p / (1.0 - p)).log());
    let accepted = waiting & k.ge(0) & k.le(n) & ((edge.ge(0.07) & v.le(0.92 - 4.2 / b)) | is_under);
    let waiting = waiting & !accepted;
    let graph = body.finish(&[waiting.reduce_all(Fold::Max), waiting, accepted.select(k, inside.carry[2])]);
    args.repeat(graph, &Loop { exits: true, ..Loop::plain(Some(ROUNDS)) })[3]
}

fn binomial<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let (shape, dtype) = (op.shape(args, "shape")?, op.dtype(args, Kind::Int)?);
    op.term(&args["n"], dtype)?;
    let n = op.require(
        args,
        "n",
        "a whole number that is not negative",
        |n| n >= 0.0 && n.fract() == 0.0,
        |n| n.ge(0) & n.eq(n.floor()),
    )?;
    let (n, p) = (spread(n.stop_gradient(), &shape)?, spread(op.probability(args, "p")?.stop_gradient(), &shape)?);
    let (key, rare) = (op.g.apply(Draw, &[]), p.minimum(1.0 - p));
    let is_many = (n * rare).gt(10);
    let few =
        few_successes(unit(key.random_words(key.scalar(0)).random_words(counters(op.g, &shape)), DType::F64), n, rare);
    let successes = is_many.select(many_successes(key, n, rare, is_many), few);
    Ok(p.gt(0.5).select(n - successes, successes).convert(dtype))
}

fn categorical<'g>(op: &mut Operation<'_, 'g>, args: &Args) -> Result<Term<'g>> {
    let logits = widened(op.floats(args, "logits")?);
    ensure_axes(logits, 1, args)?;
    if logits.is_complex() {
        bail!(Type, "`logits` of `categorical` must be real, not {}", logits.ty());
    }
    let logits = logits.move_axis(op.axis(args, "axis", logits)?, logits.rank() - 1);
    let mut shape: Shape =
        if args["shape"].is_none() { logits.shape()[..logits.rank() - 1].into() } else { op.shape(args, "shape")? };
    shape.push(logits.dim(-1));
    ensure_shape(&shape)?;
    if logits.dim(-1) == 0 {
        bail!(Value, "`categorical` has nothing to choose from in {}", logits.ty());
    }
    let logits = spread(logits, &shape)?;
    // Gumbel noise, from a uniform draw that is neither 0 nor 1.
    let noise = -(-symmetric(words(op, &shape), logits.dtype()).abs().log()).log();
    Ok(op.as_indices((logits + noise).position_of(Fold::Max, shape.len() - 1)))
}
