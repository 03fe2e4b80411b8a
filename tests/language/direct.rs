//! The direct path against compiled code, for every primitive and dtype, on empty, odd and large shapes.
//!
//! Integers, bools and all that only moves elements or rounds once must have the same bits. Other floats may differ by
//! the ulps that `allowed_ulps` states.

use crate::primitives::{CASES, Harness};
use crate::session::target;
use anvl_direct::{Plan, State};
use anvl_dtype::{DType, HostArray, Kind, Scalar, Type};
use anvl_ir::ops::*;
use anvl_ir::{Builder, Graph, Rounding, Target, Term};
use anvl_runtime::{Argument, Interrupt};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

/// The last takes several jobs, threads and stages of a reduction, and ends inside a tile.
const SHAPES: [[usize; 2]; 3] = [[0, 3], [7, 5], [67, 1031]];

/// One of each size, since compiling takes most of the time, and only sizes matter to how large work is cut up.
const LARGE_DTYPES: [DType; 4] = [DType::I8, DType::BF16, DType::F32, DType::I64];

type Family = for<'g> fn(&'g Builder, Term<'g>, Term<'g>) -> Vec<Term<'g>>;

const FOLDS: [Fold; 4] = [Fold::Sum, Fold::Product, Fold::Max, Fold::Min];

fn real_dtypes() -> impl Iterator<Item = DType> {
    DType::ALL.into_iter().filter(|dtype| !dtype.is_complex())
}

fn takes_unary(op: Unary, kind: Kind) -> bool {
    match op {
        Unary::StopGradient => true,
        Unary::Neg | Unary::Abs | Unary::Sign => kind != Kind::Bool,
        Unary::Not => kind != Kind::Float,
        Unary::Popcount => kind == Kind::Int,
        _ => kind == Kind::Float,
    }
}

fn takes_binary(op: Binary, dtype: DType) -> bool {
    match op {
        Binary::Max | Binary::Min => true,
        Binary::Add | Binary::Sub | Binary::Mul | Binary::Div | Binary::Rem => dtype != DType::Bool,
        Binary::And | Binary::Or | Binary::Xor => !dtype.is_float(),
        Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightLogical => dtype.is_int(),
        Binary::RandomWord => dtype == DType::U64,
        Binary::Pow | Binary::Atan2 | Binary::Hypot | Binary::LogAddExp | Binary::Polygamma => dtype.is_float(),
    }
}

fn elementwise<'g>(_: &'g Builder, a: Term<'g>, b: Term<'g>) -> Vec<Term<'g>> {
    let dtype = a.dtype();
    // XLA has no sign or magnitude of an unsigned integer, and the evaluator asks for neither.
    let is_asked = |op: Unary| !(dtype.is_unsigned_int() && matches!(op, Unary::Abs | Unary::Sign));
    let unary = Unary::ALL.iter().filter(|&&op| takes_unary(op, dtype.kind()) && is_asked(op)).map(|&op| match op {
        // Draws give these nothing outside their domain.
        Unary::ErfInvOfFew | Unary::ErfInvOfSome | Unary::ErfInvOfMany => {
            a.maximum(a.scalar(-0.99)).minimum(a.scalar(0.99)).unary(op)
        }
        _ => a.unary(op),
    });
    let binary = Binary::ALL.iter().filter(|&&op| takes_binary(op, dtype)).map(|&op| match op {
        Binary::Polygamma => a.scalar(2).binary(op, b.abs()),
        // Near its root it is a difference, whose error is small only beside its operands.
        Binary::LogAddExp => a.abs().binary(op, b),
        Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightLogical => a.binary(op, b & 67),
        _ => a.binary(op, b),
    });
    let compared = [a.eq(b), a.ne(b), a.lt(b), a.le(b), a.gt(b), a.ge(b), a.lt(b).select(a, b)];
    let same_size = real_dtypes().filter(|to| to.size() == dtype.size() && to.is_int() && dtype != DType::Bool);
    let fused = dtype.is_float().then(|| a.abs().mul_add(b.abs(), a.abs()));
    let converted = real_dtypes().map(|to| a.convert(to));
    unary.chain(binary).chain(compared).chain(converted).chain(same_size.map(|to| a.bitcast(to))).chain(fused).collect()
}

