//! What transformations stand on: tracing a function into a graph of its own, and appending a graph made from that.

use super::{Facts, Operation, Subgraph, Tracer, Transformations, restarting, within};
use crate::fault::{Fault, fault};
use crate::position::Place;
use crate::stop::{Result, Stop};
use crate::value::{Leaf, Value};
use crate::{Diagnostic, Kind};
use anvl_ir::transform::{prune, refusal};
use anvl_ir::{Builder, Graph, Tag, Term, Var};

/// Traces `body` on inputs of these types; it gives the graph's outputs, and whatever else it wants kept.
/// The graph's first inputs are these, and the rest are what it captured.
pub(crate) fn trace_function<H: AsMut<Tracer>, T>(
    holder: &mut H,
    inputs: &[Leaf],
    around: Transformations,
    body: impl Fn(&mut H, Vec<Value>) -> Result<(Vec<Value>, T)>,
) -> Result<(Subgraph, T)> {
    let span = holder.as_mut().position.span();
    let attempt = |holder: &mut H| {
        let tracer = holder.as_mut();
        let (frame, mut vars) = (tracer.new_frame(None)?, Vec::new());
        let values = inputs.iter().map(|leaf| frame.input(leaf, Facts::default(), &mut vars)).collect();
        let outside = std::mem::replace(&mut tracer.tracing.around, around);
        let outcome = within(holder, &frame, |holder| {
            let (outputs, kept) = body(holder, values)?;
            Ok((holder.as_mut().vars_of(&outputs)?, kept))
        });
        let tracer = holder.as_mut();
        tracer.tracing.around = outside;
        tracer.position.move_to(span);
        match outcome {
            Ok((outputs, kept)) => {
                tracer.pending.is_long |= !tracer.is_in_jit();
                Ok((frame.finish(&vars, &outputs), kept))
            }
            Err(Stop::Fault(Fault::Unsupported(mut error))) => {
                error.hint.get_or_insert_with(|| "a transformation always compiles its function".into());
                Err(Fault::Error(error).into())
            }
            Err(other) => Err(other),
        }
    };
    let tracer = holder.as_mut();
    if tracer.is_tracing() {
        // Its demands are for the outermost trace to meet.
        return attempt(holder);
    }
    tracer.forget_demands();
    // No device can be left for another once the trace has begun.
    if tracer.executor.runtime().loaded_devices().len() > 1 {
        tracer.flush()?;
    }
    let unmet =
        || fault!(Type, "a shape in this function depends on the data in an array, so it cannot be transformed");
    restarting(holder, attempt, |_, _| Ok(false), unmet)
}

impl Tracer {
    /// Points at the operation that cannot be transformed, and at the transformation.
    fn refused(&self, reason: &str, tag: &Tag) -> Fault {
        let mut error = Diagnostic::new(Kind::Type, reason.into());
        self.position.locate_here(&mut error);
        if let Some(Place { at, .. }) = tag.place()
            && let Some(call) = error.at.replace(at.clone()).filter(|call| !call.is_same(at))
        {
            error.labels.push((call, "for this call".into()));
        }
        Fault::Error(error)
    }

    /// Appends the graph that `build` makes of `arguments` and `captured`, and gives its outputs as `results`.
    /// Outside a trace, numbers among them are read back at once.
    pub fn append(
        &mut self,
        arguments: &[Value],
        captured: &[Var],
        results: &[Leaf],
        build: impl for<'g> FnOnce(&'g Builder, &[Term<'g>]) -> Result<Vec<Term<'g>>>,
    ) -> Result<Vec<Value>> {
        self.executor.poll()?;
        let frame = self.frame();
        let id_before = frame.id();
        let vars = [self.vars_of(arguments)?, captured.to_vec()].concat();
        // Meeting the arguments ran the pending graph, whose variables `captured` were.
        if frame.id() != id_before && !captured.is_empty() {
            return Err(fault!(Device, "a transformed function and its arguments are on different devices")
                .hint("bring them together with `to`")
                .into());
        }
        let (args, builder) = (frame.terms(&vars), Builder::new());
        let inputs: Vec<Term> = args.iter().map(|arg| builder.input(arg.ty())).collect();
        let tagging = self.tag().enter();
        let graph: Graph = prune(&builder.finish(&build(&builder, &inputs)?));
        drop(tagging);
        if let Some((reason, tag)) = refusal(&graph) {
            return Err(self.refused(reason, tag).into());
        }
        self.count_operations(graph.nodes.len())?;
        let outputs = frame.builder().inline(&graph, &args);
        let results = results.iter().zip(outputs);
        if self.is_tracing() {
            return Ok(results.map(|(leaf, output)| frame.leaf(leaf, output.var, Facts::default())).collect());
        }
        self.pending.is_long = true;
        let placement = self.assembly.placement.clone();
        let mut operation = Operation::new(self, &frame, placement);
        let (mut arrays, mut numbers) = (Vec::new(), Vec::new());
        for (leaf, output) in results {
            arrays.push(match leaf {
                Leaf::Array(_) => Some(operation.array(output)?),
                Leaf::Number(_) => {
                    numbers.push(output.var);
                    None
                }
            });
        }
        let mut numbers = if numbers.is_empty() { Vec::new() } else { self.flush_for(&numbers)? }.into_iter();
        Ok(arrays.into_iter().filter_map(|array| array.or_else(|| numbers.next().map(Value::from))).collect())
    }
}
