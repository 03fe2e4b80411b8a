//! `jit`: a function is traced for each signature, with the globals that it reads as hidden parameters.

mod cache;
mod compile;
mod definition;
mod run;
mod trace;

pub(crate) use cache::JitCaches;
pub(crate) use trace::JitTrace;

use crate::fault::fault;
use crate::interp::{Arguments, Interp};
use crate::stop::Result;
use crate::value::{Function, Hole, Shell, Value, plain_header};
use crate::wording::{listed, suggestion};
use anvl_runtime::Device;
use anvl_syntax::Symbol;
use anvl_syntax::ast::Name;
use std::rc::Rc;

/// What `jit(f)` gives, with `f` as its part.
#[derive(Default, PartialEq)]
pub(crate) struct JitOptions {
    pub statics: Vec<Symbol>,
    pub donated: Vec<Symbol>,
    pub device: Option<Device>,
}

impl Function for JitOptions {
    fn name(&self, parts: &[Value]) -> String {
        parts[0].function_name()
    }

    fn parameters(&self, parts: &[Value]) -> Vec<Symbol> {
        parts[0].parameter_names()
    }

    fn header(&self, parts: &[Value]) -> String {
        format!("jit {}", plain_header(&self.name(parts), &self.parameters(parts)))
    }

    fn is_wrapper(&self) -> bool {
        true
    }

    fn is_same(&self, other: &dyn Function) -> bool {
        other.as_kind() == Some(self)
    }
}

/// What `static` and `donate` say of one parameter.
#[derive(Clone, Copy, Default)]
struct Marks {
    is_static: bool,
    is_donated: bool,
}

impl Value {
    fn jit_options(&self) -> Option<&JitOptions> {
        self.function_of_kind()
    }

    pub(super) fn takes_donations(&self) -> bool {
        match self.shell() {
            Some(Shell::Closure(code)) => code.jit && code.params.iter().any(|param| param.donated),
            Some(_) if let Some(options) = self.jit_options() => {
                !options.donated.is_empty() || self.parts()[0].takes_donations()
            }
            _ => false,
        }
    }

    fn marks(&self, parameter: Option<Symbol>) -> Marks {
        match (self.shell(), parameter) {
            (Some(Shell::Closure(code)), Some(name)) => {
                let param = code.params.iter().find(|param| param.name == name);
                param.map_or(Marks::default(), |param| Marks { is_static: param.is_static, is_donated: param.donated })
            }
            (_, Some(name)) if let Some(options) = self.jit_options() => {
                let Marks { is_static, is_donated } = self.parts()[0].marks(parameter);
                Marks {
                    is_static: is_static || options.statics.contains(&name),
                    is_donated: is_donated || options.donated.contains(&name),
                }
            }
            _ => Marks::default(),
        }
    }

    /// The closure that a jitted function runs, if no transformation stands between.
    fn jitted_closure(&self) -> Option<&Value> {
        if self.jit_options().is_some() { self.parts()[0].jitted_closure() } else { self.code().map(|_| self) }
    }
}

pub(crate) fn is_jitted(function: &Value) -> bool {
    function.jit_options().is_some() || function.code().is_some_and(|code| code.jit)
}

pub(crate) fn jitted(function: Value, options: JitOptions) -> Result<Value> {
    let parameters = function.parameter_names();
    if let Some(stranger) = options.statics.iter().chain(&options.donated).find(|name| !parameters.contains(name)) {
        let hint = suggestion(stranger.as_str(), parameters.iter().map(|name| name.as_str()));
        let error = fault!(Value, "`{}` has no parameter `{stranger}`", function.function_name());
        return Err(error.hint(hint.unwrap_or_else(|| format!("its parameters are ({})", listed(&parameters)))).into());
    }
    let jitted = Value::tree(Shell::Function(Rc::new(options)), vec![function])?;
    match parameters
        .into_iter()
        .find(|&name| matches!(jitted.marks(Some(name)), Marks { is_static: true, is_donated: true }))
    {
        Some(name) => Err(fault!(Value, "`{name}` cannot be both `static` and `donate`").into()),
        None => Ok(jitted),
    }
}

impl Interp {
    pub(in crate::interp) fn donated(&self, function: &str) -> Value {
        Value::Hole(Rc::new(Hole::Donated { function: function.into(), cell: self.cell.number }))
    }

    pub(in crate::interp) fn call_jitted(&mut self, function: &Value, arguments: Arguments) -> Result<Value> {
        // Its cache reads globals by itself.
        self.stop_watching();
        let mut arguments = self.normalised(function, arguments)?;
        let Some(device) = function.jit_options().and_then(|options| options.device.clone()) else {
            return self.dispatch(function, arguments);
        };
        self.tracer.flush()?;
        let mut stays_elsewhere = false;
        for value in &mut arguments.values {
            value.each_buffer(&mut |buffer| stays_elsewhere |= *buffer.device() != device);
            *value = self.tracer.moved_to(value, &device)?;
        }
        // The call then consumes copies, and the variables can wait until it has succeeded.
        let copied = if stays_elsewhere { std::mem::take(&mut arguments.variables) } else { Vec::new() };
        let usual = self.executor_mut().replace_default_device(Some(device.clone()));
        let result = self.dispatch(function, arguments).and_then(|result| self.tracer.moved_to(&result, &device));
        self.executor_mut().replace_default_device(usual);
        let result = result?;
        self.mark_donated(function, copied)?;
        Ok(result)
    }

    /// Arguments in a form that is the same however the call was written, with only the donated variables left marked.
    fn normalised(&mut self, function: &Value, mut arguments: Arguments) -> Result<Arguments> {
        let mut variables = std::mem::take(&mut arguments.variables);
        let parameters = if variables.is_empty() { Vec::new() } else { function.parameter_names() };
        variables.retain(|(position, _)| function.marks(arguments.parameter(*position, &parameters)).is_donated);
        let is_bound = |code: &anvl_syntax::ast::Function| {
            arguments.positional() == code.params.len()
                && arguments.names.is_empty()
                && code.params.iter().all(|param| param.annotation.is_none())
        };
        match function.jitted_closure() {
            Some(closure @ Value::Tree(tree)) if let Some(code) = closure.code().filter(|code| !is_bound(code)) => {
                arguments = self.bound_arguments(tree, code, arguments)?;
            }
            _ => self.settle_arguments(&mut arguments)?,
        }
        Ok(Arguments { variables, ..arguments })
    }

    fn dispatch(&mut self, function: &Value, arguments: Arguments) -> Result<Value> {
        if self.tracer.is_tracing() || !self.compiles_jit || self.executor().is_searching() {
            self.run_as_written(function, arguments)
        } else {
            self.run_compiled(function, arguments)
        }
    }

    fn call_body(&mut self, function: &Value, arguments: Arguments) -> Result<Value> {
        match (function, function.code()) {
            (Value::Tree(closure), Some(code)) => self.call_closure(closure, code, arguments),
            _ => self.call(&function.parts()[0], arguments),
        }
    }

    /// Donated variables are moved here too, so that a program means the same; but only once the call has succeeded.
    fn run_as_written(&mut self, function: &Value, mut arguments: Arguments) -> Result<Value> {
        let variables = std::mem::take(&mut arguments.variables);
        let result = self.call_body(function, arguments)?;
        self.mark_donated(function, variables)?;
        Ok(result)
    }

    fn mark_donated(&mut self, function: &Value, variables: Vec<(usize, Name)>) -> Result<()> {
        for (_, name) in variables {
            self.tracer.flush()?;
            *self.variable(&name) = self.donated(&function.function_name());
        }
        Ok(())
    }
}
