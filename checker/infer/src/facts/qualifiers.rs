//! Between qualifiers and values: what a value has beyond a qualifier, and the least value that has one.

use det_check_ir::spec::{Arrangement, Class};
use det_check_ir::{Determinism, Level, Poly, Qualifier};

use super::content::Content;
use super::contracts::Contracts;
use crate::domain::{FieldIndex, Projection, Shape, Taint, Value};
use crate::limits::DEEPEST_VALUE;
use crate::program::{Ty, TyKind};

/// A qualifier without a variable.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fixed {
    pub(crate) level: Determinism,
    pub(crate) of: Vec<Fixed>,
}

/// The labels by which a value exceeds a qualifier.
#[derive(Default)]
pub(crate) struct Excess {
    pub(crate) value: Taint,
    pub(crate) order: Taint,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Position {
    Parameter,
    Result,
}

impl Fixed {
    pub(crate) const LEVELS: [Determinism; 3] = [Determinism::Det, Determinism::OrderNonDet, Determinism::NonDet];
    pub(crate) const DET: Fixed = Fixed::plain(Determinism::Det);

    pub(crate) const fn plain(level: Determinism) -> Fixed {
        Fixed { level, of: Vec::new() }
    }

    /// The qualifier of the elements, whose two halves have one each in a map.
    pub(crate) fn elements(&self) -> Vec<Fixed> {
        match (&self.of[..], self.level) {
            ([], Determinism::NonDet) => vec![Fixed::plain(Determinism::NonDet)],
            ([], _) => vec![Fixed::DET],
            (of, _) => of.to_vec(),
        }
    }
}

impl Contracts<'_> {
    /// A qualifier on a type, with `variable` for `poly_det`.
    pub(crate) fn fix(&self, qualifier: &Qualifier, variable: Determinism, ty: Ty, position: Position) -> Fixed {
        use Determinism::*;
        let level = match (qualifier.level, variable) {
            (Level::Fixed(level), _) => level,
            (Level::Poly(Poly::Up), OrderNonDet) => NonDet,
            (Level::Poly(Poly::Down), OrderNonDet) => Det,
            (Level::Poly(Poly::Shuffle), Det) => OrderNonDet,
            (Level::Poly(_), level) => level,
        };
        let level = match (level, position) {
            (OrderNonDet, _) if self.types.holds(ty, Content::Order) => OrderNonDet,
            (OrderNonDet, Position::Parameter) => Det,
            (OrderNonDet, Position::Result) => NonDet,
            _ => level,
        };
        let types = self.element_types(ty);
        let of = qualifier
            .of
            .iter()
            .enumerate()
            .map(|(at, it)| self.fix(it, variable, types.get(at).copied().unwrap_or(self.types.unknown), position));
        Fixed { level, of: of.collect() }
    }

    /// The collection or iterator that `of` speaks of, behind references, cells and `Option`.
    pub(crate) fn collection_in(&self, ty: Ty) -> Ty {
        let ty = self.types.referent(ty);
        match (self.types.class(ty), self.types.kind(ty)) {
            (Class::Optional { .. } | Class::Cell, _) => self.collection_in(self.types.type_arg(ty, 0)),
            (_, TyKind::Future { output }) => self.collection_in(output),
            _ => ty,
        }
    }

    pub(crate) fn element_types(&self, ty: Ty) -> Vec<Ty> {
        let collection = self.collection_in(ty);
        let element = self.types.element_type(collection);
        if matches!(self.types.class(collection), Class::Map(_)) {
            self.types.type_args(element).to_vec()
        } else {
            vec![element]
        }
    }

    /// Why no value of the type can have the qualifier.
    pub(crate) fn fault_in(&self, qualifier: &Qualifier, ty: Ty) -> Option<String> {
        let (collection, elements) = (self.collection_in(ty), self.element_types(ty));
        let level = if let Level::Fixed(level) = qualifier.level { Some(level) } else { None };
        let is_sorted =
            matches!(self.types.class(collection), Class::Set(Arrangement::Sorted) | Class::Map(Arrangement::Sorted));
        let is_det = |it: &Qualifier| it.level == Level::Fixed(Determinism::Det);
        let has_ordered_elements =
            qualifier.of.iter().all(is_det) && !elements.iter().any(|ty| self.types.holds(*ty, Content::RandomTable));
        let exceeds = |inner: &Qualifier| {
            let at = |it: &Qualifier, variable| self.fix(it, variable, self.types.unknown, Position::Result).level;
            Fixed::LEVELS.into_iter().any(|variable| at(inner, variable) > at(qualifier, variable))
        };
        let reason = if !self.types.holds(ty, Content::Order) && level == Some(Determinism::OrderNonDet) {
            "`order_nondet` is on a type that holds no collection or iterator, and so has no order".to_owned()
        } else if !self.types.holds(ty, Content::Order) && !qualifier.of.is_empty() {
            "`of` is on a type that holds no collection or iterator, and so has no elements".to_owned()
        } else if level == Some(Determinism::Det) && self.types.table_source(collection).is_some() {
            format!(
                "a `{}` with a random hasher has no fixed order, so it is `order_nondet` at best",
                self.types.type_name(collection)
            )
        } else if level == Some(Determinism::OrderNonDet) && is_sorted && has_ordered_elements {
            format!("a `{}` of `det` elements has only one order, so it is `det`", self.types.type_name(collection))
        } else if !qualifier.of.is_empty()
            && qualifier.of.len() != elements.len()
            && !matches!(self.types.kind(collection), TyKind::Param(_) | TyKind::Unknown)
        {
            format!(
                "`of` takes {} for this type",
                if elements.len() == 2 { "two qualifiers, for the keys and the values," } else { "one qualifier" }
            )
        } else if let Some(inner) = qualifier.of.iter().find(|inner| exceeds(inner)) {
            format!("the elements are `{}`, which is above their collection's `{}`", inner.level, qualifier.level)
        } else {
            return qualifier.of.iter().zip(elements).find_map(|(inner, ty)| self.fault_in(inner, ty));
        };
        Some(reason)
    }

