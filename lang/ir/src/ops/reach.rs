//! Which elements of its arguments reach each element of an operation's results, for tracing a NaN to its cause.

use super::{Cumulate, Fold, Op};
use crate::Term;
use anvl_dtype::Type;

impl Op {
    /// Whether its results hold only constants and elements of its arguments.
    pub fn only_moves(&self) -> bool {
        use Op::*;
        match self {
            Scatter(scatter) => !scatter.adds,
            Constant(_) | Broadcast(_) | Reshape(_) | Transpose(_) | Slice(_) | Pad(_) | Roll(_) | Reverse(_) => true,
            other => matches!(other, Concatenate(_) | Gather(_) | Compress(_) | Barrier(_) | Shard(_)),
        }
    }

    /// Each float among the `args` is replaced by unsigned marks of its shape, where `is_mark` says. Gives the greatest
    /// mark that reaches each element of the results. If it is not known which do, all are taken to.
    pub fn spread<'g>(&self, args: &[Term<'g>], is_mark: &[bool], results: &[&Type]) -> Vec<Term<'g>> {
        let marks = args.iter().zip(is_mark).filter(|(_, is_mark)| **is_mark).map(|(&marks, _)| marks);
        let greatest = |terms: Vec<Term<'g>>| terms.into_iter().reduce(Term::maximum).expect("an argument has marks");
        let last = args[0].rank().saturating_sub(1);
        let spread = match self {
            _ if self.only_moves() || matches!(self, Op::Select(_)) => {
                return args[0].builder.push(self.clone(), args).to_vec();
            }
            Op::Unary(_)
            | Op::Binary(_)
            | Op::MulAdd(_)
            | Op::Convert(_)
            | Op::Part(_)
            | Op::Join(_)
            | Op::Special(_) => greatest(marks.collect()),
            Op::Reduce(reduce) => args[0].reduce(Fold::Max, &reduce.axes),
            &Op::Cumulate(Cumulate { axis, reverse, .. }) => args[0].cumulate(Fold::Max, axis, reverse),
            Op::Softmax(_) | Op::Sort(_) => args[0].reduce_keeping(Fold::Max, &[last]),
            Op::MatMul(product) => {
                let [a, b] = [0, 1].map(|side| if product.transposed[side] { args[side].t() } else { args[side] });
                a.reduce_keeping(Fold::Max, &[last]).maximum(b.reduce_keeping(Fold::Max, &[last - 1]))
            }
            Op::Scatter(scatter) => {
                let is_hit = args[0].zeros_like().scatter(&scatter.windows, &args[2..], args[1].minimum(1), true).ne(0);
                args[0].maximum(is_hit.select(args[1].reduce_all(Fold::Max), 0))
            }
            _ => greatest(marks.map(|marks| marks.reduce_all(Fold::Max)).collect()),
        };
        results.iter().map(|ty| spread.broadcast_to(&ty.shape)).collect()
    }
}
