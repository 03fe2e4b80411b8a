//! Forward-mode differentiation.

use super::{chosen, custom, has_derivatives, widen};
use crate::ops::{Call, Cond, Loop, LoopParts, Rule, Rules};
use crate::{Builder, Graph, Tag, Term};

#[derive(Clone, Copy)]
pub struct Dual<'g> {
    pub primal: Term<'g>,
    /// `None` is zero.
    pub tangent: Option<Term<'g>>,
}

impl<'g> Dual<'g> {
    pub fn tangent_or_zero(self) -> Term<'g> {
        self.tangent.unwrap_or_else(|| self.primal.zeros_like())
    }
}

/// What a primitive's JVP rule sees.
pub(crate) struct Differentiating<'a, 'g> {
    pub args: &'a [Term<'g>],
    pub results: &'a [Term<'g>],
    pub tangents: &'a [Option<Term<'g>>],
}

impl<'g> Differentiating<'_, 'g> {
    pub fn tangent(&self, index: usize) -> Term<'g> {
        Dual { primal: self.args[index], tangent: self.tangents[index] }.tangent_or_zero()
    }
}

/// What the tangents are for: to be computed, or to be transposed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Forward,
    Reverse,
}

/// Appends `graph` and its derivative to `builder`.
pub fn jvp<'g>(builder: &'g Builder, graph: &Graph, inputs: &[Dual<'g>]) -> Vec<Dual<'g>> {
    Mode::Forward.jvp(builder, graph, inputs)
}

impl Mode {
    pub(super) fn jvp<'g>(self, builder: &'g Builder, graph: &Graph, inputs: &[Dual<'g>]) -> Vec<Dual<'g>> {
        graph.interpret(inputs.iter().copied(), |node, duals| {
            let (args, tangents): (Vec<_>, Vec<_>) = duals.iter().map(|dual| (dual.primal, dual.tangent)).unzip();
            let varies =
                tangents.iter().any(Option::is_some) && node.results().any(|var| has_derivatives(graph.ty(var).dtype));
            match node.op.rules() {
                Rules::Cond(cond) if varies => jvp_cond(self, cond, duals),
                Rules::Loop(repetition) if varies => jvp_loop(self, repetition, duals),
                Rules::Call(Call { body, rule: Rule::Checkpoint }) if varies => jvp_checkpoint(self, body, duals),
                Rules::Call(call) if varies => custom::jvp(self, call, duals),
                rules => {
                    let results = builder.push(node.op.clone(), &args);
                    let tangents = match rules {
                        Rules::Primitive(primitive) if varies => {
                            let _tagging = Tag::current().of_derivative(self).enter();
                            primitive.jvp(&Differentiating { args: &args, results: &results, tangents: &tangents })
                        }
                        _ => vec![None; results.len()],
                    };
                    results.into_iter().zip(tangents).map(|(primal, tangent)| Dual { primal, tangent }).collect()
                }
            }
        })
    }
}

fn varying(duals: &[Dual]) -> Vec<bool> {
    duals.iter().map(|dual| dual.tangent.is_some()).collect()
}

/// The primals, followed by the marked tangents.
fn pack<'g>(duals: &[Dual<'g>], marks: &[bool]) -> Vec<Term<'g>> {
    duals.iter().map(|dual| dual.primal).chain(chosen(duals, marks).into_iter().map(Dual::tangent_or_zero)).collect()
}

/// Takes what [`pack`] gave from the front of `terms`.
fn unpack<'g>(terms: &mut impl Iterator<Item = Term<'g>>, marks: &[bool]) -> Vec<Dual<'g>> {
    let primals: Vec<Term> = terms.take(marks.len()).collect();
    primals
        .into_iter()
        .zip(marks)
        .map(|(primal, &mark)| Dual { primal, tangent: mark.then(|| terms.next()).flatten() })
        .collect()
}

fn jvp_checkpoint<'g>(mode: Mode, body: &Graph, duals: &[Dual<'g>]) -> Vec<Dual<'g>> {
    let (marks, inner) = (varying(duals), Builder::new());
    let args = pack(duals, &marks);
    let outputs = mode.jvp(&inner, body, &unpack(&mut args.iter().map(|arg| inner.input(arg.ty())), &marks));
    let out_marks = varying(&outputs);
    let call = Call::checkpoint(inner.finish(&pack(&outputs, &out_marks)));
    unpack(&mut args[0].builder.push(call, &args).into_iter(), &out_marks)
}

fn jvp_cond<'g>(mode: Mode, cond: &Cond, duals: &[Dual<'g>]) -> Vec<Dual<'g>> {
    let marks = varying(&duals[1..]);
    let args = pack(&duals[1..], &marks);
    let builders = [Builder::new(), Builder::new()];
    let outputs = [0, 1].map(|side| {
        let mut inputs = args.iter().map(|arg| builders[side].input(arg.ty()));
        mode.jvp(&builders[side], &cond.branches[side], &unpack(&mut inputs, &marks))
    });
    let mut out_marks = varying(&outputs[0]);
    widen(&mut out_marks, varying(&outputs[1]));
    let branches = [0, 1].map(|side| builders[side].finish(&pack(&outputs[side], &out_marks)));
    unpack(&mut Cond::build(duals[0].primal, branches, &args).into_iter(), &out_marks)
}

fn jvp_loop<'g>(mode: Mode, repetition: &Loop, duals: &[Dual<'g>]) -> Vec<Dual<'g>> {
    let (given, mut marks) = (repetition.parts(duals), repetition.parts(&varying(duals)));
    loop {
        let args = LoopParts {
            count: given.count.primal,
            constants: pack(&given.constants, &marks.constants),
            carry: pack(&given.carry, &marks.carry),
            stacks: pack(&given.stacks, &marks.stacks),
        };
        let body = Builder::new();
        let mut inputs = args.inputs_in(&body).to_vec().into_iter();
        let groups =
            [&vec![false], &marks.constants, &marks.carry, &marks.stacks].map(|marks| unpack(&mut inputs, marks));
        let outputs = mode.jvp(&body, &repetition.body, &groups.concat());
        let (carry, entries) = outputs.split_at(repetition.carried);
        if widen(&mut marks.carry, varying(carry)) {
            continue;
        }
        let entry_marks = varying(entries);
        let body = body.finish(&[pack(carry, &marks.carry), pack(entries, &entry_marks)].concat());
        let mut results = args.repeat(body, repetition).into_iter();
        return [&vec![false], &marks.carry, &entry_marks].map(|marks| unpack(&mut results, marks)).concat();
    }
}
