//! Colours source text with the terminal's own palette, so that it suits any theme.

use anstyle::{AnsiColor, Style};
use anvl_dtype::DType;
use anvl_syntax::{TokenKind, tokens_so_far};

fn style(kind: &TokenKind, text: &str, next: Option<&TokenKind>) -> Style {
    let keyword = AnsiColor::Magenta.on_default();
    match kind {
        TokenKind::Int(_)
        | TokenKind::Float(_)
        | TokenKind::Imaginary(_)
        | TokenKind::Keyword("true" | "false" | "none") => AnsiColor::Cyan.on_default(),
        TokenKind::Keyword(_) => keyword,
        TokenKind::Str(_) | TokenKind::TemplateStart | TokenKind::TemplateEnd => AnsiColor::Green.on_default(),
        TokenKind::Comment => Style::new().dimmed(),
        TokenKind::Command(_) => keyword.bold(),
        TokenKind::Name(_) => match (text, next) {
            ("jit", Some(TokenKind::Keyword("fn"))) | ("static" | "donate" | "as", Some(TokenKind::Name(_))) => keyword,
            ("import" | "from", Some(TokenKind::Name(_) | TokenKind::Str(_))) => keyword,
            _ if DType::from_name(text).is_some() => AnsiColor::Yellow.on_default(),
            (_, Some(TokenKind::Mark("("))) => AnsiColor::Blue.on_default(),
            _ => Style::new(),
        },
        _ => Style::new(),
    }
}

pub fn highlight(text: &str) -> String {
    let tokens = tokens_so_far(text);
    let (mut painted, mut done) = (String::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        let range = token.span.range();
        if let (Some(gap), Some(word)) = (text.get(done..range.start), text.get(range.clone())) {
            let style = style(&token.kind, word, tokens.get(index + 1).map(|next| &next.kind));
            painted += &format!("{gap}{style}{word}{style:#}");
            done = range.end;
        }
    }
    painted + &text[done..]
}