/// Seeded expressions of every form that a chain can take, over whole arrays, one number, and rows that lie apart.
fn arithmetic<'g>(_: &'g Builder, a: Term<'g>, b: Term<'g>) -> Vec<Term<'g>> {
    fn expression<'g>(leaves: &mut Vec<Term<'g>>, depth: usize, random: &mut SmallRng) -> Term<'g> {
        if depth == 0 || random.random_bool(0.2) {
            return leaves[random.random_range(0..leaves.len())];
        }
        let left = expression(leaves, depth - 1, random);
        let right = if random.random_bool(0.1) { left } else { expression(leaves, depth - 1, random) };
        let result =
            left.binary([Binary::Add, Binary::Sub, Binary::Mul, Binary::Div][random.random_range(0..4)], right);
        leaves.extend(random.random_bool(0.1).then_some(result));
        result
    }
    if !a.dtype().is_float() {
        return vec![a];
    }
    let (width, mut random) = (a.dim(1) - 2, SmallRng::seed_from_u64(a.count() as u64));
    let leaves =
        [a.slice(1, 0..width), a.slice(1, 2..width + 2), b.reverse(&[0]).slice(1, 1..width + 1), a.scalar(0.3)];
    let leaves = leaves.map(|leaf| leaf.broadcast_to(&leaves[0].shape()));
    let mut all: Vec<Term> = (0..12).map(|_| expression(&mut leaves.to_vec(), 4, &mut random)).collect();
    all.push((0..40).fold(a, |sum, _| sum * 0.5 + b));
    all
}

fn moves<'g>(g: &'g Builder, a: Term<'g>, b: Term<'g>) -> Vec<Term<'g>> {
    let (rows, columns) = (a.dim(0), a.dim(1));
    let counted = [0, 1]
        .map(|axis| g.iota(a.ty().with_dtype(if a.dtype() == DType::Bool { DType::U8 } else { a.dtype() }), axis));
    let mut all = vec![
        a.t(),
        a.t().flatten(),
        a.reverse(&[0, 1]),
        a.stride(1, 1, columns / 2, 2).maximum(b.stride(1, 0, columns / 2, 2).reverse(&[1])),
        a.stride(1, 0, columns.div_ceil(3), 3),
        a.slice(1, 1..2).maximum(b).minimum(a.repeated(2)),
        a.pad(0, 1, 2).pad(1, 2, 0),
        g.apply(Pad { axis: 1, before: 1, after: 0, between: 2 }, &[a]),
        Term::concatenate(&[a, b, a], 0),
        Term::concatenate(&[a, b.slice(1, 0..2)], 1),
        Term::stack(&[a, b], 2),
        Term::stack(&[a, b, a], 2),
    ];
    all.extend(counted);
    if rows > 0 {
        all.push(a.slice(0, 1..2).maximum(b));
    }
    all
}

fn indexing<'g>(g: &'g Builder, a: Term<'g>, b: Term<'g>) -> Vec<Term<'g>> {
    let (rows, columns) = (a.dim(0), a.dim(1));
    let counting = |count: usize| g.iota(Type::new(DType::I64, &[count]), 0);
    let (some_columns, one) = (counting(columns) * 2 % columns, g.scalar(DType::I64, 1));
    let every_third = (counting(rows) % 3).eq(0);
    let mut all = vec![a.take(1, some_columns), a.compress(every_third, rows.div_ceil(3))];
    if rows > 0 {
        let (some_rows, inside) = (
            counting(rows).reverse(&[0]),
            Windows { axes: [0, 1][..].into(), sizes: [rows - 2, columns - 2][..].into() },
        );
        let (row, column, corner) =
            (Windows::points(&[0]), Windows::points(&[1]), a.slice(0, 2..rows).slice(1, 2..columns));
        all.extend([a.take(0, some_rows), a.t().take(0, some_columns), a.take(0, one), a.gather(&inside, &[one, one])]);
        all.push(a.flatten().take(0, counting(a.count()) * 7 % a.count()));
        for adds in [false, true] {
            all.push(a.scatter(&row, &[some_rows], b.insert_axis(1), adds));
            all.push(a.scatter(&column, &[some_columns], b.t().insert_axis(2), adds));
            all.push(a.scatter(&row, &[one], b.slice(0, 0..1), adds));
            all.push(a.scatter(&column, &[one], b.slice(1, 0..1), adds));
            all.push(a.scatter(&inside, &[one, one], corner, adds));
        }
    }
    all
}

fn folds<'g>(_: &'g Builder, a: Term<'g>, _: Term<'g>) -> Vec<Term<'g>> {
    let mut all = vec![a.sort(Sort::Values), a.sort(Sort::Positions), a.sort(Sort::Top(2))];
    let narrow = a.t().reshape(&[a.count(), 1]).maximum(a.slice(1, 0..3).reduce(Fold::Min, &[0]));
    for fold in FOLDS {
        let x = if fold == Fold::Product && a.dtype().is_float() { a.sign() } else { a };
        all.extend([&[0][..], &[1], &[0, 1]].map(|axes| x.reduce(fold, axes)));
        all.extend([x.repeated(2).reduce(fold, &[0, 2]), x.cumulate(fold, 1, false)]);
        all.extend((a.count() > 0).then(|| x.cumulate(fold, 0, true)));
    }
    for extreme in [Fold::Max, Fold::Min] {
        all.extend([a.position_of(extreme, 1), narrow.position_of(extreme, 1), narrow.reduce(extreme, &[0])]);
        all.extend((a.count() > 0).then(|| a.flatten().position_of(extreme, 0)));
    }
    all
}

