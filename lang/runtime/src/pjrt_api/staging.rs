//! Host calls on a device's arrays: the operands are copied out, and the results copied back.

use super::ffi::Place;
use crate::{Block, host_calls};
use anvl_native::{Input, Output};
use anvl_routine::Routine;

/// How bytes pass between a device and the host. A copy comes after the device's earlier work, and is whole on return.
pub(super) trait Link {
    /// # Safety
    /// `from` is memory of the device, as long as `into`.
    unsafe fn fetch(&self, from: *const u8, into: &mut [u8]) -> Result<(), String>;

    /// # Safety
    /// `into` is memory of the device that may be written, as long as `from`.
    unsafe fn store(&self, from: &[u8], into: *mut u8) -> Result<(), String>;
}

/// A CPU that is given a GPU's modules.
pub(super) struct SameMemory;

impl Link for SameMemory {
    unsafe fn fetch(&self, from: *const u8, into: &mut [u8]) -> Result<(), String> {
        // SAFETY: the caller's promise.
        unsafe { from.copy_to_nonoverlapping(into.as_mut_ptr(), into.len()) };
        Ok(())
    }

    unsafe fn store(&self, from: &[u8], into: *mut u8) -> Result<(), String> {
        // SAFETY: the caller's promise.
        unsafe { into.copy_from_nonoverlapping(from.as_ptr(), from.len()) };
        Ok(())
    }
}

/// # Safety
/// The places are in the memory that `link` reaches, and the results may be written.
pub(super) unsafe fn serve(
    routine: Routine,
    link: &impl Link,
    operands: &[Place],
    results: &[Place],
) -> Result<(), String> {
    let blocks = |places: &[Place]| -> Result<Vec<Block>, String> {
        let block = |place: &Place| Block::with_leftovers(place.memory.len());
        places.iter().map(block).collect::<Result<_, _>>().map_err(|cause| format!("Out of memory: {cause}"))
    };
    let (mut fetched, mut made) = (blocks(operands)?, blocks(results)?);
    let mut inputs = Vec::new();
    for (&Place { dtype, shape, memory }, bytes) in operands.iter().zip(&mut fetched) {
        // SAFETY: the caller's promise, and the block is as long as the place.
        unsafe { link.fetch(memory.cast(), bytes) }?;
        inputs.push(Input { dtype, shape, bytes });
    }
    let mut outputs: Vec<Output> = results
        .iter()
        .zip(&mut made)
        .map(|(&Place { dtype, shape, .. }, bytes)| Output { dtype, shape, bytes })
        .collect();
    host_calls::serve(routine, &inputs, &mut outputs)?;
    // SAFETY: as above.
    results.iter().zip(&made).try_for_each(|(place, bytes)| unsafe { link.store(bytes, place.memory.cast()) })
}
