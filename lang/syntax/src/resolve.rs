//! Gives every name its place. A name assigned anywhere in a function is local throughout, so each
//! function is walked twice: first to declare its locals, then to resolve what it reads.

use crate::ast::*;
use crate::{Span, Symbol, SyntaxError};
use rustc_hash::FxHashMap;
use std::rc::Rc;

type Resolved = Result<(), SyntaxError>;

pub(crate) fn resolve_cell(cell: &mut Block) -> Resolved {
    let mut resolver = Resolver::default();
    let mut statements =
        cell.statements.iter_mut().filter(|statement| !matches!(statement.kind, StatementKind::Import(_)));
    statements.try_for_each(|statement| resolver.statement(statement))
}

#[derive(Default)]
struct Scope {
    own_name: Option<Symbol>,
    places: FxHashMap<Symbol, Place>,
    locals: Vec<Symbol>,
    captures: Vec<Name>,
    /// Every assignment so far, in order, from which loops take theirs.
    assignments: Vec<usize>,
}

#[derive(Default)]
struct Resolver {
    scopes: Vec<Scope>,
    declaring: bool,
    in_loop: bool,
}

impl Resolver {
    fn declare(&mut self, symbol: Symbol) -> Place {
        let Some(scope) = self.scopes.last_mut() else { return Place::Global };
        let place = *scope.places.entry(symbol).or_insert_with(|| {
            scope.locals.push(symbol);
            Place::Local(scope.locals.len() - 1)
        });
        if let Place::Local(slot) = place {
            scope.assignments.push(slot);
        }
        place
    }

    fn write(&mut self, name: &mut Name) {
        name.place = self.declare(name.symbol);
    }

    fn read(&mut self, name: &mut Name) {
        if !self.declaring {
            name.place = place_in(&mut self.scopes, *name);
        }
    }

    fn function(&mut self, function: &mut Rc<Function>) -> Resolved {
        if self.declaring {
            return Ok(());
        }
        let function = Rc::get_mut(function).expect("the parser shares no function");
        let own_name = function.name.filter(|_| !self.scopes.is_empty());
        self.scopes.push(Scope { own_name, ..Scope::default() });
        let in_loop = std::mem::take(&mut self.in_loop);
        for param in &function.params {
            self.declare(param.name);
        }
        for declaring in [true, false] {
            self.declaring = declaring;
            let annotations = function.params.iter_mut().map(|param| &mut param.annotation);
            for annotation in annotations.chain([&mut function.result]).flatten() {
                for dim in annotation.dims.iter_mut().flatten() {
                    if let Dim::Named(name) = dim {
                        self.write(name);
                    }
                }
            }
            self.each(function.params.iter_mut().filter_map(|param| param.default.as_mut()))?;
            self.expr(&mut function.body)?;
        }
        self.in_loop = in_loop;
        let scope = self.scopes.pop().unwrap_or_default();
        (function.locals, function.captures) = (scope.locals, scope.captures);
        Ok(())
    }

    fn block(&mut self, block: &mut Block) -> Resolved {
        block.statements.iter_mut().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &mut Statement) -> Resolved {
        let misplaced = |span: Span, what: &str| Err(SyntaxError::new(span, what));
        match &mut statement.kind {
            StatementKind::Expr(expr) => self.expr(expr),
            StatementKind::Assign(pattern, value) => self.expr(value).and_then(|()| self.pattern(pattern)),
            StatementKind::Update(target, _, value) => self.expr(value).and_then(|()| self.target(target)),
            StatementKind::Define(name, function) => {
                self.write(name);
                self.function(function)
            }
            StatementKind::Delete(names) => {
                names.iter_mut().for_each(|name| self.write(name));
                Ok(())
            }
            StatementKind::Loop(repetition) => self.repetition(repetition),
            StatementKind::Break if !self.in_loop => misplaced(statement.span, "`break` needs a loop"),
            StatementKind::Continue if !self.in_loop => misplaced(statement.span, "`continue` needs a loop"),
            StatementKind::Break | StatementKind::Continue => Ok(()),
            StatementKind::Return(_) if self.scopes.is_empty() => {
                misplaced(statement.span, "`return` needs a function")
            }
            StatementKind::Return(value) => self.each(value),
            StatementKind::Import(_) => {
                misplaced(statement.span, "an import stands at the top level, outside all braces")
            }
            StatementKind::Command(command) => self.each(&mut command.expr),
        }
    }