fn products<'g>(g: &'g Builder, a: Term<'g>, b: Term<'g>) -> Vec<Term<'g>> {
    if a.dtype() == DType::Bool {
        return vec![a];
    }
    let (thin, column) = (a.slice(1, 0..3), b.t().slice(1, 0..a.dim(0).min(1)));
    let mut all = vec![a.matmul(b.t()), thin.t().matmul(b), a.matmul(column), thin.matmul(column.slice(0, 0..3))];
    all.push(a.reshape(&[1, a.count()]).matmul(b.reshape(&[a.count(), 1])));
    if a.count() > 0 {
        let operands = [a.reshape(&[1, a.dim(0), a.dim(1)]), thin.repeated(2)];
        let axis = |stride, padding, input_dilation| ConvAxis { stride, padding, input_dilation, kernel_dilation: 2 };
        all.extend(
            [axis(1, [0, 0], 1), axis(2, [2, 1], 1), axis(1, [-1, 3], 2)]
                .map(|axis| g.apply(Conv(vec![axis]), &operands)),
        );
    }
    if a.dtype().is_float() && a.dtype().size() >= 4 {
        all.extend([false, true].map(|logarithm| Softmax { logarithm }.over(a, &[1])));
    }
    all
}

/// Each way is within 4 ulps of a function's true value. A sum's order differs, and its terms here are all positive.
fn allowed_ulps(op: &Op) -> f64 {
    match op {
        Op::Unary(Unary::Neg | Unary::Abs | Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Round | Unary::Sqrt) => {
            0.0
        }
        Op::Unary(Unary::ErfInvOfFew | Unary::ErfInvOfSome | Unary::ErfInvOfMany) => 0.0,
        Op::Binary(Binary::Pow | Binary::Atan2 | Binary::Hypot | Binary::LogAddExp | Binary::Polygamma) => 8.0,
        Op::Unary(_) => 8.0,
        Op::MulAdd(_) => 1.0,
        Op::Reduce(Reduce { fold: Fold::Sum, .. }) | Op::MatMul(_) | Op::Conv(_) | Op::Softmax(_) => 64.0,
        Op::Cumulate(Cumulate { fold: Fold::Sum, .. }) if target() != Target::Host => 64.0,
        _ => 0.0,
    }
}

/// The operation that rounds last, past those that only move or narrow its result.
fn last_arithmetic(graph: &Graph, mut var: anvl_ir::Var) -> Option<&Op> {
    loop {
        let node = graph.producer(var)?;
        match node.op {
            Op::Convert(_) | Op::Reshape(_) | Op::Transpose(_) if graph.producer(node.args[0]).is_some() => {
                var = node.args[0]
            }
            _ => return Some(&node.op),
        }
    }
}

fn are_close(a: Scalar, b: Scalar, dtype: DType, ulps: f64) -> bool {
    let (x, y) = (a.as_f64(), b.as_f64());
    let is_near = dtype.is_float()
        && ulps > 0.0
        && (x - y).abs() <= ulps * dtype.epsilon() * y.abs().max(if dtype == DType::F16 { 6.2e-5 } else { 0.0 });
    a.to_bits(dtype) == b.to_bits(dtype) || (x.is_nan() && y.is_nan()) || is_near
}

impl Harness {
    /// With the edges of its dtype among them, unless it is to be `tame`.
    fn operand(&mut self, ty: Type, is_tame: bool) -> HostArray {
        let dtype = ty.dtype;
        let element = |_| match (dtype.kind(), self.random.random_range(0..if is_tame { 1 } else { 4 })) {
            (Kind::Bool, _) => Scalar::Bool(self.random.random_bool(0.9)),
            (Kind::Float, _) if is_tame => Scalar::Float(self.random.random_range(0.01..1.0)),
            (Kind::Float, 0) => Scalar::Float(
                [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 300.0, f64::INFINITY, -f64::INFINITY, f64::NAN]
                    [self.random.random_range(0..10)],
            ),
            (Kind::Float, _) => Scalar::Float(self.random.random_range(-3.0..3.0)),
            (Kind::Int, 0) => Scalar::from_bits(self.random.random::<u64>() >> (64 - 8 * dtype.size()), dtype),
            (Kind::Int, 1) => Scalar::Float([f64::INFINITY, -f64::INFINITY][self.random.random_range(0..2)]),
            (Kind::Int, _) => Scalar::Float(f64::from(self.random.random_range(-5..9))),
            (Kind::Complex, _) => unreachable!("complex work is rewritten as real work before it is planned"),
        };
        HostArray::from_scalars(ty.clone(), (0..ty.count()).map(element))
    }

