use super::source::Source;
use super::values::Values;
use super::{LATER_VERSION, TAG, VERSION, non_finite_named, resembles_tag};
use crate::budget::Meter;
use crate::elements::checked_type;
use crate::error::{Error, Result, quoted};
use crate::input::Format;
use crate::text::TextFile;
use crate::tree::{MAX_DEPTH, Tree, repeated_key};
use anvl_dtype::{DType, HostArray, Scalar, Type};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::BufReader;
use std::path::Path;
use std::{fmt, result};

pub(crate) fn load(path: &Path, meter: &Meter) -> Result<Tree> {
    let chunks = TextFile::new(path, Format::Json, None, meter)?.open()?;
    let context = Context { meter, length: chunks.length, arrays: RefCell::default(), failure: Cell::new(None) };
    context.parse(serde_json::Deserializer::from_reader(BufReader::new(Source::new(chunks, &context.failure))))
}

/// Takes the arrays that the structure names out of `arrays`.
pub(crate) fn parse_structure(text: &str, arrays: &mut HashMap<String, Tree>, meter: &Meter) -> Result<Tree> {
    let length = text.len() as u64;
    let context = Context { meter, length, arrays: RefCell::new(std::mem::take(arrays)), failure: Cell::new(None) };
    let tree = context.parse(serde_json::Deserializer::from_str(text));
    *arrays = context.arrays.into_inner();
    tree
}

struct Context<'a, 'b> {
    meter: &'a Meter<'b>,
    /// No array can have more elements than the text has bytes.
    length: u64,
    arrays: RefCell<HashMap<String, Tree>>,
    failure: Cell<Option<Error>>,
}

impl Context<'_, '_> {
    fn parse<'de>(&self, mut parser: serde_json::Deserializer<impl serde_json::de::Read<'de>>) -> Result<Tree> {
        // `Node` has its own, higher limit.
        parser.disable_recursion_limit();
        let tree = Node { context: self, depth: 0 }.deserialize(&mut parser);
        tree.and_then(|tree| parser.end().map(|()| tree)).map_err(|error| {
            self.failure.take().unwrap_or_else(|| {
                Error::Io(match error.classify() {
                    serde_json::error::Category::Eof => format!("it is truncated ({error})"),
                    serde_json::error::Category::Syntax => format!("it is not valid JSON: {error}"),
                    _ => error.to_string(),
                })
            })
        })
    }

    fn carry<T, E: de::Error>(&self, outcome: Result<T>) -> result::Result<T, E> {
        outcome.map_err(|error| {
            self.failure.set(Some(error));
            E::custom("stopped")
        })
    }
}

#[derive(Clone, Copy)]
struct Node<'c, 'a, 'b> {
    context: &'c Context<'a, 'b>,
    depth: usize,
}

type Parsed<E> = result::Result<Tree, E>;

