//! Primitives that act on a program's hidden state: its first failed check, its reports to the host and
//! its random counter. Lowering turns that state into values, and carries it through control flow.

use super::{Binary, Fold, Primitive, Tangents, Types, absent_rules, one};
use crate::lower::{Ssa, Writer};
use crate::transform::{Batching, Differentiating, Transposing};
use crate::{Effects, Term};
use anvl_dtype::{DType, Scalar, Type};
use anvl_routine::random::{GAMMA, MIXERS};

/// Of a bool array that must be all true, and an i64 array whose element at the first failure is kept
/// for the message. Holds the number of the site that the failure is reported by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Check(pub usize);

impl Primitive for Check {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(*args[0] == args[1].with_dtype(DType::Bool) && args[1].dtype == DType::I64);
        Types::new()
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        if args[0].ty.count() > 0 {
            let failure = writer.state.failure.clone().expect("a graph with checks");
            let is_partitioned = writer.is_partitioned();
            let updated = writer.compose(&[args, &failure].concat(), |_, x| {
                let (mut failed, mut culprit, site, kept) = (!x[0], x[1], x[2], x[3]);
                if failed.rank() > 0 {
                    let first = failed.flatten().first_true(0);
                    let all = culprit.flatten();
                    // To take one element, a set of devices would gather them all.
                    culprit = if is_partitioned {
                        all.replace(all.positions(0).ne(first), 0).sum(&[0])
                    } else {
                        all.take(0, first)
                    };
                    failed = first.lt(failed.count());
                }
                let is_first = failed & site.eq(0);
                vec![site.replace(is_first, self.0 + 1), kept.replace(is_first, culprit)]
            });
            writer.state.failure = Some([updated[0].clone(), updated[1].clone()]);
        }
        Vec::new()
    }

    absent_rules!(jvp, transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let holds = at.batched(0);
        let holds = at.active.map_or(holds, |active| holds | !active.broadcast_leading(&holds.shape()));
        at.builder.push(*self, &[holds, at.batched(1)]).to_vec()
    }

    fn effects(&self) -> Effects {
        Effects { checks: true, ..Effects::default() }
    }

    fn cost(&self, args: &[&Type], _: &[&Type]) -> usize {
        args[0].count()
    }
}

/// Whether every check so far has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Healthy;

impl Primitive for Healthy {
    fn infer(&self, _: &[&Type]) -> Types {
        one(Type::scalar(DType::Bool))
    }

    fn lower(&self, writer: &mut Writer, _: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        vec![writer.healthy()]
    }

    absent_rules!(jvp, transpose, batch);
}

/// Of a bool array that says which elements of a batch speak, and the values to send to the host's
/// site of this number, each led by the same batch axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Report(pub usize);

impl Primitive for Report {
    fn infer(&self, args: &[&Type]) -> Types {
        assert!(args[0].dtype == DType::Bool && args.iter().all(|ty| ty.shape.starts_with(&args[0].shape)));
        Types::new()
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        let Some(token) = writer.state.token.clone() else { return Vec::new() };
        let healthy = writer.healthy();
        let speaks = writer.compose(&[args[0].clone(), healthy], |_, x| vec![x[0].reduce_all(Fold::Max) & x[1]]);
        let types = [token.ty.clone()];
        let operands = [std::slice::from_ref(&token), args].concat();
        let call = writer.region(&[], |writer, _| writer.report(self.0, &operands));
        let skip = writer.region(&[], |_, _| vec![token]);
        writer.state.token = writer.op_with_regions("if", &speaks, &[call, skip], "", &types).pop();
        Vec::new()
    }

    absent_rules!(jvp, transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let mut args = at.all_batched();
        args[0] = at.active.map_or(args[0], |active| args[0] & active.broadcast_leading(&args[0].shape()));
        at.builder.push(*self, &args).to_vec()
    }

    fn effects(&self) -> Effects {
        Effects { reports: true, ..Effects::default() }
    }
}

pub(super) const RANDOM: Effects = Effects { checks: false, reports: false, random: true, endless: false };

