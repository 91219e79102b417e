//! Keeps `docs/findings` true. Each page has a faulty kernel, what a command says of it, and a repair.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use crate::process::{self, Done};
use crate::{Verdict, ensure, entries};

pub fn trials() -> Vec<Trial> {
    let trial = |page: std::path::PathBuf| {
        let name = format!("docs/findings/{}", page.file_name().unwrap_or_default().display());
        Trial::test(name, move || page_is_true(&page))
    };
    entries(&process::root().join("docs/findings")).into_iter().map(trial).collect()
}

/// With `BLESS=1` it writes the command's output into the page.
fn page_is_true(path: &Path) -> Verdict {
    let page = fs::read_to_string(path)?;
    let (kernel, repair) = (block(&page, "mlir")?, block(&page, "diff")?);
    let (command, shown) = block(&page, "console")?.split_once('\n').ok_or("the console block has no command")?;

    let said = output(command, kernel)?;
    let kind = path.file_stem().unwrap_or_default().display();
    ensure!(said.contains(&format!("[{kind}]")), "the kernel has no {kind}:\n{said}");
    if std::env::var_os("BLESS").is_some() {
        fs::write(path, page.replace(&format!("{command}\n{shown}"), &format!("{command}\n{said}")))?;
    } else {
        ensure!(without_cycles(&said) == without_cycles(shown), "the command now says:\n{said}");
    }

    let side = |dropped: char| -> String {
        repair.lines().filter(|line| !line.starts_with(dropped)).flat_map(|line| [&line[1..], "\n"]).collect()
    };
    ensure!(kernel.matches(&side('+')).count() == 1, "the repair does not fit the kernel in exactly one place");
    let said = output(command, &kernel.replace(&side('+'), &side('-')))?;
    ensure!(said.contains("no findings"), "after the repair:\n{said}");
    Ok(())
}

/// The first fenced block in this language.
fn block<'a>(page: &'a str, language: &str) -> Verdict<&'a str> {
    let block = page.split_once(&format!("```{language}\n")).and_then(|(_, rest)| rest.split_once("```"));
    Ok(block.ok_or(format!("the page has no {language} block"))?.0)
}

fn output(command: &str, kernel: &str) -> Verdict<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kernel.mlir"), kernel)?;
    let words = command.strip_prefix("$ pipeloom ").ok_or("the command is not pipeloom's")?.split(' ');
    Ok(Done::of(process::pipeloom().args(words).current_dir(&folder))?.output())
}

/// Estimates move with the machine files, so a page's are only examples.
fn without_cycles(text: &str) -> Vec<String> {
    let is_kept = |line: &str, letter: char| !line.contains("cycles") || !matches!(letter, '0'..='9' | ',');
    text.lines().map(|line| line.chars().filter(|&letter| is_kept(line, letter)).collect()).collect()
}
