//! Making one value from another. If that changes nothing the old one is shared, so that most
//! comparisons, joins and copies of memory come down to pointers.

use std::sync::Arc;

use smallvec::SmallVec;

use super::fact::Fact;
use super::symbolic::Symbolic;
use super::taint::Taint;
use super::value::{Data, Leaf, Node, Referent, Sequence, Shape, Value};

impl Value {
    /// Unlike equality, this leaves no room for different traces.
    pub(crate) fn is(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Other(a), Value::Other(b)) => Arc::ptr_eq(a, b),
            _ => self == other,
        }
    }

    pub(crate) fn to_node(&self) -> Node {
        self.node().cloned().unwrap_or_default()
    }

    pub(crate) fn edit(&self, edit: impl FnOnce(&mut Node)) -> Value {
        let mut node = self.to_node();
        edit(&mut node);
        self.replaced_by(node)
    }

    pub(crate) fn replaced_by(&self, new: Node) -> Value {
        if self.node().is_some_and(|old| old.is(&new)) { self.clone() } else { new.into() }
    }

    pub(crate) fn map_children(&self, map: &mut dyn FnMut(&Value) -> Value) -> Value {
        let Some(node) = self.node() else { return self.clone() };
        match node.shape.changed_children(map) {
            Some(shape) => Node { taint: node.taint.clone(), symbolic: node.symbolic.clone(), shape }.into(),
            None => self.clone(),
        }
    }

    /// The same value, chosen by something that varies. A constant stays that constant, but
    /// remembers the choice in case it is joined with another.
    pub(crate) fn under(&self, taint: &Taint) -> Value {
        match self {
            _ if taint.is_empty() || self.is_never() => self.clone(),
            _ => self.with_taint(self.node().map_or_else(|| taint.clone(), |node| node.taint.union(taint))),
        }
    }

    pub(crate) fn with_taint(&self, taint: Taint) -> Value {
        match self.node() {
            Some(node) if node.taint.is(&taint) => self.clone(),
            Some(node) => Node { taint, symbolic: node.symbolic.clone(), shape: node.shape.clone() }.into(),
            None => taint.into(),
        }
    }

    pub(crate) fn with_symbolic(&self, symbolic: Option<Symbolic>) -> Value {
        match self.node() {
            Some(node) if node.symbolic.is_none() && symbolic.is_none() => self.clone(),
            _ => self.edit(|node| node.symbolic = symbolic.map(Box::new)),
        }
    }

    /// A leaf, now known to be this.
    pub(crate) fn with_fact(&self, fact: Fact) -> Value {
        self.edit(|node| {
            if let Shape::Leaf(leaf) = &mut node.shape {
                leaf.fact = Some(fact);
            }
        })
    }
}

impl Node {
    fn is(&self, other: &Node) -> bool {
        let all = |a: &[Value], b: &[Value]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is(b));
        let is_same_shape = || match (&self.shape, &other.shape) {
            (Shape::Leaf(a), Shape::Leaf(b)) => {
                a == b
                    && a.referents.iter().zip(&b.referents).all(|pair| match pair {
                        (Referent::Code(_, a), Referent::Code(_, b)) => a.is(b),
                        _ => true,
                    })
            }
            (Shape::Data(a), Shape::Data(b)) => {
                (a.only, a.variants.len()) == (b.only, b.variants.len())
                    && a.others.is(&b.others)
                    && a.variants.iter().zip(&b.variants).all(|(a, b)| a.0 == b.0 && all(&a.1, &b.1))
            }
            (Shape::Sequence(a), Shape::Sequence(b)) => {
                a.element.is(&b.element)
                    && a.pending.is(&b.pending)
                    && a.len.is(&b.len)
                    && a.order.is(&b.order)
                    && a == b
            }
            _ => false,
        };
        self.symbolic.is_none() && other.symbolic.is_none() && self.taint.is(&other.taint) && is_same_shape()
    }
}

impl Shape {
    /// Absent if each child maps to itself.
    pub(super) fn changed_children(&self, map: &mut dyn FnMut(&Value) -> Value) -> Option<Shape> {
        let (mut at, mut changes) = (0, SmallVec::<[(u32, Value); 8]>::new());
        self.for_each_child(&mut |child| {
            let new = map(child);
            if !new.is(child) {
                changes.push((at, new));
            }
            at += 1;
        });
        let (mut at, mut changes) = (0, changes.drain(..).peekable());
        changes.peek()?;
        Some(self.map_children(&mut |child| {
            at += 1;
            changes.next_if(|(changed, _)| *changed == at - 1).map_or_else(|| child.clone(), |(_, new)| new)
        }))
    }

    pub(crate) fn map_children(&self, map: &mut dyn FnMut(&Value) -> Value) -> Shape {
        match self {
            Shape::Leaf(leaf) => {
                let referents = leaf.referents.iter().map(|referent| match referent {
                    Referent::Code(code, captures) => Referent::Code(code.clone(), map(captures)),
                    other => other.clone(),
                });
                Shape::Leaf(Leaf {
                    inputs: leaf.inputs.clone(),
                    referents: referents.collect(),
                    fact: leaf.fact.clone(),
                })
            }
            Shape::Data(data) => Shape::Data(Data {
                variants: data
                    .variants
                    .iter()
                    .map(|(id, fields)| (*id, fields.iter().map(&mut *map).collect()))
                    .collect(),
                others: map(&data.others),
                only: data.only,
            }),
            Shape::Sequence(sequence) => Shape::Sequence(Box::new(Sequence {
                element: map(&sequence.element),
                pending: map(&sequence.pending),
                ..(**sequence).clone()
            })),
        }
    }
}
