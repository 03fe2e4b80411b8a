//! Reading and writing variables.

use super::Interp;
use crate::fault::{Fault, fault};
use crate::stop::{Result, Stop};
use crate::value::{Hole, Shell, Value};
use anvl_syntax::Symbol;
use anvl_syntax::ast::{Name, Place};

/// What users of other languages write, and the anvl for it.
fn habit(name: &str) -> Option<&'static str> {
    Some(match name {
        "True" | "TRUE" => "write `true`",
        "False" | "FALSE" => "write `false`",
        "None" | "NULL" | "null" | "nil" | "newaxis" => "write `none`",
        "NaN" | "NA" => "write `nan`",
        "Inf" => "write `inf`",
        "np" | "numpy" | "jnp" | "jax" | "torch" | "math" | "lax" | "linalg" => {
            "built-ins have no prefix: write `sum(x)`, not `np.sum(x)`"
        }
        "float32" | "float64" | "float16" | "bfloat16" => "the float dtypes are `f16`, `bf16`, `f32` and `f64`",
        "int8" | "int16" | "int32" | "int64" | "uint8" | "uint16" | "uint32" | "uint64" => {
            "the integer dtypes are `i8` to `i64` and `ui8` to `ui64`"
        }
        "arcsin" | "arccos" | "arctan" | "arctan2" => "write `asin`, `acos`, `atan` and `atan2`",
        "arcsinh" | "arccosh" | "arctanh" => "write `asinh`, `acosh` and `atanh`",
        "amax" | "amin" => "write `max` and `min`",
        "fabs" | "absolute" => "write `abs`",
        "around" | "rint" => "write `round`",
        "ndarray" => "write `array(x)`",
        "randn" | "rnorm" => "write `normal(shape)`",
        "rand" | "random" | "runif" => "write `uniform(shape)`",
        "pow" | "power" => "write `x ** y`",
        "vstack" | "hstack" | "rbind" | "cbind" => "write `concatenate((a, b), axis=0)` or `stack((a, b))`",
        "quit" => "write `:quit`",
        "open" => "write `read_text(path)` or `write_text(path, text)`",
        "list" | "tuple" => "`(*x,)` makes a tuple of its items",
        "set" => "`unique((*x,))` gives the distinct items",
        "add" | "subtract" | "multiply" | "divide" | "floor_divide" | "remainder" | "negative" | "positive" => {
            "write an operator: `+`, `-`, `*`, `/`, `//` or `%`"
        }
        "equal" | "not_equal" | "less" | "less_equal" | "greater" | "greater_equal" => {
            "write an operator: `==`, `!=`, `<`, `<=`, `>` or `>=`"
        }
        "isinstance" => "write `type(x) == \"array\"`",
        "sys" | "os" => "write `args()`, `env(name)`, `exit()`, `exists(path)`, `mkdir(path)` or `listdir(path)`",
        "help" => "write `:help` or `NAME?`",
        "fori_loop" | "while_loop" => "plain `if`, `for` and `while` compile under `jit`",
        _ => return None,
    })
}

impl Interp {
    /// What a global name stands for, built-ins aside; `Unset` if nothing.
    pub fn global(&self, name: Symbol) -> Result<Value> {
        match self.globals.get(name) {
            Value::Unset if name.as_str().starts_with('_') => Ok(self.executor().history().read(name.as_str())?),
            value => Ok(value.clone()),
        }
    }

    /// A variable's content, readable or not.
    pub(super) fn content(&mut self, name: &Name) -> Result<Value> {
        let value = match (name.place, self.locals.calls().last()) {
            (Place::Local(slot), Some(_)) => self.locals()[slot].clone(),
            (Place::Capture(index), Some(call)) => call.closure.parts[index].clone(),
            (Place::Itself, Some(call)) => Value::Tree(call.closure.clone()),
            _ if self.jit_trace.is_some() => self.hidden_parameter(name.global)?,
            _ => self.global(name.global)?,
        };
        self.note_read(name, &value);
        Ok(value)
    }

    /// A closure may take an unassigned variable, but no conflict, which means nothing outside its trace.
    pub(super) fn captured(&mut self, names: &[Name]) -> Result<Vec<Value>> {
        let capture = |name: &Name| {
            self.content(name).and_then(|value| if value.is_conflict() { self.read(name) } else { Ok(value) })
        };
        names.iter().map(capture).collect()
    }

