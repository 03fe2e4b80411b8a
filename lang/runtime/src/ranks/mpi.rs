//! The few calls that we make of MPI, none of which waits for another rank but the first and the last.

use super::library;
use libloading::os::unix::Library;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

/// An integer in MPICH and a pointer elsewhere. Either is passed in a register, and written to the low bytes of a word.
type Handle = usize;
/// More than any MPI's `MPI_Status` takes. We read none of it.
type Status = [u64; 8];
type Start = unsafe extern "C" fn(*mut u8, c_int, Handle, c_int, c_int, Handle, *mut Handle) -> c_int;

pub(super) struct Mpi {
    pub rank: usize,
    pub size: usize,
    world: Handle,
    byte: Handle,
    isend: Start,
    irecv: Start,
    iprobe: unsafe extern "C" fn(c_int, c_int, Handle, *mut c_int, *mut Status) -> c_int,
    test: unsafe extern "C" fn(*mut Handle, *mut c_int, *mut Status) -> c_int,
    finalize: unsafe extern "C" fn() -> c_int,
    /// Until `finish`.
    library: Option<Library>,
}

/// The other rank cannot be reached.
pub(super) struct Broken;

pub(super) struct Request(Handle);

fn checked(code: c_int) -> Result<(), Broken> {
    if code == 0 { Ok(()) } else { Err(Broken) }
}

/// The constants that we use, whose values each ABI chooses for itself.
struct Abi {
    world: Handle,
    byte: Handle,
    errors_return: Handle,
    thread_serialized: c_int,
}

const STANDARD: Abi = Abi { world: 0x101, byte: 0x247, errors_return: 0x143, thread_serialized: 2048 };
const MPICH: Abi = Abi { world: 0x4400_0000, byte: 0x4c00_010d, errors_return: 0x5400_0001, thread_serialized: 2 };

impl Mpi {
    /// Once in a process.
    pub fn start() -> Result<Mpi, String> {
        let library = ManuallyDrop::new(library::open()?);
        macro_rules! symbol {
            ($name:literal as $ty:ty) => {
                library
                    .get::<$ty>($name.as_bytes())
                    .map(|found| *found)
                    .map_err(|why| format!("this is no MPI library: {why}"))
            };
        }
        type Count = unsafe extern "C" fn(Handle, *mut c_int) -> c_int;
        type Init = unsafe extern "C" fn(*mut c_void, *mut c_void, c_int, *mut c_int) -> c_int;
        // SAFETY: MPI gives these symbols these signatures and the handles these values, and only `finish` unloads it.
        unsafe {
            let (mut standard, mut minor) = (-1, -1);
            if let Ok(version) = symbol!("MPI_Abi_get_version" as unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int)
            {
                version(&mut standard, &mut minor);
            }
            let Abi { world, byte, errors_return, thread_serialized } =
                match symbol!("ompi_mpi_comm_world" as *const c_void) {
                    _ if standard > 0 => STANDARD,
                    Ok(world) => Abi {
                        world: world.addr(),
                        byte: symbol!("ompi_mpi_byte" as *const c_void)?.addr(),
                        errors_return: symbol!("ompi_mpi_errors_return" as *const c_void)?.addr(),
                        thread_serialized: 2,
                    },
                    Err(_) => MPICH,
                };
            let (mut provided, mut rank, mut size) = (0, 0, 0);
            if symbol!("MPI_Init_thread" as Init)?(null_mut(), null_mut(), thread_serialized, &mut provided) != 0
                || provided < thread_serialized
            {
                return Err("MPI did not start with support for threads".into());
            }
            symbol!("MPI_Comm_set_errhandler" as unsafe extern "C" fn(Handle, Handle) -> c_int)?(world, errors_return);
            symbol!("MPI_Comm_rank" as Count)?(world, &mut rank);
            symbol!("MPI_Comm_size" as Count)?(world, &mut size);
            if size == 1 && library::launched_ranks().is_some_and(|launched| launched > 1) {
                return Err("this MPI library is not the launcher's, so each rank is alone; name the right one in ANVL_MPI_LIBRARY".into());
            }
            Ok(Mpi {
                rank: rank as usize,
                size: size as usize,
                world,
                byte,
                isend: symbol!("MPI_Isend" as _)?,
                irecv: symbol!("MPI_Irecv" as _)?,
                iprobe: symbol!("MPI_Iprobe" as _)?,
                test: symbol!("MPI_Test" as _)?,
                finalize: symbol!("MPI_Finalize" as _)?,
                library: Some(ManuallyDrop::into_inner(library)),
            })
        }
    }

    /// # Safety
    /// The bytes stay in place and unchanged until the request is done, or for ever. They are fewer than 2 GiB.
    pub unsafe fn send(&mut self, bytes: &[u8], to: usize, tag: c_int) -> Result<Request, Broken> {
        let (mut request, start) = (0, bytes.as_ptr().cast_mut());
        // SAFETY: the caller's promise, and MPI only reads them.
        checked(unsafe {
            (self.isend)(start, bytes.len() as c_int, self.byte, to as c_int, tag, self.world, &mut request)
        })?;
        Ok(Request(request))
    }

    /// # Safety
    /// The same, and nothing else uses them meanwhile.
    pub unsafe fn receive(&mut self, bytes: &mut [u8], from: usize, tag: c_int) -> Result<Request, Broken> {
        let (mut request, start) = (0, bytes.as_mut_ptr());
        // SAFETY: the caller's promise.
        checked(unsafe {
            (self.irecv)(start, bytes.len() as c_int, self.byte, from as c_int, tag, self.world, &mut request)
        })?;
        Ok(Request(request))
    }

    pub fn has_message(&mut self, from: usize, tag: c_int) -> Result<bool, Broken> {
        let mut found = 0;
        // SAFETY: it writes only the flag and the status.
        checked(unsafe { (self.iprobe)(from as c_int, tag, self.world, &mut found, &mut Status::default()) })?;
        Ok(found != 0)
    }

    /// It may be asked again after it has said yes.
    pub fn is_done(&mut self, request: &mut Request) -> Result<bool, Broken> {
        let mut done = 0;
        // SAFETY: the request is MPI's own, and MPI makes it a null one when it is done.
        checked(unsafe { (self.test)(&mut request.0, &mut done, &mut Status::default()) })?;
        Ok(done != 0)
    }

    /// Waits for all ranks to do the same, and ends the process.
    pub fn finish(&mut self, status: u8) -> ! {
        // SAFETY: it takes nothing, and no call follows it.
        unsafe { (self.finalize)() };
        // MPICH takes leave of its launcher in an exit handler. Ending the process skips those, and unloading runs its own.
        // Without that, the launcher takes the first rank to end for dead, and kills the rest.
        drop(self.library.take());
        crate::system::end_process(status)
    }
}
