//! `checkpoint`, `custom_jvp` and `custom_vjp`. Inside a derivative each is a `Call`; elsewhere it is just its function.
//!
//! A rule usually calls the function that it is for. That ends, because a rule is traced as if inside one derivative
//! fewer: the one that will use it.

use super::{is_float, leaves_of};
use crate::fault::{Fault, fault};
use crate::interp::{Arguments, Interp};
use crate::stop::Result;
use crate::trace::{Subgraph, Transformations, trace_function};
use crate::value::{Leaf, Placement, Shell, Skeleton, Value};
use crate::{Diagnostic, Kind};
use anvl_ir::ops::{Call, Rule};
use anvl_ir::transform::needed_inputs;
use anvl_ir::{Builder, Graph};
use std::rc::Rc;

/// A function, traced on the floats among its arguments.
struct Customised {
    name: String,
    body: Subgraph,
    inputs: Vec<Value>,
    /// Of a tuple of the arguments.
    primals: Skeleton,
    result: Skeleton,
}

/// Takes out the floats in records and tuples.
fn floats_of(value: &Value, leaves: &mut Vec<Value>) -> Skeleton {
    match value {
        Value::Tree(tree) if tree.shell.is_data() => {
            Skeleton::Node(tree.shell.clone(), tree.parts.iter().map(|part| floats_of(part, leaves)).collect())
        }
        _ if Leaf::of(value).as_ref().is_some_and(is_float) => Skeleton::of_data(value, leaves),
        _ => Skeleton::Fixed(value.clone()),
    }
}

/// That of a tangent or cotangent, which has `none` for all that is no float.
fn direction_of(skeleton: &Skeleton) -> Skeleton {
    match skeleton {
        Skeleton::Node(shell, parts) if shell.is_data() => {
            Skeleton::Node(shell.clone(), parts.iter().map(direction_of).collect())
        }
        Skeleton::Leaf(leaf) if is_float(leaf) => skeleton.clone(),
        _ => Skeleton::Fixed(Value::None),
    }
}

/// Adds the parts of `value` that stand where `model` has leaves. The error is the kind of the first that does not fit.
fn matching(
    model: &Skeleton,
    value: &Value,
    none_is_zero: bool,
    found: &mut Vec<Option<Value>>,
) -> std::result::Result<(), Kind> {
    match (model, value.ty()) {
        (Skeleton::Fixed(_), _) => {}
        _ if none_is_zero && value.is_none() => found.extend(model.leaves().iter().map(|_| None)),
        (Skeleton::Node(shell, parts), _) => {
            let values = value.parts_like(shell, parts.len()).ok_or(Kind::Type)?;
            for (part, value) in parts.iter().zip(values.iter()) {
                matching(part, value, none_is_zero, found)?;
            }
        }
        (Skeleton::Leaf(leaf), Some(ty)) if ty.shape != leaf.ty().shape => return Err(Kind::Shape),
        (Skeleton::Leaf(leaf), Some(ty)) => {
            // A number has no width of its own.
            let fits = match (leaf, value) {
                (Leaf::Array(wanted), Value::Array(_)) => ty.dtype == wanted.dtype,
                _ => ty.dtype.kind() <= leaf.ty().dtype.kind(),
            };
            found.push(fits.then(|| Some(value.clone())).ok_or(Kind::Type)?);
        }
        (Skeleton::Leaf(_), None) => return Err(Kind::Type),
    }
    Ok(())
}

fn pair<'a>(returned: &'a Value, who: &str, form: &str) -> Result<[&'a Value; 2]> {
    match returned.as_tuple() {
        Some([first, second]) => Ok([first, second]),
        _ => Err(fault!(Type, "{who} must return {form}, not {}", returned.describe()).into()),
    }
}

