//! Putting arrays on a set of devices.

use super::Tracer;
use crate::stop::Result;
use crate::value::{Array, Placement, Value};
use anvl_dtype::HostArray;
use anvl_ir::ops::Shard;
use anvl_runtime::Device;

impl Tracer {
    /// An array on `set`, split along `axis` or whole on each device. The array itself stays where it is.
    pub fn spread(&mut self, array: &Array, set: &Device, axis: Option<usize>) -> Result<Value> {
        let value = Value::Array(array.clone());
        if !set.is_set() {
            return self.moved_to(&value, set);
        }
        if !self.is_tracing() {
            // Work that is yet to be placed is done by the set, so that no device has to hold all of its result.
            if self.placement(array).device().is_some_and(|own| own != set) {
                self.flush()?;
            }
            if let Some(buffer) = array.buffer().filter(|buffer| buffer.device() != set || buffer.axis() == axis) {
                return Ok(self.executor.spread_on(buffer, set, axis)?.into());
            }
        }
        self.operate_at(&[], &Placement::On(set.clone()), |op| {
            let sharded = op.g.apply(Shard(axis), &[op.own_term(&value)?]);
            op.array(sharded)
        })
    }

    /// `x.sharding`.
    pub fn sharding(&mut self, value: &Value) -> Result<Value> {
        let Value::Array(array) = value else { return Ok(Value::None) };
        let Some(set) = self.placement(array).device().filter(|device| device.is_set()).cloned() else {
            return Ok(Value::None);
        };
        if array.buffer().is_none() {
            self.on_host("asking for `sharding`")?;
        }
        let axis = array.buffer().and_then(|buffer| buffer.axis()).map_or(Value::None, Value::from);
        Ok(Value::record([("axis", axis), ("devices", Value::tuple(set.members().iter().map(Device::name))?)])?)
    }

    /// Says whether what is being evaluated is for `shard`, and gives what it said before.
    pub fn set_feeds_shard(&mut self, feeds_shard: bool) -> bool {
        std::mem::replace(&mut self.feeds_shard, feeds_shard)
    }

    /// Whether an array that a file gives for this placement is only on its way to a set of devices.
    pub fn is_passing(&mut self, asked: &Placement) -> bool {
        let has_several = |this: &mut Tracer| {
            this.executor.default_device().is_ok() && this.executor.runtime().loaded_devices().len() > 1
        };
        self.feeds_shard && !asked.is_placed() && has_several(self)
    }

    pub fn loaded(&mut self, array: HostArray, asked: &Placement) -> crate::fault::Result<Value> {
        if !self.is_passing(asked) {
            return self.uploaded(array, asked);
        }
        let buffer = self.executor.upload_in_passing(array)?;
        Ok(self.with_placement(Array::ready(buffer), asked))
    }
}
