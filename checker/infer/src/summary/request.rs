//! Which summary is wanted.

use serde::{Deserialize, Serialize};

use crate::domain::{Code, InputPath, Slot, Value};
use crate::facts::{Checking, Types};
use crate::limits::DEEPEST_CAPTURED_CODE;
use crate::program::{FnId, Instance, Ty, TyKind, TypeArgs};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) subject: Subject,
    pub(crate) key: Key,
}

/// A body, or a shim: code that the compiler or a library makes from a type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Subject {
    Body(Instance),
    /// Calls whichever of the workspace's impls a trait object has.
    Method(Instance),
    /// Calls whichever code its first argument points to.
    Callable(Signature),
    Drop(Ty),
    Clone(Ty),
    /// Finds what a trait method shows of its first argument, given the second.
    Observe(FnId, Ty),
}

/// What is known of code whose own type has been erased.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) params: TypeArgs,
    pub(crate) result: Ty,
    pub(crate) is_future: bool,
}

/// What a summary takes for granted of its input. It has no origin of the caller's: where something
/// varies, it says only that it does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    /// The form of some arguments, by position.
    pub(crate) args: Vec<(usize, Value)>,
    pub(crate) memory: Vec<(InputPath, Slot)>,
    /// The closures and functions that those name.
    pub(crate) code: Vec<Code>,
    /// The arguments may also be any code with one of these signatures.
    pub(crate) open: Vec<Signature>,
    /// How many symbols of the caller's walks they name.
    pub(crate) symbols: u32,
    pub(crate) checking: Option<Checking>,
    /// The value is shown to a library that sorts the entries of each map.
    pub(crate) sorts_maps: bool,
    /// The caller has a less precise summary to fall back on.
    pub(crate) is_optional: bool,
}

impl Request {
    pub(crate) fn general(subject: Subject) -> Request {
        Request { subject, key: Key::default() }
    }

    pub(crate) fn is_general(&self) -> bool {
        self.key == Key::default()
    }
}

impl Subject {
    pub(crate) fn body(&self) -> Option<&Instance> {
        if let Subject::Body(instance) = self { Some(instance) } else { None }
    }

    /// The types that tell it from others of its kind.
    pub(crate) fn types(&self) -> &[Ty] {
        match self {
            Subject::Body(instance) | Subject::Method(instance) => &instance.args,
            Subject::Callable(signature) => &signature.params,
            Subject::Drop(ty) | Subject::Clone(ty) | Subject::Observe(_, ty) => std::slice::from_ref(ty),
        }
    }

    /// The types of its arguments, as far as they may be code.
    pub(crate) fn param_types(&self, types: &Types<'_>) -> Vec<Ty> {
        let program = types.program;
        match self {
            Subject::Body(instance) => {
                let params = program.body_params(instance.function).unwrap_or_default();
                params.iter().map(|ty| program.substitute(*ty, &instance.args)).collect()
            }
            Subject::Method(instance) => program
                .function(instance.function)
                .params
                .iter()
                .map(|it| program.substitute(it.ty, &instance.args))
                .collect(),
            Subject::Callable(signature) => {
                [types.reference(types.unknown, true)].into_iter().chain(signature.params.iter().copied()).collect()
            }
            Subject::Drop(ty) | Subject::Clone(ty) => vec![*ty],
            Subject::Observe(_, ty) => vec![*ty, types.unknown],
        }
    }

    /// Whether an argument is, or captures, code whose type does not tell which it is.
    pub(crate) fn takes_erased_code(&self, types: &Types<'_>) -> bool {
        fn is_erased(types: &Types<'_>, ty: Ty, depth: u32) -> bool {
            let ty = types.referent(ty);
            match (types.kind(ty), types.code(ty)) {
                (TyKind::Tuple(fields), _) => {
                    fields.iter().any(|it| types.is_code(*it) && is_erased(types, *it, depth))
                }
                (_, Some(code)) => {
                    depth <= DEEPEST_CAPTURED_CODE
                        && types.captures_type(&code).is_some_and(|it| is_erased(types, it, depth + 1))
                }
                _ => types.is_code(ty),
            }
        }
        self.is_called_with_code() && self.param_types(types).iter().any(|ty| is_erased(types, *ty, 0))
    }

    pub(crate) fn is_called_with_code(&self) -> bool {
        matches!(self, Subject::Body(_) | Subject::Method(_) | Subject::Callable(_))
    }
}

impl Signature {
    pub(crate) fn of(types: &Types<'_>, ty: Ty) -> Option<Signature> {
        match types.kind(ty) {
            TyKind::Callable { params, result, .. } => {
                Some(Signature { params: params.into(), result, is_future: false })
            }
            TyKind::Future { output } => Some(Signature { params: [].into(), result: output, is_future: true }),
            _ => None,
        }
    }

    /// That of a type behind any references, if the type does not tell which code its values are.
    pub(crate) fn of_erased(types: &Types<'_>, ty: Ty) -> Option<Signature> {
        let ty = types.referent(ty);
        types.program.code(ty).is_none().then(|| Signature::of(types, ty))?
    }
}
