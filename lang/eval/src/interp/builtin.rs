//! What a built-in is, and calling one. The declarations themselves are in `builtins`.

use super::{Arguments, Interp};
use crate::fault::fault;
use crate::stop::Result;
use crate::trace::{Operation, Tracer};
use crate::value::{Function, Placement, Shell, Value};
use anvl_dtype::DType;
use anvl_ir::Term;
use anvl_runtime::Device;
use anvl_syntax::ast::StatementKind;
use anvl_syntax::{Owner, Source, Symbol};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::cell::RefCell;

#[derive(Clone)]
pub(crate) enum Body {
    /// It calls functions, so it gets the interpreter.
    Calling(fn(&mut Interp, &Args) -> Result<Value>),
    /// It works on values of any kind, and may need no device.
    Host(fn(&mut Tracer, &Args) -> Result<Value>),
    /// One operation on the device of its arguments, or on the one that `device=` names.
    Array(for<'g> fn(&mut Operation<'_, 'g>, &Args) -> Result<Term<'g>>),
    Arrays(fn(&mut Operation, &Args) -> Result<Value>),
    /// The text of a `fn`, whose global names are those of `module` and then the built-ins.
    Anvl {
        module: &'static str,
        code: &'static str,
    },
}

#[derive(Clone)]
pub(crate) struct Builtin {
    /// `…name` takes the remaining positional arguments as a tuple.
    pub signature: &'static str,
    pub about: &'static str,
    pub example: &'static str,
    /// What the example shows as a cell.
    pub shows: &'static str,
    pub body: Body,
}

struct Parameter {
    name: Symbol,
    default: Option<Value>,
    takes_rest: bool,
}

fn parameter(text: &str) -> Parameter {
    let (name, default) = text.split_once('=').map_or((text, None), |(name, default)| (name, Some(default)));
    let value = |text: &str| match text {
        "none" => Value::None,
        "true" | "false" => Value::Bool(text == "true"),
        "()" => Value::tuple([0usize; 0]).unwrap_or_default(),
        _ => text
            .parse()
            .map(Value::Int)
            .or(text.parse().map(Value::Float))
            .unwrap_or_else(|_| text.trim_matches('"').replace("\\n", "\n").as_str().into()),
    };
    Parameter {
        name: Symbol::new(name.trim_start_matches('…')),
        default: default.map(value),
        takes_rest: name.starts_with('…'),
    }
}

impl Builtin {
    pub fn of(value: &Value) -> Option<&'static Builtin> {
        if let Value::Builtin(builtin) = *value { builtin.as_kind() } else { None }
    }

    pub fn name(&self) -> &'static str {
        self.signature.split_once('(').map_or(self.signature, |(name, _)| name)
    }

    fn parsed_parameters(&self) -> &'static [Parameter] {
        thread_local!(static PARSED: RefCell<FxHashMap<usize, &'static [Parameter]>> = RefCell::default());
        let listed = || &self.signature[self.name().len() + 1..self.signature.len() - 1];
        let parse = || &*listed().split(", ").filter(|text| !text.is_empty()).map(parameter).collect::<Vec<_>>().leak();
        PARSED.with_borrow_mut(|parsed| *parsed.entry(self.signature.as_ptr() as usize).or_insert_with(parse))
    }

    /// Makes one tuple of the arguments for a parameter that takes the rest.
    fn gather_rest(&self, arguments: &mut Arguments) -> Result<()> {
        let positional = arguments.positional();
        let first = self.parsed_parameters().iter().position(|parameter| parameter.takes_rest);
        if let Some(first) = first.filter(|&first| first < positional || (first == positional && self.is_in_anvl())) {
            let rest = Value::tuple(arguments.values.drain(first..positional))?;
            arguments.values.insert(first, rest);
        }
        Ok(())
    }

    fn is_in_anvl(&self) -> bool {
        matches!(self.body, Body::Anvl { .. })
    }

    /// A value for each parameter.
    pub(super) fn bind(&self, mut arguments: Arguments) -> Result<SmallVec<[Value; 6]>> {
        let parameters = self.parsed_parameters();
        self.gather_rest(&mut arguments)?;
        let usage = || format!("it is `{}`", self.signature);
        let mut slots = smallvec![Value::Unset; parameters.len()];
        arguments.distribute(
            &|| self.name().into(),
            &|| parameters.iter().map(|parameter| parameter.name).collect(),
            &mut slots,
        )?;
        for (slot, parameter) in slots.iter_mut().zip(parameters).filter(|(slot, _)| matches!(slot, Value::Unset)) {
            *slot = match &parameter.default {
                Some(default) => default.clone(),
                None if parameter.takes_rest => Value::tuple([0usize; 0])?,
                None => {
                    return Err(fault!(Type, "`{}` needs a value for `{}`", self.name(), parameter.name)
                        .hint(usage())
                        .into());
                }
            };
        }
        Ok(slots)
    }

    pub(super) fn call(&'static self, interp: &mut Interp, mut arguments: Arguments) -> Result<Value> {
        let bound = |arguments| self.bind(arguments).map(|values| Args { builtin: self, values });
        match self.body {
            Body::Calling(body) => body(interp, &bound(arguments)?),
            Body::Host(body) => body(interp.tracer(), &bound(arguments)?),
            Body::Array(body) => {
                let args = bound(arguments)?;
                args.operate(interp.tracer(), |op| body(op, &args).and_then(|result| op.array(result)))
            }
            Body::Arrays(body) => {
                let args = bound(arguments)?;
                args.operate(interp.tracer(), |op| body(op, &args))
            }
            Body::Anvl { module, code } => {
                widen_literals(interp.tracer(), &mut arguments.values)?;
                self.gather_rest(&mut arguments)?;
                interp.call(&library_function(module, code), arguments)
            }
        }
    }
}

