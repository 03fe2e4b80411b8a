use crate::ops::{Op, Types};
use crate::{Tag, Term};
use anvl_dtype::Type;
use smallvec::SmallVec;
use std::cell::{Ref, RefCell};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(u32);

impl Var {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What running a graph does besides computing its outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Effects {
    pub checks: bool,
    pub reports: bool,
    pub random: bool,
    /// It holds a loop that may never end, which must not be dropped as dead code.
    pub endless: bool,
}

impl Effects {
    pub fn any(self) -> bool {
        self != Effects::default()
    }

    pub fn with(self, other: Effects) -> Effects {
        Effects {
            checks: self.checks || other.checks,
            reports: self.reports || other.reports,
            random: self.random || other.random,
            endless: self.endless || other.endless,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub args: SmallVec<[Var; 4]>,
    results: std::ops::Range<u32>,
    pub tag: Tag,
}

impl Node {
    pub fn results(&self) -> impl ExactSizeIterator<Item = Var> + use<> {
        self.results.clone().map(Var)
    }
}

/// A function in SSA form. It is closed: a sub-graph gets all that it uses as inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Graph {
    types: Vec<Type>,
    pub nodes: Vec<Node>,
    pub inputs: Vec<Var>,
    pub outputs: Vec<Var>,
    pub effects: Effects,
    /// Whether it or a sub-graph may hold a complex value.
    pub is_complex: bool,
}

impl Graph {
    pub fn ty(&self, var: Var) -> &Type {
        &self.types[var.index()]
    }

    pub fn var_count(&self) -> usize {
        self.types.len()
    }

    pub fn input_types(&self) -> impl ExactSizeIterator<Item = &Type> {
        self.inputs.iter().map(|&var| self.ty(var))
    }

    pub fn output_types(&self) -> impl ExactSizeIterator<Item = &Type> {
        self.outputs.iter().map(|&var| self.ty(var))
    }

    /// `None` for an input.
    pub fn producer(&self, var: Var) -> Option<&Node> {
        let node = self.nodes.get(self.nodes.partition_point(|node| node.results.end <= var.0))?;
        node.results.contains(&var.0).then_some(node)
    }

    /// The first thing that `look` finds in a node, here or in a sub-graph.
    pub fn find<'a, T>(&'a self, look: &impl Fn(&'a Graph, &'a Node) -> Option<T>) -> Option<T> {
        let inside = |node: &'a Node| node.op.subgraphs().iter().find_map(|graph| graph.find(look));
        self.nodes.iter().find_map(|node| look(self, node).or_else(|| inside(node)))
    }

    /// A copy with each operation changed, in sub-graphs too. One that has no results may be left out.
    pub fn edited(&self, edit: &impl Fn(Op) -> Option<Op>) -> Graph {
        Builder::function(self.input_types(), |builder, inputs| {
            self.interpret(inputs.iter().copied(), |node, args| {
                edit(node.op.map_graphs(|inner| inner.edited(edit)))
                    .map(|op| builder.push(op, args))
                    .unwrap_or_default()
            })
        })
    }

    /// Walks the graph with a `T` for each variable; `step` maps a node's arguments to its results.
    pub fn interpret<T: Clone, R: IntoIterator<Item = T>>(
        &self,
        inputs: impl IntoIterator<Item = T>,
        mut step: impl FnMut(&Node, &[T]) -> R,
    ) -> Vec<T> {
        let mut values: Vec<Option<T>> = vec![None; self.var_count()];
        for (var, value) in self.inputs.iter().zip(inputs) {
            values[var.index()] = Some(value);
        }
        let read =
            |values: &[Option<T>], var: &Var| values[var.index()].clone().expect("variables are defined before use");
        for node in &self.nodes {
            let args: SmallVec<[T; 4]> = node.args.iter().map(|var| read(&values, var)).collect();
            let _tagging = node.tag.enter();
            for (var, value) in node.results().zip(step(node, &args)) {
                values[var.index()] = Some(value);
            }
        }
        self.outputs.iter().map(|var| read(&values, var)).collect()
    }
}

/// A graph under construction. It is shared so that [`Term`]s can be written as formulas.
#[derive(Default)]
pub struct Builder(RefCell<Graph>);

/// How far a builder had come.
#[derive(Clone, Copy)]
pub struct Mark {
    nodes: usize,
    effects: Effects,
}

impl Builder {
    pub fn new() -> Builder {
        Builder::default()
    }

