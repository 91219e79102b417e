//! Reads MLIR and prints it again: `reprint custom|generic|nothing [FILE]`, from standard input if there is no file.
//!
//! The round-trip and speed measurements in `bench/` run this.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use pipeloom_base::Source;

fn main() -> io::Result<ExitCode> {
    let mut args = std::env::args().skip(1);
    let (form, mut bytes) = (args.next().unwrap_or_default(), Vec::new());
    match args.next() {
        Some(path) => bytes = std::fs::read(path)?,
        None => drop(io::stdin().read_to_end(&mut bytes)?),
    }
    let source = Source::from_bytes("-", bytes);
    let text = match pipeloom_ir::parse(source.text()) {
        Ok(_) if form == "nothing" => String::new(),
        Ok(module) if form == "generic" => pipeloom_ir::print_generic(&module),
        Ok(module) => pipeloom_ir::print(&module),
        Err(error) => {
            for diagnostic in &error.diagnostics {
                let line = diagnostic.labels.first().map_or(0, |label| source.line(label.span));
                eprintln!("line {line}: {}", diagnostic.message);
            }
            return Ok(ExitCode::from(2));
        }
    };
    io::stdout().write_all(text.as_bytes()).map(|()| ExitCode::SUCCESS)
}
