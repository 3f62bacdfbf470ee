//! Evaluating expressions.

use det_check_ir::{BinaryOp, Local, Rule, UnaryOp};

use super::{block, condition, idioms, looping};
use crate::body::contracts::{function, member};
use crate::body::frame::{Frame, Typed};
use crate::body::models::{assumed, destructor, sequence};
use crate::body::{apply, control, memory, operations, relations};
use crate::domain::{
    Code, Fact, Family, FieldIndex, Hop, HopKind, InputPath, Location, Noting, Projection, Referent, Rewrite, Root,
    Slot, Symbolic, Tag, Taint, Target, Value, equality,
};
use crate::facts::{Content, family};
use crate::program::{Cast, Expr, ExprKind, FnId, Instance, Ty, TyKind, hash_of};

pub(crate) fn eval(frame: &mut Frame<'_>, expr: &Expr) -> Value {
    if !frame.store.live {
        return Value::Never;
    }
    frame.at(expr, |frame| {
        let value = evaluate(frame, expr);
        let value = fitted(frame, value.restrained(), expr.ty);
        if frame.store.live { function::after_expression(frame, expr, value.or_det()) } else { Value::Never }
    })
}

fn eval_all(frame: &mut Frame<'_>, exprs: &[Expr]) -> Vec<Typed> {
    exprs.iter().map(|expr| frame.typed(expr)).collect()
}

fn evaluate(frame: &mut Frame<'_>, expr: &Expr) -> Value {
    if let Some((_, value)) = frame.pulled.take_if(|(call, _)| *call == expr.id) {
        return value;
    }
    let Some(idiom) = frame.idiom(expr.id) else { return by_kind(frame, expr) };
    idioms::eval_idiom(frame, expr, &idiom).unwrap_or_else(|| {
        let value = by_kind(frame, expr);
        idioms::finish_idiom(frame, expr, &idiom, value)
    })
}

fn by_kind(frame: &mut Frame<'_>, expr: &Expr) -> Value {
    match &expr.kind {
        ExprKind::Local(_) | ExprKind::Field { .. } | ExprKind::Temporary(..) => take(frame, expr),
        ExprKind::Static(_) | ExprKind::Deref(_) | ExprKind::Index { .. } => read(frame, expr),
        ExprKind::Literal(literal) => operations::literal_value(frame, literal),
        ExprKind::Borrow { place, mutable: false } => read(frame, place),
        ExprKind::Borrow { place, mutable: true } => borrow_mutably(frame, place),
        ExprKind::Construct { variant, count, fields } => construct(frame, expr.ty, *variant, *count, fields),
        ExprKind::Array(elements) => array(frame, elements),
        ExprKind::Function(callee) => Referent::Code(Code::Function(frame.instantiate(callee)), Value::Det).into(),
        ExprKind::Constructor { variant } => {
            let only = !matches!(frame.types.kind(expr.ty), TyKind::Callable { result, .. } if !frame.types.has_one_variant(result));
            Referent::Code(Code::Constructor { variant: *variant, only }, Value::Det).into()
        }
        ExprKind::Closure { body, captures } => closure(frame, *body, captures),

        ExprKind::Call { callee, args } => {
            let values = eval_all(frame, args);
            let value = frame.call(&frame.instantiate(callee), &values, frame.ty(expr.ty));
            relations::with_order_of_operands(frame, callee, args, value)
        }
        ExprKind::CallValue { callee, args } => {
            let home = eval_place(frame, callee);
            let args = eval_all(frame, args);
            frame.call_at(&home, frame.ty(callee.ty), &args, frame.ty(expr.ty))
        }
        ExprKind::Await(future) => {
            let future = frame.typed(future);
            frame.run_future(&future, frame.ty(expr.ty))
        }
        ExprKind::Unary(op, operand) => match (op, eval(frame, operand)) {
            (UnaryOp::Not, value) => operations::negated(frame, value),
            (op, value) => operations::mix(frame, &[value], hash_of(op)),
        },
        ExprKind::Binary(op, left, right) => {
            let (a, b) = (eval(frame, left), eval(frame, right));
            let value = binary(frame, *op, &a, &b, frame.ty(left.ty));
            relations::with_relations(frame, *op, (left, &a), (right, &b), value)
        }
        ExprKind::Cast(cast, operand) => eval_cast(frame, *cast, operand, expr.ty),
        ExprKind::Assign { place, value } => assignment(frame, place, value),
        ExprKind::Update { op, place, value } => {
            let operand = eval(frame, value);
            let target = eval_place(frame, place);
            memory::update(
                frame,
                &target,
                family(frame.types, *op, frame.ty(place.ty)).map(|(family, _)| family),
                &operand,
            );
            Value::Det
        }
        ExprKind::Test { .. } | ExprKind::And(..) | ExprKind::Or(..) => condition::eval_truth(frame, expr),
        ExprKind::If { condition, then, otherwise } => condition::branch(frame, condition, then, otherwise.as_deref()),
        ExprKind::Match { scrutinee, arms } => condition::select(frame, scrutinee, arms),
        ExprKind::Block(block) => block::eval_block(frame, block),
        ExprKind::Loop { label, body } => looping::loop_expression(frame, *label, body),
        ExprKind::Walk(walk) => looping::walk_expression(frame, walk),
        ExprKind::Break { label, value } => {
            let value = frame.eval_or_unit(value.as_deref());
            control::exit(frame, control::depth_of(frame, *label), value)
        }
        ExprKind::Return(result) => {
            let value = frame.eval_or_unit(result.as_deref());
            frame.span = result.as_ref().map_or(frame.span, |result| result.span);
            let noting = frame.function.entry.map(|_| Noting(Hop { span: frame.span, kind: HopKind::Result }));
            control::exit(frame, 0, noting.map_or_else(|| value.clone(), |it| it.value(&value)))
        }
        ExprKind::Assembly(operands) => {
            let operands = eval_all(frame, operands);
            let source = frame.originate(Rule::Foreign, "asm!", false, None);
            assumed::call_opaque(frame, &operands, frame.ty(expr.ty), source)
        }
        ExprKind::Unresolved(operands) => {
            let operands = eval_all(frame, operands);
            assumed::call_opaque(frame, &operands, frame.types.unknown, Taint::NONE)
        }
    }
}

