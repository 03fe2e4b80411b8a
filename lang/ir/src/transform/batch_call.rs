//! Batching a call, together with its rule.

use super::batch::{Batched, Batcher, Batching, choose, marked, marks};
use crate::ops::{Call, Rule};
use crate::{Builder, Graph, Term};
use anvl_dtype::Type;
use std::rc::Rc;

/// An input that a rule has after the call's arguments: its type for one element, and whether it is batched.
type Extra<'a> = (&'a Type, bool);

impl Batcher {
    /// The mask of the active elements, if there is one, becomes the call's last argument.
    pub(super) fn call<'g>(self, call: &Call, at: &Batching<'_, 'g>) -> Vec<Batched<'g>> {
        let (count, results) = (at.args.len(), call.body.outputs.len());
        let mut gives = vec![true; results];
        let body = self.graph_of(&call.body, at, &[], |outputs, _| {
            if call.rule == Rule::Checkpoint {
                gives = marks(outputs);
            }
            self.forced(outputs, &gives)
        });
        let rule = match call.rule {
            Rule::Checkpoint => Rule::Checkpoint,
            Rule::Jvp { varying, ref rule } => {
                let tangents: Vec<Extra> = rule.input_types().skip(count).zip(marks(at.args)).collect();
                let rule =
                    self.graph_of(rule, at, &tangents, |outputs, _| self.forced(outputs, &vec![true; outputs.len()]));
                Rule::Jvp { varying, rule }
            }
            Rule::Vjp { varying, ref forward, ref backward } => {
                let mut is_batched = Vec::new();
                let forward = self.graph_of(forward, at, &[], |outputs, _| {
                    is_batched = marks(&outputs[results..]);
                    self.forced(outputs, &[&gives[..], &is_batched].concat())
                });
                let marks = is_batched.into_iter().chain(std::iter::repeat(true));
                let given: Vec<Extra> = backward.input_types().skip(count).zip(marks).collect();
                let backward = self.graph_of(backward, at, &given, |cotangents, active| {
                    cotangents.iter().zip(at.args).map(|(&own, arg)| self.cotangent_of(arg, own, active)).collect()
                });
                Rule::Vjp { varying, forward, backward }
            }
        };
        let args: Vec<Term> = at.terms_from(0).into_iter().chain(at.active).collect();
        marked(&at.builder.push(Call { body, rule }, &args), &gives)
    }

    /// An argument that the elements share gets the sum of their cotangents.
    fn cotangent_of<'b>(self, arg: &Batched, cotangent: Batched<'b>, active: Option<Term<'b>>) -> Term<'b> {
        let each = cotangent.with_axis(self.size);
        let each = active.map_or(each, |active| choose(active, each, each.scalar(0)));
        if arg.batched { each } else { each.sum(&[0]) }
    }

    /// `finish` gets the batched outputs and the mask.
    fn graph_of(
        self,
        graph: &Graph,
        at: &Batching,
        extra: &[Extra],
        finish: impl for<'b> FnOnce(&[Batched<'b>], Option<Term<'b>>) -> Vec<Term<'b>>,
    ) -> Rc<Graph> {
        let builder = Builder::new();
        let mut inputs: Vec<Batched> =
            at.args.iter().map(|arg| Batched { term: builder.input(arg.term.ty()), batched: arg.batched }).collect();
        let active = at.active.map(|active| builder.input(active.ty()));
        for &(ty, batched) in extra {
            let shape = [&[self.size][..usize::from(batched)], &ty.shape[..]].concat();
            inputs.push(Batched { term: builder.input(Type::new(ty.dtype, &shape)), batched });
        }
        let outputs = finish(&self.run_masked(&builder, graph, &inputs, active), active);
        Rc::new(builder.finish(&outputs))
    }
}
