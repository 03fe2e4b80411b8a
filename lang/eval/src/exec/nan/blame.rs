//! For each element of an array that is not finite, the operation and the element that it comes from.

use crate::fault::Result;
use crate::position::Place;
use anvl_dtype::{DType, HostArray, Scalar, Type};
use anvl_ir::ops::Op;
use anvl_ir::transform::Mode;
use anvl_runtime::Buffer;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// Where several reach one element, the last here is blamed: `-inf` is often a mask, and NaN is never meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Class {
    Below = 1,
    Above,
    Nan,
}

impl Class {
    pub fn of(number: f64) -> Option<Class> {
        let infinite = if number < 0.0 { Class::Below } else { Class::Above };
        (!number.is_finite()).then_some(if number.is_nan() { Class::Nan } else { infinite })
    }
}

/// One run of an operation that made a value that is not finite, or was the first to read it.
pub(crate) struct Cause {
    /// It grows with time.
    pub serial: u64,
    pub place: Option<Place>,
    pub derivative: Option<Mode>,
    /// `None` on the host.
    pub op: Option<Op>,
    /// Empty if it only read the `result`.
    pub operands: Vec<HostArray>,
    pub result: HostArray,
}

/// And an element of its result.
pub(super) type Culprit = (Rc<Cause>, usize);

/// A key is zero, or from its high bits down: a class, a cause and an element. The last two are inverted, so that the
/// greatest key is that of the worst class and the earliest cause.
pub(super) struct Blame {
    pub keys: HostArray,
    /// Those that the keys name. So a cause is freed once it reaches nothing.
    causes: Vec<Rc<Cause>>,
}

const ELEMENT_BITS: u32 = 32;
const CLASS_SHIFT: u32 = 62;
const ORIGIN: u64 = (1 << CLASS_SHIFT) - 1;

fn origin(cause: &Cause, element: usize) -> u64 {
    !(cause.serial << ELEMENT_BITS | element.min(u32::MAX as usize) as u64) & ORIGIN
}

fn serial_in(key: u64) -> u64 {
    (!key & ORIGIN) >> ELEMENT_BITS
}

pub(super) fn worst_part(number: Scalar) -> f64 {
    let [re, im] = number.parts();
    if Class::of(im) > Class::of(re) { im } else { re }
}

pub(super) fn first_bad(array: &HostArray) -> Option<f64> {
    match array.ty.dtype {
        DType::F32 => array.as_slice::<f32>().iter().find(|x| !x.is_finite()).map(|&x| x.into()),
        DType::F64 => array.as_slice::<f64>().iter().copied().find(|x| !x.is_finite()),
        _ => array.scalars().map(worst_part).find(|x| !x.is_finite()),
    }
}

pub(super) fn unless_finite(buffer: &Buffer) -> Result<Option<HostArray>> {
    let array = buffer.ty().dtype.is_inexact().then(|| buffer.to_host()).transpose()?;
    Ok(array.filter(|array| first_bad(array).is_some()))
}

pub(super) fn no_keys(ty: &Type) -> HostArray {
    HostArray::zeroed(ty.with_dtype(DType::U64))
}

impl Blame {
    /// For the `values`, from the `keys` that reach them. An element that none reaches gets the cause that `own` gives.
    pub fn of(
        values: &HostArray,
        mut keys: HostArray,
        mut causes: Vec<Rc<Cause>>,
        mut own: impl FnMut(Class, usize) -> Option<Culprit>,
    ) -> Option<Blame> {
        for (element, (key, value)) in keys.as_mut_slice::<u64>().iter_mut().zip(values.scalars()).enumerate() {
            let class = Class::of(worst_part(value));
            let origin = match class {
                Some(_) if *key != 0 => Some(*key & ORIGIN),
                Some(class) => own(class, element).map(|(cause, element)| {
                    let origin = origin(&cause, element);
                    if causes.last().is_none_or(|last| last.serial != cause.serial) {
                        causes.push(cause);
                    }
                    origin
                }),
                None => None,
            };
            *key = class.zip(origin).map_or(0, |(class, origin)| (class as u64) << CLASS_SHIFT | origin);
        }
        let mut named: FxHashSet<u64> =
            keys.as_slice().iter().filter(|&&key| key != 0).map(|&key| serial_in(key)).collect();
        causes.retain(|cause| named.remove(&cause.serial));
        (!causes.is_empty()).then_some(Blame { keys, causes })
    }

    pub fn of_numbers(values: &HostArray, numbers: &FxHashMap<Class, Culprit>) -> Option<Blame> {
        Blame::of(values, no_keys(&values.ty), Vec::new(), |class, _| numbers.get(&class).cloned())
    }

    pub fn causes(&self) -> &[Rc<Cause>] {
        &self.causes
    }

    pub fn earliest(&self) -> Option<Culprit> {
        let key = self.keys.as_slice::<u64>().iter().map(|key| key & ORIGIN).max()?;
        let cause = self.causes.iter().find(|cause| cause.serial == serial_in(key))?;
        Some((cause.clone(), !key as u32 as usize))
    }
}
