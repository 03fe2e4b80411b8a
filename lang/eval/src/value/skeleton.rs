//! A value with its run-time leaves taken out: a signature, the shape of a result, or a loop's carry.

use super::{Shell, Value, kind_name, widest};
use crate::fault::Result;
use crate::format::key_text;
use crate::wording::listed;
use anvl_dtype::{Kind, Type};

#[derive(Clone, PartialEq)]
pub(crate) enum Leaf {
    Number(Kind),
    Array(Type),
}

impl Leaf {
    pub fn of(value: &Value) -> Option<Leaf> {
        if let Value::Array(array) = value {
            Some(Leaf::Array(array.ty().clone()))
        } else {
            value.number_kind().map(Leaf::Number)
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Leaf::Number(kind) => Type::scalar(widest(*kind)),
            Leaf::Array(ty) => ty.clone(),
        }
    }

    /// Whether `other` becomes this where paths join.
    pub fn absorbs(&self, other: &Leaf) -> bool {
        match (self, other) {
            (Leaf::Array(ty), Leaf::Number(kind)) => *kind <= ty.dtype.kind(),
            (Leaf::Number(own), Leaf::Number(kind)) => own == kind || (Kind::Int..*own).contains(kind),
            _ => self == other,
        }
    }

    pub fn accepts(&self, value: &Value) -> bool {
        Leaf::of(value).is_some_and(|leaf| self.absorbs(&leaf))
            && value.scalar().is_none_or(|known| known.fits(self.ty().dtype))
    }

    pub fn describe(&self) -> String {
        match self {
            Leaf::Number(kind) => kind_name(*kind).into(),
            Leaf::Array(ty) => ty.to_string(),
        }
    }
}

#[derive(Clone)]
pub(crate) enum Skeleton {
    Fixed(Value),
    Leaf(Leaf),
    Node(Shell, Vec<Skeleton>),
}

impl PartialEq for Skeleton {
    fn eq(&self, other: &Skeleton) -> bool {
        match (self, other) {
            (Skeleton::Fixed(a), Skeleton::Fixed(b)) => a.is_same(b),
            (Skeleton::Leaf(a), Skeleton::Leaf(b)) => a == b,
            (Skeleton::Node(a, parts), Skeleton::Node(b, others)) => a == b && parts == others,
            _ => false,
        }
    }
}

impl Skeleton {
    /// Takes out, into `leaves`, the numbers and arrays that `takes` chooses.
    pub fn of(value: &Value, leaves: &mut Vec<Value>, takes: &mut impl FnMut(&Value) -> bool) -> Skeleton {
        match (value, Leaf::of(value)) {
            (Value::Tree(tree), _) if value.census().leaves > 0 => Skeleton::Node(
                tree.shell.clone(),
                tree.parts.iter().map(|part| Skeleton::of(part, leaves, takes)).collect(),
            ),
            (_, Some(leaf)) if takes(value) => {
                leaves.push(value.clone());
                Skeleton::Leaf(leaf)
            }
            _ => Skeleton::Fixed(value.clone()),
        }
    }

    pub fn of_arrays(value: &Value, leaves: &mut Vec<Value>) -> Skeleton {
        match value.census().arrays {
            0 => Skeleton::Fixed(value.clone()),
            _ => Skeleton::of_traced(value, leaves),
        }
    }

    /// Takes out all but the numbers that are known.
    pub fn of_traced(value: &Value, leaves: &mut Vec<Value>) -> Skeleton {
        Skeleton::of(value, leaves, &mut |leaf| leaf.scalar().is_none())
    }

    /// Takes out every number and array in records and tuples, and none that a function holds.
    pub fn of_data(value: &Value, leaves: &mut Vec<Value>) -> Skeleton {
        match value {
            Value::Tree(tree) if tree.shell.is_data() => Skeleton::Node(
                tree.shell.clone(),
                tree.parts.iter().map(|part| Skeleton::of_data(part, leaves)).collect(),
            ),
            Value::Tree(_) => Skeleton::Fixed(value.clone()),
            _ => Skeleton::of(value, leaves, &mut |_| true),
        }
    }

    /// Whether `value` has exactly this skeleton. Its leaves are added to `leaves`.
    pub fn matches(&self, value: &Value, leaves: &mut Vec<Value>) -> bool {
        let is_leaf = match (self, value) {
            (Skeleton::Fixed(fixed), _) => return fixed.is_same(value),
            (Skeleton::Node(shell, parts), Value::Tree(tree)) => {
                let alike = *shell == tree.shell && parts.len() == tree.parts.len();
                return alike && parts.iter().zip(tree.parts.iter()).all(|(part, value)| part.matches(value, leaves));
            }
            (Skeleton::Leaf(Leaf::Array(ty)), Value::Array(array)) => ty == array.ty(),
            (Skeleton::Leaf(Leaf::Number(kind)), _) => value.number_kind() == Some(*kind),
            _ => false,
        };
        leaves.push(value.clone());
        is_leaf
    }

    pub fn build(&self, leaf: &mut impl FnMut(&Leaf) -> Result<Value>) -> Result<Value> {
        match self {
            Skeleton::Fixed(value) => Ok(value.clone()),
            Skeleton::Leaf(ty) => leaf(ty),
            Skeleton::Node(shell, parts) => {
                Value::tree(shell.clone(), parts.iter().map(|part| part.build(leaf)).collect::<Result<_>>()?)?
                    .spelled_out()
            }
        }
    }

    pub fn fill(&self, leaves: &mut impl Iterator<Item = Value>) -> Result<Value> {
        self.build(&mut |_| Ok(leaves.next().expect("a value for each leaf")))
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        match self {
            Skeleton::Fixed(_) => Vec::new(),
            Skeleton::Leaf(leaf) => vec![leaf.clone()],
            Skeleton::Node(_, parts) => parts.iter().flat_map(Skeleton::leaves).collect(),
        }
    }

    /// As a signature writes it: types, and the values that are fixed.
    pub fn describe(&self) -> String {
        let parts = |shell: &Shell, parts: &[Skeleton]| {
            let field = |(index, part): (usize, &Skeleton)| match shell {
                Shell::Record(keys) => format!("{}: {}", key_text(&keys[index]), part.describe()),
                _ => part.describe(),
            };
            let text = listed(parts.iter().enumerate().map(field));
            let noun = if let Shell::Tuple = shell { "items" } else { "fields" };
            if text.len() > 80 && parts.len() > 1 { format!("{} {noun}", parts.len()) } else { text }
        };
        match self {
            Skeleton::Leaf(leaf) => leaf.describe(),
            Skeleton::Fixed(Value::Unset) => "undefined".into(),
            Skeleton::Fixed(value) => value.brief(),
            Skeleton::Node(shell @ Shell::Tuple, items) => {
                format!("({}{})", parts(shell, items), if items.len() == 1 { "," } else { "" })
            }
            Skeleton::Node(shell @ Shell::Record(_), items) => format!("{{{}}}", parts(shell, items)),
            Skeleton::Node(Shell::TextColumn, items) => format!("text[{}]", items.len()),
            Skeleton::Node(..) => "function".into(),
        }
    }
}