/// The graphs with the same inputs: the `varying` ones, what each of them captured, and then the others of its own.
fn with_common_inputs<const N: usize>(parts: [&Subgraph; N], varying: usize) -> [Rc<Graph>; N] {
    let own = |part: &Subgraph| part.graph.inputs.len() - part.captured.len();
    let captured: Vec<_> = parts.iter().flat_map(|part| part.graph.input_types().skip(own(part))).collect();
    let mut first = varying;
    parts.map(|part| {
        let types: Vec<_> = part.graph.input_types().take(own(part)).collect();
        let all = [&types[..varying], &captured, &types[varying..]].concat();
        let taken = first..first + part.captured.len();
        first = taken.end;
        Rc::new(Builder::function(all, |builder, inputs| {
            let args = [&inputs[..varying], &inputs[varying + captured.len()..], &inputs[taken]].concat();
            builder.inline(&part.graph, &args)
        }))
    })
}

impl Interp {
    pub(super) fn checkpoint(&mut self, function: &Value, arguments: &Arguments) -> Result<Value> {
        let (Subgraph { graph, captured }, result) = trace_function(self, &[], self.tracer.around(), |this, _| {
            let (returned, mut outputs) = (this.settled_call(function, arguments.clone())?, Vec::new());
            let result = Skeleton::of_traced(&returned, &mut outputs);
            Ok((outputs, result))
        })?;
        let leaves = self.tracer.append(&[], &captured, &result.leaves(), |builder, args| {
            Ok(builder.push(Call::checkpoint(graph), args).to_vec())
        })?;
        self.result_from(&result, leaves)
    }

    fn settled_call(&mut self, function: &Value, arguments: Arguments) -> Result<Value> {
        let returned = self.call(function, arguments)?;
        self.tracer.settle(returned)
    }

    fn customised(&mut self, builtin: &str, function: &Value, mut arguments: Arguments) -> Result<Customised> {
        let name = format!("`{builtin}({})`", function.function_name());
        let mut inner = function;
        while inner.function_of_kind::<crate::interp::JitOptions>().is_some() {
            inner = &inner.parts()[0];
        }
        if let (Value::Tree(closure), Some(code)) = (inner, inner.code()) {
            arguments = self.bound_arguments(closure, code, arguments)?;
        } else if let Some(named) = arguments.names.first() {
            return Err(fault!(
                Type,
                "{name} passes its arguments to its rule by position, so `{named}` cannot be named"
            )
            .into());
        }
        let mut inputs = Vec::new();
        let primals = floats_of(&Value::tuple(arguments.values)?, &mut inputs);
        let (body, result) =
            trace_function(self, &leaves_of(&inputs), self.tracer.around().within(0), |this, values| {
                let arguments = Arguments::of(primals.fill(&mut values.into_iter())?.parts().iter().cloned());
                let (returned, mut outputs) = (this.settled_call(function, arguments)?, Vec::new());
                let result =
                    Skeleton::of(&returned, &mut outputs, &mut |leaf| !matches!(leaf, Value::Int(_) | Value::Bool(_)));
                Ok((outputs, result))
            })?;
        if result.leaves().iter().filter(|leaf| is_float(leaf)).count() != direction_of(&result).leaves().len() {
            return Err(
                fault!(Type, "{name} must return arrays and numbers, not a function or text made of them").into()
            );
        }
        Ok(Customised { name, body, inputs, primals, result })
    }

    fn around_rule(&self) -> Transformations {
        self.tracer.around().within(self.tracer.around().derivatives - 1)
    }

    /// The leaves of what a rule gave, each at the type that it has in `model`.
    fn conforming(
        &mut self,
        model: &Skeleton,
        value: &Value,
        who: &str,
        what: &str,
        none_is_zero: bool,
    ) -> Result<Vec<Value>> {
        let mut found = Vec::new();
        matching(model, value, none_is_zero, &mut found).map_err(|kind| {
            let message = format!("{who} must give {what} as {}, not {}", model.describe(), value.describe());
            let lacks_tuple =
                matches!(model, Skeleton::Node(Shell::Tuple, parts) if parts.len() == 1) && !value.is_tuple();
            Fault::Error(Diagnostic::new(kind, message))
                .maybe_hint(lacks_tuple.then(|| "a tuple of one is written `(x,)`".into()))
        })?;
        let convert = |(leaf, value): (Leaf, Option<Value>)| match value {
            Some(value) => self.tracer.converted(&value, Some(leaf.ty().dtype), &Placement::Unplaced),
            None => self.tracer.operate(&[], |op| op.array(op.g.full(&leaf.ty(), 0))),
        };
        model.leaves().into_iter().zip(found).map(convert).collect()
    }

