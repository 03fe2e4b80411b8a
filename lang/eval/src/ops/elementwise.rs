//! What all elementwise operations share: reaching into records, promotion, broadcasting, and numbers staying numbers.

use crate::fault::{self, Fault, fault};
use crate::stop::Result;
use crate::trace::{Facts, Interval, Operation, Tracer};
use crate::value::{Placement, Value, widest};
use anvl_dtype::{DType, Kind, Scalar, Shape, shape_text};
use anvl_ir::{Term, broadcast_shapes};
use smallvec::SmallVec;

/// The dtypes that an operation computes in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Domain {
    Any,
    /// Bools count as integers.
    Numeric,
    /// Bools and integers count as floats.
    Float,
    Integer,
    /// Bools or integers, but not both.
    Bits,
}

pub(crate) type Formula<'a> = &'a dyn for<'g> Fn(&mut Operation<'_, 'g>, &[Term<'g>]) -> Result<Term<'g>>;

pub(crate) struct Rule<'a> {
    pub name: &'a str,
    pub domain: Domain,
    /// Its numbers are real, and all of one kind.
    pub host: &'a dyn Fn(&[Scalar]) -> fault::Result<Value>,
    pub graph: Formula<'a>,
}

/// The shape that all of `values` broadcast to.
pub(crate) fn common_shape<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> fault::Result<Shape> {
    shapes.into_iter().try_fold(Shape::new(), |so_far, shape| {
        broadcast_shapes(&so_far, shape).ok_or_else(|| {
            let error = fault!(Shape, "the shapes {} and {} do not broadcast", shape_text(&so_far), shape_text(shape));
            error.hint("from the last axis back, each pair of lengths must be equal or one of them 1")
        })
    })
}

/// The dtype that `values` are computed in, which is a widest one if all are numbers.
pub(crate) fn computing_dtype(tracer: &Tracer, name: &str, domain: Domain, values: &[Value]) -> Result<DType> {
    let numbers = values.iter().try_fold(Kind::Bool, |kind, value| Some(kind.max(value.number_kind()?)));
    let dtype = numbers.map_or_else(|| tracer.array_dtype(values), |kind| Ok(widest(kind)))?;
    let at_least = |kind| if numbers.is_some() { widest(kind) } else { tracer.defaults().of(kind) };
    let is_bool = |value: &Value| value.ty().is_some_and(|ty| ty.dtype == DType::Bool);
    Ok(match (domain, dtype.kind()) {
        (Domain::Numeric | Domain::Integer, Kind::Bool) => at_least(Kind::Int),
        (Domain::Float, Kind::Bool | Kind::Int) => at_least(Kind::Float),
        (Domain::Integer | Domain::Bits, Kind::Float | Kind::Complex) => {
            let hint = (domain == Domain::Bits).then(|| "to combine conditions, compare first: `x > 0 & y < 1`".into());
            return Err(fault!(Type, "`{name}` takes integers or bools, not {}", described(values))
                .maybe_hint(hint)
                .into());
        }
        (Domain::Bits, Kind::Int) if values.iter().any(is_bool) => {
            let error = fault!(Type, "`{name}` cannot mix a bool with an integer, as in {}", described(values));
            return Err(error.hint("comparisons bind tighter than `&` and `|`: write `(x & 1) == 0`").into());
        }
        (Domain::Any, _)
        | (Domain::Numeric, Kind::Int | Kind::Float | Kind::Complex)
        | (Domain::Float, Kind::Float | Kind::Complex)
        | (Domain::Integer, Kind::Int)
        | (Domain::Bits, Kind::Bool | Kind::Int) => dtype,
    })
}

/// Applies `leaf` to the leaves of the records among `values`, to which the other values are repeated.
pub(crate) fn leafwise(
    tracer: &mut Tracer,
    name: &str,
    values: &[Value],
    leaf: &mut dyn FnMut(&mut Tracer, &[Value]) -> Result<Value>,
) -> Result<Value> {
    if values.iter().any(Value::is_text_column) {
        let error = fault!(Type, "`{name}` does not work on a text column, as in {}", described(values));
        return Err(error.hint("`map(f, column)` works on its strings").into());
    }
    if values.iter().any(|value| value.as_tuple().is_some()) {
        let error = fault!(Type, "`{name}` does not work on a tuple, as in {}", described(values));
        return Err(error
            .hint(
                "`append(t, x)` extends a tuple, `tree_map(f, t)` works on its items, and `array(t)` makes it an array",
            )
            .into());
    }
    through_trees(tracer, values, leaf)
}

