//! Expressions.

use super::Interp;
use super::exit::{Exit, Flow};
use crate::fault::{MayBeFault, fault};
use crate::format::Spec;
use crate::ops::{
    Selector, {self},
};
use crate::stop::{Result, Stop};
use crate::value::{Placement, Shell, Value};
use crate::wording::suggestion;
use anvl_syntax::ast::{BinaryOp, Expr, ExprKind, If, Piece, Subscript, UnaryOp};
use anvl_syntax::{Span, Symbol};
use std::slice::from_ref;

pub(crate) const ARRAY_FIELDS: [&str; 11] =
    ["shape", "dtype", "device", "sharding", "ndim", "size", "nbytes", "real", "imag", "T", "mT"];

impl Interp {
    /// An expression that stands alone, as in a command.
    pub fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
        self.eval(expr).map_err(Exit::into_stop)
    }

    #[inline]
    pub(super) fn eval(&mut self, expr: &Expr) -> Flow<Value> {
        match &expr.kind {
            ExprKind::Int(value) => Ok(Value::Int(*value)),
            ExprKind::Float(value) => Ok(Value::Float(*value)),
            ExprKind::Name(name) => self.read(name).map_err(Exit::from),
            _ => self.eval_compound(expr, true),
        }
        .map_err(|stop| self.locate(stop, expr.span))
    }

    /// If its value is not `wanted`, the arms of an `if` need not agree on one.
    pub(super) fn eval_compound(&mut self, expr: &Expr, wanted: bool) -> Flow<Value> {
        match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Name(_) => self.eval(expr),
            ExprKind::Imaginary(value) => Ok(Value::Complex(0.0, *value)),
            ExprKind::None => Ok(Value::None),
            ExprKind::Bool(value) => Ok(Value::Bool(*value)),
            ExprKind::Str(text) => Ok(Value::Str(text.clone().into())),
            ExprKind::Template(pieces) => self.template(pieces),
            ExprKind::Spread(items) => {
                let items = self.eval(items)?;
                Ok(Value::tuple(self.items(&items)?)?)
            }
            ExprKind::Array(items) => self.array_literal(items, expr.span),
            ExprKind::Tuple(items) => Ok(Value::tuple(self.eval_all(items)?)?),
            ExprKind::Record(fields) => {
                let fields = fields.iter().map(|(key, value)| Ok((key.clone(), self.eval(value)?)));
                Ok(Value::record(fields.collect::<Flow<Vec<_>>>()?)?)
            }
            ExprKind::Unary(op, operand) => {
                let value = if *op == UnaryOp::Not { self.truth_value(operand)? } else { self.eval(operand)? };
                self.move_to(expr.span);
                Ok(ops::unary(&mut self.tracer, *op, &value)?)
            }
            ExprKind::Binary(first, rest) => self.chain(first, rest),
            ExprKind::In(item, container) => {
                let (item, container) = (self.eval(item)?, self.eval(container)?);
                self.move_to(expr.span);
                Ok(ops::contains(&mut self.tracer, &container, &item)?)
            }
            ExprKind::And(operands) => self.short_circuit(operands, false),
            ExprKind::Or(operands) => self.short_circuit(operands, true),
            ExprKind::Call(callee, arguments) => self.call_expression(callee, arguments, expr.span),
            ExprKind::Method(receiver, name, arguments) => self.method(receiver, name, arguments, expr.span),
            ExprKind::Field(base, field) => {
                let base = self.eval(base)?;
                self.move_to(expr.span);
                Ok(self.field(&base, *field)?)
            }
            ExprKind::Index(base, subscripts) => {
                let (base, selectors) = (self.eval(base)?, self.selectors(subscripts)?);
                self.move_to(expr.span);
                Ok(ops::index(&mut self.tracer, &base, &selectors)?)
            }
            ExprKind::Function(code) => Ok(Value::tree(Shell::Closure(code.clone()), self.captured(&code.captures)?)?),
            ExprKind::If(conditional) => self.conditional_expression(conditional, wanted),
            ExprKind::Block(block) => self.block(block, wanted),
        }
    }

    pub(super) fn eval_all(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        let mut values = Vec::with_capacity(exprs.len());
        exprs.iter().try_for_each(|expr| self.eval_into(expr, |value| values.push(value)))?;
        Ok(values)
    }

    /// Adds one value, or the several of a spread.
    #[inline]
    pub(super) fn eval_into(&mut self, expr: &Expr, mut add: impl FnMut(Value)) -> Flow<()> {
        if expr.is_spread() {
            self.eval(expr)?.parts().iter().cloned().for_each(add);
        } else {
            add(self.eval(expr)?);
        }
        Ok(())
    }

    fn template(&mut self, pieces: &[Piece]) -> Flow<Value> {
        let mut texts = Vec::new();
        for Piece { value: expr, format } in pieces {
            let value = self.eval(expr)?;
            let spec = format.as_ref().map(|format| self.format(format)).transpose()?;
            self.move_to(expr.span);
            texts.push(match (&value, spec) {
                (Value::Str(_), None) => value,
                _ => ops::written(&mut self.tracer, &value, spec).map_err(|stop| self.locate(stop, expr.span))?,
            });
        }
        Ok(ops::joined(texts)?)
    }

    fn format(&mut self, format: &Expr) -> Flow<Spec> {
        let text = self.eval(format)?;
        let spec = self.tracer.known_str(&text, "a format").and_then(|text| Ok(Spec::parse(&text)?));
        Ok(spec.map_err(|stop| self.locate(stop, format.span))?)
    }

    fn array_literal(&mut self, items: &[Expr], span: Span) -> Flow<Value> {
        let values = self.eval_all(items)?;
        self.move_to(span);
        if values.iter().all(|value| value.number_kind().is_some() || value.is_literal()) {
            return Ok(Value::literal(values)?);
        }
        if let Some(position) = values.iter().position(|value| value.ty().is_none() && !value.is_tuple()) {
            let at = if items.iter().any(Expr::is_spread) { span } else { items[position].span };
            let value = &values[position];
            let error = fault!(Type, "an array holds numbers, not {}", value.describe()).hint(if value.is_text() {
                "strings go in a tuple, `(a, b)`, of which `array` makes a text column"
            } else {
                "a tuple holds anything: `(a, b)`"
            });
            return Err(self.locate(error.into(), at));
        }
        let dtype = self.tracer.array_dtype(&values)?;
        Ok(self.tracer.make_array(&Value::tuple(values)?, dtype, &Placement::Unplaced)?)
    }

    fn chain(&mut self, first: &Expr, rest: &[(BinaryOp, Expr)]) -> Flow<Value> {
        let (mut left, mut left_span) = (self.eval(first)?, first.span);
        for (op, operand) in rest {
            let right = self.eval(operand)?;
            self.move_to(left_span.to(operand.span));
            let is_literal_power =
                *op == BinaryOp::Pow && matches!(operand.kind, ExprKind::Int(_) | ExprKind::Float(_));
            let result = if is_literal_power {
                ops::written_power(&mut self.tracer, &left, &right)
            } else {
                ops::binary(&mut self.tracer, *op, &left, &right)
            };
            left = result.map_err(|stop| self.labelled(stop, [(left_span, &left), (operand.span, &right)]))?;
            left_span = left_span.to(operand.span);
        }
        Ok(left)
    }

    /// Locates an operator's error, and shows each operand's type under it.
    #[cold]
    pub(super) fn labelled(&self, mut stop: Stop, operands: [(Span, &Value); 2]) -> Stop {
        if let Some(error) = stop.diagnostic().filter(|error| error.at.is_none()) {
            let label = |(span, value): (Span, &Value)| (self.tracer.position().location(span), value.describe());
            if matches!(error.kind, crate::Kind::Type | crate::Kind::Shape) && !self.tracer.position().is_in_library() {
                error.labels = operands.map(label).into();
            }
        }
        self.locate(stop, operands[0].0.to(operands[1].0))
    }

    /// An expression that must give one bool: a number, or an array of one element.
    fn truth_value(&mut self, expr: &Expr) -> Flow<Value> {
        let value = self.eval(expr)?;
        value.ensure_one_bool().map_err(|stop| self.locate(stop, expr.span))?;
        Ok(value)
    }

    /// A bool number, which is a run-time one only in a trace.
    pub(super) fn condition(&mut self, expr: &Expr) -> Flow<Value> {
        let value = self.truth_value(expr)?;
        Ok(ops::as_number(&mut self.tracer, &value).map_err(|stop| self.locate(stop, expr.span))?)
    }

    /// `decisive` is the value that ends it: true for `or`. The result is always a number.
    fn short_circuit(&mut self, operands: &[Expr], decisive: bool) -> Flow<Value> {
        let mut so_far = Value::Bool(!decisive);
        for operand in operands {
            so_far = match so_far {
                Value::Bool(known) if known == decisive => break,
                Value::Bool(_) => self.condition(operand)?,
                _ => self.branch(&so_far, |this, side| {
                    if side == decisive { Ok(Value::Bool(decisive)) } else { this.condition(operand) }
                })?,
            };
        }
        Ok(so_far)
    }

    fn conditional_expression(&mut self, conditional: &If, wanted: bool) -> Flow<Value> {
        let wanted = wanted && conditional.otherwise.is_some();
        let arm = |this: &mut Interp, side: bool| match (side, &conditional.otherwise) {
            (true, _) => this.block(&conditional.then, wanted),
            (false, Some(otherwise)) => this.block(otherwise, wanted),
            (false, None) => Ok(Value::None),
        };
        match self.condition(&conditional.condition)? {
            Value::Bool(side) => arm(self, side).and_then(|value| Ok(self.tracer.settle(value)?)),
            condition => {
                self.move_to(conditional.condition.span);
                let value = self.branch(&condition, arm)?;
                Ok(self.readable(value, "the value of this `if`")?)
            }
        }
    }

    pub(super) fn selectors(&mut self, subscripts: &[Subscript]) -> Flow<Vec<Selector>> {
        let selector = |subscript: &Subscript| {
            Ok(match subscript {
                Subscript::At(index) => Selector::At(self.eval(index)?),
                Subscript::Ellipsis => Selector::Ellipsis,
                Subscript::Slice([start, stop, step]) => {
                    let mut bound =
                        |bound: &Option<Expr>| bound.as_ref().map_or(Ok(Value::None), |bound| self.eval(bound));
                    Selector::Slice([bound(start)?, bound(stop)?, bound(step)?])
                }
            })
        };
        subscripts.iter().map(selector).collect()
    }

    pub(super) fn field(&mut self, base: &Value, field: Symbol) -> Result<Value> {
        let name = field.as_str();
        if let Value::Module(module) = base {
            return self.member(*module, field);
        }
        if base.keys().is_some() {
            return Ok(base.field(name).cloned().ok_or_else(|| base.no_field(name))?);
        }
        match (base.ty(), name) {
            (_, "shape") if base.is_text_column() => Ok(Value::tuple([base.parts().len()])?),
            (_, "size") if base.is_text_column() => Ok(base.parts().len().into()),
            (_, "ndim") if base.is_text_column() => Ok(Value::Int(1)),
            (Some(ty), "shape") => Ok(Value::tuple(ty.shape)?),
            (Some(ty), "ndim") => Ok(ty.rank().into()),
            (Some(ty), "size") => Ok(ty.count().into()),
            (Some(_), "real" | "imag") => self.use_builtin(name, [base]),
            (Some(_), "mT") => self.use_builtin("matrix_transpose", [base]),
            (Some(ty), "nbytes") if base.number_kind().is_none() => {
                Ok(ty.with_dtype(self.tracer.array_dtype(from_ref(base))?).bytes().into())
            }
            (Some(_), "T") if base.number_kind().is_some() => Ok(base.clone()),
            (Some(ty), "T") => self.tracer.operate(from_ref(base), |op| {
                let reversed = op.own_term(base)?.transpose(&(0..ty.rank()).rev().collect::<Vec<_>>());
                op.array(reversed)
            }),
            (Some(_), "dtype" | "device" | "nbytes") if base.number_kind().is_some() => {
                Err(fault!(Type, "a number has no {name} until it meets an array")
                    .hint("`array(x)` makes it one")
                    .into())
            }
            (Some(_), "dtype") => Ok(Value::DType(self.tracer.array_dtype(from_ref(base))?)),
            (Some(_), "sharding") => self.tracer.sharding(base),
            (Some(_), "device") => {
                let placement = self.tracer.placement_of(from_ref(base), &Placement::Unplaced)?;
                Ok(self.tracer.device_for(&placement)?.name().into())
            }
            (ty, _) => {
                let is_method = self.globals.builtin(field).is_function() || self.globals.get(field).is_function();
                let hint = is_method.then(|| format!("to call the function, write `.{name}()`"));
                let hint = hint.or_else(|| suggestion(name, ARRAY_FIELDS).filter(|_| ty.is_some()));
                Err(fault!(Name, "{} has no field `{name}`", base.describe()).maybe_hint(hint).into())
            }
        }
    }
}
