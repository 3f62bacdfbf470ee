use det_annotations::{det, det as fixed, qualified};

fn unqualified_function() {
    #[det]
    let _value = 1;
}

#[qualified]
fn renamed(#[fixed] _value: u8) {}

fn main() {}
