//! An array: computed, or a variable of a graph that has yet to run.

use super::{Skeleton, StatementId, Value, Wire};
use crate::fault::Result;
use anvl_dtype::{DType, Type};
use anvl_ir::ops::Binary;
use anvl_runtime::{Buffer, WeakBuffer};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

#[derive(Clone)]
pub(crate) struct Array(Rc<Node>);

pub(crate) struct Node {
    ty: Type,
    state: RefCell<State>,
    unplaced_during: Cell<Option<StatementId>>,
    unrounded: RefCell<Option<Rc<Unrounded>>>,
}

/// How to have an array in f64, when nothing that it was made of had a float dtype of its own. As a literal would be,
/// the array is built anew if it meets f64 before it is settled.
pub(crate) enum Unrounded {
    /// By `where`.
    Choice { condition: Value, sides: [Value; 2] },
    /// `steps` counts this and the arithmetic before it.
    Arithmetic { op: Binary, operands: [Value; 2], steps: usize },
    /// It was worked in f64, as the mean of wide integers is.
    Wide(Value),
}

impl Unrounded {
    pub fn steps(&self) -> usize {
        if let Unrounded::Arithmetic { steps, .. } = self { *steps } else { 0 }
    }
}

#[derive(Clone)]
pub(crate) enum State {
    Ready(Buffer),
    /// In a trace, or in the pending graph, which makes it ready when it runs.
    Traced(Wire),
}

impl From<Buffer> for Value {
    fn from(buffer: Buffer) -> Value {
        Value::Array(Array::ready(buffer))
    }
}

impl Value {
    /// `None` for numbers, and for literals and unrounded arrays, which can be built at any float dtype.
    pub fn own_float_dtype(&self) -> Option<DType> {
        match self {
            Value::Array(array) if array.unrounded().is_none() => {
                Some(array.ty().dtype).filter(|dtype| dtype.is_inexact())
            }
            _ => None,
        }
    }

    pub fn unrounded(&self) -> Option<Rc<Unrounded>> {
        if let Value::Array(array) = self { array.unrounded() } else { None }
    }

    /// For a new array of floats.
    pub fn rounded_from(self, unrounded: Unrounded) -> Value {
        if let Value::Array(array) = &self {
            array.0.unrounded.replace(Some(Rc::new(unrounded)));
        }
        self
    }
}

impl Array {
    pub fn new(ty: Type, state: State) -> Array {
        Array(Rc::new(Node {
            ty,
            state: RefCell::new(state),
            unplaced_during: Cell::new(None),
            unrounded: RefCell::new(None),
        }))
    }

    pub fn ready(buffer: Buffer) -> Array {
        Array::new(buffer.ty().clone(), State::Ready(buffer))
    }

    pub fn ty(&self) -> &Type {
        &self.0.ty
    }

    pub fn is(&self, other: &Array) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub fn state(&self) -> State {
        self.0.state.borrow().clone()
    }

    pub fn buffer(&self) -> Option<Buffer> {
        if let State::Ready(buffer) = self.state() { Some(buffer) } else { None }
    }

    pub fn wire(&self) -> Option<Wire> {
        if let State::Traced(wire) = *self.0.state.borrow() { Some(wire) } else { None }
    }

    pub fn fulfil(&self, buffer: Buffer) {
        self.0.state.replace(State::Ready(buffer));
    }

    pub fn is_unplaced_during(&self, statement: StatementId) -> bool {
        self.0.unplaced_during.get() == Some(statement)
    }

    /// `None` places it where it is.
    pub fn set_unplaced_during(&self, statement: Option<StatementId>) {
        self.0.unplaced_during.set(statement);
    }

    pub fn unrounded(&self) -> Option<Rc<Unrounded>> {
        self.0.unrounded.borrow().clone()
    }

    pub fn settle_dtype(&self) {
        self.0.unrounded.take();
    }

    pub fn downgrade(&self) -> Weak<Node> {
        Rc::downgrade(&self.0)
    }

    pub fn upgrade(weak: &Weak<Node>) -> Option<Array> {
        weak.upgrade().map(Array)
    }
}

/// A computed value that does not keep its arrays alive.
pub(crate) struct Remembered {
    skeleton: Skeleton,
    buffers: Vec<WeakBuffer>,
}

impl Remembered {
    pub fn of(value: &Value) -> Remembered {
        let mut leaves = Vec::new();
        let skeleton = Skeleton::of_arrays(value, &mut leaves);
        let mut buffers = Vec::new();
        value.each_buffer(&mut |buffer| buffers.push(buffer.downgrade()));
        Remembered { skeleton, buffers }
    }

    pub fn is_whole(&self) -> bool {
        self.buffers.iter().all(|buffer| buffer.upgrade().is_some())
    }

    /// `None` if one of its arrays is gone.
    pub fn recall(&self) -> Result<Option<Value>> {
        let buffers: Option<Vec<Buffer>> = self.buffers.iter().map(WeakBuffer::upgrade).collect();
        buffers.map(|buffers| self.skeleton.fill(&mut buffers.into_iter().map(Value::from))).transpose()
    }
}
