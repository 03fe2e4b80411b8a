//! Primitives that move elements about without changing them. All are linear.

use super::{Primitive, Tangents, Types, one};
use crate::Term;
use crate::lower::{Ssa, Writer, cpu, integers};
use crate::ops::Fold;
use crate::transform::{Batching, Differentiating, Transposing};
use anvl_dtype::{Shape, Type};

macro_rules! is_linear {
    () => {
        fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
            let tangents: Vec<Term> = (0..at.args.len()).map(|index| at.tangent(index)).collect();
            vec![Some(at.args[0].builder.apply(Clone::clone(self), &tangents))]
        }
    };
}

/// The same axes, behind a batch axis.
pub(super) fn shifted(axes: &[usize]) -> Shape {
    axes.iter().map(|axis| axis + 1).collect()
}

fn led_by(first: usize, rest: &[usize]) -> Shape {
    [first].iter().chain(rest).copied().collect()
}

/// `value` on one axis and `usual` on the others.
fn on_axis(rank: usize, axis: usize, value: usize, usual: usize) -> String {
    integers((0..rank).map(|other| if other == axis { value } else { usual }))
}

fn resized(ty: &Type, axis: usize, length: usize) -> Types {
    let mut ty = ty.clone();
    ty.shape[axis] = length;
    one(ty)
}

/// Axis `i` becomes axis `axes[i]` of `shape`. The axes increase.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Broadcast {
    pub shape: Shape,
    pub axes: Shape,
}

impl Primitive for Broadcast {
    fn infer(&self, args: &[&Type]) -> Types {
        let fits = |(&axis, &length): (&usize, &usize)| length == 1 || length == self.shape[axis];
        assert!(
            self.axes.len() == args[0].rank() && self.axes.iter().zip(&args[0].shape).all(fits),
            "{self:?} {args:?}"
        );
        one(Type::new(args[0].dtype, &self.shape))
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        vec![writer.broadcast(self, &args[0])]
    }

    is_linear!();

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let shape = at.ty(0).shape;
        let is_copied =
            |axis: &usize| self.axes.iter().position(|a| a == axis).is_none_or(|i| shape[i] != self.shape[*axis]);
        let copied: Shape = (0..self.shape.len()).filter(is_copied).collect();
        // The sum of a mask says whether any element was chosen.
        at.rearrange(0, |x| x.reduce(Fold::Sum, &copied).reshape(&shape));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).broadcast_in(&led_by(at.size, &self.shape), led_by(0, &shifted(&self.axes)))]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reshape(pub Shape);

impl Primitive for Reshape {
    fn infer(&self, args: &[&Type]) -> Types {
        let ty = Type::new(args[0].dtype, &self.0);
        assert_eq!(ty.count(), args[0].count(), "{} as {ty}", args[0]);
        one(ty)
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        writer.short_op("reshape", args, results)
    }

    is_linear!();

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let shape = at.ty(0).shape;
        at.rearrange(0, |x| x.reshape(&shape));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).reshape(&led_by(at.size, &self.0))]
    }
}

/// Axis `i` of the result is the argument's axis `self.0[i]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transpose(pub Shape);

impl Primitive for Transpose {
    fn infer(&self, args: &[&Type]) -> Types {
        assert_eq!(self.0.len(), args[0].rank());
        one(Type { dtype: args[0].dtype, shape: self.0.iter().map(|&axis| args[0].shape[axis]).collect() })
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        cpu::transpose(writer, &self.0, &args[0], &results[0])
            .unwrap_or_else(|| writer.op("transpose", args, &format!("permutation = {}", integers(&self.0)), results))
    }

    is_linear!();

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let mut inverse: Shape = (0..self.0.len()).collect();
        inverse.sort_by_key(|&axis| self.0[axis]);
        at.rearrange(0, |x| x.transpose(&inverse));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).transpose(&led_by(0, &shifted(&self.0)))]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    pub axis: usize,
    pub start: usize,
    pub count: usize,
    pub step: usize,
}

impl Slice {
    fn end(&self) -> usize {
        self.start + self.count.checked_sub(1).map_or(0, |gaps| gaps * self.step + 1)
    }
}

