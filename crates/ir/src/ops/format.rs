//! The strings of [`Syntax::Format`], taken apart once for the parser and the printer.

use std::sync::LazyLock;

use super::{AttrSpec, OpKind, Spec, Syntax};

/// Operand groups are named by their index.
#[derive(Debug)]
pub(crate) enum Element {
    Space,
    Word(&'static str),
    Punctuation(&'static str),
    Operands(usize),
    Attr(&'static AttrSpec),
    AttrOrOperand(&'static AttrSpec, usize),
    Types(Typed),
    SharedType(Vec<Typed>),
    Mixed(&'static AttrSpec, usize),
    Successor(usize),
    Dict,
    Optional(Printed, Vec<Element>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Typed {
    Group(usize),
    Results,
}

/// When the printer writes a part that the parser can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Printed {
    IfPresent,
    Always,
    Never,
}

impl OpKind {
    /// Empty unless the op has a [`Syntax::Format`].
    pub(crate) fn format(self) -> &'static [Element] {
        static FORMATS: LazyLock<Vec<Vec<Element>>> = LazyLock::new(|| {
            let compile = |kind: &OpKind| match kind.spec().syntax {
                Syntax::Format(rest) => Compiler { spec: kind.spec(), rest }.elements(),
                _ => Vec::new(),
            };
            OpKind::ALL.iter().map(compile).collect()
        });
        FORMATS.get(self as usize).map_or(&[], Vec::as_slice)
    }
}

struct Compiler {
    spec: &'static Spec,
    rest: &'static str,
}

impl Compiler {
    fn elements(&mut self) -> Vec<Element> {
        let mut elements = Vec::new();
        while !(self.rest.is_empty() || self.eat("?>") || self.eat("!>") || self.eat("*>")) {
            elements.push(self.element());
        }
        elements
    }

    fn element(&mut self) -> Element {
        for (mark, printed) in [("<?", Printed::IfPresent), ("<*", Printed::Always), ("<!", Printed::Never)] {
            if self.eat(mark) {
                return Element::Optional(printed, self.elements());
            }
        }
        if self.rest.starts_with(char::is_alphabetic) {
            return Element::Word(self.name());
        }
        match self.take(if self.rest.starts_with("->") || self.rest.starts_with("{}") { 2 } else { 1 }) {
            " " => Element::Space,
            "{}" => Element::Dict,
            "$" => self.variable(),
            "~" => self.types(),
            "^" => Element::Successor(self.group()),
            "#" => {
                let group = self.group();
                Element::Mixed(self.attr(&format!("static_{}", self.spec.groups[group].name)), group)
            }
            other => Element::Punctuation(other),
        }
    }

    fn variable(&mut self) -> Element {
        let name = self.name();
        match self.spec.group_index(name) {
            Some(group) => Element::Operands(group),
            None if self.eat("|") => Element::AttrOrOperand(self.attr(name), self.group()),
            None => Element::Attr(self.attr(name)),
        }
    }

    fn types(&mut self) -> Element {
        let mut targets = Vec::new();
        while targets.is_empty() || self.eat("+") {
            let name = self.name();
            targets.push(self.spec.group_index(name).map_or(Typed::Results, Typed::Group));
        }
        if let [target] = targets[..] { Element::Types(target) } else { Element::SharedType(targets) }
    }

    fn group(&mut self) -> usize {
        self.spec.group_index(self.name()).expect("a format names only its op's groups")
    }

    fn attr(&self, name: &str) -> &'static AttrSpec {
        self.spec.attrs.iter().find(|attr| attr.name == name).expect("a format names only its op's attributes")
    }

    fn name(&mut self) -> &'static str {
        self.take(self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len()))
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.rest.starts_with(mark) && !self.take(mark.len()).is_empty()
    }

    fn take(&mut self, length: usize) -> &'static str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }
}
