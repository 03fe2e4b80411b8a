//! NumPy's format for one array.

use crate::budget::Meter;
use crate::elements::{self, Storage};
use crate::error::{Error, Result, bad_file};
use crate::input::{self, Format};
use crate::npy_text::{self, Spelling, Strings};
use crate::tree::Tree;
use anvl_dtype::{DType, HostArray, Type, shape_text};
use npyz::{Endianness, NpyHeader, Order, TypeChar};
use std::io::{Read, Write};
use std::path::Path;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

pub(crate) fn load(path: &Path, meter: &Meter) -> Result<Tree> {
    let (mut file, length) = input::open(path, Format::Npy)?;
    let contents = read_header(&mut file, length)?;
    meter.reserve(contents.memory())?;
    contents.read(&mut file, meter)
}

/// What a header announces.
pub(crate) enum Contents {
    Numbers(Type, Storage),
    Strings(Strings),
}

impl Contents {
    pub fn memory(&self) -> usize {
        match self {
            Contents::Numbers(ty, _) => ty.bytes(),
            Contents::Strings(strings) => strings.memory(),
        }
    }

    pub fn read(self, source: &mut impl Read, meter: &Meter) -> Result<Tree> {
        match self {
            Contents::Numbers(ty, storage) => elements::read(source, ty, storage, meter).map(Tree::Array),
            Contents::Strings(strings) => strings.read(source, meter),
        }
    }
}

/// Reads the header of a source of `length` bytes, and checks that it describes just the rest.
pub(crate) fn read_header(source: &mut impl Read, length: u64) -> Result<Contents> {
    let bytes = header_bytes(source)?;
    let header = NpyHeader::from_reader(&bytes[..]).map_err(|error| {
        let cause = error.to_string();
        Error::Io(format!("its header is damaged ({})", cause.lines().next().unwrap_or_default()))
    })?;
    let contents = contents_of(&header)?;
    let (claimed, what) = match &contents {
        Contents::Numbers(ty, _) => (ty.bytes() as u64, ty.to_string()),
        Contents::Strings(strings) => {
            (strings.count().saturating_mul(strings.bytes_each) as u64, format!("text[{}]", strings.count()))
        }
    };
    let held = length.saturating_sub(bytes.len() as u64);
    if claimed > held {
        bad_file!("it is truncated: its header claims {what}, {claimed} bytes, but it holds {held}");
    }
    if claimed < held {
        bad_file!("it holds {} bytes more than its array, {what}; save several arrays as .npz", held - claimed);
    }
    Ok(contents)
}

fn contents_of(header: &NpyHeader) -> Result<Contents> {
    let npyz::DType::Plain(element) = header.dtype() else { return Err(Error::Unsupported(STRUCTURED.into())) };
    let shape: Vec<usize> = header.shape().iter().map(|&n| usize::try_from(n).unwrap_or(usize::MAX)).collect();
    let big_endian = element.endianness() == Endianness::Big;
    let spelling = match element.type_char() {
        TypeChar::ByteStr => Some(Spelling::Bytes),
        TypeChar::UnicodeStr => Some(Spelling::Characters { big_endian }),
        _ => None,
    };
    if let Some(spelling) = spelling {
        if shape.len() > 1 {
            let shape = shape_text(&shape);
            return Err(Error::Unsupported(format!(
                "it holds strings of shape {shape}, and a text column has one axis; flatten it"
            )));
        }
        let bytes_each = element.num_bytes().unwrap_or(usize::MAX);
        return Ok(Contents::Strings(Strings { spelling, bytes_each, length: shape.first().copied() }));
    }
    let is_element =
        |&dtype: &DType| type_char(dtype) == element.type_char() && dtype.size() as u64 == element.size_field();
    let dtype = DType::ALL.into_iter().find(is_element).ok_or_else(|| no_counterpart(&element.to_string()))?;
    let storage = Storage { big_endian, column_major: header.order() == Order::Fortran };
    Ok(Contents::Numbers(elements::checked_type(dtype, &shape)?, storage))
}

fn no_counterpart(descr: &str) -> Error {
    Error::Unsupported(format!(
        "its dtype '{descr}' has no counterpart here; save it as bools, integers, floats or complex numbers"
    ))
}

const PICKLED: &str =
    "it holds pickled Python objects, which are never loaded; convert them with astype(float) or astype(str)";
const STRUCTURED: &str = "it holds a structured array; save its fields as separate arrays with numpy.savez";

