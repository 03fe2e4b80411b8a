//! A shown value as lines of text.

use crate::format::{SCIENTIFIC_FROM, Spec, key_text, number_text};
use crate::{ArrayView, Shown};
use anvl_dtype::{DType, Scalar};

impl ArrayView {
    pub fn is_whole(&self) -> bool {
        self.elements.len() == self.ty.count()
    }

    /// Each shown element as text, padded so that the points line up in each column, or all through a vector.
    pub fn aligned_texts(&self) -> Vec<String> {
        let texts = self.texts(None);
        let columns = if self.ty.rank() > 1 { self.positions.last().map_or(1, Vec::len).max(1) } else { 1 };
        let sides = |text: &String| {
            let whole = if text.ends_with(|c: char| c.is_ascii_digit()) { text.find(['.', 'e']) } else { None };
            let whole = whole.unwrap_or(text.len());
            (whole, text.len() - whole)
        };
        let mut widest = vec![(0, 0); columns];
        for (index, (before, after)) in texts.iter().map(sides).enumerate() {
            let (most_before, most_after) = widest[index % columns];
            widest[index % columns] = (before.max(most_before), after.max(most_after));
        }
        let pad = |(index, text): (usize, &String)| {
            let ((before, after), (most_before, most_after)) = (sides(text), widest[index % columns]);
            format!("{:1$}{text}{0:2$}", "", most_before - before, most_after - after)
        };
        texts.iter().enumerate().map(pad).collect()
    }

    pub(crate) fn texts(&self, spec: Option<Spec>) -> Vec<String> {
        let dtype = self.ty.dtype;
        let text = |&element: &Scalar| match (spec, element) {
            (Some(spec), _) => spec.number(element, dtype),
            // Seventeen digits for each element would drown a matrix.
            (None, Scalar::Float(x)) if dtype == DType::F64 && self.ty.rank() > 0 && x.is_finite() => {
                number_text(Scalar::Float(shortened(x)), dtype)
            }
            (None, Scalar::Complex(re, im)) if dtype == DType::C128 && self.ty.rank() > 0 => {
                number_text(Scalar::Complex(shortened(re), shortened(im)), dtype)
            }
            _ => number_text(element, dtype),
        };
        self.elements.iter().map(text).collect()
    }

    fn text(&self, style: Style, indent: usize) -> String {
        let mut texts = self.texts(style.spec);
        let wraps = indent + texts.iter().map(|text| text.len() + 2).sum::<usize>() >= style.width;
        if style.typed && (self.ty.rank() > 1 || wraps) {
            texts = self.aligned_texts();
        } else if self.ty.rank() > 1 {
            let width = texts.iter().map(String::len).max().unwrap_or(0);
            texts.iter_mut().for_each(|text| *text = format!("{text:>width$}"));
        }
        let body = if texts.is_empty() { "[]".into() } else { self.block(0, &texts, indent, style.width) };
        let title = self.ty.to_string();
        match style.typed {
            false => body,
            true if body.contains('\n') || indent + title.len() + body.len() >= style.width => {
                format!("{title}\n{:indent$}{body}", "")
            }
            true => format!("{title} {body}"),
        }
    }

    fn block(&self, axis: usize, texts: &[String], indent: usize, width: usize) -> String {
        let Some(along) = self.positions.get(axis) else { return texts[0].clone() };
        let mut items = Vec::new();
        for (index, part) in texts.chunks(texts.len() / along.len()).enumerate() {
            items.push(self.block(axis + 1, part, indent + 1, width));
            if along[index] + 1 != along.get(index + 1).copied().unwrap_or(self.ty.shape[axis]) {
                items.push("...".into());
            }
        }
        let inner = match self.ty.rank() - axis {
            1 => flow(&items, indent + 1, width.saturating_sub(self.ty.rank())),
            2 => items.join(&format!(",\n {:indent$}", "")),
            _ => items.join(&format!(",\n\n {:indent$}", "")),
        };
        format!("[{inner}]")
    }
}

/// To ten digits, or to one decimal where those would end before the point and be filled out with zeros.
fn shortened(x: f64) -> f64 {
    let text = if (1e9..SCIENTIFIC_FROM).contains(&x.abs()) { format!("{x:.1}") } else { format!("{x:.9e}") };
    text.parse().ok().filter(|short: &f64| short.is_finite()).unwrap_or(x)
}

/// Items with commas between, as many to a line as fit.
fn flow(items: &[String], indent: usize, width: usize) -> String {
    let (mut text, mut column) = (String::new(), indent);
    for (index, item) in items.iter().enumerate() {
        let length = item.chars().count();
        // The comma goes before the padding of the last item.
        let padding = text.split_off(text.trim_end_matches(' ').len());
        if index > 0 && column + 2 + length > width {
            text += &format!(",\n{:indent$}", "");
            column = indent;
        } else if index > 0 {
            text += &format!(", {padding}");
            column += 2;
        }
        text += item;
        column += length;
    }
    text
}

#[derive(Clone, Copy)]
struct Style {
    width: usize,
    /// Arrays are led by their types.
    typed: bool,
    spec: Option<Spec>,
}

impl Shown {
    /// As a cell's result, in lines of about `width` characters. Control characters are escaped.
    pub fn text(&self, width: usize) -> String {
        self.lay_out(Style { width, typed: true, spec: None }, 0)
    }

    /// As `print` writes it.
    pub(crate) fn plain_text(&self, width: usize, spec: Option<Spec>) -> String {
        self.lay_out(Style { width, typed: false, spec }, 0)
    }

    /// Lines after the first start with `indent` spaces.
    fn lay_out(&self, style: Style, indent: usize) -> String {
        let (open, items, close): (_, Vec<String>, _) = match self {
            Shown::None => return "none".into(),
            Shown::Number(number) => {
                return style
                    .spec
                    .map_or_else(|| number_text(*number, DType::F64), |spec| spec.number(*number, DType::F64));
            }
            Shown::Str(text) => return format!("{text:?}"),
            Shown::DType(dtype) => return dtype.name().into(),
            Shown::Function { signature, .. } => return signature.replace(char::is_control, " "),
            Shown::Module(name) => return format!("module {name}"),
            Shown::Picture(picture) => return picture.summary(),
            Shown::Omitted(count) => return format!("... {count} more"),
            Shown::Table(table) => return format!("a table of {} rows", table.length),
            Shown::Outline(outline) => return outline.heading.clone(),
            Shown::Array(array) => return array.text(style, indent),
            Shown::Tuple(items) => {
                let close = if items.len() == 1 { ",)" } else { ")" };
                ("(", items.iter().map(|item| item.lay_out(style, indent + 1)).collect(), close)
            }
            Shown::Record(fields) => {
                let field = |(key, value): &(String, Shown)| match (key_text(key), value) {
                    (_, Shown::Omitted(_)) => value.lay_out(style, 0),
                    (key, _) => format!("{key}: {}", value.lay_out(style, indent + 3 + key.chars().count().min(20))),
                };
                ("{", fields.iter().map(field).collect(), "}")
            }
        };
        let fits = indent + items.iter().map(|item| item.chars().count() + 2).sum::<usize>() <= style.width;
        let is_flat = |item: &String| !item.contains('\n') && (fits || item.len() <= 24);
        let inner = match items.iter().all(is_flat) {
            // A printed tuple stays on its line, as a log's reader expects.
            _ if !style.typed && !items.iter().any(|item| item.contains('\n')) => items.join(", "),
            true => flow(&items, indent + 1, style.width.saturating_sub(1)),
            false => items.join(&format!(",\n {:indent$}", "")),
        };
        format!("{open}{inner}{close}")
    }
}