    fn custom_call(&mut self, at: &Customised, parts: &[&Subgraph], call: Call) -> Result<Value> {
        let captured: Vec<_> = parts.iter().flat_map(|part| part.captured.iter().copied()).collect();
        let leaves = self.tracer.append(&at.inputs, &captured, &at.result.leaves(), |builder, args| {
            Ok(builder.push(call, args).to_vec())
        })?;
        self.result_from(&at.result, leaves)
    }

    pub(super) fn custom_jvp(&mut self, function: &Value, rule: &Value, arguments: Arguments) -> Result<Value> {
        let at = self.customised("custom_jvp", function, arguments)?;
        let (who, varying) = (format!("the rule of {}", at.name), at.inputs.len());
        let inputs = [at.primals.leaves(), at.primals.leaves()].concat();
        let (rule, ()) = trace_function(self, &inputs, self.around_rule(), |this, values| {
            let mut values = values.into_iter();
            let given = [at.primals.fill(&mut values)?, direction_of(&at.primals).fill(&mut values)?];
            let returned = this.settled_call(rule, Arguments::of(given))?;
            let [value, tangent] = pair(&returned, &who, "(y, dy)")?;
            let value = this.conforming(&at.result, value, &who, "its value", false)?;
            Ok(([value, this.conforming(&direction_of(&at.result), tangent, &who, "its tangent", true)?].concat(), ()))
        })?;
        let is_tangent: Vec<bool> =
            (0..rule.graph.outputs.len()).map(|output| output >= at.result.leaves().len()).collect();
        let is_read = needed_inputs(&rule.graph, &is_tangent);
        if is_read[..varying].contains(&true)
            && !is_read[varying..2 * varying].contains(&true)
            && !rule.graph.effects.any()
        {
            let warning =
                fault!(Value, "{who} does not use the tangents, so reverse mode takes the derivative to be zero");
            self.warn(
                warning
                    .hint("multiply the slope by them, as in `(x, dx) => (sin(x[0]), cos(x[0]) * dx[0])`")
                    .into_diagnostic(),
            );
        }
        let parts = [&at.body, &rule];
        let [body, rule] = with_common_inputs(parts, varying);
        self.custom_call(&at, &parts, Call { body, rule: Rule::Jvp { varying, rule } })
    }

    pub(super) fn custom_vjp(
        &mut self,
        function: &Value,
        [forward, backward]: [&Value; 2],
        arguments: Arguments,
    ) -> Result<Value> {
        let at = self.customised("custom_vjp", function, arguments)?;
        let (who, varying) = (format!("the `forward` of {}", at.name), at.inputs.len());
        let (forward, residuals) = trace_function(self, &at.primals.leaves(), self.around_rule(), |this, values| {
            let arguments = Arguments::of(at.primals.fill(&mut values.into_iter())?.parts().iter().cloned());
            let returned = this.settled_call(forward, arguments)?;
            let [value, residuals] = pair(&returned, &who, "(y, residuals)")?;
            let mut outputs = this.conforming(&at.result, value, &who, "its value", false)?;
            let residuals = Skeleton::of_traced(residuals, &mut outputs);
            Ok((outputs, residuals))
        })?;
        let (who, cotangent) = (format!("the `backward` of {}", at.name), direction_of(&at.result));
        let inputs = [at.primals.leaves(), residuals.leaves(), cotangent.leaves()].concat();
        let (backward, ()) = trace_function(self, &inputs, self.around_rule(), |this, values| {
            let mut values = values.into_iter().skip(varying);
            let given = [residuals.fill(&mut values)?, cotangent.fill(&mut values)?];
            let returned = this.settled_call(backward, Arguments::of(given))?;
            Ok((this.conforming(&direction_of(&at.primals), &returned, &who, "the cotangents", true)?, ()))
        })?;
        let parts = [&at.body, &forward, &backward];
        let [body, forward, backward] = with_common_inputs(parts, varying);
        self.custom_call(&at, &parts, Call { body, rule: Rule::Vjp { varying, forward, backward } })
    }
}
