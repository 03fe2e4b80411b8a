//! The language's values. They know nothing of how they are traced, run or called.

mod array;
mod function;
mod growing;
mod outline;
mod placement;
mod require;
mod show;
mod skeleton;
mod table;
mod text;
mod traced;
mod tree;

pub(crate) use array::{Array, Node as ArrayNode, Remembered, State, Unrounded};
pub(crate) use function::{Function, plain_header};
pub(crate) use placement::{Placement, StatementId};
pub(crate) use require::{TAKE_A_PART, does_not_fit, ensure_fit, ensure_rank};
pub(crate) use skeleton::{Leaf, Skeleton};
pub(crate) use text::Text;
pub(crate) use traced::{Origin, Origins, Wire};
pub(crate) use tree::{Shell, Tree};

use crate::fault::{Fault, Result};
use crate::format::key_text;
use crate::wording::listed;
use anvl_dtype::{DType, HostArray, Kind, Scalar, Type};
use anvl_picture::Picture;
use anvl_syntax::Symbol;
use std::rc::Rc;

pub(crate) const MAX_STRING_BYTES: usize = 1 << 28;

// A whole word for the tag lets values be moved word by word, which the evaluator does all the time.
#[derive(Clone, Default)]
#[repr(u64)]
pub(crate) enum Value {
    /// In a variable that has no value.
    #[default]
    Unset,
    /// In a variable that cannot be read.
    Hole(Rc<Hole>),
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Complex(f64, f64),
    /// A number that is known only at run time. It exists only in a trace.
    Number(Wire, Kind),
    Array(Array),
    /// An array that compiled code sent to be printed.
    Reported(Rc<HostArray>),
    Str(Text),
    DType(DType),
    Builtin(&'static dyn Function),
    Picture(Rc<Picture>),
    /// Its variables are the globals whose names start with its own.
    Module(Symbol),
    Tree(Rc<Tree>),
}

/// Why a variable cannot be read.
pub(crate) enum Hole {
    Donated {
        function: String,
        cell: usize,
    },
    /// Two paths of a trace left values that do not join. Knowing `origins` would choose one.
    Conflict {
        origins: Origins,
        cause: String,
    },
}

/// The dtype that numbers of this kind are computed in.
pub(crate) fn widest(kind: Kind) -> DType {
    match kind {
        Kind::Bool => DType::Bool,
        Kind::Int => DType::I64,
        Kind::Float => DType::F64,
        Kind::Complex => DType::C128,
    }
}

pub(crate) fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Bool => "bool",
        Kind::Int => "int",
        Kind::Float => "float",
        Kind::Complex => "complex",
    }
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Value {
        match scalar {
            Scalar::Bool(value) => Value::Bool(value),
            Scalar::Int(value) => Value::Int(value),
            Scalar::Big(_) | Scalar::Float(_) => Value::Float(scalar.as_f64()),
            Scalar::Complex(re, im) => Value::Complex(re, im),
        }
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Value {
        Value::Int(count.try_into().unwrap_or(i64::MAX))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Str(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value::Str(text.into())
    }
}

impl Value {
    /// Refuses a string that is about to be built, if it would be absurdly long.
    pub fn ensure_string_length(bytes: usize) -> Result<()> {
        if bytes > MAX_STRING_BYTES {
            Err(Fault::limit("this string would be over the limit of 256 MiB"))
        } else {
            Ok(())
        }
    }

    /// The commonest values, which any variable may be read as without a second look.
    #[inline]
    pub fn plain_copy(&self) -> Option<Value> {
        match self {
            Value::Int(value) => Some(Value::Int(*value)),
            Value::Float(value) => Some(Value::Float(*value)),
            Value::Array(array) => Some(Value::Array(array.clone())),
            _ => None,
        }
    }

    /// A number whose value is known.
    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            Value::Bool(value) => Some(Scalar::Bool(value)),
            Value::Int(value) => Some(Scalar::Int(value)),
            Value::Float(value) => Some(Scalar::Float(value)),
            Value::Complex(re, im) => Some(Scalar::Complex(re, im)),
            _ => None,
        }
    }

    pub fn number_kind(&self) -> Option<Kind> {
        match self {
            Value::Number(_, kind) => Some(*kind),
            _ => self.scalar().map(Scalar::kind),
        }
    }

    /// The type of a number, a literal or an array; the first two count as their widest dtype.
    pub fn ty(&self) -> Option<Type> {
        match (self, self.shell()) {
            (Value::Array(array), _) => Some(array.ty().clone()),
            (_, Some(Shell::Literal(ty))) => Some(ty.clone()),
            _ => self.number_kind().map(|kind| Type::scalar(widest(kind))),
        }
    }

    /// That of an array or a literal; anything else has no axes.
    pub fn shape(&self) -> &[usize] {
        match (self, self.shell()) {
            (Value::Array(array), _) => &array.ty().shape,
            (_, Some(Shell::Literal(ty))) => &ty.shape,
            _ => &[],
        }
    }

    /// A complex number, literal or array.
    pub fn is_complex(&self) -> bool {
        self.ty().is_some_and(|ty| ty.dtype.is_complex())
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Value::None)
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.shell(), Some(Shell::Literal(_)))
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Value::Str(_))
            || matches!(self.shell(), Some(Shell::Joined | Shell::Formatted(_) | Shell::Choice))
    }

    pub fn is_conflict(&self) -> bool {
        matches!(self, Value::Hole(hole) if matches!(**hole, Hole::Conflict { .. }))
    }

    /// Whether no program could tell the two apart. Arrays and what is traced are compared by identity.
    pub fn is_same(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Unset, Value::Unset) | (Value::None, Value::None) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
            (Value::Complex(a, c), Value::Complex(b, d)) => a.to_bits() == b.to_bits() && c.to_bits() == d.to_bits(),
            (Value::Number(a, _), Value::Number(b, _)) => a == b,
            (Value::Array(a), Value::Array(b)) => a.is(b),
            (Value::Str(a), Value::Str(b)) => a == b,
            (Value::DType(a), Value::DType(b)) => a == b,
            (Value::Module(a), Value::Module(b)) => a == b,
            (Value::Builtin(a), Value::Builtin(b)) => a.is_same(*b),
            (Value::Picture(a), Value::Picture(b)) => Rc::ptr_eq(a, b),
            (Value::Hole(a), Value::Hole(b)) => Rc::ptr_eq(a, b),
            (Value::Tree(a), Value::Tree(b)) => {
                let parts =
                    || a.parts.len() == b.parts.len() && a.parts.iter().zip(b.parts.iter()).all(|(a, b)| a.is_same(b));
                Rc::ptr_eq(a, b) || (a.shell == b.shell && parts())
            }
            _ => false,
        }
    }

    /// Its type, as `:type` and messages write it.
    pub fn describe(&self) -> String {
        self.describe_within(4)
    }

    fn describe_within(&self, depth: usize) -> String {
        let inner = |part: &Value| if depth == 0 { "…".into() } else { part.describe_within(depth - 1) };
        match (self, self.shell()) {
            (Value::Array(array), _) => array.ty().to_string(),
            (Value::DType(_), _) => "dtype".into(),
            (Value::Picture(_), _) => "picture".into(),
            (Value::Module(_), _) => "module".into(),
            (_, Some(Shell::Literal(ty))) => format!("{}[{}]", kind_name(ty.dtype.kind()), listed(&ty.shape)),
            (_, Some(Shell::TextColumn)) => format!("text[{}]", self.parts().len()),
            (_, Some(Shell::Tuple)) if self.parts().len() == 1 => format!("({},)", inner(&self.parts()[0])),
            (_, Some(Shell::Tuple)) => format!("({})", listed(self.parts().iter().map(inner))),
            (_, Some(Shell::Record(keys))) => {
                let fields =
                    keys.iter().zip(self.parts()).map(|(key, part)| format!("{}: {}", key_text(key), inner(part)));
                format!("{{{}}}", listed(fields))
            }
            _ if self.is_text() => "string".into(),
            _ if self.is_function() => "function".into(),
            _ => self.number_kind().map_or("none", kind_name).into(),
        }
    }
}

/// What a variable may hold besides a value.
impl Value {
    /// Whether a variable with this content is assigned, and its value if it may be.
    pub fn assignment(&self) -> (Value, Option<&Value>) {
        match (self, self.shell()) {
            (Value::Unset, _) => (Value::Bool(false), None),
            (_, Some(Shell::Maybe)) => (self.parts()[0].clone(), Some(&self.parts()[1])),
            _ => (Value::Bool(true), Some(self)),
        }
    }

    pub fn assigned(&self) -> Option<&Value> {
        let (_, value) = self.assignment();
        value
    }

    pub fn may_be_unset(&self) -> bool {
        matches!(self, Value::Unset) || self.shell() == Some(&Shell::Maybe)
    }
}
