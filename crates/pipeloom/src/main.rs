//! The `pipeloom` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    pipeloom::cli::main(std::env::args_os()).into()
}
