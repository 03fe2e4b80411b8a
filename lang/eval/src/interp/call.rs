//! Calls: from arguments to parameters, and into a function's body.

use super::exit::{Exit, Flow};
use super::sampler_order::NumpyLike;
use super::{Builtin, Interp, stack_position};
use crate::fault::{Fault, MayBeFault, bail, fault};
use crate::stop::{Result, Stop};
use crate::value::{Origins, Placement, Shell, Tree, Value};
use crate::wording::{counted, listed, suggestion};
use anvl_syntax::ast::{Argument, Expr, ExprKind, Function, Name};
use anvl_syntax::{Span, Symbol};
use smallvec::SmallVec;
use std::rc::Rc;

/// The interpreter's thread needs this much. Only the pages that are touched take memory.
pub(crate) const STACK_BYTES: usize = 1 << 30;
const MAX_CALLS: usize = 1000;
/// How deep a function may call itself under run-time conditions before they are made static, and at all.
const RECURSION_BEFORE_SPECIALISING: usize = 2;
const MAX_RUN_TIME_RECURSION: usize = 40;

#[derive(Clone, Default)]
pub(crate) struct Arguments {
    pub values: SmallVec<[Value; 4]>,
    /// Those of the last values.
    pub names: Vec<Symbol>,
    /// For a function that takes donations: the positions that hold a variable passed by name.
    pub variables: Vec<(usize, Name)>,
}

impl Arguments {
    pub fn of(values: impl IntoIterator<Item = Value>) -> Arguments {
        Arguments { values: values.into_iter().collect(), ..Arguments::default() }
    }

    pub fn positional(&self) -> usize {
        self.values.len() - self.names.len()
    }

    /// The name of the parameter that the argument at `position` is for.
    pub fn parameter(&self, position: usize, parameters: &[Symbol]) -> Option<Symbol> {
        position.checked_sub(self.positional()).map_or(parameters.get(position), |named| self.names.get(named)).copied()
    }

    /// Moves each value into its parameter's slot. Slots that get none stay `Unset`.
    pub fn distribute(
        self,
        function: &dyn Fn() -> String,
        parameters: &dyn Fn() -> Vec<Symbol>,
        slots: &mut [Value],
    ) -> Result<()> {
        let positional = self.positional();
        let usage = || format!("it is `{}({})`", function(), listed(parameters()));
        if positional > slots.len() {
            let most = counted(slots.len(), "argument", "arguments");
            return Err(fault!(Type, "`{}` takes {most} at most, but got {positional}", function())
                .hint(usage())
                .into());
        }
        let mut values = self.values.into_iter();
        slots.iter_mut().zip(values.by_ref().take(positional)).for_each(|(slot, value)| *slot = value);
        for (name, value) in self.names.into_iter().zip(values) {
            let known = parameters();
            let Some(slot) = known.iter().position(|&parameter| parameter == name) else {
                let hint =
                    suggestion(name.as_str(), known.iter().map(|parameter| parameter.as_str())).unwrap_or_else(usage);
                return Err(fault!(Type, "`{}` has no parameter `{name}`", function()).hint(hint).into());
            };
            if !matches!(std::mem::replace(&mut slots[slot], value), Value::Unset) {
                bail!(Type, "`{}` got two values for `{name}`", function());
            }
        }
        Ok(())
    }
}

/// Two built-ins have a say in how their arguments are evaluated.
fn is_builtin(function: &Value, name: &str) -> bool {
    Builtin::of(function).is_some_and(|builtin| builtin.name() == name)
}

impl Interp {
    /// A file that is read for `shard` must not go to one device first.
    fn feeding_shard<T>(&mut self, evaluate: impl FnOnce(&mut Interp) -> T) -> T {
        let before = self.tracer.set_feeds_shard(true);
        let outcome = evaluate(self);
        self.tracer.set_feeds_shard(before);
        outcome
    }

    pub(super) fn arguments(&mut self, receiver: Option<Value>, written: &[Argument]) -> Flow<Arguments> {
        let mut arguments = Arguments::of(receiver);
        for argument in written {
            self.eval_into(&argument.value, |value| arguments.values.push(value))?;
            if let Some(name) = argument.name {
                arguments.names.push(name);
            }
        }
        Ok(arguments)
    }

    pub(super) fn call_expression(&mut self, callee: &Expr, written: &[Argument], span: Span) -> Flow<Value> {
        let function =
            if let ExprKind::Name(name) = &callee.kind { self.read_callee(name)? } else { self.eval(callee)? };
        self.call_written(&function, None, written, span)
    }

