//! Attributes.

use pipeloom_base::DType;

use super::aliases::Meaning;
use super::cursor::error;
use super::types::starts_other_type;
use super::{Parsed, Parser};
use crate::attr::Name;
use crate::ops::{AttrKind, Enumeration};
use crate::{Attr, AttrId, TypeId, float};

pub(super) type Entries = Vec<(Name, AttrId)>;

impl<'a> Parser<'a> {
    pub(super) fn attribute(&mut self) -> Parsed<AttrId> {
        Ok(self.typed_attribute()?.0)
    }

    /// An attribute, and its type if it has one.
    pub(super) fn typed_attribute(&mut self) -> Parsed<(AttrId, Option<TypeId>)> {
        let (start, mut ty) = (self.pos, None);
        let attr = match self.peek() {
            b'0'..=b'9' | b'-' => self.number(&mut ty)?,
            b'[' => Attr::Array(self.nested(|parser| parser.collect("[", "]", Self::attribute))?),
            b'{' => {
                let mut entries = Vec::new();
                self.nested(|parser| parser.dictionary(&mut entries))?;
                return Ok((self.module.intern_dict(entries), None));
            }
            b'"' => Attr::Str(self.string()?.into()),
            b'@' => self.symbol_reference()?,
            b'#' => match self.alias()? {
                Some(Meaning::Attr(attr)) => return Ok((attr, None)),
                _ => self.dialect_attribute()?,
            },
            b'(' | b'!' => Attr::Type(self.ty()?),
            _ => self.keyword_attribute(&mut ty)?,
        };
        if matches!(attr, Attr::Opaque(_)) && ty.is_none() && self.eat(":") {
            ty = Some(self.ty()?);
            let attr = Attr::Opaque(self.kept_text(start..self.end)?.into());
            return Ok((self.module.intern_attr(attr), ty));
        }
        Ok((self.module.intern_attr(attr), ty))
    }

    fn keyword_attribute(&mut self, ty: &mut Option<TypeId>) -> Parsed<Attr> {
        let (start, word) = (self.pos, self.peek_word());
        if DType::from_name(word).is_some() || starts_other_type(word) {
            return self.ty().map(Attr::Type);
        }
        let known = ["true", "false", "unit", "array", "affine_map"].contains(&word);
        let open = self.after_blanks(start + word.len());
        if word.is_empty() || !(known || matches!(self.byte(open), b'<' | b'(' | b'[')) {
            return Err(self.expected("an attribute"));
        }
        self.take_to(start + word.len());
        match word {
            "true" | "false" => {
                *ty = Some(TypeId::I1);
                return Ok(Attr::bool(word == "true"));
            }
            "unit" => return Ok(Attr::Unit),
            "affine_map" => return self.affine_map().map(Attr::Map),
            "array" if self.sees("<i64") || self.sees("<i32") => return self.dense_integers(),
            _ => {}
        }
        while matches!(self.peek(), b'<' | b'(' | b'[') && (self.pos == open || word == "distinct") {
            let end = self.bracket_end(self.pos)?;
            self.take_to(end);
        }
        Ok(Attr::Opaque(self.kept_text(start..self.end)?.into()))
    }

    /// The `<i64: 1, 2>` of an `array`.
    fn dense_integers(&mut self) -> Parsed<Attr> {
        self.expect("<")?;
        let ty = self.ty()?;
        let values = if self.eat(">") { Vec::new() } else { self.collect(":", ">", Self::integer)? };
        Ok(Attr::Ints { ty, values })
    }

    fn symbol_reference(&mut self) -> Parsed<Attr> {
        let (start, name) = (self.pos, self.symbol()?);
        if !self.sees("::") {
            return Ok(Attr::Symbol(name.into()));
        }
        while self.eat("::") {
            self.symbol()?;
        }
        Ok(Attr::Opaque(self.kept_text(start..self.end)?.into()))
    }

    fn dialect_attribute(&mut self) -> Parsed<Attr> {
        let name = self.name(b'#', "an attribute")?[1..].into();
        if self.peek() != b'<' {
            return Ok(Attr::Dialect { name, body: None });
        }
        let end = self.bracket_end(self.pos)?;
        let body = self.kept_text(self.pos + 1..self.text.floor_char_boundary(end - 1))?;
        self.take_to(end);
        Ok(Attr::Dialect { name, body: Some(body.trim().into()) })
    }

