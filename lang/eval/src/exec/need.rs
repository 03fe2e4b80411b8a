//! How much memory a run needs, and what for.

use crate::{Location, size_text};
use anvl_dtype::Type;
use anvl_ir::Graph;
use anvl_ir::ops::Op;

/// On each device that it runs on.
#[derive(Clone, Copy)]
pub(crate) struct Need<'a> {
    /// The bytes of new buffers.
    pub results: usize,
    /// The most that it takes besides, and gives back when it ends.
    pub scratch: usize,
    /// The loop that accounts for most of the scratch space, if one does.
    pub hungry_loop: Option<(Stacks, &'a Location)>,
}

/// What a loop in the source keeps from all of its turns, as the forward pass of a gradient does.
#[derive(Clone, Copy)]
pub(crate) struct Stacks {
    pub site: usize,
    turns: usize,
    bytes_a_turn: usize,
}

impl Stacks {
    /// An inner loop's stacks are entries in those of the loop around it, so that one is found.
    pub fn largest_in(graph: &Graph) -> Option<Stacks> {
        let own = graph.nodes.iter().filter_map(|node| {
            let Op::Loop(repetition) = &node.op else { return None };
            let entries = repetition.body.output_types().skip(repetition.carried);
            let bytes_a_turn = entries.map(Type::bytes).fold(0, usize::saturating_add);
            Some(Stacks {
                site: repetition.site.filter(|_| !repetition.resumes)?,
                turns: repetition.capacity?,
                bytes_a_turn,
            })
        });
        let inner = graph.nodes.iter().flat_map(|node| node.op.subgraphs()).filter_map(|body| Stacks::largest_in(body));
        inner.chain(own).max_by_key(|stacks| stacks.bytes())
    }

    pub fn bytes(self) -> usize {
        self.turns.saturating_mul(self.bytes_a_turn)
    }
}

impl Need<'_> {
    pub fn of_results(bytes: usize) -> Need<'static> {
        Need { results: bytes, scratch: 0, hungry_loop: None }
    }

    pub fn total(self) -> usize {
        self.results.saturating_add(self.scratch)
    }

    pub fn is_mostly_scratch(self) -> bool {
        self.scratch / 2 > self.results
    }

    pub fn cause_of_scratch(self) -> String {
        let Some((Stacks { turns, bytes_a_turn, .. }, at)) = self.hungry_loop else {
            return "scratch space holds the intermediate values of the work while it runs".into();
        };
        let (header, (line, _)) = (at.first_words(), at.source.position(at.span.start));
        format!(
            "the loop `{header}` ({}, line {line}) keeps {} from each of its {turns} turns, for a gradient or a later loop",
            at.source.name,
            size_text(bytes_a_turn)
        )
    }
}
