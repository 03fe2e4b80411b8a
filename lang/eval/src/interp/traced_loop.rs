//! Loops in a trace. A loop is *rolled* if it can be: its body is traced once, for a `Loop` in the graph.
//!
//! That needs the type of each carried variable to be the same before and after a turn, which is found by trial. The
//! body is traced from a guess, the guess is widened to hold what the turn left, and so on until it no longer changes.
//! If no type holds both, as when the number `0` becomes an array, one turn is *peeled*: traced as straight code
//! before the loop, after which the trials begin again.
//!
//! A loop over a tuple is *unrolled*, with every turn traced, and so is one whose counter a demand has asked for.

use super::Interp;
use super::exit::{Exit, Flow};
use crate::fault::{self, Fault};
use crate::ops::{self, Turns};
use crate::stop::{Result, Stop};
use crate::trace::{Facts, Interval, Leniency, LoopBody, LoopExit, Path, Way, first_guess, widen, within};
use crate::value::{Hole, Leaf, Origin, Origins, Shell, Skeleton, Value};
use anvl_dtype::Kind;
use anvl_syntax::ast::{self, BinaryOp, LoopHeader};
use std::rc::Rc;
use std::slice::from_ref;

/// After so many peeled turns a number starts out converted; after so many more, a variable counts as never settling.
const PEELS_BEFORE_CONVERTING: usize = 2;
const MAX_PEELS: usize = 4;
/// Unrolled turns nest, so that each knows that none before it jumped; but only so deep.
const NESTED_TURNS: usize = 32;
/// A loop that may already have ended at run time is unrolled no further than this.
const UNROLLED_PAST_AN_EXIT: usize = 256;

/// A turn, traced from a guess at the carry.
struct Trial {
    body: LoopBody,
    path: Path,
    goes_on: Value,
}

/// What the numbers that a loop computes come from.
fn origin_of(repetition: &ast::Loop) -> Origin {
    Origin::Loop(std::ptr::from_ref(repetition) as usize)
}

impl Interp {
    pub(super) fn traced_loop(&mut self, repetition: &ast::Loop, turns: Turns) -> Flow<()> {
        let unrolls = turns.are_on_host() || self.tracer.must_unroll(origin_of(repetition));
        let path = match unrolls {
            true => self.unrolled(repetition, &turns).map_err(|stop| self.blame_loop(stop, repetition))?,
            false => self.scoped(false, |this| this.rolled(repetition, &turns))?,
        };
        let path = self.tracer.arrived(path, Way::Break)?;
        let path = self.tracer.arrived(path, Way::Continue)?;
        self.resume(path)?;
        Ok(())
    }

    fn blame_loop(&self, stop: Stop, repetition: &ast::Loop) -> Stop {
        match stop {
            Stop::Fault(Fault::Limit(mut error)) if self.tracer.is_too_large() => {
                error.at = None;
                error.hint = Some(
                    "this loop is unrolled, because it is over a tuple, needs the value of its counter, or has turns that differ in shape".into(),
                );
                self.locate(Fault::Limit(error).into(), repetition.span)
            }
            other => other,
        }
    }

    /// Whether turn `number` runs, given that those before it did.
    fn reaches(&mut self, repetition: &ast::Loop, count: Option<&Value>, number: usize) -> Flow<Value> {
        match (&repetition.header, count) {
            (LoopHeader::While(condition), _) => self.condition(condition),
            (_, count) => {
                Ok(ops::binary(&mut self.tracer, BinaryOp::Lt, &number.into(), count.unwrap_or(&Value::Int(0)))?)
            }
        }
    }

    fn one_turn(&mut self, repetition: &ast::Loop, turns: &Turns, number: &Value) -> Flow<Value> {
        self.executor().poll()?;
        let path = self.scoped(false, |this| {
            if let LoopHeader::For(pattern, _) = &repetition.header {
                let item = turns.item(&mut this.tracer, number)?;
                this.assign(pattern, item)?;
            }
            this.block(&repetition.body, false)
        })?;
        let path = self.tracer.arrived(path, Way::Continue)?;
        self.resume(path)
    }

