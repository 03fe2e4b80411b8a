//! Running executables.

use crate::control::Control;
use crate::parts::Parts;
use crate::pjrt_api::RawBuffer;
use crate::plugins::Progress;
use crate::{Buffer, Device, Error, Executable, Module, Output, Result, Runtime};
use anvl_dtype::{DType, HostArray, Scalar, Type};
use smallvec::SmallVec;
use std::sync::Arc;
use std::time::{Duration, Instant};

#[derive(Clone)]
pub enum Argument {
    Array(Buffer),
    /// For a parameter that the module aliases to a result: consumed if nothing else holds it, else copied.
    Donated(Buffer),
    /// A scalar's dtype and bits.
    Number(DType, u64),
}

impl Argument {
    pub fn array(buffer: Buffer, is_donated: bool) -> Argument {
        if is_donated { Argument::Donated(buffer) } else { Argument::Array(buffer) }
    }

    /// Its size on each device, if a result can take over its buffer.
    pub fn reused_bytes(&self) -> Option<usize> {
        if let Argument::Donated(buffer) = self { buffer.is_unique().then(|| buffer.share()) } else { None }
    }

    pub fn buffer(&self) -> Option<&Buffer> {
        if let Argument::Array(buffer) | Argument::Donated(buffer) = self { Some(buffer) } else { None }
    }
}

pub enum Outcome {
    Array(Buffer),
    Number(Scalar),
}

pub(crate) enum Made {
    Whole(RawBuffer),
    Parts(Parts),
    Number(Scalar),
}

fn number(dtype: DType, read: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Outcome> {
    let mut bytes = [0; 16];
    read(&mut bytes[..dtype.size()])?;
    Ok(Outcome::Number(Scalar::read(&bytes, dtype)))
}

pub struct Run<'a> {
    pub executable: &'a Executable,
    pub module: &'a Module,
    pub arguments: SmallVec<[Argument; 8]>,
    /// A first interrupt lets it finish.
    pub finishes_once: bool,
    /// Takes each `report` of the running code: its site and its operands.
    pub on_report: &'a mut dyn FnMut(usize, Vec<HostArray>),
}

impl Runtime {
    /// Most numbers are the same from call to call, and making a buffer costs a third of a dispatch.
    pub(crate) fn scalar(&mut self, dtype: DType, bits: u64, device: &Device) -> Result<Arc<RawBuffer>> {
        const KEPT_SCALARS: usize = 512;
        let key = (dtype, bits, device.clone());
        if let Some(known) = self.scalars.get(&key) {
            return Ok(known.clone());
        }
        if self.scalars.len() >= KEPT_SCALARS {
            self.scalars.clear();
        }
        let bytes = &bits.to_le_bytes()[..dtype.size()];
        let made = Arc::new(RawBuffer::copy_of(device.client(), device.raw(), &Type::scalar(dtype), bytes)?);
        self.scalars.insert(key, made.clone());
        Ok(made)
    }

    /// Runs `work` where an interrupt can abandon it, and says so if it is held up by an earlier run that was abandoned.
    fn supervised<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
        on_report: &mut dyn FnMut(usize, Vec<HostArray>),
    ) -> Result<T> {
        const NOTICEABLE: Duration = Duration::from_millis(100);
        let (running, started) = (Arc::new(()), Instant::now());
        let worker = Arc::downgrade(&running);
        let work = move || {
            let _running = running;
            work()
        };
        let mut on_wait = || {
            if started.elapsed() > NOTICEABLE
                && let Some(notice) = self.abandoned.take_notice()
            {
                (self.progress)(Progress::Said(notice));
            }
        };
        let outcome = self.control.supervise(work, on_report, &mut on_wait);
        if matches!(outcome, Err(Error::Interrupted)) {
            self.abandoned.add(worker, self.ledger.cell());
        }
        outcome
    }

    pub fn run(&mut self, mut run: Run) -> Result<SmallVec<[Outcome; 4]>> {
        let (executable, device) = (run.executable, &run.executable.device);
        executable.runs.set(executable.runs() + 1);
        executable.last_used.set(self.tick());
        let is_kept = |argument: &Argument| matches!(argument, Argument::Donated(buffer) if !buffer.is_unique());
        let kept =
            (0..).zip(&run.arguments).filter(|(_, argument)| is_kept(argument)).map(|(index, _)| index).collect();
        if run.module.takes_token {
            self.control.set_islands(&run.module.islands);
            run.arguments.push(Argument::Number(DType::U64, self.control.token));
        }
        self.interrupt.tolerate(run.finishes_once.into());
        let made = if device.is_local() { self.run_whole(&mut run, kept) } else { self.run_in_parts(&mut run, kept) };
        let stopped = made.is_err() && self.interrupt.is_urgent();
        self.interrupt.tolerate(0);
        if stopped {
            // Abandoned code finds its token gone, and stops at its next poll.
            self.control = Control::new(self.interrupt.clone(), self.odometer().clone());
            self.odometer().stop();
            return Err(Error::Interrupted);
        }
        // Consumed buffers leave the ledger before their memory enters it again.
        run.arguments.retain(|argument| !matches!(argument, Argument::Donated(_)));
        // The types are the executable's own, so that no read depends on `module` being the one that was loaded.
        let typed = made?.into_iter().zip(executable.raw.output_types());
        let outcome = |((made, ty), output): ((Made, &Type), &Output)| match (made, output) {
            (Made::Whole(raw), Output::Array(complex, _)) if complex.dtype.is_complex() && complex.packed() == *ty => {
                Ok(Outcome::Array(Buffer::new(raw, complex.clone(), device, &self.ledger)))
            }
            (Made::Whole(raw), Output::Array(..)) => {
                Ok(Outcome::Array(Buffer::new(raw, ty.clone(), device, &self.ledger)))
            }
            (Made::Parts(parts), Output::Array(ty, axis)) => {
                Ok(Outcome::Array(Buffer::of_parts(parts, ty.clone(), (device, *axis), &self.ledger)))
            }
            (_, Output::Number(dtype)) if Type::scalar(*dtype).packed() != *ty => {
                Err(Error::Xla(format!("an output of {ty} is not a number")))
            }
            (Made::Number(number), _) => Ok(Outcome::Number(number)),
            (Made::Whole(raw), Output::Number(dtype)) => number(*dtype, |bytes| raw.read_whole(bytes)),
            (Made::Parts(parts), Output::Number(dtype)) => number(*dtype, |bytes| parts.read(0, 0, bytes)),
        };
        typed.zip(&run.module.outputs).map(outcome).collect()
    }

    /// On this thread, unless it may have to be abandoned.
    pub(crate) fn launch<T: Send + 'static>(
        &mut self,
        run: &mut Run,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if self.abandoned.is_any_running() || run.module.needs_supervision {
            self.supervised(work, run.on_report)
        } else {
            work()
        }
    }

    fn run_whole(&mut self, run: &mut Run, kept: Vec<i64>) -> Result<SmallVec<[Made; 4]>> {
        let mut inputs = SmallVec::<[Arc<RawBuffer>; 8]>::new();
        for argument in &run.arguments {
            inputs.push(match argument {
                Argument::Array(buffer) | Argument::Donated(buffer) => buffer.raw()?,
                Argument::Number(dtype, bits) => self.scalar(*dtype, *bits, &run.executable.device)?,
            });
        }
        let raw = run.executable.raw.clone();
        let results = self.launch(run, move || raw.execute(1, inputs.iter().map(|input| &**input), &kept))?;
        Ok(results.into_iter().map(Made::Whole).collect())
    }
}
