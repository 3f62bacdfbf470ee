//! Reduces a downloaded crate's file to its declarations, which are all that is ever asked of it.
//!
//! Unlike the standard library, such a file may use any macro, so what a macro is given or expands
//! to stays as it is. Offsets change, so no span may point into the result.

use std::cell::OnceCell;

use ra_ap_parser::{Edition, LexedStr, SyntaxKind, T};

/// Drops comments and long tables, and empties the bodies of functions.
pub(crate) fn outline(source: &str) -> String {
    let lexed = LexedStr::new(Edition::Edition2021, source);
    // Older editions read some text as other tokens.
    if lexed.errors().next().is_some() {
        return source.to_owned();
    }
    let code: Vec<usize> = (0..lexed.len()).filter(|&index| !lexed.kind(index).is_trivia()).collect();
    let mut outline = Outline {
        lexed: &lexed,
        code: &code,
        output: String::with_capacity(source.len() / 4),
        is_measured: OnceCell::new(),
    };
    outline.write_items(0, code.len(), true);
    outline.output
}

struct Outline<'a> {
    lexed: &'a LexedStr<'a>,
    /// The tokens other than comments and white space. Every position is an index into this.
    code: &'a [usize],
    output: String,
    is_measured: OnceCell<bool>,
}

impl Outline<'_> {
    fn write_items(&mut self, start: usize, end: usize, keeps_docs: bool) {
        // The depth of angle brackets in the signature of a function whose body is to go.
        let mut signature: Option<u32> = None;
        // An attribute macro may turn a function's body into items.
        let mut has_macro_attribute = false;
        let mut at = start;
        while at < end {
            let (kind, next) = (self.kind(at), self.after_tree(at, end));
            let before = |distance: usize| at.checked_sub(distance).filter(|&it| it >= start).map(|it| self.kind(it));
            match kind {
                // Array lengths in signatures are computed by constant functions.
                T![fn] if next < end && self.kind(next) == T![ident] => {
                    let is_const = (1..=4).any(|distance| before(distance) == Some(T![const]));
                    signature = (!is_const && !has_macro_attribute).then_some(0);
                }
                T![=] if self.is_table(start, at, end) => {
                    self.output.push_str(" = loop {}");
                    at = self.after_tree(at + 1 + usize::from(self.kind(at + 1) == T![&]), end);
                    continue;
                }
                T![;] => (signature, has_macro_attribute) = (None, false),
                T![<] => signature = signature.map(|depth| depth + 1),
                T![>] if before(1) != Some(T![-]) => signature = signature.map(|depth| depth.saturating_sub(1)),
                T!['['] if before(1) == Some(T![#]) => has_macro_attribute |= !self.is_inert(at + 1, next),
                _ => {}
            }
            let is_macro_input = before(1) == Some(T![!]) && before(2) == Some(T![ident]);
            let is_macro_definition = before(2) == Some(T![!]) && before(1) != Some(T![!]) && signature.is_none();
            if kind != T!['{'] || self.kind(next - 1) != T!['}'] {
                (at..next).for_each(|token| self.write(token, keeps_docs));
            } else if signature == Some(0) && !is_macro_input && self.hides_result(at) {
                (at..next).for_each(|token| self.write(token, true));
                (signature, has_macro_attribute) = (None, false);
            } else if signature == Some(0) && !is_macro_input {
                self.output.push_str("{}");
                (signature, has_macro_attribute) = (None, false);
            } else {
                // By custom, these macros only put a `cfg` on each item that they are given.
                let is_switch = is_macro_input && self.text(at - 2).starts_with("cfg_");
                let is_opaque = is_macro_input && !is_switch || is_macro_definition || has_macro_attribute;
                if is_opaque || self.is_macro_item(start, at) {
                    (at..next).for_each(|token| self.write(token, true));
                } else {
                    self.write(at, false);
                    self.write_items(at + 1, next - 1, keeps_docs && !is_switch);
                    self.write(next - 1, false);
                }
                has_macro_attribute = false;
            }
            at = next;
        }
    }

    /// Whether the `=` at `at` gives a constant or a static nothing but a long array.
    fn is_table(&self, start: usize, at: usize, end: usize) -> bool {
        const MIN_TOKENS: usize = 200;
        if at + MIN_TOKENS >= end {
            return false;
        }
        let array = at + 1 + usize::from(self.kind(at + 1) == T![&]);
        let after = self.after_tree(array, end);
        let is_long = self.kind(array) == T!['['] && after > array + MIN_TOKENS && after < end;
        let keyword =
            || (start..at).rev().map(|it| self.kind(it)).find(|it| matches!(it, T![let] | T![const] | T![static]));
        // The length of a constant slice can be part of a type, and only its value tells it.
        is_long
            && self.kind(after) == T![;]
            && keyword().is_some_and(|it| it == T![static] || it == T![const] && !self.is_measured())
    }

    /// Whether this file may compute something from the length of a table.
    fn is_measured(&self) -> bool {
        *self.is_measured.get_or_init(|| {
            let is_capitals = |name: &str| !name.contains(|it: char| it.is_lowercase());
            (2..self.code.len())
                .any(|at| self.text(at) == "len" && is_capitals(self.text(at - 2)) && self.kind(at - 2) == T![ident])
        })
    }

    /// Whether the function whose body starts at `body` returns a type that only the body tells.
    fn hides_result(&self, body: usize) -> bool {
        let is_name = |at: usize| self.kind(at) == T![fn] && self.kind(at + 1) == T![ident];
        let name = (0..body).rfind(|&at| is_name(at)).unwrap_or_default();
        let mut result = (name..body).skip_while(|&at| self.kind(at) != T![-]);
        result.any(|at| self.kind(at) == T![impl])
    }

    /// Whether the attribute between these positions is one of the compiler's own.
    fn is_inert(&self, start: usize, end: usize) -> bool {
        const INERT: [&str; 16] = [
            "allow",
            "cfg",
            "cold",
            "deny",
            "deprecated",
            "doc",
            "expect",
            "inline",
            "macro_use",
            "must_use",
            "no_mangle",
            "path",
            "target_feature",
            "test",
            "track_caller",
            "warn",
        ];
        let is_inert_at = |at: usize| at < end && INERT.contains(&self.text(at));
        if start >= end || self.text(start) != "cfg_attr" {
            return is_inert_at(start);
        }
        let mut parts = std::iter::successors(Some(start + 2), |&at| (at < end).then(|| self.after_tree(at, end)));
        parts.all(|at| at + 3 >= end || self.kind(at) != T![,] || is_inert_at(at + 1))
    }

    /// Whether the braces at `at` belong to a `macro name(..) {}` or a `macro name {}`.
    fn is_macro_item(&self, start: usize, at: usize) -> bool {
        let mut item = (start..at).rev().take_while(|&it| !matches!(self.kind(it), T![;] | T!['}']));
        item.any(|it| self.kind(it) == T![macro])
    }

    fn write(&mut self, at: usize, keeps_docs: bool) {
        let (token, first_trivia) = (self.code[at], at.checked_sub(1).map_or(0, |last| self.code[last] + 1));
        if keeps_docs && (first_trivia..token).any(|it| is_outer_doc(self.lexed.text(it))) {
            // A macro may demand a doc comment.
            self.output.push_str("\n///\n");
        } else if first_trivia < token {
            self.output.push(' ');
        }
        self.output.push_str(self.lexed.text(token));
    }

    /// The position after the token at `at`, or after its matching bracket.
    fn after_tree(&self, at: usize, end: usize) -> usize {
        let mut depth = 0;
        let last = (at..end).find(|&it| {
            match self.kind(it) {
                T!['('] | T!['['] | T!['{'] => depth += 1,
                T![')'] | T![']'] | T!['}'] => depth -= 1,
                _ => {}
            }
            depth <= 0
        });
        last.map_or(end, |last| last + 1)
    }

    fn kind(&self, at: usize) -> SyntaxKind {
        self.lexed.kind(self.code[at])
    }

    fn text(&self, at: usize) -> &str {
        self.lexed.text(self.code[at])
    }
}

fn is_outer_doc(trivia: &str) -> bool {
    trivia.starts_with("///") && !trivia.starts_with("////")
        || trivia.starts_with("/**") && !trivia.starts_with("/***") && trivia != "/**/"
}

#[cfg(test)]
mod tests {
    fn check(source: &str, expected: &str) {
        assert_eq!(super::outline(source).split_whitespace().collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn bodies_and_comments_go() {
        check(
            "//! Top.\nimpl A { /// One.\n /// Two.\n #[inline] fn f<F: Fn() -> u8>() -> B<{ 1 }> { /* c */ 1 } }",
            "impl A { /// #[inline] fn f<F: Fn() -> u8>() -> B<{ 1 }>{} }",
        );
        check("fn f() -> ! { loop {} } fn g() -> m!{ u8 } { 1 }", "fn f() -> !{} fn g() -> m!{ u8 }{}");
        check("cfg_rt! { /// One.\n pub fn f() { 1 } }", "cfg_rt! { pub fn f(){} }");
        check("#[cfg_attr(all(a, b), inline)] fn f() { 1 }", "#[cfg_attr(all(a, b), inline)] fn f(){}");
    }

    #[test]
    fn long_tables_go_unless_their_length_is_used() {
        let table = format!("[{}]", "1,".repeat(200));
        check(&format!("static A: [u8; 200] = {table}; const B: &[u8] = &{table};"), {
            "static A: [u8; 200] = loop {}; const B: &[u8] = loop {};"
        });
        let measured = format!("const B: &[u8] = &{table}; type C = [u8; B.len()];");
        check(&measured, &measured);
    }

    #[test]
    fn what_a_macro_or_a_constant_may_need_stays() {
        for source in [
            "pub const unsafe fn f() -> u8 { 1 }",
            "macro_rules! m { () => { fn f() { 1 } } }",
            "macro_rules! r#try { () => { fn f() { 1 } } }",
            "pub macro m($x:tt) { fn f() { $x } }",
            "m! { fn f() { 1 } } m!(fn f() { 1 });",
            "#[generate] fn f() { struct A; }",
            "#[cfg_attr(a, inline, generate)] impl A { fn f() { 1 } }",
            "fn f() -> (u8, impl A) { (1, B) }",
            "fn f() { {",
        ] {
            check(source, source);
        }
    }
}
