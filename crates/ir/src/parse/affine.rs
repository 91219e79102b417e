//! Affine maps, and the subscripts of `affine.load` and `affine.store`.

use super::cursor::error;
use super::{Parsed, Parser};
use crate::{AffineExpr, AffineMap, AffineOp, ValueId, limits};

/// What the leaves of an expression can be.
enum Inputs<'a> {
    Named(Vec<&'a str>),
    /// Values as they are met, each with whether it is marked `symbol(...)`.
    Values(Vec<(ValueId, bool)>),
}

struct Reader<'a, 'p> {
    parser: &'p mut Parser<'a>,
    inputs: Inputs<'a>,
    operators: u32,
}

impl<'a> Parser<'a> {
    /// The `<(d0)[s0] -> (d0 + s0)>` of an `affine_map`.
    pub(super) fn affine_map(&mut self) -> Parsed<AffineMap> {
        self.expect("<")?;
        let mut names = self.collect("(", ")", |parser| parser.word("the name of a dimension"))?;
        let dims = names.len() as u32;
        if self.sees("[") {
            names.extend(self.collect("[", "]", |parser| parser.word("the name of a symbol"))?);
        }
        self.expect("->")?;
        let symbols = names.len() as u32 - dims;
        let results = Reader { parser: self, inputs: Inputs::Named(names), operators: 0 }.results("(", ")")?;
        self.expect(">")?;
        Ok(AffineMap { dims, symbols, results })
    }

    /// `[%i + 1, symbol(%n)]`, as a map and its operands.
    pub(super) fn affine_subscripts(&mut self) -> Parsed<(AffineMap, Vec<ValueId>)> {
        let mut reader = Reader { parser: self, inputs: Inputs::Values(Vec::new()), operators: 0 };
        let mut results = reader.results("[", "]")?;
        let Inputs::Values(met) = reader.inputs else { unreachable!("the kind of inputs never changes") };
        let mut order: Vec<usize> = (0..met.len()).collect();
        order.sort_by_key(|&index| met[index].1);
        let position = |input: u32| order.iter().position(|&index| index == input as usize).unwrap_or(0) as u32;
        results.iter_mut().for_each(|result| renumber(result, &position));
        let symbols = met.iter().filter(|input| input.1).count() as u32;
        let map = AffineMap { dims: met.len() as u32 - symbols, symbols, results };
        Ok((map, order.iter().map(|&index| met[index].0).collect()))
    }
}

fn renumber(expr: &mut AffineExpr, position: &dyn Fn(u32) -> u32) {
    match expr {
        AffineExpr::Const(_) => {}
        AffineExpr::Input(input) => *input = position(*input),
        AffineExpr::Binary(_, lhs, rhs) => {
            renumber(lhs, position);
            renumber(rhs, position);
        }
    }
}

fn negated(expr: AffineExpr) -> AffineExpr {
    match expr {
        AffineExpr::Const(value) => AffineExpr::Const(value.wrapping_neg()),
        other => AffineExpr::binary(AffineOp::Mul, other, AffineExpr::Const(-1)),
    }
}

impl Reader<'_, '_> {
    fn results(&mut self, open: &str, close: &str) -> Parsed<Vec<AffineExpr>> {
        self.parser.expect(open)?;
        let mut results = Vec::new();
        while !self.parser.eat(close) {
            if !results.is_empty() {
                self.parser.expect(",")?;
            }
            results.push(self.sum()?);
        }
        Ok(results)
    }

    fn sum(&mut self) -> Parsed<AffineExpr> {
        let mut sum = self.product()?;
        loop {
            let term = match () {
                _ if self.parser.eat("+") => self.product()?,
                _ if self.parser.eat("-") => negated(self.product()?),
                _ => return Ok(sum),
            };
            sum = AffineExpr::binary(AffineOp::Add, sum, term);
        }
    }

    fn product(&mut self) -> Parsed<AffineExpr> {
        let mut product = self.factor()?;
        loop {
            let op = match () {
                _ if self.parser.eat("*") => AffineOp::Mul,
                _ if self.parser.eat_word("floordiv") => AffineOp::FloorDiv,
                _ if self.parser.eat_word("ceildiv") => AffineOp::CeilDiv,
                _ if self.parser.eat_word("mod") => AffineOp::Mod,
                _ => return Ok(product),
            };
            product = AffineExpr::binary(op, product, self.factor()?);
        }
    }

    fn factor(&mut self) -> Parsed<AffineExpr> {
        let parser = &mut *self.parser;
        self.operators += 1;
        if self.operators > limits::AFFINE_OPERATORS {
            let span = parser.token_at(parser.pos);
            return Err(parser.over_limit("this affine map has too many terms", span, limits::AFFINE_OPERATORS.into()));
        }
        if parser.byte(parser.pos + usize::from(parser.sees("-"))).is_ascii_digit() {
            parser.integer().map(AffineExpr::Const)
        } else if parser.eat("-") {
            self.factor().map(negated)
        } else if parser.eat("(") {
            let inner = self.sum()?;
            self.parser.expect(")").map(|()| inner)
        } else {
            self.input().map(|position| AffineExpr::Input(position as u32))
        }
    }

    fn input(&mut self) -> Parsed<usize> {
        let parser = &mut *self.parser;
        match &mut self.inputs {
            Inputs::Named(names) => {
                let (start, name) = (parser.pos, parser.word("an affine expression")?);
                let unknown =
                    || error(format!("the map has no input `{name}`"), parser.span_from(start), "not declared");
                names.iter().position(|&known| known == name).ok_or_else(unknown)
            }
            Inputs::Values(met) => {
                let is_symbol = parser.eat_word("symbol") && parser.eat("(");
                let value = parser.operand()?.value;
                if is_symbol {
                    parser.expect(")")?;
                }
                Ok(met.iter().position(|input| input.0 == value).unwrap_or_else(|| {
                    met.push((value, is_symbol));
                    met.len() - 1
                }))
            }
        }
    }
}
