//! Checking values against the types that a function declares.

use super::Interp;
use crate::fault::{self, Fault, fault};
use crate::ops::{self};
use crate::stop::Result;
use crate::value::{Leaf, Placement, Value, kind_name};
use anvl_dtype::{DType, Kind, MAX_AXES, Shape, Type};
use anvl_syntax::ast::{Annotation, Dim, Function};
use anvl_syntax::{Span, Symbol};

fn number_kind(annotation: &Annotation) -> Option<Kind> {
    let kinds = [Kind::Bool, Kind::Int, Kind::Float, Kind::Complex];
    kinds.into_iter().find(|&kind| annotation.dims.is_none() && kind_name(kind) == annotation.base.as_str())
}

/// The type that it stands for, if it has no named dimension.
pub(super) fn annotated_leaf(annotation: &Annotation) -> Option<Leaf> {
    let array = || {
        let fixed = |dim: &Dim| if let Dim::Fixed(length) = dim { Some(*length) } else { None };
        let shape = annotation.dims.iter().flatten().map(fixed).collect::<Option<Shape>>()?;
        Some(Leaf::Array(Type { dtype: DType::from_name(annotation.base.as_str())?, shape }))
    };
    number_kind(annotation).map(Leaf::Number).or_else(array)
}

fn dtype_of(annotation: &Annotation) -> fault::Result<DType> {
    DType::from_name(annotation.base.as_str()).ok_or_else(|| {
        fault!(Type, "`{}` is not a type here", annotation.base)
            .hint("write `float`, `int` or `bool` for a number, and `f32[n, 3]` or the like for an array")
    })
}

pub(super) fn ensure_annotations(code: &Function) -> std::result::Result<(), (Fault, Span)> {
    let annotations = code.params.iter().filter_map(|param| param.annotation.as_ref()).chain(&code.result);
    annotations.filter(|annotation| number_kind(annotation).is_none()).try_for_each(|annotation| {
        let rank = annotation.dims.as_ref().map_or(0, Vec::len).min(MAX_AXES + 1);
        dtype_of(annotation).and_then(|_| crate::value::ensure_rank(rank)).map_err(|stop| (stop, annotation.span))
    })
}

impl Interp {
    /// `value` at the annotated type, for a parameter or else the result. Named dimensions are bound on the way.
    pub(super) fn conform(
        &mut self,
        value: Value,
        annotation: &Annotation,
        parameter: Option<Symbol>,
    ) -> Result<Value> {
        let location = self.tracer.position().location(annotation.span);
        let mismatch = |kind: crate::Kind, detail: String| {
            let what = parameter.map_or("the result".into(), |name| format!("`{name}`"));
            let message =
                format!("{what} must be {}, not {}{detail}", location.source.slice(location.span), value.describe());
            let mut error = crate::Diagnostic::new(kind, message);
            error.labels.extend(parameter.map(|_| (location.clone(), "declared here".into())));
            Fault::Error(error)
        };
        let wrong_type = || mismatch(crate::Kind::Type, String::new());
        if let Some(kind) = number_kind(annotation) {
            return match value.number_kind() {
                Some(own) if own == kind => Ok(value.clone()),
                Some(own) if (Kind::Int..kind).contains(&own) => ops::number_as(&mut self.tracer, &value, kind),
                _ => Err(wrong_type()
                    .maybe_hint(
                        value
                            .ty()
                            .filter(|ty| ty.count() == 1 && ty.dtype.kind() == kind)
                            .map(|_| "`item(x)` gives an array's number".into()),
                    )
                    .into()),
            };
        }
        let (dtype, ty) = (dtype_of(annotation)?, value.ty().ok_or_else(wrong_type)?);
        let is_array = matches!(value, Value::Array(_));
        if if is_array { ty.dtype != dtype } else { ty.dtype.kind() > dtype.kind() && ty.count() > 0 } {
            return Err(wrong_type().hint(format!("`{dtype}(x)` converts it")).into());
        }
        let dims = annotation.dims.as_deref().unwrap_or_default();
        if dims.len() != ty.rank() {
            return Err(mismatch(crate::Kind::Shape, String::new()).into());
        }
        for (dim, &length) in dims.iter().zip(&ty.shape) {
            match dim {
                Dim::Fixed(fixed) if *fixed != length => return Err(mismatch(crate::Kind::Shape, String::new()).into()),
                Dim::Fixed(_) => {}
                Dim::Named(name) => match self.variable(name).clone() {
                    Value::Unset => *self.variable(name) = length.into(),
                    bound => match self.tracer.known_int(&bound, "a named dimension")? {
                        bound if bound == length as i64 => {}
                        bound => {
                            return Err(
                                mismatch(crate::Kind::Shape, format!(", since {} is {bound}", name.symbol)).into()
                            );
                        }
                    },
                },
            }
        }
        if is_array {
            self.tracer.settle(value.clone())
        } else {
            self.tracer.make_array(&value, dtype, &Placement::Unplaced)
        }
    }
}
