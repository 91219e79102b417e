//! A loop in which the cube core and the vector cores hand each other tiles through a ring of slots.

use fastrand::Rng;
use pipeloom_base::{CoreKind, DType, Space};

use super::POSITIONS;
use super::writer::Writer;

pub(super) struct Protocol {
    slots: i64,
    /// Whether tiles also go from the vector cores to the cube core.
    returns: bool,
    /// The flags that the faulty twin lacks are those whose comment starts with this.
    fault: &'static str,
}

/// One direction of the exchange.
struct Ring {
    tensor: &'static str,
    dtype: DType,
    producer: CoreKind,
    producing_pipe: &'static str,
    /// The flag that says a slot is full. The next one says that a slot is free.
    id: u8,
}

const OUT: Ring = Ring { tensor: "out", dtype: DType::F32, producer: CoreKind::Cube, producing_pipe: "FIX", id: 0 };
const BACK: Ring =
    Ring { tensor: "back", dtype: DType::F16, producer: CoreKind::Vector, producing_pipe: "MTE3", id: 2 };

impl Protocol {
    pub fn new(rng: &mut Rng) -> Protocol {
        let faults = ["", "free", "free prime", "free drain", "free set", "free wait", "full set", "full wait"];
        Protocol { slots: rng.i64(1..4), returns: rng.bool(), fault: faults[rng.usize(..faults.len())] }
    }

    pub fn spoil(&self, text: &str) -> String {
        text.split_inclusive('\n').filter(|line| !line.contains(&format!("// {}", self.fault))).collect()
    }

    fn rings(&self) -> impl Iterator<Item = &'static Ring> {
        [&BACK, &OUT].into_iter().skip(usize::from(!self.returns))
    }
}

impl Writer {
    pub fn exchange(&mut self, protocol: &Protocol) {
        self.statements(2);
        for ring in protocol.rings().filter(|ring| ring.producer != self.core).collect::<Vec<_>>() {
            (0..protocol.slots).for_each(|_| self.signal("set", "MTE2", ring.id + 1, "free prime"));
        }
        let (zero, one, counter) = (self.index(0), self.index(1), self.name());
        self.line(format!("scf.for {counter} = {zero} to %n step {one} {{"));
        self.nested(|this| {
            this.scope.counters.push(counter.clone());
            this.scope.in_for = true;
            for ring in protocol.rings() {
                let block = POSITIONS * this.style.unit * this.style.cores_per_block();
                let slot = format!("s0 * {block} + (s1 mod {}) * 256 + s2 * 128", protocol.slots);
                let offset = this.affine(&slot, &["%block", &counter, "%sub"]);
                if ring.producer == this.core {
                    this.produce(ring, &offset)
                } else {
                    this.consume(ring, &offset)
                }
                this.statements(3);
            }
            this.write_out();
        });
        self.line("}");
        for ring in protocol.rings().filter(|ring| ring.producer == self.core).collect::<Vec<_>>() {
            (0..protocol.slots).for_each(|_| self.signal("wait", "MTE2", ring.id + 1, "free drain"));
        }
    }

    fn signal(&mut self, verb: &str, pipe: &str, id: u8, role: &str) {
        let core = self.core.name().to_uppercase();
        self.line(format!("hivm.hir.sync_block_{verb}[<{core}>, <PIPE_{pipe}>, <PIPE_S>] flag = {id} // {role}"));
    }

    fn produce(&mut self, ring: &Ring, offset: &str) {
        if self.core == CoreKind::Cube {
            self.multiply();
            let (result, slot) = (self.buffer(Space::L0C).operand(), self.matrix(ring.tensor, ring.dtype, offset));
            self.signal("wait", "MTE2", ring.id + 1, "free wait");
            self.fixpipe_to(&result, &slot, ring.dtype);
        } else {
            self.load();
            let (wide, slot) =
                (self.buffer(Space::Ub).operand(), self.tile(ring.tensor, ring.dtype, offset, &[64], &[1]));
            let ty = "memref<64xf16, #hivm.address_space<ub>>";
            let narrow = self.value(format!("memref.alloc() : {ty}"));
            self.line(format!("hivm.hir.vcast ins({wide}) outs({narrow} : {ty})"));
            self.signal("wait", "MTE2", ring.id + 1, "free wait");
            self.line(format!("hivm.hir.store ins({narrow} : {ty}) outs({slot})"));
        }
        self.signal("set", ring.producing_pipe, ring.id, "full set");
    }

    fn consume(&mut self, ring: &Ring, offset: &str) {
        self.signal("wait", ring.producing_pipe, ring.id, "full wait");
        if self.core == CoreKind::Cube {
            let slot = self.matrix(ring.tensor, ring.dtype, offset);
            self.load_matrix_from(&slot);
        } else {
            let slot = self.tile(ring.tensor, ring.dtype, offset, &[64], &[1]);
            self.fill(Space::Ub, |this, buffer| this.line(format!("hivm.hir.load ins({slot}) outs({buffer})")));
        }
        self.signal("set", "MTE2", ring.id + 1, "free set");
    }
}
