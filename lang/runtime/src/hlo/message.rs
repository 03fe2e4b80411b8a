//! A protobuf message with no schema. The plugin's HLO is newer than any that a crate knows, and a generated type would
//! drop the fields that it has not heard of.

use crate::{Error, Result};
use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

#[derive(Clone)]
enum Field {
    Number(u64),
    Bytes(WireType, Vec<u8>),
}

#[derive(Clone, Default)]
pub(super) struct Message(Vec<(u32, Field)>);

pub(super) fn unreadable(what: impl std::fmt::Display) -> Error {
    Error::Xla(format!("the plugin's HLO is not as expected: {what}"))
}

impl Message {
    pub fn parse(mut bytes: &[u8]) -> Result<Message> {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let (tag, kind) = decode_key(&mut bytes).map_err(unreadable)?;
            let length = match kind {
                WireType::Varint | WireType::LengthDelimited => decode_varint(&mut bytes).map_err(unreadable)?,
                WireType::ThirtyTwoBit => 4,
                WireType::SixtyFourBit => 8,
                WireType::StartGroup | WireType::EndGroup => return Err(unreadable("it has a group")),
            };
            let field = match kind {
                WireType::Varint => Field::Number(length),
                _ => Field::Bytes(
                    kind,
                    bytes.split_off(..length as usize).ok_or_else(|| unreadable("it is cut"))?.into(),
                ),
            };
            fields.push((tag, field));
        }
        Ok(Message(fields))
    }

    pub fn encoded(&self) -> Vec<u8> {
        let mut encoded = Vec::new();
        for (tag, field) in &self.0 {
            let (kind, prefix, bytes) = match field {
                Field::Number(number) => (WireType::Varint, Some(*number), &[][..]),
                Field::Bytes(kind, bytes) => {
                    (*kind, (*kind == WireType::LengthDelimited).then_some(bytes.len() as u64), &bytes[..])
                }
            };
            encode_key(*tag, kind, &mut encoded);
            prefix.inspect(|&prefix| encode_varint(prefix, &mut encoded));
            encoded.extend_from_slice(bytes);
        }
        encoded
    }

    pub fn retaining(mut self, is_kept: impl Fn(u32) -> bool) -> Message {
        self.0.retain(|(tag, _)| is_kept(*tag));
        self
    }

    /// In place of those that it has; as do the next two.
    pub fn with_numbers(self, tag: u32, numbers: &[u64]) -> Message {
        self.with(tag, numbers.iter().map(|&number| Field::Number(number)))
    }

    pub fn with_text(self, tag: u32, text: &str) -> Message {
        self.with(tag, [Field::Bytes(WireType::LengthDelimited, text.into())])
    }

    pub fn with_messages(self, tag: u32, messages: &[Message]) -> Message {
        self.with(tag, messages.iter().map(|message| Field::Bytes(WireType::LengthDelimited, message.encoded())))
    }

    fn with(self, tag: u32, fields: impl IntoIterator<Item = Field>) -> Message {
        let mut message = self.retaining(|own| own != tag);
        message.0.extend(fields.into_iter().map(|field| (tag, field)));
        message
    }

    fn fields(&self, tag: u32) -> impl Iterator<Item = &Field> {
        self.0.iter().filter(move |(own, _)| *own == tag).map(|(_, field)| field)
    }

    fn contents(&self, tag: u32) -> impl Iterator<Item = &[u8]> {
        self.fields(tag).filter_map(|field| if let Field::Bytes(_, bytes) = field { Some(&bytes[..]) } else { None })
    }

    /// Packed or not.
    pub fn numbers(&self, tag: u32) -> Vec<u64> {
        let unpacked = |field: &Field| match field {
            Field::Number(number) => vec![*number],
            Field::Bytes(_, packed) => {
                let mut rest = &packed[..];
                std::iter::from_fn(|| decode_varint(&mut rest).ok()).collect()
            }
        };
        self.fields(tag).flat_map(unpacked).collect()
    }

    /// One that is absent is zero.
    pub fn number(&self, tag: u32) -> u64 {
        self.numbers(tag).pop().unwrap_or(0)
    }

    pub fn text(&self, tag: u32) -> &str {
        self.contents(tag).last().and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or("")
    }

    pub fn messages(&self, tag: u32) -> Result<Vec<Message>> {
        self.contents(tag).map(Message::parse).collect()
    }

    /// One that is absent is empty.
    pub fn message(&self, tag: u32) -> Result<Message> {
        Ok(self.messages(tag)?.pop().unwrap_or_default())
    }
}
