use crate::{Scalar, Type};
use std::fmt;
use std::ops::{Deref, DerefMut};

const ALIGNMENT: usize = 64;

/// Less memory than this is taken for granted.
pub const WORTH_ASKING: usize = 1 << 20;

/// Whether the system would give this much now. Rust ends the process when an allocation fails, as under `ulimit -v`,
/// so code that is about to make large ones asks first.
pub fn can_allocate(bytes: usize) -> bool {
    if bytes < WORTH_ASKING {
        return true;
    }
    let mut trial = Vec::<u8>::new();
    let is_granted = trial.try_reserve_exact(bytes).is_ok();
    // The compiler may leave out an allocation that nothing uses.
    std::hint::black_box(&mut trial);
    is_granted
}

/// Zeroed bytes aligned so that a CPU device can adopt them without a copy.
pub struct AlignedBytes {
    storage: Vec<u8>,
    start: usize,
}

impl AlignedBytes {
    pub fn zeroed(len: usize) -> AlignedBytes {
        let mut storage = vec![0; len + ALIGNMENT];
        let start = storage.as_ptr().align_offset(ALIGNMENT);
        storage.truncate(start + len);
        AlignedBytes { storage, start }
    }
}

impl From<&[u8]> for AlignedBytes {
    fn from(bytes: &[u8]) -> AlignedBytes {
        let mut aligned = AlignedBytes::zeroed(bytes.len());
        aligned.copy_from_slice(bytes);
        aligned
    }
}

/// Shifts the bytes within their own allocation, which spares a large array the page faults of a copy.
impl From<Vec<u8>> for AlignedBytes {
    fn from(mut storage: Vec<u8>) -> AlignedBytes {
        let len = storage.len();
        storage.reserve_exact(ALIGNMENT);
        storage.resize(len + ALIGNMENT, 0);
        storage.shrink_to_fit();
        let start = storage.as_ptr().align_offset(ALIGNMENT);
        storage.copy_within(..len, start);
        storage.truncate(start + len);
        AlignedBytes { storage, start }
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.start..]
    }
}

impl DerefMut for AlignedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..]
    }
}

impl Clone for AlignedBytes {
    fn clone(&self) -> AlignedBytes {
        AlignedBytes::from(&**self)
    }
}

/// An array in host memory: row-major, little-endian, a bool being one byte of 0 or 1.
#[derive(Clone)]
pub struct HostArray {
    pub ty: Type,
    pub bytes: AlignedBytes,
}

impl HostArray {
    pub fn zeroed(ty: Type) -> HostArray {
        HostArray { bytes: AlignedBytes::zeroed(ty.bytes()), ty }
    }

    pub fn from_scalars(ty: Type, items: impl IntoIterator<Item = Scalar>) -> HostArray {
        let dtype = ty.dtype;
        let mut array = HostArray::zeroed(ty);
        for (slot, item) in array.bytes.chunks_exact_mut(dtype.size()).zip(items) {
            item.write(slot, dtype);
        }
        array
    }

    pub fn get(&self, index: usize) -> Scalar {
        Scalar::read(&self.bytes[index * self.ty.dtype.size()..], self.ty.dtype)
    }

    pub fn scalars(&self) -> impl ExactSizeIterator<Item = Scalar> + '_ {
        self.bytes.chunks_exact(self.ty.dtype.size()).map(|bytes| Scalar::read(bytes, self.ty.dtype))
    }

    pub fn as_slice<T: bytemuck::Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes)
    }

    pub fn as_mut_slice<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.bytes)
    }
}

impl PartialEq for HostArray {
    fn eq(&self, other: &HostArray) -> bool {
        self.ty == other.ty && *self.bytes == *other.bytes
    }
}

impl fmt::Debug for HostArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.ty, self.scalars().take(16).collect::<Vec<_>>())
    }
}