impl Primitive for Slice {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(self.end() <= args[0].shape[self.axis], "{self:?} of {}", args[0]);
        resized(args[0], self.axis, self.count)
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        let mut limits = args[0].ty.shape.clone();
        limits[self.axis] = self.end();
        let (starts, steps) =
            (on_axis(limits.len(), self.axis, self.start, 0), on_axis(limits.len(), self.axis, self.step, 1));
        let attributes = format!("start_indices = {starts}, limit_indices = {}, strides = {steps}", integers(&limits));
        writer.op("slice", args, &attributes, results)
    }

    is_linear!();

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let after = at.ty(0).shape[self.axis] - self.end();
        at.fill_out(0, |x| x.apply(Pad { axis: self.axis, before: self.start, after, between: self.step - 1 }));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).apply(Slice { axis: self.axis + 1, ..*self })]
    }
}

/// With zeros.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pad {
    pub axis: usize,
    pub before: usize,
    pub after: usize,
    pub between: usize,
}

impl Primitive for Pad {
    fn infer(&self, args: &[&Type]) -> Types {
        let length = args[0].shape[self.axis];
        resized(args[0], self.axis, self.before + length + length.saturating_sub(1) * self.between + self.after)
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        let zero = writer.splat(&Type::scalar(results[0].dtype), 0);
        let [low, high, between] =
            [self.before, self.after, self.between].map(|n| on_axis(results[0].rank(), self.axis, n, 0));
        let attributes = format!("edge_padding_low = {low}, edge_padding_high = {high}, interior_padding = {between}");
        writer.op("pad", &[args[0].clone(), zero], &attributes, results)
    }

    fn composition<'g>(&self, args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        let (mut x, axis, length) = (args[0], self.axis, args[0].shape()[self.axis]);
        if self.between > 0 && length > 1 {
            // Each entry gets its zeros on an axis of its own, and the last one's are cut off again.
            let spaced = x.insert_axis(axis + 1).pad_with(axis + 1, 0, self.between, 0);
            let spread = &resized(&x.ty(), axis, length * (self.between + 1))[0];
            x = spaced.reshape(&spread.shape).slice(axis, 0..spread.shape[axis] - self.between);
        }
        Some(vec![x.pad_with(axis, self.before, self.after, 0)])
    }

    is_linear!();

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let count = at.ty(0).shape[self.axis];
        at.rearrange(0, |x| x.stride(self.axis, self.before, count, self.between + 1));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).apply(Pad { axis: self.axis + 1, ..*self })]
    }
}

/// Moves the entries of an axis `by` places on, and the last ones round to the front. As slices, its transpose would be
/// a sum of padded arrays, which is several times slower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Roll {
    pub axis: usize,
    pub by: usize,
}

impl Primitive for Roll {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(self.by <= args[0].shape[self.axis]);
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        cpu::roll(writer, self, &args[0]).unwrap_or_else(|| writer.composed(self, args))
    }

    fn composition<'g>(&self, args: &[Term<'g>]) -> Option<Vec<Term<'g>>> {
        let (x, length) = (args[0], args[0].shape()[self.axis]);
        let cut = length - self.by;
        Some(vec![Term::concatenate(&[x.slice(self.axis, cut..length), x.slice(self.axis, 0..cut)], self.axis)])
    }

    is_linear!();

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let by = at.ty(0).shape[self.axis] - self.by;
        at.rearrange(0, |x| x.apply(Roll { by, ..*self }));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).apply(Roll { axis: self.axis + 1, ..*self })]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reverse(pub Shape);

impl Primitive for Reverse {
    fn infer(&self, args: &[&Type]) -> Types {
        one(args[0].clone())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        writer.op("reverse", args, &format!("dimensions = {}", integers(&self.0)), results)
    }

    is_linear!();

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        at.rearrange(0, |x| x.reverse(&self.0));
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.batched(0).reverse(&shifted(&self.0))]
    }
}

/// Along this axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Concatenate(pub usize);

impl Primitive for Concatenate {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(args.iter().all(|ty| resized(ty, self.0, 0) == resized(args[0], self.0, 0)), "{args:?}");
        resized(args[0], self.0, args.iter().map(|ty| ty.shape[self.0]).sum())
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        writer.op("concatenate", args, &format!("dimension = {} : i64", self.0), results)
    }

    is_linear!();

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        let mut start = 0;
        for index in 0..at.arity() {
            let end = start + at.ty(index).shape[self.0];
            at.rearrange(index, |x| x.slice(self.0, start..end));
            start = end;
        }
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![Term::concatenate(&at.all_batched(), self.0 + 1)]
    }
}
