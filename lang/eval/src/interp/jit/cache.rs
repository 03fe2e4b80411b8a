//! What each jitted function has been compiled for. A hit walks the arguments and globals once, and traces nothing.

use super::compile::Compiled;
use super::is_jitted;
use super::trace::{Signature, Statics};
use crate::interp::transform::Transform;
use crate::interp::{Arguments, Interp};
use crate::value::{Placement, Shell, Skeleton, Value};
use anvl_runtime::Device;
use anvl_syntax::ast::Function;
use anvl_syntax::{Owner, Symbol};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

const MAX_FUNCTIONS: usize = 256;
const MAX_SIGNATURES: usize = 64;

pub(super) struct Entry {
    pub signature: Signature,
    /// That of its placed inputs, else the default; `None` if they are on several.
    pub device: Option<Device>,
    /// On a set of devices, the split axis of each input.
    pub axes: Vec<Option<usize>>,
    /// `None` if the function runs as written.
    pub compiled: Option<Compiled>,
}

pub(super) fn split_axis(leaf: &Value) -> Option<usize> {
    if let Value::Array(array) = leaf { array.buffer()?.axis() } else { None }
}

#[derive(Default)]
pub(super) struct FunctionCache {
    /// The most recently used is first.
    pub entries: Vec<Rc<Entry>>,
    pub statics: Statics,
    pub is_redefinition: bool,
    pub has_warned_of_fallback: bool,
    pub warning_if_it_works: Option<Box<crate::Diagnostic>>,
    /// How often each argument or global has caused a compile.
    pub blame: FxHashMap<String, usize>,
    last_used: u64,
    /// Keeps the address that this cache is found by from being used again.
    _code: Option<Rc<Function>>,
}

impl FunctionCache {
    pub fn add(&mut self, entry: Rc<Entry>) {
        self.entries.insert(0, entry);
        self.entries.truncate(MAX_SIGNATURES);
    }
}

/// The address of the code, and the transformations around it. Signatures settle whatever this confuses.
type Identity = (usize, u64);

fn identity(function: &Value) -> Identity {
    match (function, function.shell()) {
        (Value::Builtin(builtin), _) => (std::ptr::from_ref(*builtin).addr(), 0),
        (_, Some(Shell::Closure(code))) => (Rc::as_ptr(code) as usize, 0),
        _ if function.jit_options().is_some() => identity(&function.parts()[0]),
        _ if let Some(transform) = function.function_of_kind::<Transform>() => {
            let (address, wrappers) = identity(&function.parts()[0]);
            (
                address,
                transform
                    .builtin_name()
                    .bytes()
                    .fold(wrappers, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())),
            )
        }
        _ => (0, 0),
    }
}

#[derive(Default)]
pub(crate) struct JitCaches {
    functions: FxHashMap<Identity, Rc<RefCell<FunctionCache>>>,
    clock: u64,
}

impl JitCaches {
    pub(super) fn of(&mut self, function: &Value) -> Rc<RefCell<FunctionCache>> {
        let identity = identity(function);
        if self.functions.len() >= MAX_FUNCTIONS && !self.functions.contains_key(&identity) {
            let oldest =
                self.functions.iter().min_by_key(|(_, cache)| cache.borrow().last_used).map(|(identity, _)| *identity);
            if let Some(oldest) = oldest {
                self.functions.remove(&oldest);
            }
        }
        self.clock += 1;
        let fresh = || {
            Rc::new(RefCell::new(FunctionCache {
                _code: function.innermost_function().code().cloned(),
                ..FunctionCache::default()
            }))
        };
        let cache = self.functions.entry(identity).or_insert_with(fresh).clone();
        cache.borrow_mut().last_used = self.clock;
        cache
    }

    /// A definition has put `new` in the place of `old`.
    pub fn replace(&mut self, old: &Value, new: &Value) {
        let is_new = is_jitted(old) && is_jitted(new) && identity(old) != identity(new);
        if is_new && let Some(forgotten) = self.functions.remove(&identity(old)) {
            let forgotten = forgotten.borrow();
            self.of(new).borrow_mut().is_redefinition = forgotten.is_redefinition || !forgotten.entries.is_empty();
        }
    }

    /// The module that `function` last ran.
    pub fn last_module(&self, function: &Value) -> Option<String> {
        let cache = self.functions.get(&identity(function))?.borrow();
        let compiled = cache.entries.first()?.compiled.as_ref()?;
        Some(compiled.program.module.text.to_string())
    }
}

