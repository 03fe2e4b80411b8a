//! Removes what neither an output nor an effect needs, in sub-graphs too.

use super::{chosen, interleaved, widen};
use crate::ops::{Call, Cond, Loop, LoopParts, Op, Rule};
use crate::{Builder, Graph, Node, Term};

/// The inputs stay as they are.
pub fn prune(graph: &Graph) -> Graph {
    rebuild(graph, &vec![true; graph.inputs.len()], &vec![true; graph.outputs.len()])
}

/// Prunes, drops the unused inputs but for those marked in `kept`, and marks there all that remain.
pub fn drop_unused_inputs(graph: &Graph, kept: &mut [bool]) -> Graph {
    let outputs = vec![true; graph.outputs.len()];
    widen(kept, needed_inputs(graph, &outputs));
    rebuild(graph, kept, &outputs)
}

/// Which of a node's arguments and results are needed.
struct Needs {
    args: Vec<bool>,
    results: Vec<bool>,
}

/// The operand that both branches give back unchanged as this output.
fn forwarded(cond: &Cond, output: usize) -> Option<usize> {
    let [a, b] =
        cond.branches.each_ref().map(|branch| branch.inputs.iter().position(|&var| var == branch.outputs[output]));
    a.filter(|_| a == b)
}

fn is_unchanged(repetition: &Loop, carry: usize) -> bool {
    let is_flag = repetition.exits && carry == 0;
    !is_flag && repetition.body.inputs[1 + repetition.constants + carry] == repetition.body.outputs[carry]
}

fn needs(node: &Node, mut results: Vec<bool>) -> Needs {
    let mut args = vec![!matches!(node.op, Op::Cond(_) | Op::Loop(_)); node.args.len()];
    match &node.op {
        Op::Cond(cond) => {
            for (output, needed) in results.iter_mut().enumerate() {
                if let Some(input) = forwarded(cond, output) {
                    args[1 + input] |= std::mem::take(needed);
                }
            }
            for branch in &cond.branches {
                widen(&mut args[1..], needed_inputs(branch, &results));
            }
        }
        Op::Loop(repetition) => {
            if repetition.exits {
                results[1] = true;
            }
            loop {
                args = needed_inputs(&repetition.body, &results[1..]);
                if !widen(&mut results[1..], repetition.parts(&args).carry) {
                    break;
                }
            }
            widen(&mut args[1 + repetition.constants..], results[1..=repetition.carried].iter().copied());
            widen(&mut args[1..], [repetition.resumes]);
        }
        Op::Call(Call { body, rule: Rule::Checkpoint }) => {
            return Needs { args: needed_inputs(body, &results), results };
        }
        _ => {}
    }
    if let Some(first) = args.first_mut() {
        *first = true;
    }
    Needs { args, results }
}

/// The needs of each live node, and which variables are live.
fn liveness(graph: &Graph, outputs: &[bool]) -> (Vec<Option<Needs>>, Vec<bool>) {
    let mut live = vec![false; graph.var_count()];
    chosen(&graph.outputs, outputs).iter().for_each(|var| live[var.index()] = true);
    let visit = |node: &Node| {
        let results: Vec<bool> = node.results().map(|var| live[var.index()]).collect();
        if !results.contains(&true) && !node.op.effects().any() {
            return None;
        }
        let needs = needs(node, results);
        chosen(&node.args, &needs.args).iter().for_each(|var| live[var.index()] = true);
        Some(needs)
    };
    let mut nodes: Vec<_> = graph.nodes.iter().rev().map(visit).collect();
    nodes.reverse();
    (nodes, live)
}

/// Those that the marked outputs, or an effect, depend on.
pub fn needed_inputs(graph: &Graph, outputs: &[bool]) -> Vec<bool> {
    let (_, live) = liveness(graph, outputs);
    graph.inputs.iter().map(|var| live[var.index()]).collect()
}

fn rebuild(graph: &Graph, inputs: &[bool], outputs: &[bool]) -> Graph {
    let builder = Builder::new();
    let inputs = graph.input_types().zip(inputs).map(|(ty, &kept)| kept.then(|| builder.input(ty.clone())));
    builder.finish(&copy_live(&builder, graph, inputs.collect(), outputs))
}

