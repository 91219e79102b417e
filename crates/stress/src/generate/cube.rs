//! The work of a cube core, on tiles of 16 by 16.

use pipeloom_base::{DType, Space};

use super::writer::{Operand, Writer};

impl Writer {
    pub fn cube_work(&mut self) {
        match self.rng.u8(..16) {
            0..5 => self.load_matrix(),
            5..9 => self.multiply(),
            9..12 => self.accumulate(),
            12 => self.fill_matrix(),
            _ => self.fixpipe(),
        }
    }

    pub fn matrix(&mut self, name: &str, dtype: DType, offset: &str) -> Operand {
        self.tile(name, dtype, offset, &[16, 16], &[16, 1])
    }

    pub fn load_matrix(&mut self) {
        let (name, offset) = (self.pick(&["h", "h", "h", "w"]), self.offset());
        let tile = self.matrix(name, DType::F16, &offset);
        self.load_matrix_from(&tile);
    }

    pub fn load_matrix_from(&mut self, tile: &Operand) {
        self.fill(Space::L1, |this, buffer| {
            this.line(format!("hivm.hir.nd2nz {{dst_continuous}} ins({tile}) outs({buffer})"))
        });
    }

    fn fill_matrix(&mut self) {
        let (buffer, ty) = (self.buffer(Space::L1), "memref<256xf16, #hivm.address_space<cbuf>>");
        let flat =
            self.value(format!("memref.collapse_shape {} [[0, 1, 2, 3]] : {} into {ty}", buffer.name, buffer.ty()));
        self.line(format!("hivm.hir.vbrc ins(%fill : f16) outs({flat} : {ty})"));
    }

    pub fn multiply(&mut self) {
        let (a, b, depth) = (self.buffer(Space::L1).operand(), self.buffer(Space::L1).operand(), self.index(16));
        self.fill(Space::L0C, |this, c| this.mmad([&a, &b, &c], "%true", &depth));
    }

    /// With a depth of 0 the op does nothing but its operands' flags.
    fn accumulate(&mut self) {
        let [c, a, b] = [Space::L0C, Space::L1, Space::L1].map(|space| self.buffer(space).operand());
        let restarts = if self.rng.bool() { self.condition() } else { "%false".to_owned() };
        let depth = if self.one_in(3) { self.affine("(s0 mod 2) * 16", &["%m"]) } else { self.index(16) };
        self.mmad([&a, &b, &c], &restarts, &depth);
    }

    fn mmad(&mut self, [a, b, c]: [&Operand; 3], restarts: &str, depth: &str) {
        let (side, types) = (self.index(16), format!("{}, {}, i1, index, index, index", a.ty, b.ty));
        self.line(format!(
            "hivm.hir.mmadL1 ins({}, {}, {restarts}, {side}, {depth}, {side} : {types}) outs({c})",
            a.name, b.name
        ));
    }

    pub fn fixpipe(&mut self) {
        let (name, dtype) = self.pick(&[("y", DType::F32), ("z", DType::F32), ("w", DType::F16)]);
        let (result, offset) = (self.buffer(Space::L0C).operand(), self.offset());
        let tile = self.matrix(name, dtype, &offset);
        self.fixpipe_to(&result, &tile, dtype);
    }

    pub fn fixpipe_to(&mut self, result: &Operand, tile: &Operand, dtype: DType) {
        let narrows = if dtype == DType::F16 { ", pre_quant = #hivm.fixpipe_pre_quant_mode<F322F16>" } else { "" };
        self.line(format!("hivm.hir.fixpipe {{dma_mode = #hivm.dma_mode<nz2nd>{narrows}}} ins({result}) outs({tile})"));
    }
}
