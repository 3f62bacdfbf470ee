//! Finds types that meet the bounds of generic parameters, by trying likely ones in turn.

use det_check_ir::api::{Bound, Type};

use super::types::{Types, bytes, has_params, is_known, text, unify};

/// How many types may be tried for one function.
const MOST_TRIES: usize = 2000;

pub(super) struct Problem<'a> {
    pub(super) types: &'a Types<'a>,
    pub(super) impls: &'a [Bound],
    /// Types of the library that there are values of.
    pub(super) supply: &'a [Type],
    pub(super) bounds: Vec<Bound>,
    /// For each parameter.
    pub(super) roles: Vec<Role>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Type,
    Constant,
    /// A call consumes a value of it, so a writer must be lent to be read afterwards.
    Consumed,
}

impl Problem<'_> {
    /// Up to `most` ways to complete `args`, in which an unassigned parameter stands for itself.
    pub(super) fn solve(mut self, mut args: Vec<Type>, most: usize) -> Vec<Vec<Type>> {
        let count = args.len();
        self.name_items(&mut args);
        let (mut found, mut tries) = (Vec::new(), MOST_TRIES);
        self.search(args, most, &mut tries, &mut found);
        found.iter_mut().for_each(|it| it.truncate(count));
        found
    }

    /// Gives the items of each iterator a parameter, so that they can be chosen before it.
    fn name_items(&mut self, args: &mut Vec<Type>) {
        for index in 0..self.bounds.len() {
            let subject = self.bounds[index].args[0].clone();
            if !matches!(subject, Type::Param(_)) || !self.types.std_name(self.bounds[index].id).ends_with("Iterator") {
                continue;
            }
            let item = self.bounds.iter().filter(|it| it.args[0] == subject).find_map(|it| it.equal("Item")).cloned();
            let item = item.unwrap_or_else(|| {
                args.push(Type::Param(args.len() as u32));
                self.roles.push(Role::Type);
                args[args.len() - 1].clone()
            });
            if self.bounds[index].equal("Item").is_none() {
                self.bounds[index].equals.push(("Item".to_owned(), item.clone()));
            }
            let rename = |ty| match &ty {
                Type::Associated(of, name) if of.args[0] == subject && name == "Item" => item.clone(),
                _ => ty,
            };
            self.bounds = self.bounds.iter().map(|it| it.map(&rename)).collect();
        }
    }

    fn search(&self, mut args: Vec<Type>, most: usize, tries: &mut usize, found: &mut Vec<Vec<Type>>) {
        let Some(open) = self.check(&mut args) else { return };
        let unassigned = (0..args.len()).filter(|&it| args[it] == Type::Param(it as u32));
        let Some(next) = unassigned.min_by_key(|&it| self.reasons_to_wait(&args[it], &open)) else {
            return found.push(args);
        };
        // Further solutions differ where the library's own traits leave a choice.
        let is_of_library = |it: &Bound| it.args[0] == args[next] && self.impls.iter().any(|own| own.id == it.id);
        let (wants_variety, before) = (open.iter().any(is_of_library), found.len());
        for candidate in self.candidates(next, &open) {
            if *tries == 0 || found.len() >= most || found.len() > before && !wants_variety {
                return;
            }
            *tries -= 1;
            let mut more = args.clone();
            more[next] = candidate;
            self.search(more, most, tries, found);
        }
    }

    /// Checks the bounds whose types are known, which may settle more parameters. Gives the others.
    fn check(&self, args: &mut [Type]) -> Option<Vec<Bound>> {
        loop {
            let (before, mut open) = (args.to_vec(), Vec::new());
            for bound in self.bounds.iter().map(|it| self.types.substitute_bound(it, &before)) {
                if bound.args.iter().any(has_params) {
                    open.push(bound);
                    continue;
                }
                let mut is_equal = |(name, pattern): &(String, Type)| {
                    let actual = self.types.associated(&bound, name);
                    is_known(&actual) && unify(pattern, &actual, args)
                };
                if !self.types.holds(&bound) || !bound.equals.iter().all(&mut is_equal) {
                    return None;
                }
            }
            if *args == before {
                return Some(open);
            }
        }
    }

    fn reasons_to_wait(&self, param: &Type, open: &[Bound]) -> usize {
        let waits = |bound: &&Bound| {
            if self.made_for(bound).is_some() {
                bound.args[0] == *param
                    && bound.types().skip(1).any(|it| it.any(&|it| it != param && matches!(it, Type::Param(_))))
            } else {
                bound.args[0] != *param && bound.types().any(|it| it.any(&|it| it == param))
            }
        };
        open.iter().filter(waits).count()
    }

    /// The obvious type for a bound of std, made from the bound's other types.
    fn made_for(&self, bound: &Bound) -> Option<Type> {
        let (types, other) = (self.types, bound.args.get(1).cloned());
        Some(match (types.std_name(bound.id).as_str(), other) {
            ("Fn" | "FnMut" | "FnOnce", Some(Type::Tuple(inputs))) => {
                Type::Function(inputs, Box::new(bound.equal("Output")?.clone()))
            }
            ("IntoIterator", _) => types.vec(bound.equal("Item")?.clone()),
            (name, _) if name.ends_with("Iterator") => types.std("vec::IntoIter", [bound.equal("Item")?.clone()]),
            ("Future" | "IntoFuture", _) => {
                types.std("future::Ready", [bound.equal("Output").cloned().unwrap_or(Type::unit())])
            }
            ("RangeBounds", Some(other)) => types.std("ops::Range", [other]),
            ("Into" | "TryInto" | "AsRef" | "AsMut" | "Borrow" | "BorrowMut", Some(other)) => match other {
                Type::Slice(element) => types.vec(*element),
                _ if !types.is_sized(&other) || other == types.string() => text(),
                _ => other,
            },
            _ => return None,
        })
    }

    fn candidates(&self, index: usize, open: &[Bound]) -> Vec<Type> {
        let (types, param) = (self.types, Type::Param(index as u32));
        if self.roles[index] == Role::Constant {
            return vec![Type::Const(4)];
        }
        let (mut all, buffer) = (Vec::new(), types.vec(Type::primitive("u8")));
        let lent = |writer: Type| if self.roles[index] == Role::Consumed { writer.exclusive() } else { writer };
        for bound in open {
            if bound.args[0] != param {
                // `K: Borrow<Q>` holds for `Q = K`.
                all.extend(bound.args[1..].contains(&param).then(|| bound.args[0].clone()));
                continue;
            }
            all.extend(self.made_for(bound));
            match types.std_name(bound.id).as_str() {
                "Write" => all.extend([lent(buffer.clone()), lent(types.string())]),
                "Read" | "BufRead" => all.push(bytes()),
                _ if types.api.trait_(bound.id).name == "Deserializer" => all.extend(types.text_deserializer()),
                _ => {}
            }
            let subjects: Vec<&Type> = self.impls.iter().filter(|it| it.id == bound.id).map(|it| &it.args[0]).collect();
            let is_subject = |ty: &&Type| {
                subjects
                    .iter()
                    .any(|it| has_head(it) && unify(it, ty, &mut (0..16).map(Type::Param).collect::<Vec<_>>()))
            };
            // A trait may be implemented for references alone.
            let supplied: Vec<Type> = self.supply.iter().flat_map(|it| [it.clone(), it.clone().shared()]).collect();
            all.extend(supplied.iter().filter(is_subject).cloned());
            for filler in [Type::primitive("i32"), types.string()] {
                let fill = |it: Type| if matches!(it, Type::Param(_)) { filler.clone() } else { it };
                all.extend(subjects.iter().filter(|it| has_head(it)).map(|it| it.map(&fill)));
            }
        }
        let hasher = types.std("hash::DefaultHasher", []);
        all.extend([Type::primitive("i32"), types.string(), text(), buffer.clone(), bytes()]);
        all.extend(["u64", "usize", "u8", "u32", "f64", "bool", "char"].map(Type::primitive));
        all.extend([Type::unit(), types.std("io::Cursor", [buffer]), types.std("io::Error", []), hasher.clone()]);
        all.extend([types.std("hash::BuildHasherDefault", [hasher]), types.vec(Type::primitive("i32"))]);
        all.extend(self.supply.iter().cloned());
        let mut seen = std::collections::BTreeSet::new();
        all.retain(|it| is_known(it) && types.is_sized(it) && seen.insert(it.clone()));
        all
    }
}

/// A blanket impl has none.
fn has_head(ty: &Type) -> bool {
    !matches!(ty.peeled(), Type::Param(_))
}
