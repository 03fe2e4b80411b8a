use super::{Primitive, Types, absent_rules};
use crate::lower::{Ssa, Writer};
use anvl_dtype::Type;
use anvl_routine::Kernel;

/// A call of a CPU kernel, which a complex factorisation or a 16-bit product becomes once no transformation is left to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Native {
    pub kernel: Kernel,
    pub results: Vec<Type>,
    pub nanoseconds: usize,
}

impl Primitive for Native {
    fn infer(&self, _: &[&Type]) -> Types {
        self.results.iter().cloned().collect()
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        if !writer.calls_host() {
            writer.refuse("`eig` and the factorisations of complex matrices have no portable StableHLO");
        }
        writer.kernel(self.kernel, args, results)
    }

    absent_rules!(jvp, transpose, batch);

    fn cost(&self, _: &[&Type], _: &[&Type]) -> usize {
        self.nanoseconds
    }
}
