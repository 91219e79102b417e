//! Ops whose custom syntax is unknown or bad. Brackets and line breaks tell where they end.

use pipeloom_base::Span;

use super::cursor::is_word_byte;
use super::ops::Draft;
use super::scope::Operand;
use super::{Parsed, Parser};
use crate::module::unknown;
use crate::{Attr, limits};

impl Parser<'_> {
    /// Keeps what follows the name as text, with a hole for each value and block that it names.
    pub(super) fn opaque_op(&mut self, draft: &mut Draft, name: &str) -> Parsed<()> {
        let (start, end) = (self.end, self.op_end(self.end, true)?);
        let mut text = String::new();
        let (mut copied, mut at, mut braces) = (start, start, 0u32);
        while at < end {
            let (next, hole) = match self.byte(at) {
                b'"' => (self.string_end(at)?, None),
                b'/' if self.byte(at + 1) == b'/' => (self.line_end(at), None),
                b'%' => self.opaque_operand(draft, at),
                b'^' if braces == 0 => {
                    self.pos = at;
                    draft.successors.push(self.successor()?);
                    (self.end, Some(unknown::BLOCK_HOLE))
                }
                byte => {
                    braces = (braces + u32::from(byte == b'{')).saturating_sub(u32::from(byte == b'}'));
                    (at + 1, None)
                }
            };
            if let Some(hole) = hole {
                text += &self.kept_text(copied..at)?;
                text.push(hole);
                copied = next.min(end);
            }
            at = next;
        }
        text += &self.kept_text(copied..end)?;
        self.pos = end;
        self.take_to(end);
        self.put(draft, unknown::NAME, Attr::Str(name.into()));
        self.put(draft, unknown::TEXT, Attr::Opaque(text.into()));
        Ok(())
    }

    fn opaque_operand(&mut self, draft: &mut Draft, at: usize) -> (usize, Option<char>) {
        let (key, end) = self.key_at(at);
        let Some(value) = self.lookup(key) else {
            // The op defines this name itself. Once listed, the printer gives it to no other value.
            self.module.value_names.intern_str(&key.0[1..]);
            return (end, None);
        };
        draft.operands.push((0, Operand { value, span: Span::new(at, end) }));
        (end, Some(unknown::VALUE_HOLE))
    }

    /// Moves past the op from `start`, in which reading stopped at `stuck`.
    pub(super) fn skip_bad_op(&mut self, start: usize, stuck: usize) -> Parsed<()> {
        let mut end = self.op_end(start, false)?;
        if self.after_blanks(end) < stuck || end == start {
            end = self.line_end(stuck);
        }
        self.pos = end;
        self.take_to(end);
        Ok(())
    }

    /// Where the op ends whose text goes on from `start`. In a `sound` one, every bracket is closed and the location
    /// is left out; in a bad one, only braces are trusted.
    fn op_end(&mut self, start: usize, sound: bool) -> Parsed<usize> {
        let mut open = Vec::new();
        let mut end = start;
        loop {
            let at = self.after_blanks(end);
            let new_line = at > end && self.text.as_bytes()[end..at].contains(&b'\n');
            let continues =
                end > 0 && matches!(&self.text.as_bytes()[..end], [.., b',' | b':' | b'='] | [.., b'-', b'>']);
            let is_over = at >= self.text.len()
                || self.byte(at) == b'}'
                || (sound && self.text.as_bytes()[at..].starts_with(b"loc("))
                || (new_line && !(sound && continues) && self.starts_op(at));
            match open.last() {
                None if is_over => return Ok(end),
                Some(&bracket) if at >= self.text.len() => return Err(self.unclosed(bracket)),
                _ => {}
            }
            end = match self.byte(at) {
                b'"' if sound => self.string_end(at)?,
                b'"' => self.string_end(at).unwrap_or(at + 1),
                byte if is_word_byte(byte) => self.run_end(at, is_word_byte),
                byte => {
                    if byte == b'{' || (sound && matches!(byte, b'(' | b'[')) {
                        open.push(at);
                    } else if byte == b'}' || (sound && matches!(byte, b')' | b']')) {
                        open.pop();
                    }
                    self.text.ceil_char_boundary(at + 1)
                }
            };
            if open.len() > limits::BRACKET_DEPTH as usize {
                return Err(self.over_limit(
                    "brackets are nested too deeply",
                    self.token_at(at),
                    limits::BRACKET_DEPTH.into(),
                ));
            }
        }
    }

    /// Whether a line that starts at `at` looks like a new op, block or alias, and not like more of the last op.
    pub(super) fn starts_op(&self, at: usize) -> bool {
        let is_assignment = |belongs: fn(u8) -> bool| self.byte(self.run_end(at + 1, belongs)) == b'=';
        match self.byte(at) {
            b'}' | b'^' => true,
            b'"' => self.string_end(at).is_ok_and(|end| self.byte(end) == b'('),
            b'{' => self.byte(at + 1) == b'-',
            b'%' => is_assignment(|byte| is_word_byte(byte) || b"%-:, \t".contains(&byte)),
            b'#' | b'!' => is_assignment(|byte| is_word_byte(byte) || byte == b' '),
            byte => {
                let word = &self.text[at..self.run_end(at, is_word_byte)];
                (byte.is_ascii_alphabetic() && word.contains('.')) || matches!(word, "return" | "call" | "module")
            }
        }
    }
}
