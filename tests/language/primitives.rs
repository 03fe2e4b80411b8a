//! One harness for every primitive, on XLA: its inferred type, its derivative against finite differences, its
//! transpose by the inner-product identity, its batching against a loop, and its CPU lowerings, in f64 and in f32,
//! against the portable form.

use crate::session::{options, target};
use anvl_direct::IslandPlan;
use anvl_dtype::{DType, HostArray, Scalar, Type};
use anvl_ir::ops::*;
use anvl_ir::transform::{Batched, Batcher, Dual, jvp, prune, reverse};
use anvl_ir::{Builder, Graph, Rounding, Target, Term, lower};
use anvl_routine::{Kernel, Routine};
use anvl_runtime::{Argument, Interrupt, Module, Outcome, Output, Run, Runtime};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use std::sync::Arc;

const BATCH: usize = 2;
const STEP: f64 = 1e-6;
/// Enough elements for the CPU's own elementwise lowerings, and not a whole number of vectors or blocks.
const LARGE: usize = 1031;

const RERUN: &str = "rerun with: .ci/with-build-tools cargo test --release --test language primitives";

pub type Body = for<'g> fn(&'g Builder, &[Term<'g>]) -> Vec<Term<'g>>;

fn indices<'g>(g: &'g Builder, items: &[i64]) -> Term<'g> {
    g.constant(&HostArray::from_scalars(Type::new(DType::I64, &[items.len()]), items.iter().map(|&item| item.into())))
}

/// Symmetric and positive definite.
fn gram(x: Term) -> Term {
    x.matmul(x.t()) + x.eye(x.dim(-2), x.dim(-2))
}

fn takes_integers(op: Binary) -> bool {
    matches!(
        op,
        Binary::And
            | Binary::Or
            | Binary::Xor
            | Binary::ShiftLeft
            | Binary::ShiftRight
            | Binary::ShiftRightLogical
            | Binary::RandomWord
    )
}