/// A call would round literals to the default float. Beside an f64 array they keep their digits, as in any built-in.
fn widen_literals(tracer: &mut Tracer, values: &mut [Value]) -> Result<()> {
    if values.iter().filter_map(Value::own_float_dtype).any(|dtype| dtype.real() == DType::F64) {
        for value in values.iter_mut().filter(|value| value.is_literal()) {
            let dtype = value.ty().map(|ty| ty.dtype).filter(|dtype| dtype.is_inexact());
            *value = tracer.converted(value, dtype, &Placement::Unplaced)?;
        }
    }
    Ok(())
}

/// It is parsed on its first call.
fn library_function(module: &str, code: &'static str) -> Value {
    thread_local!(static PARSED: RefCell<FxHashMap<usize, Value>> = RefCell::default());
    let parse = || {
        let source = Source::owned(Owner::Library(Symbol::new(module)), module.into(), &code.replacen('…', "", 1));
        let block = anvl_syntax::parse(&source).unwrap_or_else(|error| panic!("{}, in:\n{code}", error.message));
        let StatementKind::Define(_, function) = &block.statements[0].kind else { unreachable!("it starts with `fn`") };
        Value::tree(Shell::Closure(function.clone()), Vec::new()).unwrap_or_default()
    };
    PARSED.with_borrow_mut(|parsed| parsed.entry(code.as_ptr() as usize).or_insert_with(parse).clone())
}

impl Function for Builtin {
    fn name(&self, _: &[Value]) -> String {
        Builtin::name(self).into()
    }

    fn parameters(&self, _: &[Value]) -> Vec<Symbol> {
        self.parsed_parameters().iter().map(|parameter| parameter.name).collect()
    }

    fn header(&self, _: &[Value]) -> String {
        format!("fn {}", self.signature)
    }
}

/// A value for each parameter of a built-in.
pub(crate) struct Args {
    pub builtin: &'static Builtin,
    pub values: SmallVec<[Value; 6]>,
}

impl std::ops::Index<&str> for Args {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        self.get(name).expect("a parameter of the signature")
    }
}

impl Args {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.builtin
            .parsed_parameters()
            .iter()
            .position(|parameter| parameter.name.as_str() == name)
            .map(|index| &self.values[index])
    }

    /// `None` also for a parameter that this built-in does not have.
    pub fn given(&self, name: &str) -> Option<&Value> {
        self.get(name).filter(|value| !value.is_none())
    }

    pub fn device(&self, tracer: &mut Tracer) -> Result<Option<Device>> {
        self.given("device").map(|name| tracer.named_device(name)).transpose()
    }

    pub fn placement(&self, tracer: &mut Tracer) -> Result<Placement> {
        Ok(self.device(tracer)?.map_or(Placement::Unplaced, Placement::On))
    }

    pub fn operate<T>(&self, tracer: &mut Tracer, body: impl Fn(&mut Operation) -> Result<T>) -> Result<T> {
        let asked = self.placement(tracer)?;
        tracer.operate_at(&self.values, &asked, body)
    }
}