    /// The graph of `body` on inputs of these types.
    pub fn function<'t>(
        inputs: impl IntoIterator<Item = &'t Type>,
        body: impl for<'g> FnOnce(&'g Builder, &[Term<'g>]) -> Vec<Term<'g>>,
    ) -> Graph {
        let builder = Builder::new();
        let outputs = body(&builder, &builder.inputs(inputs));
        builder.finish(&outputs)
    }

    pub fn graph(&self) -> Ref<'_, Graph> {
        self.0.borrow()
    }

    pub fn term(&self, var: Var) -> Term<'_> {
        Term { builder: self, var }
    }

    pub fn input(&self, ty: Type) -> Term<'_> {
        let mut graph = self.0.borrow_mut();
        let var = Var(graph.types.len() as u32);
        graph.is_complex |= ty.dtype.is_complex();
        graph.types.push(ty);
        graph.inputs.push(var);
        self.term(var)
    }

    pub fn inputs<'t>(&self, types: impl IntoIterator<Item = &'t Type>) -> Vec<Term<'_>> {
        types.into_iter().map(|ty| self.input(ty.clone())).collect()
    }

    /// Appends an operation, inferring and so checking its types.
    pub fn push(&self, op: impl Into<Op>, args: &[Term]) -> SmallVec<[Term<'_>; 2]> {
        assert!(args.iter().all(|arg| std::ptr::eq(arg.builder, self)), "a term of another graph");
        let (op, mut graph) = (op.into(), self.0.borrow_mut());
        let types: Types = op.infer(&args.iter().map(|arg| graph.ty(arg.var)).collect::<SmallVec<[_; 4]>>());
        let first = graph.types.len() as u32;
        graph.is_complex |=
            types.iter().any(|ty| ty.dtype.is_complex()) || op.subgraphs().iter().any(|inner| inner.is_complex);
        graph.types.extend(types);
        graph.effects = graph.effects.with(op.effects());
        let node = Node {
            op,
            args: args.iter().map(|arg| arg.var).collect(),
            results: first..graph.types.len() as u32,
            tag: Tag::current(),
        };
        let results = node.results().map(|var| self.term(var)).collect();
        graph.nodes.push(node);
        results
    }

    /// Appends an operation that has one result.
    pub fn apply(&self, op: impl Into<Op>, args: &[Term]) -> Term<'_> {
        self.push(op, args)[0]
    }

    pub fn inline<'g>(&'g self, graph: &Graph, args: &[Term<'g>]) -> Vec<Term<'g>> {
        graph.interpret(args.iter().copied(), |node, args| self.push(node.op.clone(), args))
    }

    pub fn mark(&self) -> Mark {
        let graph = self.graph();
        Mark { nodes: graph.nodes.len(), effects: graph.effects }
    }

    pub fn nodes_since(&self, mark: Mark) -> usize {
        self.graph().nodes.len() - mark.nodes
    }

    /// Removes the operations that came after `mark`. Their results must not be used again.
    pub fn take_back(&self, mark: Mark) {
        let mut graph = self.0.borrow_mut();
        graph.nodes.truncate(mark.nodes);
        graph.effects = mark.effects;
    }

    /// Takes the graph, leaving this builder empty.
    pub fn finish(&self, outputs: &[Term]) -> Graph {
        Graph { outputs: outputs.iter().map(|output| output.var).collect(), ..self.0.take() }
    }

    /// Lets this builder, which is empty, use the memory of a graph that is no longer needed.
    pub fn recycle(&self, mut graph: Graph) {
        graph.types.clear();
        graph.nodes.clear();
        graph.inputs.clear();
        self.0.replace(Graph { outputs: Vec::new(), effects: Effects::default(), is_complex: false, ..graph });
    }

    /// As [`Builder::finish`], with the inputs in another order. Those left out must be unused.
    pub fn finish_with(&self, inputs: &[Term], outputs: &[Term]) -> Graph {
        Graph { inputs: inputs.iter().map(|input| input.var).collect(), ..self.finish(outputs) }
    }
}
