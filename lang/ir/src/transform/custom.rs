//! Differentiating a call by its custom rule.

use super::jvp::{Dual, Mode};
use super::replay::silenced;
use super::{chosen, drop_unused_inputs, has_derivatives, needed_inputs};
use crate::ops::{Backward, Call, NoDerivative, Pullback, Rule};
use crate::{Builder, Graph, Tag, Term};
use std::rc::Rc;

const CAPTURED: &str = "a custom rule gives derivatives only for the function's arguments, but this function \
    captures a variable that is being differentiated; pass that as an argument";
const ONLY_REVERSE: &str =
    "forward mode cannot pass through a `custom_vjp`; use `grad` or `vjp`, or give the function a `custom_jvp`";
const NOT_LINEAR: &str = "reverse mode needs the rule of a `custom_jvp` to be linear in the tangents, with a value that \
    does not depend on them; `custom_vjp` takes any rule";

pub(super) fn jvp<'g>(mode: Mode, call: &Call, duals: &[Dual<'g>]) -> Vec<Dual<'g>> {
    let (Rule::Jvp { varying, .. } | Rule::Vjp { varying, .. }) = call.rule else { unreachable!("it is custom") };
    let (builder, args) = (duals[0].primal.builder, duals.iter().map(|dual| dual.primal).collect::<Vec<_>>());
    let is_float: Vec<bool> = call.body.output_types().map(|ty| has_derivatives(ty.dtype)).collect();
    let with_tangents = |results: &[Term<'g>], tangents: &[Term<'g>]| {
        let mut tangents = tangents.iter().copied();
        let dual =
            |(&primal, &is_float): (_, &bool)| Dual { primal, tangent: is_float.then(|| tangents.next()).flatten() };
        results.iter().zip(&is_float).map(dual).collect()
    };
    let refused = |reason| {
        let given: Vec<Term> = duals.iter().filter_map(|dual| dual.tangent).collect();
        let results = builder.push(call.clone(), &args);
        let missing =
            chosen(&results, &is_float).into_iter().map(|result| NoDerivative::of(reason, result.ty(), &given));
        with_tangents(&results, &missing.collect::<Vec<_>>())
    };
    // What only the rule captures, such as a bound to clip at, has no part in the value.
    let is_read = needed_inputs(&silenced(&call.body), &is_float);
    if duals.iter().zip(is_read).skip(varying).any(|(dual, is_read)| is_read && dual.tangent.is_some()) {
        return refused(CAPTURED);
    }
    if duals[..varying].iter().all(|dual| dual.tangent.is_none()) {
        return with_tangents(&builder.push(call.clone(), &args), &[]);
    }
    let tangents: Vec<Term> = duals[..varying].iter().map(|dual| dual.tangent_or_zero()).collect();
    let outputs = match (&call.rule, mode) {
        (Rule::Jvp { rule, .. }, Mode::Forward) => builder.inline(rule, &[args.clone(), tangents].concat()),
        (Rule::Jvp { rule, .. }, Mode::Reverse) => match linearised(rule, args.len(), is_float.len()) {
            Some(linear) => {
                let zeros = tangents.iter().map(|tangent| tangent.zeros_like()).collect();
                builder.inline(&linear, &[args.clone(), zeros, tangents].concat())
            }
            None => return refused(NOT_LINEAR),
        },
        (Rule::Vjp { forward, backward, .. }, Mode::Reverse) => {
            let mut results = builder.inline(forward, &args);
            let saved = [args.clone(), results.split_off(is_float.len())].concat();
            let mut is_kept: Vec<bool> = (0..backward.inputs.len()).map(|input| input >= saved.len()).collect();
            let backward = Backward::Given(Rc::new(drop_unused_inputs(backward, &mut is_kept)));
            let (saved, types) = (chosen(&saved, &is_kept), chosen(&results, &is_float).into_iter().map(Term::ty));
            let pullback = Pullback { backward, residuals: saved.len(), results: types.collect() };
            let _tagging = Tag::current().of_derivative(mode).enter();
            [results, builder.push(pullback, &[saved, tangents].concat()).to_vec()].concat()
        }
        _ => return refused(ONLY_REVERSE),
    };
    with_tangents(&outputs, &outputs[is_float.len()..])
}

/// A user's rule may do to its tangents what has no transpose, such as check them. Its derivative in them does not, and
/// is the rule itself if that is linear. This takes the arguments, a point to differentiate at, and the tangents; it is
/// `None` if the point matters.
fn linearised(rule: &Graph, args: usize, results: usize) -> Option<Graph> {
    let graph = Builder::function(rule.input_types().chain(rule.input_types().skip(args)), |builder, inputs| {
        let (point, tangents) = inputs.split_at(rule.inputs.len());
        let dual =
            |(index, &primal): (usize, &_)| Dual { primal, tangent: index.checked_sub(args).map(|at| tangents[at]) };
        let outputs = Mode::Reverse.jvp(builder, rule, &point.iter().enumerate().map(dual).collect::<Vec<_>>());
        let (values, slopes) = outputs.split_at(results);
        values.iter().map(|dual| dual.primal).chain(slopes.iter().map(|dual| dual.tangent_or_zero())).collect()
    });
    let is_read = needed_inputs(&silenced(&graph), &vec![true; graph.outputs.len()]);
    (!is_read[args..rule.inputs.len()].contains(&true)).then_some(graph)
}
