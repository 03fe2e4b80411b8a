//! NumPy's indexing as one gather or scatter of windows, and the reshaping around it.

use super::index::{Stride, step_of, stride};
use super::mask::{MASK_ROLE, ensure_mask, true_positions};
use super::subscript::{Part, checked_positions};
use super::{common_shape, range_length};
use crate::stop::Result;
use crate::trace::Operation;
use crate::value::Value;
use anvl_dtype::{DType, Shape, Type};
use anvl_ir::Term;
use anvl_ir::ops::Windows;

/// What is taken of one axis.
enum Pick<'g> {
    Whole,
    Window(Term<'g>, usize),
    /// A start, a count and a step that is not 1.
    Strided(Term<'g>, usize, i64),
    Positions(Term<'g>),
}

/// Where an axis of the result comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    New,
    Axis(usize),
    /// All the axes of the index arrays.
    Arrays,
}

pub(super) struct Selection<'g> {
    windows: Windows,
    starts: Vec<Term<'g>>,
    /// The stack of windows without the axes that are one point wide, and the order that its axes have in the result.
    squeezed: Shape,
    order: Shape,
    pub shape: Shape,
}

struct Picker<'p, 'a, 'g> {
    op: &'p mut Operation<'a, 'g>,
    /// Known slices are cut from this at once when reading.
    whole: Term<'g>,
    is_reading: bool,
    picks: Vec<Pick<'g>>,
    /// The shapes of index arrays that belong to no axis: bools.
    extra_shapes: Vec<Shape>,
}

impl<'g> Picker<'_, '_, 'g> {
    fn known_slice(&mut self, Stride { start, count, step }: Stride) -> Result<Pick<'g>> {
        let axis = self.picks.len();
        if count == self.whole.shape()[axis] && step == 1 {
            return Ok(Pick::Whole);
        }
        // Outside `jit` a plain slice's start is a parameter, so that a moving window compiles once. But each device
        // of a set would then get all of the window, so there a large one is fixed.
        let is_large = self.op.is_on_set() && count > self.whole.shape()[axis] / 4 && count > 1;
        if self.is_reading && (step != 1 || count == 0 || is_large || self.op.tracer.is_in_jit()) {
            let lowest = if step > 0 { start } else { start - (count - 1) * step.unsigned_abs() as usize };
            let cut = self.whole.stride(axis, lowest, count, step.unsigned_abs() as usize);
            self.whole = if step > 0 { cut } else { cut.reverse(&[axis]) };
            return Ok(Pick::Whole);
        }
        let start = self.op.scalar(start, DType::I64)?;
        Ok(if step == 1 { Pick::Window(start, count) } else { Pick::Strided(start, count, step) })
    }

    fn slice(&mut self, bounds: &[Value; 3]) -> Result<Pick<'g>> {
        let (axis, [start, stop, step]) = (self.picks.len(), bounds);
        let length = self.whole.shape()[axis];
        let is_moving = |bound: &Value| !bound.is_computed() && self.op.tracer.is_tracing();
        if !is_moving(start) || !is_moving(stop) {
            let stride = stride(self.op.tracer, bounds, length)?;
            return self.known_slice(stride);
        }
        [start, stop].into_iter().try_for_each(|bound| bound.ensure_integer("a bound of a slice"))?;
        let (step, distance) = (step_of(self.op.tracer, step)?, self.op.distance(start, stop)?);
        let (count, size, range) = (range_length(0, distance, step), length as i64, self.op.tracer.range(start));
        let first = self.op.term(start, DType::I64)?;
        let reach = (count as i64 - 1).saturating_mul(step);
        if count > 0
            && !(range.is_within((-reach).max(0).into(), (size - 1).saturating_sub(reach.max(0)).into())
                && range.least.saturating_add(distance) >= 0)
        {
            // NumPy would cut the slice short where an end leaves the axis, or the two are counted from different ends.
            let from_start = first.replace(first.lt(0), first + size);
            let inside = |position: Term<'g>| position.ge(0) & position.lt(size);
            let holds = inside(from_start) & inside(from_start + reach) & first.lt(0).eq((first + distance).lt(0));
            let describe = move |first: i64| {
                format!(
                    "the slice {first}:{} is out of range for axis {axis} of length {length}",
                    first.wrapping_add(distance)
                )
            };
            self.op.check(holds, first, crate::Kind::Index, describe);
        }
        if count == 0 && distance != 0 && range.least.min(range.least.saturating_add(distance)) < 0 {
            let describe = move |first: i64| {
                format!(
                    "the ends of the slice {first}:{} are counted from different sides",
                    first.wrapping_add(distance)
                )
            };
            self.op.check(first.lt(0).eq((first + distance).lt(0)), first, crate::Kind::Index, describe);
        }
        let first = if range.least >= 0 { first } else { first.replace(first.lt(0), first + size) };
        Ok(if step == 1 { Pick::Window(first, count) } else { Pick::Strided(first, count, step) })
    }

    fn mask(&mut self, mask: &Value) -> Result<()> {
        ensure_mask(mask, &self.whole.shape(), self.picks.len())?;
        if mask.ty().is_some_and(|ty| ty.rank() == 0) {
            let is_set = self.op.tracer.known(mask, MASK_ROLE)?;
            self.extra_shapes.push(Shape::from_slice(&[is_set.as_i128() as usize]));
        } else {
            self.picks.extend(true_positions(self.op, mask)?.into_iter().map(Pick::Positions));
        }
        Ok(())
    }
}

impl<'g> Selection<'g> {
    /// Also gives the array to read from.
    pub fn for_reading(op: &mut Operation<'_, 'g>, base: &Value, parts: &[Part]) -> Result<(Term<'g>, Selection<'g>)> {
        Selection::new(op, base, parts, true)
    }

