//! Prints and polls, which the devices of a set must do together.

use super::along;
use crate::lower::{Ssa, Writer};
use crate::ops::Fold;
use anvl_dtype::{DType, Type};
use anvl_routine::Routine;

/// Stands for the site of a failed check when the devices have voted to stop. The runtime knows why they did.
const STOPPED: i32 = -1;

impl Writer {
    /// The first operand is the token, which it gives back. Only the first device of a set speaks.
    pub fn report(&mut self, site: usize, operands: &[Ssa]) -> Vec<Ssa> {
        let types = [operands[0].ty.clone()];
        if !self.is_partitioned() {
            return self.host_call(Routine::Report { site }, operands, &types);
        }
        self.on_each_device(&along(operands, None), (&types, None), |writer, operands, _| {
            let place = writer.op("partition_id", &[], "", &[Type::scalar(DType::U32)]);
            let is_first = writer.compose(&place, |_, x| vec![x[0].eq(0)]);
            let call = writer.region(&[], |writer, _| writer.report(site, operands));
            let skip = writer.region(&[], |_, _| vec![operands[0].clone()]);
            writer.op_with_regions("if", &is_first, &[call, skip], "", &types)
        })
    }

    /// A poll that fails like a check, on all devices in the same turn, if any of them has heard of a reason to.
    pub(in crate::lower) fn vote(&mut self, operands: &[Ssa]) {
        let ballots = [Type::new(DType::I32, &[self.devices])];
        let votes = self.on_each_device(&along(operands, None), (&ballots, Some(0)), |writer, operands, ballot| {
            let args: Vec<Ssa> = writer.poll_token.iter().chain(operands).cloned().collect();
            writer.host_call(Routine::Vote, &args, ballot)
        });
        let [site, culprit] = self.state.failure.clone().expect("a partitioned loop counts as a check");
        let site = self
            .compose(&[site, votes[0].clone()], |_, x| vec![x[0].replace(x[1].reduce_all(Fold::Max).gt(0), STOPPED)]);
        self.state.failure = Some([site[0].clone(), culprit]);
    }
}