/// The header, vetted: npyz would allocate any claimed length, overflow on a huge shape
/// and take exponential time on nested brackets.
fn header_bytes(source: &mut impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(12).read_to_end(&mut bytes)?;
    if !bytes.starts_with(MAGIC) {
        bad_file!("it is not a NumPy array: the .npy signature is missing");
    }
    let (start, text_length) = match bytes[MAGIC.len()..] {
        [1, _, a, b, _, _] => (10, u16::from_le_bytes([a, b]) as usize),
        [2 | 3, _, a, b, c, d] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        [major, _, _, _, _, _] => bad_file!("it has .npy version {major}, and only 1 to 3 are known"),
        _ => bad_file!("it is truncated; copy or download it again"),
    };
    if !(2..=MAX_HEADER_BYTES).contains(&text_length) {
        bad_file!("its header claims to be {text_length} bytes long; the file is damaged");
    }
    bytes.resize(start + text_length, 0);
    source.read_exact(&mut bytes[12..])?;
    let text = &mut bytes[start..];
    if text.windows(2).any(|pair| pair == b"[(") {
        return Err(Error::Unsupported(STRUCTURED.into()));
    }
    respell(text)?;
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > 4 {
        bad_file!("its header is damaged (too many brackets)");
    }
    let numbers = text.split(|byte| !byte.is_ascii_digit()).filter_map(|n| str::from_utf8(n).ok()?.parse::<f64>().ok());
    if numbers.map(|n| n.max(1.0)).product::<f64>() > i64::MAX as f64 {
        bad_file!("its header claims a shape larger than any file holds");
    }
    Ok(bytes)
}

/// Rewrites in place what NumPy reads and npyz does not: Python 2's `(2L,)`, and a byte order of `=` or `|` for native.
fn respell(text: &mut [u8]) -> Result<()> {
    let is_quote = |byte: u8| byte == b'\'' || byte == b'"';
    for at in 1..text.len() {
        match text[at - 1..] {
            [b'0'..=b'9', b'L' | b'l', ..] => text[at] = b' ',
            // An object's size is that of a pointer, which older versions wrote out: `|O8`.
            [quote, b'|' | b'<' | b'>' | b'=', b'O', ..] | [quote, b'O', ..] if is_quote(quote) => {
                return Err(Error::Unsupported(PICKLED.into()));
            }
            [quote, b'=' | b'|', b'b' | b'i' | b'u' | b'f' | b'c' | b'S' | b'U' | b'V' | b'm' | b'M', ..]
                if is_quote(quote) =>
            {
                text[at] = b'<';
            }
            _ => {}
        }
    }
    Ok(())
}

/// NumPy has no bf16: like JAX and ml_dtypes, store it as two raw bytes.
fn type_char(dtype: DType) -> TypeChar {
    match dtype {
        DType::Bool => TypeChar::Bool,
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => TypeChar::Int,
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => TypeChar::Uint,
        DType::F16 | DType::F32 | DType::F64 => TypeChar::Float,
        DType::C64 | DType::C128 => TypeChar::Complex,
        DType::BF16 => TypeChar::RawData,
    }
}

pub(crate) fn save(out: &mut impl Write, tree: &Tree) -> Result<()> {
    match tree {
        Tree::Array(array) => write(out, array),
        Tree::Texts(texts) => npy_text::write(out, texts),
        other => Err(Error::Value(format!(
            "a .npy file holds one array, not {}; use .npz, .safetensors or .json",
            other.describe()
        ))),
    }
}

pub(crate) fn write(out: &mut impl Write, array: &HostArray) -> Result<()> {
    let size = array.ty.dtype.size();
    let (order, kind) = (if size == 1 { '|' } else { '<' }, type_char(array.ty.dtype).to_str());
    write_header(out, &format!("{order}{kind}{size}"), &array.ty.shape)?;
    Ok(out.write_all(&array.bytes)?)
}

pub(crate) fn write_header(out: &mut impl Write, descr: &str, shape: &[usize]) -> Result<()> {
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {}, }}", shape_text(shape));
    // The elements start on a 64-byte boundary, so that the file can be mapped.
    let width = (10 + text.len() + 1).next_multiple_of(64) - 11;
    out.write_all(&[MAGIC, &[1, 0], &(width as u16 + 1).to_le_bytes()].concat())?;
    Ok(writeln!(out, "{text:width$}")?)
}
