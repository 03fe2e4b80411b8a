//! One step of array work: values become terms of the innermost graph, and terms become values.

use super::{Facts, Frame, Tracer, restarting};
use crate::fault::{bail, fault};
use crate::stop::{Result, Stop};
use crate::value::{
    Array, Leaf, Placement, State, TAKE_A_PART, Unrounded, Value, does_not_fit, ensure_fit, ensure_rank,
};
use anvl_dtype::{DType, HostArray, Kind, Scalar, Type, shape_text};
use anvl_ir::{Builder, Mark, Term, Var, refusal_of_complex};
use anvl_runtime::Buffer;

/// Past this the pending graph runs early, since compile time grows faster than size.
const PENDING_NODES: usize = 50_000;

pub(crate) struct Operation<'a, 'g> {
    pub tracer: &'a mut Tracer,
    pub g: &'g Builder,
    frame: &'g Frame,
    /// That of its results.
    placement: Placement,
}

/// Takes back all since `mark` if any of it does to complex values what only real ones allow.
#[inline]
fn refuse_complex(builder: &Builder, mark: Mark) -> Result<()> {
    let graph = builder.graph();
    let new = graph.nodes.iter().rev().take(if graph.is_complex { builder.nodes_since(mark) } else { 0 });
    let Some(reason) = new.rev().find_map(|node| refusal_of_complex(&graph, node)) else { return Ok(()) };
    drop(graph);
    builder.take_back(mark);
    Err(fault!(Type, "{reason}").hint(TAKE_A_PART).into())
}

impl Tracer {
    /// Runs `body` on the innermost frame, once `operands` are on one device.
    ///
    /// If `body` needs a value that the pending graph has yet to compute, what it has appended is taken back, the graph
    /// runs, and `body` starts again. So it is a `Fn`, which cannot leave a mark on what it captures.
    pub fn operate<T>(&mut self, operands: &[Value], body: impl Fn(&mut Operation) -> Result<T>) -> Result<T> {
        self.operate_at(operands, &Placement::Unplaced, body)
    }

    /// As [`Tracer::operate`], where a `device=` may have `asked` for a placement.
    pub fn operate_at<T>(
        &mut self,
        operands: &[Value],
        asked: &Placement,
        body: impl Fn(&mut Operation) -> Result<T>,
    ) -> Result<T> {
        let _tagging = self.tag().enter();
        if self.is_tracing() {
            let (frame, placement) = (self.frame(), self.meet(operands, asked)?);
            let before = frame.builder().mark();
            let outcome = body(&mut Operation::new(self, &frame, placement));
            refuse_complex(frame.builder(), before)?;
            self.count_operations(frame.builder().nodes_since(before))?;
            return outcome;
        }
        let frame = self.frame();
        if !self.pending.is_long && frame.builder().graph().nodes.len() > PENDING_NODES {
            self.flush()?;
        }
        let attempt = |this: &mut Tracer| {
            let placement = this.meet(operands, asked)?;
            let before = frame.builder().mark();
            this.is_operating = true;
            let outcome = body(&mut Operation::new(this, &frame, placement));
            this.is_operating = false;
            if let Err(Stop::Demand(_)) = outcome {
                frame.builder().take_back(before);
            }
            refuse_complex(frame.builder(), before)?;
            outcome
        };
        restarting(self, attempt, |_, _| Ok(false), || fault!(Internal, "a value stayed pending after its graph ran"))
    }

    /// A variable of the innermost frame for each value, at its leaf's type; zeros where there is no value.
    pub fn vars(&mut self, leaves: &[Leaf], values: &[Option<Value>]) -> Result<Vec<Var>> {
        let present: Vec<Value> = values.iter().flatten().cloned().collect();
        self.operate(&present, |op| {
            let var = |(leaf, value): (&Leaf, &Option<Value>)| match (leaf.ty(), value) {
                (ty, Some(value)) => Ok(op.term(value, ty.dtype)?.broadcast_to(&ty.shape).var),
                (ty, None) => Ok(op.g.full(&ty, 0).var),
            };
            leaves.iter().zip(values).map(var).collect()
        })
    }

