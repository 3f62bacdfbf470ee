//! Evaluating expressions.

use det_check_ir::spec::Family;
use det_check_ir::{BinaryOp, Cast, Expr, ExprKind, Instance, Literal, Local, Rule, Ty, TyKind, UnaryOp};

use super::{Frame, Target, Typed, idiom};
use crate::domain::{
    Change, Code, Fact, Field, Handle, Keys, Location, Name, Projection, Slot, Taint, Track, Value, effort, hash_of,
};
use crate::engine::Site;
use crate::types::Content;

impl Frame<'_> {
    pub(crate) fn eval(&mut self, expr: &Expr) -> Value {
        // The function is then reported as not analysed, so its paths may as well end here.
        if effort::is_exhausted() {
            self.store = Default::default();
        }
        if !self.store.live {
            return Value::Never;
        }
        self.at(expr, |frame| {
            let value = frame.evaluate(expr);
            let value = frame.fitted(value.restrained(), expr.ty);
            if frame.store.live { frame.after_expression(expr, value.or_det()) } else { Value::Never }
        })
    }

    pub(crate) fn at<R>(&mut self, expr: &Expr, run: impl FnOnce(&mut Self) -> R) -> R {
        effort::spend(1);
        let outer = (self.span, self.site);
        (self.span, self.site) = (expr.span, Site { expr: Some(expr), ..Site::default() });
        let result = run(self);
        (self.span, self.site) = outer;
        result
    }

    pub(crate) fn typed(&mut self, expr: &Expr) -> Typed {
        Typed { value: self.eval(expr), ty: self.ty(expr.ty), span: Some(expr.span) }
    }

    fn all(&mut self, exprs: &[Expr]) -> Vec<Typed> {
        exprs.iter().map(|expr| self.typed(expr)).collect()
    }

    fn evaluate(&mut self, expr: &Expr) -> Value {
        if let Some((_, value)) = self.pulled.take_if(|(call, _)| std::ptr::eq(*call, expr)) {
            return value;
        }
        match &expr.kind {
            ExprKind::Local(_) | ExprKind::Field { .. } | ExprKind::Temporary(..) => self.take(expr),
            ExprKind::Static(_) | ExprKind::Deref(_) | ExprKind::Index { .. } => self.read(expr),
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Borrow { place, mutable: false } => self.read(place),
            ExprKind::Borrow { place, mutable: true } => self.borrow_mutably(place),
            ExprKind::Construct { variant, count, fields } => self.construct(expr.ty, *variant, *count, fields),
            ExprKind::Array(elements) => self.array(elements),
            ExprKind::Function(callee) => Handle::Code(Code::Function(self.instantiate(callee)), Value::Det).into(),
            ExprKind::Constructor { variant } => {
                let only = !matches!(self.engine.kind(expr.ty), TyKind::Callable { result, .. } if !self.engine.has_one_variant(result));
                Handle::Code(Code::Constructor { variant: *variant, only }, Value::Det).into()
            }
            ExprKind::Closure { body, captures } => self.closure(*body, captures),
            ExprKind::Call { args, .. }
                if args.len() == 2
                    && let Some(slot) = self.upsert(expr) =>
            {
                slot
            }
            ExprKind::Call { callee, args } => {
                let values = self.all(args);
                self.call(&self.instantiate(callee), &values, self.ty(expr.ty))
            }
            ExprKind::CallValue { callee, args } => {
                let callee = self.place(callee);
                let args = self.all(args);
                self.call_at(&callee, &args, self.ty(expr.ty))
            }
            ExprKind::Await(future) => {
                let future = self.typed(future);
                self.run_future(&future, self.ty(expr.ty))
            }
            ExprKind::Unary(op, operand) => match (op, self.eval(operand)) {
                (UnaryOp::Not, value) => self.negated(value),
                (op, value) => self.mix(&[value], hash_of(op)),
            },
            ExprKind::Binary(op, left, right) => {
                let (a, b) = (self.eval(left), self.eval(right));
                self.binary(*op, &a, &b, left.ty)
            }
            ExprKind::Cast(cast, operand) => self.cast(*cast, operand, expr.ty),
            ExprKind::Assign { place, value } => {
                let outer = std::mem::replace(&mut self.assigning, idiom::slot_of(place));
                let value = self.eval(value);
                self.assigning = outer;
                let target = self.place(place);
                self.drop_at(&target, place.ty);
                self.assign(&target, &value);
                Value::Det
            }
            ExprKind::Update { op, place, value } => {
                let operand = self.eval(value);
                let target = self.place(place);
                self.update(&target, self.family(*op, place.ty).map(|(family, _)| family), &operand);
                Value::Det
            }
            ExprKind::Test { .. } | ExprKind::And(..) | ExprKind::Or(..) => self.truth(expr),
            ExprKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise.as_deref()),
            ExprKind::Match { scrutinee, arms } => self.select(scrutinee, arms),
            ExprKind::Block(block) => self.block(block, None),
            ExprKind::Loop { label, body } => self.loop_expression(*label, body),
            ExprKind::Walk(walk) => self.walk_expression(walk),
            ExprKind::Break { label, value } => {
                let value = self.eval_or_unit(value.as_deref());
                self.exit(self.depth_of(*label), value)
            }
            ExprKind::Return(result) => {
                let value = self.eval_or_unit(result.as_deref());
                self.span = result.as_ref().map_or(self.span, |result| result.span);
                self.exit(0, value)
            }
            ExprKind::Assembly(operands) => {
                let operands = self.all(operands);
                let source = self.originate(Rule::Foreign, "asm!", false, None);
                self.assume_opaque(&operands, self.ty(expr.ty), source)
            }
            ExprKind::Unresolved(operands) => {
                let operands = self.all(operands);
                self.assume_opaque(&operands, self.engine.unknown, Taint::NONE)
            }
        }
    }

    pub(crate) fn eval_or_unit(&mut self, expr: Option<&Expr>) -> Value {
        expr.map_or_else(|| Value::tuple(Vec::new()), |expr| self.eval(expr))
    }

    pub(crate) fn instantiate(&self, callee: &Instance) -> Instance {
        Instance { function: callee.function, args: self.engine.substitute_all(&callee.args, &self.instance.args) }
    }

    pub(crate) fn place(&mut self, expr: &Expr) -> Target {
        let target = self.locate(expr);
        self.guard_place(expr, &target);
        target
    }

    fn locate(&mut self, expr: &Expr) -> Target {
        match &expr.kind {
            ExprKind::Local(local) => Target::at(Location::Local(*local)),
            ExprKind::Static(id) => Target::at(self.static_location(*id)),
            ExprKind::Temporary(local, value) => {
                let value = self.eval(value);
                self.initialize(*local, value);
                Target::at(Location::Local(*local))
            }
            ExprKind::Field { base, index, count } => {
                self.place(base).project(Projection::Field(Field::of_struct(*index, *count)))
            }
            ExprKind::Deref(operand) => {
                let holder = self.place(operand);
                let target = Target::of(&self.load(&holder));
                if target.places.is_empty() { holder } else { target }
            }
            ExprKind::Index { base, index } => {
                let (base, index) = (self.place(base), self.eval(index));
                self.at(expr, |frame| frame.position(base, &index))
            }
            _ => {
                // The value needs a home, for as long as pointers to it exist.
                let value = self.eval(expr);
                let location =
                    self.at(expr, |frame| Location::Heap { site: frame.engine.site_number(frame.site), calls: 0 });
                self.store.set(location, Slot::of(value));
                Target::at(location)
            }
        }
    }

    /// The value of an expression, without moving it.
    pub(crate) fn read(&mut self, expr: &Expr) -> Value {
        let value = match &expr.kind {
            ExprKind::Local(_) | ExprKind::Static(_) | ExprKind::Temporary(..) => {
                let target = self.place(expr);
                self.load(&target)
            }
            ExprKind::Field { base, index, count } => self.read(base).field(Field::of_struct(*index, *count)).or_det(),
            ExprKind::Deref(operand) => {
                let pointer = self.read(operand);
                let target = Target::of(&pointer);
                match self.assigning.is_some() && self.assigning == idiom::slot_of(expr) && !target.places.is_empty() {
                    // In `*p = f(*p)`, both are the same element, whichever that is.
                    true => self.peek(&target.places).or_det().under(&target.taint),
                    false => self.dereference(&pointer),
                }
            }
            ExprKind::Index { base, index } => {
                let (base, index) = (self.read(base), self.eval(index));
                self.at(expr, |frame| frame.pick(&base).under(&index.taint()))
            }
            _ => return self.eval(expr),
        };
        let value = self.fitted(value, expr.ty);
        self.after_read(expr, value)
    }

    /// The value of a place, which is no longer dropped there if it has a destructor.
    fn take(&mut self, expr: &Expr) -> Value {
        let value = self.read(expr);
        if self.engine.has_destructors && self.engine.holds(self.ty(expr.ty), Content::Destructor) {
            self.move_out(expr);
        }
        value
    }

    fn borrow_mutably(&mut self, place: &Expr) -> Value {
        // A reborrow is the pointer itself, with all that is known of it.
        if let ExprKind::Deref(operand) = &place.kind
            && matches!(operand.kind, ExprKind::Local(_))
        {
            let pointer = self.read(operand);
            if !Target::of(&pointer).places.is_empty() {
                return pointer;
            }
        }
        self.place(place).pointer()
    }

    pub(crate) fn initialize(&mut self, local: Local, value: Value) {
        if self.store.live {
            self.store.set(Location::Local(local), Slot::of(value.or_det()));
        }
    }

    pub(crate) fn literal(&self, literal: &Literal) -> Value {
        match literal {
            Literal::Bool(known) => Fact::Bool(*known).into(),
            Literal::Int(known) if let Ok(known) = i64::try_from(*known) => Fact::Int(known).into(),
            Literal::Text(text) if let Some(name) = self.engine.input_name(text) => Fact::Name(name).into(),
            Literal::Fixed => Value::Det,
            _ => Fact::Constant(hash_of(literal)).into(),
        }
    }

    fn construct(&mut self, ty: Ty, variant: u32, count: u32, fields: &[(u32, Expr)]) -> Value {
        let mut values = vec![Value::Never; count as usize];
        for (index, field) in fields {
            let value = self.eval(field);
            values[*index as usize] = self.check_field(ty, variant, *index, field, value);
        }
        if let Some(rule) = self.engine.properties(ty).always {
            return self.originate(rule, &self.engine.type_name(ty), false, None).into();
        }
        // The fields of a union overlap.
        if let Some(given) = values.iter().find(|value| !value.is_never()).filter(|_| fields.len() < values.len()) {
            return given.flattened().untracked();
        }
        Value::data(variant, self.engine.has_one_variant(ty), values)
    }

    fn array(&mut self, elements: &[Expr]) -> Value {
        let element = elements.iter().fold(Value::Never, |all, element| all.join(&self.eval(element).settled()));
        Value::sequence_of(element)
    }

    fn closure(&mut self, function: det_check_ir::FnId, captures: &[Expr]) -> Value {
        let mut values = Vec::new();
        for capture in captures {
            let value = self.typed(capture);
            match &capture.kind {
                ExprKind::Borrow { place, mutable: true } => {
                    if let ExprKind::Local(local) = place.kind
                        && !self.pinned.contains(&local)
                    {
                        self.pinned.push(local);
                    }
                }
                // The closure's type does not tell its captures, so they are dropped in advance.
                _ => self.drop_value(&value),
            }
            values.push(value.value.settled());
        }
        let code = Code::Closure(Instance { function, args: self.instance.args.clone() });
        Handle::Code(code, Value::tuple(values).or_det()).into()
    }

    /// The family of an operator on this type, and whether its operands can be swapped.
    pub(super) fn family(&self, op: BinaryOp, ty: Ty) -> Option<(Family, bool)> {
        let family = match op {
            BinaryOp::Add => (Family::Add, true),
            BinaryOp::Sub => (Family::Add, false),
            BinaryOp::Mul => (Family::Multiply, true),
            BinaryOp::BitAnd => (Family::And, true),
            BinaryOp::BitOr => (Family::Or, true),
            BinaryOp::BitXor => (Family::Xor, true),
            _ => return None,
        };
        self.engine.is_integer(self.ty(ty)).then_some(family)
    }

    fn binary(&mut self, op: BinaryOp, left: &Value, right: &Value, ty: Ty) -> Value {
        if left.measure().symbols || right.measure().symbols {
            if let Some((family, symmetric)) = self.family(op, ty) {
                let combined = left.combined(family, right, symmetric);
                // Adding a constant to an element, or flipping its bits, loses nothing.
                let keeps = matches!(family, Family::Add | Family::Xor);
                return match (left.track().filter(|track| track.is_exact()), right.constant()) {
                    (Some(_), Some(_)) if keeps => self.image(left, &[Fact::Constant(hash_of((op, right))).into()]),
                    _ => combined,
                };
            }
            if matches!(op, BinaryOp::Eq | BinaryOp::Ne) && self.engine.is_integer(self.ty(ty)) {
                let equal = self.equality(left, right, left.taint().union(&right.taint()));
                return if op == BinaryOp::Eq { equal } else { self.negated(equal) };
            }
        }
        self.mix(&[left.clone(), right.clone()], hash_of(op))
    }

    /// Mixes an operand into a place, by an update of the given family if it has one.
    pub(crate) fn update(&mut self, target: &Target, family: Option<Family>, operand: &Value) {
        self.modify(target, &mut |old| match family {
            Some(family) => old.combined(family, &operand.settled(), false),
            None => old.tangled(operand),
        });
    }

    fn cast(&mut self, cast: Cast, operand: &Expr, ty: Ty) -> Value {
        let value = self.eval(operand);
        match cast {
            Cast::Number => self.mix(&[value], hash_of(ty)),
            Cast::Lossless => self.image(&value, &[]),
            Cast::Address => value.taint().union(&self.originate(Rule::Address, "as usize", false, None)).into(),
            Cast::Erase { concrete } => {
                self.erase(&value, self.ty(concrete), self.engine.pointee(self.ty(ty)).is_some())
            }
        }
    }

    /// Remembers the concrete type of a trait object, or of the one that a pointer leads to.
    pub(crate) fn erase(&mut self, value: &Value, concrete: Ty, is_pointer: bool) -> Value {
        let describes_itself = |kind| matches!(kind, TyKind::Callable { .. } | TyKind::Future { .. } | TyKind::Dyn(_));
        let is_cell = matches!(value.handles(), [Handle::Cell(_), ..]);
        if describes_itself(self.engine.kind(concrete)) || is_cell {
            return value.clone();
        }
        let target = Target::of(value);
        match is_pointer && !target.places.is_empty() {
            true => target.project(Projection::Erased(concrete)).pointer(),
            false => value.erased(concrete),
        }
    }

    /// A value that depends on all of the operands. Made of constants, it is a constant too.
    pub(crate) fn mix(&mut self, operands: &[Value], operation: u64) -> Value {
        let constant = operands.iter().try_fold(operation, |hash, operand| Some(hash_of((hash, operand.constant()?))));
        if let Some(hash) = constant {
            return Fact::Constant(hash).into();
        }
        let taint = operands.iter().fold(Taint::NONE, |all, operand| all.union(&self.taint_of(operand)));
        let is_temporary = operands.iter().any(|it| it.handles().contains(&Handle::Temporary));
        let value = Value::leaf(taint, if is_temporary { vec![Handle::Temporary] } else { Vec::new() });
        match operands.iter().any(Value::is_failure) {
            true => value.with_fact(Fact::Failure),
            false => value,
        }
    }

    /// Like [`Frame::mix`], for a function that is one-to-one in `whole` while the rest is fixed.
    pub(crate) fn image(&mut self, whole: &Value, rest: &[Value]) -> Value {
        let operands: Vec<_> = [whole].into_iter().chain(rest).cloned().collect();
        let mixed = self.mix(&operands, 0);
        if let (Some(&Fact::Name(name)), None) = (whole.fact(), mixed.fact())
            && (rest.is_empty() || matches!(name, Name::Input { .. }))
        {
            return mixed.with_fact(Fact::Name(name));
        }
        let varying: Vec<_> = operands.iter().filter(|it| !it.taint().across_iterations().is_empty()).collect();
        let [only] = varying[..] else { return mixed };
        let keys: Keys = only.as_key();
        let exact = match (only.as_sequence(), keys.idents()) {
            (Some(sequence), _) => sequence.element.track().filter(|track| track.is_exact()).map(|it| it.base.clone()),
            (None, [ident]) => Some(ident.clone()),
            _ => None,
        };
        let Some(base) = exact else { return mixed };
        let others: Vec<_> =
            operands.iter().map(|it| (!std::ptr::eq(it, only)).then(|| it.token_or(|| self.token()))).collect();
        let base = base.twisted(if rest.is_empty() { 0 } else { hash_of(others) });
        mixed.with_track(Some(Track { change: Change::Image, ..Track::of(base) }))
    }
}