    /// Donated, so that a step which wrote over an input that is still needed would show.
    fn run_directly(&mut self, graph: &Graph, inputs: &[HostArray]) -> Option<Vec<HostArray>> {
        let (plan, device) = (Plan::of(graph, &[])?, self.runtime.first_device().unwrap());
        let donated = |input: &HostArray| Argument::Donated(self.runtime.upload(input.clone(), &device).unwrap());
        let mut arguments: Vec<Argument> = inputs.iter().map(donated).collect();
        let blocks = plan.run(&mut arguments, &mut State::default(), &Interrupt::default()).unwrap();
        Some(
            blocks
                .iter()
                .zip(plan.output_types())
                .map(|(block, ty)| HostArray { ty: ty.clone(), bytes: block[..].into() })
                .collect(),
        )
    }
}

fn hold_against_compiled(family: Family, is_tame: bool) {
    let (mut harness, mut faults) = (Harness::new(), Vec::new());
    for dtype in real_dtypes() {
        let inputs: Vec<HostArray> = SHAPES[..if LARGE_DTYPES.contains(&dtype) { 3 } else { 2 }]
            .iter()
            .flat_map(|shape| [shape; 2])
            .map(|shape| harness.operand(Type::new(dtype, shape), is_tame))
            .collect();
        let graph = Builder::function(inputs.iter().map(|input| &input.ty), |g, x| {
            x.chunks(2).flat_map(|x| family(g, x[0], x[1])).collect()
        });
        let direct = harness.run_directly(&graph, &inputs).unwrap_or_else(|| panic!("a kernel is missing for {dtype}"));
        let compiled = harness.compiled(&graph, target(), Rounding::AsWritten, &inputs).unwrap();
        for (index, (direct, compiled)) in direct.iter().zip(&compiled).enumerate() {
            assert_eq!(direct.ty, compiled.ty);
            if direct.bytes[..] == compiled.bytes[..] {
                continue;
            }
            let op = last_arithmetic(&graph, graph.outputs[index]);
            let ulps = op.map_or(0.0, allowed_ulps).min(if direct.ty.dtype.size() < 4 { 2.0 } else { f64::INFINITY });
            let mut pairs = direct.scalars().zip(compiled.scalars()).enumerate();
            if let Some((at, pair)) = pairs.find(|(_, (a, b))| !are_close(*a, *b, direct.ty.dtype, ulps)) {
                faults.push(format!("{op:?} on {dtype}, output {index} of {}, element {at}: {pair:?}", direct.ty));
            }
        }
    }
    assert!(faults.is_empty(), "direct and compiled differ:\n{}", faults.join("\n"));
}

#[test]
fn elementwise_primitives_agree() {
    hold_against_compiled(elementwise, false);
}

#[test]
fn chains_of_arithmetic_agree() {
    hold_against_compiled(arithmetic, true);
}

#[test]
fn moves_agree() {
    hold_against_compiled(moves, false);
}

#[test]
fn gathers_and_scatters_agree() {
    hold_against_compiled(indexing, true);
}

#[test]
fn folds_and_sorts_agree() {
    hold_against_compiled(folds, true);
}

#[test]
fn products_agree() {
    hold_against_compiled(products, true);
}

/// These cases are held to use every primitive, the factorisations among them.
#[test]
fn every_case_of_the_primitive_harness_agrees() {
    let mut harness = Harness::new();
    for (dtype, tolerance) in [(DType::F32, 1e-5), (DType::F64, 1e-13)] {
        for (index, (shapes, body)) in CASES.iter().enumerate() {
            let types: Vec<Type> = shapes.iter().map(|shape| Type::new(dtype, shape)).collect();
            let (graph, inputs) = (Builder::function(&types, body), harness.draw(&types));
            let Some(direct) = harness.run_directly(&graph, &inputs) else {
                assert!(graph.nodes.iter().any(|node| node.op.name() == "Loop"), "case {index} has no plan");
                continue;
            };
            let compiled = harness.compiled(&graph, target(), Rounding::AsWritten, &inputs).unwrap();
            let elements = |arrays: &[HostArray]| {
                arrays.iter().flat_map(HostArray::scalars).map(Scalar::as_f64).collect::<Vec<_>>()
            };
            crate::primitives::assert_close(
                &format!("case {index} in {dtype}"),
                &elements(&direct),
                &elements(&compiled),
                tolerance,
            );
        }
    }
}
