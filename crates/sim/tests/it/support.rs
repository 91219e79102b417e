use std::sync::Arc;

use pipeloom_base::{BufferId, Result};
use pipeloom_compute::Contents;
use pipeloom_ir::Module;
use pipeloom_machine::Ascend;
use pipeloom_sim::{Arg, Context, Event, Fault, Instruction, Kernel, Launch, Observer, Options, Run, Sync};

/// A kernel whose arguments are `%out`, sixteen `i32`s in GM, and `%n`. `%c0` to `%c8` are indices, `GM` and `UB`
/// stand for the address spaces, and `put %value at %index` stores to `%out`.
pub fn module(body: &str, after: &str) -> Module {
    let constants: String = (0..=8).map(|n| format!("%c{n} = arith.constant {n} : index\n")).collect();
    let expand = |line: &str| match line.trim().strip_prefix("put ").and_then(|rest| rest.split_once(" at ")) {
        Some((value, at)) => format!("memref.store {value}, %out[{at}] : memref<16xi32, GM>\n"),
        None => format!("{line}\n"),
    };
    let body: String = body.lines().map(expand).collect();
    let text = format!(
        "func.func @kernel(%out: memref<16xi32, GM>, %n: index) attributes {{hacc.entry}} {{\n{constants}{body}return\n}}\n{after}"
    );
    let text = text.replace("GM>", "#hivm.address_space<gm>>").replace("UB>", "#hivm.address_space<ub>>");
    pipeloom_ir::parse(&text).unwrap()
}

pub fn machine() -> Ascend {
    Ascend::builtin("Ascend910B3").unwrap()
}

pub fn launch(n: i64) -> Launch {
    let out = Arg::Buffer { count: 16, contents: Contents::Bytes(Arc::new(vec![0; 64])) };
    Launch { blocks: 1, args: vec![out, Arg::Int(n)], ..Launch::default() }
}

pub struct Outcome {
    pub out: Vec<i32>,
    pub events: Vec<String>,
}

pub fn run_with(module: &Module, launch: &Launch, options: Options) -> Result<Outcome> {
    let kernel = Kernel::new(module, None, &machine())?;
    let run = Run::new(&kernel, launch, options)?;
    let events = run.execute(|_| Log(Vec::new()))?.into_iter().flat_map(|log| log.0).collect();
    let bytes = run.global().contents(BufferId(0))?;
    Ok(Outcome { out: bytes.chunks(4).map(|word| i32::from_le_bytes(word.try_into().unwrap())).collect(), events })
}

pub fn run(body: &str, n: i64) -> Outcome {
    run_with(&module(body, ""), &launch(n), Options { track_unwritten: true, ..Options::default() }).unwrap()
}

struct Log(Vec<String>);

fn name(instruction: Instruction<'_>) -> String {
    match instruction {
        Instruction::Work(work) => {
            let bytes = work.accesses.iter().filter_map(|access| access.view.extent());
            format!("{} {:?}", work.pipe, bytes.collect::<Vec<_>>())
        }
        Instruction::Sync(Sync::SetFlag(flag)) => format!("set {}>{}", flag.from, flag.to),
        Instruction::Sync(Sync::WaitFlag(flag)) => format!("wait {}>{}", flag.from, flag.to),
        other => format!("{other:?}"),
    }
}

impl Observer for Log {
    fn observe(&mut self, _: &Context<'_>, event: Event<'_>) {
        self.0.push(match event {
            Event::Start | Event::Finish => return,
            Event::Execute(instruction) => name(instruction),
            Event::Queued(instruction) => format!("queued {}", name(instruction)),
            Event::Hang(hang) => format!("hang {:?}", hang.blocked.iter().map(|stuck| stuck.pipe).collect::<Vec<_>>()),
            Event::Fault(Fault::OutOfBounds { size, .. }) => format!("outside {size}"),
            Event::Fault(Fault::Unwritten { sink, .. }) => format!("unwritten {sink:?}"),
            other => format!("{other:?}"),
        });
    }
}