    #[inline]
    pub fn read(&mut self, name: &Name) -> Result<Value> {
        match name.place {
            _ if self.watch.is_some() => &Value::Unset,
            Place::Local(slot) => &self.locals()[slot],
            Place::Global if self.jit_trace.is_none() => self.globals.get(name.global),
            _ => &Value::Unset,
        }
        .plain_copy()
        .map_or_else(|| self.read_content(name), Ok)
    }

    fn read_content(&mut self, name: &Name) -> Result<Value> {
        match self.content(name)? {
            content @ (Value::Unset | Value::Hole(_)) => self.read_unusual(name, content),
            Value::Tree(tree) if matches!(tree.shell, Shell::Maybe) => self.read_unusual(name, Value::Tree(tree)),
            value => Ok(value),
        }
    }

    #[cold]
    fn read_unusual(&mut self, name: &Name, content: Value) -> Result<Value> {
        let value: Result<Value> = match &content {
            Value::Unset => match self.globals.builtin(name.global) {
                builtin if name.place == Place::Global && !matches!(builtin, Value::Unset) => Ok(builtin.clone()),
                _ => Err(self.unknown(name).into()),
            },
            Value::Tree(maybe) => {
                let error = Box::new(self.locate(self.unknown(name), name.span).into_diagnostic());
                self.tracer.raise_unless(&maybe.parts[0], error)?;
                Ok(maybe.parts[1].clone())
            }
            _ => self.readable(content, &format!("`{}`", name.symbol)),
        };
        value.map_err(|stop| self.locate(stop, name.span))
    }

    /// A call skips a binding that is not a function, if a built-in has that name.
    pub(super) fn read_callee(&mut self, name: &Name) -> Result<Value> {
        let content = self.content(name)?;
        if content.is_function() {
            return Ok(content);
        }
        let may_be_function = content.is_conflict()
            || (matches!(content.shell(), Some(Shell::Maybe)) && content.parts()[1].is_function());
        if !may_be_function && name.place != Place::Global {
            let global = self.content(&Name { place: Place::Global, ..*name })?;
            if global.is_function() {
                return Ok(global);
            }
        }
        match self.globals.builtin(name.global) {
            builtin if builtin.is_function() && !may_be_function => Ok(builtin.clone()),
            _ => self.read(name),
        }
    }

    pub(super) fn readable(&self, value: Value, what: &str) -> Result<Value> {
        match &value {
            Value::Hole(hole) => Err(match &**hole {
                Hole::Conflict { origins, cause } => Stop::demand(origins.clone(), format!("{what} is {cause}")),
                Hole::Donated { function, cell } => {
                    fault!(Name, "{what} was donated to `{function}` in cell {cell}, which reused its memory")
                        .hint("assign the call's result to it, or keep a second name for the old value before the call")
                        .into()
                }
            }),
            _ => Ok(value),
        }
    }

    pub(super) fn unknown(&self, name: &Name) -> Fault {
        let text = name.symbol.as_str();
        if name.place != Place::Global {
            let shadows = !matches!(self.globals.get(name.global), Value::Unset);
            let hint = shadows.then(|| format!("a name that a function assigns is local throughout it, so this is not the global `{text}`; pass it in and return the new value"));
            return fault!(Name, "the local variable `{text}` has no value here").maybe_hint(hint);
        }
        let locals = self.locals.calls().last().map_or(&[][..], |call| &call.code().locals);
        let hint = habit(text).map(String::from).or_else(|| self.hint_at_module(name));
        let hint = hint.or_else(|| self.globals.suggestion(text, name.global.module(), locals));
        fault!(Name, "`{text}` is not defined").maybe_hint(hint)
    }

    pub(super) fn variable(&mut self, name: &Name) -> &mut Value {
        self.note_write(name);
        match name.place {
            Place::Local(slot) => &mut self.locals_mut()[slot],
            _ => self.globals.slot(name.global),
        }
    }

    /// Whether the running code may assign `name`.
    pub(super) fn owns(&self, name: &Name) -> bool {
        matches!(name.place, Place::Local(_))
            || (name.place == Place::Global && self.locals.is_top_level() && !self.tracer.is_tracing())
    }

    /// A global holds only computed values, and changes only once every check before has passed.
    pub(super) fn prepare_write(&mut self, name: &Name) -> Result<()> {
        if name.place == Place::Global { Ok(self.tracer.on_host("assigning a global variable")?) } else { Ok(()) }
    }

    pub fn write(&mut self, name: &Name, value: Value) -> Result<()> {
        let value = self.tracer.settle(value)?;
        self.prepare_write(name)?;
        *self.variable(name) = value;
        Ok(())
    }
}