    /// Takes out of a value what exceeds the qualifier. What its pointers lead to is left alone.
    pub(crate) fn conform(&self, value: &Value, ty: Ty, fixed: &Fixed, excess: &mut Excess) -> Value {
        let Some(node) = value.node().filter(|_| value.measure().labels || value.measure().inputs) else {
            return value.clone();
        };
        let ty = self.types.peeled(ty);
        let is_free = fixed.level == Determinism::NonDet;
        if is_free && fixed.of.is_empty() {
            return value.clone();
        }
        if matches!(&node.shape, Shape::Leaf(leaf) if !leaf.inputs.is_empty()) {
            return self.conform(&self.unfolded(value, ty), ty, fixed, excess);
        }
        let mut node = node.clone();
        let take = |taint: &mut Taint, excess: &mut Taint| {
            excess.add(&taint.across_runs());
            *taint = taint.across_iterations();
        };
        if !is_free {
            let mut unused = Taint::NONE;
            take(&mut node.taint, if value.constant().is_some() { &mut unused } else { &mut excess.value });
        }
        match &mut node.shape {
            Shape::Leaf(_) => {}
            Shape::Data(data) => {
                let (types, is_wrapper) = (self.types.fields(ty).unwrap_or_default(), self.collection_in(ty) != ty);
                let inner = if is_wrapper { fixed.clone() } else { Fixed::plain(fixed.level) };
                let fields: Vec<_> = data.fields().map(|(field, _)| field).collect();
                for (field, child) in fields.into_iter().zip(data.variants.iter_mut().flat_map(|(_, all)| all)) {
                    let known = types.iter().find(|(it, _)| *it == field).map(|(_, ty)| *ty);
                    if !self.is_qualified(ty, field) {
                        *child = self.conform(
                            child,
                            known.or(field.variant.erased_type()).unwrap_or(self.types.unknown),
                            &inner,
                            excess,
                        );
                    }
                }
                data.others = self.conform(&data.others, self.types.unknown, &inner, excess);
            }
            Shape::Sequence(sequence) => {
                if !is_free {
                    take(&mut sequence.len, &mut excess.value);
                    match (self.types.class(ty), fixed.level) {
                        _ if sequence.element.constant().is_some() => {}
                        (Class::Text, _) => take(&mut sequence.order, &mut excess.value),
                        (_, Determinism::Det) => take(&mut sequence.order, &mut excess.order),
                        _ => {}
                    }
                }
                let (element, element_type) = (sequence.element.clone(), self.types.element_type(ty));
                sequence.element = match &fixed.elements()[..] {
                    [key, value] if !element.is_never() => Value::tuple(vec![
                        self.conform(
                            &element.field(FieldIndex::KEY),
                            self.types.type_arg(element_type, 0),
                            key,
                            excess,
                        ),
                        self.conform(
                            &element.field(FieldIndex::VALUE),
                            self.types.type_arg(element_type, 1),
                            value,
                            excess,
                        ),
                    ]),
                    all => self.conform(&element, element_type, &all[0], excess),
                };
            }
        }
        node.into()
    }

    /// An input in the shape of its type, if a qualifier may treat its parts differently.
    fn unfolded(&self, input: &Value, ty: Ty) -> Value {
        let types = self.types;
        let is_shallow = input.inputs().iter().all(|path| path.accesses().count() < 4);
        match types.fields(ty) {
            Some(fields) if is_shallow && types.has_one_variant(ty) && !fields.is_empty() => {
                Value::tuple(fields.iter().map(|(field, _)| input.field(*field)).collect())
            }
            Some(fields) if is_shallow && self.collection_in(ty) != ty => {
                let payloads = fields.iter().map(|(field, _)| [Projection::Field(*field)]);
                let listed = payloads.fold(input.clone(), |value, path| value.modified(&path, &mut Value::clone));
                listed.edit(|node| {
                    node.taint.add(&input.outline(None));
                    if let Shape::Data(data) = &mut node.shape {
                        data.others = Value::Det;
                    }
                })
            }
            None if is_shallow && (types.is_collection(ty) || types.program.item_type(ty).is_some()) => {
                input.with_sequence(|_, _| {})
            }
            _ => input.flattened(),
        }
    }

