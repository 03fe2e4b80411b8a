//! Complex values exist for the transformations. Before a graph is planned or lowered, each becomes two real ones, so
//! neither way of running knows of them, and complex work fuses as real work does.
//!
//! In memory a complex array is *packed*: it is a real one with a last axis for the two parts. Every value here is made
//! both packed and in parts, and pruning removes the form that nothing reads.

mod formulas;

use crate::ops::{
    Binary, Compare, Cond, Constant, Cumulate, Fold, Loop, LoopParts, Native, Op, Part, Reduce, TriangularSolve, Unary,
};
use crate::transform::prune;
use crate::{Builder, Graph, Node, Term};
use anvl_dtype::{DType, Type};
use anvl_routine::{Factorisation, Kernel};
use formulas::Pair;
use std::borrow::Cow;

/// Why a node cannot take the complex arguments that it has.
pub fn refusal_of_complex(graph: &Graph, node: &Node) -> Option<&'static str> {
    const UNORDERED: &str = "complex numbers have no order";
    const UNDEFINED: &str = "this is defined for real numbers only";
    node.args.iter().find(|&&var| graph.ty(var).dtype.is_complex())?;
    match node.op {
        Op::Compare(compare) => (!matches!(compare, Compare::Eq | Compare::Ne)).then_some(UNORDERED),
        Op::Reduce(Reduce { fold, .. }) | Op::Cumulate(Cumulate { fold, .. }) => {
            matches!(fold, Fold::Max | Fold::Min).then_some(UNORDERED)
        }
        Op::Binary(Binary::Max | Binary::Min) | Op::Sort(_) | Op::Search(_) | Op::Locate(_) => Some(UNORDERED),
        Op::Binary(op) => formulas::binary(op).is_none().then_some(UNDEFINED),
        Op::Unary(op) => formulas::unary(op).is_none().then_some(UNDEFINED),
        Op::Convert(_) => Some("a complex value cannot become real without losing a part"),
        Op::Bitcast(_) | Op::Softmax(_) | Op::MulAdd(_) => Some(UNDEFINED),
        _ => None,
    }
}

/// The same function, on packed inputs and outputs.
pub fn without_complex(graph: &Graph) -> Cow<'_, Graph> {
    if !graph.is_complex {
        return Cow::Borrowed(graph);
    }
    let (graph, builder) = (prune(graph), Builder::new());
    let inputs: Vec<Split> = graph.input_types().map(|ty| Split::unpacked(builder.input(ty.packed()), ty)).collect();
    let outputs: Vec<Term> = split_graph(&builder, &graph, &inputs).iter().map(|output| output.whole).collect();
    Cow::Owned(prune(&builder.finish(&outputs)))
}

#[derive(Clone, Copy)]
struct Split<'g> {
    /// A real value, or a complex one packed.
    whole: Term<'g>,
    parts: Option<Pair<'g>>,
}

impl<'g> From<Term<'g>> for Split<'g> {
    fn from(whole: Term<'g>) -> Split<'g> {
        Split { whole, parts: None }
    }
}

impl<'g> From<Pair<'g>> for Split<'g> {
    fn from(pair: Pair<'g>) -> Split<'g> {
        Split { whole: Term::stack(&[pair.re, pair.im], pair.re.rank()), parts: Some(pair) }
    }
}

impl<'g> Split<'g> {
    fn unpacked(whole: Term<'g>, ty: &Type) -> Split<'g> {
        let part = |index: usize| whole.slice(ty.rank(), index..index + 1).remove_axis(ty.rank());
        Split { whole, parts: ty.dtype.is_complex().then(|| Pair { re: part(0), im: part(1) }) }
    }

    fn pair(self) -> Pair<'g> {
        self.parts.expect("a complex value")
    }
}

/// One term for a real value, and two for a complex one. Loops and branches take them so.
fn flattened<'g>(values: &[Split<'g>]) -> Vec<Term<'g>> {
    values.iter().flat_map(|value| value.parts.map_or(vec![value.whole], |pair| vec![pair.re, pair.im])).collect()
}

