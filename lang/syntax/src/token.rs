use crate::ast::BinaryOp;
use crate::{Span, Symbol};
use std::rc::Rc;

pub const KEYWORDS: [&str; 16] = [
    "fn", "if", "else", "for", "in", "while", "break", "continue", "return", "del", "and", "or", "not", "true",
    "false", "none",
];

#[derive(Clone, Debug, PartialEq)]
pub enum TokenKind {
    Int(u64),
    Float(f64),
    Imaginary(f64),
    Str(Rc<str>),
    /// The `f"` and the `"` around the pieces of a template.
    TemplateStart,
    TemplateEnd,
    Name(Symbol),
    Keyword(&'static str),
    Operator(BinaryOp),
    /// `+=` and its kin.
    Update(BinaryOp),
    /// Brackets and the other punctuation.
    Mark(&'static str),
    /// `:name` at the start of a line.
    Command(Symbol),
    /// The rest of a command's line, where that is not an expression.
    CommandText,
    RustCode {
        closed: bool,
    },
    Comment,
    Newline,
    End,
}

impl TokenKind {
    /// +1 for an opening bracket, -1 for a closing one.
    pub fn bracket_step(&self) -> isize {
        match self {
            TokenKind::Mark("(" | "[" | "{") => 1,
            TokenKind::Mark(")" | "]" | "}") => -1,
            _ => 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}