    /// Makes a value vary by `taint` in every way that the qualifier allows.
    pub(crate) fn raise(&self, value: &Value, ty: Ty, fixed: &Fixed, taint: &Taint) -> Value {
        self.raise_at(value, ty, fixed, taint, 0)
    }

    fn raise_at(&self, value: &Value, ty: Ty, fixed: &Fixed, taint: &Taint, depth: u32) -> Value {
        let ty = self.types.peeled(ty);
        let anything = || value.clone().or_det().opened(true).under(taint);
        if *fixed == Fixed::DET || taint.is_empty() {
            return value.clone();
        }
        if (fixed.level == Determinism::NonDet && fixed.of.is_empty()) || depth > DEEPEST_VALUE {
            return anything();
        }
        if let Some(fields) = self.types.fields(ty) {
            let inner = if self.collection_in(ty) != ty { fixed.clone() } else { Fixed::plain(fixed.level) };
            let mut ordered = fields
                .iter()
                .copied()
                .filter(|(field, it)| self.types.holds(*it, Content::Order) && !self.is_qualified(ty, *field))
                .peekable();
            if ordered.peek().is_none() {
                return anything();
            }
            let whole = if fixed.level == Determinism::NonDet && !self.types.has_one_variant(ty) {
                anything()
            } else {
                value.opened(false)
            };
            return ordered.fold(whole, |whole, (field, ty)| {
                whole.modified(&[Projection::Field(field)], &mut |part| {
                    self.raise_at(part, ty, &inner, taint, depth + 1)
                })
            });
        }
        let element_type = self.types.element_type(ty);
        value.opened(true).with_sequence(|_, sequence| {
            // The type of a table already gives each walk over it an origin of its own.
            if fixed.level > Determinism::Det && self.types.table_source(ty).is_none() {
                sequence.order.add(taint);
                (sequence.unique, sequence.sorted_by) = (Vec::new(), Vec::new());
            }
            if fixed.level == Determinism::NonDet {
                sequence.len.add(taint);
            }
            let element = sequence.element.clone();
            sequence.element = match &fixed.elements()[..] {
                [key, value] => Value::tuple(vec![
                    self.raise_at(
                        &element.field(FieldIndex::KEY),
                        self.types.type_arg(element_type, 0),
                        key,
                        taint,
                        depth + 1,
                    ),
                    self.raise_at(
                        &element.field(FieldIndex::VALUE),
                        self.types.type_arg(element_type, 1),
                        value,
                        taint,
                        depth + 1,
                    ),
                ]),
                all => self.raise_at(&element, element_type, &all[0], taint, depth + 1),
            };
        })
    }
}

/// Keeps of a value only what varies between the iterations of a walk.
pub(crate) fn without_origins(value: &Value) -> Value {
    let Some(node) = value.node().filter(|_| value.measure().labels || value.measure().inputs) else {
        return value.clone();
    };
    if matches!(&node.shape, Shape::Leaf(leaf) if !leaf.inputs.is_empty()) {
        return without_origins(&value.flattened());
    }
    value.map_children(&mut without_origins).edit(|node| {
        node.taint = node.taint.across_iterations();
        node.symbolic.iter_mut().for_each(|symbolic| symbolic.chosen = symbolic.chosen.across_iterations());
        if let Shape::Sequence(sequence) = &mut node.shape {
            (sequence.len, sequence.order) = (sequence.len.across_iterations(), sequence.order.across_iterations());
        }
    })
}

impl Fixed {
    pub(crate) fn is_within(&self, other: &Fixed) -> bool {
        let (own, theirs) = (self.elements(), other.elements());
        let element = |all: &[Fixed], at: usize| all[at.min(all.len() - 1)].clone();
        self.level <= other.level
            && (self.of.is_empty() && other.of.is_empty()
                || (0..2).all(|at| element(&own, at).is_within(&element(&theirs, at))))
    }

    /// Equal, once the qualifiers that `of` leaves out are filled in.
    pub(crate) fn is_like(&self, other: &Fixed) -> bool {
        let default = Fixed::plain(if self.level == Determinism::NonDet { self.level } else { Determinism::Det });
        let count = self.of.len().max(other.of.len());
        self.level == other.level
            && (0..count).all(|at| self.of.get(at).unwrap_or(&default).is_like(other.of.get(at).unwrap_or(&default)))
    }
}

impl std::fmt::Display for Fixed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        fn written(fixed: &Fixed) -> Qualifier {
            Qualifier { level: Level::Fixed(fixed.level), of: fixed.of.iter().map(written).collect() }
        }
        written(self).fmt(f)
    }
}
