//! The safetensors format. Its crate reads and validates the header; the elements are streamed here.

use crate::budget::Meter;
use crate::elements::{self, Storage};
use crate::error::{Error, Result, bad_file, quoted};
use crate::input::{self, Format};
use crate::structure;
use crate::tree::Tree;
use anvl_dtype::DType;
use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use std::cmp::Reverse;
use std::io::{Read, Write};
use std::path::Path;

const STRUCTURE_KEY: &str = "anvl";

fn stored_dtype(dtype: DType) -> Option<Dtype> {
    Some(match dtype {
        DType::Bool => Dtype::BOOL,
        DType::I8 => Dtype::I8,
        DType::I16 => Dtype::I16,
        DType::I32 => Dtype::I32,
        DType::I64 => Dtype::I64,
        DType::U8 => Dtype::U8,
        DType::U16 => Dtype::U16,
        DType::U32 => Dtype::U32,
        DType::U64 => Dtype::U64,
        DType::F16 => Dtype::F16,
        DType::BF16 => Dtype::BF16,
        DType::F32 => Dtype::F32,
        DType::F64 => Dtype::F64,
        DType::C64 => Dtype::C64,
        DType::C128 => return None,
    })
}

pub(crate) fn load(path: &Path, meter: &Meter) -> Result<Tree> {
    let (mut file, length) = input::open(path, Format::Safetensors)?;
    let header = read_header(&mut file, length)?;
    let mut tensors: Vec<_> = header.tensors().into_iter().collect();
    tensors.sort_by(|a, b| (a.1.data_offsets, &a.0).cmp(&(b.1.data_offsets, &b.0)));
    let mut types = Vec::new();
    for (name, info) in tensors {
        let Some(dtype) = DType::ALL.into_iter().find(|&dtype| stored_dtype(dtype) == Some(info.dtype)) else {
            bad_file!("tensor {} is {:?}, which has no counterpart here; convert it first", quoted(&name), info.dtype);
        };
        types.push((name, elements::checked_type(dtype, &info.shape)?));
    }
    meter.reserve(header.data_len())?;
    let mut arrays = Vec::new();
    for (name, ty) in types {
        arrays.push((name, Tree::Array(elements::read(&mut file, ty, Storage::default(), meter)?)));
    }
    let structure = header.metadata().as_ref().and_then(|entries| entries.get(STRUCTURE_KEY));
    structure::assemble(arrays, structure.map(String::as_str), meter)
}

/// A header that parses lists tensors that lie end to end, each as long as its type says.
fn read_header(file: &mut impl Read, length: u64) -> Result<Metadata> {
    let mut prefix = [0; 8];
    file.read_exact(&mut prefix)?;
    let header_length = u64::from_le_bytes(prefix);
    let Some(held) = length.saturating_sub(8).checked_sub(header_length) else {
        bad_file!("it is truncated or not a safetensors file: its header claims {header_length} of its {length} bytes");
    };
    structure::check_length(header_length)?;
    let header: Metadata = serde_json::from_reader(std::io::BufReader::new(file.take(header_length)))
        .map_err(|error| Error::Io(format!("its header is damaged ({error})")))?;
    let claimed = header.data_len() as u64;
    if claimed != held {
        let fault = if claimed > held { "truncated" } else { "damaged" };
        bad_file!("it is {fault}: its header claims {claimed} bytes of tensors, but it holds {held}");
    }
    Ok(header)
}

pub(crate) fn save(out: &mut impl Write, tree: &Tree) -> Result<()> {
    let (mut arrays, structure) = structure::take_apart(tree)?;
    // Widest first keeps every tensor aligned for readers that map the file.
    arrays.sort_by_key(|(_, array)| Reverse(array.ty.dtype.size()));
    let mut end = 0;
    let mut infos = Vec::new();
    for (name, array) in &arrays {
        let data_offsets = (end, end + array.bytes.len());
        end = data_offsets.1;
        let lacking = || Error::Value(format!("safetensors has no c128, which {} is; use .npz, or c64", quoted(name)));
        let (dtype, shape) = (stored_dtype(array.ty.dtype).ok_or_else(lacking)?, array.ty.shape.to_vec());
        infos.push((name.clone(), TensorInfo { dtype, shape, data_offsets }));
    }
    let header = Metadata::new(Some([(STRUCTURE_KEY.to_string(), structure)].into()), infos)
        .map_err(|error| Error::Value(error.to_string()))?;
    let mut header = serde_json::to_vec(&header).map_err(|error| Error::Value(error.to_string()))?;
    header.resize(header.len().next_multiple_of(8), b' ');
    structure::check_savable_length(header.len())?;
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    Ok(arrays.iter().try_for_each(|(_, array)| out.write_all(&array.bytes))?)
}