impl Node<'_, '_, '_> {
    fn child<E: de::Error>(self) -> result::Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format!("it is nested more than {MAX_DEPTH} deep")));
        }
        Ok(Node { depth: self.depth + 1, ..self })
    }

    fn reserve<E: de::Error>(self, bytes: usize) -> result::Result<(), E> {
        self.context.carry(self.context.meter.reserve_small(bytes))
    }

    fn tagged<'de, M: MapAccess<'de>>(self, mut map: M, wraps_tree: bool) -> Parsed<M::Error> {
        let fail = |message: String| <M::Error as de::Error>::custom(message);
        let version: u64 = map.next_value()?;
        let tree = match map.next_key::<String>()?.as_deref() {
            Some("text") if version == LATER_VERSION => Tree::Texts(map.next_value_seed(Strings(self))?),
            Some("complex") if version == LATER_VERSION => {
                let mut bytes = [0; 16];
                map.next_value_seed(Values { dtype: DType::F64, shape: &[2], bytes: &mut bytes })?;
                let [re, im] = Scalar::read(&bytes, DType::C128).parts();
                Tree::Complex(re, im)
            }
            key if version != VERSION && !(version == LATER_VERSION && matches!(key, Some("array" | "dtype"))) => {
                return Err(fail(format!(
                    "it has a value of format version {version} that is unknown here; update anvl to read it"
                )));
            }
            Some("tree") if wraps_tree => map.next_value_seed(Inner(self))?,
            Some("float") => {
                let name: String = map.next_value()?;
                Tree::Float(non_finite_named(&name).ok_or_else(|| fail(format!("{} is no float", quoted(&name))))?)
            }
            Some("array") => {
                let name: String = map.next_value()?;
                let array = self.context.arrays.borrow_mut().remove(&name);
                array.ok_or_else(|| fail(format!("the array {} is missing", quoted(&name))))?
            }
            Some("dtype") => {
                let name: String = map.next_value()?;
                let dtype = DType::from_name(&name).ok_or_else(|| fail(format!("{} is no dtype", quoted(&name))))?;
                match map.next_key::<String>()?.as_deref() {
                    None => return Ok(Tree::DType(dtype)),
                    Some("shape") => self.array(&mut map, dtype)?,
                    Some(key) => return Err(fail(format!("expected \"shape\", not {}", quoted(key)))),
                }
            }
            _ => return Err(fail(format!("expected \"dtype\" or \"float\" after \"{TAG}\""))),
        };
        match map.next_key::<String>()? {
            Some(key) => Err(fail(format!("{} is out of place beside \"{TAG}\"", quoted(&key)))),
            None => Ok(tree),
        }
    }

    fn array<'de, M: MapAccess<'de>>(self, map: &mut M, dtype: DType) -> Parsed<M::Error> {
        let shape: Vec<usize> = map.next_value()?;
        let ty = self.context.carry(checked_type(dtype, &shape))?;
        if ty.count() as u64 > self.context.length {
            return Err(de::Error::custom(format!("it claims {ty}, more than the file holds")));
        }
        if map.next_key::<String>()?.as_deref() != Some("values") {
            return Err(de::Error::custom("expected \"values\" after \"shape\""));
        }
        self.context.carry(self.context.meter.reserve(ty.bytes()))?;
        let (packed, mut array) = (ty.packed(), HostArray::zeroed(ty));
        let shape = if array.bytes.is_empty() { &[0] } else { &packed.shape[..] };
        map.next_value_seed(Values { dtype: packed.dtype, shape, bytes: &mut array.bytes })?;
        Ok(Tree::Array(array))
    }

    fn object<'de, M: MapAccess<'de>>(self, mut map: M, outermost: bool) -> Parsed<M::Error> {
        let mut fields = Vec::new();
        while let Some(mut key) = map.next_key::<String>()? {
            if key == TAG {
                if !fields.is_empty() {
                    return Err(de::Error::custom(format!("\"{TAG}\" must be the first key of its object")));
                }
                return self.tagged(map, outermost);
            }
            if resembles_tag(&key) {
                key.remove(0);
            }
            self.reserve(size_of::<String>() + key.len())?;
            fields.push((key, map.next_value_seed(self.child()?)?));
        }
        if let Some(key) = repeated_key(&fields) {
            return Err(de::Error::custom(format!("the key {} appears twice in the object that ends", quoted(key))));
        }
        fields.shrink_to_fit();
        Ok(Tree::Record(fields))
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_, '_, '_> {
    type Value = Tree;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Parsed<D::Error> {
        self.reserve(size_of::<Tree>())?;
        parser.deserialize_any(NodeVisitor { node: self, outermost: self.depth == 0 })
    }
}

/// The tree inside the metadata's wrapper: at the same depth, but it may not be a wrapper again.
struct Inner<'c, 'a, 'b>(Node<'c, 'a, 'b>);

impl<'de> DeserializeSeed<'de> for Inner<'_, '_, '_> {
    type Value = Tree;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Parsed<D::Error> {
        parser.deserialize_any(NodeVisitor { node: self.0, outermost: false })
    }
}

/// The list in a text column.
struct Strings<'c, 'a, 'b>(Node<'c, 'a, 'b>);

impl<'de> DeserializeSeed<'de> for Strings<'_, '_, '_> {
    type Value = Vec<String>;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> result::Result<Vec<String>, D::Error> {
        parser.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Strings<'_, '_, '_> {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of strings")
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> result::Result<Vec<String>, S::Error> {
        let mut texts = Vec::new();
        while let Some(text) = list.next_element::<String>()? {
            self.0.reserve(size_of::<String>() + text.len())?;
            texts.push(text);
        }
        Ok(texts)
    }
}

struct NodeVisitor<'c, 'a, 'b> {
    node: Node<'c, 'a, 'b>,
    outermost: bool,
}

impl<'de> Visitor<'de> for NodeVisitor<'_, '_, '_> {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Parsed<E> {
        Ok(Tree::None)
    }

    fn visit_bool<E>(self, value: bool) -> Parsed<E> {
        Ok(Tree::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Parsed<E> {
        Ok(Tree::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Parsed<E> {
        Ok(match Scalar::from_u64(value) {
            Scalar::Int(value) => Tree::Int(value),
            big => Tree::Array(HostArray::from_scalars(Type::scalar(DType::U64), [big])),
        })
    }

    fn visit_f64<E>(self, value: f64) -> Parsed<E> {
        Ok(Tree::Float(value))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Parsed<E> {
        self.node.reserve(value.len())?;
        Ok(Tree::Str(value.to_string()))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Parsed<S::Error> {
        let child = self.node.child()?;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(child)? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(Tree::Tuple(items))
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Parsed<M::Error> {
        self.node.object(map, self.outermost)
    }
}
