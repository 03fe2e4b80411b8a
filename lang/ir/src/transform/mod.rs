//! Maps from graphs to graphs. Reverse mode is [`jvp`], then a split into what is known and what is
//! linear, then transposition of the linear part, so that each derivative is written once.

mod batch;
mod batch_call;
mod blocks;
mod custom;
mod jvp;
mod prune;
mod replay;
mod room;
mod snapshots;
mod split;
mod split_loop;
mod transpose;

pub use batch::{Batched, Batcher};
pub use jvp::{Dual, Mode, jvp};
pub use prune::{drop_unused_inputs, needed_inputs, prune};

pub(crate) use batch::Batching;
pub(crate) use jvp::Differentiating;
pub(crate) use transpose::Transposing;

use crate::ops::Op;
use crate::{Builder, Graph, Tag};
use anvl_dtype::DType;
use room::Room;
use split::{Halves, split};

fn has_derivatives(dtype: DType) -> bool {
    dtype.is_inexact()
}

/// A function ready for reverse mode.
pub struct Reversed {
    /// From the inputs to the outputs, followed by the residuals. It has all the effects.
    pub forward: Graph,
    /// From the residuals, followed by a cotangent for each chosen output, to one for each chosen input.
    pub backward: Graph,
}

/// The chosen inputs and outputs are floats. Loops keep about `room` bytes from their turns, and recompute the rest.
pub fn reverse(graph: &Graph, inputs: &[bool], outputs: &[bool], room: usize) -> Reversed {
    let both = Builder::new();
    let primals = both.inputs(graph.input_types());
    let duals = primals
        .iter()
        .zip(inputs)
        .map(|(&primal, &chosen)| Dual { primal, tangent: chosen.then(|| both.input(primal.ty())) });
    let results = Mode::Reverse.jvp(&both, graph, &duals.collect::<Vec<_>>());
    let tangents = chosen(&results, outputs).into_iter().map(Dual::tangent_or_zero);
    let both = prune(&both.finish(&results.iter().map(|dual| dual.primal).chain(tangents).collect::<Vec<_>>()));

    let is_linear: Vec<bool> = (0..both.inputs.len()).map(|index| index >= inputs.len()).collect();
    let mut gives_linear: Vec<bool> = (0..both.outputs.len()).map(|index| index >= outputs.len()).collect();
    let Halves { known: forward, linear, residuals } = split(&both, &is_linear, &mut gives_linear, Room::new(room));

    let types = linear.input_types().take(residuals).chain(linear.output_types());
    let backward = Builder::function(types, |builder, given| {
        let (residuals, cotangents) = given.split_at(residuals);
        let args = (0..linear.inputs.len()).map(|index| residuals.get(index).copied());
        let sums = transpose::transpose(builder, &linear, &args.collect::<Vec<_>>(), &[], cotangents);
        sums.into_iter().zip(linear.input_types()).filter_map(|(sum, ty)| Some(sum?.convert(ty.dtype))).collect()
    });
    Reversed { forward, backward: prune(&backward) }
}

/// Why a transformed graph cannot run, if it uses a value that could not be given, and what that value was for.
pub fn refusal(graph: &Graph) -> Option<(&'static str, &Tag)> {
    graph.find(&|_, node| match &node.op {
        Op::NoDerivative(missing) => Some((missing.reason, &node.tag)),
        _ => None,
    })
}

fn chosen<T: Clone>(items: &[T], marks: &[bool]) -> Vec<T> {
    items.iter().zip(marks).filter(|(_, marked)| **marked).map(|(item, _)| item.clone()).collect()
}

/// Marks in `marks` all that `more` marks, and says whether that changed anything.
fn widen(marks: &mut [bool], more: impl IntoIterator<Item = bool>) -> bool {
    marks.iter_mut().zip(more).fold(false, |changed, (mark, more)| changed | (more && !std::mem::replace(mark, true)))
}

fn inverted(marks: &[bool]) -> Vec<bool> {
    marks.iter().map(|mark| !mark).collect()
}

/// Takes each item from the list that its mark says.
fn interleaved<T>(marks: &[bool], marked: impl IntoIterator<Item = T>, others: impl IntoIterator<Item = T>) -> Vec<T> {
    let (mut marked, mut others) = (marked.into_iter(), others.into_iter());
    marks.iter().filter_map(|&mark| if mark { marked.next() } else { others.next() }).collect()
}
