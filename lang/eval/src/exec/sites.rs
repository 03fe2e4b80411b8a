//! What running code says to the host. A module holds only a site's number, so that moving a definition keeps its text.

use crate::fault::Result;
use crate::value::{Leaf, Skeleton, Value};
use crate::{Diagnostic, Kind, Location};
use anvl_dtype::HostArray;
use anvl_ir::ops::{Check, Loop, Op, Report};
use anvl_ir::{Graph, Target};
use std::cell::RefCell;
use std::rc::Rc;

pub(crate) enum Site {
    /// The error of a failed check, and its message for the offending value.
    Check(Box<Diagnostic>, Box<dyn Fn(i64) -> String>),
    Print(Skeleton),
    /// The message of an `assert` that is about to fail.
    Message(Skeleton),
    /// A warning, and its message.
    Warning(Box<Diagnostic>, Skeleton),
}

#[derive(Default)]
pub(crate) struct Sites {
    list: Vec<Rc<Site>>,
    /// The header and the first turn of each loop. They are numbered apart, since no module names them.
    loops: Vec<(Location, usize)>,
    /// The error that the first `print` becomes on a device that cannot print.
    pub first_print: Option<Box<Diagnostic>>,
}

impl Sites {
    /// Gives its number.
    pub fn add(&mut self, site: Site) -> usize {
        self.list.push(Rc::new(site));
        self.list.len() - 1
    }

    /// Adds the sites that `graph` has among the `others`, and gives the graph with their new numbers.
    pub fn adopt(&mut self, graph: &Graph, others: &Sites) -> Graph {
        let own = RefCell::new(self);
        let renumbered = |site: usize| {
            let own = &mut **own.borrow_mut();
            if matches!(others.get(site), Site::Print(_)) && own.first_print.is_none() {
                own.first_print.clone_from(&others.first_print);
            }
            own.list.push(others.list[site].clone());
            own.list.len() - 1
        };
        graph.edited(&|op| {
            Some(match op {
                Op::Check(Check(site)) => Check(renumbered(site)).into(),
                Op::Report(Report(site)) => Report(renumbered(site)).into(),
                Op::Loop(repetition) => {
                    let site = repetition.site.map(|site| own.borrow_mut().add_loop(others.loops[site].clone()));
                    Loop { site, ..repetition }.into()
                }
                other => other,
            })
        })
    }

    pub fn add_loop(&mut self, at: (Location, usize)) -> usize {
        self.loops.push(at);
        self.loops.len() - 1
    }

    pub(super) fn loop_at(&self, number: usize) -> Option<&(Location, usize)> {
        self.loops.get(number)
    }

    pub(super) fn get(&self, number: usize) -> &Site {
        &self.list[number]
    }

    /// The error, if `graph` prints and `target` cannot.
    pub fn refused_print(&self, graph: &Graph, target: Target) -> Option<Box<Diagnostic>> {
        if graph.effects.reports && target == Target::Portable { self.first_print.clone() } else { None }
    }
}

impl Site {
    pub(super) fn error(&self, culprit: i64) -> Box<Diagnostic> {
        match self {
            Site::Check(error, describe) => Box::new(Diagnostic { message: describe(culprit), ..(**error).clone() }),
            _ => Diagnostic::new(Kind::Internal, "a check failed at a site that has none".into()),
        }
    }
}

/// A report's text for each element of its batch that speaks.
fn reported_texts(skeleton: &Skeleton, arrays: &[HostArray]) -> Result<Vec<String>> {
    let speaking = arrays[0].scalars().enumerate().filter(|(_, speaks)| speaks.as_i128() != 0);
    let text = |(element, _)| {
        let mut arrays = arrays[1..].iter();
        let mut leaf = |leaf: &Leaf| {
            let (ty, all) = (leaf.ty(), arrays.next().expect("an array for each leaf"));
            let bytes: &[u8] = &all.bytes[element * ty.bytes()..][..ty.bytes()];
            let array = HostArray { ty, bytes: bytes.into() };
            Ok(if let Leaf::Number(_) = leaf { array.get(0).into() } else { Value::Reported(Rc::new(array)) })
        };
        skeleton.build(&mut leaf)?.text(None)
    };
    speaking.map(text).collect()
}

/// Takes the reports of one run.
pub(super) struct Listener<'a> {
    sites: &'a Sites,
    /// `None` while muted.
    output: Option<&'a dyn Fn(crate::Output)>,
    /// That of an assertion that is about to fail.
    message: Option<String>,
    warnings: &'a mut Vec<Diagnostic>,
}

impl<'a> Listener<'a> {
    pub fn new(
        sites: &'a Sites,
        output: Option<&'a dyn Fn(crate::Output)>,
        warnings: &'a mut Vec<Diagnostic>,
    ) -> Listener<'a> {
        Listener { sites, output, message: None, warnings }
    }

    pub fn hear(&mut self, site: usize, arrays: &[HostArray]) {
        match (self.sites.get(site), self.output) {
            (Site::Print(skeleton), Some(output)) => {
                let text = reported_texts(skeleton, arrays)
                    .map_or_else(|stop| stop.into_diagnostic().message + "\n", |texts| texts.concat());
                output(crate::Output::Text(text));
            }
            (Site::Message(skeleton), _) => {
                self.message = reported_texts(skeleton, arrays).ok().and_then(|texts| texts.into_iter().next())
            }
            (Site::Warning(warning, skeleton), _)
                if !self.warnings.iter().any(|earlier| earlier.is_at_place_of(warning)) =>
            {
                let message = reported_texts(skeleton, arrays).ok().and_then(|texts| texts.into_iter().next());
                self.warnings.extend(message.map(|message| Diagnostic { message, ..(**warning).clone() }));
            }
            _ => {}
        }
    }

    /// For the check that failed.
    pub fn error(self, site: usize, culprit: i64) -> Box<Diagnostic> {
        let mut error = self.sites.get(site).error(culprit);
        error.message = self.message.unwrap_or(error.message);
        error
    }
}
