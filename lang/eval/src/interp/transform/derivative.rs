//! `grad`, `jvp` and `vjp`.

use super::{Selected, Wrt, is_float, leaves_of};
use crate::exec::Sites;
use crate::fault::{self, bail, fault};
use crate::interp::{Arguments, Interp};
use crate::stop::Result;
use crate::trace::{Subgraph, Tracer, trace_function};
use crate::value::{Function, Leaf, Placement, Shell, Skeleton, Value};
use crate::wording::{counted, listed};
use anvl_ir::transform::{Dual, Reversed, jvp, reverse};
use anvl_ir::{Graph, Term};
use anvl_syntax::Symbol;
use std::rc::Rc;

/// What `vjp` gives. The values that it needs are the parts of the tree that holds it.
pub(crate) struct Pullback {
    backward: Graph,
    /// A custom rule may check and print, long after the call that traced it.
    sites: Sites,
    result: Skeleton,
    primals: Skeleton,
}

impl Function for Pullback {
    fn name(&self, _: &[Value]) -> String {
        "pullback".into()
    }

    fn parameters(&self, _: &[Value]) -> Vec<Symbol> {
        Vec::new()
    }

    fn header(&self, _: &[Value]) -> String {
        "fn pullback(cotangent)".into()
    }
}

/// A function traced on the arguments that vary.
pub(super) struct Differentiable {
    pub traced: Subgraph,
    /// Of a tuple of those arguments.
    pub primals: Skeleton,
    pub inputs: Vec<Value>,
    /// The graph's outputs fill these in turn.
    pub result: Skeleton,
    pub aux: Skeleton,
}

impl Differentiable {
    pub fn reversed(&self, tracer: &mut Tracer) -> Result<Reversed> {
        let (graph, results) = (&self.traced.graph, self.result.leaves());
        let inputs: Vec<bool> = (0..graph.inputs.len()).map(|input| input < self.inputs.len()).collect();
        let outputs: Vec<bool> =
            (0..graph.outputs.len()).map(|output| results.get(output).is_some_and(is_float)).collect();
        Ok(reverse(graph, &inputs, &outputs, tracer.checkpoint_room(graph)?))
    }

    pub fn duals<'g>(&self, inputs: &[Term<'g>], tangents: &[Term<'g>]) -> Vec<Dual<'g>> {
        inputs
            .iter()
            .enumerate()
            .map(|(index, &primal)| Dual { primal, tangent: tangents.get(index).copied() })
            .collect()
    }
}

fn positions(function: &Value, arguments: &Arguments, wrt: &Wrt) -> Result<Vec<usize>> {
    let (parameters, count) = (function.parameter_names(), arguments.values.len());
    let named = |name| (0..count).find(|&position| arguments.parameter(position, &parameters) == Some(name));
    let position = |selected: &Selected| match *selected {
        Selected::Name(name) => {
            named(name).ok_or_else(|| fault!(Value, "`wrt` names `{name}`, which this call does not pass"))
        }
        Selected::Position(position) => {
            let from_start =
                usize::try_from(if position < 0 { position + arguments.positional() as i64 } else { position }).ok();
            let found = from_start
                .and_then(|at| if at < arguments.positional() { Some(at) } else { named(*parameters.get(at)?) });
            found.ok_or_else(|| {
                fault!(Value, "`wrt` is {position}, but this call has {}", counted(count, "argument", "arguments"))
            })
        }
    };
    let positions = wrt.arguments.iter().map(position).collect::<fault::Result<Vec<_>>>()?;
    if (1..positions.len()).any(|index| positions[..index].contains(&positions[index])) {
        bail!(Value, "`wrt` has one argument twice");
    }
    Ok(positions)
}

fn ensure_differentiable(value: &Value, name: &str) -> Result<()> {
    let mut leaves = Vec::new();
    Skeleton::of_data(value, &mut leaves);
    if let Some(leaf) = leaves_of(&leaves).into_iter().find(|leaf| !is_float(leaf)) {
        let what = if leaf.ty().dtype.is_int() { "an integer" } else { "a bool" };
        let error = fault!(
            Type,
            "cannot differentiate with respect to {what}: {name} {} {}",
            if value.is_data() { "holds" } else { "is" },
            leaf.describe()
        );
        return Err(error
            .hint("make it a float, as in `2.0` or `f32(x)`, or choose another argument with `wrt`")
            .into());
    }
    if leaves.is_empty() && !value.is_data() {
        bail!(Type, "cannot differentiate with respect to {name}, which is {}", value.describe());
    }
    Ok(())
}

