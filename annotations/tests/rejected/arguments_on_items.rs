use det_annotations::{det, nondet, order_nondet, poly_det, qualified};

#[poly_det(upp)]
fn misspelt() {}

#[det(up)]
fn not_polymorphic() {}

#[poly_det(up, down)]
fn both_ways() {}

#[order_nondet(of(deterministic))]
fn unknown_element() {}

#[nondet(of())]
static NO_ELEMENT: u8 = 0;

#[qualified(det)]
struct Arguments;

#[det]
#[nondet]
fn twice() {}

// The items survive, so nothing here is reported.
fn main() {
    misspelt();
    let _ = (NO_ELEMENT, Arguments);
}
