//! Making arrays of numbers, literals and tuples. What is known on the host is uploaded, and needs no graph.

use super::Tracer;
use crate::fault::{bail, ensure_allocatable};
use crate::stop::Result;
use crate::value::{Array, Placement, Shell, State, Value, Wire, ensure_fit, ensure_rank};
use anvl_dtype::{DType, HostArray, Type};
use anvl_runtime::Device;
use std::slice::from_ref;

/// Stacking more arrays than this on the host is quicker than compiling a program with as many parameters.
const MANY_ITEMS: usize = 32;

impl Tracer {
    /// An unplaced array with no elements behind it, to trace a function on.
    pub fn stand_in(&self, ty: Type) -> Value {
        let nowhere = Wire { frame: u32::MAX, var: anvl_ir::Builder::new().input(ty.clone()).var };
        self.with_placement(Array::new(ty, State::Traced(nowhere)), &Placement::Unplaced)
    }

    /// An array of `dtype` from anything that `Operation::term` takes.
    pub fn make_array(&mut self, value: &Value, dtype: DType, asked: &Placement) -> Result<Value> {
        if !self.is_tracing() {
            let known = value
                .as_tuple()
                .map_or_else(|| self.host_array(value, dtype), |items| self.stack_on_host(items, dtype))?;
            if let Some(array) = known {
                let placement = self.placement_of(from_ref(value), asked)?;
                return Ok(self.uploaded(array, &placement)?);
            }
        }
        self.operate_at(from_ref(value), asked, |op| op.term(value, dtype).and_then(|term| op.array(term)))
    }

    /// `array(value, dtype, device)`, which reaches into records.
    pub fn converted(&mut self, value: &Value, dtype: Option<DType>, asked: &Placement) -> Result<Value> {
        match value {
            Value::Unset => bail!(Type, "a dtype converts one argument, as in `f32(x)`"),
            _ if value.keys().is_some() => value.map_data(&mut |leaf| self.converted(leaf, dtype, asked)),
            _ if dtype.is_none() && value.holds_only_text() => Ok(Value::text_column(value.parts().to_vec())?),
            _ if let (Some(device), 1..) = (asked.device(), value.census().arrays) => {
                let moved = self.moved_to(value, device)?;
                self.converted(&moved, dtype, &Placement::Unplaced)
            }
            Value::Array(array) if dtype.is_none_or(|dtype| dtype == array.ty().dtype) => self.settle(value.clone()),
            _ => {
                let dtype = dtype.map_or_else(|| self.array_dtype(from_ref(value)), Ok)?;
                self.make_array(value, dtype, asked)
            }
        }
    }

    /// Every array and literal in `value`, placed on `device`.
    pub fn moved_to(&mut self, value: &Value, device: &Device) -> Result<Value> {
        let value = self.settle(value.clone())?;
        if self.is_tracing() {
            // A trace cannot copy, so both devices must be its own.
            self.work_on(device)?;
            if let Placement::On(own) = self.placement_of(from_ref(&value), &Placement::Unplaced)? {
                self.work_on(&own)?;
            }
            return Ok(value);
        }
        self.flush()?;
        value.map_data(&mut |leaf| match leaf {
            Value::Array(array) if let Some(buffer) = array.buffer() => {
                Ok(self.executor.on_device(buffer, device)?.into())
            }
            _ => Ok(leaf.clone()),
        })
    }

    /// Gives the literals in `value` their default dtypes.
    #[inline]
    pub fn settle(&mut self, value: Value) -> Result<Value> {
        match &value {
            Value::Tree(tree) if value.census().literals > 0 => match &tree.shell {
                Shell::Literal(ty) => self.make_array(&value, self.defaults.of(ty.dtype.kind()), &Placement::Unplaced),
                _ => value.map_parts(|part| self.settle(part.clone())),
            },
            Value::Array(array) => {
                array.settle_dtype();
                Ok(value)
            }
            _ => Ok(value),
        }
    }

    /// The stack of `items`, if they are known numbers, or many computed arrays, and all of one shape.
    pub fn stack_on_host(&self, items: &[Value], dtype: DType) -> Result<Option<HostArray>> {
        const SMALL_BYTES: usize = 1 << 28;
        if let Some(vector) = self.vector_of(items, dtype)? {
            return Ok(Some(vector));
        }
        let mut rows = Vec::new();
        for item in items {
            self.executor.poll()?;
            let row = match item {
                Value::Array(array)
                    if items.len() > MANY_ITEMS && array.ty().bytes().saturating_mul(items.len()) < SMALL_BYTES =>
                {
                    let keeps_its_parts = dtype.is_complex() || !array.ty().dtype.is_complex();
                    array.buffer().filter(|_| keeps_its_parts).map(|buffer| buffer.to_host()).transpose()?
                }
                _ if let Some(inner) = item.as_tuple() => self.stack_on_host(inner, dtype)?,
                _ => self.host_array(item, dtype)?,
            };
            match row
                .filter(|row: &HostArray| rows.first().is_none_or(|first: &HostArray| first.ty.shape == row.ty.shape))
            {
                Some(row) => rows.push(row),
                None => return Ok(None),
            }
        }
        let shape = [&[rows.len()][..], rows.first().map_or(&[], |row| &row.ty.shape)].concat();
        ensure_rank(shape.len())?;
        Ok(Some(HostArray::from_scalars(Type::new(dtype, &shape), rows.iter().flat_map(HostArray::scalars))))
    }

    /// The same for known numbers alone, which may be millions, as from `range`.
    fn vector_of(&self, items: &[Value], dtype: DType) -> Result<Option<HostArray>> {
        if items.first().and_then(Value::scalar).is_none() {
            return Ok(None);
        }
        let ty = Type::new(dtype, &[items.len()]);
        ensure_allocatable(ty.bytes())?;
        let mut vector = HostArray::zeroed(ty);
        for (slot, item) in vector.bytes.chunks_exact_mut(dtype.size()).zip(items) {
            self.executor.poll()?;
            let Some(number) = item.scalar() else { return Ok(None) };
            ensure_fit(number, dtype)?;
            number.write(slot, dtype);
        }
        Ok(Some(vector))
    }

    /// A number, a literal or a tuple of them on the host, if all are known.
    pub fn host_array(&self, value: &Value, dtype: DType) -> Result<Option<HostArray>> {
        let numbers = if value.is_literal() { value.parts() } else { std::slice::from_ref(value) };
        let (Some(ty), Some(scalars)) = (value.ty(), numbers.iter().map(Value::scalar).collect::<Option<Vec<_>>>())
        else {
            return Ok(None);
        };
        scalars.iter().try_for_each(|&scalar| ensure_fit(scalar, dtype))?;
        Ok(Some(HostArray::from_scalars(ty.with_dtype(dtype), scalars)))
    }
}
