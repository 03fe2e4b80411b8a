//! Finds the work that the direct path does in one pass over memory, and XLA in several.
//!
//! XLA stores the argument and the result of each native call. The direct path keeps a tile, or a block of rows, in the
//! cache for the call and all the work around it. Without a call, XLA's own loops are as fast or faster.
//!
//! Nodes are gathered in order. One that reads from *open* groups joins and merges them. A group closes as soon as
//! anything else reads from it, so no path leaves a group and comes back, and it can run as one operation in the place of
//! its last member. A broadcast belongs to no group: it is written again wherever it is read.

use super::kernels::native_function;
use crate::ops::{Binary, Constant, Island, Op, Unary};
use crate::{Builder, Graph, Node, Term, Var};
use anvl_dtype::DType;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Less than this stays in the cache between XLA's passes.
const LARGE: usize = 1 << 16;
/// XLA is faster at rows that are shorter than this.
const LONG_ROW: usize = 64;
const ENOUGH_ROWS: usize = 8;
/// A stack of products gains only if each stays in the cache.
const CACHED_BYTES: usize = 512 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Elementwise,
    /// It mixes the elements within each row, by which is meant an entry of the first axis.
    WithinRows,
    /// It reduces the first axis, so nothing can follow it in its pass.
    AcrossRows,
}

/// What is broadcast to give `var`, or else `var`, and whether their first axes are the same.
fn source(graph: &Graph, var: Var) -> (Var, bool) {
    match graph.producer(var) {
        Some(node @ Node { op: Op::Broadcast(broadcast), .. }) => {
            let (original, keeps_rows) = source(graph, node.args[0]);
            let has_same_rows = graph.ty(node.args[0]).shape.first() == broadcast.shape.first();
            (original, keeps_rows && has_same_rows && broadcast.axes.first() == Some(&0))
        }
        _ => (var, true),
    }
}

fn result(node: &Node) -> Var {
    node.results().next().expect("a member of a group has a result")
}

fn is_large(graph: &Graph, node: &Node) -> bool {
    !matches!(node.op, Op::Reshape(_)) && graph.ty(node.args[0]).count() >= LARGE
}

fn is_call(graph: &Graph, node: &Node) -> bool {
    match node.op {
        Op::Unary(op) => native_function(op, graph.ty(node.args[0])).is_some(),
        _ => matches!(node.op, Op::Softmax(_) | Op::MatMul(_)),
    }
}

fn role(graph: &Graph, node: &Node) -> Option<Role> {
    let (x, y) = (graph.ty(*node.args.first()?), graph.ty(node.results().next()?));
    let is_moved = |&var: &Var| {
        let moves = |op: &Op| matches!(op, Op::Iota(_) | Op::Slice(_) | Op::Transpose(_) | Op::Pad(_) | Op::Reverse(_));
        graph.producer(var).is_some_and(|producer| moves(&producer.op))
    };
    let has_long_rows = x.rank() > 1 && x.shape[0] >= ENOUGH_ROWS && x.shape[x.rank() - 1] >= LONG_ROW;
    match &node.op {
        _ if x.rank() == 0 || x.count() == 0 => None,
        // XLA reads such an argument where it lies, but would have to store it for an island.
        _ if node.args.iter().any(is_moved) && !is_call(graph, node) => None,
        // The direct path's are less accurate.
        Op::Binary(Binary::Atan2) => None,
        Op::Unary(Unary::Tan | Unary::Atan | Unary::Erf) if x.dtype == DType::F64 => None,
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select(_) | Op::Convert(_) => Some(Role::Elementwise),
        Op::Reshape(_) => (x.shape.first() == y.shape.first()).then_some(Role::Elementwise),
        Op::Reduce(reduce) if reduce.axes.first() == Some(&0) => Some(Role::AcrossRows),
        Op::MatMul(_) if x.rank() == 2 || x.bytes().max(y.bytes()) / x.shape[0] > CACHED_BYTES => None,
        Op::MatMul(_) => (x.dtype.is_float() && has_long_rows).then_some(Role::WithinRows),
        Op::Reduce(_) | Op::Softmax(_) => has_long_rows.then_some(Role::WithinRows),
        _ => None,
    }
}

