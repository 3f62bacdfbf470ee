use det_annotations::det;

#[det]
fn wrong(#[det] text: &str) -> u8 {
    #[det]
    let number: u8 = text;
    number.missing()
}

fn main() {}