fn copy_live<'g>(
    builder: &'g Builder,
    graph: &Graph,
    inputs: Vec<Option<Term<'g>>>,
    outputs: &[bool],
) -> Vec<Term<'g>> {
    let mut nodes = liveness(graph, outputs).0.into_iter();
    let results = graph.interpret(inputs, |node, args| match (nodes.next().flatten(), &node.op) {
        (None, _) => vec![None; node.results().len()],
        (Some(needs), Op::Cond(cond)) => copy_cond(cond, args, &needs),
        (Some(needs), Op::Loop(repetition)) => copy_loop(repetition, args, &needs),
        (Some(needs), Op::Call(Call { body, rule: Rule::Checkpoint })) => {
            let call = Call::checkpoint(rebuild(body, &needs.args, &needs.results));
            let results = builder.push(call, &present(&chosen(args, &needs.args)));
            interleaved(&needs.results, results.into_iter().map(Some), std::iter::repeat(None))
        }
        (Some(_), op) => builder.push(op.clone(), &present(args)).into_iter().map(Some).collect(),
    });
    present(&chosen(&results, outputs))
}

fn present<'g>(terms: &[Option<Term<'g>>]) -> Vec<Term<'g>> {
    terms.iter().map(|term| term.expect("a live variable")).collect()
}

fn copy_cond<'g>(cond: &Cond, args: &[Option<Term<'g>>], needs: &Needs) -> Vec<Option<Term<'g>>> {
    let kept = present(&chosen(args, &needs.args));
    let branches = cond.branches.each_ref().map(|branch| rebuild(branch, &needs.args[1..], &needs.results));
    let is_needed = needs.results.contains(&true) || branches.iter().any(|branch| branch.effects.any());
    let mut results = if is_needed { Cond::build(kept[0], branches, &kept[1..]) } else { Vec::new() }.into_iter();
    let result = |(output, &needed)| if needed { results.next() } else { args[1 + forwarded(cond, output)?] };
    needs.results.iter().enumerate().map(result).collect()
}

/// A carried value that no turn changes becomes a constant.
fn copy_loop<'g>(repetition: &Loop, args: &[Option<Term<'g>>], needs: &Needs) -> Vec<Option<Term<'g>>> {
    let (given, needed) = (repetition.parts(args), repetition.parts(&needs.args));
    let unchanged: Vec<bool> =
        (0..repetition.carried).map(|i| needed.carry[i] && is_unchanged(repetition, i)).collect();
    let mut outputs = needs.results[1..].to_vec();
    outputs.iter_mut().zip(&unchanged).for_each(|(output, unchanged)| *output &= !unchanged);
    let kept = LoopParts {
        count: present(&args[..1])[0],
        constants: present(&[chosen(&given.constants, &needed.constants), chosen(&given.carry, &unchanged)].concat()),
        carry: present(&chosen(&given.carry, &outputs)),
        stacks: present(&chosen(&given.stacks, &needed.stacks)),
    };
    let body = Builder::new();
    let inside = kept.inputs_in(&body);
    let [mut constants, mut carry, mut stacks] = [inside.constants, inside.carry, inside.stacks].map(Vec::into_iter);
    let inputs = LoopParts {
        count: Some(inside.count),
        constants: needed.constants.iter().map(|&kept| if kept { constants.next() } else { None }).collect(),
        carry: (0..repetition.carried)
            .map(|i| {
                if unchanged[i] {
                    constants.next()
                } else if outputs[i] {
                    carry.next()
                } else {
                    None
                }
            })
            .collect(),
        stacks: needed.stacks.iter().map(|&kept| if kept { stacks.next() } else { None }).collect(),
    };
    let copied = copy_live(&body, &repetition.body, inputs.to_vec(), &outputs);
    let mut results = kept.repeat(body.finish(&copied), repetition).into_iter();
    let turns = results.next();
    let rest = outputs
        .iter()
        .enumerate()
        .map(|(i, &kept)| if kept { results.next() } else { given.carry.get(i).copied().flatten() });
    [turns].into_iter().chain(rest).collect()
}
