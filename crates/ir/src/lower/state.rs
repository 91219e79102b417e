//! Block indices, the control register and the data cache.

use pipeloom_base::{DType, Result, Space};

use super::Lowering;
use crate::ops::enums;
use crate::{Layout, MemRefType, OpKind, Type, TypeId, ValueId};

const MASK_MODE_BIT: i64 = 56;
/// The types of an atomic store, whose codes count from 1 in bits 6 to 8 of CTRL.
const ATOMIC_TYPES: [DType; 6] = [DType::F32, DType::F16, DType::I16, DType::I32, DType::I8, DType::BF16];
/// Its operations, whose codes count from 0 in bits 9 and 10.
const ATOMIC_OPERATIONS: [&str; 3] = ["add", "max", "min"];

fn purpose(bit: i64) -> &'static str {
    match bit {
        6..=8 => " (atomic type)",
        9 | 10 => " (atomic operation)",
        48 => " (saturation)",
        MASK_MODE_BIT => " (mask mode)",
        60 => " (saturation override)",
        _ => "",
    }
}

impl Lowering<'_> {
    pub(super) fn state(&mut self) -> Result<()> {
        let op = self.op;
        match self.module.kind(op) {
            OpKind::GetBlockIdx => self.index(OpKind::IntrGetBlockIdx, "the index of this block"),
            OpKind::GetBlockNum => self.index(OpKind::IntrGetBlockNum, "the number of blocks"),
            OpKind::GetSubBlockIdx => {
                self.index(OpKind::IntrGetSubBlockId, "which of the block's vector cores this is")
            }
            OpKind::GetSubBlockNum => self.index(OpKind::IntrGetSubBlockDim, "the number of vector cores in a block"),
            OpKind::SetMaskNorm if self.options.single_mask_norm => {
                self.emit(OpKind::IntrSetMaskNorm, &[], &[], "normal mask mode".into());
            }
            OpKind::SetMaskNorm => self.control_bit(MASK_MODE_BIT, false),
            OpKind::SetCtrl => {
                let bit = self.module.int_attr(op, "idx").filter(|bit| (0..64).contains(bit));
                let bit = bit.ok_or_else(|| self.refusal("CTRL has bits 0 to 63"))?;
                self.control_bit(bit, self.module.bool_attr(op, "enable"));
            }
            OpKind::SetAtomic => self.atomic()?,
            _ => self.dcci()?,
        }
        Ok(())
    }

    fn index(&mut self, kind: OpKind, meaning: &str) {
        let old = self.module.result(self.op);
        let name = self.module.value_name(old).unwrap_or_default().to_owned();
        let new = self.emit_value(kind, &[], &name, meaning.into());
        self.results.insert(old, new);
    }

    fn control_bit(&mut self, bit: i64, on: bool) {
        let old = self.emit_value(OpKind::IntrGetCtrl, &[], "ctrl", "read CTRL".into());
        let (kind, verb) = if on { (OpKind::IntrSbitset1, "set") } else { (OpKind::IntrSbitset0, "clear") };
        let operands = [old, self.constant(bit)];
        let new = self.emit_value(kind, &operands, "new_ctrl", format!("{verb} bit {bit}{}", purpose(bit)));
        self.emit(OpKind::IntrSetCtrl, &[new], &[], "write CTRL".into());
    }

    fn atomic(&mut self) -> Result<()> {
        let kind = self.module.enum_attr(self.op, "kind").unwrap_or("none");
        let (code, bits) = if kind == "none" {
            (0, 3)
        } else {
            let dtype = self.module.type_attr(self.op, "type").and_then(TypeId::scalar);
            let dtype = ATOMIC_TYPES.iter().position(|&known| Some(known) == dtype);
            let codes = dtype.zip(ATOMIC_OPERATIONS.iter().position(|&known| known == kind));
            let refusal = || {
                self.refusal("CTRL has no such atomic mode")
                    .note("it has add, max and min of f32, f16, bf16, i8, i16 and i32")
            };
            let (dtype, operation) = codes.ok_or_else(refusal)?;
            ((dtype + 1) | operation << 3, 5)
        };
        (0..bits).for_each(|bit| self.control_bit(6 + bit, code >> bit & 1 == 1));
        Ok(())
    }

    fn dcci(&mut self) -> Result<()> {
        let number = |name, cases: &'static [&'static str]| {
            let position = cases.iter().position(|&case| Some(case) == self.module.enum_attr(self.op, name));
            position
                .map(|number| (number as i64, cases[number]))
                .ok_or_else(|| self.refusal(format!("unknown `{name}`")))
        };
        let (entire, lines) = number("mode", enums::DCCI_MODE.cases)?;
        let (destination, cache) = number("dataCacheKind", enums::CACHE_KIND.cases)?;
        let buffer = self.module.operand(self.op, "ptr");
        let address = match buffer {
            Some(buffer) => self.address_of(buffer)?,
            None => self.constant(0),
        };
        let in_ub = buffer.and_then(|buffer| self.module.space(buffer)) == Some(Space::Ub);
        let (kind, space) = if in_ub { (OpKind::IntrDcciDstUb, 6) } else { (OpKind::IntrDcciDst, 1) };
        let operands = [self.pointer(address, space), self.constant(entire), self.constant(destination)];
        self.emit(kind, &operands, &[], format!("entire {entire} ({lines}), dst {destination} ({cache})"));
        Ok(())
    }

    /// The byte address of a view's first element.
    fn address_of(&mut self, view: ValueId) -> Result<ValueId> {
        let memref = self.module.memref(view).cloned().filter(|memref| memref.dtype().is_some());
        let memref = memref.ok_or_else(|| self.refusal("the size of this buffer's elements is not known"))?;
        let mut address = self.builder().cast(OpKind::ExtractAlignedPointer, view, TypeId::INDEX);
        if memref.strides_and_offset().1 != 0 {
            let base = MemRefType { shape: Vec::new(), layout: Layout::Identity, ..memref.clone() };
            let mut types = vec![TypeId::INDEX; 2 + 2 * memref.rank()];
            types[0] = self.module.intern_type(Type::MemRef(base));
            let mut builder = self.builder();
            let parts = builder.op(OpKind::ExtractStridedMetadata, &[&[view]], &types, &[]);
            let size = builder.constant(memref.dtype().map_or(1, |dtype| dtype.bytes_for(1) as i64), TypeId::INDEX);
            let offset = builder.binary(OpKind::MulI, builder.module.results(parts)[1], size);
            address = builder.binary(OpKind::AddI, address, offset);
        }
        Ok(self.builder().int_cast(address, TypeId::I64))
    }
}
