//! What a case can ask of a command's output and files.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fs;

use pipeloom::{DType, Tensor};
use pipeloom_tensor::{Number, element_bytes};
use serde_json::Value;

use crate::directives::Case;
use crate::process::Done;
use crate::{Verdict, ensure};

const MARK: &str = "//~";

pub struct Expectations<'a> {
    case: &'a Case<'a>,
    done: &'a Done,
    /// With `%t` in place of the scratch folder.
    output: String,
    /// Where the last `CHECK` ended.
    checked: usize,
}

impl<'a> Expectations<'a> {
    pub fn new(case: &'a Case, done: &'a Done) -> Self {
        // Messages quote the source, and a mark in it must not satisfy a check.
        let unmarked = |line: &str| line.split(MARK).next().unwrap_or(line).trim_end().to_owned() + "\n";
        let output = done.output().replace(case.scratch, "%t").lines().map(unmarked).collect();
        Expectations { case, done, output, checked: 0 }
    }

    pub fn meet(&mut self, name: &str, text: &str) -> Verdict {
        match name {
            "CHECK" => {
                let end = find(&self.output[self.checked..], text);
                self.checked += end.ok_or(format!("`{text}` is not in the rest of the output"))?;
            }
            "CHECK-NOT" => ensure!(find(&self.output, text).is_none(), "`{text}` is in the output"),
            "JSON" => compare_json(&self.done.json()?, text)?,
            "VALUES" => self.values(text)?,
            "SAME" => {
                let (first, second) = text.split_once(' ').ok_or("it takes two files")?;
                ensure!(fs::read(self.path(first))? == fs::read(self.path(second))?, "the files differ");
            }
            "SNAPSHOT" if std::env::var_os("BLESS").is_some() => fs::write(self.path(text), &self.output)?,
            "SNAPSHOT" => {
                let saved = fs::read_to_string(self.path(text)).unwrap_or_default();
                ensure!(saved == self.output, "the output is not that in {text}; if it is right, run with BLESS=1");
            }
            _ => return Err("there is no such directive".into()),
        }
        Ok(())
    }

    /// Every line that is pointed at has a mark that fits, and every mark is pointed at.
    pub fn marks(&self, json: &Value) -> Verdict {
        let reported = json["findings"].as_array().or(json["error"]["diagnostics"].as_array()).ok_or("no findings")?;
        let marks = self
            .case
            .text
            .lines()
            .zip(1u64..)
            .flat_map(|(text, line)| text.split(MARK).skip(1).map(move |mark| (line, mark.trim())));
        let marks: BTreeSet<(u64, &str)> = marks.collect();
        let mut unmet = marks.clone();
        for each in reported {
            let message = each["message"].as_str().unwrap_or_default();
            let fits = |mark: &str| each["kind"].as_str().map_or(message.contains(mark), |kind| kind == mark);
            for line in each["lines"].as_array().into_iter().flatten().filter_map(Value::as_u64) {
                let fitting: Vec<_> = marks.iter().filter(|(at, mark)| *at == line && fits(mark)).collect();
                ensure!(!fitting.is_empty() || each["severity"] == "warning", "line {line} has no mark for: {message}");
                unmet.retain(|mark| !fitting.contains(&mark));
            }
        }
        ensure!(unmet.is_empty(), "nothing points at {unmet:?}");
        Ok(())
    }

    fn values(&self, text: &str) -> Verdict {
        let mut words = text.split_whitespace();
        let file = words.next().ok_or("it takes a file")?;
        let (file, start) = file.strip_suffix("..]").and_then(|rest| rest.rsplit_once('[')).unwrap_or((file, "0"));
        let tensor = Tensor::read(self.path(file))?;
        let elements = tensor.bytes().chunks(element_bytes(tensor.dtype())).skip(start.parse()?);
        let wanted: Vec<&str> = words.collect();
        let got: Vec<Number> =
            elements.take(wanted.len()).map(|bytes| Number::from_bytes(tensor.dtype(), bytes)).collect();
        let is = |(got, want): (&Number, &&str)| match *got {
            Number::Int(got) => want.parse() == Ok(got),
            Number::Float(got) if got.is_nan() => **want == *"NaN",
            Number::Float(got) if tensor.dtype() == DType::F64 => want.parse() == Ok(got),
            Number::Float(got) => want.parse() == Ok(got as f32),
        };
        let shown: Vec<String> = got.iter().map(Number::to_string).collect();
        ensure!(got.len() == wanted.len() && got.iter().zip(&wanted).all(is), "the values are {}", shown.join(" "));
        Ok(())
    }

    fn path(&self, word: &str) -> std::path::PathBuf {
        self.case.folder.join(self.case.expand(word.trim()))
    }
}

/// Where the first match ends. `{{...}}` stands for anything within a line.
fn find(output: &str, pattern: &str) -> Option<usize> {
    let mut start = 0;
    output.split_inclusive('\n').find_map(|line| {
        let after = |at: usize, piece: &str| Some(at + line[at..].find(piece)? + piece.len());
        let end =
            pattern.split("{{...}}").try_fold(0, after).filter(|_| !quotes_directive(line)).map(|end| start + end);
        start += line.len();
        end
    })
}

/// An excerpt of the source may hold the very directive that is being checked.
fn quotes_directive(line: &str) -> bool {
    ["CHECK:", "CHECK-NOT:"].iter().any(|directive| line.contains(directive))
}

fn compare_json(json: &Value, text: &str) -> Verdict {
    let mut parts = text.splitn(3, ' ');
    let (Some(left), Some(operator), Some(right)) = (parts.next(), parts.next(), parts.next()) else {
        return Err("it takes a pointer, an operator and a value".into());
    };
    let operand = |text: &str| -> Verdict<Value> {
        if !text.starts_with('/') {
            return Ok(serde_json::from_str(text)?);
        }
        Ok(json.pointer(text).ok_or(format!("the object has no {text}"))?.clone())
    };
    let (left, right) = (operand(left)?, operand(right.trim())?);
    let order = left.as_f64().zip(right.as_f64()).and_then(|(left, right)| left.partial_cmp(&right));
    let holds = match operator {
        "==" => order.map_or(left == right, Ordering::is_eq),
        "!=" => order.map_or(left != right, Ordering::is_ne),
        "<" => order.is_some_and(Ordering::is_lt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">" => order.is_some_and(Ordering::is_gt),
        ">=" => order.is_some_and(Ordering::is_ge),
        _ => return Err(format!("`{operator}` is no operator").into()),
    };
    ensure!(holds, "{left} {operator} {right} is false");
    Ok(())
}
