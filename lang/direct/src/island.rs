//! The islands of compiled code. One that works within rows is done a block of them at a time, which stays in the cache.

use crate::Plan;
use crate::share::{Pace, share};
use anvl_ir::ops::Island;
use anvl_native::{Input, Output, threads_for};
use anvl_runtime::{HostFunction, Result};
use smallvec::SmallVec;
use std::sync::{Mutex, PoisonError};

const BLOCK_BYTES: usize = 128 << 10;

/// One block's part of each result.
type Parts<'a> = SmallVec<[&'a mut [u8]; 2]>;

pub struct IslandPlan {
    /// For a whole block, and for the last one.
    plans: [Plan; 2],
    rows: usize,
    rows_a_block: usize,
    has_rows: Vec<bool>,
}

impl IslandPlan {
    pub fn of(island: &Island) -> IslandPlan {
        let has_rows = island.has_rows.clone().unwrap_or_else(|| vec![false; island.graph.inputs.len()]);
        let first_output = island.graph.output_types().next().filter(|_| island.has_rows.is_some());
        let rows = first_output.map_or(1, |ty| ty.shape[0]);
        let rows_a_block = (BLOCK_BYTES / (island.largest_bytes() / rows)).clamp(1, rows);
        let plans = [rows_a_block, (rows - 1) % rows_a_block + 1].map(|rows| {
            let plan = Plan::of(island.with_rows(rows).as_ref().unwrap_or(&island.graph), &[]);
            plan.expect("an island holds only what the direct path has kernels for")
        });
        IslandPlan { plans, rows, rows_a_block, has_rows }
    }

    fn blocks(&self) -> usize {
        self.rows.div_ceil(self.rows_a_block)
    }

    fn nanoseconds(&self) -> usize {
        self.plans[0].steps.iter().map(|step| step.nanoseconds).sum::<usize>().saturating_mul(self.blocks())
    }

    /// The memory that it takes beside its operands and results.
    pub fn workspace_bytes(&self) -> usize {
        let results: usize = self.plans[0].output_types().map(|ty| ty.bytes()).sum();
        self.plans[0].cost.peak_bytes.saturating_sub(results) * threads_for(self.nanoseconds()).min(self.blocks())
    }

    fn run_block(&self, block: usize, inputs: &[Input], outputs: &mut [&mut [u8]]) -> Result<()> {
        let rows = block * self.rows_a_block..self.rows.min((block + 1) * self.rows_a_block);
        let parts = inputs.iter().zip(&self.has_rows).map(|(Input { bytes, .. }, &has_rows)| {
            let row_bytes = bytes.len() / self.rows;
            if has_rows { &bytes[rows.start * row_bytes..rows.end * row_bytes] } else { *bytes }
        });
        self.plans[usize::from(rows.end == self.rows)].run_into(&parts.collect::<SmallVec<[_; 8]>>(), outputs)
    }
}

impl HostFunction for IslandPlan {
    fn run(&self, inputs: &[Input], outputs: &mut [Output]) -> Result<()> {
        let mut parts: Vec<Parts> = (0..self.blocks()).map(|_| SmallVec::new()).collect();
        for output in outputs {
            let block_bytes = output.bytes.len() / self.rows * self.rows_a_block;
            parts.iter_mut().zip(output.bytes.chunks_mut(block_bytes)).for_each(|(parts, part)| parts.push(part));
        }
        let (pace, outcome) = (Pace { nanoseconds: self.nanoseconds(), interrupt: None }, Mutex::new(Ok(())));
        let work = |jobs: &mut dyn Iterator<Item = (usize, &mut [Parts])>| {
            for (block, outputs) in jobs {
                if let Err(error) = self.run_block(block, inputs, &mut outputs[0]) {
                    *outcome.lock().unwrap_or_else(PoisonError::into_inner) = Err(error);
                }
            }
        };
        share(pace, self.blocks(), &mut parts, |_| 1, work);
        outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
