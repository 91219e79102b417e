//! Statements, and the control flow around them.

use pipeloom_base::{CoreKind, DType, Space};

use super::TRIP_LIMIT;
use super::writer::{Buffer, Writer};

const MOST_DEPTH: usize = 3;

impl Writer {
    pub fn whole_body(&mut self) {
        if self.one_in(20) {
            self.branching_blocks();
        }
        while self.budget > 0 {
            self.statement();
        }
        self.write_out();
    }

    pub fn statements(&mut self, most: u8) {
        for _ in 0..self.rng.u8(1..=most) {
            if self.budget > 0 {
                self.statement();
            }
        }
    }

    fn statement(&mut self) {
        self.budget -= 1;
        let nests = self.scope.depth < MOST_DEPTH;
        match self.rng.u8(..24) {
            0..4 if nests => self.for_loop(),
            4..8 if self.scope.depth == 0 => self.for_loop(),
            8..11 if nests => self.branch(),
            11 if nests && self.rng.bool() => self.while_loop(),
            12 | 13 if self.rng.bool() => self.select(),
            _ => self.work(),
        }
    }

    fn work(&mut self) {
        match self.core {
            CoreKind::Vector => self.vector_work(),
            CoreKind::Cube => self.cube_work(),
        }
    }

    /// Lets the latest result be seen.
    pub fn write_out(&mut self) {
        match self.core {
            CoreKind::Vector => self.store(),
            CoreKind::Cube => self.fixpipe(),
        }
    }

    /// Writes a region, and then forgets its values.
    pub fn nested<T>(&mut self, write: impl FnOnce(&mut Writer) -> T) -> T {
        let outside = self.scope.clone();
        self.scope.depth += 1;
        let result = write(self);
        self.scope = outside;
        result
    }

    fn body(&mut self, most: u8) {
        self.work();
        self.statements(most);
        if self.rng.bool() {
            self.write_out();
        }
    }

    fn any_space(&mut self) -> Space {
        if self.core == CoreKind::Vector { Space::Ub } else { self.pick(&[Space::L1, Space::L0C]) }
    }

    /// Buffers to hand to a loop or out of a branch.
    fn carried(&mut self) -> Vec<Buffer> {
        let (count, space) = (self.pick(&[0, 0, 0, 1, 1, 2]), self.any_space());
        (0..count).map(|_| self.buffer(space)).collect()
    }

    /// New names for buffers like these.
    fn renamed(&mut self, buffers: &[Buffer]) -> Vec<Buffer> {
        buffers.iter().map(|buffer| Buffer { name: self.name(), space: buffer.space }).collect()
    }

    fn yield_like(&mut self, buffers: &[Buffer]) {
        let yielded: Vec<Buffer> = buffers.iter().map(|buffer| self.buffer(buffer.space)).collect();
        if !yielded.is_empty() {
            self.line(format!("scf.yield {} : {}", names(&yielded), types(&yielded)));
        }
    }

    pub fn condition(&mut self) -> String {
        let counter = self.counter();
        let (left, predicate, right) = match self.rng.u8(..6) {
            0 | 5 => {
                let remainder = self.pick(&["s0 mod 2", "s0 mod 2", "(s0 + 1) mod 2", "s0 mod 3"]);
                (self.affine(remainder, &[&counter]), "eq", self.index(1))
            }
            1 => (self.affine("s0 + 1", &[&counter]), "slt", "%n".to_owned()),
            2 => {
                let offset = self.offset();
                let tile = self.tile("x", DType::F32, &offset, &[1], &[1]);
                let first = self.index(0);
                let value = self.value(format!("memref.load {}[{first}] : {}", tile.name, tile.ty));
                return self.value(format!("arith.cmpf olt, {value}, %half : f32"));
            }
            _ => {
                let bit = 1 << self.rng.u8(..8);
                (self.affine(&format!("(s0 floordiv {bit}) mod 2"), &["%bits"]), "eq", self.index(1))
            }
        };
        self.value(format!("arith.cmpi {predicate}, {left}, {right} : index"))
    }

