//! Attributes, and reading them from ops.

use cranelift_entity::entity_impl;

use crate::ops::{AttrKind, AttrSpec};
use crate::{AffineMap, Module, OpId, TypeId};

/// An interned [`Attr`]. Equal attributes of one module have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AttrId(pub(crate) u32);
entity_impl!(AttrId, "attr");

impl AttrId {
    pub(crate) const EMPTY_DICT: AttrId = AttrId(0);
}

/// An interned attribute name or op name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(pub(crate) u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    Unit,
    /// Sign-extended from the type's width, except that `i1` (a boolean) is 0 or 1 and `ui*` is zero-extended.
    Int {
        value: i64,
        ty: TypeId,
    },
    /// `bits` are those of the `f64` with the same value.
    Float {
        bits: u64,
        ty: TypeId,
    },
    /// The text between the quotes, with its escapes as written. [`Module::str_attr`] decodes them.
    Str(Box<str>),
    /// A symbol's name, without the `@` or quotes.
    Symbol(Box<str>),
    Type(TypeId),
    Array(Vec<AttrId>),
    /// Sorted by name.
    Dict(Vec<(Name, AttrId)>),
    /// `array<i64: 1, 2>`.
    Ints {
        ty: TypeId,
        values: Vec<i64>,
    },
    Map(AffineMap),
    /// `#name<body>`, such as `#hivm.pipe<PIPE_V>`.
    Dialect {
        name: Box<str>,
        body: Option<Box<str>>,
    },
    /// Any other attribute, as written.
    Opaque(Box<str>),
}

impl Attr {
    pub fn bool(value: bool) -> Attr {
        Attr::Int { value: value.into(), ty: TypeId::I1 }
    }

    pub fn i32(value: i32) -> Attr {
        Attr::Int { value: value.into(), ty: TypeId::I32 }
    }

    pub fn i64(value: i64) -> Attr {
        Attr::Int { value, ty: TypeId::I64 }
    }

    pub fn ints(values: &[i64]) -> Attr {
        Attr::Ints { ty: TypeId::I64, values: values.to_vec() }
    }

    pub fn dialect(name: &str, body: &str) -> Attr {
        Attr::Dialect { name: name.into(), body: Some(body.into()) }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Attr::Int { value, .. } => Some(*value),
            _ => None,
        }
    }

    /// What stands between the angle brackets of a dialect's attribute.
    pub fn case(&self) -> Option<&str> {
        match self {
            Attr::Dialect { body, .. } => body.as_deref(),
            _ => None,
        }
    }

    pub(crate) fn case_of(&self, wanted: &str) -> Option<&str> {
        self.case().filter(|_| matches!(self, Attr::Dialect { name, .. } if &**name == wanted))
    }
}

/// The predicate of `arith.cmpi`, in the order of its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntPredicate {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

impl IntPredicate {
    pub fn from_number(number: i64) -> Option<IntPredicate> {
        use IntPredicate::*;
        [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge].get(usize::try_from(number).ok()?).copied()
    }

    /// Compares sign-extended integers of one width.
    #[inline]
    pub fn holds(self, lhs: i64, rhs: i64) -> bool {
        match self {
            IntPredicate::Eq => lhs == rhs,
            IntPredicate::Ne => lhs != rhs,
            IntPredicate::Slt => lhs < rhs,
            IntPredicate::Sle => lhs <= rhs,
            IntPredicate::Sgt => lhs > rhs,
            IntPredicate::Sge => lhs >= rhs,
            IntPredicate::Ult => (lhs as u64) < rhs as u64,
            IntPredicate::Ule => lhs as u64 <= rhs as u64,
            IntPredicate::Ugt => lhs as u64 > rhs as u64,
            IntPredicate::Uge => lhs as u64 >= rhs as u64,
        }
    }
}

/// The typed getters fall back on the default in the op table.
impl Module {
    #[inline]
    pub fn attr_value(&self, id: AttrId) -> &Attr {
        self.attrs.get(id.0)
    }

    pub fn intern_attr(&mut self, attr: Attr) -> AttrId {
        AttrId(self.attrs.intern(attr))
    }

    pub(crate) fn name_text(&self, name: Name) -> &str {
        self.names.get(name.0)
    }

    pub(crate) fn intern_name(&mut self, text: &str) -> Name {
        Name(self.names.intern_str(text))
    }

    pub(crate) fn entries(&self, dict: AttrId) -> &[(Name, AttrId)] {
        match self.attr_value(dict) {
            Attr::Dict(entries) => entries,
            _ => &[],
        }
    }

    pub(crate) fn intern_dict(&mut self, mut entries: Vec<(Name, AttrId)>) -> AttrId {
        if entries.is_empty() {
            return AttrId::EMPTY_DICT;
        }
        entries.sort_by_key(|entry| self.name_text(entry.0));
        self.intern_attr(Attr::Dict(entries))
    }

    pub(crate) fn lookup(&self, dict: AttrId, name: &str) -> Option<AttrId> {
        self.entries(dict).iter().find(|entry| self.name_text(entry.0) == name).map(|entry| entry.1)
    }

    /// All of an op's attributes as one, which is equal for ops with equal attributes.
    pub fn attr_dict(&self, op: OpId) -> AttrId {
        self.ops[op].attrs
    }

