//! Reading and writing windows at run-time positions. The caller checks that they are in range.

use super::layout::shifted;
use super::{Primitive, Tangents, Types, one};
use crate::Term;
use crate::lower::{Ssa, Writer, integers, list};
use crate::ops::Fold;
use crate::transform::{Batching, Differentiating, Transposing};
use anvl_dtype::{DType, Shape, Type};

/// A window spans `sizes[i]` entries of axis `axes[i]`, and the whole of every other axis. Its starts
/// are one array for each of `axes`, all of one type; a stack of windows has their axes, then the window's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Windows {
    pub axes: Shape,
    pub sizes: Shape,
}

impl Windows {
    pub fn points(axes: &[usize]) -> Windows {
        Windows { axes: axes.into(), sizes: axes.iter().map(|_| 1).collect() }
    }

    fn shape_in(&self, whole: &[usize]) -> Shape {
        let mut shape = Shape::from_slice(whole);
        self.axes.iter().zip(&self.sizes).for_each(|(&axis, &size)| shape[axis] = size);
        shape
    }

    fn stack_type(&self, whole: &Type, starts: &[&Type]) -> Type {
        assert!(starts.len() == self.axes.len() && starts.iter().all(|ty| *ty == starts[0]), "{starts:?}");
        Type::new(whole.dtype, &[&starts[0].shape[..], &self.shape_in(&whole.shape)].concat())
    }

    fn overruns(&self, whole: &Type) -> bool {
        self.axes.iter().zip(&self.sizes).any(|(&axis, &size)| size > whole.shape[axis]) || whole.count() == 0
    }

    fn behind_batch(&self) -> Windows {
        Windows { axes: shifted(&self.axes), sizes: self.sizes.clone() }
    }

    /// The windows and starts that give each element of a batch its own positions.
    fn per_element<'g>(&self, starts: &[Term<'g>]) -> (Windows, Vec<Term<'g>>) {
        let mut windows = self.behind_batch();
        windows.axes.insert(0, 0);
        windows.sizes.insert(0, 1);
        (windows, [&[starts[0].builder.iota(starts[0].ty(), 0)], starts].concat())
    }

    fn scalar_starts(&self, writer: &mut Writer, rank: usize, starts: &[Ssa]) -> Vec<Ssa> {
        let zero = writer.splat(&starts[0].ty, 0);
        (0..rank).map(|axis| self.axes.iter().position(|&a| a == axis).map_or(&zero, |i| &starts[i]).clone()).collect()
    }

    /// With no `fold`, the update replaces what was there.
    fn lower_scatter(&self, writer: &mut Writer, whole: &Ssa, update: &Ssa, starts: &[Ssa], fold: Option<Fold>) -> Ssa {
        let leading = starts[0].ty.rank();
        let attributes = format!(
            "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = {}, scatter_dims_to_operand_dims = {}, \
             index_vector_dim = {leading}>",
            list(leading..update.ty.rank()),
            list(&self.axes),
        );
        let args = [whole.clone(), index_vectors(writer, starts), update.clone()];
        let element = Type::scalar(whole.ty.dtype);
        let combine = writer.formula(&[element.clone(), element], |x| fold.map_or(x[1], |fold| fold.of(x[0], x[1])));
        writer.op_with_regions("scatter", &args, &[combine], &attributes, std::slice::from_ref(&whole.ty)).remove(0)
    }

    /// A scatter's update, with each element replaced by the last one that goes to the same place. A GPU writes them in
    /// any order, which then makes no difference. The last is the greatest position in the update that reaches a place;
    /// axes that the windows span whole are left out of that search.
    fn last_writes(&self, writer: &mut Writer, args: &[Ssa]) -> Ssa {
        let (whole, update, starts) = (&args[0].ty, &args[1], &args[2..]);
        let spanned = || (0..whole.rank()).filter(|axis| !self.axes.contains(axis));
        let dtype = if update.ty.count() > i32::MAX as usize { DType::I64 } else { DType::I32 };
        let parts = writer.compose(&[], |g, _| {
            let serials = g.iota(Type::new(dtype, &[update.ty.count()]), 0).reshape(&update.ty.shape);
            let firsts = spanned().fold(serials, |x, axis| x.slice(starts[0].ty.rank() + axis, 0..1));
            let places = spanned().fold(g.full(&whole.with_dtype(dtype), 0), |x, axis| x.slice(axis, 0..1));
            vec![serials, firsts, places]
        });
        let greatest = self.lower_scatter(writer, &parts[2], &parts[1], starts, Some(Fold::Max));
        let args = [&[update.clone(), greatest], &parts[..2], starts].concat();
        let chosen = writer.compose(&args, |_, x| {
            let (update, greatest, serials, firsts) = (x[0], x[1], x[2], x[3]);
            vec![update.flatten().take(0, serials + (greatest.gather(self, &x[4..]) - firsts))]
        });
        chosen[0].clone()
    }
}

