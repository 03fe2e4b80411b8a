//! From a graph to a plan, in two walks.
//!
//! The first goes forward and turns each operation into views and *nodes*. A node is a piece of elementwise work that
//! has no place yet, or something that needs a step of its own. The second, in `schedule`, decides which nodes are
//! stored, and gathers the others into the passes that need them.

mod arrays;
mod chains;
mod cost;
mod elementwise;
mod folds;
mod indexing;
mod passes;
mod products;
mod schedule;

use crate::kernels::Kernel as TileKernel;
use crate::kernels::fold::Folder;
use crate::pass::Load;
use crate::plan::{Action, Plan, Step};
use crate::tiling::Tiling;
use crate::view::{Slot, Source, View};
use anvl_dtype::{AlignedBytes, DType, Shape, Type};
use anvl_ir::ops::{Constant, Fft, Op, TriangularSolve};
use anvl_ir::{Builder, Graph, Term};
use anvl_native::chain::Operator;
use anvl_native::{Kernel, Triangle};
use arrays::{Array, Id};
use smallvec::{SmallVec, smallvec};

/// No arithmetic on the sizes of arrays below this overflows.
const MOST_ELEMENTS: usize = 1 << 44;

type NodeId = usize;
type Ids = SmallVec<[Id; 4]>;

enum Node {
    Elements(Elements),
    /// `of` replaces the `window` in a copy of the slot that this is a view of.
    Write {
        of: NodeId,
        window: Load,
        result: Slot,
    },
    Reduce {
        of: NodeId,
        tiling: Tiling,
        folder: Folder,
        identity: u64,
        result: Slot,
    },
    Check {
        holds: NodeId,
        culprit: NodeId,
        site: usize,
    },
    Step(Box<Step>),
}

/// So many elements of `size` bytes, in row-major order, which a pass can give a tile at a time.
struct Elements {
    formula: Formula,
    count: usize,
    size: usize,
    /// For one element: its own work, and that with all the work before it that has no slot.
    picoseconds: usize,
    total_picoseconds: usize,
    /// Where they are stored, if something reads them from there.
    slot: Option<Slot>,
}

enum Formula {
    Load(View),
    /// Of two f32 or two f64.
    Arithmetic(Operator, [NodeId; 2]),
    /// The slot is one more operand, which the kernel gets whole.
    Apply(TileKernel, SmallVec<[NodeId; 3]>, Option<Slot>),
}

#[derive(Default)]
struct Planner {
    slots: Vec<usize>,
    constants: Vec<(Slot, AlignedBytes)>,
    arrays: Vec<Array>,
    nodes: Vec<Node>,
    inputs: usize,
}

pub(crate) fn plan(graph: &Graph, aliases: &[(usize, usize)]) -> Option<Plan> {
    let room = graph.var_count() + 4;
    let (slots, arrays, nodes) = (Vec::with_capacity(room), Vec::with_capacity(room), Vec::with_capacity(room));
    let mut planner = Planner { slots, arrays, nodes, inputs: graph.inputs.len(), constants: Vec::new() };
    let inputs: Ids =
        graph.input_types().map(|ty| is_modest(&ty.shape).then(|| planner.fresh(ty).1)).collect::<Option<_>>()?;
    let results = planner.walk(graph, &inputs)?;
    let mut outputs = SmallVec::<[(Slot, Type); 2]>::new();
    for (index, (&id, ty)) in results.iter().zip(graph.output_types()).enumerate() {
        let donor = aliases.iter().find(|(_, output)| *output == index).map(|&(input, _)| input);
        let slot = planner.output(id, donor, |slot| outputs.iter().any(|(taken, _)| *taken == slot));
        outputs.push((slot, ty.clone()));
    }
    Some(planner.schedule(outputs, aliases))
}

fn is_modest(shape: &[usize]) -> bool {
    shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length.max(1))) <= MOST_ELEMENTS
}

impl Planner {
    fn walk(&mut self, graph: &Graph, inputs: &[Id]) -> Option<Ids> {
        let mut ids: SmallVec<[Id; 32]> = smallvec![Id::default(); graph.var_count()];
        for (var, &id) in graph.inputs.iter().zip(inputs) {
            ids[var.index()] = id;
        }
        for node in &graph.nodes {
            let args: Ids = node.args.iter().map(|var| ids[var.index()]).collect();
            let types: SmallVec<[&Type; 3]> = node.results().map(|var| graph.ty(var)).collect();
            if !types.iter().all(|ty| is_modest(&ty.shape)) {
                return None;
            }
            for (var, id) in node.results().zip(self.operation(&node.op, &args, &types)?) {
                ids[var.index()] = id;
            }
        }
        Some(graph.outputs.iter().map(|var| ids[var.index()]).collect())
    }

