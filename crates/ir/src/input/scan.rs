//! Finding the IR in a compiler's output without parsing it, so that a long log costs little.

use std::ops::Range;

use memchr::memmem;

/// The line above a dump: `// -----// IR Dump After GraphSyncSolver (hivm-graph-sync-solver) //----- //`.
#[derive(Clone, Copy)]
pub(super) struct Banner<'a> {
    pub is_before: bool,
    /// Such as `GraphSyncSolver`.
    pub title: &'a str,
    /// Such as `hivm-graph-sync-solver`.
    pub pass: &'a str,
    pub failed: bool,
    /// The function that the pass ran on, where the dump shows its whole module.
    pub subject: Option<&'a str>,
}

impl<'a> Banner<'a> {
    fn of_line(line: &'a str) -> Option<Banner<'a>> {
        let (when, rest) =
            line.split_once("IR Dump ").filter(|_| line.contains("//--") || line.contains("***"))?.1.split_once(' ')?;
        let title = rest.split(' ').next()?;
        let pass = rest.split_once(" (").and_then(|parts| parts.1.split_once(')')).map(|parts| parts.0);
        Some(Banner {
            is_before: when == "Before",
            title,
            pass: pass.filter(|pass| !pass.starts_with('\'')).unwrap_or(title),
            failed: rest.contains(" Failed"),
            subject: rest.split_once("operation: @").and_then(|parts| parts.1.split(')').next()),
        })
    }
}

/// What stands between two banners or `// -----` lines.
pub(super) struct Dump<'a> {
    pub banner: Option<Banner<'a>>,
    /// The number of `// -----` lines above it.
    pub section: usize,
    /// Top-level ops and alias definitions.
    pub items: Vec<Range<usize>>,
    /// It has something that starts like a function and is none, or the file ends inside it.
    pub is_suspect: bool,
}

/// One appearance of a function that has a body.
pub(super) struct Function<'a> {
    pub name: &'a str,
    pub start: usize,
    /// Up to the next function, or the end of the module.
    pub text: &'a str,
    pub dump: usize,
    pub in_module: bool,
}

pub(super) struct Log<'a> {
    pub dumps: Vec<Dump<'a>>,
    pub functions: Vec<Function<'a>>,
    /// Lines that are neither IR, comments nor blank.
    pub other_lines: usize,
    /// Some of those look like the body of a function that has lost its first line.
    pub has_stray_ops: bool,
}

pub(super) fn scan(text: &str) -> Log<'_> {
    let first = Dump { banner: None, section: 0, items: Vec::new(), is_suspect: false };
    let mut log = Log { dumps: vec![first], functions: Vec::new(), other_lines: 0, has_stray_ops: false };
    let (mut at, mut previous) = (0, "");
    while at < text.len() {
        let mut end = line_end(text, at);
        let line = text[at..end].trim();
        let (banner, section) = (Banner::of_line(line), log.dumps[log.dumps.len() - 1].section);
        if banner.is_some() || line == "// -----" {
            log.dumps.push(Dump {
                banner,
                section: section + usize::from(banner.is_none()),
                items: Vec::new(),
                is_suspect: false,
            });
        } else if starts_item(line) && !is_underlined(text, end) {
            let is_closed;
            (end, is_closed) = item_end(text, at);
            // A diagnostic can quote a whole function.
            if !previous.ends_with("see current operation:") {
                log.add_item(text, at..end, is_misspelt(line) || (!is_closed && end == text.len()));
            }
        } else if !line.is_empty() && !line.starts_with("//") {
            log.other_lines += 1;
            log.has_stray_ops |= line == "return" && !log.functions.is_empty();
        }
        (previous, at) = (line, end + 1);
    }
    log
}

impl<'a> Log<'a> {
    fn add_item(&mut self, text: &'a str, range: Range<usize>, is_suspect: bool) {
        let (dump, item) = (self.dumps.len() - 1, &text[range.clone()]);
        let in_module = matches!(first_word(item.trim_start()), "module" | "builtin.module");
        let starts_op = |&at: &usize| {
            let before = item[..at].trim_end_matches(['"', ' ', '\t']);
            before.is_empty() || before.ends_with(['\n', '{', '}'])
        };
        let starts: Vec<usize> = memmem::find_iter(item.as_bytes(), b"func.func").filter(starts_op).collect();
        for (&start, end) in starts.iter().zip(starts.iter().skip(1).copied().chain([item.len()])) {
            let text = &item[start..end];
            if let Some(name) = function_name(text).filter(|_| has_body(text)) {
                self.functions.push(Function { name, start: range.start + start, text, dump, in_module });
            }
        }
        self.dumps[dump].items.push(range);
        let is_nameless = first_word(item.trim_start()) == "func.func"
            && function_name(item.trim_start_matches([' ', '"'])).is_none();
        self.dumps[dump].is_suspect |= is_suspect || is_nameless;
    }
}

