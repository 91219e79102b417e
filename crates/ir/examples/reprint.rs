//! Reads MLIR on standard input and prints it again: `reprint [--generic | --quiet]`.
//!
//! The round-trip and speed measurements in `bench/` run this.

use std::io::{self, Read};
use std::process::ExitCode;

use pipeloom_base::Source;

fn main() -> io::Result<ExitCode> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let source = Source::from_bytes("-", bytes);
    match (pipeloom_ir::parse(source.text()), std::env::args().nth(1).as_deref()) {
        (Ok(_), Some("--quiet")) => {}
        (Ok(module), Some("--generic")) => print!("{}", pipeloom_ir::print_generic(&module)),
        (Ok(module), _) => print!("{}", pipeloom_ir::print(&module)),
        (Err(error), _) => {
            for diagnostic in &error.diagnostics {
                let line = diagnostic.labels.first().map_or(0, |label| source.line(label.span));
                eprintln!("line {line}: {}", diagnostic.message);
            }
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}
