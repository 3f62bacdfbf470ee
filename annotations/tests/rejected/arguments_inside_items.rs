use det_annotations::qualified;

#[qualified]
struct Fields {
    #[det = "yes"]
    assigned: u8,
    #[cfg_attr(test, nondet(shuffle))]
    conditional: u8,
    #[order_nondet]
    #[det]
    twice: Vec<u8>,
}

trait Parameters {
    #[qualified]
    fn quoted(#[poly_det("use")] &self);
}

#[qualified]
fn main() {
    #[order_nondet(det)]
    let _without_of = [1];
}