impl<'g> Term<'g> {
    /// As `random::scramble`, on ui64.
    fn scramble(self) -> Term<'g> {
        let fold = |x: Term<'g>, bits: i32| x ^ x.binary(Binary::ShiftRightLogical, bits);
        let once = fold(self, 30) * Scalar::Big(MIXERS[0]);
        fold(fold(once, 27) * Scalar::Big(MIXERS[1]), 31)
    }

    /// The random words of this ui64 key at these counters.
    pub fn random_words(self, counters: Term<'g>) -> Term<'g> {
        counters.binary(Binary::RandomWord, self)
    }
}

/// As `random::word`.
pub(super) fn random_word<'g>(counter: Term<'g>, key: Term<'g>) -> Term<'g> {
    ((counter * Scalar::Big(GAMMA) + key).scramble() ^ key).scramble()
}

/// Gives a fresh ui64 key, and steps the random counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Draw;

/// Sets the counter unless a check has failed, since then the program did not get this far.
pub(super) fn set_counter(writer: &mut Writer, next: Ssa) {
    let args = [writer.healthy(), next, writer.state.random.clone().expect("a graph that draws")];
    writer.state.random = writer.compose(&args, |_, x| vec![x[0].select(x[1], x[2])]).pop();
}

impl Primitive for Draw {
    fn infer(&self, _: &[&Type]) -> Types {
        one(Type::scalar(DType::U64))
    }

    fn lower(&self, writer: &mut Writer, _: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        let counter = writer.state.random.clone().expect("a graph that draws");
        let mut stepped = writer.compose(&[counter], |_, x| vec![x[0] + Scalar::Big(GAMMA), x[0].scramble()]);
        set_counter(writer, stepped.remove(0));
        stepped
    }

    absent_rules!(jvp, transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![at.builder.apply(Draw, &[]).random_words(at.builder.iota(Type::new(DType::U64, &[at.size]), 0))]
    }

    fn effects(&self) -> Effects {
        RANDOM
    }
}

/// Of an i64, from which the random counter starts again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seed;

impl Primitive for Seed {
    fn infer(&self, args: &[&Type]) -> Types {
        assert_eq!(*args[0], Type::scalar(DType::I64));
        Types::new()
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], _: &[Type]) -> Vec<Ssa> {
        let counter =
            writer.compose(args, |_, x| vec![(x[0].bitcast(DType::U64) + Scalar::Big(GAMMA)).scramble()]).remove(0);
        set_counter(writer, counter);
        Vec::new()
    }

    absent_rules!(jvp, transpose);

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        let seed = match at.args[0].batched || at.active.is_some() {
            true => {
                let reason = "`seed` cannot differ between the elements of a `vmap`, which get their own draws anyway";
                NoDerivative::of(reason, Type::scalar(DType::I64), &[at.args[0].term])
            }
            false => at.args[0].term,
        };
        at.builder.push(Seed, &[seed]).to_vec()
    }

    fn effects(&self) -> Effects {
        RANDOM
    }
}

/// Stands for a value that a transformation cannot give. It is an error only if something uses it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NoDerivative {
    pub reason: &'static str,
    pub ty: Type,
}

impl NoDerivative {
    pub(crate) fn of<'g>(reason: &'static str, ty: Type, args: &[Term<'g>]) -> Term<'g> {
        args[0].builder.apply(NoDerivative { reason, ty }, args)
    }
}

impl Primitive for NoDerivative {
    fn infer(&self, _: &[&Type]) -> Types {
        one(self.ty.clone())
    }

    fn lower(&self, writer: &mut Writer, _: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        writer.refuse(self.reason);
        vec![writer.splat(&results[0], 0)]
    }

    fn jvp<'g>(&self, at: &Differentiating<'_, 'g>) -> Tangents<'g> {
        let tangents: Vec<Term> = at.tangents.iter().flatten().copied().collect();
        vec![Some(NoDerivative::of(self.reason, self.ty.clone(), &tangents))]
    }

    fn transpose<'g>(&self, at: &mut Transposing<'_, 'g>) {
        for index in 0..at.arity() {
            at.add(index, NoDerivative::of(self.reason, at.ty(index), &[at.cotangent()]));
        }
    }

    fn batch<'g>(&self, at: &Batching<'_, 'g>) -> Vec<Term<'g>> {
        vec![NoDerivative::of(self.reason, self.ty.clone(), &at.terms_from(0)).repeated(at.size)]
    }
}
