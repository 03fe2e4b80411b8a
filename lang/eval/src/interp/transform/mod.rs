//! `grad`, `vmap` and their kin: each traces a function, maps its graph to another, and appends that where it was called.

mod custom;
mod derivative;
mod jacobian;
mod scan;
mod vmap;

pub(crate) use vmap::Axes;

use crate::interp::{Arguments, Interp};
use crate::stop::Result;
use crate::value::{Function, Leaf, Shell, Skeleton, Value};
use anvl_syntax::Symbol;
use std::rc::Rc;

/// The arguments that a derivative is taken with respect to.
#[derive(Clone, PartialEq)]
pub(crate) struct Wrt {
    pub arguments: Vec<Selected>,
    /// They were given as a tuple, so the derivatives come as one.
    pub is_tuple: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Selected {
    Position(i64),
    Name(Symbol),
}

/// What `grad(f)` and its kin give, with `f` and then any rules as their parts.
#[derive(PartialEq)]
pub(crate) enum Transform {
    Grad { wrt: Wrt, has_aux: bool, with_value: bool },
    Jacobian { wrt: Wrt, has_aux: bool },
    Vmap { in_axes: Axes, out_axes: Axes },
    Checkpoint,
    CustomJvp,
    CustomVjp,
}

impl Transform {
    pub fn builtin_name(&self) -> &'static str {
        match self {
            Transform::Grad { with_value: false, .. } => "grad",
            Transform::Grad { with_value: true, .. } => "value_and_grad",
            Transform::Jacobian { .. } => "jacobian",
            Transform::Vmap { .. } => "vmap",
            Transform::Checkpoint => "checkpoint",
            Transform::CustomJvp => "custom_jvp",
            Transform::CustomVjp => "custom_vjp",
        }
    }

    pub fn of(self, function: Value) -> Result<Value> {
        self.with_rules(vec![function])
    }

    pub fn with_rules(self, parts: Vec<Value>) -> Result<Value> {
        Ok(Value::tree(Shell::Function(Rc::new(self)), parts)?)
    }
}

impl Function for Transform {
    fn name(&self, parts: &[Value]) -> String {
        format!("{}({})", self.builtin_name(), parts[0].function_name())
    }

    fn parameters(&self, parts: &[Value]) -> Vec<Symbol> {
        parts[0].parameter_names()
    }

    fn is_wrapper(&self) -> bool {
        true
    }

    fn is_same(&self, other: &dyn Function) -> bool {
        other.as_kind() == Some(self)
    }
}

impl Interp {
    pub(in crate::interp) fn call_transformed(
        &mut self,
        transform: &Transform,
        parts: &[Value],
        arguments: Arguments,
    ) -> Result<Value> {
        let function = &parts[0];
        match transform {
            Transform::Grad { wrt, has_aux, with_value } => {
                self.gradient(function, arguments, wrt, *has_aux, *with_value)
            }
            Transform::Jacobian { wrt, has_aux } => self.jacobian(function, arguments, wrt, *has_aux),
            Transform::Vmap { in_axes, out_axes } => self.vmap(function, arguments, in_axes, out_axes),
            _ if !self.tracer.is_differentiating() => self.call(function, arguments),
            Transform::Checkpoint => self.checkpoint(function, &arguments),
            Transform::CustomJvp => self.custom_jvp(function, &parts[1], arguments),
            Transform::CustomVjp => self.custom_vjp(function, [&parts[1], &parts[2]], arguments),
        }
    }

    /// Fills a transformation's result. A string in it that is built at run time is built now, if this is no trace.
    fn result_from(&mut self, skeleton: &Skeleton, leaves: Vec<Value>) -> Result<Value> {
        fn has_text(skeleton: &Skeleton) -> bool {
            matches!(skeleton, Skeleton::Node(shell, parts) if matches!(shell, Shell::Formatted(_)) || parts.iter().any(has_text))
        }
        if has_text(skeleton) {
            self.tracer.flush()?;
        }
        Ok(skeleton.fill(&mut leaves.into_iter())?)
    }
}

fn leaves_of(values: &[Value]) -> Vec<Leaf> {
    values.iter().filter_map(Leaf::of).collect()
}

/// Complex ones count.
fn is_float(leaf: &Leaf) -> bool {
    leaf.ty().dtype.is_inexact()
}