    /// A variable of the innermost frame for each number or array.
    pub fn vars_of(&mut self, values: &[Value]) -> Result<Vec<Var>> {
        let leaves: Vec<Leaf> = values.iter().filter_map(Leaf::of).collect();
        self.vars(&leaves, &values.iter().cloned().map(Some).collect::<Vec<_>>())
    }
}

impl<'a, 'g> Operation<'a, 'g> {
    /// `frame` is the innermost one.
    pub(super) fn new(tracer: &'a mut Tracer, frame: &'g Frame, placement: Placement) -> Self {
        Operation { tracer, g: frame.builder(), frame, placement }
    }

    pub fn is_on_set(&self) -> bool {
        self.placement.device().is_some_and(|device| device.is_set())
    }

    pub fn array(&mut self, term: Term<'g>) -> Result<Value> {
        let ty = term.ty();
        ensure_rank(ty.rank())?;
        let array = Array::new(ty, State::Traced(self.frame.wire(term.var)));
        if !self.tracer.is_tracing() {
            if let Some(unchanged) = self.tracer.pending.buffer_at(term.var) {
                return Ok(self.tracer.with_placement(Array::ready(unchanged), &self.placement));
            }
            self.tracer.pending.expect(&array);
        }
        Ok(self.tracer.with_placement(array, &self.placement))
    }

    /// At `dtype`, but with all the digits of an f64 `term` until it is settled.
    pub fn rounded_array(&mut self, term: Term<'g>, dtype: DType) -> Result<Value> {
        let rounded = self.array(term.convert(dtype))?;
        Ok(if term.dtype() == DType::F64 && dtype != DType::F64 {
            rounded.rounded_from(Unrounded::Wide(self.array(term)?))
        } else {
            rounded
        })
    }

    pub fn arrays(&mut self, terms: &[Term<'g>]) -> Result<Value> {
        Ok(Value::tuple(terms.iter().map(|&term| self.array(term)).collect::<Result<Vec<_>>>()?)?)
    }

    /// Only in a trace.
    pub fn number(&mut self, term: Term<'g>, facts: Facts) -> Value {
        self.frame.number(term.var, facts)
    }

    /// A constant in a jitted function, and elsewhere a parameter, so that other values share the executable.
    pub fn scalar(&mut self, number: impl Into<Scalar>, dtype: DType) -> Result<Term<'g>> {
        let number = number.into();
        ensure_fit(number, dtype)?;
        if dtype.is_complex() {
            let [re, im] = number.parts();
            let im = if number.kind() == Kind::Complex {
                self.scalar(im, dtype.real())?
            } else {
                self.g.scalar(dtype.real(), 0)
            };
            return Ok(self.scalar(re, dtype.real())?.with_imag(im));
        }
        if self.tracer.is_in_jit() {
            return Ok(self.g.scalar(dtype, number));
        }
        let wire = self.tracer.pending_number(dtype, number.to_bits(dtype));
        Ok(self.g.term(self.tracer.reach(wire)?))
    }