    fn number(&mut self, found: &mut Option<TypeId>) -> Parsed<Attr> {
        let start = self.pos;
        let digits = |parser: &Self, at| parser.run_end(at, |byte| byte.is_ascii_digit());
        let mut end = digits(self, start + 1);
        let (integer, literal) = if self.byte(end) == b'.' {
            end = digits(self, end + 1);
            if matches!(self.byte(end), b'e' | b'E') {
                end = digits(self, end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-')));
            }
            (None, self.take_to(end))
        } else {
            (Some(self.wide_integer()?), &self.text[start..self.end])
        };
        let default = if integer.is_some() { TypeId::I64 } else { TypeId::of(DType::F64) };
        let ty = if self.eat(":") { self.ty()? } else { default };
        *found = Some(ty);
        let Some(dtype) = ty.scalar() else { return Ok(Attr::Opaque(self.kept_text(start..self.end)?.into())) };
        let invalid =
            |label: &str| error(format!("`{literal}` is not a valid `{dtype}`"), self.span_from(start), label);
        let float = |value: f64| Attr::Float { bits: value.to_bits(), ty };
        match (integer, dtype.is_float()) {
            (Some(value), false) => {
                Ok(Attr::Int { value: fit(value, dtype).ok_or_else(|| invalid("out of range"))?, ty })
            }
            (None, true) => Ok(float(float::round(literal.parse().map_err(|_| invalid("not a number"))?, dtype))),
            (Some(bits), true) if literal.starts_with("0x") && bits >> dtype.bits() == 0 => {
                Ok(float(float::from_bits(bits as u64, dtype)))
            }
            (Some(_), true) => Err(invalid("a float needs a decimal point, or its bits in hexadecimal")),
            (None, false) => Err(invalid("not an integer")),
        }
    }

    /// Adds the entries of a `{...}`.
    pub(super) fn dictionary(&mut self, entries: &mut Entries) -> Parsed<()> {
        let start = self.pos;
        self.list("{", "}", &mut |parser| {
            let name = if parser.sees("\"") { parser.string()? } else { parser.word("the name of an attribute")? };
            let value = if parser.eat("=") { parser.attribute()? } else { parser.module.intern_attr(Attr::Unit) };
            entries.push((parser.module.intern_name(name), value));
            Ok(())
        })?;
        entries.sort_by_key(|entry| entry.0.0);
        match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => {
                let message = format!("the attribute `{}` is given twice", self.module.name_text(pair[0].0));
                Err(error(message, self.span_from(start), "in these attributes"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn optional_dictionary(&mut self, entries: &mut Entries) -> Parsed<()> {
        if self.sees("{") { self.dictionary(entries) } else { Ok(()) }
    }

    /// An attribute as an op's custom syntax writes one of this kind.
    pub(super) fn attribute_of(&mut self, kind: AttrKind) -> Parsed<AttrId> {
        let attr = match kind {
            AttrKind::Int | AttrKind::Int32 => {
                let value = self.integer()?;
                Attr::Int { value, ty: if kind == AttrKind::Int { TypeId::I64 } else { TypeId::I32 } }
            }
            AttrKind::Ints if self.sees("[") => {
                Attr::Ints { ty: TypeId::I64, values: self.collect("[", "]", Self::integer)? }
            }
            AttrKind::Enum(enumeration) | AttrKind::Enums(enumeration) if !self.sees("#") && !self.sees("[") => {
                return self.case(enumeration);
            }
            AttrKind::Keyword(cases, ty) => {
                let start = self.pos;
                let word = if self.sees("\"") { self.string()? } else { self.word("a keyword")? };
                let unknown =
                    || error(format!("`{word}` is not one of {}", cases.join(", ")), self.span_from(start), "");
                Attr::Int { value: cases.iter().position(|&case| case == word).ok_or_else(unknown)? as i64, ty }
            }
            _ => return self.attribute(),
        };
        Ok(self.module.intern_attr(attr))
    }

    /// `<PIPE_V>`, or the same with no brackets.
    fn case(&mut self, enumeration: &'static Enumeration) -> Parsed<AttrId> {
        let case = if self.sees("<") {
            let (start, end) = (self.pos + 1, self.bracket_end(self.pos)?);
            self.take_to(end);
            self.text[start..end - 1].trim()
        } else {
            self.word(&format!("a case such as `<{}>`", enumeration.cases.first().unwrap_or(&"none")))?
        };
        let intern = || self.module.intern_attr(Attr::dialect(enumeration.name, case));
        Ok(*self.known_cases.entry((enumeration.name, case)).or_insert_with(intern))
    }
}

/// The integer as [`Attr::Int`] holds it, if the type has room for it, signed or not.
fn fit(value: i128, dtype: DType) -> Option<i64> {
    let bits = dtype.bits();
    let least = if dtype.is_unsigned() { 0 } else { -(1 << (bits - 1)) };
    (least..1 << bits).contains(&value).then(|| match dtype {
        DType::I1 => value as i64 & 1,
        _ if dtype.is_unsigned() => value as i64,
        _ => (value as i64) << (64 - bits) >> (64 - bits),
    })
}
