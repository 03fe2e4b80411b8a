use super::{LATER_VERSION, TAG, VERSION, non_finite_name, resembles_tag};
use crate::digits::write_number;
use crate::error::Result;
use crate::tree::Tree;
use anvl_dtype::{DType, HostArray, Scalar};
use std::io::{self, Write};

pub(crate) fn save(out: &mut impl Write, tree: &Tree) -> Result<()> {
    Writer { out: &mut *out, names: None }.tree(tree)?;
    Ok(out.write_all(b"\n")?)
}

/// The tree with each array replaced by the next of `names`.
pub(crate) fn structure_text<'a>(tree: &Tree, names: &'a mut dyn Iterator<Item = &'a str>) -> Result<String> {
    let mut text = Vec::new();
    Writer { out: &mut text, names: Some(names) }.tagged(VERSION, |writer| {
        writer.out.write_all(b"\"tree\":")?;
        writer.tree(tree)
    })?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

fn version_of(dtype: DType) -> u64 {
    if dtype.is_complex() { LATER_VERSION } else { VERSION }
}

struct Writer<'a, W> {
    out: W,
    names: Option<&'a mut dyn Iterator<Item = &'a str>>,
}

impl<W: Write> Writer<'_, W> {
    fn tree(&mut self, tree: &Tree) -> io::Result<()> {
        match tree {
            Tree::None => write!(self.out, "null"),
            Tree::Bool(b) => write!(self.out, "{b}"),
            Tree::Int(i) => write!(self.out, "{i}"),
            Tree::Float(x) => match non_finite_name(*x) {
                Some(name) => self.tagged(VERSION, |writer| write!(writer.out, "\"float\":\"{name}\"")),
                None => write!(self.out, "{x:?}"),
            },
            Tree::Str(text) => self.string(text),
            Tree::Complex(re, im) => self.tagged(LATER_VERSION, |writer| {
                writer.out.write_all(b"\"complex\":")?;
                writer.element(Scalar::Complex(*re, *im), DType::C128)
            }),
            Tree::DType(dtype) => self.tagged(version_of(*dtype), |writer| write!(writer.out, "\"dtype\":\"{dtype}\"")),
            Tree::Array(array) => self.tagged(version_of(array.ty.dtype), |writer| writer.array(array)),
            Tree::Texts(texts) => self.tagged(LATER_VERSION, |writer| {
                writer.out.write_all(b"\"text\":")?;
                writer.sequence(b"[]", texts, |writer, text| writer.string(text))
            }),
            Tree::Tuple(items) => self.sequence(b"[]", items, Self::tree),
            Tree::Record(fields) => self.sequence(b"{}", fields, |writer, (key, value)| {
                writer.string(&format!("{}{key}", if resembles_tag(key) { "$" } else { "" }))?;
                writer.out.write_all(b":")?;
                writer.tree(value)
            }),
        }
    }

    fn array(&mut self, array: &HostArray) -> io::Result<()> {
        if let Some(name) = self.names.as_mut().and_then(|names| names.next()) {
            self.out.write_all(b"\"array\":")?;
            return self.string(name);
        }
        write!(self.out, "\"dtype\":\"{}\",\"shape\":", array.ty.dtype)?;
        self.sequence(b"[]", &array.ty.shape, |writer, length| write!(writer.out, "{length}"))?;
        self.out.write_all(b",\"values\":")?;
        if array.bytes.is_empty() { self.out.write_all(b"[]") } else { self.values(array, &array.ty.shape, 0) }
    }

    fn values(&mut self, array: &HostArray, shape: &[usize], position: usize) -> io::Result<()> {
        if let [length, inner @ ..] = shape {
            return self.sequence(b"[]", 0..*length, |writer, i| writer.values(array, inner, position * length + i));
        }
        self.element(array.get(position), array.ty.dtype)
    }

    fn element(&mut self, element: Scalar, dtype: DType) -> io::Result<()> {
        match (element, non_finite_name(element.as_f64())) {
            (Scalar::Complex(re, im), _) => {
                self.sequence(b"[]", [re, im], |writer, part| writer.element(part.into(), dtype.real()))
            }
            (_, Some(name)) => self.string(name),
            (Scalar::Bool(b), _) => write!(self.out, "{b}"),
            _ => write_number(&mut self.out, element, dtype),
        }
    }

    fn tagged(&mut self, version: u64, fields: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        write!(self.out, "{{\"{TAG}\":{version},")?;
        fields(self)?;
        self.out.write_all(b"}")
    }

    fn sequence<T>(
        &mut self,
        brackets: &[u8; 2],
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> io::Result<()>,
    ) -> io::Result<()> {
        self.out.write_all(&brackets[..1])?;
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.out.write_all(b",")?;
            }
            write(self, item)?;
        }
        self.out.write_all(&brackets[1..])
    }

    fn string(&mut self, text: &str) -> io::Result<()> {
        Ok(serde_json::to_writer(&mut self.out, text)?)
    }
}
