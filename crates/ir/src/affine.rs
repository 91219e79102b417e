//! Affine maps.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    Add,
    Mul,
    FloorDiv,
    CeilDiv,
    Mod,
}

impl AffineOp {
    /// Wraps on overflow. `None` for a division by zero, or a modulus that is not positive.
    #[inline]
    pub fn apply(self, lhs: i64, rhs: i64) -> Option<i64> {
        let inexact = || lhs.wrapping_rem(rhs) != 0;
        match self {
            AffineOp::Add => Some(lhs.wrapping_add(rhs)),
            AffineOp::Mul => Some(lhs.wrapping_mul(rhs)),
            AffineOp::Mod => (rhs > 0).then(|| lhs.rem_euclid(rhs)),
            _ if rhs == 0 => None,
            AffineOp::FloorDiv => Some(lhs.wrapping_div(rhs) - i64::from(inexact() && (lhs < 0) != (rhs < 0))),
            AffineOp::CeilDiv => Some(lhs.wrapping_div(rhs) + i64::from(inexact() && (lhs < 0) == (rhs < 0))),
        }
    }
}

/// As in MLIR, `a - b` is `a + b * -1`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    Const(i64),
    /// The op's operand at this position among the map's inputs: dimensions first, then symbols.
    Input(u32),
    Binary(AffineOp, Box<AffineExpr>, Box<AffineExpr>),
}

impl AffineExpr {
    pub fn binary(op: AffineOp, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr {
        AffineExpr::Binary(op, Box::new(lhs), Box::new(rhs))
    }

    /// `None` where [`AffineOp::apply`] gives none.
    pub fn eval(&self, input: &impl Fn(usize) -> i64) -> Option<i64> {
        match self {
            AffineExpr::Const(value) => Some(*value),
            AffineExpr::Input(position) => Some(input(*position as usize)),
            AffineExpr::Binary(op, lhs, rhs) => op.apply(lhs.eval(input)?, rhs.eval(input)?),
        }
    }

    /// Writes the expression as MLIR does. `tight` asks for brackets around anything but a leaf.
    pub(crate) fn write(&self, out: &mut String, tight: bool, input: &impl Fn(u32) -> String) {
        let (op, lhs, rhs) = match self {
            AffineExpr::Const(value) => return out.push_str(&value.to_string()),
            AffineExpr::Input(position) => return out.push_str(&input(*position)),
            AffineExpr::Binary(op, lhs, rhs) => (*op, &**lhs, &**rhs),
        };
        out.push_str(if tight { "(" } else { "" });
        let is_sum = |expr: &AffineExpr| matches!(expr, AffineExpr::Binary(AffineOp::Add, ..));
        match (op, rhs) {
            (AffineOp::Mul, AffineExpr::Const(-1)) => {
                out.push('-');
                lhs.write(out, true, input);
            }
            (AffineOp::Add, AffineExpr::Const(value)) if *value < 0 && *value != i64::MIN => {
                lhs.write(out, false, input);
                out.push_str(&format!(" - {}", -value));
            }
            (AffineOp::Add, AffineExpr::Binary(AffineOp::Mul, term, factor)) if **factor == AffineExpr::Const(-1) => {
                lhs.write(out, false, input);
                out.push_str(" - ");
                term.write(out, is_sum(term), input);
            }
            (AffineOp::Add, _) => {
                lhs.write(out, false, input);
                out.push_str(" + ");
                rhs.write(out, is_sum(rhs), input);
            }
            _ => {
                lhs.write(out, true, input);
                out.push_str([" + ", " * ", " floordiv ", " ceildiv ", " mod "][op as usize]);
                rhs.write(out, true, input);
            }
        }
        out.push_str(if tight { ")" } else { "" });
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    pub dims: u32,
    pub symbols: u32,
    pub results: Vec<AffineExpr>,
}

impl AffineMap {
    pub(crate) fn is_identity(&self) -> bool {
        self.symbols == 0 && self.results.iter().cloned().eq((0..self.dims).map(AffineExpr::Input))
    }

    pub fn inputs(&self) -> usize {
        self.dims as usize + self.symbols as usize
    }
}

impl fmt::Display for AffineMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |input: u32| if input < self.dims { format!("d{input}") } else { format!("s{}", input - self.dims) };
        let names = |inputs: std::ops::Range<u32>| inputs.map(name).collect::<Vec<_>>().join(", ");
        write!(f, "affine_map<({})", names(0..self.dims))?;
        if self.symbols > 0 {
            write!(f, "[{}]", names(self.dims..self.dims + self.symbols))?;
        }
        let mut results = String::new();
        for (index, result) in self.results.iter().enumerate() {
            results.push_str(if index > 0 { ", " } else { "" });
            result.write(&mut results, false, &name);
        }
        write!(f, " -> ({results})>")
    }
}