    pub fn constant(&mut self, array: HostArray) -> Result<Term<'g>> {
        if self.tracer.is_in_jit() {
            return Ok(self.g.constant(&array));
        }
        let device = self.tracer.working_device()?;
        let buffer = self.tracer.executor.upload(array, &device)?;
        self.buffer(buffer)
    }

    fn buffer(&mut self, buffer: Buffer) -> Result<Term<'g>> {
        let wire = self.tracer.pending_buffer(buffer);
        Ok(self.g.term(self.tracer.reach(wire)?))
    }

    /// An array, a number, a literal or a tuple to stack, at `dtype`.
    pub fn term(&mut self, value: &Value, dtype: DType) -> Result<Term<'g>> {
        match value {
            Value::Array(array) if dtype == DType::C128 && array.unrounded().is_some() => {
                Ok(self.term(value, DType::F64)?.convert(dtype))
            }
            Value::Array(array)
                if dtype == DType::F64
                    && array.ty().dtype != dtype
                    && let Some(unrounded) = array.unrounded() =>
            {
                match &*unrounded {
                    Unrounded::Choice { condition, sides: [a, b] } => {
                        Ok(self.term(condition, DType::Bool)?.select(self.term(a, dtype)?, self.term(b, dtype)?))
                    }
                    Unrounded::Arithmetic { op, operands: [a, b], .. } => {
                        Ok(self.term(a, dtype)?.binary(*op, self.term(b, dtype)?))
                    }
                    Unrounded::Wide(wide) => self.term(wide, dtype),
                }
            }
            Value::Array(array) => Ok(match array.state() {
                State::Ready(buffer) => self.buffer(buffer)?,
                State::Traced(wire) => self.g.term(self.tracer.reach(wire)?),
            }
            .convert(dtype)),
            Value::Number(wire, _) => {
                let number = self.g.term(self.tracer.reach(*wire)?);
                self.check_fit(value, number, dtype);
                Ok(number.convert(dtype))
            }
            _ if let Some(number) = value.scalar() => self.scalar(number, dtype),
            _ if let Some(array) = self.tracer.host_array(value, dtype)? => self.constant(array),
            _ if let Some(ty) = value.ty() => Ok(self.stack(value.parts(), dtype)?.reshape(&ty.shape)),
            _ if value.is_text_column() => {
                bail!(Type, "numbers are needed here, not the text column {}", value.describe())
            }
            _ if let Some(items) = value.as_tuple() => match self.tracer.stack_on_host(items, dtype)? {
                Some(array) => self.constant(array),
                None => self.stack(items, dtype),
            },
            _ => bail!(Type, "an array or a number is needed here, not {}", value.describe()),
        }
    }

    /// At the dtype that it has, or would get with nothing to meet.
    pub fn own_term(&mut self, value: &Value) -> Result<Term<'g>> {
        let dtype = self.tracer.array_dtype(std::slice::from_ref(value))?;
        self.term(value, dtype)
    }

    fn stack(&mut self, items: &[Value], dtype: DType) -> Result<Term<'g>> {
        let terms = items.iter().map(|item| self.term(item, dtype)).collect::<Result<Vec<_>>>()?;
        let Some(first) = terms.first() else { return Ok(self.g.full(&Type::new(dtype, &[0]), 0)) };
        if let Some(other) = terms.iter().find(|term| term.shape() != first.shape()) {
            let (first, other) = (shape_text(&first.shape()), shape_text(&other.shape()));
            bail!(Shape, "the items of an array must have one shape, but these have {first} and {other}");
        }
        Ok(Term::stack(&terms, 0))
    }

    /// Fails at run time unless the number `value`, whose term is `number`, fits in `dtype`.
    fn check_fit(&mut self, value: &Value, number: Term<'g>, dtype: DType) {
        let from = number.dtype();
        let (least, greatest) = match dtype.kind() {
            _ if from == dtype || from == DType::Bool || from.is_complex() => return,
            Kind::Bool | Kind::Complex => return,
            Kind::Int => dtype.int_range(),
            Kind::Float => {
                let limit = dtype.overflow_threshold() as i128;
                (1 - limit, limit - 1)
            }
        };
        if from.is_int() && self.tracer.range(value).is_within(least, greatest) {
            return;
        }
        // An argument of a jitted function is checked on the host, at no cost to the compiled code.
        if let Value::Number(wire, _) = value
            && self.tracer.leave_fit_to_caller(*wire, dtype)
        {
            return;
        }
        let bound = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let fits = match (from.kind(), dtype.kind()) {
            (Kind::Bool | Kind::Complex, _) | (_, Kind::Bool | Kind::Complex) => return,
            (Kind::Int, Kind::Int | Kind::Float) => number.ge(bound(least)) & number.le(bound(greatest)),
            (Kind::Float, Kind::Int) => number.ceil().ge(least as f64) & number.lt((greatest + 1) as f64),
            (Kind::Float, Kind::Float) => number.abs().lt(dtype.overflow_threshold()) | !number.is_finite(),
        };
        let describe = move |bits: i64| does_not_fit(Scalar::from_bits(bits as u64, from), dtype);
        self.check(fits, number.bitcast(DType::I64), crate::Kind::Value, describe);
    }
}
