//! Appending a loop whose body has been traced once.

use super::{Facts, Frame, Tracer, carried_leaves, within};
use crate::fault::{self};
use crate::stop::Result;
use crate::value::{Leaf, Origins, Skeleton, Value};
use anvl_dtype::{DType, Kind};
use anvl_ir::Var;
use anvl_ir::ops::{Loop, LoopParts};
use std::rc::Rc;
use std::slice::from_ref;

/// A traced turn.
pub(crate) struct LoopBody {
    pub frame: Rc<Frame>,
    /// The turns that were traced as straight code before the loop.
    pub peeled: usize,
    /// Its inputs: the turn's number, and the leaves of the carry.
    pub number: Var,
    pub inputs: Vec<Var>,
    pub carry: Vec<Skeleton>,
    /// A value for each of `carry`, after the turn.
    pub ends: Vec<Value>,
}

/// The bools of a loop that may end before its count.
pub(crate) struct LoopExit {
    /// Known outside the loop.
    pub enters: Value,
    /// Known at the end of a turn.
    pub goes_on: Value,
}

impl Tracer {
    /// Gives a value for each of the body's `carry`, which begins as `starts`. With no `count` it runs until it exits.
    /// The values could be known by knowing `origins`.
    pub fn append_loop(
        &mut self,
        body: LoopBody,
        starts: &[Value],
        count: Option<&Value>,
        exit: Option<LoopExit>,
        origins: Origins,
    ) -> Result<Vec<Value>> {
        let LoopBody { frame, peeled, number, mut inputs, carry, ends } = body;
        let mut leaves: Vec<Leaf> = carry.iter().flat_map(Skeleton::leaves).collect();
        let [mut firsts, mut lasts] = [starts, &ends].map(|values| {
            let mut leaves = Vec::new();
            for (skeleton, value) in carry.iter().zip(values) {
                carried_leaves(skeleton, Some(value), &mut leaves);
            }
            leaves
        });
        // A loop that exits carries a bool before all else, and runs while that is true.
        let exits = exit.is_some();
        if let Some(LoopExit { enters, goes_on }) = exit {
            leaves.insert(0, Leaf::Number(Kind::Bool));
            inputs.insert(0, frame.builder().input(leaves[0].ty()).var);
            firsts.insert(0, Some(enters));
            lasts.insert(0, Some(goes_on));
        }
        let outputs = within(self, &frame, |this| this.vars(&leaves, &lasts))?;
        let firsts = self.vars(&leaves, &firsts)?;
        // What the body captured is the same in every turn.
        let (captured, constants) = frame.captured();
        let inputs = [&[number], &constants[..], &inputs].concat();
        let graph = frame.builder().finish_with(&frame.terms(&inputs), &frame.terms(&outputs));

        let outer = self.frame();
        let bound = match count {
            None => outer.builder().scalar(DType::I64, i64::MAX),
            Some(Value::Int(known)) => outer.builder().scalar(DType::I64, *known),
            Some(unknown) => outer.builder().term(self.vars_of(from_ref(unknown))?[0]),
        };
        let args = LoopParts {
            count: if bound.constant().is_some() { bound } else { bound.maximum(0) },
            constants: outer.terms(&captured),
            carry: outer.terms(&firsts),
            stacks: Vec::new(),
        };
        let capacity = count.and_then(|count| self.capacity(count));
        let site = Some(self.loop_site(peeled));
        let results = args.repeat(graph, &Loop { exits, endless: count.is_none(), site, ..Loop::plain(capacity) });

        // The first result is the number of turns that ran.
        let (facts, carried) = (Facts::from(origins), leaves.iter().zip(&results[1..]).skip(exits.into()));
        let mut values = carried.map(|(leaf, result)| outer.leaf(leaf, result.var, facts.clone()));
        Ok(carry.iter().map(|skeleton| skeleton.fill(&mut values)).collect::<fault::Result<_>>()?)
    }

    /// A bound on a loop's turns that is known now. A count that an outer loop sets has one too.
    pub fn capacity(&self, count: &Value) -> Option<usize> {
        let is_bounded = count.scalar().is_some()
            || (self.origins(from_ref(count)).can_be_known() && self.range(count).greatest < 1 << 31);
        is_bounded.then(|| self.range(count).greatest.max(0) as usize)
    }
}