fn every_float_unary<'g>(_: &'g Builder, x: &[Term<'g>]) -> Vec<Term<'g>> {
    // Finite differences would see through `StopGradient`.
    let ops = Unary::ALL.iter().filter(|op| !matches!(op, Unary::Not | Unary::Popcount | Unary::StopGradient));
    ops.map(|&op| (x[0] + f64::from(op == Unary::Acosh)).unary(op)).collect()
}

fn every_float_binary<'g>(_: &'g Builder, x: &[Term<'g>]) -> Vec<Term<'g>> {
    let first = |op| if op == Binary::Polygamma { x[0].scalar(2) } else { x[0] };
    Binary::ALL
        .iter()
        .filter(|&&op| !takes_integers(op) && op != Binary::RandomWord)
        .map(|&op| first(op).binary(op, x[1]))
        .collect()
}

fn every_special<'g>(g: &'g Builder, x: &[Term<'g>]) -> Vec<Term<'g>> {
    use Special::*;
    let with_tails = [GammaInc, GammaIncInv, BetaInc, BetaIncInv].map(|of| [of(Tail::Lower), of(Tail::Upper)]);
    let args = [x[0] + 1, x[1] + 1, x[2]].map(|x| x.convert(DType::F64));
    let functions = [Gamma, BetaLn, Erfcx, ErfcInv, I0e, I1e].into_iter().chain(with_tails.concat());
    functions.map(|function| g.apply(function, &args[3 - function.arity()..])).collect()
}

/// Only what does not depend on the phases or the order that a factorisation chooses.
fn complex_factorisations<'g>(g: &'g Builder, x: &[Term<'g>]) -> Vec<Term<'g>> {
    let a = x[0].with_imag(x[1]) + x[0].eye_like().with_imag(x[0].zeros_like());
    let hermitian = a.matmul(a.h());
    let cubes = |a| {
        let values = g.push(Eig { vectors: false }, &[a])[0];
        (values * values * values).sum(&[0])
    };
    let whole = [g.apply(Cholesky(None), &[hermitian]), a.solve(hermitian), cubes(a), cubes(x[0])];
    let sizes =
        [g.push(Qr { complete: false }, &[a])[1], g.push(Eigh(None), &[hermitian])[0], g.apply(Svd::Values, &[a])];
    whole.into_iter().flat_map(|z| [z.real(), z.imag()]).chain(sizes.map(Term::abs_squared)).collect()
}

/// Each takes float inputs of these shapes, drawn from 0.2 to 0.9. Signs that a factorisation may choose are squared away.
pub const CASES: &[(&[&[usize]], Body)] = &[
    (&[&[LARGE]], every_float_unary),
    (&[&[LARGE], &[LARGE]], every_float_binary),
    (&[&[4]], |_, x| {
        let n = (x[0] * 100).convert(DType::I32);
        let binary = Binary::ALL.iter().filter(|&&op| takes_integers(op)).map(|&op| match op {
            Binary::RandomWord => n.convert(DType::U64).binary(op, 3) % 1000,
            _ => n.binary(op, 3),
        });
        binary
            .chain([!n, n.unary(Unary::Popcount), n / 0, n % -7, n.bitcast(DType::U32)])
            .map(|n| n.convert(DType::F64))
            .collect()
    }),
    (&[&[3], &[3]], |_, x| vec![x[0].mul_add(x[1], x[0])]),
    (&[&[4, 2]], |g, x| vec![x[0].compress(indices(g, &[1, 0, 1, 1]).eq(1), 3)]),
    (&[&[3, 5]], |_, x| [Fold::Max, Fold::Min].map(|extreme| x[0].position_of(extreme, 1).convert(DType::F64)).into()),
    (&[&[256, 256]], |_, x| vec![x[0].t()]),
    (&[&[2, 3], &[3]], |_, x| {
        vec![x[0].gt(x[1]).select(x[0] * x[1], x[1].sin()), x[0].transpose(&[1, 0]).reshape(&[6]), x[0].reverse(&[1])]
    }),
    (&[&[23, 33, 3]], |g, x| [(0, 1), (1, 32), (2, 2)].map(|(axis, by)| g.apply(Roll { axis, by }, x)).into()),
    (&[&[5], &[2]], |_, x| vec![x[0].stride(0, 1, 2, 2), x[0].pad(0, 1, 2), Term::concatenate(x, 0)]),
    (&[&[4, 2], &[3, 2]], |g, x| {
        let (at, moving) = (indices(g, &[2, 0, 2]), (x[1].sum(&[0, 1]) * 10).convert(DType::I64) % 3);
        let write = |adds| x[0].scatter(&Windows::points(&[0]), &[at], x[1].insert_axis(1), adds);
        vec![x[0].take(0, at), x[0].take(0, moving), write(true), write(false), x[0].put(0, moving, x[1].sum(&[0]))]
    }),
    (&[&[2, 5]], |_, x| {
        [Fold::Sum, Fold::Product, Fold::Max, Fold::Min]
            .into_iter()
            .flat_map(|fold| [x[0].reduce(fold, &[1]), x[0].cumulate(fold, 1, false), x[0].cumulate(fold, 0, true)])
            .collect()
    }),
    (&[&[2, 3], &[30, 37]], |_, x| {
        x.iter().flat_map(|&x| [false, true].map(|logarithm| Softmax { logarithm }.over(x * 5, &[1]))).collect()
    }),
    (&[&[2, 6]], |_, x| {
        vec![
            x[0].sort(Sort::Values),
            x[0].sort(Sort::Positions).convert(DType::F64),
            x[0].take_along(1, x[0].sort(Sort::Top(2))),
        ]
    }),
    (&[&[2, 3, 4], &[2, 4, 2]], |_, x| vec![x[0].matmul(x[1]), x[1].t().matmul(x[0].t()), x[0].t().matmul(x[0])]),
    (&[&[2, 2, 7], &[3, 2, 2]], |g, x| {
        vec![g.apply(Conv(vec![ConvAxis { stride: 2, padding: [1, 2], input_dilation: 1, kernel_dilation: 2 }]), x)]
    }),
    (&[&[2, 2, 9, 23], &[3, 2, 2, 3]], |g, x| {
        let axis = |stride, before, kernel_dilation| ConvAxis {
            stride,
            padding: [before, 1],
            input_dilation: 1,
            kernel_dilation,
        };
        [[axis(1, 0, 2), axis(2, 5, 1)], [axis(2, 3, 1), axis(1, 2, 3)]]
            .map(|axes| g.apply(Conv(axes.into()), x))
            .into()
    }),
    (&[&[2, 30, 40], &[2, 40, 20]], |_, x| {
        let (row, column) = (x[0].reshape(&[1, 2400]).repeated(16), x[0].reshape(&[2400, 1]).repeated(16));
        vec![x[0].matmul(x[1]), x[1].t().matmul(x[0].t()), x[0].t().matmul(x[0]), row.matmul(column)]
    }),
    (&[&[3, 4099], &[37, 40]], |_, x| {
        let along = |fold| {
            [
                x[0].reduce(fold, &[1]),
                x[0].t().reduce(fold, &[0]),
                x[1].reduce(fold, &[0]),
                x[0].reshape(&[3, 1, 4099]).reduce(fold, &[0, 2]),
            ]
        };
        along(Fold::Sum).into_iter().chain(along(Fold::Min)).chain([x[1].t().matmul(x[1])]).collect()
    }),
    (&[&[3, 3], &[3, 2]], |g, x| {
        let unit_upper = TriangularSolve { unit_diagonal: true, ..TriangularSolve::UPPER };
        let hows = [TriangularSolve::LOWER, TriangularSolve::UPPER, TriangularSolve::UNIT_LOWER, unit_upper];
        hows.into_iter()
            .flat_map(|how| [how, how.t()])
            .map(|how| gram(x[0]).solve_triangular(how, x[1]))
            .chain([g.apply(Cholesky(None), &[gram(x[0])]), (x[0] + x[0].eye_like()).solve(x[1])])
            .collect()
    }),
    (&[&[4, 3]], |_, x| vec![x[0].lu()[0], x[0].t().lu()[0]]),
    (&[&[4, 3]], |g, x| {
        [x[0], x[0].t()].into_iter().flat_map(|a| g.push(Qr { complete: false }, &[a])).map(Term::square).collect()
    }),
    (&[&[3, 3]], |g, x| g.push(Eigh(None), &[gram(x[0])]).into_iter().map(Term::square).collect()),
    (&[&[4, 3]], |g, x| {
        g.push(Svd::Thin, x)
            .into_iter()
            .map(Term::square)
            .chain([g.apply(Svd::Values, x), g.apply(PseudoInverse, x)])
            .collect()
    }),
    (&[&[2, 5], &[2, 20]], |g, x| {
        [false, true].map(|is_right| g.apply(Search { is_right }, x).convert(x[1].dtype()) + x[1]).into()
    }),
    (&[&[2], &[2], &[2]], every_special),
    (&[&[3, 4], &[3, 4]], |g, x| {
        let z = x[0].with_imag(x[1]);
        let spectra =
            [(0, false, 0), (1, true, 1)].map(|(axis, inverse, roots)| g.apply(Fft { axis, inverse, roots }, &[z]));
        spectra
            .into_iter()
            .chain([z.exp() / z.sqrt(), z.matmul(z.h()).log()])
            .flat_map(|z| [z.real(), z.imag()])
            .collect()
    }),
    (&[&[2, 2], &[2, 2]], complex_factorisations),
    (&[&[3, 4]], |g, x| [None, Some(1)].map(|axis| g.apply(Shard(axis), x)).into()),
    (&[&[3]], |_, x| {
        let arms = [true, false]
            .map(|first| Builder::function([&x[0].ty()], |_, x| vec![if first { x[0].exp() } else { x[0].square() }]));
        Cond::build(x[0].sum(&[0]).gt(1.6), arms, x)
    }),
    (&[&[3], &[3]], |g, x| {
        let body = Builder::function([&x[0].ty(), &x[1].ty()], |_, x| vec![(x[0] * x[1]).sin(), x[1].exp()]);
        g.push(Call::checkpoint(body), x).to_vec()
    }),
    (&[&[3], &[3]], |g, x| {
        Loop::counted(g, 4, &x[..1], &x[1..], |turn, given, carry| {
            vec![(carry[0] * given[0] + turn.convert(carry[0].dtype())).sin()]
        })
    }),
];

/// They act on hidden state or are made by reverse mode. The tests of control flow, draws and derivatives run them.
const EFFECTS: &[&str] =
    &["Check", "Healthy", "Report", "Draw", "Seed", "NoDerivative", "SwapCounter", "BatchMax", "Barrier", "Pullback"];

const NOT_PORTABLE: &[&str] = &["Svd", "Eig", "Special"];

pub struct Harness {
    pub runtime: Runtime,
    pub random: SmallRng,
    /// The text of every module that has run.
    modules: String,
}

impl Harness {
    pub fn new() -> Harness {
        let runtime = Runtime::new(options().runtime, Interrupt::default(), Box::new(drop));
        Harness { runtime, random: SmallRng::seed_from_u64(6), modules: String::new() }
    }

    pub fn draw(&mut self, types: &[Type]) -> Vec<HostArray> {
        let mut draw = |ty: &Type| {
            HostArray::from_scalars(
                ty.clone(),
                (0..ty.count()).map(|_| Scalar::Float(self.random.random_range(0.2..0.9))),
            )
        };
        types.iter().map(&mut draw).collect()
    }

    /// XLA rejects a module whose declared types are not the ones that it infers.
    pub fn compiled(
        &mut self,
        graph: &Graph,
        target: Target,
        rounding: Rounding,
        inputs: &[HostArray],
    ) -> Option<Vec<HostArray>> {
        let (lowered, device) =
            (lower(&prune(graph), target, rounding, &[]).ok()?, self.runtime.first_device().unwrap());
        let outputs = graph.output_types().cloned().map(|ty| Output::Array(ty, None)).collect();
        self.modules += &lowered.text;
        let module = Module {
            text: lowered.text.into(),
            settings: lowered.settings,
            outputs,
            takes_token: lowered.takes_token,
            islands: lowered.islands.iter().map(|island| Arc::new(IslandPlan::of(island)) as _).collect(),
            needs_supervision: false,
        };
        let (executable, _) =
            self.runtime.load(&module, self.runtime.key(&module, &device), &device, &mut || {}).unwrap();
        let arguments =
            inputs.iter().map(|input| Argument::Array(self.runtime.upload(input.clone(), &device).unwrap())).collect();
        let outcomes = self.runtime.run(Run {
            executable: &executable,
            module: &module,
            arguments,
            finishes_once: false,
            on_report: &mut |_, _| {},
        });
        let read = |outcome| {
            if let Outcome::Array(buffer) = outcome { buffer.to_host().unwrap() } else { unreachable!() }
        };
        Some(outcomes.unwrap().into_iter().map(read).collect())
    }

    fn run(&mut self, graph: &Graph, target: Target, inputs: &[HostArray]) -> Option<Vec<Vec<f64>>> {
        Some(
            self.compiled(graph, target, Rounding::Fused, inputs)?
                .iter()
                .map(|output| output.as_slice().to_vec())
                .collect(),
        )
    }

    fn host(&mut self, graph: &Graph, inputs: &[HostArray]) -> Vec<Vec<f64>> {
        self.run(graph, target(), inputs).unwrap()
    }

    /// Some CPU lowerings exist only for f32, which is too coarse for finite differences. It is held against f64.
    fn check_f32(&mut self, name: &str, body: Body, graph: &Graph, inputs: &[HostArray]) {
        let converted = |arrays: &[HostArray], dtype| -> Vec<HostArray> {
            arrays.iter().map(|x| HostArray::from_scalars(x.ty.with_dtype(dtype), x.scalars())).collect()
        };
        let inputs = converted(inputs, DType::F32);
        let narrow = Builder::function(inputs.iter().map(|x| &x.ty), |g, x| {
            body(g, x).into_iter().map(|y| y.convert(DType::F64)).collect()
        });
        let wanted = self.host(graph, &converted(&inputs, DType::F64));
        for (output, (got, wanted)) in self.host(&narrow, &inputs).iter().zip(&wanted).enumerate() {
            assert_close(&format!("{name}: output {output} in f32"), got, wanted, 1e-5);
        }
    }

    fn check_derivatives(&mut self, name: &str, graph: &Graph, inputs: &[HostArray]) {
        let [ins, outs]: [Vec<Type>; 2] =
            [graph.input_types().cloned().collect(), graph.output_types().cloned().collect()];
        let (tangents, cotangents) = (self.draw(&ins), self.draw(&outs));
        let forward = Builder::function(ins.iter().chain(&ins), |g, x| {
            let duals: Vec<Dual> = x
                .iter()
                .zip(&x[ins.len()..])
                .map(|(&primal, &tangent)| Dual { primal, tangent: Some(tangent) })
                .collect();
            jvp(g, graph, &duals).into_iter().map(Dual::tangent_or_zero).collect()
        });
        let slopes = self.host(&forward, &[inputs, &tangents].concat()).concat();
        let [above, below] = [STEP, -STEP].map(|step| {
            let moved = |(x, t): (&HostArray, &HostArray)| {
                HostArray::from_scalars(
                    x.ty.clone(),
                    x.scalars().zip(t.scalars()).map(|(x, t)| Scalar::Float(x.as_f64() + step * t.as_f64())),
                )
            };
            self.host(graph, &inputs.iter().zip(&tangents).map(moved).collect::<Vec<_>>()).concat()
        });
        assert_close(
            &format!("{name}: JVP"),
            &slopes,
            &above.iter().zip(below).map(|(a, b)| (a - b) / (2.0 * STEP)).collect::<Vec<_>>(),
            1e-5,
        );

        let reversed = reverse(graph, &vec![true; ins.len()], &vec![true; outs.len()], usize::MAX);
        let backward = Builder::function(ins.iter().chain(&outs), |g, x| {
            let saved = g.inline(&reversed.forward, &x[..ins.len()]).split_off(outs.len());
            g.inline(&reversed.backward, &[&saved, &x[ins.len()..]].concat())
        });
        let dot = |a: &[f64], b: &[HostArray]| {
            a.iter().zip(b.iter().flat_map(HostArray::scalars)).map(|(a, b)| a * b.as_f64()).sum::<f64>()
        };
        let pulled = self.host(&backward, &[inputs, &cotangents].concat()).concat();
        assert_close(&format!("{name}: transpose"), &[dot(&pulled, &tangents)], &[dot(&slopes, &cotangents)], 1e-9);
    }

    /// With each choice of the inputs that are batched.
    fn check_batching(&mut self, name: &str, graph: &Graph, shared: &[HostArray]) {
        for choice in 1..1 << shared.len() {
            let is_batched = |input: usize| choice >> input & 1 == 1;
            let types: Vec<Type> = shared
                .iter()
                .enumerate()
                .map(|(input, array)| {
                    if is_batched(input) {
                        Type::new(DType::F64, &[&[BATCH], &array.ty.shape[..]].concat())
                    } else {
                        array.ty.clone()
                    }
                })
                .collect();
            let both = Builder::function(&types, |g, x| {
                let marked: Vec<Batched> =
                    x.iter().enumerate().map(|(input, &term)| Batched { term, batched: is_batched(input) }).collect();
                let element = |index| {
                    g.inline(
                        graph,
                        &marked
                            .iter()
                            .map(|x| if x.batched { x.term.slice(0, index..index + 1).remove_axis(0) } else { x.term })
                            .collect::<Vec<_>>(),
                    )
                };
                let looped: Vec<Vec<Term>> = (0..BATCH).map(element).collect();
                let stacked = (0..graph.outputs.len())
                    .map(|output| Term::stack(&looped.iter().map(|outputs| outputs[output]).collect::<Vec<_>>(), 0));
                Batcher { size: BATCH, separate_effects: true }
                    .run(g, graph, &marked)
                    .into_iter()
                    .map(|output| output.with_axis(BATCH))
                    .chain(stacked)
                    .collect()
            });
            let inputs = self.draw(&types);
            let outputs = self.host(&both, &inputs);
            let (batched, looped) = outputs.split_at(graph.outputs.len());
            assert_close(&format!("{name}: batching"), &batched.concat(), &looped.concat(), 1e-10);
        }
    }
}

pub fn assert_close(what: &str, got: &[f64], wanted: &[f64], tolerance: f64) {
    assert_eq!(got.len(), wanted.len(), "{what}");
    for (at, (a, b)) in got.iter().zip(wanted).enumerate() {
        assert!((a - b).abs() <= tolerance * (1.0 + b.abs()), "{what}: element {at} is {a}, not {b}\n{RERUN}");
    }
}

#[test]
fn every_primitive_keeps_its_rules() {
    let mut harness = Harness::new();
    let mut used: Vec<Op> = Vec::new();
    for (index, (shapes, body)) in CASES.iter().enumerate() {
        let types: Vec<Type> = shapes.iter().map(|shape| Type::new(DType::F64, shape)).collect();
        let (graph, inputs, name) = (Builder::function(&types, body), harness.draw(&types), format!("case {index}"));
        used.extend(graph.nodes.iter().map(|node| node.op.clone()));
        // The modules of a run with another lowering are all to be that lowering's.
        let reference = if target() == Target::Host { Target::Portable } else { target() };
        match harness.run(&graph, reference, &inputs) {
            Some(portable) => assert_close(
                &format!("{name}: portable"),
                &portable.concat(),
                &harness.host(&graph, &inputs).concat(),
                1e-9,
            ),
            None => assert!(
                graph.nodes.iter().any(|node| NOT_PORTABLE.contains(&node.op.name())),
                "{name} has no portable form"
            ),
        }
        harness.check_f32(&name, *body, &graph, &inputs);
        harness.check_derivatives(&name, &graph, &inputs);
        harness.check_batching(&name, &graph, &inputs);
    }

    // Lowering makes the last two. The check of the kernels below covers one, and `islands.rs` the other.
    for name in Op::NAMES.iter().filter(|&&name| !EFFECTS.contains(&name) && !["Native", "Island"].contains(&name)) {
        assert!(used.iter().any(|op| op.name() == *name), "no case uses {name}");
    }
    let unary = Unary::ALL.iter().filter(|&&op| op != Unary::StopGradient).map(|&op| Op::from(op));
    for row in unary.chain(Binary::ALL.iter().map(|&op| Op::from(op))) {
        assert!(used.contains(&row), "no case uses {row:?}");
    }
    for &kernel in Kernel::ALL.iter().filter(|_| target() == Target::Host) {
        let call = Routine::Kernel(kernel).spelling().to_string();
        assert!(harness.modules.contains(&call), "no case reaches {kernel:?}");
    }
}
