//! Loops that run on the host, turn by turn.

use super::exit::{Exit, Flow};
use super::replay::Recording;
use super::{Builtin, Interp};
use crate::fault::{Fault, fault};
use crate::ops::{self, Selector, Turns};
use crate::stop::Result;
use crate::value::Value;
use anvl_syntax::ast::{Expr, ExprKind, Loop, LoopHeader};

const FUSED_ITEMS: usize = 64;

impl Interp {
    pub(super) fn repeat(&mut self, repetition: &Loop) -> Flow<()> {
        let turns = match &repetition.header {
            LoopHeader::For(_, items) => self.turns(items).map_err(|stop| self.locate(stop, items.span))?,
            LoopHeader::While(_) => Turns::While,
        };
        self.move_to(repetition.span);
        if self.tracer.is_tracing() {
            return self.traced_loop(repetition, turns);
        }
        let count = match turns.count(&mut self.tracer)? {
            Some(Value::Int(count)) => count as usize,
            _ => usize::MAX,
        };
        let bound = (count != usize::MAX).then_some(count);
        self.watched_loop(bound, |this, has_bar| this.host_loop(repetition, &turns, count, has_bar))
    }

    /// `run` learns whether its loop has the bar, which goes to the outermost one with a `bound`.
    fn watched_loop<T>(&mut self, bound: Option<usize>, run: impl FnOnce(&mut Interp, bool) -> T) -> T {
        let bar = bound.filter(|&turns| turns > 1 && !self.cell.has_bar);
        let outside = (self.cell.is_in_host_loop, self.cell.has_bar);
        (self.cell.is_in_host_loop, self.cell.has_bar) = (true, self.cell.has_bar || bar.is_some());
        if let Some(turns) = bar {
            self.executor().monitor().host_loop.start(turns as u64);
        }
        let outcome = run(self, bar.is_some());
        if bar.is_some() {
            self.executor().monitor().host_loop.stop();
        }
        (self.cell.is_in_host_loop, self.cell.has_bar) = outside;
        outcome
    }

    fn host_loop(&mut self, repetition: &Loop, turns: &Turns, count: usize, has_bar: bool) -> Flow<()> {
        // A function's loop over a few items, such as layers, is part of the calling statement's executable.
        let is_fused = turns.are_on_host() && count <= FUSED_ITEMS && !self.locals.is_top_level();
        let end_turn = |this: &mut Interp| if is_fused { Ok(()) } else { this.tracer.flush() };
        // What came before is no part of a turn, or the first turn would need an executable of its own.
        end_turn(self)?;
        // A local variable's assignment is no graph of its own, unless the turn ends with it.
        let statements = repetition.body.statements.len();
        let replays = (self.locals.is_top_level() || (statements == 1 && !is_fused)) && !self.executor().is_searching();
        let mut recordings: Vec<Option<Recording>> = (0..if replays { statements } else { 0 }).map(|_| None).collect();
        for number in 0..count {
            self.executor().poll().map_err(|stop| self.locate(stop, repetition.span))?;
            if has_bar {
                self.executor().monitor().host_loop.advance_to(number as u64);
            }
            match self.in_turn(repetition, number, |this| this.host_turn(repetition, turns, number, &mut recordings)) {
                Ok(()) | Err(Exit::Continue) => end_turn(self)?,
                Err(Exit::Break) => break,
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn in_turn<T>(&mut self, repetition: &Loop, number: usize, run: impl FnOnce(&mut Interp) -> T) -> T {
        self.tracer.position_mut().enter_turn(repetition.span, number);
        let outcome = run(self);
        self.tracer.position_mut().leave_turn();
        outcome
    }

    fn host_turn(
        &mut self,
        repetition: &Loop,
        turns: &Turns,
        number: usize,
        recordings: &mut [Option<Recording>],
    ) -> Flow<()> {
        match &repetition.header {
            LoopHeader::For(pattern, _) => {
                let item = turns.item(&mut self.tracer, &number.into())?;
                self.assign(pattern, item)?;
            }
            LoopHeader::While(condition) => {
                if !matches!(self.condition(condition)?, Value::Bool(true)) {
                    return Err(Exit::Break);
                }
            }
        }
        if recordings.is_empty() {
            return self.block(&repetition.body, false).map(drop);
        }
        let mut statements = repetition.body.statements.iter().zip(recordings);
        statements.try_for_each(|(statement, kept)| self.execute_again(statement, number, kept))
    }

    fn turns(&mut self, items: &Expr) -> Flow<Turns> {
        // `range` makes no tuple here, so that it can be long, or end at run time.
        if let ExprKind::Call(callee, arguments) = &items.kind
            && let ExprKind::Name(name) = &callee.kind
            && let Some(builtin) = Builtin::of(&self.read_callee(name)?)
            && builtin.name() == "range"
        {
            let arguments = self.arguments(None, arguments)?;
            return Ok(Turns::of_range(&mut self.tracer, &builtin.bind(arguments)?)?);
        }
        let value = self.eval(items)?;
        let value = self.tracer.settle(value)?;
        match value.ty().and_then(|ty| ty.shape.first().copied()) {
            Some(count) => Ok(Turns::Rows(value, count)),
            None if value.as_tuple().is_some() => Ok(Turns::Items(value)),
            None if value.is_text() => Ok(Turns::Characters(self.tracer.known_str(&value, "the string of a loop")?)),
            None => Err(not_a_sequence(&value).into()),
        }
    }

    /// The items of a tuple, the characters of a string, or the rows of an array.
    pub fn items(&mut self, value: &Value) -> Result<Vec<Value>> {
        if let Some(items) = value.as_tuple() {
            return Ok(items.to_vec());
        }
        if value.is_text() {
            let text = self.tracer.known_str(value, "a string that is taken apart")?;
            let characters = text.char_indices().map(|(at, character)| &text[at..at + character.len_utf8()]);
            return ops::string_values(&self.tracer, characters);
        }
        let count = value.ty().and_then(|ty| ty.shape.first().copied()).ok_or_else(|| not_a_sequence(value))?;
        Value::ensure_item_count(count)?;
        let array = self.tracer.settle(value.clone())?;
        self.each_of(0..count, |this, row| ops::index(&mut this.tracer, &array, &[Selector::At(row.into())]))
    }

    /// Many items run one by one, as the turns of a loop do, since one executable for all would take long to compile.
    pub fn each_of<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        mut make: impl FnMut(&mut Interp, T) -> Result<Value>,
    ) -> Result<Vec<Value>> {
        let is_long = items.len() > FUSED_ITEMS;
        self.watched_loop(Some(items.len()).filter(|_| !self.tracer.is_tracing()), |this, has_bar| {
            let one = |(number, item)| {
                this.executor().poll()?;
                if has_bar {
                    this.executor().monitor().host_loop.advance_to(number as u64);
                }
                let value = make(this, item)?;
                if is_long {
                    this.tracer.flush()?;
                }
                Ok(value)
            };
            items.enumerate().map(one).collect()
        })
    }
}

fn not_a_sequence(value: &Value) -> Fault {
    let hint = match value {
        Value::Int(_) | Value::Number(..) => Some("to count, write `range(n)`".into()),
        _ => value.keys().map(|_| "`keys(r)` gives a record's field names, and `items(r)` its fields".into()),
    };
    fault!(Type, "a tuple, a string, or an array with an axis is needed here, not {}", value.describe())
        .maybe_hint(hint)
}
