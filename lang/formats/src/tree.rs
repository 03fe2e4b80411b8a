use crate::error::{Error, Result, quoted};
use anvl_dtype::{DType, HostArray};
use std::collections::HashSet;

pub(crate) const MAX_DEPTH: usize = 256;

/// A value that a file can hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree<A = HostArray> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Complex(f64, f64),
    Str(String),
    DType(DType),
    Array(A),
    /// A text column.
    Texts(Vec<String>),
    Tuple(Vec<Tree<A>>),
    Record(Vec<(String, Tree<A>)>),
}

impl Tree {
    /// Refuses what could be written but not read back.
    pub(crate) fn check_savable(&self) -> Result<()> {
        self.check_at(0)
    }

    fn check_at(&self, depth: usize) -> Result<()> {
        match self {
            Tree::Tuple(_) | Tree::Record(_) if depth == MAX_DEPTH => {
                Err(Error::Value(format!("the value is nested more than {MAX_DEPTH} deep")))
            }
            Tree::Tuple(items) => items.iter().try_for_each(|item| item.check_at(depth + 1)),
            Tree::Record(fields) => match repeated_key(fields) {
                Some(key) => Err(Error::Value(format!("a record has the field {} twice", quoted(key)))),
                None => fields.iter().try_for_each(|(_, value)| value.check_at(depth + 1)),
            },
            _ => Ok(()),
        }
    }

    pub(crate) fn describe(&self) -> String {
        match self {
            Tree::None => "none".into(),
            Tree::Bool(_) | Tree::Int(_) | Tree::Float(_) => "a number".into(),
            Tree::Complex(..) => "a complex number".into(),
            Tree::Str(_) => "a string".into(),
            Tree::DType(_) => "a dtype".into(),
            Tree::Array(array) => array.ty.to_string(),
            Tree::Texts(_) => "a text column".into(),
            Tree::Tuple(_) => "a tuple".into(),
            Tree::Record(_) => "a record".into(),
        }
    }
}

pub(crate) fn repeated_key<T>(fields: &[(String, T)]) -> Option<&str> {
    let mut seen = HashSet::new();
    fields.iter().map(|(key, _)| key.as_str()).find(|key| !seen.insert(*key))
}
