//! The `pipeloom` command: a thin layer over the library. It is not part of the library's API.

mod args;
mod commands;
mod mini;
mod output;
mod watch;

use std::ffi::OsString;

use clap::Parser;

use crate::{Control, Error, ErrorKind};

const FINE: u8 = 0;
const FAULTY: u8 = 1;
const BAD_INPUT: u8 = 2;
const UNSUPPORTED: u8 = 3;
/// What shells report for Ctrl-C.
const INTERRUPTED: u8 = 130;

/// Runs a command line, whose first word is the program's name, and gives the exit code.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match args::Cli::try_parse_from(args) {
        Ok(cli) => cli.command,
        Err(usage) => {
            usage.print().ok();
            return if usage.use_stderr() { BAD_INPUT } else { FINE };
        }
    };
    let (json, control) = (command.wants_json(), Control::default());
    let signals = watch::Signals::catch();
    let outcome = signals.supervise(control.clone(), move || command.execute(control));
    match outcome.and_then(|outcome| outcome.deliver(json, &signals)) {
        Ok(true) => FINE,
        Ok(false) => FAULTY,
        Err(error) => {
            output::fail(&error, json);
            exit_code(&error)
        }
    }
}

fn exit_code(error: &Error) -> u8 {
    match error.kind() {
        ErrorKind::BadInput => BAD_INPUT,
        ErrorKind::Unsupported => UNSUPPORTED,
        ErrorKind::Interrupted => INTERRUPTED,
    }
}