pub(crate) fn through_trees(
    tracer: &mut Tracer,
    values: &[Value],
    leaf: &mut dyn FnMut(&mut Tracer, &[Value]) -> Result<Value>,
) -> Result<Value> {
    let Some(Value::Tree(model)) = values.iter().find(|value| value.is_data()) else { return leaf(tracer, values) };
    tracer.executor().poll()?;
    let columns = values
        .iter()
        .map(|value| value.is_data().then(|| value.parts_matching(model)).transpose())
        .collect::<fault::Result<Vec<_>>>()?;
    let part = |index: usize| {
        let row = values
            .iter()
            .zip(&columns)
            .map(|(value, parts)| parts.as_ref().map_or(value, |parts| &parts[index]).clone());
        through_trees(tracer, &row.collect::<SmallVec<[Value; 3]>>(), leaf)
    };
    Ok(Value::tree(model.shell.clone(), (0..model.parts.len()).map(part).collect::<Result<_>>()?)?)
}

pub(crate) fn elementwise(tracer: &mut Tracer, rule: &Rule, values: &[Value]) -> Result<Value> {
    leafwise(tracer, rule.name, values, &mut |tracer, values| on_leaves(tracer, rule, values, Interval::default()))
}

/// `range` is what is known of the result, should it be a run-time integer.
pub(super) fn on_leaves(tracer: &mut Tracer, rule: &Rule, values: &[Value], range: Interval) -> Result<Value> {
    if values.iter().any(|value| !matches!(value, Value::Array(_)) && value.ty().is_none()) {
        return Err(not_numeric(rule.name, values).into());
    }
    let dtype = computing_dtype(tracer, rule.name, rule.domain, values)?;
    // The formulas for complex numbers are written once, as graphs.
    if dtype.is_complex() && !tracer.is_tracing() && values.iter().all(|value| value.scalar().is_some()) {
        let first = tracer.make_array(&values[0], dtype, &Placement::Unplaced)?;
        let result = on_leaves(tracer, rule, &[&[first], &values[1..]].concat(), range)?;
        return super::as_number(tracer, &result);
    }
    let widened = |value: &Value| Some(value.scalar().filter(|_| !dtype.is_complex())?.at(dtype));
    if let Some(numbers) = values.iter().map(widened).collect::<Option<SmallVec<[Scalar; 3]>>>() {
        return Ok(tracer.noted((rule.host)(&numbers)?, &numbers));
    }
    broadcasting(tracer, values, range, |op| {
        let terms = values.iter().map(|value| op.term(value, dtype)).collect::<Result<SmallVec<[Term; 3]>>>()?;
        (rule.graph)(op, &terms)
    })
}

/// The result of `formula`, at the common shape of `values`; a number if they all are.
pub(crate) fn broadcasting(
    tracer: &mut Tracer,
    values: &[Value],
    range: Interval,
    formula: impl for<'g> Fn(&mut Operation<'_, 'g>) -> Result<Term<'g>>,
) -> Result<Value> {
    let shape = common_shape(values.iter().map(Value::shape)).map_err(|fault| with_types(fault, values))?;
    let facts = values
        .iter()
        .all(|value| value.number_kind().is_some())
        .then(|| Facts { origins: tracer.origins(values), range });
    tracer.operate(values, |op| {
        let result = formula(op)?.broadcast_to(&shape);
        match facts.clone() {
            Some(facts) => Ok(op.number(result, facts)),
            None => op.array(result),
        }
    })
}

pub(super) fn described(values: &[Value]) -> String {
    values.iter().map(Value::describe).collect::<Vec<_>>().join(" and ")
}

fn with_types(mut fault: Fault, values: &[Value]) -> Fault {
    fault.diagnostic_mut().message += &format!(": {}", described(values));
    fault
}

fn not_numeric(name: &str, values: &[Value]) -> Fault {
    let hint = match values {
        _ if name == "+" && values.iter().any(Value::is_text) => Some("`str(x)` turns a value into a string".into()),
        _ if values.iter().any(Value::is_function) => Some("a function is called with parentheses: `f(x)`".into()),
        _ => None,
    };
    fault!(Type, "`{name}` takes numbers and arrays, not {}", described(values)).maybe_hint(hint)
}
