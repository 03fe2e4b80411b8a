//! Branches and loops.

use super::{Op, Types};
use crate::{Builder, Graph, Term};
use anvl_dtype::{DType, Type};
use std::rc::Rc;

/// Of a bool, and the inputs that both branches take. The first branch is for true.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cond {
    pub branches: [Rc<Graph>; 2],
}

impl From<Cond> for Op {
    fn from(cond: Cond) -> Op {
        Op::Cond(cond)
    }
}

impl Cond {
    pub(super) fn infer(&self, args: &[&Type]) -> Types {
        let [first, second] = &self.branches;
        assert_eq!(*args[0], Type::scalar(DType::Bool));
        assert!(self.branches.iter().all(|branch| branch.input_types().eq(args[1..].iter().copied())));
        assert!(first.output_types().eq(second.output_types()));
        first.output_types().cloned().collect()
    }

    pub fn build<'g>(condition: Term<'g>, branches: [Graph; 2], args: &[Term<'g>]) -> Vec<Term<'g>> {
        condition.builder.push(Cond { branches: branches.map(Rc::new) }, &[&[condition], args].concat()).to_vec()
    }
}

/// `for`, `while` and `scan` in one.
///
/// - Its arguments are the greatest number of turns, constants, the carry, and stacks to take an entry from each turn.
/// - The body takes the turn's number, the constants, the carry and the entries, and gives the carry and new entries.
/// - Its results are the number of turns that ran, the carry, and stacks of the new entries. Beyond those turns they
///   hold zeros, or anything at all if it exits or resumes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub body: Rc<Graph>,
    pub constants: usize,
    pub carried: usize,
    /// A bound on the turns that is known now, and the length of the stacks.
    pub capacity: Option<usize>,
    /// The first of the carry is a bool, and the loop goes on only while it is true.
    pub exits: bool,
    /// It has no bound that it could reach.
    pub endless: bool,
    /// The turns are numbered downwards, ending at zero.
    pub reverse: bool,
    /// The host's number for the loop in the source that it comes from. A built-in's own loops have none.
    pub site: Option<usize>,
    /// It runs only some turns of that loop, and its first constant is the number of the first of them.
    pub resumes: bool,
}

impl From<Loop> for Op {
    fn from(repetition: Loop) -> Op {
        Op::Loop(repetition)
    }
}

/// A loop's arguments, or its body's inputs, or anything that is listed as they are.
#[derive(Clone)]
pub struct LoopParts<T> {
    /// The bound outside, the turn's number inside.
    pub count: T,
    pub constants: Vec<T>,
    pub carry: Vec<T>,
    pub stacks: Vec<T>,
}

impl<T: Clone> LoopParts<T> {
    pub fn to_vec(&self) -> Vec<T> {
        [std::slice::from_ref(&self.count), &self.constants, &self.carry, &self.stacks].concat()
    }
}

impl<'g> LoopParts<Term<'g>> {
    /// Inputs of `body` for a loop with these arguments.
    pub fn inputs_in<'b>(&self, body: &'b Builder) -> LoopParts<Term<'b>> {
        let like = |terms: &[Term]| terms.iter().map(|term| body.input(term.ty())).collect();
        let entry = |stack: &Term| body.input(Type::new(stack.dtype(), &stack.shape()[1..]));
        LoopParts {
            count: body.input(Type::scalar(DType::I64)),
            constants: like(&self.constants),
            carry: like(&self.carry),
            stacks: self.stacks.iter().map(entry).collect(),
        }
    }

    /// Appends the loop of these arguments and `body`, with the flags of `like`.
    pub fn repeat(&self, body: Graph, like: &Loop) -> Vec<Term<'g>> {
        let repetition =
            Loop { body: Rc::new(body), constants: self.constants.len(), carried: self.carry.len(), ..*like };
        self.count.builder.push(repetition, &self.to_vec()).to_vec()
    }

    /// As [`LoopParts::repeat`], where `turn` writes the body.
    pub fn repeat_with(
        &self,
        like: &Loop,
        turn: impl for<'b> FnOnce(LoopParts<Term<'b>>) -> Vec<Term<'b>>,
    ) -> Vec<Term<'g>> {
        let body = Builder::new();
        let outputs = turn(self.inputs_in(&body));
        self.repeat(body.finish(&outputs), like)
    }
}

impl Loop {
    /// The flags of a loop that goes over the same turns and does not exit.
    pub(crate) fn following(&self) -> Loop {
        Loop { reverse: self.reverse, site: self.site, resumes: self.resumes, ..Loop::plain(self.capacity) }
    }

    /// The flags of a plain loop, for [`LoopParts::repeat`].
    pub fn plain(capacity: Option<usize>) -> Loop {
        Loop {
            body: Rc::default(),
            constants: 0,
            carried: 0,
            capacity,
            exits: false,
            endless: false,
            reverse: false,
            site: None,
            resumes: false,
        }
    }

    pub fn parts<T: Clone>(&self, listed: &[T]) -> LoopParts<T> {
        let (constants, rest) = listed[1..].split_at(self.constants);
        let (carry, stacks) = rest.split_at(self.carried);
        LoopParts {
            count: listed[0].clone(),
            constants: constants.to_vec(),
            carry: carry.to_vec(),
            stacks: stacks.to_vec(),
        }
    }

    pub(super) fn infer(&self, args: &[&Type]) -> Types {
        let stack =
            |entry: &Type| Type::new(entry.dtype, &[&[self.capacity.expect("a length")], &entry.shape[..]].concat());
        let mut inside = self.parts(&self.body.input_types().cloned().collect::<Vec<_>>());
        inside.stacks = inside.stacks.iter().map(stack).collect();
        assert!(inside.to_vec().iter().eq(args.iter().copied()), "{:?} against {args:?}", inside.to_vec());
        assert!(self.body.output_types().take(self.carried).eq(&inside.carry), "a loop's carry changes type");
        [inside.count]
            .into_iter()
            .chain(inside.carry)
            .chain(self.body.output_types().skip(self.carried).map(stack))
            .collect()
    }

    /// The carry after `count` turns of `turn(number, constants, carry)`.
    pub fn counted<'g>(
        builder: &'g Builder,
        count: usize,
        constants: &[Term<'g>],
        carry: &[Term<'g>],
        turn: impl for<'b> FnOnce(Term<'b>, &[Term<'b>], &[Term<'b>]) -> Vec<Term<'b>>,
    ) -> Vec<Term<'g>> {
        let count_term = builder.scalar(DType::I64, count);
        let args =
            LoopParts { count: count_term, constants: constants.to_vec(), carry: carry.to_vec(), stacks: Vec::new() };
        args.repeat_with(&Loop::plain(Some(count)), |inside| turn(inside.count, &inside.constants, &inside.carry))
            .split_off(1)
    }

    /// Stacks the results of `each` on the entries of `stacks`.
    pub fn map<'g>(
        builder: &'g Builder,
        stacks: &[Term<'g>],
        each: impl for<'b> FnOnce(&'b Builder, &[Term<'b>]) -> Vec<Term<'b>>,
    ) -> Vec<Term<'g>> {
        let length = stacks[0].dim(0);
        let count = builder.scalar(DType::I64, length);
        let args = LoopParts { count, constants: Vec::new(), carry: Vec::new(), stacks: stacks.to_vec() };
        args.repeat_with(&Loop::plain(Some(length)), |inside| each(inside.count.builder, &inside.stacks)).split_off(1)
    }
}
