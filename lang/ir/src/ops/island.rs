use super::{Broadcast, Op, Primitive, Reshape, Types, absent_rules};
use crate::lower::{Ssa, Writer};
use crate::{Builder, Graph};
use anvl_dtype::{Shape, Type};
use std::rc::Rc;

/// Work in compiled code that is left to the direct path. Lowering makes these, once no transformation is left to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Island {
    pub graph: Rc<Graph>,
    /// If it can be done a few rows at a time: for each input, whether its first axis counts those rows.
    pub has_rows: Option<Vec<bool>>,
}

impl Island {
    /// The same work for so many rows.
    pub fn with_rows(&self, rows: usize) -> Option<Graph> {
        let cut = |shape: &Shape| [rows].iter().chain(&shape[1..]).copied().collect::<Shape>();
        let input = |(ty, &has_rows): (&Type, &bool)| match has_rows {
            true => Type::new(ty.dtype, &cut(&ty.shape)),
            false => ty.clone(),
        };
        let inputs: Vec<Type> = self.graph.input_types().zip(self.has_rows.as_ref()?).map(input).collect();
        Some(Builder::function(&inputs, |builder, inputs| {
            self.graph.interpret(inputs.iter().copied(), |node, args| match &node.op {
                Op::Broadcast(whole) => builder.push(Broadcast { shape: cut(&whole.shape), ..whole.clone() }, args),
                Op::Reshape(Reshape(shape)) => builder.push(Reshape(cut(shape)), args),
                op => builder.push(op.clone(), args),
            })
        }))
    }

    /// The bytes in its largest array.
    pub fn largest_bytes(&self) -> usize {
        let made = self.graph.nodes.iter().flat_map(|node| node.args.iter().copied().chain(node.results()));
        made.map(|var| self.graph.ty(var).bytes()).max().unwrap_or(0)
    }
}

impl Primitive for Island {
    fn infer(&self, _: &[&Type]) -> Types {
        self.graph.output_types().cloned().collect()
    }

    fn lower(&self, writer: &mut Writer, args: &[Ssa], results: &[Type]) -> Vec<Ssa> {
        writer.island(self, args, results)
    }

    absent_rules!(jvp, transpose, batch);

    fn cost(&self, _: &[&Type], _: &[&Type]) -> usize {
        crate::lower::nanoseconds(&self.graph)
    }
}