    pub(super) fn method(&mut self, receiver: &Expr, name: &Name, written: &[Argument], span: Span) -> Flow<Value> {
        let value = match name.symbol.as_str() {
            "shard" if self.read_callee(name).is_ok_and(|function| is_builtin(&function, "shard")) => {
                self.feeding_shard(|this| this.eval(receiver))?
            }
            _ => self.eval(receiver)?,
        };
        let own = match value {
            Value::Module(module) => {
                self.move_to(name.span);
                Some(self.member(module, name.symbol).map_err(|stop| self.locate(stop, name.span))?)
            }
            _ => value.field(name.symbol.as_str()).cloned(),
        };
        match own {
            Some(function) => self.call_written(&function, None, written, span),
            None => {
                let function = self.read_callee(name).map_err(|mut stop| {
                    if let (Some(error), Some(_)) = (stop.diagnostic(), value.keys()) {
                        error.hint = error.hint.take().or(value.no_field(name.symbol.as_str()).into_diagnostic().hint);
                    }
                    stop
                })?;
                self.call_written(&function, Some((receiver, value)), written, span)
            }
        }
    }

    fn call_written(
        &mut self,
        function: &Value,
        receiver: Option<(&Expr, Value)>,
        written: &[Argument],
        span: Span,
    ) -> Flow<Value> {
        let (first, receiver) = receiver.unzip();
        let mut arguments = match written {
            [Argument { name: None, value: Expr { kind: ExprKind::Array(items), .. } }, rest @ ..]
                if receiver.is_none() && is_builtin(function, "concatenate") =>
            {
                // NumPy's users write a list here, whose items need not have one shape as those of an array must.
                let items = Value::tuple(self.eval_all(items)?)?;
                self.arguments(Some(items), rest)?
            }
            _ if is_builtin(function, "shard") => self.feeding_shard(|this| this.arguments(receiver, written))?,
            _ => self.arguments(receiver, written)?,
        };
        if function.takes_donations() && !self.cell.is_rehearsal {
            let exprs = first.into_iter().chain(written.iter().map(|argument| &argument.value));
            for (position, expr) in exprs.take_while(|expr| !expr.is_spread()).enumerate() {
                if let ExprKind::Name(name) = &expr.kind
                    && self.owns(name)
                    && arguments.values[position].census().arrays > 0
                    && self.variable(name).is_same(&arguments.values[position])
                {
                    arguments.variables.push((position, *name));
                }
            }
        }
        self.move_to(span);
        let numpy_like = NumpyLike::of(function, &arguments, written);
        let mut result = self.call(function, arguments);
        if let Some(call) = numpy_like {
            self.mention_order(&call, written, &mut result);
        }
        let is_predefined = matches!(function, Value::Builtin(_) | Value::DType(_));
        self.cell.last_callee = if is_predefined { function.clone() } else { Value::None };
        Ok(result?)
    }

    pub(super) fn call(&mut self, function: &Value, mut arguments: Arguments) -> Result<Value> {
        let tree = match function {
            _ if let Some(builtin) = Builtin::of(function) => return builtin.call(self, arguments),
            Value::DType(dtype) => {
                let mut slot = [Value::Unset];
                arguments.distribute(&|| dtype.name().into(), &|| vec![Symbol::new("x")], &mut slot)?;
                return self.tracer.converted(&slot[0], Some(*dtype), &Placement::Unplaced);
            }
            Value::Tree(tree) if tree.shell.is_function() => tree,
            _ => {
                let hint = function
                    .ty()
                    .is_some_and(|ty| ty.rank() > 0)
                    .then(|| "an array is indexed with brackets: `x[i]`".into());
                return Err(fault!(Type, "only a function can be called, not {}", function.describe())
                    .maybe_hint(hint)
                    .into());
            }
        };
        // In a loop the name would change too fast to read.
        if !self.cell.is_in_host_loop
            && self.locals.is_top_level()
            && let Some(name) = function.innermost_function().code().and_then(|code| code.name)
        {
            self.executor().monitor().state().function = Some(name);
        }
        let span = self.span();
        let result = match &tree.shell {
            Shell::Closure(code) if !code.jit => self.call_closure(tree, code, arguments),
            _ if let Some(transform) = function.function_of_kind() => self
                .settle_arguments(&mut arguments)
                .and_then(|()| self.call_transformed(transform, &tree.parts, arguments)),
            _ if let Some(pullback) = function.function_of_kind() => {
                self.call_pullback(pullback, &tree.parts, arguments)
            }
            _ => self.call_jitted(function, arguments),
        };
        self.move_to(span);
        result
    }

    pub fn apply(&mut self, function: &Value, values: impl IntoIterator<Item = Value>) -> Result<Value> {
        self.call(function, Arguments::of(values))
    }

    /// Calls a built-in by its name, whatever that is bound to.
    pub fn use_builtin<const N: usize>(&mut self, name: &str, values: [&Value; N]) -> Result<Value> {
        let builtin = self.globals.builtin(Symbol::new(name)).clone();
        self.apply(&builtin, values.map(Value::clone))
    }

    pub(super) fn settle_arguments(&mut self, arguments: &mut Arguments) -> Result<()> {
        for value in &mut arguments.values {
            *value = self.tracer.settle(std::mem::take(value))?;
        }
        Ok(())
    }

