//! `emit stablehlo`: runs a file's definitions and plain constants, and nothing else.

use super::Session;
use crate::Kind;
use crate::fault::MayBeFault;
use crate::interp::Interp;
use crate::stop::Result;
use crate::value::Value;
use anvl_ir::Target;
use anvl_syntax::Span;
use anvl_syntax::ast::{Block, Expr, ExprKind, LoopHeader, Pattern, Statement, StatementKind};

/// Whether it calls nothing and makes no array, so that it has no effect and needs no device.
fn is_plain(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::None
        | ExprKind::Bool(_)
        | ExprKind::Int(_)
        | ExprKind::Float(_)
        | ExprKind::Imaginary(_)
        | ExprKind::Str(_)
        | ExprKind::Name(_)
        | ExprKind::Function(_) => true,
        ExprKind::Tuple(items) => items.iter().all(is_plain),
        ExprKind::Record(fields) => fields.iter().all(|(_, value)| is_plain(value)),
        ExprKind::Unary(_, operand) | ExprKind::Field(operand, _) => is_plain(operand),
        ExprKind::Binary(first, rest) => is_plain(first) && rest.iter().all(|(_, operand)| is_plain(operand)),
        _ => false,
    }
}

/// Gives the jitted functions.
fn define(session: &mut Session, block: &Block) -> Result<Vec<(Value, Span)>> {
    let mut functions = Vec::new();
    for statement in &block.statements {
        let interp = &mut session.interp;
        match &statement.kind {
            StatementKind::Import(imports) => {
                session.import(imports, |session, block| define(session, block).map(|_| Value::None))?
            }
            StatementKind::Define(name, code) => {
                interp.run_statement(statement, false)?;
                functions.extend(code.jit.then(|| (interp.globals().get(name.global).clone(), code.span)));
            }
            StatementKind::Assign(_, value) if is_plain(value) && interp.run_statement(statement, false).is_ok() => {}
            // A variable that a skipped statement would have changed must not keep an older value.
            _ => forget_assigned(interp, statement),
        }
    }
    Ok(functions)
}

pub(super) fn modules(session: &mut Session, block: &Block) -> Result<Vec<String>> {
    let (functions, interp) = (define(session, block)?, &mut session.interp);
    let module = |(function, span): (Value, Span)| {
        interp.move_to(span);
        interp.exported_module(&function, Target::Portable).map_err(|mut stop| {
            if let Some(error) = stop.diagnostic().filter(|error| error.kind == Kind::Name) {
                error.hint.get_or_insert_with(|| {
                    "`emit` runs only definitions and plain constants: pass this in as a parameter".into()
                });
            }
            interp.locate(stop, span)
        })
    };
    functions.into_iter().map(module).filter_map(Result::transpose).collect()
}

fn forget_pattern(interp: &mut Interp, pattern: &Pattern) {
    match pattern {
        Pattern::Target(target) => interp.unset(&target.name),
        Pattern::Tuple(parts, _) => parts.iter().for_each(|part| forget_pattern(interp, part)),
    }
}

fn forget_assigned(interp: &mut Interp, statement: &Statement) {
    let blocks = match &statement.kind {
        StatementKind::Assign(pattern, _) => return forget_pattern(interp, pattern),
        StatementKind::Update(target, ..) => return interp.unset(&target.name),
        StatementKind::Loop(repetition) => {
            if let LoopHeader::For(pattern, _) = &repetition.header {
                forget_pattern(interp, pattern);
            }
            [Some(&repetition.body), None]
        }
        StatementKind::Expr(Expr { kind: ExprKind::If(conditional), .. }) => {
            [Some(&conditional.then), conditional.otherwise.as_ref()]
        }
        StatementKind::Expr(Expr { kind: ExprKind::Block(block), .. }) => [Some(block), None],
        _ => return,
    };
    blocks
        .into_iter()
        .flatten()
        .flat_map(|block| &block.statements)
        .for_each(|statement| forget_assigned(interp, statement));
}