#[derive(Default)]
struct Group {
    /// The positions of its nodes.
    members: Vec<usize>,
    is_closed: bool,
    mixes_rows: bool,
}

/// The groups, and for each variable the one that makes it.
fn gather(graph: &Graph) -> (Vec<Group>, Vec<Option<usize>>) {
    let (mut groups, mut group_of) = (Vec::<Group>::new(), vec![None::<usize>; graph.var_count()]);
    for (position, node) in graph.nodes.iter().enumerate().filter(|(_, node)| !matches!(node.op, Op::Broadcast(_))) {
        let role = role(graph, node);
        let read = || node.args.iter().map(|&arg| source(graph, arg));
        for (var, keeps_rows) in read() {
            if let Some(group) = group_of[var.index()].map(|at| &mut groups[at]) {
                let fits = role.is_some_and(|role| role != Role::AcrossRows || !group.mixes_rows);
                group.is_closed |= !(fits && keeps_rows);
            }
        }
        let mut open: Vec<usize> = read().filter_map(|(var, _)| group_of[var.index()]).collect();
        open.retain(|&at| !groups[at].is_closed);
        if role.is_none() || (open.is_empty() && !is_large(graph, node)) {
            continue;
        }
        let home = open.iter().copied().max_by_key(|&at| groups[at].members.len()).unwrap_or(groups.len());
        groups.resize_with(groups.len().max(home + 1), Group::default);
        let mut joining = vec![position];
        for other in open.into_iter().filter(|&at| at != home) {
            groups[home].mixes_rows |= groups[other].mixes_rows;
            joining.append(&mut groups[other].members);
        }
        for &member in &joining {
            group_of[result(&graph.nodes[member]).index()] = Some(home);
        }
        let group = &mut groups[home];
        group.members.extend(joining);
        group.mixes_rows |= role == Some(Role::WithinRows);
        group.is_closed = role == Some(Role::AcrossRows);
    }
    (groups, group_of)
}

/// A graph being written from the nodes of another.
struct Excerpt<'g> {
    builder: &'g Builder,
    /// By variable, and by whether it is cut into rows.
    terms: FxHashMap<(Var, bool), Term<'g>>,
    /// What became inputs, since nothing here made it.
    taken: Vec<(Var, bool)>,
}

impl<'g> Excerpt<'g> {
    fn term(&mut self, graph: &Graph, var: Var, has_rows: bool) -> Term<'g> {
        if let Some(&term) = self.terms.get(&(var, has_rows)) {
            return term;
        }
        let term = match graph.producer(var) {
            Some(node @ Node { op: Op::Broadcast(_), .. }) => {
                self.builder.apply(node.op.clone(), &[self.term(graph, node.args[0], source(graph, var).1)])
            }
            Some(node @ Node { op: Op::Constant(Constant::Scalar(..)), .. }) => {
                self.builder.apply(node.op.clone(), &[])
            }
            _ => {
                self.taken.push((var, has_rows));
                self.builder.input(graph.ty(var).clone())
            }
        };
        self.terms.insert((var, has_rows), term);
        term
    }
}

/// An island, with the variables that it takes and gives.
struct Outlined {
    island: Island,
    args: Vec<Var>,
    results: Vec<Var>,
}

fn outline(graph: &Graph, group: &Group, is_read_outside: &[bool]) -> Outlined {
    let builder = Builder::new();
    let mut copy = Excerpt { builder: &builder, terms: FxHashMap::default(), taken: Vec::new() };
    let nodes = group.members.iter().map(|&position| &graph.nodes[position]);
    for node in nodes.clone() {
        let args: Vec<Term> = node.args.iter().map(|&arg| copy.term(graph, arg, true)).collect();
        copy.terms.insert((result(node), true), builder.apply(node.op.clone(), &args));
    }
    let results: Vec<Var> = nodes.map(result).filter(|var| is_read_outside[var.index()]).collect();
    let outputs: Vec<Term> = results.iter().map(|&var| copy.terms[&(var, true)]).collect();
    let (args, has_rows) = copy.taken.into_iter().unzip();
    let island = Island { graph: Rc::new(builder.finish(&outputs)), has_rows: group.mixes_rows.then_some(has_rows) };
    Outlined { island, args, results }
}