impl Interp {
    /// For reverse mode, on the arguments that `wrt` selects. One that the call leaves out takes its default.
    pub(super) fn differentiable_in(
        &mut self,
        function: &Value,
        mut arguments: Arguments,
        wrt: &Wrt,
        has_aux: bool,
    ) -> Result<Differentiable> {
        if let (Err(_), Value::Tree(closure), Some(code)) =
            (positions(function, &arguments, wrt), function, function.code())
        {
            arguments = self.bound_arguments(closure, code, arguments)?;
        }
        self.differentiable(function, &arguments, &positions(function, &arguments, wrt)?, has_aux, true)
    }

    fn differentiable(
        &mut self,
        function: &Value,
        arguments: &Arguments,
        varying: &[usize],
        has_aux: bool,
        reverses: bool,
    ) -> Result<Differentiable> {
        let parameters = function.parameter_names();
        for &position in varying {
            let name = arguments
                .parameter(position, &parameters)
                .map_or(format!("argument {position}"), |name| format!("`{name}`"));
            ensure_differentiable(&arguments.values[position], &name)?;
        }
        let mut inputs = Vec::new();
        let primals = Skeleton::of_data(
            &Value::tuple(varying.iter().map(|&position| arguments.values[position].clone()))?,
            &mut inputs,
        );
        let around = self.tracer.around().and_derivative(reverses);
        let (traced, (result, aux)) = trace_function(self, &leaves_of(&inputs), around, |this, values| {
            this.tracer.meet(&inputs, &Placement::Unplaced)?;
            let mut arguments = Arguments { variables: Vec::new(), ..arguments.clone() };
            varying
                .iter()
                .zip(primals.fill(&mut values.into_iter())?.parts())
                .for_each(|(&position, value)| arguments.values[position] = value.clone());
            let returned = this.call(function, arguments).and_then(|returned| this.tracer.settle(returned))?;
            let (result, aux) = match returned.as_tuple() {
                Some([result, aux]) if has_aux => (result, aux),
                _ if has_aux => {
                    bail!(Type, "with `has_aux=true` the function must return a pair, not {}", returned.describe())
                }
                _ => (&returned, &Value::None),
            };
            let mut outputs = Vec::new();
            let skeletons = (Skeleton::of(result, &mut outputs, &mut |_| true), Skeleton::of_traced(aux, &mut outputs));
            Ok((outputs, skeletons))
        })?;
        Ok(Differentiable { traced, primals, inputs, result, aux })
    }

    pub(super) fn gradient(
        &mut self,
        function: &Value,
        arguments: Arguments,
        wrt: &Wrt,
        has_aux: bool,
        with_value: bool,
    ) -> Result<Value> {
        let at = self.differentiable_in(function, arguments, wrt, has_aux)?;
        if !matches!(&at.result, Skeleton::Leaf(leaf) if leaf.ty().dtype.is_float() && leaf.ty().rank() == 0) {
            let hint = match &at.result {
                Skeleton::Node(Shell::Tuple, parts) if parts.len() == 2 => {
                    "to return something beside the scalar, pass `has_aux=true`"
                }
                Skeleton::Leaf(leaf) if leaf.ty().dtype.is_complex() => {
                    "take its `real` part; for a holomorphic function, the gradient of that is the derivative"
                }
                _ => "reduce the result with `sum` or `mean`, or use `jacobian`",
            };
            return Err(fault!(
                Type,
                "`grad` needs a function whose result is a float scalar, not {}",
                at.result.describe()
            )
            .hint(hint)
            .into());
        }
        let gradients = match at.primals.clone() {
            Skeleton::Node(_, mut only) if !wrt.is_tuple => only.remove(0),
            all => all,
        };
        let pair = |a: Skeleton, b: Skeleton| Skeleton::Node(Shell::Tuple, vec![a, b]);
        let result = match (with_value, has_aux) {
            (false, false) => gradients,
            (false, true) => pair(gradients, at.aux.clone()),
            (true, false) => pair(at.result.clone(), gradients),
            (true, true) => pair(pair(at.result.clone(), at.aux.clone()), gradients),
        };
        let Reversed { forward, backward } = at.reversed(&mut self.tracer)?;
        let leaves = self.tracer.append(&at.inputs, &at.traced.captured, &result.leaves(), |builder, inputs| {
            let mut outputs = builder.inline(&forward, inputs);
            let mut residuals = outputs.split_off(at.traced.graph.outputs.len());
            residuals.push(outputs[0].scalar(1));
            let gradients = builder.inline(&backward, &residuals);
            Ok(if with_value { [outputs, gradients].concat() } else { [&gradients[..], &outputs[1..]].concat() })
        })?;
        self.result_from(&result, leaves)
    }