/// A value of a type of this body, without what that type cannot hold.
fn fitted(frame: &Frame<'_>, value: Value, ty: Ty) -> Value {
    let measure = value.measure();
    if measure.referents || measure.inputs { frame.types.fitted(value, frame.ty(ty)) } else { value }
}

fn assignment(frame: &mut Frame<'_>, place: &Expr, source: &Expr) -> Value {
    let outer = std::mem::replace(&mut frame.assigning, slot_of(place));
    let value = eval(frame, source);
    frame.assigning = outer;
    let target = eval_place(frame, place);
    destructor::drop_place(frame, &target, place);
    if !relations::assign_extremum(frame, &target, [place, source], &value) {
        memory::assign(frame, &target, &value);
    }
    Value::Det
}

pub(crate) fn eval_place(frame: &mut Frame<'_>, expr: &Expr) -> Target {
    let target = locate(frame, expr);
    function::guard_place(frame, expr, &target);
    target
}

fn locate(frame: &mut Frame<'_>, expr: &Expr) -> Target {
    match &expr.kind {
        ExprKind::Local(local) => Target::at(Location::Local(*local)),
        ExprKind::Static(id) if let Some(initializer) = frame.facts.bodies.constant_static(*id) => {
            let value = frame.at(expr, |frame| apply::initial_value(frame, *id, initializer));
            home_for(frame, expr, value)
        }
        ExprKind::Static(id) => {
            let location = Location::Input(InputPath::new(Root::Static(*id)));
            memory::touch(frame, location);
            let Some(initializer) = frame.facts.bodies.late_initializer(*id) else { return Target::at(location) };
            let first = frame.at(expr, |frame| apply::initial_value(frame, *id, initializer));
            Target::at(location).under(&frame.store.taint_of(&first).across_runs())
        }
        ExprKind::Temporary(local, value) => {
            let value = eval(frame, value);
            memory::initialize(frame, *local, value);
            Target::at(Location::Local(*local))
        }
        ExprKind::Field { base, index, count } => {
            eval_place(frame, base).project(Projection::Field(FieldIndex::of_struct(*index, *count)))
        }
        ExprKind::Deref(operand) => {
            let holder = eval_place(frame, operand);
            let target = Target::of(&frame.store.load(&holder));
            if target.places.is_empty() { holder } else { target }
        }
        ExprKind::Index { base, index } => {
            let (base, index) = (eval_place(frame, base), eval(frame, index));
            frame.at(expr, |frame| sequence::position(frame, base, &index))
        }
        _ => {
            let value = eval(frame, expr);
            home_for(frame, expr, value)
        }
    }
}