fn line_end(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |length| at + length)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$.".contains(c)
}

fn first_word(line: &str) -> &str {
    line.trim_start_matches('"').split(|c| !is_name_char(c)).next().unwrap_or_default()
}

/// A line's first word, and what follows it.
fn split_word(line: &str) -> (&str, &str) {
    let word = first_word(line);
    (word, line.trim_start_matches('"')[word.len()..].trim_start())
}

const ITEMS: [&str; 6] = ["module", "builtin.module", "func.func", "tt.func", "llvm.func", "memref.global"];

fn starts_item(line: &str) -> bool {
    match split_word(line) {
        ("module", rest) => rest.starts_with(['{', '@']) || rest.starts_with("attributes"),
        ("", _) => {
            let is_alias = |name: &str| name.starts_with(['#', '!']) && name[1..].trim_end().chars().all(is_name_char);
            line.starts_with("{-#") || line.split_once('=').is_some_and(|parts| parts.0.len() > 1 && is_alias(parts.0))
        }
        (word, _) => ITEMS.contains(&word) || is_misspelt(line),
    }
}

/// A slip in the first word of a function or a module must not make it pass for log text.
fn is_misspelt(line: &str) -> bool {
    let (word, rest) = split_word(line);
    let is_header = (rest.starts_with('@') && rest.contains('(')) || rest.starts_with("attributes");
    is_header && rest.contains('{') && !ITEMS.contains(&word)
}

/// Whether the line that ends at `end` is quoted by a diagnostic, with a caret below it.
fn is_underlined(text: &str, end: usize) -> bool {
    text[end..].trim_start_matches(['\n', ' ']).split('\n').next() == Some("^")
}

/// The end of the line on which an item's brackets close, or of the last line before a banner, and whether they do close.
fn item_end(text: &str, mut at: usize) -> (usize, bool) {
    let mut depth = 0isize;
    loop {
        let end = line_end(text, at);
        depth += bracket_balance(&text.as_bytes()[at..end]);
        if end == text.len() {
            return (end, depth <= 0);
        }
        let next = text[end + 1..].trim_start_matches([' ', '\t']);
        let goes_on = || {
            ["->", "attributes"].iter().any(|word| next.starts_with(word))
                || (next.starts_with('{') && !next.starts_with("{-#"))
        };
        if (depth <= 0 && !goes_on())
            || (next.starts_with("//") && Banner::of_line(&next[..line_end(next, 0)]).is_some())
        {
            return (end, depth <= 0);
        }
        at = end + 1;
    }
}

fn bracket_balance(line: &[u8]) -> isize {
    let change = |byte: u8| isize::from(byte == b'{' || byte == b'(') - isize::from(byte == b'}' || byte == b')');
    let (mut balance, mut rest) = (0, line);
    loop {
        let stop = memchr::memchr2(b'"', b'/', rest).unwrap_or(rest.len());
        balance += rest[..stop].iter().map(|&byte| change(byte)).sum::<isize>();
        rest = match &rest[stop..] {
            [] | [b'/', b'/', ..] => return balance,
            [b'/', tail @ ..] => tail,
            quoted => &quoted[crate::parse::string_length(quoted).unwrap_or(quoted.len())..],
        };
    }
}

fn function_name(text: &str) -> Option<&str> {
    let mark = if text.starts_with("func.func\"") { "sym_name = " } else { "@" };
    let name = text.split_once(mark)?.1;
    match name.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => name.split(|c| !is_name_char(c)).next(),
    }
}

/// A declaration takes one line, or two in generic form.
fn has_body(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let (first, second) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
    if text.starts_with("func.func\"") {
        !second.starts_with("})")
    } else {
        first.ends_with('{') || text.contains("return")
    }
}
