//! Aliases, locations, and text that is kept as written.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cursor::{error, is_word_byte};
use super::{Parsed, Parser};
use crate::module::LocId;
use crate::{AttrId, TypeId, limits};

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Type(TypeId),
    Attr(AttrId),
}

#[derive(Clone)]
struct Alias {
    meaning: Meaning,
    text: Rc<str>,
    depth: u32,
}

pub(super) struct Aliases<'a> {
    /// By name, with the sigil.
    defined: FxHashMap<&'a str, Alias>,
    /// Goes on the names of locations, which each piece of a log numbers from the start.
    suffix: String,
    pieces: u32,
    budget: usize,
}

impl Aliases<'_> {
    pub(super) fn new(text_bytes: usize) -> Self {
        let budget = text_bytes.saturating_mul(16).saturating_add(limits::ALIAS_BYTES);
        Aliases { defined: FxHashMap::default(), suffix: String::new(), pieces: 0, budget }
    }

    pub(super) fn next_piece(&mut self) {
        self.defined.clear();
        self.pieces += 1;
        self.suffix = format!("_{}", self.pieces);
    }
}

impl<'a> Parser<'a> {
    pub(super) fn alias_definition(&mut self) -> Parsed<()> {
        let sigil = self.peek();
        let name = self.name(sigil, "an alias")?;
        self.expect("=")?;
        if let Some(loc) = self.location()? {
            self.module.loc_aliases.insert(format!("{name}{}", self.aliases.suffix).into(), loc);
            return Ok(());
        }
        let start = self.pos;
        self.deepest = 0;
        let meaning = if sigil == b'!' { Meaning::Type(self.ty()?) } else { Meaning::Attr(self.attribute()?) };
        let depth = self.deepest;
        let text = self.kept_text(start..self.end)?.into();
        if self.aliases.defined.insert(name, Alias { meaning, text, depth }).is_some() {
            self.known_types.clear();
        }
        Ok(())
    }

    /// Takes the name that is next if it is an alias, and not a dialect's type or attribute.
    pub(super) fn alias(&mut self) -> Parsed<Option<Meaning>> {
        let (start, end) = (self.pos, self.name_end(self.pos));
        let name = &self.text[start..end];
        if self.byte(end) == b'<' || (name.contains('.') && !self.aliases.defined.contains_key(name)) {
            return Ok(None);
        }
        self.take_to(end);
        let Some(alias) = self.use_alias(start..end)? else {
            let diagnostic = error(format!("`{name}` is not defined"), self.span_from(start), "no such alias");
            return Err(Box::new(diagnostic.help(format!("keep the line `{name} = ...` from the top of the dump"))));
        };
        self.reach_depth(self.bracket_depth + alias.depth)?;
        Ok(Some(alias.meaning))
    }

    fn use_alias(&mut self, name: Range<usize>) -> Parsed<Option<Alias>> {
        let Some(alias) = self.aliases.defined.get(&self.text[name.clone()]).cloned() else { return Ok(None) };
        let Some(left) = self.aliases.budget.checked_sub(alias.text.len()) else {
            self.stopped = true;
            return Err(error(
                "aliases expand to too much text",
                self.token_at(name.start),
                "the limit is passed here",
            ));
        };
        self.aliases.budget = left;
        Ok(Some(alias))
    }

    /// A `loc(...)`, if one is next.
    pub(super) fn location(&mut self) -> Parsed<Option<LocId>> {
        if !self.sees("loc(") {
            return Ok(None);
        }
        let open = self.pos + 3;
        let end = self.bracket_end(open)?;
        let text = self.kept_text(open + 1..end - 1)?;
        self.take_to(end);
        Ok(Some(LocId::from_u32(self.module.locs.intern_str(text.trim()))))
    }

    /// A part of the text that can be printed anywhere: aliases are spelled out, and comments dropped.
    pub(super) fn kept_text(&mut self, range: Range<usize>) -> Parsed<String> {
        let mut kept = String::with_capacity(range.len());
        let (mut copied, mut at) = (range.start, range.start);
        while at < range.end {
            let start = at;
            at = match self.byte(at) {
                b'"' => self.string_end(at)?,
                b'/' if self.byte(at + 1) == b'/' => {
                    kept.push_str(&self.text[copied..at]);
                    copied = self.line_end(at).min(range.end);
                    copied
                }
                b'#' | b'!' => self.run_end(at + 1, is_word_byte).min(range.end),
                _ => at + 1,
            };
            if matches!(self.byte(start), b'#' | b'!') && self.byte(at) != b'<' {
                kept.push_str(&self.text[copied..start]);
                copied = at;
                let name = &self.text[start..at];
                match self.use_alias(start..at)? {
                    Some(alias) => kept.push_str(&alias.text),
                    None if name.starts_with("#loc") => kept.extend([name, &self.aliases.suffix]),
                    None => kept.push_str(name),
                }
            }
        }
        kept.push_str(&self.text[copied..range.end]);
        Ok(kept)
    }
}
