//! Running executables, and moving data to devices.

use crate::control::Control;
use crate::pjrt_api::RawBuffer;
use crate::plugins::Progress;
use crate::{Block, Buffer, Device, Error, Executable, Module, Output, Result, Runtime};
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

pub enum Outcome {
    Array(Buffer),
    Number(Scalar),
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
    pub fn upload(&self, array: HostArray, device: &Device) -> Result<Buffer> {
        const QUICKER_TO_COPY: usize = 1 << 12;
        if device.is_cpu() && array.bytes.len() <= QUICKER_TO_COPY {
            let mut block = Block::with_leftovers(array.bytes.len())?;
            block.copy_from_slice(&array.bytes);
            return Ok(self.buffer_of(block, array.ty, device));
        }
        let ty = array.ty.clone();
        Ok(Buffer::new(RawBuffer::adopt(device.client(), device.raw(), array)?, ty, device, &self.ledger))
    }

    /// `block` holds an array of `ty`, and `device` is a CPU.
    pub fn buffer_of(&self, block: Block, ty: Type, device: &Device) -> Buffer {
        Buffer::of_block(block, ty, device, &self.ledger)
    }

    /// Through the host, which also works between two plugins.
    pub fn copy(&self, buffer: &Buffer, device: &Device) -> Result<Buffer> {
        self.upload(buffer.to_host()?, device)
    }

    /// Most numbers are the same from call to call, and making a buffer costs a third of a dispatch.
    fn scalar(&mut self, dtype: DType, bits: u64, device: &Device) -> Result<Arc<RawBuffer>> {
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

    pub fn run(&mut self, run: Run) -> Result<SmallVec<[Outcome; 4]>> {
        let Run { executable, module, arguments, finishes_once, on_report } = run;
        let device = &executable.device;
        executable.runs.set(executable.runs() + 1);
        executable.last_used.set(self.tick());
        let mut inputs = SmallVec::<[Arc<RawBuffer>; 8]>::new();
        let mut kept = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            if matches!(argument, Argument::Donated(buffer) if !buffer.is_unique()) {
                kept.push(index as i64);
            }
            inputs.push(match argument {
                Argument::Array(buffer) | Argument::Donated(buffer) => buffer.raw()?,
                Argument::Number(dtype, bits) => self.scalar(*dtype, *bits, device)?,
            });
        }
        if module.takes_token {
            self.control.set_islands(&module.islands);
            inputs.push(self.scalar(DType::U64, self.control.token, device)?);
        }
        self.interrupt.tolerate(finishes_once.into());
        let results = if self.abandoned.is_any_running() || module.needs_supervision {
            let raw = executable.raw.clone();
            self.supervised(move || raw.execute(inputs.iter().map(|input| &**input), &kept), on_report)
        } else {
            executable.raw.execute(inputs.iter().map(|input| &**input), &kept)
        };
        let stopped = results.is_err() && self.interrupt.is_urgent();
        self.interrupt.tolerate(0);
        if stopped {
            // Abandoned code finds its token gone, and stops at its next poll.
            self.control = Control::new(self.interrupt.clone(), self.odometer().clone());
            self.odometer().stop();
            return Err(Error::Interrupted);
        }
        // Consumed buffers leave the ledger before their memory enters it again.
        let _still_held: SmallVec<[Argument; 8]> =
            arguments.into_iter().filter(|argument| !matches!(argument, Argument::Donated(_))).collect();
        // The types are the executable's own, so that no read depends on `module` being the one that was loaded.
        let typed = results?.into_iter().zip(executable.raw.output_types());
        let outcome = |((raw, ty), output): ((RawBuffer, &Type), &Output)| match output {
            Output::Array(complex) if complex.dtype.is_complex() && complex.packed() == *ty => {
                Ok(Outcome::Array(Buffer::new(raw, complex.clone(), device, &self.ledger)))
            }
            Output::Array(_) => Ok(Outcome::Array(Buffer::new(raw, ty.clone(), device, &self.ledger))),
            Output::Number(dtype) if Type::scalar(*dtype).packed() != *ty => {
                Err(Error::Xla(format!("an output of {ty} is not a number")))
            }
            Output::Number(dtype) => {
                let mut bytes = [0; 16];
                raw.read_whole(&mut bytes[..dtype.size()])?;
                Ok(Outcome::Number(Scalar::read(&bytes, *dtype)))
            }
        };
        typed.zip(&module.outputs).map(outcome).collect()
    }
}
