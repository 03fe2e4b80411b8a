//! Writes a vector, a matrix or a record of columns.

use crate::digits::write_number;
use crate::error::{Error, Result, quoted};
use crate::tree::Tree;
use anvl_dtype::{DType, HostArray, Scalar};
use std::io::{self, Write};

pub(crate) fn save(out: &mut impl Write, tree: &Tree, tabs: bool) -> Result<()> {
    let sep = if tabs { b'\t' } else { b',' };
    match tree {
        Tree::Array(array) if array.ty.dtype.is_complex() => Err(complex("this array")),
        Tree::Array(array) if (1..=2).contains(&array.ty.rank()) && !array.bytes.is_empty() => {
            Ok(write_matrix(out, array, sep)?)
        }
        Tree::Record(columns) if !columns.is_empty() => write_columns(out, columns, sep),
        other => Err(Error::Value(format!(
            "a .csv file holds a non-empty vector, matrix or record of columns, not {}; use .npz or .json",
            other.describe()
        ))),
    }
}

fn complex(what: &str) -> Error {
    Error::Value(format!("{what} is complex; save its `real` and `imag` as columns of their own, or use .npz"))
}

fn write_matrix(out: &mut impl Write, array: &HostArray, sep: u8) -> io::Result<()> {
    let width = array.ty.shape.get(1).copied().unwrap_or(1);
    for (index, element) in array.scalars().enumerate() {
        write_number(out, element, array.ty.dtype)?;
        out.write_all(&[if (index + 1) % width == 0 { b'\n' } else { sep }])?;
    }
    Ok(())
}

fn write_columns(out: &mut impl Write, columns: &[(String, Tree)], sep: u8) -> Result<()> {
    let rows = column_length(&columns[0])?;
    let ending = |index: usize| [if index + 1 == columns.len() { b'\n' } else { sep }];
    for (index, column) in columns.iter().enumerate() {
        let length = column_length(column)?;
        if length != rows {
            let (name, first) = (quoted(&column.0), quoted(&columns[0].0));
            return Err(Error::Value(format!("column {name} has {length} rows, but {first} has {rows}")));
        }
        write_text(out, &column.0)?;
        out.write_all(&ending(index))?;
    }
    for row in 0..rows {
        for (index, (name, column)) in columns.iter().enumerate() {
            match column {
                Tree::Array(array) => write_number(out, array.get(row), array.ty.dtype)?,
                Tree::Texts(texts) => write_text(out, &texts[row])?,
                Tree::Tuple(items) => write_item(out, name, &items[row])?,
                _ => {}
            }
            out.write_all(&ending(index))?;
        }
    }
    Ok(())
}

fn column_length((name, column): &(String, Tree)) -> Result<usize> {
    match column {
        Tree::Array(array) if array.ty.dtype.is_complex() => Err(complex(&format!("column {}", quoted(name)))),
        Tree::Array(array) if array.ty.rank() == 1 => Ok(array.ty.count()),
        Tree::Texts(texts) => Ok(texts.len()),
        Tree::Tuple(items) => Ok(items.len()),
        other => Err(Error::Value(format!(
            "column {} is {}, not a vector, a text column or a tuple",
            quoted(name),
            other.describe()
        ))),
    }
}

fn write_item(out: &mut impl Write, name: &str, item: &Tree) -> Result<()> {
    match item {
        Tree::Str(text) => write_text(out, text)?,
        Tree::None => write_text(out, "")?,
        Tree::Bool(b) => write_number(out, Scalar::Bool(*b), DType::Bool)?,
        Tree::Int(i) => write_number(out, Scalar::Int(*i), DType::I64)?,
        Tree::Float(x) => write_number(out, Scalar::Float(*x), DType::F64)?,
        other => {
            let (name, what) = (quoted(name), other.describe());
            return Err(Error::Value(format!("column {name} holds {what}, and a cell takes a string or a number")));
        }
    }
    Ok(())
}

/// Quotes whatever a reader could take for a separator, a comment or a blank line.
fn write_text(out: &mut impl Write, text: &str) -> io::Result<()> {
    if text.is_empty() || text.contains([',', ';', '|', '\t', ' ', '"', '#', '\r', '\n']) {
        write!(out, "\"{}\"", text.replace('"', "\"\""))
    } else {
        out.write_all(text.as_bytes())
    }
}
