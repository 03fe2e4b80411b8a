//! What can be asked of any function. Calling one is the interpreter's business, which finds its kind by its type.

use super::{Shell, Value};
use crate::position::function_name;
use anvl_dtype::DType;
use anvl_syntax::{Symbol, ast};
use std::any::Any;
use std::rc::Rc;

/// A kind of function. `parts` are the values that it holds, such as what a closure captured.
pub(crate) trait Function: Any {
    fn name(&self, parts: &[Value]) -> String;

    fn parameters(&self, parts: &[Value]) -> Vec<Symbol>;

    /// As a cell shows it.
    fn header(&self, parts: &[Value]) -> String {
        plain_header(&self.name(parts), &self.parameters(parts))
    }

    /// Whether its first part is a function that it was made from, as for `jit` and the transformations.
    fn is_wrapper(&self) -> bool {
        false
    }

    /// Whether the two would do the same with the same parts.
    fn is_same(&self, other: &dyn Function) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

pub(crate) fn plain_header(name: &str, parameters: &[Symbol]) -> String {
    format!("fn {name}({})", parameters.iter().map(|parameter| parameter.as_str()).collect::<Vec<_>>().join(", "))
}

impl dyn Function {
    pub fn as_kind<T: Function>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

impl Function for ast::Function {
    fn name(&self, _: &[Value]) -> String {
        function_name(self)
    }

    fn parameters(&self, _: &[Value]) -> Vec<Symbol> {
        self.params.iter().map(|param| param.name).collect()
    }

    fn header(&self, _: &[Value]) -> String {
        let header = self.source.slice(self.span).split_whitespace().collect::<Vec<_>>().join(" ");
        if self.name.is_some() { header } else { header + " …" }
    }
}

/// Calling a dtype converts to it.
impl Function for DType {
    fn name(&self, _: &[Value]) -> String {
        self.to_string()
    }

    fn parameters(&self, _: &[Value]) -> Vec<Symbol> {
        Vec::new()
    }
}

impl Value {
    fn function(&self) -> Option<&dyn Function> {
        match (self, self.shell()) {
            (Value::Builtin(builtin), _) => Some(*builtin),
            (Value::DType(dtype), _) => Some(dtype),
            (_, Some(Shell::Closure(code))) => Some(&**code),
            (_, Some(Shell::Function(function))) => Some(&**function),
            _ => None,
        }
    }

    pub fn is_function(&self) -> bool {
        self.function().is_some()
    }

    /// This function, if it is of the kind `T`.
    pub fn function_of_kind<T: Function>(&self) -> Option<&T> {
        self.function()?.as_kind()
    }

    /// What `jit` and the transformations were applied to.
    pub fn innermost_function(&self) -> &Value {
        if self.function().is_some_and(Function::is_wrapper) { self.parts()[0].innermost_function() } else { self }
    }

    /// That of a closure.
    pub fn code(&self) -> Option<&Rc<ast::Function>> {
        if let Value::Tree(tree) = self { tree.code() } else { None }
    }

    /// These three are empty for what is no function.
    pub fn function_name(&self) -> String {
        self.function().map(|function| function.name(self.parts())).unwrap_or_default()
    }

    pub fn parameter_names(&self) -> Vec<Symbol> {
        self.function().map(|function| function.parameters(self.parts())).unwrap_or_default()
    }

    pub fn function_header(&self) -> String {
        self.function().map(|function| function.header(self.parts())).unwrap_or_default()
    }
}
