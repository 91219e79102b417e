//! Decodes `arith`, `math` and `affine` ops.

use pipeloom_base::{DType, Operand, Result};
use pipeloom_ir::{AffineExpr, AffineOp, OpId, OpKind};

use super::Decoder;
use crate::code::{Pure, builtin};
use crate::scalar::{self, Division, FUNCTIONS, Float, Scalar};
use crate::views::Field;

impl Decoder<'_> {
    pub(super) fn scalar(&mut self, op: OpId) -> Result<()> {
        use OpKind::*;
        let (module, kind) = (self.module, self.module.kind(op));
        let inputs = self.operands(op)?;
        let ty = module.operands(op).first().and_then(|&first| module.dtype(first)).unwrap_or(DType::I64);
        let result = match kind {
            Constant | LlvmConstant => self.constant(op)?,
            LlvmZero => self.out.int(0),
            LlvmIntToPtr => inputs[0],
            GetBlockIdx | IntrGetBlockIdx => Operand::Scalar(builtin::BLOCK),
            GetBlockNum | IntrGetBlockNum => Operand::Scalar(builtin::BLOCKS),
            GetSubBlockIdx | IntrGetSubBlockId => Operand::Scalar(builtin::SUB_BLOCK),
            GetSubBlockNum | IntrGetSubBlockDim => Operand::Scalar(builtin::SUB_BLOCKS),
            IntrSbitset0 | IntrSbitset1 => self.with_bit(inputs[0], inputs[1], kind == IntrSbitset1),
            Select => self.out.pure(Pure::Select, &inputs),
            Fma => self.out.pure(Pure::FusedMultiplyAdd(ty), &inputs),
            AffineApply | AffineMin | AffineMax => self.affine_op(op, &inputs)?,
            Dim => self.out.pure(Pure::Field(Field::Size), &inputs),
            ExtractAlignedPointer => self.out.pure(Pure::Field(Field::Address), &inputs),
            Rank => self.out.int(self.memref(op, module.operands(op)[0])?.rank() as i64),
            AddUIExtended | MulSIExtended | MulUIExtended => return self.extended(op, ty, &inputs),
            _ => {
                let operation = self.operation(op).ok_or_else(|| self.unmodelled(op))?;
                self.out.pure(Pure::Scalar(operation, ty), &inputs)
            }
        };
        self.define(op, &[result])
    }

    fn constant(&mut self, op: OpId) -> Result<Operand> {
        let value = self.module.result(op);
        let ty = self.module.type_of(value).scalar().ok_or_else(|| self.unmodelled(op))?;
        let held = match (self.module.const_int(value), self.module.const_float(value)) {
            (Some(int), _) if !ty.is_float() => scalar::wrap(int, ty),
            (_, Some(float)) => scalar::round(float, ty),
            _ => return Err(self.unmodelled(op)),
        };
        Ok(self.out.int(held))
    }

    /// `value` with one bit set or cleared.
    pub(super) fn with_bit(&mut self, value: Operand, bit: Operand, is_set: bool) -> Operand {
        let (one, ones) = (self.out.int(1), self.out.int(-1));
        let mask = self.out.index(Scalar::ShiftLeft, one, bit);
        if is_set {
            return self.out.index(Scalar::Or, value, mask);
        }
        let others = self.out.index(Scalar::Xor, mask, ones);
        self.out.index(Scalar::And, value, others)
    }

    fn extended(&mut self, op: OpId, ty: DType, inputs: &[Operand]) -> Result<()> {
        const UNSIGNED_LESS: u8 = 6;
        let mut apply = |operation, inputs: &[Operand]| self.out.pure(Pure::Scalar(operation, ty), inputs);
        let results = match self.module.kind(op) {
            OpKind::MulSIExtended => [apply(Scalar::Mul, inputs), apply(Scalar::MulHighSigned, inputs)],
            OpKind::MulUIExtended => [apply(Scalar::Mul, inputs), apply(Scalar::MulHighUnsigned, inputs)],
            _ => {
                let sum = apply(Scalar::Add, inputs);
                [sum, apply(Scalar::CompareInts(UNSIGNED_LESS), &[sum, inputs[0]])]
            }
        };
        self.define(op, &results)
    }

    fn affine_op(&mut self, op: OpId, inputs: &[Operand]) -> Result<Operand> {
        let combine = if self.module.kind(op) == OpKind::AffineMax { Scalar::MaxSigned } else { Scalar::MinSigned };
        let results = self.affine_results(op, inputs)?;
        results.into_iter().reduce(|a, b| self.out.index(combine, a, b)).ok_or_else(|| self.malformed(op))
    }

    /// The results of the op's `map`.
    pub(super) fn affine_results(&mut self, op: OpId, inputs: &[Operand]) -> Result<Vec<Operand>> {
        let map = self.module.map_attr(op, "map").filter(|map| map.inputs() == inputs.len());
        let map = map.ok_or_else(|| self.malformed(op))?;
        Ok(map.results.iter().map(|result| self.affine(result, inputs)).collect())
    }

    fn affine(&mut self, expr: &AffineExpr, inputs: &[Operand]) -> Operand {
        match expr {
            AffineExpr::Const(value) => self.out.int(*value),
            AffineExpr::Input(position) => inputs[*position as usize],
            AffineExpr::Binary(op, lhs, rhs) => {
                let operation = match op {
                    AffineOp::Add => Scalar::Add,
                    AffineOp::Mul => Scalar::Mul,
                    AffineOp::FloorDiv => Scalar::Divide(Division::Floor),
                    AffineOp::CeilDiv => Scalar::Divide(Division::CeilSigned),
                    AffineOp::Mod => Scalar::Divide(Division::Modulo),
                };
                let (lhs, rhs) = (self.affine(lhs, inputs), self.affine(rhs, inputs));
                self.out.index(operation, lhs, rhs)
            }
        }
    }

    fn operation(&self, op: OpId) -> Option<Scalar> {
        use OpKind::*;
        let module = self.module;
        let predicate = || u8::try_from(module.int_attr(op, "predicate")?).ok();
        let to = || module.type_of(module.result(op)).scalar();
        Some(match module.kind(op) {
            AddI => Scalar::Add,
            SubI => Scalar::Sub,
            MulI => Scalar::Mul,
            ShLI => Scalar::ShiftLeft,
            DivSI => Scalar::Divide(Division::Signed),
            DivUI => Scalar::Divide(Division::Unsigned),
            CeilDivSI => Scalar::Divide(Division::CeilSigned),
            CeilDivUI => Scalar::Divide(Division::CeilUnsigned),
            FloorDivSI => Scalar::Divide(Division::Floor),
            RemSI => Scalar::Divide(Division::RemSigned),
            RemUI => Scalar::Divide(Division::RemUnsigned),
            AndI => Scalar::And,
            OrI => Scalar::Or,
            XOrI => Scalar::Xor,
            ShRSI => Scalar::ShiftRightSigned,
            ShRUI => Scalar::ShiftRightUnsigned,
            MaxSI => Scalar::MaxSigned,
            MaxUI => Scalar::MaxUnsigned,
            MinSI => Scalar::MinSigned,
            MinUI => Scalar::MinUnsigned,
            AbsI => Scalar::Abs,
            Ctlz => Scalar::LeadingZeros,
            Cttz => Scalar::TrailingZeros,
            CtPop => Scalar::Ones,
            IPowI => Scalar::Power,
            CmpI => Scalar::CompareInts(predicate()?),
            CmpF => Scalar::CompareFloats(predicate()?),
            NegF => Scalar::Float(Float::Neg),
            AddF => Scalar::Float(Float::Add),
            SubF => Scalar::Float(Float::Sub),
            MulF => Scalar::Float(Float::Mul),
            DivF => Scalar::Float(Float::Div),
            MaximumF => Scalar::Float(Float::Maximum),
            MinimumF => Scalar::Float(Float::Minimum),
            MaxNumF => Scalar::Float(Float::MaxNumber),
            MinNumF => Scalar::Float(Float::MinNumber),
            FPowI => Scalar::Float(Float::PowerInt),
            TruncF => {
                Scalar::Narrow { to: to()?, mode: scalar::Rounding::named(module.enum_attr(op, "roundingmode")?)? }
            }
            ExtSI | TruncI | IndexCast | ExtF | SIToFP | FPToSI => Scalar::Convert { to: to()?, signed: true },
            ExtUI | IndexCastUI | UIToFP | FPToUI => Scalar::Convert { to: to()?, signed: false },
            Bitcast | HivmBitcast => Scalar::Bitcast(to()?),
            kind => Scalar::Float(Float::Function(FUNCTIONS.iter().position(|(name, _)| *name == kind.name())? as u8)),
        })
    }
}
