//! Qualified code compiles without a warning and means what it meant without the qualifiers.
#![forbid(warnings)]
#![no_std]

extern crate alloc;

use alloc::{format, vec, vec::Vec};

#[test]
fn functions_parameters_and_lets() {
    #[det_annotations::poly_det(up, of(det))]
    pub(crate) fn apply<F: Fn(u32) -> Vec<u32>, const N: usize>(
        #[poly_det] (left, right): (u32, u32),
        #[det] mut items: [u32; N],
        #[poly_det(use, no_order_nondet)] make: F,
    ) -> Vec<u32>
    where
        for<'a> &'a F: Fn(u32) -> Vec<u32>,
    {
        #![doc = "An inner attribute has to stay first."]
        #[det]
        let sum = left + right;
        #[nondet]
        let Some(first) = items.first_mut() else { return Vec::new() };
        let doubled = || {
            #[det]
            let two = 2;
            two * *first
        };
        if !{
            #[det]
            let total = left + right;
            total == 0
        } {
            return make(sum + doubled());
        }
        Vec::new()
    }
    assert_eq!(apply((1, 2), [10], |n| vec![n]), [23]);
}

#[test]
fn every_kind_of_function() {
    use det_annotations::{det, qualified};

    #[det]
    const unsafe extern "C" fn next(#[det] n: u32) -> u32 {
        n + 1
    }
    #[det]
    async fn later(#[det] n: u32) -> u32 {
        n
    }
    #[qualified]
    unsafe extern "C" {
        safe fn abs(#[det] n: i32) -> i32;
        #[det]
        fn toupper(#[det] c: i32) -> i32;
    }

    assert_eq!(unsafe { next(1) }, 2);
    assert_eq!((abs(-3), unsafe { toupper(97) }), (3, 65));
    let mut context = core::task::Context::from_waker(core::task::Waker::noop());
    assert_eq!(core::pin::pin!(later(4)).poll(&mut context), core::task::Poll::Ready(4));
}

#[test]
fn fields_on_either_side_of_a_derive() {
    use det_annotations::{det, qualified};

    #[derive(Debug, Default)]
    #[qualified]
    struct Named<T: Into<(u8, u8)>>
    where
        for<'a> fn(&'a T): Copy,
    {
        /// A comment stays.
        #[det]
        pub(crate) id: T,
        #[order_nondet(of(det))]
        tags: Vec<u8>,
    }
    #[det]
    #[derive(Debug, PartialEq)]
    struct Pair<T = fn(u8) -> u8>(#[nondet] pub T, #[det] u8);
    #[qualified]
    #[derive(Debug, PartialEq)]
    #[repr(u8)]
    enum Event {
        Tuple(#[nondet] u8) = 1 << 2,
        Record {
            #[det]
            id: u8,
        },
    }
    #[qualified]
    union Bits {
        #[det]
        number: u8,
    }

    let named = Named::<(u8, u8)>::default();
    assert_eq!((named.id, named.tags.len()), ((0, 0), 0));
    assert_eq!(format!("{:?}", Pair(1, 2)), "Pair(1, 2)");
    assert_ne!(Event::Tuple(1), Event::Record { id: 1 });
    assert_eq!(unsafe { Bits { number: 5 }.number }, 5);
}

#[test]
fn traits_impls_and_self() {
    use det_annotations::{det, nondet, qualified};

    trait Alone {
        #[det]
        fn get(#[det] &self, #[nondet] _unused: u8) -> u8;
    }
    #[qualified]
    trait Together {
        fn bump(#[det] &mut self);
        #[nondet]
        fn take(#[nondet] self) -> u8;
    }
    impl Alone for u8 {
        #[qualified]
        fn get(#[det] &self, _: u8) -> u8 {
            *self
        }
    }
    #[qualified]
    impl Together for u8 {
        fn bump(#[det] &mut self) {
            *self += 1;
        }
        #[det]
        fn take(#[det] mut self) -> u8 {
            self.bump();
            self
        }
    }
    assert_eq!((&1u8 as &dyn Alone).get(0), 1);
    assert_eq!(1u8.take(), 2);
}

#[test]
fn statics_constants_and_nested_items() {
    use det_annotations::{det as fixed, nondet, qualified};

    #[nondet]
    static LIMIT: u8 = {
        #[det]
        let limit = 1;
        limit + 1
    };
    #[qualified]
    const STEP: u8 = {
        #[det]
        let step = 2;
        step + 1
    };
    #[fixed]
    fn outer() -> u8 {
        #[fixed]
        fn inner(#[det] n: u8) -> u8 {
            n
        }
        struct Plain(#[det] u8);
        inner(Plain(4).0)
    }
    assert_eq!((LIMIT, STEP, outer()), (2, 3, 4));
}

#[test]
fn thread_locals() {
    extern crate std;
    std::thread_local! {
        #[det_annotations::nondet]
        static DEPTH: u8 = const { 1 };
    }
    assert_eq!(DEPTH.with(|depth| *depth), 1);
}

/// Each import is used only where the macros remove it.
#[det_annotations::qualified]
mod imports {
    use det_annotations as annotations;
    use det_annotations::{det, nondet, order_nondet, poly_det};

    struct Matrix(#[nondet] u8, #[annotations::det] u8);

    trait Size {
        fn size(#[order_nondet] &self) -> u8;
    }

    impl Size for Matrix {
        fn size(#[poly_det] &self) -> u8 {
            det(self)
        }
    }

    fn det(#[::det_annotations::det] matrix: &Matrix) -> u8 {
        #[det]
        let product = matrix.0 * matrix.1;
        product + 1
    }

    #[test]
    fn are_not_reported_as_unused() {
        assert_eq!(Matrix(2, 3).size(), 7);
    }
}

#[test]
fn imports_beside_an_item_are_not_reported_as_unused() {
    use det_annotations::{det, nondet, qualified};

    #[qualified]
    struct Wrapper(#[nondet] u8);
    #[qualified]
    fn unwrap(#[det] wrapper: Wrapper) -> u8 {
        wrapper.0
    }
    assert_eq!(unwrap(Wrapper(1)), 1);
}

#[test]
fn cfg_attr_keeps_what_else_it_holds() {
    #[cfg_attr(test, det_annotations::qualified)]
    fn pick(
        #[cfg_attr(test, det)]
        #[cfg_attr(not(test), nondet)]
        kept: u8,
        #[cfg_attr(test, cfg_attr(any(unix, not(unix)), nondet(of(det)), cfg(not(test))))] dropped: u8,
    ) -> u8 {
        kept
    }
    assert_eq!(pick(1), 1);
}

#[test]
fn items_made_by_macros() {
    macro_rules! make {
        ($vis:vis $name:ident, $outer:meta, $inner:meta, $form:meta, $ty:ty, $body:block, $statement:stmt) => {
            #[$outer]
            $vis fn $name(#[$inner] _first: $ty, #[poly_det($form)] _second: $ty) -> $ty $body

            #[$outer]
            fn with_statement() -> bool {
                #[$inner]
                $statement;
                true
            }
        };
    }
    make!(
        pub(crate) made,
        det_annotations::det,
        nondet(of(det)),
        up,
        Vec<u8>,
        {
            #[det]
            let one = 1;
            vec![one]
        },
        let _unused = vec![1, 2].leak()
    );
    assert_eq!(made(Vec::new(), Vec::new()), [1]);
    assert!(with_statement());
}

#[test]
fn fragments_keep_their_precedence() {
    macro_rules! make {
        ($sum:expr, $less:expr, $negative:expr, $ty:ty, $path:path) => {
            #[det_annotations::det]
            fn values(#[det] _unused: &$ty) -> [i32; 6] {
                let Wrapper(inner) = &$path(1);
                let (product, difference, cast) = {
                    #[det]
                    let product = $sum * 3;
                    (product, 10 - $sum, $less as i32)
                };
                let (power, negated) = (2i32.pow($sum as u32), -$sum);
                let absolute = $negative.abs();
                let scaled = $sum * <$ty>::from([*inner])[0];
                [product, difference, cast + scaled, power, negated, absolute]
            }
        };
    }
    struct Wrapper<T>(T);
    make!(1 + 2, 1 < 2, -4i32, Vec<i32>, Wrapper::<i32>);
    assert_eq!(values(&Vec::new()), [9, 7, 4, 8, -3, 4]);
}

#[test]
fn the_input_of_a_macro_is_not_changed() {
    #[det_annotations::det]
    fn text(#[det] _unused: u8) -> (&'static str, &'static str) {
        macro_rules! rule {
            () => {
                stringify!(#[nondet] let b)
            };
        }
        (stringify!(#[det] let a), rule!())
    }
    assert_eq!(text(0), ("#[det] let a", "#[nondet] let b"));
}