    fn unrolled(&mut self, repetition: &ast::Loop, turns: &Turns) -> Result<Path> {
        let count = turns.count(&mut self.tracer)?;
        let (mut path, mut number, mut ended) = (Path::taking(Way::On, self.locals()), 0, false);
        while !ended && path.may(Way::On) {
            if number > UNROLLED_PAST_AN_EXIT
                && !turns.are_on_host()
                && let Some(way) = path.undecided_way()
            {
                let cause = "the length of this loop, which must be unrolled, depends on the data in an array";
                return Err(self.locate(Stop::demand(self.tracer.origins(from_ref(way)), cause), repetition.span));
            }
            path = self.scoped(false, |this| {
                let scope = this.tracer.scope();
                this.resume(path)?;
                while this.tracer.guards_in(&scope) < NESTED_TURNS {
                    let goes_on = this.reaches(repetition, count.as_ref(), number)?;
                    let role = "the length of this loop, which must be unrolled,";
                    ended =
                        this.tracer.known(&goes_on, role).map_err(|stop| this.locate(stop, repetition.span))?.as_i128()
                            == 0;
                    if ended {
                        break;
                    }
                    this.in_turn(repetition, number, |this| this.one_turn(repetition, turns, &number.into()))?;
                    number += 1;
                }
                Ok(Value::None)
            })?;
        }
        Ok(path)
    }

    fn rolled(&mut self, repetition: &ast::Loop, turns: &Turns) -> Flow<Value> {
        let count = turns.count(&mut self.tracer)?;
        if let Some(count) = &count
            && self.tracer.around().reverses
        {
            self.demand_bound(count)?;
        }
        for peeled in 0.. {
            let goes_on = self.reaches(repetition, count.as_ref(), peeled)?;
            if matches!(goes_on, Value::Bool(false)) {
                break;
            }
            let (locals, size) = (self.locals().to_vec(), self.tracer.size());
            let settled = self.settle_carry(repetition, turns, count.as_ref(), peeled);
            self.locals_mut().clone_from_slice(&locals);
            // A first turn often makes what the others rely on, so a trial that fails is tried again after one.
            match settled {
                Ok(Some(trial)) => return self.finish_loop(repetition, count, peeled, goes_on, trial),
                Ok(None) => {}
                Err(Stop::Fault(Fault::Error(error))) if peeled == 0 && error.kind != crate::Kind::Interrupt => {}
                Err(Stop::Demand(origins))
                    if peeled == 0
                        && origins.iter().any(|origin| origin == origin_of(repetition))
                        && self.tracer.may_retry_demand() => {}
                Err(other) => return Err(other.into()),
            }
            self.tracer.shrink_to(size);
            let entry = self.break_unless(&goes_on)?;
            self.resume(entry)?;
            self.in_turn(repetition, peeled, |this| this.one_turn(repetition, turns, &peeled.into()))?;
        }
        Ok(Value::None)
    }

    /// Reverse mode is fastest when it keeps each turn's values in stacks, whose length must be known now. Making
    /// inputs static is the cheap way to know it.
    fn demand_bound(&self, count: &Value) -> Result<()> {
        let inputs = self.tracer.origins(from_ref(count)).inputs();
        if inputs.can_be_known() { Err(Stop::Demand(inputs)) } else { Ok(()) }
    }

    fn break_unless(&mut self, condition: &Value) -> Result<Path> {
        self.tracer.break_unless(condition, self.locals.current())
    }

    /// The variables that the loop assigns, and one more for the value that it may return.
    fn carried_values(&self, repetition: &ast::Loop) -> Vec<Value> {
        repetition.assigned.iter().map(|&slot| self.locals()[slot].clone()).chain([Value::Unset]).collect()
    }

    /// The trial whose carry fits the end of its turn. `None` asks for a turn to be peeled.
    fn settle_carry(
        &mut self,
        repetition: &ast::Loop,
        turns: &Turns,
        count: Option<&Value>,
        peeled: usize,
    ) -> Result<Option<Trial>> {
        let leniency = if peeled < PEELS_BEFORE_CONVERTING { Leniency::Exact } else { Leniency::Converting };
        let mut carry: Vec<Skeleton> = self.carried_values(repetition).iter().map(first_guess).collect();
        let size = self.tracer.size();
        loop {
            self.tracer.shrink_to(size);
            let trial = self.trial(repetition, turns, count, peeled, &carry)?;
            let mut wider = Vec::new();
            for (skeleton, end) in carry.iter().zip(&trial.body.ends) {
                // Peeling does not help a variable that each turn makes afresh. It is a conflict, should it be read later.
                let is_temporary = matches!(skeleton, Skeleton::Fixed(Value::Unset) | Skeleton::Node(Shell::Maybe, _));
                wider.push(match widen(skeleton, end, leniency) {
                    Some(widened) => widened,
                    None if peeled < MAX_PEELS && !is_temporary => return Ok(None),
                    None if end.is_conflict() => Skeleton::Fixed(end.clone()),
                    None => {
                        let cause = format!("{} before a turn and {} after it", skeleton.describe(), end.describe());
                        Skeleton::Fixed(Value::Hole(Rc::new(Hole::Conflict {
                            origins: Origins::of([origin_of(repetition)]),
                            cause,
                        })))
                    }
                });
            }
            if wider == carry {
                return Ok(Some(trial));
            }
            carry = wider;
        }
    }

