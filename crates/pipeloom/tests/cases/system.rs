//! What only an operating system can do to the command: signals, closed pipes, links and full disks.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use libtest_mimic::Trial;

use crate::process::{self, Done};
use crate::{Verdict, ensure, entries};

const KERNEL: &str = "examples/flash_attention/kernel.mlir";

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test("system/a_closed_pipe_is_quiet", a_closed_pipe_is_quiet),
        Trial::test("system/ctrl_c_stops_a_run", ctrl_c_stops_a_run),
        Trial::test("system/a_failed_write_leaves_the_old_file", a_failed_write_leaves_the_old_file),
        Trial::test("system/a_link_and_its_file_keep_their_nature", a_link_and_its_file_keep_their_nature),
    ]
}

fn pipeloom(args: &[&str]) -> Command {
    let mut command = process::pipeloom();
    command.current_dir(process::root()).args(args);
    command
}

fn a_closed_pipe_is_quiet() -> Verdict {
    for (args, code) in [(&["lower", KERNEL][..], 0), (&["check", "examples/race/kernel.mlir"], 1), (&["--help"], 0)] {
        let (reader, writer) = std::io::pipe()?;
        drop(reader);
        let done = pipeloom(args).stdout(writer).stderr(Stdio::piped()).output()?;
        ensure!(done.status.code() == Some(code) && done.stderr.is_empty(), "{args:?}: {done:?}");
    }
    Ok(())
}

fn ctrl_c_stops_a_run() -> Verdict {
    let mut endless = pipeloom(&["run", "tests/cases/cli/endless.mlir", "--max-steps", "10000000000"]);
    let child = endless.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    std::thread::sleep(Duration::from_millis(300));
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status()?;
    let done = child.wait_with_output()?;
    // On a busy machine the signal may come before its handler.
    let stopped = done.status.code() == Some(130) || done.status.signal() == Some(2);
    ensure!(stopped && done.stdout.is_empty(), "{done:?}");
    Ok(())
}

fn a_failed_write_leaves_the_old_file() -> Verdict {
    let folder = tempfile::tempdir()?;
    let out = folder.path().join("out.mlir");
    fs::write(&out, "old")?;
    // A limit on the size of files stands in for a full disk.
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$0\" \"$@\""]).arg(process::pipeloom().get_program());
    let done = Done::of(limited.current_dir(process::root()).args(["lower", KERNEL, "-o"]).arg(&out))?.exits(2)?;
    ensure!(done.stderr.contains("cannot write"), "{}", done.stderr);
    ensure!(fs::read(&out)? == b"old" && entries(folder.path()) == [out], "{:?}", entries(folder.path()));
    Ok(())
}

fn a_link_and_its_file_keep_their_nature() -> Verdict {
    let folder = tempfile::tempdir()?;
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    fs::write(&file, "old")?;
    fs::set_permissions(&file, Permissions::from_mode(0o640))?;
    symlink(&file, &link)?;
    Done::of(pipeloom(&["lower", KERNEL, "-o"]).arg(&link))?.exits(0)?;
    ensure!(link.is_symlink() && fs::read_to_string(&file)?.contains("func.func"), "the link was replaced");
    ensure!(file.metadata()?.permissions().mode() & 0o777 == 0o640, "the permissions changed");
    Done::of(pipeloom(&["lower"]).arg(&file).arg("-o").arg(&link))?.exits(2).map(drop)
}
