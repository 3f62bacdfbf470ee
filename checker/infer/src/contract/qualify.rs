//! Between qualifiers and values: what a value has beyond a qualifier, and the least value that has one.

use det_check_ir::spec::Class;
use det_check_ir::{Determinism, Level, Poly, Qualifier, Ty, TyKind};

use crate::domain::{Field, Projection, Relabel, Rewrite, Shape, Taint, Value};
use crate::engine::Engine;
use crate::interpret::{Frame, Target};
use crate::types::Content;

/// A qualifier without a variable.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fixed {
    pub(super) level: Determinism,
    pub(super) of: Vec<Fixed>,
}

/// The labels by which a value exceeds a qualifier.
#[derive(Default)]
pub(super) struct Excess {
    pub(super) value: Taint,
    pub(super) order: Taint,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    Parameter,
    Result,
}

const DEEPEST: u32 = 12;

impl Fixed {
    pub(super) const DET: Fixed = Fixed::plain(Determinism::Det);

    pub(super) const fn plain(level: Determinism) -> Fixed {
        Fixed { level, of: Vec::new() }
    }

    /// The qualifier of the elements, whose two halves have one each in a map.
    pub(super) fn elements(&self) -> Vec<Fixed> {
        match (&self.of[..], self.level) {
            ([], Determinism::NonDet) => vec![Fixed::plain(Determinism::NonDet)],
            ([], _) => vec![Fixed::DET],
            (of, _) => of.to_vec(),
        }
    }
}

