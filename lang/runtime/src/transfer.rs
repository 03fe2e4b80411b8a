//! Moving data to devices.

use crate::parts::Parts;
use crate::pjrt_api::RawBuffer;
use crate::{Block, Buffer, Device, Result, Runtime};
use anvl_dtype::{HostArray, Type};

impl Runtime {
    /// Each device of a set gets all of it.
    pub fn upload(&self, array: HostArray, device: &Device) -> Result<Buffer> {
        const QUICKER_TO_COPY: usize = 1 << 12;
        if !device.is_local() {
            return self.scatter(&array.ty, &array.bytes, device, None);
        }
        if device.is_cpu() && array.bytes.len() <= QUICKER_TO_COPY {
            let mut block = Block::with_leftovers(array.bytes.len())?;
            block.copy_from_slice(&array.bytes);
            return Ok(self.buffer_of(block, array.ty, device));
        }
        let ty = array.ty.clone();
        Ok(Buffer::new(RawBuffer::adopt(device.client(), device.raw(), array)?, ty, device, &self.ledger))
    }

    /// For an array that is about to be split. The local `device` counts it only from [`crate::Ledger::count_passing`] on.
    pub fn upload_in_passing(&self, array: HostArray, device: &Device) -> Result<Buffer> {
        let ty = array.ty.clone();
        Ok(Buffer::passing(RawBuffer::adopt(device.client(), device.raw(), array)?, ty, device, &self.ledger))
    }

    /// `block` holds an array of `ty`, and `device` is a local CPU.
    pub fn buffer_of(&self, block: Block, ty: Type, device: &Device) -> Buffer {
        Buffer::of_block(block, ty, device, &self.ledger)
    }

    /// Through the host, which also works between two plugins. A set splits it along `axis`.
    pub fn copy(&self, buffer: &Buffer, device: &Device, axis: Option<usize>) -> Result<Buffer> {
        let to_host = || buffer.to_host_unless(|| self.interrupt.is_urgent());
        match (device.is_local(), buffer.device().is_local_cpu()) {
            (true, _) => self.upload(to_host()?, device),
            (false, true) => self.scatter(buffer.ty(), buffer.bytes()?, device, axis),
            (false, false) => self.scatter(buffer.ty(), &to_host()?.bytes, device, axis),
        }
    }

    fn scatter(&self, ty: &Type, whole: &[u8], device: &Device, axis: Option<usize>) -> Result<Buffer> {
        let parts = Parts::scatter((ty, whole), (device, axis), &self.interrupt)?;
        Ok(Buffer::of_parts(parts, ty.clone(), (device, axis), &self.ledger))
    }
}