fn regrouped<'g, 't>(terms: Vec<Term<'g>>, types: impl Iterator<Item = &'t Type>) -> Vec<Split<'g>> {
    let mut terms = terms.into_iter();
    let mut next = || terms.next().expect("a term for each part");
    types.map(|ty| if ty.dtype.is_complex() { Pair { re: next(), im: next() }.into() } else { next().into() }).collect()
}

fn split_subgraph(graph: &Graph) -> Graph {
    let parts = |ty: &Type| vec![ty.with_dtype(ty.dtype.real()); 1 + usize::from(ty.dtype.is_complex())];
    Builder::function(&graph.input_types().flat_map(parts).collect::<Vec<_>>(), |builder, inputs| {
        flattened(&split_graph(builder, graph, &regrouped(inputs.to_vec(), graph.input_types())))
    })
}

fn split_graph<'g>(builder: &'g Builder, graph: &Graph, inputs: &[Split<'g>]) -> Vec<Split<'g>> {
    graph.interpret(inputs.iter().copied(), |node, args| {
        let results = || node.results().map(|var| graph.ty(var));
        let wholes = || args.iter().map(|arg| arg.whole).collect::<Vec<_>>();
        let is_real = args.iter().all(|arg| arg.parts.is_none()) && results().all(|ty| !ty.dtype.is_complex());
        match &node.op {
            Op::Call(call) => split_graph(builder, &call.body, args),
            Op::Cond(cond) => {
                let branches = cond.branches.each_ref().map(|branch| split_subgraph(branch));
                regrouped(Cond::build(args[0].whole, branches, &flattened(&args[1..])), results())
            }
            Op::Loop(repetition) => regrouped(split_loop(repetition, args), results()),
            op if is_real || matches!(op, Op::Report(_)) => {
                builder.push(op.clone(), &wholes()).into_iter().map(Split::from).collect()
            }
            Op::Barrier(barrier) => regrouped(builder.push(*barrier, &flattened(args)).to_vec(), results()),
            Op::Constant(Constant::Dense(ty, bytes)) => {
                vec![Split::unpacked(builder.apply(Constant::Dense(ty.packed(), bytes.clone()), &[]), ty)]
            }
            Op::Fft(fft) => {
                let Pair { re, im } = args[0].pair();
                let is_real_row = im.uniform() == Some(0.0) && fft.axis + 1 == re.rank();
                let x = if is_real_row { re.insert_axis(re.rank()) } else { args[0].whole };
                vec![Split::unpacked(x.apply(*fft), graph.ty(node.args[0]))]
            }
            Op::Solve(_) | Op::PseudoInverse(_) => {
                let types = node.args.iter().map(|&var| graph.ty(var));
                let composed = Builder::function(types, |_, args| node.op.composition(args).expect("it has one"));
                split_graph(builder, &composed, args)
            }
            op => factorised(graph, node, args).unwrap_or_else(|| vec![by_parts(builder, op, args)]),
        }
    })
}

fn split_loop<'g>(repetition: &Loop, args: &[Split<'g>]) -> Vec<Term<'g>> {
    let LoopParts { count, constants, carry, stacks } = repetition.parts(args);
    let [constants, carry, stacks] = [constants, carry, stacks].map(|values| flattened(&values));
    LoopParts { count: count.whole, constants, carry, stacks }.repeat(split_subgraph(&repetition.body), repetition)
}