    /// Runs a closure's body, whether it is marked `jit` or not.
    pub(super) fn call_closure(
        &mut self,
        closure: &Rc<Tree>,
        code: &Rc<Function>,
        arguments: Arguments,
    ) -> Result<Value> {
        self.activated(closure, code, arguments, |this| {
            let value = this.body_value(code).map_err(|stop| this.locate(stop, code.span))?;
            this.result_of(code, value)
        })
    }

    fn body_value(&mut self, code: &Rc<Function>) -> Result<Value> {
        if !self.tracer.is_tracing() {
            return match self.eval(&code.body) {
                Ok(value) | Err(Exit::Return(value)) => Ok(value),
                Err(exit) => Err(exit.into_stop()),
            };
        }
        self.ensure_recursion_ends(code)?;
        self.returned_by(|this| {
            let value = this.eval(&code.body)?;
            Ok(this.result_of(code, value)?)
        })
    }

    fn result_of(&mut self, code: &Function, value: Value) -> Result<Value> {
        match &code.result {
            Some(annotation) => {
                self.conform(value, annotation, None).map_err(|stop| self.locate(stop, annotation.span))
            }
            None => self.tracer.settle(value),
        }
    }

    /// One value for each parameter, with defaults filled in and annotations applied.
    pub(super) fn bound_arguments(
        &mut self,
        closure: &Rc<Tree>,
        code: &Rc<Function>,
        arguments: Arguments,
    ) -> Result<Arguments> {
        self.activated(closure, code, arguments, |this| {
            Ok(Arguments::of(this.locals_mut()[..code.params.len()].iter_mut().map(std::mem::take)))
        })
    }

    fn activated<T>(
        &mut self,
        closure: &Rc<Tree>,
        code: &Rc<Function>,
        arguments: Arguments,
        body: impl FnOnce(&mut Interp) -> Result<T>,
    ) -> Result<T> {
        self.executor().poll()?;
        if self.locals.calls().len() >= MAX_CALLS {
            return Err(Fault::limit("calls nest deeper than the limit of 1,000")
                .hint("is there a recursion that does not end?")
                .into());
        }
        if self.stack_top.abs_diff(stack_position()) > STACK_BYTES / 2 {
            return Err(Fault::limit("calls and expressions together nest deeper than the limit of the stack").into());
        }
        let called_at = self.span();
        self.locals.enter(closure.clone(), code.locals.len(), self.tracer.frame_depth());
        self.tracer.position_mut().enter(code.clone());
        let outcome = self.bind(code, arguments).map(|()| body(self));
        self.locals.leave();
        self.tracer.position_mut().leave();
        // A wrong argument is the caller's fault, so it is shown there.
        outcome.map_err(|stop| self.locate(stop, called_at))?
    }

    fn bind(&mut self, code: &Function, arguments: Arguments) -> Result<()> {
        let (name, parameters) =
            (|| crate::position::function_name(code), || code.params.iter().map(|param| param.name).collect());
        arguments.distribute(&name, &parameters, &mut self.locals_mut()[..code.params.len()])?;
        for (slot, param) in code.params.iter().enumerate() {
            let value = match (std::mem::take(&mut self.locals_mut()[slot]), &param.default) {
                (Value::Unset, Some(default)) => self.evaluate(default)?,
                (Value::Unset, None) => {
                    let usage = format!("it is `{}({})`", name(), listed(parameters()));
                    return Err(fault!(Type, "`{}` needs a value for `{}`", name(), param.name).hint(usage).into());
                }
                (given, _) => given,
            };
            self.locals_mut()[slot] = match &param.annotation {
                Some(annotation) => self.conform(value, annotation, Some(param.name))?,
                None => self.tracer.settle(value)?,
            };
        }
        Ok(())
    }

    /// Both arms of a run-time condition are traced, so a recursion that it ends would be traced for ever.
    fn ensure_recursion_ends(&self, code: &Rc<Function>) -> Result<()> {
        if self.tracer.conditions_from(0).next().is_none() {
            return Ok(());
        }
        let mut depths: Vec<usize> =
            self.locals.calls().iter().filter(|call| Rc::ptr_eq(call.code(), code)).map(|call| call.frames).collect();
        depths.dedup();
        // Calls with no new frame between them are under no new condition, so they count as one.
        let conditions = Origins::of(self.tracer.conditions_from(depths[0]).flat_map(Origins::iter));
        let inputs = conditions.inputs();
        match depths.len() - 1 {
            depth if depth > RECURSION_BEFORE_SPECIALISING && inputs.can_be_known() => Err(Stop::Demand(inputs)),
            depth if depth > MAX_RUN_TIME_RECURSION => {
                Err(Stop::demand(conditions, "the depth of this recursion depends on the data in an array"))
            }
            _ => Ok(()),
        }
    }
}