    /// Plans what `body` makes of `args`.
    fn compose(&mut self, args: &[Id], body: impl for<'g> FnOnce(&[Term<'g>]) -> Vec<Term<'g>>) -> Option<Ids> {
        let types: Vec<Type> = args.iter().map(|&id| self.ty(id)).collect();
        self.walk(&Builder::function(&types, |_, terms| body(terms)), args)
    }

    fn composed(&mut self, op: &Op, args: &[Id]) -> Option<Ids> {
        self.compose(args, |terms| op.composition(terms).expect("it has a composition"))
    }

    fn operation(&mut self, op: &Op, args: &[Id], types: &[&Type]) -> Option<Ids> {
        if types.iter().all(|ty| ty.count() == 0) && !op.effects().any() {
            return Some(types.iter().map(|ty| self.constant(ty.dtype, &ty.shape, 0)).collect());
        }
        let one = match op {
            Op::Constant(Constant::Scalar(dtype, bits)) => self.constant(*dtype, &[], *bits),
            Op::Constant(Constant::Dense(ty, bytes)) => {
                let (slot, id) = self.fresh(ty);
                self.constants.push((slot, bytes[..].into()));
                id
            }
            Op::Iota(iota) => {
                let length = iota.ty.shape[iota.axis];
                let is_wide = length > i32::MAX as usize || (iota.ty.dtype.is_int() && iota.ty.dtype.size() == 8);
                let counting = View::dense(Source::Counting, &[length]).broadcast(&iota.ty.shape, &[iota.axis]);
                let positions = self.viewing(if is_wide { DType::I64 } else { DType::I32 }, counting);
                self.convert(positions, iota.ty.dtype)?
            }
            Op::Unary(unary) => self.unary(*unary, args[0])?,
            Op::Binary(binary) => self.binary(*binary, args[0], args[1])?,
            Op::MulAdd(_) => self.mul_add(args)?,
            Op::Compare(compare) => self.compare(*compare, args[0], args[1])?,
            Op::Select(_) => self.select(args[0], args[1], args[2])?,
            Op::Convert(convert) => self.convert(args[0], convert.0)?,
            Op::Bitcast(bitcast) => self.retyped(args[0], bitcast.0),
            Op::Broadcast(broadcast) => self.broadcast(args[0], &broadcast.shape, &broadcast.axes),
            Op::Reshape(reshape) => self.reshape(args[0], &reshape.0),
            Op::Transpose(transpose) => self.moved(args[0], |view| view.transposed(&transpose.0)),
            Op::Slice(slice) => {
                self.moved(args[0], |view| view.sliced(slice.axis, slice.start, slice.count, slice.step as isize))
            }
            Op::Reverse(reverse) => {
                self.moved(args[0], |view| reverse.0.iter().fold(view, |view, &axis| view.reversed(axis)))
            }
            Op::Concatenate(concatenate) => self.concatenate(args, concatenate.0, types[0]),
            Op::Gather(gather) => self.gather(&gather.0, args[0], &args[1..], types[0])?,
            Op::Scatter(scatter) => self.scatter(scatter, args[0], args[1], &args[2..])?,
            Op::Reduce(reduce) => self.reduce(args[0], reduce.fold, &reduce.axes)?,
            Op::Locate(locate) => self.locate(args[0], locate.0, types[0])?,
            Op::Cumulate(cumulate) => self.cumulate(args[0], cumulate)?,
            Op::MatMul(product) => self.matmul(product.transposed, args[0], args[1], types[0])?,
            Op::Conv(conv) => self.convolution(conv, args[0], args[1], types[0])?,
            _ => return self.whole_operation(op, args, types),
        };
        Some(smallvec![one])
    }

    /// One that takes its arguments as they lie in memory.
    fn whole_operation(&mut self, op: &Op, args: &[Id], types: &[&Type]) -> Option<Ids> {
        const LONGEST_SOFTMAX_ROW: usize = 1 << 18;
        let arg_types: Vec<Type> = args.iter().map(|&id| self.ty(id)).collect();
        let is_narrow = || arg_types[0].dtype.size() < 4;
        let kernel = match op {
            Op::Compress(_) => Kernel::Compress,
            Op::Sort(sort) if !is_narrow() => sort.kernel(),
            Op::Softmax(softmax) if !is_narrow() && types[0].shape.last() <= Some(&LONGEST_SOFTMAX_ROW) => {
                Kernel::Softmax { logarithm: softmax.logarithm }
            }
            Op::Sort(_) | Op::Softmax(_) | Op::Pad(_) | Op::Roll(_) | Op::Solve(_) | Op::PseudoInverse(_) => {
                return self.composed(op, args);
            }
            Op::Search(search) => match search.kernel(&arg_types[0]) {
                Some(kernel) => kernel,
                None => return self.composed(op, args),
            },
            Op::Special(function) => Kernel::Special(*function),
            Op::Native(native) => native.kernel,
            Op::Fft(fft) => return Some(smallvec![self.fft(*fft, args[0], types[0])?]),
            Op::Cholesky(_) => Kernel::Cholesky,
            Op::Lu(_) => Kernel::Lu,
            Op::Qr(_) => Kernel::Qr,
            Op::Eigh(_) => Kernel::Eigh,
            Op::Svd(_) => Kernel::Svd,
            &Op::TriangularSolve(TriangularSolve { lower, transposed, unit_diagonal }) => {
                Kernel::SolveTriangular(Triangle { lower, transposed, unit_diagonal })
            }
            Op::Check(check) => {
                if arg_types[0].count() > 0 {
                    let (holds, culprit) = (self.node(args[0]), self.node(args[1]));
                    self.nodes.push(Node::Check { holds, culprit, site: check.0 });
                }
                return Some(Ids::new());
            }
            Op::Healthy(_) => return Some(self.step(Action::Healthy, args, types, 0)),
            Op::Report(report) => return Some(self.step(Action::Report(report.0, arg_types), args, types, 0)),
            Op::Draw(_) => return Some(self.step(Action::Draw, args, types, 0)),
            Op::Seed(_) => return Some(self.step(Action::Seed, args, types, 0)),
            Op::SwapCounter(_) => return Some(self.step(Action::SwapCounter, args, types, 0)),
            Op::BatchMax(_) | Op::Barrier(_) | Op::Shard(_) => return Some(args.into()),
            Op::Call(call) => return self.walk(&call.body, args),
            Op::Cond(cond) => {
                let plans = [plan(&cond.branches[0], &[])?, plan(&cond.branches[1], &[])?];
                return Some(self.step(Action::Cond(Box::new(plans), op.effects().any()), args, types, 0));
            }
            _ => return None,
        };
        let nanoseconds = op.nanoseconds(&arg_types.iter().collect::<SmallVec<[_; 3]>>(), types);
        Some(self.native(kernel, args, types, nanoseconds))
    }

    fn step(&mut self, action: Action, args: &[Id], types: &[&Type], nanoseconds: usize) -> Ids {
        let reads = args.iter().map(|&id| self.span(id)).collect();
        let (writes, results): (SmallVec<[Slot; 3]>, Ids) = types.iter().map(|ty| self.fresh(ty)).unzip();
        self.nodes.push(Node::Step(Box::new(Step::new(action, reads, &writes, nanoseconds))));
        results
    }

    fn native(&mut self, kernel: Kernel, args: &[Id], types: &[&Type], nanoseconds: usize) -> Ids {
        let all_types = args.iter().map(|&id| self.ty(id)).chain(types.iter().map(|&ty| ty.clone())).collect();
        self.step(Action::Native(kernel, all_types), args, types, nanoseconds)
    }

    /// It works in place on a temporary, as for each later axis of `fftn`.
    fn fft(&mut self, fft: Fft, x: Id, result: &Type) -> Option<Id> {
        let operands = self.compose(&[x], |x| fft.operands(x[0]))?;
        let ty = Fft::spectrum_type(&self.ty(operands[0]));
        let nanoseconds = Op::from(fft).nanoseconds(&[result], &[result]);
        let span = self.span(operands[0]);
        let is_in_place = span.slot >= self.inputs && [span.bytes.len(), self.slots[span.slot]] == [ty.bytes(); 2];
        let spectrum = self.native(fft.kernel(), &operands[usize::from(is_in_place)..], &[&ty], nanoseconds)[0];
        if let Some(Node::Step(step)) = self.nodes.last_mut() {
            step.starts_from = is_in_place.then_some(span.slot);
        }
        Some(self.reshape(spectrum, &result.shape))
    }

    fn concatenate(&mut self, parts: &[Id], axis: usize, ty: &Type) -> Id {
        let filled: Ids = parts.iter().copied().filter(|&id| self.count(id) > 0).collect();
        self.step(Action::Concatenate(ty.shape[..axis].iter().product()), &filled, &[ty], moving(ty.bytes()))[0]
    }
}

/// Roughly the nanoseconds that it takes to copy so many bytes.
fn moving(bytes: usize) -> usize {
    bytes / 8
}

fn shape_of(parts: &[&[usize]]) -> Shape {
    parts.iter().flat_map(|part| part.iter().copied()).collect()
}