fn index_vectors(writer: &mut Writer, starts: &[Ssa]) -> Ssa {
    writer.compose(starts, |_, starts| vec![Term::stack(starts, starts[0].rank())]).remove(0)
}

/// Of an array and the starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gather(pub Windows);

impl Primitive for Gather {
    fn infer(&self, args: &[&Type]) -> Types {
        one(self.0.stack_type(args[0], &args[1..]))
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        let (whole, starts) = (&args[0], &args[1..]);
        if self.0.overruns(&whole.ty) {
            return vec![writer.splat(&results[0], 0)];
        }
        let (sizes, leading) = (integers(self.0.shape_in(&whole.ty.shape)), starts[0].ty.rank());
        if leading == 0 {
            let args = [&args[..1], &self.0.scalar_starts(writer, whole.ty.rank(), starts)].concat();
            return writer.op("dynamic_slice", &args, &format!("slice_sizes = {sizes}"), results);
        }
        let attributes = format!(
            "dimension_numbers = #stablehlo.gather<offset_dims = {}, start_index_map = {}, index_vector_dim = {leading}>, \
             slice_sizes = {sizes}",
            list(leading..results[0].rank()),
            list(&self.0.axes),
        );
        let vectors = index_vectors(writer, starts);
        writer.op("gather", &[whole.clone(), vectors], &attributes, results)
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        vec![Some(at.tangent(0).gather(&self.0, &at.args[1..]))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        at.add_at(0, &self.0, &at.known_from(1));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let whole = at.args[0].term;
        if !at.any_batched_from(1) {
            let starts = at.terms_from(1);
            return vec![whole.gather(&self.0.behind_batch(), &starts).move_axis(starts[0].rank(), 0)];
        }
        let starts = at.batched_from(1);
        if !at.args[0].batched {
            return vec![whole.gather(&self.0, &starts)];
        }
        let (windows, starts) = self.0.per_element(&starts);
        vec![whole.gather(&windows, &starts).remove_axis(starts[0].rank())]
    }
}

/// Of an array, a stack of windows to write or add, and their starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scatter {
    pub windows: Windows,
    pub adds: bool,
}

impl Primitive for Scatter {
    fn infer(&self, args: &[&Type]) -> Types {
        assert_eq!(*args[1], self.windows.stack_type(args[0], &args[2..]));
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        let (whole, update, starts) = (&args[0], &args[1], &args[2..]);
        let leading = starts[0].ty.rank();
        if self.windows.overruns(&whole.ty) || update.ty.count() == 0 {
            return vec![whole.clone()];
        }
        if leading == 0 && self.adds {
            return writer.compose(args, |_, x| {
                vec![x[0].scatter(&self.windows, &x[2..], x[0].gather(&self.windows, &x[2..]) + x[1], false)]
            });
        }
        if leading == 0 {
            let args = [&args[..2], &self.windows.scalar_starts(writer, whole.ty.rank(), starts)].concat();
            return writer.op("dynamic_update_slice", &args, "", results);
        }
        let may_race = !self.adds && starts[0].ty.count() > 1 && !writer.is_for_cpu();
        let update = if may_race { &self.windows.last_writes(writer, args) } else { update };
        vec![self.windows.lower_scatter(writer, whole, update, starts, self.adds.then_some(Fold::Sum))]
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        vec![Some(at.tangent(0).scatter(&self.windows, &at.args[2..], at.tangent(1), self.adds))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let (starts, cotangent) = (at.known_from(2), at.cotangent());
        let mut written = cotangent.gather(&self.windows, &starts);
        if self.adds {
            at.pass(0, |cotangent| cotangent);
            return at.add(1, written);
        }
        if starts[0].count() > 1 {
            // Of several writes to one place, only the one that stayed has a derivative.
            let builder = cotangent.builder;
            let serials = builder.iota(Type::new(DType::I64, &[written.count()]), 0).reshape(&written.shape());
            let blank = builder.full(&cotangent.ty().with_dtype(DType::I64), 0);
            let stayed = blank.scatter(&self.windows, &starts, serials, false).gather(&self.windows, &starts);
            written = stayed.eq(serials).select(written, 0);
        }
        let zeros = |dtype| cotangent.builder.full(&written.ty().with_dtype(dtype), 0);
        at.fill_out(0, |x| x.scatter(&self.windows, &starts, zeros(x.dtype()), false));
        at.add(1, written);
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let (whole, update) = (at.batched(0), at.batched(1));
        if !at.any_batched_from(2) {
            let starts = at.terms_from(2);
            let update = update.move_axis(0, starts[0].rank());
            return vec![whole.scatter(&self.windows.behind_batch(), &starts, update, self.adds)];
        }
        let (windows, starts) = self.windows.per_element(&at.batched_from(2));
        vec![whole.scatter(&windows, &starts, update.insert_axis(starts[0].rank()), self.adds)]
    }

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        args[1].count().saturating_mul(2)
    }
}
