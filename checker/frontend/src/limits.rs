//! Limits on source files, checked before anything recurses over them.

use ra_ap_parser::{Edition, LexedStr, SyntaxKind, T};

pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;
/// Brackets inside brackets.
pub(crate) const MAX_NESTING: usize = 1_000;
/// Operators, calls and `else` branches in one expression or type, each of which deepens its tree.
const MAX_CHAIN: usize = 20_000;

/// Where a file passes a limit, and a sentence that says which.
pub(crate) fn check_nesting(text: &str) -> Result<(), (usize, String)> {
    let lexed = LexedStr::new(Edition::Edition2021, text);
    let mut enclosing: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let mut previous = SyntaxKind::EOF;
    for index in (0..lexed.len()).filter(|&index| !lexed.kind(index).is_trivia()) {
        let kind = lexed.kind(index);
        let starts_item = matches!(kind, T![#] | T![ident]) || kind.is_keyword(Edition::Edition2021);
        let is_arrow = previous == T![=] && kind == T![>];
        if is_arrow || previous == T!['}'] && starts_item && !matches!(kind, T![else] | T![as]) {
            level.restart();
        }
        match kind {
            T!['('] | T!['['] | T!['{'] => {
                level.chain += 1;
                enclosing.push(level);
                level = Level { outside: level.outside + level.chain, ..Level::default() };
            }
            T![')'] | T![']'] | T!['}'] => level = enclosing.pop().unwrap_or(level),
            _ => level.advance(kind, index > 0 && matches!(lexed.kind(index - 1), T![ident] | T![:])),
        }
        if enclosing.len() > MAX_NESTING {
            return Err((lexed.text_start(index), format!("brackets nest more than {MAX_NESTING} deep")));
        }
        if level.outside + level.chain > MAX_CHAIN {
            return Err((lexed.text_start(index), format!("one expression chains more than {MAX_CHAIN} operations")));
        }
        previous = kind;
    }
    Ok(())
}

/// The state inside one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    outside: usize,
    chain: usize,
    open_angles: usize,
    in_closure_parameters: bool,
}

impl Level {
    fn advance(&mut self, kind: SyntaxKind, follows_name: bool) {
        match kind {
            T![;] => self.restart(),
            T![,] if self.open_angles == 0 && !self.in_closure_parameters => self.restart(),
            T![>] => self.open_angles = self.open_angles.saturating_sub(1),
            T![<] if follows_name => self.open_angles += 1,
            T![|] => self.in_closure_parameters = !self.in_closure_parameters,
            _ => {}
        }
        let is_operator = kind.is_punct() && !matches!(kind, T![,] | T![;] | T![#] | T![_] | T![$]);
        let is_prefix = matches!(kind, T![if] | T![match] | T![while] | T![return] | T![break] | T![yield] | T![impl]);
        self.chain += usize::from(is_operator || is_prefix || kind == T![as]);
    }

    fn restart(&mut self) {
        *self = Level { outside: self.outside, ..Level::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_brackets_are_refused_where_they_pass_the_limit() {
        assert_eq!(check_nesting(&"(".repeat(MAX_NESTING)), Ok(()));
        assert_eq!(check_nesting(&"(".repeat(MAX_NESTING + 5)).unwrap_err().0, MAX_NESTING);
    }

    #[test]
    fn depth_without_brackets_is_refused() {
        for link in ["a + ", "!", "&", ".f()", "Pair<A, ", "|a, b| ", "if a {} else ", "return ", "a::"] {
            assert!(check_nesting(&link.repeat(MAX_CHAIN + 1)).is_err(), "{link}");
        }
    }

    #[test]
    fn long_flat_code_is_accepted() {
        for line in ["let a = b + c;", "a << 1 | b, ", "#[test] fn f() {} ", "1 => {} ", "(a, b) => {} ", "// (((\n"] {
            assert_eq!(check_nesting(&line.repeat(2 * MAX_CHAIN)), Ok(()), "{line}");
        }
    }
}