    /// The leaves of `value`, which is built as `model` is, each at the type of the model's float leaf.
    fn directions(&mut self, model: &Skeleton, value: &Value, role: &str, leaves: &mut Vec<Value>) -> Result<()> {
        let mismatch = || format!("{role} must be built as {}, not {}", model.describe(), value.describe());
        match model {
            Skeleton::Leaf(leaf) if is_float(leaf) => {
                let (wanted, given) = (leaf.ty(), value.ty().ok_or_else(|| fault!(Type, "{}", mismatch()))?);
                if wanted.shape != given.shape {
                    bail!(Shape, "{}", mismatch());
                }
                leaves.push(self.tracer.converted(value, Some(wanted.dtype), &Placement::Unplaced)?);
            }
            Skeleton::Node(shell, parts) => {
                let values = value.parts_like(shell, parts.len()).ok_or_else(|| fault!(Type, "{}", mismatch()))?;
                parts
                    .iter()
                    .zip(values.iter())
                    .try_for_each(|(part, value)| self.directions(part, value, role, leaves))?;
            }
            _ => {}
        }
        Ok(())
    }

    pub fn forward_derivative(&mut self, function: &Value, primals: &[Value], tangents: &[Value]) -> Result<Value> {
        if primals.len() != tangents.len() {
            bail!(
                Type,
                "`jvp` needs a tangent for each primal, but got ({}) and ({})",
                listed(primals.iter().map(Value::describe)),
                listed(tangents.iter().map(Value::describe))
            );
        }
        let mut arguments = Arguments::of(primals.iter().cloned());
        self.settle_arguments(&mut arguments)?;
        let mut directions = Vec::new();
        for (primal, tangent) in arguments.values.iter().zip(tangents) {
            self.directions(&Skeleton::of_data(primal, &mut Vec::new()), tangent, "a tangent", &mut directions)?;
        }
        let at = self.differentiable(function, &arguments, &(0..primals.len()).collect::<Vec<_>>(), false, false)?;
        let result = Skeleton::Node(Shell::Tuple, vec![at.result.clone(), at.result.clone()]);
        let count = directions.len();
        let leaves = self.tracer.append(
            &[directions, at.inputs.clone()].concat(),
            &at.traced.captured,
            &result.leaves(),
            |builder, inputs| {
                let outputs = jvp(builder, &at.traced.graph, &at.duals(&inputs[count..], &inputs[..count]));
                Ok(outputs
                    .iter()
                    .map(|dual| dual.primal)
                    .chain(outputs.iter().map(|dual| dual.tangent_or_zero()))
                    .collect())
            },
        )?;
        self.result_from(&result, leaves)
    }

    pub fn reverse_derivative(&mut self, function: &Value, primals: &[Value]) -> Result<Value> {
        let mut arguments = Arguments::of(primals.iter().cloned());
        self.settle_arguments(&mut arguments)?;
        let at = self.differentiable(function, &arguments, &(0..primals.len()).collect::<Vec<_>>(), false, true)?;
        let Reversed { forward, backward } = at.reversed(&mut self.tracer)?;
        let saved = forward
            .output_types()
            .skip(at.traced.graph.outputs.len())
            .map(|ty| Skeleton::Leaf(Leaf::Array(ty.clone())))
            .collect();
        let mut sites = Sites::default();
        let backward = sites.adopt(&backward, self.tracer.sites());
        let pullback = Pullback { backward, sites, result: at.result.clone(), primals: at.primals.clone() };
        let result = Skeleton::Node(
            Shell::Tuple,
            vec![at.result.clone(), Skeleton::Node(Shell::Function(Rc::new(pullback)), saved)],
        );
        let leaves = self.tracer.append(&at.inputs, &at.traced.captured, &result.leaves(), |builder, inputs| {
            Ok(builder.inline(&forward, inputs))
        })?;
        self.result_from(&result, leaves)
    }

    pub(in crate::interp) fn call_pullback(
        &mut self,
        pullback: &Pullback,
        saved: &[Value],
        arguments: Arguments,
    ) -> Result<Value> {
        let [cotangent] = &arguments.values[..] else {
            bail!(Type, "a pullback takes one argument, built as the function's result")
        };
        let mut inputs = saved.to_vec();
        self.directions(&pullback.result, cotangent, "the cotangent", &mut inputs)?;
        // Meeting the inputs may run the pending graph, which takes its sites with it.
        self.tracer.meet(&inputs, &Placement::Unplaced)?;
        let backward = self.tracer.sites().adopt(&pullback.backward, &pullback.sites);
        let leaves = self.tracer.append(&inputs, &[], &pullback.primals.leaves(), |builder, inputs| {
            Ok(builder.inline(&backward, inputs))
        })?;
        self.result_from(&pullback.primals, leaves)
    }
}