fn saves_passes(island: &Island) -> bool {
    let graph = &*island.graph;
    let work = || graph.nodes.iter().filter(|node| !matches!(node.op, Op::Broadcast(_) | Op::Constant(_)));
    let large = || work().filter(|node| is_large(graph, node));
    let mut readers = vec![0; graph.var_count()];
    work().flat_map(|node| &node.args).for_each(|arg| readers[arg.index()] += 1);
    // XLA also stores a function's values, and does not compute them twice, if they are reduced and then used.
    let is_kept = |node: &Node| {
        island.has_rows.is_some()
            && readers[result(node).index()] > 1
            && matches!(node.op, Op::Unary(op) if op.is_formula())
    };
    let calls = large().filter(|node| is_call(graph, node) || is_kept(node));
    let stored = calls.flat_map(|node| [node.args[0], result(node)]).map(|var| graph.ty(var).bytes()).max();
    // XLA fuses away what a broadcast has made much larger than that, and an island would store it.
    large().count() > 1 && stored.is_some_and(|stored| stored >= island.largest_bytes() / 2)
}

/// The same function, with an island for each group that is worth one.
pub(in crate::lower) fn with_islands(graph: &Graph) -> Graph {
    let (mut groups, group_of) = gather(graph);
    let mut is_read_outside = vec![false; graph.var_count()];
    let readers = graph.nodes.iter().filter(|node| !matches!(node.op, Op::Broadcast(_))).flat_map(|node| {
        let group = node.results().next().and_then(|var| group_of[var.index()]);
        node.args.iter().map(move |&arg| (arg, group))
    });
    for (arg, group) in readers.chain(graph.outputs.iter().map(|&output| (output, None))) {
        let var = source(graph, arg).0.index();
        is_read_outside[var] |= group_of[var] != group;
    }
    // By the position of its last member.
    let mut islands = FxHashMap::default();
    let mut is_moved = vec![false; graph.nodes.len()];
    for group in groups.iter_mut().filter(|group| !group.members.is_empty()) {
        group.members.sort_unstable();
        let outlined = outline(graph, group, &is_read_outside);
        if saves_passes(&outlined.island) {
            group.members.iter().for_each(|&position| is_moved[position] = true);
            islands.insert(group.members[group.members.len() - 1], outlined);
        }
    }
    Builder::function(graph.input_types(), |builder, inputs| {
        let mut terms = vec![None; graph.var_count()];
        graph.inputs.iter().zip(inputs).for_each(|(var, &term)| terms[var.index()] = Some(term));
        for (position, node) in graph.nodes.iter().enumerate() {
            let (op, args, results) = match islands.remove(&position) {
                Some(Outlined { island, args, results }) => (island.into(), args, results),
                None if is_moved[position] || matches!(node.op, Op::Broadcast(_)) => continue,
                None => (node.op.map_graphs(with_islands), node.args.to_vec(), node.results().collect()),
            };
            let args: Vec<Term> = args.into_iter().map(|var| spread(graph, builder, &mut terms, var)).collect();
            results.into_iter().zip(builder.push(op, &args)).for_each(|(var, term)| terms[var.index()] = Some(term));
        }
        graph.outputs.iter().map(|&var| spread(graph, builder, &mut terms, var)).collect()
    })
}

/// The term for `var`. Only a broadcast has none before it is first read.
fn spread<'g>(graph: &Graph, builder: &'g Builder, terms: &mut [Option<Term<'g>>], var: Var) -> Term<'g> {
    let term = terms[var.index()].unwrap_or_else(|| {
        let node = graph.producer(var).expect("an input has a term");
        builder.apply(node.op.clone(), &[spread(graph, builder, terms, node.args[0])])
    });
    *terms[var.index()].insert(term)
}
