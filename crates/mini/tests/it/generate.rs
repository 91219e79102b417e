//! Random programs and machines.

use fastrand::Rng;
use pipeloom_machine::Mini;

pub fn default_machine() -> Mini {
    pipeloom_machine::builtin("mini").unwrap().into_mini().unwrap()
}

pub fn machine(random: &mut Rng) -> Mini {
    let mut machine = default_machine();
    machine.levels = vec![("far".into(), random.u32(1..30))];
    if random.usize(..4) == 0 {
        return machine;
    }
    for unit in &mut machine.units {
        (unit.count, unit.pipelined) = (random.u32(1..=3), random.usize(..3) == 0);
    }
    let latency = &mut machine.latency;
    for cycles in [&mut latency.mm, &mut latency.vadd, &mut latency.vmul, &mut latency.load, &mut latency.store] {
        *cycles = random.u32(1..=7);
    }
    latency.sync = random.u32(0..=5);
    machine.issue_width = random.choice([None, None, Some(1), Some(2)]).unwrap();
    machine.registers = random.choice([3, 5, 8, 15, 15, 15]).unwrap();
    (machine.banks, machine.conflict_penalty) = random.choice([(1, 0), (1, 0), (2, 1), (3, 3)]).unwrap();
    machine
}

pub struct Shape {
    pub lines: usize,
    pub depth: usize,
    pub max_trips: u64,
    /// How many registers or named values there are to choose from.
    pub names: u32,
    pub is_named: bool,
}

impl Shape {
    pub fn random(random: &mut Rng) -> Shape {
        let is_named = random.usize(..4) == 0;
        let (depth, names) =
            (random.choice([0, 1, 1, 2, 2, 3]).unwrap(), random.u32(2..if is_named { 30 } else { 16 }));
        Shape {
            lines: random.usize(1..[60, 14, 9, 6][depth]),
            depth,
            max_trips: [0, 60, 20, 7][depth],
            names,
            is_named,
        }
    }
}

pub fn program(random: &mut Rng, shape: &Shape) -> String {
    let text = if random.usize(..3) == 0 { ".place b, far\n" } else { "" }.to_owned();
    let is_tidy = random.bool();
    let mut writer = Writer { random, shape, text, written: Vec::new(), trips: Vec::new(), is_tidy };
    writer.body();
    // Whatever is left in registers must be right too.
    for (tile, name) in writer.written.clone().into_iter().enumerate() {
        if writer.random.usize(..4) == 0 {
            writer.text += &format!("STORE {name}, [last+{tile}]\n");
        }
    }
    writer.text
}

/// Loops that keep different units busy, so that fusing them pays, and that now and then share a register or a tile.
pub fn neighbours(random: &mut Rng) -> String {
    let is_nested = random.usize(..3) == 0;
    let row = if is_nested { "+70*r" } else { "" };
    let mut text = if is_nested { ".loop r, 3\n" } else { "" }.to_owned();
    for (position, op) in ["MM", "VMUL", "VADD"].into_iter().enumerate().take(random.usize(2..=3)) {
        let [load, store, single] = [0, 1, 2].map(|role| {
            let tensor = if random.usize(..3) == 0 { "shared".into() } else { format!("t{position}{role}") };
            format!("{tensor}+{}{row}", random.usize(..40))
        });
        let [a, b, c, d] = [(); 4].map(|()| random.usize(1..=9));
        text += &format!(".loop i, {}\nLOAD R{a}, [{load}+i]\n", random.usize(20..70));
        text += &format!("{op} R{b}, R{a}, R{c}\n{op} R{b}, R{b}, R{a}\nSTORE R{b}, [{store}+i]\n.endloop\n");
        for _ in 0..random.usize(..3) {
            let reg = random.choice([a, b, c, d]).unwrap();
            let lines = [
                format!("STORE R{reg}, [{single}]"),
                format!("LOAD R{reg}, [{single}]"),
                format!("VADD R{d}, R{reg}, R{c}"),
            ];
            text += &(random.choice(lines).unwrap() + "\n");
        }
    }
    text + if is_nested { ".endloop\n" } else { "" }
}

