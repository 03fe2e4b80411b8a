//! What ranks say to each other. Arrays and executables follow a message as its payload.

use crate::Error;
use crate::hlo::Collective;
use anvl_dtype::{DType, Type};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Rank 0 numbers its orders, and the arrays and executables that it leaves with the others, from one count.
pub(crate) type Serial = u64;

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// `Hello` and `Goodbye` keep their encoding in every version, so that two versions can tell that they differ.
    Hello(Result<Identity, String>),
    /// With the status that all end with, since a launcher may report that of any one.
    Goodbye(u8),
    /// The sender is alive.
    Beat,
    Order(Serial, Order),
    /// An array or an executable. It gets no reply.
    Forget(Serial),
    /// This order and all before it are no longer wanted.
    Cancel(Serial),
    Reply(Serial, Result<(), Error>),
    /// From running code: its site, and the types of the arrays in the payload. The code waits until it is heard.
    Report(Serial, usize, Vec<PlainType>),
    Heard(Serial),
    /// A share of the run's collective of this number.
    Share(Serial, usize),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Identity {
    pub host: String,
    pub default_cap: usize,
    /// What all ranks must have in common, by name.
    pub marks: Vec<(String, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Order {
    /// Fails unless the rank could allocate so many bytes.
    FindRoom(usize),
    Put(Serial, PlainType),
    Get(Serial, Range<usize>),
    Load(Serial, Vec<Collective>),
    Run(Run),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Run {
    pub executable: Serial,
    pub ranks: Vec<usize>,
    /// How many of them may be on one machine.
    pub sharers: usize,
    pub inputs: Vec<Input>,
    pub takes_token: bool,
    /// The inputs that must not be consumed.
    pub kept: Vec<i64>,
    /// What each is to be known as. Those with no serial come back in the reply.
    pub outputs: Vec<Option<Serial>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Input {
    Array(Serial),
    Number(PlainType, u64),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PlainType(u8, Vec<usize>);

impl From<&Type> for PlainType {
    fn from(ty: &Type) -> PlainType {
        PlainType(ty.dtype as u8, ty.shape.to_vec())
    }
}

impl PlainType {
    pub fn ty(&self) -> Type {
        Type::new(DType::ALL[usize::from(self.0)], &self.1)
    }
}
