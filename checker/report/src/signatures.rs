//! Inferred contracts, written as the attributes that would declare them.

use det_check_ir::Signature;

use crate::sources::Sources;
use crate::text::printable;

/// A paragraph for each function, in source order: its place, its attribute, and its parameters
/// with theirs.
pub fn render_signatures(signatures: &[Signature], sources: &Sources) -> String {
    let mut signatures: Vec<&Signature> = signatures.iter().collect();
    signatures.sort_by_key(|it| (sources.sort_key(it.span), &it.path, &it.result, &it.params));
    signatures.dedup();
    signatures.iter().map(|signature| paragraph(signature, sources)).collect::<Vec<_>>().join("\n")
}

fn paragraph(signature: &Signature, sources: &Sources) -> String {
    let parameter = |(name, attribute): &(String, Option<String>)| match attribute {
        Some(attribute) => format!("#[{attribute}] {name}"),
        None => name.clone(),
    };
    let parameters: Vec<String> = signature.params.iter().map(parameter).collect();
    let name = signature.path.rsplit("::").next().unwrap_or_default();
    let lines = [
        format!("// {} at {}", signature.path, sources.place(signature.span)),
        format!("#[{}]", signature.result),
        format!("fn {name}({})", parameters.join(", ")),
    ];
    lines.iter().map(|line| printable(line) + "\n").collect()
}