/// Three loops whose iterations are mostly independent, and the trip count of the outermost, which is small.
pub fn nest(random: &mut Rng) -> (String, usize) {
    let (outer, middle, inner) = (random.usize(2..=3), random.usize(2..=5), random.usize(9..=20));
    let head = random.choice(["", "LOAD R5, [w+m]\n", "LOAD R5, [c+100*m]\n", "STORE R5, [w+m]\n"]).unwrap();
    let tile = random.choice(["100*m+20*n+k", "100*m+20*n", "20*n+k", "100*m+k", "m+n", "20*n"]).unwrap();
    let body = format!("LOAD R1, [c+{tile}]\nLOAD R2, [a+m+n+k]\nMM R2, R2, R5\nVADD R1, R1, R2\nSTORE R1, [c+{tile}]");
    let loops =
        format!(".loop m, {outer}\n{head}.loop n, {middle}\n.loop k, {inner}\n{body}\n{}", ".endloop\n".repeat(3));
    (format!("LOAD R5, [v]\n{loops}STORE R2, [last]\n"), outer)
}

struct Writer<'a> {
    random: &'a mut Rng,
    shape: &'a Shape,
    text: String,
    written: Vec<String>,
    trips: Vec<u64>,
    /// Whether it writes as people do: operands are recent results, and outputs go to a tensor of their own.
    is_tidy: bool,
}

impl Writer<'_> {
    fn body(&mut self) {
        let loops = if self.trips.len() < self.shape.depth { self.random.choice([1, 1, 1, 2, 3]).unwrap() } else { 0 };
        self.block(if loops == 0 { self.shape.lines } else { self.shape.lines / 3 });
        let mut trips = self.random.u64(1..=self.shape.max_trips.max(1));
        for _ in 0..loops {
            trips = if self.random.bool() { trips } else { self.random.u64(1..=self.shape.max_trips) };
            self.text += &format!(".loop i{}, {trips}\n", self.trips.len());
            self.trips.push(trips);
            self.body();
            self.trips.pop();
            self.text += ".endloop\n";
            self.block(self.shape.lines / 3);
        }
    }

    fn block(&mut self, lines: usize) {
        for _ in 0..lines {
            let line = match self.random.usize(..10) {
                0..=3 => format!("LOAD {1}, {0}", self.address(false), self.result()),
                4..=5 => format!("STORE {}, {}", self.operand(), self.address(true)),
                _ => {
                    let op = self.random.choice(["MM", "VADD", "VMUL"]).unwrap();
                    format!("{op} {2}, {0}, {1}", self.operand(), self.operand(), self.result())
                }
            };
            self.text += &(line + "\n");
        }
    }

    fn any_name(&mut self) -> String {
        let number = self.random.u32(1..=self.shape.names);
        self.name(number)
    }

    fn name(&self, number: u32) -> String {
        if self.shape.is_named && number > 2 { format!("%v{number}") } else { format!("R{number}") }
    }

    fn result(&mut self) -> String {
        let name = match self.random.usize(..40) {
            0 => "R0".into(),
            1..=5 if self.is_tidy && !self.written.is_empty() => self.operand(),
            _ if self.is_tidy => self.name(self.written.len() as u32 % self.shape.names + 1),
            _ => self.any_name(),
        };
        self.written.push(name.clone());
        name
    }

    fn operand(&mut self) -> String {
        let name = self.any_name();
        if !self.is_tidy && (name.starts_with('R') || self.written.contains(&name)) {
            return name;
        }
        let recent = self.written.len().saturating_sub(self.random.usize(2..8));
        self.random.choice(&self.written[recent..]).cloned().unwrap_or("R0".into())
    }

    fn address(&mut self, is_store: bool) -> String {
        let own = format!("out{}", self.text.len());
        let tensor =
            self.random.choice(if self.is_tidy && is_store { ["c", &own, &own] } else { ["a", "b", "c"] }).unwrap();
        let (mut index, mut offset, mut row) = (String::new(), self.random.i64(0..4), 1);
        let is_regular = self.is_tidy || self.random.usize(..3) > 0;
        for (depth, &trips) in self.trips.iter().enumerate().rev() {
            let stride = match self.random.usize(..8) {
                0 if !is_store || !self.is_tidy => 0,
                _ if is_regular => row,
                _ => self.random.i64(-2..=3),
            };
            index += &format!("{stride:+}*i{depth}");
            offset -= stride.min(0) * trips as i64;
            row *= trips as i64 + i64::from(self.is_tidy) * 4;
        }
        format!("[{tensor}+{offset}{index}]")
    }
}
