//! What every rank does, the first one too: it holds parts and executables, and carries out orders one at a time.

use super::exchange::{Party, RUNNING};
use super::message::{Input, Message, Order, PlainType, Run, Serial};
use super::post::{Letter, Post};
use crate::control::{Control, lock};
use crate::error::ensure_room;
use crate::hlo::Collective;
use crate::pjrt_api::{Client, RawBuffer, RawExecutable};
use crate::{Error, Interrupt, Odometer, Result, system};
use anvl_dtype::{DType, HostArray, Type};
use rustc_hash::FxHashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

pub(super) struct Worker {
    post: &'static Post,
    client: &'static Client,
    odometer: Arc<Odometer>,
    arrays: FxHashMap<Serial, RawBuffer>,
    executables: FxHashMap<Serial, (RawExecutable, Arc<[Collective]>)>,
}

fn unknown() -> Error {
    Error::Device("it does not have an array or an executable that it was asked for".into())
}

impl Worker {
    pub fn new(post: &'static Post, client: &'static Client, odometer: Arc<Odometer>) -> Worker {
        Worker { post, client, odometer, arrays: FxHashMap::default(), executables: FxHashMap::default() }
    }

    pub fn serve(mut self) -> ! {
        loop {
            let letter = self.next_letter();
            match &letter.message {
                Message::Order(serial, order) => {
                    self.post
                        .desk()
                        .discard(|stale| matches!(stale, Message::Share(old, _) | Message::Heard(old) if old < serial));
                    let done = catch_unwind(AssertUnwindSafe(|| self.obey(*serial, order, letter.payload())));
                    match done.unwrap_or_else(|_| Err(Error::Xla("a worker panicked".into()))) {
                        Ok(answer) => self.post.send(0, &Message::Reply(*serial, Ok(())), &[&answer]),
                        Err(error) => self.post.send(0, &Message::Reply(*serial, Err(error)), &[]),
                    }
                }
                Message::Forget(serial) => {
                    self.arrays.remove(serial);
                    self.executables.remove(serial);
                }
                _ => {}
            }
        }
    }

    /// Freed memory goes back to the system if none comes for a while.
    fn next_letter(&self) -> Letter {
        const IDLE: Duration = Duration::from_secs(2);
        let is_for_us = |letter: &Letter| matches!(letter.message, Message::Order(..) | Message::Forget(_));
        let started = Instant::now();
        let prompt = self.post.letter_unless(is_for_us, |_| started.elapsed() > IDLE);
        prompt.unwrap_or_else(|| {
            system::release_free_memory();
            self.post.wait(|desk| desk.take(is_for_us))
        })
    }

    fn buffer(&self, ty: &Type, bytes: &[u8]) -> Result<RawBuffer> {
        RawBuffer::copy_of(self.client, &self.client.devices[0], ty, bytes)
    }

    /// Gives the reply's payload.
    fn obey(&mut self, serial: Serial, order: &Order, payload: &[u8]) -> Result<Vec<u8>> {
        let mut answer = Vec::new();
        match order {
            Order::FindRoom(bytes) => ensure_room(*bytes)?,
            Order::Put(name, ty) => {
                self.arrays.insert(*name, self.buffer(&ty.ty(), payload)?);
            }
            Order::Get(name, range) => {
                answer.resize(range.len(), 0);
                self.arrays.get(name).ok_or_else(unknown)?.read(range.start, &mut answer)?;
            }
            Order::Load(name, collectives) => {
                self.executables
                    .insert(*name, (RawExecutable::deserialize(self.client, payload)?, collectives[..].into()));
            }
            Order::Run(run) => {
                for (result, name, ty) in self.run(serial, run)? {
                    if let Some(name) = name {
                        self.arrays.insert(name, result);
                    } else {
                        let start = answer.len();
                        answer.resize(start + ty.bytes(), 0);
                        result.read(0, &mut answer[start..])?;
                    }
                }
            }
        }
        Ok(answer)
    }

    fn run(&self, order: Serial, run: &Run) -> Result<Vec<(RawBuffer, Option<Serial>, Type)>> {
        let (post, interrupt) = (self.post, Interrupt::default());
        let (executable, collectives) = self.executables.get(&run.executable).ok_or_else(unknown)?;
        let control = Control::new(interrupt.clone(), self.odometer.clone());
        control.sharers.store(run.sharers, Relaxed);
        control.set_reporter(Box::new(move |site, arrays| report(post, order, site, &arrays)));
        let token = run.takes_token.then(|| Input::Number((&Type::scalar(DType::U64)).into(), control.token));
        let inputs = || run.inputs.iter().chain(&token);
        let number = |input: &Input| match input {
            Input::Number(ty, bits) => self.buffer(&ty.ty(), &bits.to_le_bytes()[..ty.ty().bytes()]).map(Some),
            Input::Array(_) => Ok(None),
        };
        let numbers = inputs().map(number).collect::<Result<Vec<_>>>()?;
        let arguments = inputs().zip(&numbers).map(|(input, number)| match input {
            Input::Array(name) => self.arrays.get(name),
            Input::Number(..) => number.as_ref(),
        });
        let arguments = arguments.collect::<Option<Vec<_>>>().ok_or_else(unknown)?;

        let mut desk = post.desk();
        if desk.is_cancelled(order) {
            return Err(Error::Interrupted);
        }
        desk.running = Some((order, interrupt));
        drop(desk);
        *lock(&RUNNING) =
            Some(Arc::new(Party { post, order, ranks: run.ranks.clone(), collectives: collectives.clone() }));
        let results = executable.execute(1, arguments.into_iter(), &run.kept);
        let named = control.take_failure().and(results)?.into_iter().zip(&run.outputs).zip(executable.output_types());
        Ok(named.map(|((result, name), ty)| (result, *name, ty.clone())).collect())
    }
}

fn report(post: &Post, order: Serial, site: usize, arrays: &[HostArray]) {
    let types = arrays.iter().map(|array| PlainType::from(&array.ty)).collect();
    post.send(
        0,
        &Message::Report(order, site, types),
        &arrays.iter().map(|array| &array.bytes[..]).collect::<Vec<_>>(),
    );
    let is_answer = |letter: &Letter| matches!(letter.message, Message::Heard(own) if own == order);
    post.letter_unless(is_answer, |desk| desk.is_cancelled(order));
}