impl Engine<'_> {
    /// A qualifier on a type, with `variable` for `poly_det`.
    pub(super) fn fix(&self, qualifier: &Qualifier, variable: Determinism, ty: Ty, position: Position) -> Fixed {
        use Determinism::*;
        let level = match (qualifier.level, variable) {
            (Level::Fixed(level), _) => level,
            (Level::Poly(Poly::Up), OrderNonDet) => NonDet,
            (Level::Poly(Poly::Down), OrderNonDet) => Det,
            (Level::Poly(Poly::Shuffle), Det) => OrderNonDet,
            (Level::Poly(_), level) => level,
        };
        let level = match (level, position) {
            (OrderNonDet, _) if self.holds(ty, Content::Order) => OrderNonDet,
            (OrderNonDet, Position::Parameter) => Det,
            (OrderNonDet, Position::Result) => NonDet,
            _ => level,
        };
        let types = self.element_types(ty);
        let of = qualifier
            .of
            .iter()
            .enumerate()
            .map(|(at, it)| self.fix(it, variable, types.get(at).copied().unwrap_or(self.unknown), position));
        Fixed { level, of: of.collect() }
    }

    /// The collection or iterator that `of` speaks of, behind references, cells and `Option`.
    pub(super) fn collection_in(&self, ty: Ty) -> Ty {
        let ty = self.referent(ty);
        match (self.class(ty), self.kind(ty)) {
            (Class::Optional { .. } | Class::Cell, _) => self.collection_in(self.type_arg(ty, 0)),
            (_, TyKind::Future { output }) => self.collection_in(output),
            _ => ty,
        }
    }

    pub(super) fn element_types(&self, ty: Ty) -> Vec<Ty> {
        let collection = self.collection_in(ty);
        let element = self.element_type(collection);
        if matches!(self.class(collection), Class::Map(_)) { self.type_args(element).to_vec() } else { vec![element] }
    }

    pub(crate) fn is_qualified(&self, ty: Ty, field: Field) -> bool {
        self.field_annotation(ty, field).is_some()
    }

    /// Takes out of a value what exceeds the qualifier. What its pointers lead to is left alone.
    pub(super) fn conform(&self, value: &Value, ty: Ty, fixed: &Fixed, excess: &mut Excess) -> Value {
        let Some(node) = value.node().filter(|_| value.measure().labels) else { return value.clone() };
        let ty = self.peeled(ty);
        let is_free = fixed.level == Determinism::NonDet;
        if is_free && fixed.of.is_empty() {
            return value.clone();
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
                let (types, is_wrapper) = (self.fields(ty).unwrap_or_default(), self.collection_in(ty) != ty);
                let inner = if is_wrapper { fixed.clone() } else { Fixed::plain(fixed.level) };
                let fields: Vec<_> = data.fields().map(|(field, _)| field).collect();
                for (field, child) in fields.into_iter().zip(data.variants.iter_mut().flat_map(|(_, all)| all)) {
                    let known = types.iter().find(|(it, _)| *it == field).map(|(_, ty)| *ty);
                    if !self.is_qualified(ty, field) {
                        *child = self.conform(
                            child,
                            known.or(Field::erased_type(field.variant)).unwrap_or(self.unknown),
                            &inner,
                            excess,
                        );
                    }
                }
                data.others = self.conform(&data.others, self.unknown, &inner, excess);
            }
            Shape::Sequence(sequence) => {
                if !is_free {
                    take(&mut sequence.len, &mut excess.value);
                    match (self.class(ty), fixed.level) {
                        _ if sequence.element.constant().is_some() => {}
                        (Class::Text, _) => take(&mut sequence.order, &mut excess.value),
                        (_, Determinism::Det) => take(&mut sequence.order, &mut excess.order),
                        _ => {}
                    }
                }
                let (element, element_type) = (sequence.element.clone(), self.element_type(ty));
                sequence.element = match &fixed.elements()[..] {
                    [key, value] if !element.is_never() => Value::tuple(vec![
                        self.conform(&element.field(Field::KEY), self.type_arg(element_type, 0), key, excess),
                        self.conform(&element.field(Field::VALUE), self.type_arg(element_type, 1), value, excess),
                    ]),
                    all => self.conform(&element, element_type, &all[0], excess),
                };
            }
        }
        node.into()
    }

    /// Makes a value vary by `taint` in every way that the qualifier allows.
    pub(super) fn raise(&self, value: &Value, ty: Ty, fixed: &Fixed, taint: &Taint) -> Value {
        self.raise_at(value, ty, fixed, taint, 0)
    }

    fn raise_at(&self, value: &Value, ty: Ty, fixed: &Fixed, taint: &Taint, depth: u32) -> Value {
        let ty = self.peeled(ty);
        let anything = || value.clone().or_det().opened(true).under(taint);
        if *fixed == Fixed::DET || taint.is_empty() {
            return value.clone();
        }
        if (fixed.level == Determinism::NonDet && fixed.of.is_empty()) || depth > DEEPEST {
            return anything();
        }
        if let Some(fields) = self.fields(ty) {
            let inner = if self.collection_in(ty) != ty { fixed.clone() } else { Fixed::plain(fixed.level) };
            let mut ordered = fields
                .into_iter()
                .filter(|(field, it)| self.holds(*it, Content::Order) && !self.is_qualified(ty, *field))
                .peekable();
            if ordered.peek().is_none() {
                return anything();
            }
            let whole = if fixed.level == Determinism::NonDet && !self.has_one_variant(ty) {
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
        let element_type = self.element_type(ty);
        value.opened(true).with_sequence(|_, sequence| {
            // The type of a table already gives each walk over it an origin of its own.
            if fixed.level > Determinism::Det && self.table_source(ty).is_none() {
                sequence.order.add(taint);
                (sequence.unique, sequence.settled) = (Vec::new(), Vec::new());
            }
            if fixed.level == Determinism::NonDet {
                sequence.len.add(taint);
            }
            let element = sequence.element.clone();
            sequence.element = match &fixed.elements()[..] {
                [key, value] => Value::tuple(vec![
                    self.raise_at(&element.field(Field::KEY), self.type_arg(element_type, 0), key, taint, depth + 1),
                    self.raise_at(
                        &element.field(Field::VALUE),
                        self.type_arg(element_type, 1),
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

impl Frame<'_> {
    /// What can be written through a value of this type, and the type of that.
    pub(super) fn writable_part(&mut self, value: &Value, ty: Ty) -> Option<(Target, Ty)> {
        let engine = self.engine;
        if engine.class(engine.referent(ty)) == Class::Cell {
            return Some((self.cells(value, ty), engine.type_arg(engine.referent(ty), 0)));
        }
        Some((Target::of(value), engine.pointee(ty)?)).filter(|(target, _)| !target.places.is_empty())
    }

    /// Changes memory for the sake of a contract, which is no write of the program's.
    pub(super) fn requalify(&mut self, target: &Target, change: &mut dyn FnMut(&Value) -> Value) {
        for place in if self.store.live { &target.places[..] } else { &[] } {
            let mut slot = self.slot(place.location);
            let old = slot.value.project(&place.path);
            let new = change(&old);
            if new != old {
                slot.value = slot.value.modified(&place.path, &mut |_| new.clone());
                self.store.set(place.location, slot);
            }
        }
    }

    /// A value that the user says is an input.
    pub(crate) fn as_input(&mut self, value: &Value) -> Value {
        without_origins(value)
    }
}

pub(super) fn without_origins(value: &Value) -> Value {
    Relabel(|label: &crate::domain::Label| (!label.belongs_to_a_walk()).then_some(Taint::NONE)).value(value)
}
