//! Running an executable on a set of devices, or on other ranks.

use crate::error::ensure_room;
use crate::executable::check_outputs;
use crate::execute::Made;
use crate::parts::Parts;
use crate::pjrt_api::RawBuffer;
use crate::{Argument, Error, Output, Result, Run, Runtime};
use anvl_dtype::{Scalar, Type};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// If XLA found memory for some devices and not for another, they would wait for that one for ever.
fn ensure_room_for_all(Run { executable, arguments, .. }: &Run) -> Result<()> {
    let reused = arguments.iter().filter_map(Argument::reused_bytes).sum();
    let results = executable.raw.output_types().iter().map(Type::bytes).sum::<usize>().saturating_sub(reused);
    let bytes = (results + executable.scratch_bytes()).saturating_mul(executable.device.members().len());
    if executable.device.is_cpu() { ensure_room(bytes) } else { Ok(()) }
}

impl Runtime {
    pub(crate) fn run_in_parts(&mut self, run: &mut Run, kept: Vec<i64>) -> Result<SmallVec<[Made; 4]>> {
        enum Input {
            Array(Arc<Parts>),
            Number(Vec<Arc<RawBuffer>>),
        }
        let (raw, set) = (run.executable.raw.clone(), &run.executable.device);
        check_outputs(run.module, &raw, set)?;
        if let Some(remote) = &run.executable.on_ranks {
            let (arrays, numbers) = remote.run(run, kept)?;
            let (mut arrays, mut numbers) = (arrays.into_iter(), &numbers[..]);
            let made = |output: &Output| match output {
                Output::Array(..) => arrays.next().map(|array| Made::Parts(Parts::OnRanks(array))),
                Output::Number(dtype) => {
                    numbers.split_off(..dtype.size()).map(|bytes| Made::Number(Scalar::read(bytes, *dtype)))
                }
            };
            return Ok(run.module.outputs.iter().filter_map(made).collect());
        }
        ensure_room_for_all(run)?;
        let mut inputs = Vec::new();
        for argument in &run.arguments {
            inputs.push(match argument {
                Argument::Array(buffer) | Argument::Donated(buffer) => {
                    let parts = buffer.parts().filter(|_| buffer.device() == set);
                    Input::Array(parts.ok_or_else(|| Error::Xla("an argument is on other devices".into()))?.clone())
                }
                Argument::Number(dtype, bits) => Input::Number(
                    set.members().iter().map(|member| self.scalar(*dtype, *bits, member)).collect::<Result<_>>()?,
                ),
            });
        }
        self.control.sharers.store(set.sharers(), Relaxed);
        let (devices, outputs) = (set.members().len(), run.module.outputs.len());
        let results = self.launch(run, move || {
            let of_member = |member: usize| {
                inputs.iter().filter_map(move |input| match input {
                    Input::Array(parts) => parts.here(member),
                    Input::Number(copies) => Some(&*copies[member]),
                })
            };
            raw.execute(devices, (0..devices).flat_map(of_member), &kept)
        });
        let results = self.control.take_failure().and(results)?;
        let mut parts: Vec<Vec<RawBuffer>> = (0..outputs).map(|_| Vec::new()).collect();
        results.into_iter().zip((0..outputs).cycle()).for_each(|(part, output)| parts[output].push(part));
        Ok(parts.into_iter().map(|parts| Made::Parts(Parts::Here(parts))).collect())
    }
}