    pub fn for_writing(op: &mut Operation<'_, 'g>, base: &Value, parts: &[Part]) -> Result<(Term<'g>, Selection<'g>)> {
        Selection::new(op, base, parts, false)
    }

    fn new(
        op: &mut Operation<'_, 'g>,
        base: &Value,
        parts: &[Part],
        is_reading: bool,
    ) -> Result<(Term<'g>, Selection<'g>)> {
        let whole = op.own_term(base)?;
        let mut picker = Picker { op, whole, is_reading, picks: Vec::new(), extra_shapes: Vec::new() };
        let mut sources = Vec::new();
        for part in parts {
            let axis = picker.picks.len();
            match part {
                Part::NewAxis | Part::Gap => {}
                Part::Slice(bounds) => picker.slice(bounds).map(|pick| picker.picks.push(pick))?,
                Part::Positions(index) => checked_positions(picker.op, index, axis, whole.shape()[axis])
                    .map(|at| picker.picks.push(Pick::Positions(at)))?,
                Part::Mask(mask) => picker.mask(mask)?,
            }
            sources.push(match part {
                Part::Gap => None,
                Part::NewAxis => Some(Source::New),
                Part::Slice(_) => Some(Source::Axis(axis)),
                _ => Some(Source::Arrays),
            });
        }
        // The index arrays' axes stand where the arrays do if those are side by side, and else come first.
        sources.dedup_by(|a, b| *a == Some(Source::Arrays) && a == b);
        let mut sources: Vec<Source> = sources.into_iter().flatten().collect();
        if sources.iter().filter(|&&source| source == Source::Arrays).count() > 1 {
            sources.retain(|&source| source != Source::Arrays);
            sources.insert(0, Source::Arrays);
        }
        Ok((picker.whole, Selection::arrange(picker.whole, &picker.picks, picker.extra_shapes, &sources)?))
    }

    fn arrange(
        whole: Term<'g>,
        picks: &[Pick<'g>],
        mut shapes: Vec<Shape>,
        sources: &[Source],
    ) -> Result<Selection<'g>> {
        shapes.extend(
            picks
                .iter()
                .filter_map(|pick| if let Pick::Positions(positions) = pick { Some(positions.shape()) } else { None }),
        );
        let arrays = common_shape(shapes.iter().map(|shape| &shape[..]))?;
        // A strided slice is one more axis of starts.
        let (mut squeezed, mut places) = (arrays.clone(), vec![0; picks.len()]);
        for (axis, pick) in picks.iter().enumerate() {
            if let Pick::Strided(_, count, _) = pick {
                places[axis] = squeezed.len();
                squeezed.push(*count);
            }
        }
        let (leading, mut windows, mut starts) = (squeezed.clone(), Windows::points(&[]), Vec::new());
        for (axis, pick) in picks.iter().enumerate() {
            let (start, size) = match *pick {
                Pick::Whole => (None, whole.shape()[axis]),
                Pick::Window(start, count) => (Some(start.broadcast_to(&leading)), count),
                Pick::Positions(positions) => (Some(positions.broadcast_to(&arrays).broadcast_leading(&leading)), 1),
                Pick::Strided(start, _, step) => {
                    (Some(whole.builder.iota(Type::new(DType::I64, &leading), places[axis]) * step + start), 1)
                }
            };
            if matches!(pick, Pick::Whole | Pick::Window(..)) {
                places[axis] = squeezed.len();
                squeezed.push(size);
            }
            if let Some(start) = start {
                windows.axes.push(axis);
                windows.sizes.push(size);
                starts.push(start);
            }
        }
        let (mut order, mut shape) = (Shape::new(), Shape::new());
        for source in sources {
            let axes = match *source {
                Source::New => 0..0,
                Source::Axis(axis) => places[axis]..places[axis] + 1,
                Source::Arrays => 0..arrays.len(),
            };
            shape.extend(axes.clone().map(|axis| squeezed[axis]).chain((*source == Source::New).then_some(1)));
            order.extend(axes);
        }
        Ok(Selection { windows, starts, squeezed, order, shape })
    }

    pub fn read(&self, whole: Term<'g>) -> Term<'g> {
        let stack = if self.starts.is_empty() {
            whole.broadcast_to(&self.squeezed)
        } else {
            whole.gather(&self.windows, &self.starts)
        };
        stack.reshape(&self.squeezed).transpose(&self.order).reshape(&self.shape)
    }

    /// `update` has the selection's shape.
    pub fn write(&self, whole: Term<'g>, update: Term<'g>, adds: bool) -> Term<'g> {
        let mut inverse: Shape = (0..self.order.len()).collect();
        inverse.sort_by_key(|&axis| self.order[axis]);
        let stack =
            update.reshape(&self.order.iter().map(|&axis| self.squeezed[axis]).collect::<Shape>()).transpose(&inverse);
        let Some(first) = self.starts.first() else {
            let update = if update.count() == 0 { return whole } else { stack.reshape(&whole.shape()) };
            return if adds { anvl_ir::ops::Fold::Sum.of(whole, update) } else { update };
        };
        let mut window = whole.shape();
        self.windows.axes.iter().zip(&self.windows.sizes).for_each(|(&axis, &size)| window[axis] = size);
        let stack = stack.reshape(&[&first.shape()[..], &window].concat());
        if adds && first.count() > 1 {
            // Positions may repeat, and then this is a sum.
            return whole.widened().scatter(&self.windows, &self.starts, stack.widened(), true).convert(whole.dtype());
        }
        whole.scatter(&self.windows, &self.starts, stack, adds)
    }
}
