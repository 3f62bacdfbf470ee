use det_annotations::{det, qualified};

#[det]
const CONSTANT: u8 = 0;

#[det]
type Alias = u8;

#[qualified]
enum Variants {
    #[nondet]
    Whole(u8),
    Field(#[qualified] u8),
}

#[qualified]
fn types<#[det] T>(_pointer: fn(#[det] T)) {}

#[qualified]
fn main() {
    let closure = |#[det] n: u8| n;
    #[det]
    closure(1);
    let _ = std::ops::Range {
        #[nondet]
        start: 0,
        end: 1,
    };
    match 1 {
        #[det]
        _ => {}
    }
}