/// Memory for a value that is used as a place, which lasts for as long as pointers to it do.
fn home_for(frame: &mut Frame<'_>, expr: &Expr, value: Value) -> Target {
    let location = Location::Heap { site: frame.at(expr, |frame| hash_of(frame.site)), calls: 0, tag: Tag::ANY };
    frame.store.set(location, Slot::of(value));
    Target::at(location)
}

/// The value of an expression, without moving it.
pub(crate) fn read(frame: &mut Frame<'_>, expr: &Expr) -> Value {
    let value = match &expr.kind {
        ExprKind::Static(id) if let Some(initializer) = frame.facts.bodies.constant_static(*id) => {
            frame.at(expr, |frame| apply::initial_value(frame, *id, initializer))
        }
        ExprKind::Local(_) | ExprKind::Static(_) | ExprKind::Temporary(..) => {
            let target = eval_place(frame, expr);
            frame.store.load(&target)
        }
        ExprKind::Field { base, index, count } => {
            read(frame, base).field(FieldIndex::of_struct(*index, *count)).or_det()
        }
        ExprKind::Deref(operand) => {
            let pointer = read(frame, operand);
            let target = Target::of(&pointer);
            match frame.assigning.is_some() && frame.assigning == slot_of(expr) && !target.places.is_empty() {
                // In `*p = f(*p)`, both are the same element, whichever that is.
                true => frame.store.peek(&target.places).or_det().under(&target.taint),
                false => frame.store.dereference(&pointer),
            }
        }
        ExprKind::Index { base: whole, index } => {
            let (base, index) = (read(frame, whole), eval(frame, index));
            let part = frame.at(expr, |frame| sequence::pick(frame, &base).under(&index.taint()));
            let shows_a_pointer =
                matches!(frame.types.kind(expr.ty), TyKind::Int { .. }) && frame.linked().is_given_a_pointer(whole.ty);
            let address = shows_a_pointer.then(|| {
                frame.at(expr, |frame| frame.originate(Rule::Address, &frame.types.type_name(whole.ty), false, None))
            });
            address.map_or_else(|| part.clone(), |it| part.opened(false).under(&it))
        }
        _ => return eval(frame, expr),
    };
    let value = fitted(frame, value, expr.ty);
    let value = if relations::is_known_single(frame, expr, &value) { value.with_one_at_most() } else { value };
    member::after_read(frame, expr, value)
}

/// The value of a place, which is no longer dropped there if it has a destructor.
fn take(frame: &mut Frame<'_>, expr: &Expr) -> Value {
    fix_length(frame, expr);
    let value = read(frame, expr);
    let value = frame.store.with_current_cells(&value);
    if frame.types.has_destructors && frame.types.holds(frame.ty(expr.ty), Content::Destructor) {
        destructor::move_out(frame, expr);
    }
    value
}

/// A variable of a slice's kind is an array, whose length is fixed whatever has been done to it.
fn fix_length(frame: &mut Frame<'_>, place: &Expr) {
    if let (&ExprKind::Local(local), TyKind::Slice(_)) = (&place.kind, frame.types.kind(place.ty)) {
        memory::requalify(frame, &Target::at(Location::Local(local)), &mut |old| {
            let has_lost_its_shape = old.is_leaf() && old.measure().causes && !old.measure().symbols;
            if has_lost_its_shape { Value::sequence_of(old.clone()) } else { old.clone() }
        });
    }
}

fn borrow_mutably(frame: &mut Frame<'_>, place: &Expr) -> Value {
    fix_length(frame, place);
    if !frame.store.assumed.is_empty() && place.is_variable_or_field() {
        let target = eval_place(frame, place);
        if matches!(&target.places[..], [only] if !only.is_summary())
            && relations::is_known_single(frame, place, &frame.store.peek(&target.places))
        {
            memory::requalify(frame, &target, &mut Value::with_one_at_most);
        }
    }
    // A reborrow is the pointer itself, with all that is known of it.
    if let ExprKind::Deref(operand) = &place.kind
        && matches!(operand.kind, ExprKind::Local(_))
    {
        let pointer = read(frame, operand);
        if !Target::of(&pointer).places.is_empty() {
            return pointer;
        }
    }
    eval_place(frame, place).pointer()
}

