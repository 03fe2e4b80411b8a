//! A function with a rule of its own for its derivative. Apart from that, a call is the same as its body.

use super::{Op, Types};
use crate::Graph;
use anvl_dtype::Type;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub body: Rc<Graph>,
    pub rule: Rule,
}

/// A custom rule takes all of the call's arguments first. It is for the `varying` ones that lead them, which are floats.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// Reverse mode keeps the arguments, and runs the body again.
    Checkpoint,
    Jvp {
        varying: usize,
        /// Also takes their tangents. Gives the results, and then a tangent for each that is a float.
        rule: Rc<Graph>,
    },
    Vjp {
        varying: usize,
        /// Gives the results, and then residuals.
        forward: Rc<Graph>,
        /// Also takes the residuals, and a cotangent for each result that is a float. Gives the arguments' cotangents.
        backward: Rc<Graph>,
    },
}

impl From<Call> for Op {
    fn from(call: Call) -> Op {
        Op::Call(call)
    }
}

impl Call {
    pub fn checkpoint(body: Graph) -> Call {
        Call { body: Rc::new(body), rule: Rule::Checkpoint }
    }

    pub(super) fn infer(&self, args: &[&Type]) -> Types {
        assert!(self.body.input_types().eq(args.iter().copied()));
        self.body.output_types().cloned().collect()
    }

    pub(super) fn map_graphs(&self, change: impl Fn(&Rc<Graph>) -> Rc<Graph>) -> Call {
        let rule = match self.rule {
            Rule::Checkpoint => Rule::Checkpoint,
            Rule::Jvp { varying, ref rule } => Rule::Jvp { varying, rule: change(rule) },
            Rule::Vjp { varying, ref forward, ref backward } => {
                Rule::Vjp { varying, forward: change(forward), backward: change(backward) }
            }
        };
        Call { body: change(&self.body), rule }
    }
}
