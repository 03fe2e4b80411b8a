//! The syntax tree. Chains of operators are flat, so that its depth is bounded by the nesting limit.

use crate::{Source, Span, Symbol};
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    Mod,
    Pow,
    MatMul,
    BitAnd,
    BitOr,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinaryOp {
    /// Longer spellings first, as the lexer needs them.
    pub const SPELLINGS: [(&str, BinaryOp); 18] = [
        ("**", BinaryOp::Pow),
        ("//", BinaryOp::FloorDiv),
        ("<<", BinaryOp::Shl),
        (">>", BinaryOp::Shr),
        ("==", BinaryOp::Eq),
        ("!=", BinaryOp::Ne),
        ("<=", BinaryOp::Le),
        (">=", BinaryOp::Ge),
        ("+", BinaryOp::Add),
        ("-", BinaryOp::Sub),
        ("*", BinaryOp::Mul),
        ("/", BinaryOp::Div),
        ("%", BinaryOp::Mod),
        ("@", BinaryOp::MatMul),
        ("&", BinaryOp::BitAnd),
        ("|", BinaryOp::BitOr),
        ("<", BinaryOp::Lt),
        (">", BinaryOp::Gt),
    ];

    pub fn spelling(self) -> &'static str {
        Self::SPELLINGS.iter().find(|(_, op)| *op == self).map_or("", |(text, _)| text)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    Invert,
    Not,
}

/// Where a name's value lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Global,
    Local(usize),
    Capture(usize),
    /// A local function's own name, inside its body.
    Itself,
}

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub place: Place,
    /// The global variable that it names if it is no local one: in a module, `model.w` for `w`.
    pub global: Symbol,
    pub span: Span,
}

impl Name {
    /// A global name in the code of `module`, or of the session.
    pub fn global(symbol: Symbol, module: Option<Symbol>, span: Span) -> Name {
        Name { symbol, place: Place::Global, global: module.map_or(symbol, |module| module.member(symbol)), span }
    }
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// `2j`.
    Imaginary(f64),
    Str(Rc<str>),
    /// `f"…"`.
    Template(Vec<Piece>),
    Name(Name),
    /// `*t`, which stands only among the items of an array, a tuple or a call.
    Spread(Box<Expr>),
    Array(Vec<Expr>),
    Tuple(Vec<Expr>),
    Record(Vec<(Rc<str>, Expr)>),
    Unary(UnaryOp, Box<Expr>),
    /// Applied from left to right.
    Binary(Box<Expr>, Vec<(BinaryOp, Expr)>),
    /// An item and a container. `not in` is a `Not` around it.
    In(Box<Expr>, Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Call(Box<Expr>, Vec<Argument>),
    Method(Box<Expr>, Name, Vec<Argument>),
    Field(Box<Expr>, Symbol),
    Index(Box<Expr>, Vec<Subscript>),
    Function(Rc<Function>),
    If(Box<If>),
    Block(Block),
}

/// Text or a field of a template. The format is a template too.
#[derive(Debug)]
pub struct Piece {
    pub value: Expr,
    pub format: Option<Expr>,
}

#[derive(Debug)]
pub struct Argument {
    pub name: Option<Symbol>,
    pub value: Expr,
}

#[derive(Debug)]
pub enum Subscript {
    At(Expr),
    /// Start, stop and step.
    Slice([Option<Expr>; 3]),
    Ellipsis,
}

#[derive(Debug)]
pub struct If {
    pub condition: Expr,
    pub then: Block,
    pub otherwise: Option<Block>,
}

#[derive(Debug, Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    /// A `;` follows the last statement, which hides a cell's value.
    pub silenced: bool,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Expr(Expr),
    Assign(Pattern, Expr),
    Update(Target, BinaryOp, Expr),
    Define(Name, Rc<Function>),
    Delete(Vec<Name>),
    Loop(Box<Loop>),
    Break,
    Continue,
    Return(Option<Expr>),
    Command(Command),
    /// It stands only at the top level, outside all braces.
    Import(Vec<Import>),
}

#[derive(Debug)]
pub struct Import {
    pub from: Origin,
    /// That of the module's name or path.
    pub span: Span,
    /// Each variable to assign, after the member that it gets. With no member it gets the module.
    pub bindings: Vec<(Option<Name>, Name)>,
}

#[derive(Debug)]
pub enum Origin {
    Standard(Symbol),
    File(Rc<str>),
}

#[derive(Debug)]
pub struct Loop {
    pub header: LoopHeader,
    pub body: Block,
    /// The header alone, for messages.
    pub span: Span,
    /// The local slots that a turn may assign.
    pub assigned: Vec<usize>,
}

#[derive(Debug)]
pub enum LoopHeader {
    For(Pattern, Expr),
    While(Expr),
}

#[derive(Debug)]
pub enum Pattern {
    Target(Target),
    Tuple(Vec<Pattern>, Span),
}

/// A name, or a part of its value: `p.w[0]`.
#[derive(Debug)]
pub struct Target {
    pub name: Name,
    pub path: Vec<Step>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Step {
    Field(Symbol),
    Index(Vec<Subscript>),
}

#[derive(Debug)]
pub struct Command {
    pub name: Symbol,
    pub text: String,
    pub expr: Option<Expr>,
    pub rust_code: Option<Span>,
}

#[derive(Debug)]
pub struct Function {
    /// `None` for `=>`.
    pub name: Option<Symbol>,
    pub jit: bool,
    /// They take the first local slots.
    pub params: Vec<Param>,
    pub result: Option<Annotation>,
    pub body: Expr,
    pub locals: Vec<Symbol>,
    /// What to copy from the enclosing function when the closure is made.
    pub captures: Vec<Name>,
    pub source: Arc<Source>,
    /// The header alone, for messages.
    pub span: Span,
    /// With the body.
    pub whole: Span,
}

#[derive(Debug)]
pub struct Param {
    pub name: Symbol,
    pub is_static: bool,
    pub donated: bool,
    pub annotation: Option<Annotation>,
    pub default: Option<Expr>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Annotation {
    /// `float`, `int`, `bool` or a dtype.
    pub base: Symbol,
    pub dims: Option<Vec<Dim>>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Dim {
    Fixed(usize),
    Named(Name),
}

impl Expr {
    pub fn is_spread(&self) -> bool {
        matches!(self.kind, ExprKind::Spread(_))
    }

    /// Whether it is a variable, or a field or an item of one.
    pub fn is_path(&self) -> bool {
        match &self.kind {
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => base.is_path(),
            kind => matches!(kind, ExprKind::Name(_)),
        }
    }
}