    fn for_loop(&mut self) {
        let inits = self.carried();
        let (args, results, counter) = (self.renamed(&inits), self.renamed(&inits), self.name());
        let (lower, step) = self.pick(&[(0, 1), (0, 1), (0, 1), (1, 1), (0, 2)]);
        let (fixed, outer) = (self.rng.i64(0..TRIP_LIMIT / 2), self.counter());
        let (lower, fixed) = (self.index(lower), self.index(fixed));
        let upper = self.pick(&["%n", "%n", "%n", "%m", "%m", &fixed, &outer]);
        let step = if self.one_in(6) { self.affine("s0 mod 2 + 1", &["%bits"]) } else { self.index(step) };
        let carries = if inits.is_empty() {
            String::new()
        } else {
            format!(" iter_args({}) -> ({})", bindings(&args, &inits), types(&inits))
        };
        self.line(format!("{}scf.for {counter} = {lower} to {upper} step {step}{carries} {{", assigned(&results)));
        self.nested(|this| {
            this.scope.counters.push(counter);
            this.scope.buffers.extend(args);
            this.scope.in_for = true;
            this.body(6);
            this.yield_like(&inits);
        });
        self.line("}");
        self.scope.buffers.extend(results);
    }

    fn while_loop(&mut self) {
        let space = self.any_space();
        let init = self.buffer(space);
        let [before, after, result] = [(); 3].map(|()| Buffer { name: self.name(), space });
        let [tested, counter, count] = [(); 3].map(|()| self.name());
        let (zero, types) = (self.index(0), format!("{}, index", init.ty()));
        let state = format!("{} = {}, {tested} = {zero}", before.name, init.name);
        self.line(format!("{}, {count} = scf.while ({state}) : ({types}) -> ({types}) {{", result.name));
        let enter = |this: &mut Writer, buffer: &Buffer, counter: &str| {
            this.scope.buffers.push(buffer.clone());
            this.scope.counters.push(counter.to_owned());
            this.scope.in_for = false;
        };
        self.nested(|this| {
            enter(this, &before, &tested);
            if this.rng.bool() {
                this.body(1);
            }
            let (passed, goes_on) = (this.buffer(space), this.value(format!("arith.cmpi slt, {tested}, %m : index")));
            this.line(format!("scf.condition({goes_on}) {}, {tested} : {types}", passed.name));
        });
        self.line("} do {");
        self.line(format!("^bb0({}: {}, {counter}: index):", after.name, after.ty()));
        self.nested(|this| {
            enter(this, &after, &counter);
            this.body(3);
            let (passed, next) = (this.buffer(space), this.affine("s0 + 1", &[&counter]));
            this.line(format!("scf.yield {}, {next} : {types}", passed.name));
        });
        self.line("}");
        self.scope.buffers.push(result);
    }

    fn branch(&mut self) {
        let (like, condition) = (self.carried(), self.condition());
        let results = self.renamed(&like);
        let gives = if like.is_empty() { String::new() } else { format!(" -> ({})", types(&like)) };
        self.line(format!("{}scf.if {condition}{gives} {{", assigned(&results)));
        let arm = |this: &mut Writer| {
            if this.rng.bool() {
                this.body(3)
            } else {
                this.work()
            }
            this.yield_like(&like);
        };
        self.nested(arm);
        if !like.is_empty() || self.one_in(3) {
            self.line("} else {");
            self.nested(arm);
        }
        let is_unlikely = self.one_in(5);
        self.line(if is_unlikely { "} {hivm.unlikely_condition}" } else { "}" });
        self.scope.buffers.extend(results);
    }

    fn select(&mut self) {
        let space = self.any_space();
        let (first, second, condition) = (self.buffer(space), self.buffer(space), self.condition());
        let name = self.value(format!("arith.select {condition}, {}, {} : {}", first.name, second.name, first.ty()));
        self.scope.buffers.push(Buffer { name, space });
    }

    /// A loop made of `cf` branches.
    fn branching_blocks(&mut self) {
        self.statements(2);
        let (zero, counter) = (self.index(0), self.name());
        self.line(format!("cf.br ^test({zero} : index)"));
        self.line(format!("^test({counter}: index):"));
        let goes_on = self.value(format!("arith.cmpi slt, {counter}, %n : index"));
        self.line(format!("cf.cond_br {goes_on}, ^body, ^done"));
        self.line("^body:");
        self.nested(|this| {
            this.scope.counters.push(counter.clone());
            this.body(4);
            let next = this.affine("s0 + 1", &[&counter]);
            this.line(format!("cf.br ^test({next} : index)"));
        });
        self.line("^done:");
    }
}

fn names(buffers: &[Buffer]) -> String {
    buffers.iter().map(|buffer| buffer.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn types(buffers: &[Buffer]) -> String {
    buffers.iter().map(Buffer::ty).collect::<Vec<_>>().join(", ")
}

fn assigned(results: &[Buffer]) -> String {
    if results.is_empty() { String::new() } else { format!("{} = ", names(results)) }
}

fn bindings(args: &[Buffer], inits: &[Buffer]) -> String {
    args.iter().zip(inits).map(|(arg, init)| format!("{} = {}", arg.name, init.name)).collect::<Vec<_>>().join(", ")
}
