//! What the host does when compiled code calls it.

use crate::Error;
use crate::control::Control;
use anvl_dtype::{HostArray, Type};
use anvl_native::{Input, Output, sharing_cores};
use anvl_routine::Routine;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// An error ends the whole run.
pub(crate) fn serve(routine: Routine, inputs: &[Input], outputs: &mut [Output]) -> Result<(), String> {
    match routine {
        Routine::Poll | Routine::Progress => note_progress(&*pass_on(inputs, outputs)?.ok_or("interrupted")?, inputs),
        Routine::Vote => {
            let ([token, ..], [ballot]) = (inputs, outputs) else { return Err("a vote takes a token".into()) };
            let control = Control::find(token.bytes).filter(|control| !control.votes_to_stop());
            ballot.bytes.copy_from_slice(&i32::from(control.is_none()).to_le_bytes());
            if let Some(control) = control {
                note_progress(&control, inputs);
            }
        }
        Routine::Report { site } => {
            let copy = |input: &Input| HostArray { ty: Type::new(input.dtype, input.shape), bytes: input.bytes.into() };
            if let Some(control) = pass_on(inputs, outputs)? {
                control.report(site, inputs[1..].iter().map(copy).collect());
            }
        }
        Routine::Reserve => {}
        Routine::Island { number } => {
            let (token, inputs) = inputs.split_first().ok_or("an island takes a token")?;
            let island = Control::find(token.bytes).and_then(|control| control.island(number)).ok_or("interrupted")?;
            island.run(inputs, outputs).map_err(|error| match error {
                Error::OutOfMemory(cause) => format!("Out of memory: {cause}"),
                other => other.to_string(),
            })?
        }
        Routine::Kernel(kernel) => anvl_native::run(kernel, inputs, outputs)?,
        Routine::Guarded(kernel) => {
            let (token, inputs) = inputs.split_first().ok_or("a guarded kernel takes a token")?;
            let control = Control::find(token.bytes);
            let sharers = control.as_ref().map_or(1, |control| control.sharers.load(Relaxed));
            let ran =
                sharing_cores(sharers, || catch_unwind(AssertUnwindSafe(|| anvl_native::run(kernel, inputs, outputs))));
            if let Err(cause) = ran.unwrap_or_else(|_| Err("a native kernel panicked".into())) {
                outputs.iter_mut().for_each(|output| output.bytes.fill(0));
                if let Some(control) = control {
                    control.note_failure(Error::of_run(cause));
                }
            }
        }
        Routine::Exchange { number } => crate::ranks::exchange(number, inputs, outputs)?,
    }
    Ok(())
}

/// The control that the first operand is the token of, unless it wants the code to stop.
fn pass_on(inputs: &[Input], outputs: &mut [Output]) -> Result<Option<Arc<Control>>, &'static str> {
    let ([token, ..], [passed_on]) = (inputs, outputs) else { return Err("a poll takes a token and gives it back") };
    // The next call takes the token from this one, which keeps them in order.
    passed_on.bytes.copy_from_slice(token.bytes);
    Ok(Control::find(token.bytes).filter(|control| !control.should_stop()))
}

/// If the token comes with two counts.
fn note_progress(control: &Control, inputs: &[Input]) {
    if let [_, done, total] = inputs
        && let (Ok(done), Ok(total)) = (done.bytes.try_into(), total.bytes.try_into())
    {
        control.note_progress(u64::from_le_bytes(done), u64::from_le_bytes(total));
    }
}