fn construct(frame: &mut Frame<'_>, ty: Ty, variant: u32, count: u32, fields: &[(u32, Expr)]) -> Value {
    let mut values = vec![Value::Never; count as usize];
    for (index, field) in fields {
        let value = eval(frame, field);
        values[*index as usize] = member::check_field(frame, ty, variant, *index, field, value);
    }
    if let Some(rule) = frame.types.properties(ty).always {
        return frame.originate(rule, &frame.types.type_name(ty), false, None).into();
    }
    // The fields of a union overlap.
    if let Some(given) = values.iter().find(|value| !value.is_never()).filter(|_| fields.len() < values.len()) {
        return given.flattened().concretized();
    }
    Value::data(variant, frame.types.has_one_variant(ty), values)
}

fn array(frame: &mut Frame<'_>, elements: &[Expr]) -> Value {
    let element = elements.iter().fold(Value::Never, |all, element| all.join(&eval(frame, element).detached()));
    Value::sequence_of(element)
}

fn closure(frame: &mut Frame<'_>, function: FnId, captures: &[Expr]) -> Value {
    let mut values = Vec::new();
    for capture in captures {
        let value = frame.typed(capture);
        match &capture.kind {
            ExprKind::Borrow { place, mutable: true } => {
                if let ExprKind::Local(local) = place.kind
                    && !frame.flow.pinned.contains(&local)
                {
                    frame.flow.pinned.push(local);
                }
            }
            // The closure's type does not tell its captures, so they are dropped in advance.
            _ => destructor::drop_value(frame, &value),
        }
        values.push(value.value.detached());
    }
    let code = Code::Closure(Instance { function, args: frame.instance.args.clone() });
    Referent::Code(code, Value::tuple(values).or_det()).into()
}

fn binary(frame: &mut Frame<'_>, op: BinaryOp, left: &Value, right: &Value, ty: Ty) -> Value {
    if left.measure().symbols || right.measure().symbols {
        if let Some((family, symmetric)) = family(frame.types, op, ty) {
            let combined = left.combined(family, right, symmetric);
            // Adding a constant to an element, or flipping its bits, loses nothing.
            let keeps = matches!(family, Family::Add | Family::Xor);
            return match (left.symbolic().filter(|symbolic| symbolic.is_exact()), right.constant()) {
                (Some(_), Some(_)) if keeps => {
                    let image = operations::image(frame, left, &[Fact::Constant(hash_of((op, right))).into()]);
                    image.with_symbolic(image.symbolic().map(|it| Symbolic { base: it.base.shifted(), ..it.clone() }))
                }
                _ => combined,
            };
        }
        if matches!(op, BinaryOp::Eq | BinaryOp::Ne) && frame.types.is_integer(ty) {
            let equal = equality(left, right, left.taint().union(&right.taint()));
            return if op == BinaryOp::Eq { equal } else { operations::negated(frame, equal) };
        }
    }
    operations::mix(frame, &[left.clone(), right.clone()], hash_of(op))
}

fn eval_cast(frame: &mut Frame<'_>, cast: Cast, operand: &Expr, ty: Ty) -> Value {
    let value = eval(frame, operand);
    match cast {
        Cast::Number => operations::mix(frame, &[value], hash_of(ty)),
        Cast::Lossless => operations::image(frame, &value, &[]),
        Cast::Address => value.taint().union(&frame.originate(Rule::Address, "as usize", false, None)).into(),
        Cast::Erase { concrete } => {
            operations::erase(frame, &value, frame.ty(concrete), frame.types.pointee(frame.ty(ty)).is_some())
        }
    }
}

/// The variable that a place is reached through, as in `*p` and `p.field`.
fn slot_of(place: &Expr) -> Option<Local> {
    match &place.kind {
        ExprKind::Deref(pointer) if let ExprKind::Local(local) = pointer.kind => Some(local),
        ExprKind::Field { base, .. } => slot_of(base),
        _ => None,
    }
}
