//! Getting the value of what may not be computed yet: by running the pending graph, or by a demand.

use super::Tracer;
use crate::fault::bail;
use crate::stop::{Result, Stop};
use crate::value::{Text, Value};
use anvl_dtype::{HostArray, Scalar};
use anvl_runtime::Device;

impl Tracer {
    /// Makes sure that `value` is computed. `role` is what it is needed as.
    ///
    /// A trace and an operation both hold variables of the pending graph, so it cannot run under them. They get a demand.
    fn compute(&mut self, value: &Value, role: &str) -> Result<()> {
        if value.is_computed() {
            return Ok(());
        }
        if self.is_tracing() || self.is_operating {
            return Err(Stop::demand(
                self.origins(std::slice::from_ref(value)),
                format!("{role} depends on the data in an array"),
            ));
        }
        Ok(self.flush()?)
    }

    /// The value of a real number, or of a real array of one element.
    pub fn known(&mut self, value: &Value, role: &str) -> Result<Scalar> {
        if value.is_complex() {
            bail!(Type, "{role} must be real, not {}", value.describe());
        }
        if let Some(known) = value.scalar() {
            return Ok(known);
        }
        if value.ty().is_none_or(|ty| ty.count() != 1) {
            bail!(Type, "{role} must be a number, not {}", value.describe());
        }
        if value.is_literal() { self.known(&value.parts()[0], role) } else { Ok(self.fetch(value, role)?.get(0)) }
    }

    pub fn known_int(&mut self, value: &Value, role: &str) -> Result<i64> {
        if let Value::Int(known) = value {
            return Ok(*known);
        }
        value.ensure_integer(role)?;
        Ok(self.known(value, role)?.as_i128().min(i64::MAX.into()) as i64)
    }

    pub fn known_str(&mut self, value: &Value, role: &str) -> Result<Text> {
        if !value.is_text() {
            bail!(Type, "{role} must be a string, not {}", value.describe());
        }
        self.compute(value, role)?;
        Ok(if let Value::Str(text) = value { text.clone() } else { value.clone().spelled_out()?.text(None)?.into() })
    }

    pub fn named_device(&mut self, name: &Value) -> Result<Device> {
        let name = self.known_str(name, "a device")?;
        Ok(self.executor.device(&name)?)
    }

    /// How many elements of a mask are true, if the graph can take the mask where it lies. A jitted function's cannot,
    /// since its executable would hold for one mask only. Nor can a body within a body, whose operands `vmap` may batch.
    pub fn count_true(&mut self, mask: &Value, role: &str) -> Result<Option<usize>> {
        self.compute(mask, role)?;
        let (Value::Array(mask), false) = (mask, self.is_in_jit() || self.frame_depth() > 2) else { return Ok(None) };
        let Some(buffer) = mask.buffer().filter(|buffer| buffer.device().is_local_cpu()) else { return Ok(None) };
        Ok(Some(anvl_direct::count_true(buffer.bytes()?)))
    }

    /// The elements of an array.
    pub fn fetch(&mut self, value: &Value, role: &str) -> Result<HostArray> {
        self.compute(value, role)?;
        match value {
            Value::Array(array) if let Some(buffer) = array.buffer() => Ok(buffer.to_host()?),
            _ if let (Some(ty), true) = (value.ty(), value.is_literal()) => {
                Ok(HostArray::from_scalars(ty, value.parts().iter().filter_map(Value::scalar)))
            }
            _ => bail!(Type, "{role} must be an array, not {}", value.describe()),
        }
    }
}