    /// An op's attributes, properties included, sorted by name.
    pub fn attrs(&self, op: OpId) -> impl Iterator<Item = (&str, &Attr)> {
        self.entries(self.ops[op].attrs).iter().map(|&(name, value)| (self.name_text(name), self.attr_value(value)))
    }

    pub fn attr(&self, op: OpId, name: &str) -> Option<&Attr> {
        self.lookup(self.ops[op].attrs, name).map(|id| self.attr_value(id))
    }

    pub fn has_attr(&self, op: OpId, name: &str) -> bool {
        self.attr(op, name).is_some()
    }

    pub(crate) fn attr_spec(&self, op: OpId, name: &str) -> Option<&'static AttrSpec> {
        self.kind(op).spec().attrs.iter().find(|spec| spec.name == name)
    }

    pub fn int_attr(&self, op: OpId, name: &str) -> Option<i64> {
        match self.attr(op, name) {
            Some(attr) => attr.as_int(),
            None => self.attr_spec(op, name)?.default?.parse().ok(),
        }
    }

    /// Whether a unit attribute is there, or a boolean one is true.
    pub fn bool_attr(&self, op: OpId, name: &str) -> bool {
        match self.attr(op, name) {
            Some(attr) => attr.as_int() != Some(0),
            None => self.attr_spec(op, name).is_some_and(|spec| spec.default == Some("true")),
        }
    }

    /// An `array<i64: ...>`. Empty when it is absent.
    pub fn ints_attr(&self, op: OpId, name: &str) -> &[i64] {
        match self.attr(op, name) {
            Some(Attr::Ints { values, .. }) => values,
            _ => &[],
        }
    }

    /// The case of an enumeration as MLIR spells it: `rint` for `#hivm.round_mode<rint>`, `olt` for a predicate.
    pub fn enum_attr(&self, op: OpId, name: &str) -> Option<&str> {
        match self.attr(op, name) {
            None => self.attr_spec(op, name)?.default,
            Some(Attr::Int { value, .. }) => match self.attr_spec(op, name)?.kind {
                AttrKind::Keyword(cases, _) => cases.get(usize::try_from(*value).ok()?).copied(),
                _ => None,
            },
            Some(attr) => attr.case(),
        }
    }

    /// The cases of a list of enumerations, such as `unit_flag_mode`. A lone case counts as a list of one.
    pub fn enums_attr(&self, op: OpId, name: &str) -> Vec<&str> {
        match self.attr(op, name) {
            Some(Attr::Array(items)) => items.iter().filter_map(|&item| self.attr_value(item).case()).collect(),
            other => other.and_then(Attr::case).into_iter().collect(),
        }
    }

    /// A string with its escapes decoded, or a symbol's name.
    pub fn str_attr(&self, op: OpId, name: &str) -> Option<String> {
        match self.attr(op, name)? {
            Attr::Str(text) | Attr::Symbol(text) => Some(unescape(text)),
            _ => None,
        }
    }

    pub fn map_attr(&self, op: OpId, name: &str) -> Option<&AffineMap> {
        match self.attr(op, name)? {
            Attr::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn type_attr(&self, op: OpId, name: &str) -> Option<TypeId> {
        match self.attr(op, name)? {
            Attr::Type(ty) => Some(*ty),
            _ => None,
        }
    }

    /// A list of lists of integers, such as `reassociation`. Empty when it is absent.
    pub fn int_lists_attr(&self, op: OpId, name: &str) -> Vec<Vec<i64>> {
        let Some(Attr::Array(lists)) = self.attr(op, name) else { return Vec::new() };
        let list = |&id: &AttrId| match self.attr_value(id) {
            Attr::Array(items) => items.iter().filter_map(|&item| self.attr_value(item).as_int()).collect(),
            _ => Vec::new(),
        };
        lists.iter().map(list).collect()
    }

    /// An attribute of a function's argument.
    pub fn arg_attr(&self, func: OpId, argument: usize, name: &str) -> Option<&Attr> {
        let Attr::Array(dicts) = self.attr(func, "arg_attrs")? else { return None };
        self.lookup(*dicts.get(argument)?, name).map(|id| self.attr_value(id))
    }

    pub fn set_attr(&mut self, op: OpId, name: &str, value: Attr) {
        let entry = (self.intern_name(name), self.intern_attr(value));
        let mut entries = self.entries(self.ops[op].attrs).to_vec();
        entries.retain(|other| other.0 != entry.0);
        entries.push(entry);
        self.ops[op].attrs = self.intern_dict(entries);
    }

    pub fn remove_attr(&mut self, op: OpId, name: &str) {
        let mut entries = self.entries(self.ops[op].attrs).to_vec();
        entries.retain(|entry| self.name_text(entry.0) != name);
        self.ops[op].attrs = self.intern_dict(entries);
    }
}

/// Decodes the escapes of an MLIR string.
pub(crate) fn unescape(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        let hex = || u8::from_str_radix(text.get(at + 1..at + 3)?, 16).ok();
        let (decoded, length) = match (byte, text.as_bytes().get(at + 1)) {
            (b'\\', Some(b'n')) => (b'\n', 2),
            (b'\\', Some(b't')) => (b'\t', 2),
            (b'\\', Some(&next)) => hex().map_or((next, 2), |code| (code, 3)),
            _ => (byte, 1),
        };
        bytes.push(decoded);
        at += length;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
