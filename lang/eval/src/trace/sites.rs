//! Checks and prints that act when the graph runs.

use super::{Operation, Tracer};
use crate::exec::{Site, Sites};
use crate::fault::Fault;
use crate::stop::Result;
use crate::value::{Placement, Skeleton, Value};
use crate::{Diagnostic, Kind};
use anvl_dtype::{DType, Scalar, Type};
use anvl_ir::Term;
use anvl_ir::ops::{Check, Report};

impl Tracer {
    pub fn check_site(&mut self, mut error: Box<Diagnostic>, describe: impl Fn(i64) -> String + 'static) -> Check {
        self.position.locate_here(&mut error);
        // The calls outside a jitted function differ each time, and are added when the check fails.
        let outside = self.calls_outside_jit();
        error.calls.truncate(error.calls.len().saturating_sub(outside));
        Check(self.assembly.sites.add(Site::Check(error, Box::new(describe))))
    }

    /// The `result` of work on known numbers, which `:nan` is told of if it is not finite.
    #[inline]
    pub fn noted(&mut self, result: Value, operands: &[Scalar]) -> Value {
        if let Value::Float(number) = result
            && !number.is_finite()
            && self.executor.is_searching()
        {
            self.executor.note_number(number, operands, self.position.place());
        }
        result
    }

    pub fn sites(&mut self) -> &mut Sites {
        &mut self.assembly.sites
    }

    /// For the loop that the position is at.
    pub fn loop_site(&mut self, first_turn: usize) -> usize {
        self.assembly.sites.add_loop((self.position.location(self.position.span()), first_turn))
    }

    /// Raises `error` at run time unless the bool `holds`.
    pub fn raise_unless(&mut self, holds: &Value, error: Box<Diagnostic>) -> Result<()> {
        let message = error.message.clone();
        let check = self.check_site(error, move |_| message.clone());
        self.operate(std::slice::from_ref(holds), |op| {
            let holds = op.term(holds, DType::Bool)?;
            op.g.push(check, &[holds, op.g.full(&holds.ty().with_dtype(DType::I64), 0)]);
            Ok(())
        })
    }

    /// Sends `text` to the host at run time: to be printed, or as the message for when `unless` is false.
    pub fn report(&mut self, text: &Value, unless: Option<&Value>) -> Result<()> {
        if unless.is_none() && self.assembly.sites.first_print.is_none() {
            let mut cause = Fault::unsupported("`print` in compiled code works only on the CPU").into_diagnostic();
            self.position.locate_here(&mut cause);
            self.assembly.sites.first_print = Some(Box::new(cause));
        }
        self.send(text, unless, if unless.is_some() { Site::Message } else { Site::Print })
    }

    /// Gives the `warning`, with `text` as its message, at run time unless the bool `holds`.
    pub fn warn_at_run_time(&mut self, holds: &Value, text: &Value, mut warning: Diagnostic) -> Result<()> {
        self.position.locate_here(&mut warning);
        self.send(text, Some(holds), |skeleton| Site::Warning(Box::new(warning), skeleton))
    }

    fn send(&mut self, text: &Value, unless: Option<&Value>, site: impl FnOnce(Skeleton) -> Site) -> Result<()> {
        let mut leaves = Vec::new();
        let site = site(Skeleton::of_traced(text, &mut leaves));
        // Meeting the values may run the pending graph, which takes its sites with it.
        self.meet(&leaves.iter().chain(unless).cloned().collect::<Vec<_>>(), &Placement::Unplaced)?;
        let report = Report(self.assembly.sites.add(site));
        let vars = self.vars_of(&leaves)?;
        self.operate(&[], |op| {
            let speaks = match unless {
                Some(holds) => !op.term(holds, DType::Bool)?.reduce_all(anvl_ir::ops::Fold::Min),
                None => op.g.full(&Type::scalar(DType::Bool), true),
            };
            op.g.push(report, &[speaks].into_iter().chain(vars.iter().map(|&var| op.g.term(var))).collect::<Vec<_>>());
            Ok(())
        })
    }
}

impl<'g> Operation<'_, 'g> {
    /// Fails at run time unless all of `holds` is true. `describe` gets the integer `culprit` at the first failure.
    pub fn check(
        &mut self,
        holds: Term<'g>,
        culprit: Term<'g>,
        kind: Kind,
        describe: impl Fn(i64) -> String + 'static,
    ) {
        let check = self.tracer.check_site(Diagnostic::new(kind, String::new()), describe);
        self.g.push(check, &Term::aligned([holds, culprit.convert(DType::I64)]));
    }
}
