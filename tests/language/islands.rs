//! What compiled code leaves to native kernels, against the portable lowering of the same graph.

use crate::primitives::Harness;
use anvl_dtype::{DType, HostArray, Scalar, Type};
use anvl_ir::ops::{Conv, ConvAxis, Fold, MatMul, Softmax, Unary};
use anvl_ir::{Builder, Graph, Rounding, Target, Term, lower};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

fn hold_against_portable(harness: &mut Harness, graph: &Graph, tolerance: f64) {
    let mut drawn = |ty: &Type| {
        let elements = (0..ty.count()).map(|_| Scalar::Float(harness.random.random_range(-1.0..1.0)));
        HostArray::from_scalars(ty.clone(), elements)
    };
    let inputs: Vec<HostArray> = graph.input_types().map(&mut drawn).collect();
    let [ours, plain] = [Target::Host, Target::Portable]
        .map(|target| harness.compiled(graph, target, Rounding::Fused, &inputs).unwrap());
    for (ours, plain) in ours.iter().zip(&plain) {
        let scale = plain.scalars().fold(1.0, |scale: f64, x| scale.max(x.as_f64().abs()));
        let differs =
            |(a, b): &(Scalar, Scalar)| (a.as_f64() - b.as_f64()).abs().total_cmp(&(tolerance * scale)).is_gt();
        assert_eq!(ours.scalars().zip(plain.scalars()).find(differs), None, "in {} of {graph:?}", ours.ty);
    }
}

fn islands_in(graph: &Graph) -> usize {
    lower(graph, Target::Host, Rounding::Fused, &[]).unwrap().islands.len()
}

/// Square, so that a row's total can also be spread along a column. The last block of its rows is a short one.
const SIDE: usize = 259;

fn grown<'g>(values: &[Term<'g>], vector: Term<'g>, random: &mut SmallRng) -> Term<'g> {
    let mut pick = || values[values.len() - 1 - random.random_range(0..values.len().min(4))];
    let (a, b, axis) = (pick(), pick(), random.random_range(0..2));
    let spread = |x: Term<'g>| x.broadcast_in(&[SIDE, SIDE], [axis].into_iter().collect());
    match random.random_range(0..11) {
        0 | 1 => a.sin(),
        2 => a.unary(Unary::Cos) * b,
        3 => a * 0.5 + spread(vector),
        4 => Softmax { logarithm: false }.over(a, &[1]),
        5 => a - spread(b.reduce(Fold::Max, &[1])),
        6 => a - spread(b.sum(&[0]) / SIDE as f64),
        7 => a - b.reduce_keeping(Fold::Sum, &[1]) / SIDE as f64,
        8 => a.t() - b,
        9 => a * (b.sum(&[0, 1]) * 1e-4).unary(Unary::Cos),
        _ => a.maximum(b),
    }
}

#[test]
fn islands_change_no_value() {
    let (mut harness, mut islands) = (Harness::new(), 0);
    let types = [Type::new(DType::F64, &[SIDE, SIDE]), Type::new(DType::F64, &[SIDE])];
    for seed in 0..16 {
        let graph = Builder::function(&types, |_, x| {
            let (mut random, mut values) = (SmallRng::seed_from_u64(seed), vec![x[0]]);
            for _ in 0..10 {
                values.push(grown(&values, x[1], &mut random));
            }
            vec![values[10], values[9].sum(&[1]), values[random.random_range(1..9)]]
        });
        islands += islands_in(&graph);
        hold_against_portable(&mut harness, &graph, 1e-11);
    }
    assert!(islands >= 16, "only {islands} islands");
}

#[test]
fn an_island_stores_nothing_that_a_broadcast_has_made_large() {
    let graph = Builder::function([&Type::new(DType::F32, &[1 << 16])], |g, x| {
        let spread = |x: Term<'_>| x.broadcast_in(&[1 << 16, 64], [0].into_iter().collect()).var;
        let [waves, pairs] = [x[0].sin(), x[0]].map(|column| g.term(spread(column)));
        vec![(waves * pairs.tril(0)).sum(&[1]), pairs.exp().sum(&[1]).sin()]
    });
    assert_eq!(islands_in(&graph), 0);
}

#[test]
fn products_of_16_bit_floats_with_a_few_vectors_agree() {
    let mut harness = Harness::new();
    for (dtype, few) in [(DType::BF16, 1), (DType::F16, 3)] {
        let types = [Type::new(dtype, &[2, few, 301]), Type::new(dtype, &[2, 301, 301])];
        let graph = Builder::function(&types, |g, x| {
            let both = |transposed: bool| {
                let from_right = g.apply(MatMul { transposed: [transposed, true] }, &[x[1], x[0]]);
                [g.apply(MatMul { transposed: [false, transposed] }, x), from_right]
            };
            [both(false), both(true)].concat()
        });
        hold_against_portable(&mut harness, &graph, dtype.epsilon());
    }
}

#[test]
fn convolutions_that_spread_out_their_input_agree() {
    let axis =
        |input_dilation, padding, kernel_dilation| ConvAxis { stride: 1, padding, input_dilation, kernel_dilation };
    let types = [Type::new(DType::F64, &[2, 3, 9, 70]), Type::new(DType::F64, &[40, 3, 3, 2])];
    let graph = Builder::function(&types, |g, x| {
        let geometries = [
            [axis(2, [2, 2], 1), axis(2, [1, 2], 1)],
            [axis(3, [-1, 5], 2), axis(1, [0, -3], 2)],
            [axis(2, [3, 0], 1), axis(4, [0, 0], 3)],
        ];
        geometries.map(|axes| g.apply(Conv(axes.into()), x)).into()
    });
    hold_against_portable(&mut Harness::new(), &graph, 1e-12);
}

#[test]
fn a_long_run_of_work_is_cut_into_kernels() {
    let ty = Type::new(DType::F32, &[16]);
    let sum = Builder::function(vec![&ty; 500], |_, x| vec![x[1..].iter().fold(x[0], |sum, &term| sum + term)]);
    let text = lower(&sum, Target::Host, Rounding::Fused, &[]).unwrap().text;
    assert_eq!(text.matches("optimization_barrier").count(), 5);
    hold_against_portable(&mut Harness::new(), &sum, 1e-5);
}