    fn trial(
        &mut self,
        repetition: &ast::Loop,
        turns: &Turns,
        count: Option<&Value>,
        peeled: usize,
        carry: &[Skeleton],
    ) -> Result<Trial> {
        let origins = Origins::of([origin_of(repetition)]);
        let frame = self.tracer.new_frame(Some(origins.clone()))?;
        let mut inputs = Vec::new();
        let last =
            count.map_or(i64::MAX, |count| self.tracer.range(count).greatest).saturating_sub(1 + peeled as i64).max(0);
        let turn = frame.input(
            &Leaf::Number(Kind::Int),
            Facts { origins: origins.clone(), range: Interval::new(0, last) },
            &mut inputs,
        );
        let number = inputs.remove(0);
        let start = |skeleton: &Skeleton| {
            skeleton.build(&mut |leaf| Ok(frame.input(leaf, origins.clone().into(), &mut inputs)))
        };
        let starts = carry.iter().map(start).collect::<fault::Result<Vec<_>>>()?;
        for (&slot, start) in repetition.assigned.iter().zip(&starts) {
            self.locals_mut()[slot] = start.clone();
        }
        within(self, &frame, |this| {
            let path = this.scoped(true, |this| {
                let number = if peeled == 0 {
                    turn
                } else {
                    ops::binary(&mut this.tracer, BinaryOp::Add, &turn, &peeled.into())?
                };
                this.one_turn(repetition, turns, &number)?;
                // `while` tests at the end of a turn whether there is a next. The first test is outside the loop.
                let LoopHeader::While(condition) = &repetition.header else { return Ok(Value::None) };
                let goes_on = this.condition(condition)?;
                Err(Exit::Undecided(Box::new(this.break_unless(&goes_on)?)))
            })?;
            let end = |(&slot, start): (&usize, &Value)| path.locals().map_or(start, |locals| &locals[slot]).clone();
            let mut ends: Vec<Value> = repetition.assigned.iter().zip(&starts).map(end).collect();
            ends.push(match path.returned().cloned() {
                Some(value) => Value::tree(
                    Shell::Maybe,
                    vec![this.tracer.takes(&path, Way::Return)?, this.readable(value, "the result")?],
                )?,
                None => Value::Unset,
            });
            let body = LoopBody { frame: frame.clone(), peeled, number, inputs, carry: carry.to_vec(), ends };
            Ok(Trial { body, goes_on: this.tracer.takes(&path, Way::On)?, path })
        })
    }

    /// Appends the loop of the turns after the `peeled` ones, and goes on with the variables that it leaves.
    fn finish_loop(
        &mut self,
        repetition: &ast::Loop,
        count: Option<Value>,
        peeled: usize,
        enters: Value,
        trial: Trial,
    ) -> Flow<Value> {
        let Trial { body, path, goes_on } = trial;
        let surely_runs = matches!(enters, Value::Bool(true));
        let exit = match count {
            None => Some(LoopExit { enters, goes_on }),
            Some(_) if path.may(Way::Break) || path.may(Way::Return) => {
                Some(LoopExit { enters: Value::Bool(true), goes_on })
            }
            Some(_) => None,
        };
        let remaining = count
            .as_ref()
            .map(|count| ops::binary(&mut self.tracer, BinaryOp::Sub, count, &peeled.into()))
            .transpose()?;
        let (starts, ends) = (self.carried_values(repetition), body.ends.clone());
        let origins = Origins::of([origin_of(repetition)]);
        self.move_to(repetition.span);
        let mut values = self.tracer.append_loop(body, &starts, remaining.as_ref(), exit, origins)?;

        let returned = values.pop().unwrap_or_default();
        for ((&slot, value), end) in repetition.assigned.iter().zip(values).zip(&ends) {
            // A variable that every turn assigns needs no flag after a loop that has a turn.
            let is_assigned = surely_runs && !end.may_be_unset() && value.may_be_unset();
            self.locals_mut()[slot] = if is_assigned { value.parts()[1].clone() } else { value };
        }
        let returned = if returned.is_conflict() { self.readable(returned, "the result")? } else { returned };
        let (has_returned, Some(value)) = returned.assignment() else { return Ok(Value::None) };
        // Nothing but `return` leaves a `while true` that has no `break`.
        if count.is_none() && surely_runs && !path.may(Way::Break) {
            return Err(Exit::Return(value.clone()));
        }
        let path = self.tracer.return_if(&has_returned, value.clone(), self.locals.current())?;
        self.resume(path)
    }
}