fn by_parts<'g>(builder: &'g Builder, op: &Op, args: &[Split<'g>]) -> Split<'g> {
    let pair = |index: usize| args[index].pair();
    let on_reals = |args: &[Term<'g>]| builder.apply(op.clone(), args);
    match op {
        Op::Join(_) => Pair { re: args[0].whole, im: args[1].whole }.into(),
        Op::Part(Part::Real) => pair(0).re.into(),
        Op::Part(Part::Imag) => pair(0).im.into(),
        Op::Compare(Compare::Eq) => (pair(0).re.eq(pair(1).re) & pair(0).im.eq(pair(1).im)).into(),
        Op::Compare(_) => (pair(0).re.ne(pair(1).re) | pair(0).im.ne(pair(1).im)).into(),
        Op::Unary(Unary::StopGradient) => args[0],
        Op::Unary(op) => formulas::unary(*op).expect("tracing refuses the others")(pair(0)).into(),
        Op::Binary(op) => formulas::binary(*op).expect("tracing refuses the others")(pair(0), pair(1)).into(),
        Op::MatMul(_) | Op::Conv(_) => pair(0).product(pair(1), |a, b| on_reals(&[a, b])).into(),
        &Op::Cumulate(Cumulate { fold: Fold::Product, axis, reverse }) => pair(0).running_product(axis, reverse).into(),
        Op::Reduce(Reduce { fold: Fold::Product, axes }) => {
            let last = pair(0).re.rank() - axes.len();
            let Pair { re, im } = pair(0).map(|part| part.merge_last(axes));
            let with_one = Pair { re: re.pad_with(last, 0, 1, 1), im: im.pad(last, 0, 1) };
            with_one.running_product(last, true).map(|part| part.slice(last, 0..1).remove_axis(last)).into()
        }
        // The rest move or add elements.
        _ => {
            let of = |part: fn(Pair<'g>) -> Term<'g>| {
                on_reals(&args.iter().map(|arg| arg.parts.map_or(arg.whole, part)).collect::<Vec<_>>())
            };
            Pair { re: of(|pair| pair.re), im: of(|pair| pair.im) }.into()
        }
    }
}

/// The kernels work in f64.
fn factorised<'g>(graph: &Graph, node: &Node, args: &[Split<'g>]) -> Option<Vec<Split<'g>>> {
    let mut operands: Vec<Term> = args.iter().map(|arg| arg.whole).collect();
    let mut flips = None;
    let kernel = match node.op {
        Op::Eig(_) if args[0].parts.is_none() => Kernel::Eig,
        Op::Eig(_) => Kernel::Complex(Factorisation::Eig),
        Op::Cholesky(_) => Kernel::Complex(Factorisation::Cholesky),
        Op::Lu(_) => Kernel::Complex(Factorisation::Lu),
        Op::Qr(_) => Kernel::Complex(Factorisation::Qr),
        Op::Svd(_) => Kernel::Complex(Factorisation::Svd),
        Op::Eigh(_) => Kernel::Complex(Factorisation::Eigh),
        Op::TriangularSolve(TriangularSolve { lower, transposed, unit_diagonal }) => {
            let (mut a, rows) = (args[0].pair().map(|part| part.t_if(transposed)), operands[0].rank() - 3);
            if unit_diagonal {
                let is_diagonal = a.re.diagonal_offsets().eq(0);
                a = Pair { re: a.re.replace(is_diagonal, 1), im: a.im.replace(is_diagonal, 0) };
            }
            operands[0] = Split::from(a).whole;
            // An upper triangle is a lower one with its rows and columns in the other order.
            if lower == transposed {
                (operands, flips) =
                    (vec![operands[0].reverse(&[rows, rows + 1]), operands[1].reverse(&[rows])], Some(rows));
            }
            Kernel::Complex(Factorisation::SolveLower)
        }
        _ => return None,
    };
    let types: Vec<&Type> = node.results().map(|var| graph.ty(var)).collect();
    let wide = |ty: &&Type| if ty.dtype.is_int() { ty.packed() } else { ty.packed().with_dtype(DType::F64) };
    let given: Vec<&Type> = node.args.iter().map(|&var| graph.ty(var)).collect();
    let native =
        Native { kernel, results: types.iter().map(wide).collect(), nanoseconds: node.op.nanoseconds(&given, &types) };
    let operands: Vec<Term> = operands.iter().map(|operand| operand.convert(DType::F64)).collect();
    let result =
        |(wide, ty): (Term<'g>, &Type)| Split::unpacked(wide.reverse(flips.as_slice()).convert(ty.dtype.real()), ty);
    Some(operands[0].builder.push(native, &operands).into_iter().zip(types).map(result).collect())
}
