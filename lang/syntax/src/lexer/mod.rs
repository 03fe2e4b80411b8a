mod string;

use crate::ast::BinaryOp;
use crate::{KEYWORDS, Span, Symbol, SyntaxError, Token, TokenKind};

const MARKS: [&str; 15] = ["...", "=>", "->", "(", ")", "[", "]", "{", "}", ",", ";", ":", ".", "~", "?"];
const EXPRESSION_COMMANDS: [&str; 4] = ["type", "hlo", "time", "nan"];

pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_name_start(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

/// Whether `text` can be written bare, as a variable or a field.
pub fn is_name(text: &str) -> bool {
    text.starts_with(is_name_start) && text.chars().all(is_name_char) && !KEYWORDS.contains(&text)
}

pub(crate) fn tokenize(text: &str) -> Result<Vec<Token>, SyntaxError> {
    let mut lexer = Lexer::new(text);
    lexer.run()?;
    lexer.tokens.retain(|token| token.kind != TokenKind::Comment);
    lexer.push(TokenKind::End, text.len());
    Ok(lexer.tokens)
}

/// The tokens before the first fault, comments included: for highlighting text as it is typed.
pub fn tokens_so_far(text: &str) -> Vec<Token> {
    let mut lexer = Lexer::new(text);
    lexer.run().ok();
    lexer.tokens
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    open_brackets: isize,
    /// How many `{…}` of templates the cursor is in.
    open_fields: usize,
    tokens: Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn new(text: &'a str) -> Lexer<'a> {
        Lexer { text, at: 0, open_brackets: 0, open_fields: 0, tokens: Vec::new() }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let len = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn push(&mut self, kind: TokenKind, start: usize) {
        self.open_brackets += kind.bracket_step();
        self.tokens.push(Token { kind, span: Span::new(start, self.at) });
    }

    fn error(&self, start: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(Span::new(start, self.at), message)
    }

    fn skip_spaces(&mut self) {
        self.take_while(|c| c != '\n' && (c.is_whitespace() || c == '\u{feff}'));
    }

    fn run(&mut self) -> Result<(), SyntaxError> {
        while !self.rest().is_empty() {
            self.skip_spaces();
            self.token()?;
        }
        Ok(())
    }

    /// Takes the one at the cursor, or the several of a command or a template.
    fn token(&mut self) -> Result<(), SyntaxError> {
        let start = self.at;
        let mut ahead = self.rest().chars();
        let Some(first) = ahead.next() else { return Ok(()) };
        let second = ahead.next().unwrap_or(' ');
        let kind = match first {
            '\n' => {
                self.at += 1;
                TokenKind::Newline
            }
            '#' => {
                self.take_while(|c| c != '\n');
                TokenKind::Comment
            }
            ':' if second.is_alphabetic() && self.at_top_level_line_start() => {
                self.command();
                return Ok(());
            }
            '%' | '!' if (second.is_alphabetic() || second == first) && self.at_top_level_line_start() => {
                return Err(self.ipython_line(first));
            }
            '"' | '\'' => self.string(first)?,
            'f' if matches!(second, '"' | '\'') => return self.template(second),
            _ if first.is_ascii_digit() || (first == '.' && second.is_ascii_digit()) => self.number()?,
            _ if is_name_start(first) => {
                let word = self.take_while(is_name_char);
                let keyword = KEYWORDS.into_iter().find(|keyword| *keyword == word);
                keyword.map_or_else(|| TokenKind::Name(Symbol::new(word)), TokenKind::Keyword)
            }
            _ => self.punctuation(first)?,
        };
        self.push(kind, start);
        Ok(())
    }

    fn at_top_level_line_start(&self) -> bool {
        self.open_brackets <= 0 && self.tokens.last().is_none_or(|token| token.kind == TokenKind::Newline)
    }

    fn ipython_line(&mut self, sign: char) -> SyntaxError {
        let start = self.at;
        self.take_while(|c| c == sign);
        let hint = match self.take_while(is_name_char) {
            _ if sign == '!' => "run shell commands in a terminal; to negate, write `not`",
            "time" | "timeit" => "write `:time EXPR`",
            "who" | "whos" => "write `:vars`",
            "memit" => "write `:mem EXPR`",
            "run" | "load" => "write `:load FILE`",
            "reset" => "write `:reset`",
            "edit" => "write `:edit`",
            "matplotlib" => "pictures need no setting up: end a cell with `plot(x)`",
            _ => "commands start with `:`, and `:help` lists them",
        };
        let what = if sign == '!' { "a shell escape" } else { "a magic command" };
        self.error(start, format!("`{}` is {what} of IPython's, which anvl does not have", &self.text[start..self.at]))
            .hint(hint)
    }

    fn command(&mut self) {
        let start = self.at;
        self.at += 1;
        let name = self.take_while(is_name_char);
        self.push(TokenKind::Command(Symbol::new(name)), start);
        let first_word = self.rest().lines().next().and_then(|line| line.split_whitespace().next());
        let is_setting = matches!(first_word, Some("gc" | "trigger" | "high" | "cap"));
        if EXPRESSION_COMMANDS.contains(&name) || (name == "mem" && !is_setting) {
            return;
        }
        let start = self.at;
        let line = self.take_while(|c| c != '\n');
        self.at = start + line.find(" #").unwrap_or(line.len());
        self.push(TokenKind::CommandText, start);
        if name == "rust" {
            self.at = start + line.len();
            self.rust_code();
        }
    }

    fn rust_code(&mut self) {
        self.eat("\n");
        let start = self.at;
        while !self.rest().is_empty() {
            let line_start = self.at;
            if self.take_while(|c| c != '\n').trim() == ":end" {
                let span = Span::new(start, line_start);
                self.tokens.push(Token { kind: TokenKind::RustCode { closed: true }, span });
                return;
            }
            self.eat("\n");
        }
        self.push(TokenKind::RustCode { closed: false }, start);
    }

    fn punctuation(&mut self, first: char) -> Result<TokenKind, SyntaxError> {
        let start = self.at;
        let foreign = [("&&", "`and`, or `&` for arrays"), ("||", "`or`, or `|` for arrays"), ("%*%", "`@`")];
        if let Some((text, spelling)) = foreign.into_iter().find(|(text, _)| self.eat(text)) {
            return Err(self.error(start, format!("`{text}` is not an operator")).hint(format!("write {spelling}")));
        }
        if let Some(mark) = MARKS.into_iter().find(|mark| self.eat(mark)) {
            return Ok(TokenKind::Mark(mark));
        }
        if let Some((_, op)) = BinaryOp::SPELLINGS.into_iter().find(|(text, _)| self.eat(text)) {
            let updates = !op.is_comparison() && self.eat("=");
            return Ok(if updates { TokenKind::Update(op) } else { TokenKind::Operator(op) });
        }
        self.at += first.len_utf8();
        let hint = match first {
            '=' => return Ok(TokenKind::Mark("=")),
            '^' => "write `**` for a power, or `xor(a, b)`",
            '!' => "write `not`, or `~` for arrays",
            '“' | '”' | '„' => "this is a curly quote: write a straight `\"`",
            '‘' | '’' | '`' => "this is not a plain quote: write a straight `'` or `\"`",
            '−' | '–' | '—' | '‐' | '‑' => "this is a Unicode dash: write the minus sign `-`",
            '×' | '·' | '∗' => "write `*`",
            '÷' => "write `/`",
            '≤' => "write `<=`",
            '≥' => "write `>=`",
            '≠' => "write `!=`",
            '…' => "write `...`",
            '$' => "a field is written `p.w`",
            '\\' => "a line goes on by itself after an operator or inside brackets",
            '\0' => "this text looks binary, or is UTF-16 with no byte order mark: save it as UTF-8",
            _ => return Err(self.error(start, format!("unexpected character `{}`", first.escape_debug()))),
        };
        let shown = if first.is_control() { first.escape_debug().to_string() } else { first.to_string() };
        Err(self.error(start, format!("unexpected character `{shown}`")).hint(hint))
    }

    fn digits(&mut self) {
        self.take_while(|c| c.is_ascii_digit() || c == '_');
    }

    fn exponent_follows(text: &str) -> bool {
        let digits = text.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
        digits.is_some_and(|digits| digits.starts_with(|c: char| c.is_ascii_digit()))
    }

    fn number(&mut self) -> Result<TokenKind, SyntaxError> {
        let start = self.at;
        for (prefix, radix) in [("0x", 16), ("0X", 16), ("0b", 2), ("0o", 8)] {
            if self.eat(prefix) {
                let digits = self.take_while(is_name_char);
                return self.integer(start, digits, radix);
            }
        }
        self.digits();
        let whole_end = self.at;
        if let Some(after) = self.rest().strip_prefix('.')
            && (Self::exponent_follows(after) || !after.starts_with(|c| c == '.' || is_name_start(c)))
        {
            self.at += 1;
            self.digits();
        }
        if Self::exponent_follows(self.rest()) {
            self.at += 2;
            self.digits();
        }
        let written = &self.text[start..self.at];
        let is_whole = self.at == whole_end;
        let suffix = self.take_while(is_name_char);
        let is_imaginary = matches!(suffix, "j" | "J");
        if !suffix.is_empty() && !is_imaginary {
            let error = self.error(start, format!("`{}` is not a number", &self.text[start..self.at]));
            return Err(error.hint("a product needs `*`, and a dtype is asked for as in `f64(1)`"));
        }
        if is_whole && !is_imaginary {
            return self.integer(start, written, 10);
        }
        match written.replace('_', "").parse::<f64>() {
            Ok(value) if value.is_finite() && is_imaginary => Ok(TokenKind::Imaginary(value)),
            Ok(value) if value.is_finite() => Ok(TokenKind::Float(value)),
            _ => Err(self.error(start, format!("`{written}` does not fit in f64")).hint("infinity is written `inf`")),
        }
    }

    fn integer(&self, start: usize, digits: &str, radix: u32) -> Result<TokenKind, SyntaxError> {
        let written = &self.text[start..self.at];
        u64::from_str_radix(&digits.replace('_', ""), radix).map(TokenKind::Int).map_err(|problem| {
            match problem.kind() {
                std::num::IntErrorKind::PosOverflow => too_large(Span::new(start, self.at)),
                _ => self.error(start, format!("`{written}` is not a number")),
            }
        })
    }
}

pub(crate) fn too_large(span: Span) -> SyntaxError {
    SyntaxError::new(span, "this integer does not fit in i64").hint("add a decimal point to make it a float")
}
