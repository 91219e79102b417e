//! Tokens. The position always rests on the first byte of one.

use pipeloom_base::text::{plain_char, printable};
use pipeloom_base::{Diagnostic, Span};

use super::{Parsed, Parser};
use crate::limits;

const CUT_SHORT: &str = "the file may have been cut short";

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

/// The length of the string literal at the start of `bytes`, if it ends on its line.
pub(crate) fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => return None,
        }
    }
}

impl<'a> Parser<'a> {
    /// 0 at the end of the text.
    #[inline]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.byte(self.pos)
    }

    pub(super) fn at_end(&self) -> bool {
        self.pos >= self.text.len()
    }

    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.pos..]
    }

    /// Takes the text up to `end` as a token.
    #[inline]
    pub(super) fn take_to(&mut self, end: usize) -> &'a str {
        let token = &self.text[self.pos..end];
        self.end = end;
        self.pos = self.after_blanks(end);
        token
    }

    /// The first position from `at` that is not in white space or a comment.
    #[inline]
    pub(super) fn after_blanks(&self, mut at: usize) -> usize {
        loop {
            match self.byte(at) {
                b' ' | b'\n' | b'\t' | b'\r' => at += 1,
                b'/' if self.byte(at + 1) == b'/' => at = self.line_end(at),
                0xC2 if self.byte(at + 1) == 0xA0 => at += 2,
                _ => return at,
            }
        }
    }

    pub(super) fn line_end(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[at..]).map_or(self.text.len(), |length| at + length)
    }

    #[inline]
    pub(super) fn run_end(&self, mut at: usize, belongs: impl Fn(u8) -> bool) -> usize {
        while belongs(self.byte(at)) {
            at += 1;
        }
        at
    }

    /// From `start` to the end of the last token taken.
    pub(super) fn span_from(&self, start: usize) -> Span {
        Span::new(start, self.end.max(start))
    }

    #[inline]
    pub(super) fn sees(&self, mark: &str) -> bool {
        self.peek() == mark.as_bytes()[0] && (mark.len() == 1 || self.rest().starts_with(mark.as_bytes()))
    }

    #[inline]
    pub(super) fn eat(&mut self, mark: &str) -> bool {
        let seen = self.sees(mark);
        if seen {
            self.take_to(self.pos + mark.len());
        }
        seen
    }

    #[inline]
    pub(super) fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected_token(mark)) }
    }

    #[inline]
    pub(super) fn sees_word(&self, word: &str) -> bool {
        self.sees(word) && !is_word_byte(self.byte(self.pos + word.len()))
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.sees_word(word) && self.eat(word)
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word)) }
    }

    /// The identifier that is next, or nothing.
    pub(super) fn peek_word(&self) -> &'a str {
        let starts = self.peek().is_ascii_alphabetic() || self.peek() == b'_';
        if starts { &self.text[self.pos..self.run_end(self.pos, is_word_byte)] } else { "" }
    }

    pub(super) fn word(&mut self, what: &str) -> Parsed<&'a str> {
        match self.peek_word() {
            "" => Err(self.expected(what)),
            word => Ok(self.take_to(self.pos + word.len())),
        }
    }

    /// Where the name ends that follows the `%`, `^`, `#` or `!` at `sigil`.
    #[inline]
    pub(super) fn name_end(&self, sigil: usize) -> usize {
        if self.byte(sigil + 1).is_ascii_digit() {
            return self.run_end(sigil + 1, |byte| byte.is_ascii_digit());
        }
        self.run_end(sigil + 1, |byte| is_word_byte(byte) || byte == b'-')
    }

    /// A name with its sigil.
    pub(super) fn name(&mut self, sigil: u8, what: &str) -> Parsed<&'a str> {
        let end = self.name_end(self.pos);
        if self.peek() == sigil && end > self.pos + 1 { Ok(self.take_to(end)) } else { Err(self.expected(what)) }
    }

    /// What stands between the quotes.
    pub(super) fn string(&mut self) -> Parsed<&'a str> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let token = self.take_to(self.string_end(self.pos)?);
        Ok(&token[1..token.len() - 1])
    }

    pub(super) fn string_end(&self, start: usize) -> Parsed<usize> {
        let unclosed = || error("this string is not closed", Span::new(start, start + 1), "it starts here");
        string_length(&self.text.as_bytes()[start..]).map(|length| start + length).ok_or_else(unclosed)
    }

    /// A symbol's name, without the `@` or quotes.
    pub(super) fn symbol(&mut self) -> Parsed<&'a str> {
        if !self.eat("@") {
            return Err(self.expected("a name such as `@kernel`"));
        }
        if self.peek() == b'"' { self.string() } else { self.word("a name") }
    }

    /// A decimal or hexadecimal integer with its sign.
    pub(super) fn wide_integer(&mut self) -> Parsed<i128> {
        let start = self.pos;
        let negative = self.eat("-");
        let radix = if self.sees("0x") && self.byte(self.pos + 2).is_ascii_hexdigit() { 16 } else { 10 };
        let first = self.pos + if radix == 16 { 2 } else { 0 };
        let end = self.run_end(first, |byte| char::from(byte).is_digit(radix));
        if end == first {
            return Err(self.expected("an integer"));
        }
        self.take_to(end);
        let magnitude = u64::from_str_radix(&self.text[first..end], radix).map_err(|_| self.too_large(start))?;
        Ok(if negative { -i128::from(magnitude) } else { magnitude.into() })
    }

    pub(super) fn integer(&mut self) -> Parsed<i64> {
        let start = self.pos;
        i64::try_from(self.wide_integer()?).map_err(|_| self.too_large(start))
    }

    pub(super) fn too_large(&self, start: usize) -> Box<Diagnostic> {
        error("this integer is out of range", self.span_from(start), "too large for its type")
    }

    /// Calls `item` for each entry of a comma-separated list in brackets.
    pub(super) fn list(
        &mut self,
        open: &str,
        close: &str,
        item: &mut dyn FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.eat(close) {
                return Ok(());
            } else if !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
    }

    /// The entries of a [`Parser::list`].
    pub(super) fn collect<T>(&mut self, open: &str, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.list(open, close, &mut |parser| item(parser).map(|entry| items.push(entry)))?;
        Ok(items)
    }

    /// The position after the bracket that closes the one at `open`.
    pub(super) fn bracket_end(&mut self, open: usize) -> Parsed<usize> {
        let (mut at, mut depth) = (open, 0);
        while let Some(&byte) = self.text.as_bytes().get(at) {
            match byte {
                b'<' | b'(' | b'[' | b'{' if depth == limits::BRACKET_DEPTH => return Err(self.too_nested(at)),
                b'<' | b'(' | b'[' | b'{' => depth += 1,
                // Neither an arrow nor the `>=` of an integer set is a bracket.
                b'>' if self.byte(at - 1) == b'-' || (depth > 1 && self.byte(at + 1) == b'=') => {}
                b'>' | b')' | b']' | b'}' if depth == 1 => return Ok(at + 1),
                b'>' | b')' | b']' | b'}' => depth -= 1,
                b'"' => at = self.string_end(at)? - 1,
                b'/' if self.byte(at + 1) == b'/' => at = self.line_end(at) - 1,
                _ => {}
            }
            at += 1;
        }
        Err(self.unclosed(open))
    }

    pub(super) fn unclosed(&self, bracket: usize) -> Box<Diagnostic> {
        Box::new(error("this bracket is not closed", self.token_at(bracket), "it opens here").help(CUT_SHORT))
    }

    /// Runs `inner` one bracket deeper.
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.reach_depth(self.bracket_depth + 1)?;
        self.bracket_depth += 1;
        let result = inner(self);
        self.bracket_depth -= 1;
        result
    }

    pub(super) fn reach_depth(&mut self, depth: u32) -> Parsed<()> {
        self.deepest = self.deepest.max(depth);
        if depth > limits::BRACKET_DEPTH { Err(self.too_nested(self.pos)) } else { Ok(()) }
    }

    fn too_nested(&mut self, at: usize) -> Box<Diagnostic> {
        self.over_limit("brackets are nested too deeply", self.token_at(at), limits::BRACKET_DEPTH.into())
    }

    /// An error that ends the pass.
    pub(super) fn over_limit(&mut self, message: &str, span: Span, limit: u64) -> Box<Diagnostic> {
        self.stopped = true;
        error(message, span, format!("the limit is {}", pipeloom_base::text::grouped(limit)))
    }

    /// The word or the character at a position.
    pub(super) fn token_at(&self, at: usize) -> Span {
        let first = self.text[at..].chars().next().map_or(0, char::len_utf8);
        let is_word = is_word_byte(self.byte(at)) || matches!(self.byte(at), b'%' | b'#' | b'@' | b'^' | b'!');
        Span::new(at, if is_word { self.run_end(at + 1, is_word_byte).min(at + 60) } else { at + first })
    }

    #[cold]
    fn expected_token(&self, token: &str) -> Box<Diagnostic> {
        self.expected(&format!("`{token}`"))
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Box<Diagnostic> {
        let last = Span::new(self.text.floor_char_boundary(self.end.saturating_sub(1)), self.end);
        if self.at_end() {
            let diagnostic = error(format!("expected {what}, but the text ends"), last, "it ends here");
            return Box::new(diagnostic.help(CUT_SHORT));
        }
        let span = self.token_at(self.pos);
        let found = &self.text[span.range()];
        let message = format!("expected {what}, found `{}`", printable(found));
        if self.op_start < self.end && self.text[self.end..self.pos].contains('\n') && self.starts_op(self.pos) {
            return error(message, last, format!("expected {what} after this"));
        }
        let diagnostic = error(message, span, format!("expected {what}"));
        match found.chars().next().and_then(plain_char) {
            Some(plain) => Box::new(diagnostic.help(format!("this is not the ASCII character `{plain}`"))),
            None => diagnostic,
        }
    }
}

#[cold]
pub(super) fn error(message: impl Into<String>, span: Span, label: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::new(message).label(span, label))
}
