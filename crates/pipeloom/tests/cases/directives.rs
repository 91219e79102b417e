//! Reads a case's directives and runs its commands.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use crate::expectations::Expectations;
use crate::process::{self, Done};
use crate::{Verdict, ensure};

const NAMES: [&str; 10] = ["RUN", "WRITE", "EXIT", "CHECK", "CHECK-NOT", "JSON", "VALUES", "SAME", "SNAPSHOT", "MARKS"];

struct Directive<'a> {
    line: usize,
    name: &'a str,
    text: &'a str,
}

fn directives(text: &str) -> impl Iterator<Item = Directive<'_>> {
    text.lines().zip(1..).filter_map(|(text, line)| {
        let comment = ["//", ";", "#"].iter().find_map(|start| text.trim_start().strip_prefix(start))?.trim();
        let (name, text) = comment.split_once(':').unwrap_or((comment, ""));
        // A misspelt directive must fail, and not pass as a comment.
        let is_directive = NAMES.contains(&name) || (name.starts_with("CHECK") && !name.contains(' '));
        is_directive.then_some(Directive { line, name, text: text.trim() })
    })
}

pub fn has_run(text: &str) -> bool {
    directives(text).any(|directive| directive.name == "RUN")
}

pub struct Case<'a> {
    pub folder: &'a Path,
    pub name: &'a str,
    pub text: &'a str,
    pub scratch: &'a str,
}

pub fn run(path: &Path, text: &str) -> Verdict {
    let scratch = tempfile::tempdir()?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let case = Case {
        folder: path.parent().ok_or("no folder")?,
        name: &name,
        text,
        scratch: &scratch.path().to_string_lossy(),
    };
    let all: Vec<Directive> = directives(text).collect();
    for step in all.chunk_by(|_, next| next.name != "RUN" && next.name != "WRITE") {
        case.step(&step[0], &step[1..]).map_err(|failure| {
            let Directive { line, name, text } = step[0];
            format!("{}:{line}: {name}: {text}\n{}", path.display(), failure.message().unwrap_or_default())
        })?;
    }
    Ok(())
}

impl Case<'_> {
    fn step(&self, first: &Directive, rest: &[Directive]) -> Verdict {
        if first.name == "WRITE" {
            ensure!(rest.is_empty(), "an expectation must follow a RUN");
            let (path, contents) = first.text.split_once(' ').unwrap_or((first.text, ""));
            let contents = contents.replace("%t", self.scratch).replace("\\n", "\n");
            return Ok(fs::write(self.folder.join(self.expand(path)), contents)?);
        }
        ensure!(first.name == "RUN", "an expectation must follow a RUN");
        let Some(mut command) = self.command(first.text)? else {
            eprintln!("{}:{}: skipped, as its program is not on PATH", self.name, first.line);
            return Ok(());
        };
        let code = rest.iter().find(|directive| directive.name == "EXIT").map_or(Ok(0), |exit| exit.text.parse())?;
        let done = Done::of(&mut command)?.exits(code)?;
        let mut expectations = Expectations::new(self, &done);
        for Directive { line, name, text } in rest {
            let met = match *name {
                "EXIT" => Ok(()),
                "MARKS" => self.as_json(first.text).and_then(|json| expectations.marks(&json)),
                _ => expectations.meet(name, text),
            };
            met.map_err(|why| {
                format!("line {line}: {name}: {}\n\n{}", why.message().unwrap_or_default(), done.excerpt())
            })?;
        }
        Ok(())
    }

    /// `None` for another program that is not installed.
    fn command(&self, line: &str) -> Verdict<Option<Command>> {
        let mut words = words(line).into_iter().map(|word| self.expand(&word));
        let program = words.next().ok_or("there is no command")?;
        let command = if program == "pipeloom" { Some(process::pipeloom()) } else { process::tool(&program) };
        let Some(mut command) = command else { return Ok(None) };
        while let Some(word) = words.next() {
            match word.split_once('=') {
                _ if word == "<" => command.stdin(File::open(self.folder.join(words.next().ok_or("no input")?))?),
                Some((name, value)) if name.starts_with('$') => command.env(&name[1..], value),
                _ => command.arg(word),
            };
        }
        command.current_dir(self.folder);
        Ok(Some(command))
    }

    fn as_json(&self, line: &str) -> Verdict<serde_json::Value> {
        let line = if line.contains("--json") { line.to_owned() } else { format!("{line} --json") };
        Done::of(&mut self.command(&line)?.ok_or("only pipeloom has marks")?)?.json()
    }

    pub fn expand(&self, word: &str) -> String {
        match word.find('%').map(|at| word.split_at(at)) {
            Some((before, "%s")) => format!("{before}{}", self.name),
            _ => word.replace("%t", self.scratch),
        }
    }
}

/// Splits at spaces, except between single quotes.
fn words(line: &str) -> Vec<String> {
    let mut quoted = false;
    let is_break = |typed: char| {
        quoted ^= typed == '\'';
        typed == ' ' && !quoted
    };
    line.split(is_break).filter(|word| !word.is_empty()).map(|word| word.replace('\'', "")).collect()
}
