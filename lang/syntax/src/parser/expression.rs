use super::{Parsed, Parser};
use crate::ast::{Argument, BinaryOp, Block, Expr, ExprKind, If, Statement, StatementKind, Subscript, UnaryOp};
use crate::lexer::too_large;
use crate::{Span, SyntaxError, TokenKind};
use rustc_hash::FxHashSet;
use std::rc::Rc;

const COMPARISON: u8 = 2;

fn precedence(op: BinaryOp) -> u8 {
    use BinaryOp::*;
    match op {
        BitOr => 0,
        BitAnd => 1,
        Eq | Ne | Lt | Le | Gt | Ge => COMPARISON,
        Shl | Shr => 3,
        Add | Sub => 4,
        Mul | Div | FloorDiv | Mod | MatMul => 5,
        Pow => 6,
    }
}

impl Parser<'_> {
    fn node(&self, start: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    /// An expression, or several with commas between them, which make a tuple.
    pub(super) fn expression_list(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let first = self.expression()?;
        if !self.sees(",") {
            return Ok(first);
        }
        let mut items = vec![first];
        while self.eat(",") && !self.sees("=") {
            items.push(self.expression()?);
        }
        Ok(self.node(start, ExprKind::Tuple(items)))
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        if self.sees_lambda() {
            let start = self.span();
            let function = self.nested(Self::lambda)?;
            return Ok(self.node(start, ExprKind::Function(function)));
        }
        self.logical("or", ExprKind::Or, |parser| parser.logical("and", ExprKind::And, Self::negation))
    }

    fn logical(
        &mut self,
        word: &str,
        kind: fn(Vec<Expr>) -> ExprKind,
        operand: fn(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Expr> {
        let start = self.span();
        let first = operand(self)?;
        if !self.sees(word) {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat_and_continue(word) {
            operands.push(operand(self)?);
        }
        Ok(self.node(start, kind(operands)))
    }

    fn negation(&mut self) -> Parsed<Expr> {
        let start = self.span();
        if !self.eat("not") {
            return self.binary(0);
        }
        let operand = self.nested(Self::negation)?;
        Ok(self.node(start, ExprKind::Unary(UnaryOp::Not, Box::new(operand))))
    }

    fn binary(&mut self, loosest: u8) -> Parsed<Expr> {
        let start = self.span();
        let mut first = self.unary()?;
        let mut rest: Vec<(BinaryOp, Expr)> = Vec::new();
        let mut has_compared = false;
        loop {
            let is_not_in = self.sees("not") && *self.second() == TokenKind::Keyword("in");
            let (op, level) = match *self.peek() {
                TokenKind::Operator(op) => (Some(op), precedence(op)),
                _ if is_not_in || self.sees("in") => (None, COMPARISON),
                _ => break,
            };
            if level < loosest {
                break;
            }
            if level == COMPARISON && std::mem::replace(&mut has_compared, true) {
                return Err(SyntaxError::new(self.span(), "comparisons do not chain")
                    .hint("write `a < b and b < c`, or `a < b & b < c` for arrays"));
            }
            if self.source.text[self.span().start as usize..].starts_with("<- ") {
                return Err(arrow_assignment(self.span()));
            }
            match op {
                Some(op) => {
                    self.advance_and_continue();
                    rest.push((op, self.binary(level + 1)?));
                }
                None => first = self.membership(self.chain(start, first, std::mem::take(&mut rest)))?,
            }
        }
        Ok(self.chain(start, first, rest))
    }

    fn chain(&self, start: Span, first: Expr, rest: Vec<(BinaryOp, Expr)>) -> Expr {
        if rest.is_empty() { first } else { self.node(start, ExprKind::Binary(Box::new(first), rest)) }
    }

    /// From the `in` or `not in` on.
    fn membership(&mut self, item: Expr) -> Parsed<Expr> {
        let (start, is_negated) = (item.span, self.eat("not"));
        self.advance_and_continue();
        let container = self.binary(COMPARISON + 1)?;
        let test = self.node(start, ExprKind::In(Box::new(item), Box::new(container)));
        Ok(if is_negated { self.node(start, ExprKind::Unary(UnaryOp::Not, Box::new(test))) } else { test })
    }

    /// An expression between brackets, which may be spread.
    fn item(&mut self) -> Parsed<Expr> {
        let start = self.span();
        if *self.peek() != TokenKind::Operator(BinaryOp::Mul) {
            return self.expression();
        }
        self.advance();
        let items = self.expression()?;
        Ok(self.node(start, ExprKind::Spread(Box::new(items))))
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let op = match self.peek() {
            TokenKind::Operator(BinaryOp::Sub) => UnaryOp::Neg,
            TokenKind::Mark("~") => UnaryOp::Invert,
            _ => return self.power(),
        };
        self.advance();
        let least = TokenKind::Int(i64::MIN.unsigned_abs());
        if op == UnaryOp::Neg && *self.peek() == least && *self.second() != TokenKind::Operator(BinaryOp::Pow) {
            self.advance();
            return Ok(self.node(start, ExprKind::Int(i64::MIN)));
        }
        let operand = self.nested(Self::unary)?;
        let kind = match (op, &operand.kind) {
            (UnaryOp::Neg, ExprKind::Int(value)) if *value != i64::MIN => ExprKind::Int(-value),
            (UnaryOp::Neg, ExprKind::Float(value)) => ExprKind::Float(-value),
            _ => ExprKind::Unary(op, Box::new(operand)),
        };
        Ok(self.node(start, kind))
    }

    fn power(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let base = self.postfix()?;
        if *self.peek() != TokenKind::Operator(BinaryOp::Pow) {
            return Ok(base);
        }
        self.advance_and_continue();
        let exponent = self.nested(Self::unary)?;
        Ok(self.node(start, ExprKind::Binary(Box::new(base), vec![(BinaryOp::Pow, exponent)])))
    }

    pub(super) fn postfix(&mut self) -> Parsed<Expr> {
        let (start, depth) = (self.span(), self.depth);
        let mut expr = self.primary()?;
        while self.sees("(") || self.sees("[") || self.sees(".") {
            let base = Box::new(expr);
            if !matches!(base.kind, ExprKind::Name(_)) {
                self.deepen()?;
            }
            let kind = if self.sees("(") {
                ExprKind::Call(base, self.arguments()?)
            } else if self.sees("[") {
                ExprKind::Index(base, self.subscripts()?)
            } else {
                self.advance();
                let name = self.name("a field's name")?;
                match self.sees("(") {
                    true => ExprKind::Method(base, name, self.arguments()?),
                    false => ExprKind::Field(base, name.symbol),
                }
            };
            expr = self.node(start, kind);
        }
        self.depth = depth;
        Ok(expr)
    }

    fn arguments(&mut self) -> Parsed<Vec<Argument>> {
        let mut named = FxHashSet::default();
        let argument = |parser: &mut Self| {
            let span = parser.span();
            let has_name = parser.ahead().nth(1) == Some(&TokenKind::Mark("=")) && !parser.sees("(");
            let name = if has_name { Some(parser.name("an argument's name")?.symbol) } else { None };
            match name {
                Some(name) if !named.insert(name) => {
                    return Err(SyntaxError::new(span, format!("the argument `{name}` is given twice")));
                }
                Some(_) => parser.advance(),
                None if !named.is_empty() => {
                    return Err(SyntaxError::new(span, "an argument with no name cannot follow a named one"));
                }
                None => {}
            }
            Ok(Argument { name, value: if has_name { parser.expression() } else { parser.item() }? })
        };
        Ok(self.list(")", argument)?.0)
    }

    fn subscripts(&mut self) -> Parsed<Vec<Subscript>> {
        let start = self.span();
        let (subscripts, _) = self.list("]", Self::subscript)?;
        if subscripts.is_empty() {
            return Err(SyntaxError::new(self.since(start), "this index is empty").hint("`x[:]` is all of `x`"));
        }
        Ok(subscripts)
    }

    fn subscript(&mut self) -> Parsed<Subscript> {
        if self.eat("...") {
            return Ok(Subscript::Ellipsis);
        }
        let start = if self.sees(":") { None } else { Some(self.expression()?) };
        if !self.sees(":")
            && let Some(index) = start
        {
            return Ok(Subscript::At(index));
        }
        let mut bound = || {
            let given = self.eat(":") && !self.sees(":") && !self.sees(",") && !self.sees("]");
            given.then(|| self.expression()).transpose()
        };
        Ok(Subscript::Slice([start, bound()?, bound()?]))
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let literal = match self.peek().clone() {
            TokenKind::Int(value) => ExprKind::Int(value.try_into().map_err(|_| too_large(start))?),
            TokenKind::Float(value) => ExprKind::Float(value),
            TokenKind::Imaginary(value) => ExprKind::Imaginary(value),
            TokenKind::Str(text) => ExprKind::Str(text),
            TokenKind::Keyword(word @ ("true" | "false")) => ExprKind::Bool(word == "true"),
            TokenKind::Keyword("none") => ExprKind::None,
            _ => {
                let kind = self.compound()?;
                return Ok(self.node(start, kind));
            }
        };
        self.advance();
        Ok(self.node(start, literal))
    }

    fn compound(&mut self) -> Parsed<ExprKind> {
        let hint = match self.peek() {
            TokenKind::Name(name) if name.as_str() == "lambda" && matches!(self.second(), TokenKind::Name(_)) => {
                let error = SyntaxError::new(self.span(), "anvl has no `lambda`");
                return Err(error.hint("write `x => x * x`, or `(a, b) => a + b`"));
            }
            TokenKind::Name(_) => return Ok(ExprKind::Name(self.name("a name")?)),
            TokenKind::Mark("(") => {
                let (mut items, comma) = self.list(")", Self::item)?;
                let is_lone = !comma && matches!(&items[..], [item] if !matches!(item.kind, ExprKind::Spread(_)));
                return Ok(if is_lone { items.remove(0).kind } else { ExprKind::Tuple(items) });
            }
            TokenKind::Mark("[") => return Ok(ExprKind::Array(self.list("]", Self::item)?.0)),
            TokenKind::TemplateStart => return self.template(),
            TokenKind::Mark("{") if self.sees_record() => return self.record(),
            TokenKind::Mark("{") => return Ok(ExprKind::Block(self.block()?)),
            TokenKind::Keyword("if") => return Ok(self.conditional()?.kind),
            TokenKind::Keyword("fn") => "a function with no name is written `x => x * x`",
            TokenKind::Keyword("not") => "put the `not` and its operand in parentheses",
            TokenKind::Keyword("else") => "in the terminal, keep `else` on the line of the `}` before it",
            TokenKind::Operator(BinaryOp::Div | BinaryOp::FloorDiv) => "a comment starts with `#`",
            TokenKind::Operator(BinaryOp::Mul) if !self.source.text[self.span().end as usize..].starts_with(' ') => {
                "`*t` spreads only between brackets: `(*t, 1)`, `f(*t)`"
            }
            TokenKind::Operator(_) | TokenKind::Mark(".") => {
                "to go on on the next line, end the line with the operator, or use parentheses"
            }
            TokenKind::Command(_) | TokenKind::Mark(":") => "a command starts a line, outside all brackets",
            _ => return Err(self.expected("a value")),
        };
        Err(self.expected("a value").hint(hint))
    }

    fn sees_record(&self) -> bool {
        let mut inside = self.ahead().skip(1);
        match inside.next() {
            Some(TokenKind::Mark("}")) => true,
            Some(TokenKind::Name(_) | TokenKind::Str(_)) => inside.next() == Some(&TokenKind::Mark(":")),
            _ => false,
        }
    }

    fn record(&mut self) -> Parsed<ExprKind> {
        let mut seen = FxHashSet::default();
        let field = |parser: &mut Self| {
            let key: Rc<str> = match parser.peek() {
                TokenKind::Name(name) => name.as_str().into(),
                TokenKind::Str(text) => text.clone(),
                _ => return Err(parser.expected("a field's name")),
            };
            if !seen.insert(key.clone()) {
                return Err(SyntaxError::new(parser.span(), format!("the field `{key}` is given twice")));
            }
            parser.advance();
            if !parser.eat(":") {
                return Err(parser.expected("`:`"));
            }
            Ok((key, parser.expression()?))
        };
        Ok(ExprKind::Record(self.list("}", field)?.0))
    }

    pub(super) fn conditional(&mut self) -> Parsed<Expr> {
        let start = self.span();
        self.advance();
        let condition = self.nested(Self::expression)?;
        let then = self.block()?;
        let mut otherwise = None;
        if self.ahead().next() == Some(&TokenKind::Keyword("else")) {
            self.skip_newlines();
            self.advance_and_continue();
            otherwise = Some(if self.sees("if") {
                let next = self.nested(Self::conditional)?;
                let statements = vec![Statement { span: next.span, kind: StatementKind::Expr(next) }];
                Block { statements, silenced: false }
            } else {
                self.block()?
            });
        }
        Ok(self.node(start, ExprKind::If(Box::new(If { condition, then, otherwise }))))
    }
}

pub(super) fn arrow_assignment(less_than: Span) -> SyntaxError {
    SyntaxError::new(Span { end: less_than.end + 1, ..less_than }, "`<-` does not assign")
        .hint("write `=`; a comparison with a negative number is written `x < -1`")
}
