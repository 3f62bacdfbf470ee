//! Recovers a source file from the page that rustdoc made of it.

/// Absent if the page does not show source code.
pub(super) fn source_of(page: &str) -> Option<String> {
    let listing = &page[page.find("<pre class=\"rust\">")?..];
    let mut rest = &listing[..listing.find("</pre>")?];
    let mut source = String::with_capacity(rest.len() / 2);
    while let Some(start) = rest.find(['<', '&']) {
        source.push_str(&rest[..start]);
        rest = &rest[start..];
        let end = if rest.starts_with('&') {
            let end = rest.find(';')?;
            source.push(character_named(&rest[1..end])?);
            end
        } else {
            let end = rest.find('>')?;
            let is_line_number = rest[..end].contains("data-nosnippet");
            if is_line_number { end + 1 + rest[end + 1..].find('>')? } else { end }
        };
        rest = &rest[end + 1..];
    }
    Some(source + rest)
}

fn character_named(entity: &str) -> Option<char> {
    match entity {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        _ => char::from_u32(entity.strip_prefix('#')?.parse().ok()?),
    }
}

#[cfg(test)]
mod tests {
    use super::source_of;

    #[test]
    fn drops_markup_and_line_numbers() {
        let page = "<h1>a.rs</h1><pre class=\"rust\"><code><a href=#1 id=1 data-nosnippet>1</a><span class=\"kw\">fn \
                    </span>f&lt;&#39;a&gt;(x: &amp;<a href=\"u8.html\">u8</a>) {\n\
                    <a href=#2 id=2 data-nosnippet>2</a>&quot;&amp;lt;é&quot; }</code></pre></main>";
        assert_eq!(source_of(page).as_deref(), Some("fn f<'a>(x: &u8) {\n\"&lt;é\" }"));
    }

    #[test]
    fn refuses_other_pages() {
        assert_eq!(source_of("<p>Redirecting</p>"), None);
        assert_eq!(source_of("<pre class=\"rust\"><code>fn cut_short("), None);
    }
}
