//! What the host does when compiled code calls it.

use crate::Error;
use crate::control::Control;
use anvl_dtype::{HostArray, Type};
use anvl_native::{Input, Output};
use anvl_routine::Routine;
use std::sync::Arc;

/// An error ends the whole run.
pub(crate) fn serve(routine: Routine, inputs: &[Input], outputs: &mut [Output]) -> Result<(), String> {
    match routine {
        Routine::Poll => {
            poll(inputs, outputs)?;
        }
        Routine::Progress => {
            let count = |input: &Input| input.bytes.try_into().map(u64::from_le_bytes).ok();
            let (done, total) =
                inputs.get(1).and_then(count).zip(inputs.get(2).and_then(count)).ok_or("progress is two counts")?;
            poll(inputs, outputs)?.note_progress(done, total);
        }
        Routine::Report { site } => {
            let control = poll(inputs, outputs)?;
            let copy = |input: &Input| HostArray { ty: Type::new(input.dtype, input.shape), bytes: input.bytes.into() };
            control.report(site, inputs[1..].iter().map(copy).collect());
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
    }
    Ok(())
}

/// The control that the first operand is the token of, unless it wants the code to stop.
fn poll(inputs: &[Input], outputs: &mut [Output]) -> Result<Arc<Control>, &'static str> {
    let ([token, ..], [passed_on]) = (inputs, outputs) else { return Err("a poll takes a token and gives it back") };
    // The next call takes the token from this one, which keeps them in order.
    passed_on.bytes.copy_from_slice(token.bytes);
    Control::find(token.bytes).filter(|control| !control.should_stop()).ok_or("interrupted")
}