impl Interp {
    /// The entry for this call, whose inputs go into `leaves`.
    pub(super) fn find_entry(
        &mut self,
        cache: &mut FunctionCache,
        function: &Value,
        arguments: &Arguments,
        leaves: &mut Vec<Value>,
    ) -> Option<Rc<Entry>> {
        let found = cache.entries.iter().position(|entry| {
            let signature = &entry.signature;
            leaves.clear();
            signature.defaults == self.tracer.defaults()
                && signature.default_device.as_ref() == self.executor().chosen_default_device()
                && signature.names == arguments.names
                && signature.arguments.len() == arguments.values.len()
                && signature.function.matches(function, leaves)
                && signature
                    .arguments
                    .iter()
                    .zip(&arguments.values)
                    .all(|(skeleton, value)| skeleton.matches(value, leaves))
                && signature
                    .globals
                    .iter()
                    .all(|(name, skeleton)| self.global(*name).is_ok_and(|value| skeleton.matches(&value, leaves)))
                && entry.device == self.input_device(leaves)
                && entry.axes.iter().zip(&*leaves).all(|(axis, leaf)| *axis == split_axis(leaf))
                && (entry.compiled.as_ref().is_none_or(|compiled| !compiled.places_results)
                    || self.are_unplaced(leaves))
                && entry.compiled.as_ref().is_none_or(|compiled| self.has_room_for(compiled))
        })?;
        cache.entries[..=found].rotate_right(1);
        Some(cache.entries[0].clone())
    }

    fn has_room_for(&self, compiled: &Compiled) -> bool {
        compiled.checkpoint_room == 0
            || compiled.checkpoint_room <= self.executor().checkpoint_room(&compiled.program.device)
    }

    pub(super) fn input_device(&self, leaves: &[Value]) -> Option<Device> {
        let placement = self.tracer.placement_of(leaves, &Placement::Unplaced).ok()?;
        placement.device().or(self.executor().chosen_default_device()).cloned()
    }

    pub(super) fn are_unplaced(&self, leaves: &[Value]) -> bool {
        matches!(self.tracer.placement_of(leaves, &Placement::Unplaced), Ok(Placement::Unplaced))
    }
}

fn text(function: &Value) -> Option<&str> {
    function.code().filter(|code| code.source.owner != Owner::Session).map(|code| code.source.slice(code.whole))
}

/// The first part of `old` that `new` differs in: its name, and what it was.
fn change(name: String, old: &Skeleton, new: &Skeleton) -> Option<(String, String)> {
    let is_function = |skeleton: &Skeleton| match skeleton {
        Skeleton::Fixed(value) => value.is_function(),
        Skeleton::Node(shell, _) => shell.is_function(),
        Skeleton::Leaf(_) => false,
    };
    match (old, new) {
        _ if old == new => None,
        // A module that runs again defines all of its functions anew.
        (Skeleton::Fixed(old), Skeleton::Fixed(new)) if text(old).is_some() && text(old) == text(new) => None,
        _ if matches!(old, Skeleton::Fixed(Value::Unset)) || (is_function(old) && is_function(new)) => {
            Some((name, "was redefined".into()))
        }
        (Skeleton::Node(shell, olds), Skeleton::Node(same, news)) if shell == same && olds.len() == news.len() => olds
            .iter()
            .zip(news)
            .enumerate()
            .find_map(|(part, (old, new))| change(format!("{name}{}", shell.step_text(part)), old, new)),
        _ => Some((name, format!("was {}", old.describe()))),
    }
}

/// Why `new` is not `old`, and the variable to blame if its type or value changed.
pub(super) fn reason(old: &Entry, new: &Entry, parameters: &[Symbol]) -> (String, Option<String>) {
    let (before, now) = (&old.signature, &new.signature);
    let positional = now.arguments.len() - now.names.len();
    let name = |position: usize| {
        position.checked_sub(positional).map_or(parameters.get(position), |named| now.names.get(named))
    };
    let argument = |(position, (old, new))| {
        change(name(position).map_or(format!("argument {position}"), |name| name.to_string()), old, new)
    };
    let global = |(name, old): &(Symbol, Skeleton)| {
        change(name.to_string(), old, &now.globals.iter().find(|(other, _)| other == name)?.1)
    };
    let changed = before
        .arguments
        .iter()
        .zip(&now.arguments)
        .enumerate()
        .find_map(argument)
        .or_else(|| before.globals.iter().find_map(global));
    let room = |entry: &Entry| entry.compiled.as_ref().map(|compiled| compiled.checkpoint_room);
    let other = match &old.device {
        _ if let Some((name, what)) = changed => {
            return (format!("{name} {what}"), Some(name).filter(|_| what != "was redefined"));
        }
        Some(device) if old.device != new.device => format!("the device was {}", device.name()),
        _ if before.defaults != now.defaults || before.default_device != now.default_device => {
            "the defaults changed".into()
        }
        _ if before.function != now.function => "its options, or what it captures, changed".into(),
        _ if before.names != now.names || before.arguments.len() != now.arguments.len() => {
            "it was called with other arguments".into()
        }
        _ if old.axes != new.axes => "an array was sharded otherwise".into(),
        _ if room(new) < room(old) => "less memory is free".into(),
        _ => "a global that it reads changed".into(),
    };
    (other, None)
}
