//! What in the user's program a node is for.
//!
//! One node becomes many, in several graphs, as it is differentiated, split and batched. So that no rule has to pass its
//! tag on, a new node takes the tag that is *entered* on its thread, and a walk over a graph enters each node's in turn.

use crate::transform::Mode;
use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

/// It is no part of a graph's meaning: all tags are equal.
#[derive(Clone, Debug, Default)]
pub struct Tag(Option<Rc<Tagged>>);

#[derive(Debug)]
struct Tagged {
    place: Rc<dyn Any>,
    derivative: Option<Mode>,
}

thread_local!(static ENTERED: RefCell<Tag> = const { RefCell::new(Tag(None)) });

/// Holds the tag that was entered before.
pub struct Entered(Option<Tag>);

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(outer) = self.0.take() {
            ENTERED.set(outer);
        }
    }
}

impl Tag {
    /// The `place` means something only to the host.
    pub fn at(place: impl Any) -> Tag {
        Tag(Some(Rc::new(Tagged { place: Rc::new(place), derivative: None })))
    }

    pub fn place<T: Any>(&self) -> Option<&T> {
        self.0.as_ref()?.place.downcast_ref()
    }

    /// If the node belongs to the derivative of what stands at its place.
    pub fn derivative(&self) -> Option<Mode> {
        self.0.as_ref()?.derivative
    }

    pub(crate) fn current() -> Tag {
        ENTERED.with_borrow(Tag::clone)
    }

    pub(crate) fn of_derivative(&self, mode: Mode) -> Tag {
        Tag(self.0.as_ref().map(|own| Rc::new(Tagged { place: own.place.clone(), derivative: Some(mode) })))
    }

    /// New nodes get this tag, unless it is empty, until the result is dropped. Within a derivative, all is part of it.
    #[inline]
    pub fn enter(&self) -> Entered {
        Entered(self.0.as_ref().map(|own| {
            let inherited = Tag::current().derivative().filter(|_| own.derivative.is_none());
            ENTERED.replace(inherited.map_or_else(|| self.clone(), |mode| self.of_derivative(mode)))
        }))
    }
}

impl PartialEq for Tag {
    fn eq(&self, _: &Tag) -> bool {
        true
    }
}

impl Eq for Tag {}

impl std::hash::Hash for Tag {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}
