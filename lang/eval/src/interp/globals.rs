//! The global variables, and under them the prelude: the names that have a value before any is assigned.
//!
//! All modules share the two tables, with names such as `model.w`. So a module's variables are hidden parameters of
//! `jit`, and holders of buffers, just as the session's are. The standard modules are in the prelude.

use super::Builtin;
use crate::value::Value;
use crate::wording::{builtin_suggestion, suggestion};
use anvl_dtype::DType;
use anvl_syntax::Symbol;

/// Both tables are indexed by symbol.
#[derive(Clone, Default)]
pub(crate) struct Globals {
    values: Vec<Value>,
    prelude: Vec<Value>,
    prelude_names: Vec<Symbol>,
    /// Every name that has been assigned, in order.
    names: indexmap::IndexSet<Symbol, rustc_hash::FxBuildHasher>,
}

fn slot(table: &mut Vec<Value>, name: Symbol) -> &mut Value {
    if table.len() <= name.index() {
        table.resize(name.index() + 1, Value::Unset);
    }
    &mut table[name.index()]
}

impl Globals {
    pub(super) fn new(builtins: impl Iterator<Item = &'static Builtin>) -> Globals {
        let constants = [("pi", std::f64::consts::PI), ("inf", f64::INFINITY), ("nan", f64::NAN)];
        let dtypes = DType::ALL.map(DType::name).into_iter().chain(["u8", "u16", "u32", "u64"]);
        let prelude = builtins
            .map(|builtin| (builtin.name(), Value::Builtin(builtin)))
            .chain(constants.map(|(name, value)| (name, Value::Float(value))))
            .chain(dtypes.filter_map(|name| Some((name, Value::DType(DType::from_name(name)?)))));
        let mut globals = Globals::default();
        for (name, value) in prelude {
            globals.prelude_names.push(Symbol::new(name));
            *slot(&mut globals.prelude, Symbol::new(name)) = value;
        }
        globals
    }

    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.names.clear();
    }

    /// The names in it that every program sees.
    pub fn prelude(&self) -> impl Iterator<Item = (Symbol, &Value)> {
        self.prelude_of(None)
    }

    fn prelude_of(&self, module: Option<Symbol>) -> impl Iterator<Item = (Symbol, &Value)> {
        let names = self.prelude_names.iter().filter(move |name| name.module() == module);
        names.map(|&name| (name.bare(), self.builtin(name)))
    }

    /// The variables of a module or of the session, by the names that its own code uses.
    pub fn variables_of(&self, module: Option<Symbol>) -> impl Iterator<Item = (Symbol, &Value)> {
        self.iter().filter(move |(name, _)| name.module() == module).map(|(name, value)| (name.bare(), value))
    }

    /// What other code can take from a module.
    pub fn members(&self, module: Symbol) -> impl Iterator<Item = (Symbol, &Value)> {
        self.variables_of(Some(module)).chain(self.prelude_of(Some(module))).filter(|(name, _)| !name.is_private())
    }

    pub fn has_member(&self, name: Symbol) -> bool {
        let is_set = |table: &[Value]| !matches!(table.get(name.index()), None | Some(Value::Unset));
        !name.is_private() && (is_set(&self.values) || is_set(&self.prelude))
    }

    pub fn standard_modules(&self) -> Vec<Symbol> {
        let public = self.prelude_names.iter().filter(|name| !name.is_private());
        let mut modules: Vec<Symbol> = public.filter_map(|name| name.module()).collect();
        modules.dedup();
        modules
    }

    /// Whether some name in the prelude starts with it.
    pub fn is_library(&self, module: Symbol) -> bool {
        self.prelude_of(Some(module)).next().is_some()
    }

    /// "did you mean" one of `locals`, a variable of `module` or a built-in.
    pub fn suggestion(&self, wrong: &str, module: Option<Symbol>, locals: &[Symbol]) -> Option<String> {
        let variables = locals.iter().copied().chain(self.variables_of(module).map(|(name, _)| name));
        suggestion(wrong, variables.map(Symbol::as_str))
            .or_else(|| builtin_suggestion(wrong, self.prelude().map(|(name, _)| name.as_str())))
    }

    pub fn get(&self, name: Symbol) -> &Value {
        self.values.get(name.index()).unwrap_or(&Value::Unset)
    }

    /// What a global name stands for where it has no variable.
    pub fn builtin(&self, name: Symbol) -> &Value {
        match self.prelude.get(name.index()) {
            None | Some(Value::Unset) => self.prelude.get(name.bare().index()).unwrap_or(&Value::Unset),
            Some(value) => value,
        }
    }

    /// Removes the variables of the modules that `is_chosen` holds for.
    pub fn clear_modules(&mut self, is_chosen: impl Fn(Symbol) -> bool) {
        for name in self.names.iter().filter(|name| name.module().is_some_and(&is_chosen)) {
            self.values[name.index()] = Value::Unset;
        }
    }

    pub fn slot(&mut self, name: Symbol) -> &mut Value {
        if matches!(self.get(name), Value::Unset) {
            self.names.insert(name);
        }
        slot(&mut self.values, name)
    }

    /// Those of the modules too.
    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &Value)> {
        self.names.iter().map(|&name| (name, self.get(name))).filter(|(_, value)| !matches!(value, Value::Unset))
    }
}