    fn repetition(&mut self, repetition: &mut Loop) -> Resolved {
        let before = self.scopes.last().map_or(0, |scope| scope.assignments.len());
        let in_loop = self.in_loop;
        match &mut repetition.header {
            LoopHeader::For(pattern, items) => self.expr(items).and_then(|()| self.pattern(pattern))?,
            LoopHeader::While(condition) => {
                self.in_loop = true;
                self.expr(condition)?;
            }
        }
        self.in_loop = true;
        self.block(&mut repetition.body)?;
        self.in_loop = in_loop;
        repetition.assigned = self.scopes.last().map_or(Vec::new(), |scope| scope.assignments[before..].to_vec());
        repetition.assigned.sort_unstable();
        repetition.assigned.dedup();
        Ok(())
    }

    fn pattern(&mut self, pattern: &mut Pattern) -> Resolved {
        match pattern {
            Pattern::Target(target) => self.target(target),
            Pattern::Tuple(parts, _) => parts.iter_mut().try_for_each(|part| self.pattern(part)),
        }
    }

    fn target(&mut self, target: &mut Target) -> Resolved {
        self.write(&mut target.name);
        target.path.iter_mut().try_for_each(|step| match step {
            Step::Field(_) => Ok(()),
            Step::Index(subscripts) => self.subscripts(subscripts),
        })
    }

    fn subscripts(&mut self, subscripts: &mut [Subscript]) -> Resolved {
        subscripts.iter_mut().try_for_each(|subscript| match subscript {
            Subscript::At(index) => self.expr(index),
            Subscript::Slice(bounds) => self.each(bounds.iter_mut().flatten()),
            Subscript::Ellipsis => Ok(()),
        })
    }

    fn each<'a>(&mut self, exprs: impl IntoIterator<Item = &'a mut Expr>) -> Resolved {
        exprs.into_iter().try_for_each(|expr| self.expr(expr))
    }

    fn call(&mut self, first: &mut Expr, arguments: &mut [Argument]) -> Resolved {
        self.expr(first)?;
        self.each(arguments.iter_mut().map(|argument| &mut argument.value))
    }

    fn expr(&mut self, expr: &mut Expr) -> Resolved {
        match &mut expr.kind {
            ExprKind::None
            | ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::Imaginary(_)
            | ExprKind::Str(_) => Ok(()),
            ExprKind::Name(name) => {
                self.read(name);
                Ok(())
            }
            ExprKind::Array(items) | ExprKind::Tuple(items) | ExprKind::And(items) | ExprKind::Or(items) => {
                self.each(items)
            }
            ExprKind::Record(fields) => self.each(fields.iter_mut().map(|(_, value)| value)),
            ExprKind::Template(pieces) => {
                self.each(pieces.iter_mut().flat_map(|Piece { value, format }| [value].into_iter().chain(format)))
            }
            ExprKind::Unary(_, operand) | ExprKind::Field(operand, _) | ExprKind::Spread(operand) => self.expr(operand),
            ExprKind::In(item, container) => self.each([&mut **item, container]),
            ExprKind::Binary(first, rest) => {
                self.expr(first)?;
                self.each(rest.iter_mut().map(|(_, operand)| operand))
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments),
            ExprKind::Method(receiver, name, arguments) => {
                self.read(name);
                self.call(receiver, arguments)
            }
            ExprKind::Index(base, subscripts) => self.expr(base).and_then(|()| self.subscripts(subscripts)),
            ExprKind::Function(function) => self.function(function),
            ExprKind::If(conditional) => {
                self.expr(&mut conditional.condition)?;
                self.block(&mut conditional.then)?;
                conditional.otherwise.iter_mut().try_for_each(|block| self.block(block))
            }
            ExprKind::Block(block) => self.block(block),
        }
    }
}

/// The place of `name` in the innermost scope, capturing it through each scope between.
fn place_in(scopes: &mut [Scope], name: Name) -> Place {
    let Some((scope, outer)) = scopes.split_last_mut() else { return Place::Global };
    if let Some(&place) = scope.places.get(&name.symbol) {
        return place;
    }
    let place = if scope.own_name == Some(name.symbol) {
        Place::Itself
    } else {
        match place_in(outer, name) {
            Place::Global => Place::Global,
            place => {
                scope.captures.push(Name { place, ..name });
                Place::Capture(scope.captures.len() - 1)
            }
        }
    };
    scope.places.insert(name.symbol, place);
    place
}
