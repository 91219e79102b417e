//! Text as people save it.

use std::borrow::Cow;

use encoding_rs::{Encoding, GB18030, UTF_16BE, UTF_16LE, WINDOWS_1252};

const BOM: &[u8] = "\u{feff}".as_bytes();
const ESCAPE: u8 = 0x1b;

/// Turns a file's bytes into UTF-8 text with `\n` line breaks and the same line numbers.
///
/// It reads UTF-8, UTF-16 and, line by line, GBK or Windows-1252. Byte-order marks and terminal escape sequences are
/// dropped. Only UTF-16 needs a second buffer.
pub fn decode(mut bytes: Vec<u8>) -> String {
    if let Some(encoding) = utf16(&bytes) {
        bytes = encoding.decode_without_bom_handling(&bytes).0.into_owned().into_bytes();
    } else if std::str::from_utf8(&bytes).is_err() {
        if bytes.starts_with(BOM) {
            bytes.drain(..BOM.len());
        }
        recode_legacy_lines(&mut bytes);
    }
    drop_decoration(&mut bytes);
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// Recognises UTF-16 by its mark, or by the zero halves of ASCII characters.
fn utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(512)];
    let zeros = |parity| head.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count();
    let mostly = |parity: usize| zeros(parity) > head.len() / 8 && zeros(parity) > 8 * zeros(1 - parity);
    match head {
        [0xff, 0xfe, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] => Some(UTF_16BE),
        _ if mostly(1) => Some(UTF_16LE),
        _ if mostly(0) => Some(UTF_16BE),
        _ => None,
    }
}

/// Logs mix encodings, as each tool writes its own, so every line is judged alone.
fn recode_legacy_lines(bytes: &mut Vec<u8>) {
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    let growth: usize = lines.filter_map(|line| Some(recode(line)?.len().saturating_sub(line.len()))).sum();
    let length = bytes.len();
    bytes.reserve_exact(growth);
    bytes.resize(length + growth, 0);
    bytes.copy_within(..length, growth);
    let (mut read, mut write) = (growth, 0);
    while read < bytes.len() {
        let end = memchr::memchr(b'\n', &bytes[read..]).map_or(bytes.len(), |at| read + at + 1);
        if let Some(text) = recode(&bytes[read..end]) {
            bytes[write..write + text.len()].copy_from_slice(text.as_bytes());
            write += text.len();
        } else {
            bytes.copy_within(read..end, write);
            write += end - read;
        }
        read = end;
    }
    bytes.truncate(write);
}

/// The text of a line that is not UTF-8.
fn recode(line: &[u8]) -> Option<String> {
    std::str::from_utf8(line).err()?;
    // A lone high byte is an accent or a no-break space, which GBK would fuse with the letter after it.
    let paired = line.windows(2).any(|pair| pair[0] > 0xa0 && pair[1] >= 0x80);
    let chinese = if paired { GB18030.decode_without_bom_handling_and_without_replacement(line) } else { None };
    Some(chinese.unwrap_or_else(|| WINDOWS_1252.decode_without_bom_handling(line).0).into_owned())
}

/// Removes carriage returns, byte-order marks, escape sequences and a DOS end-of-file mark, in place.
fn drop_decoration(bytes: &mut Vec<u8>) {
    bytes.pop_if(|last| *last == 0x1a);
    // Among line feeds a lone carriage return redraws a progress bar, and editors count no line for it.
    let first_feed = memchr::memchr(b'\n', bytes);
    let lone_return = if first_feed.is_some_and(|at| at + 1 < bytes.len()) { b' ' } else { b'\n' };
    let (mut read, mut write) = (0, 0);
    loop {
        let end = memchr::memchr3(b'\r', ESCAPE, BOM[0], &bytes[read..]).map_or(bytes.len(), |at| read + at);
        if read != write {
            bytes.copy_within(read..end, write);
        }
        write += end - read;
        let (skipped, kept) = match &bytes[end..] {
            [] => break,
            [b'\r', b'\n', ..] | [b'\r', b'\r', b'\n', ..] => (1, None),
            [b'\r', ..] => (1, Some(lone_return)),
            [ESCAPE, rest @ ..] => (1 + escape_length(rest), None),
            rest if rest.starts_with(BOM) => (BOM.len(), None),
            [other, ..] => (1, Some(*other)),
        };
        if let Some(byte) = kept {
            bytes[write] = byte;
            write += 1;
        }
        read = end + skipped;
    }
    bytes.truncate(write);
}

/// The length of the ECMA-48 sequence that follows an escape byte. It never takes in a line break.
fn escape_length(rest: &[u8]) -> usize {
    let run = |from: usize, within: fn(&u8) -> bool| from + rest[from..].iter().take_while(|byte| within(byte)).count();
    let ended = |at: usize, by: fn(&u8) -> bool| at + usize::from(rest.get(at).is_some_and(by));
    match rest.first() {
        Some(b'[') => ended(run(1, |byte| matches!(byte, 0x20..=0x3f)), u8::is_ascii_graphic),
        Some(b']') => ended(run(1, |byte| *byte >= 0x20), |byte| *byte == 0x07),
        _ => ended(run(0, |byte| matches!(byte, 0x21..=0x2f)), u8::is_ascii_graphic),
    }
}

/// The ASCII character that an input method or a word processor has replaced with `typed`.
pub fn plain_char(typed: char) -> Option<char> {
    Some(match typed {
        '\u{ff01}'..='\u{ff5e}' => char::from((typed as u32 - 0xfee0) as u8),
        '\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{205f}' | '\u{2060}' | '\u{3000}' => ' ',
        '\u{2010}'..='\u{2014}' | '\u{2212}' => '-',
        '【' | '〔' => '[',
        '】' | '〕' => ']',
        '、' => ',',
        '。' => '.',
        '×' => '*',
        '“' | '”' => '"',
        '‘' | '’' => '\'',
        _ => return None,
    })
}

/// Replaces full-width characters, typographic marks and no-break spaces by ASCII. Byte offsets change.
pub fn plain_punctuation(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.chars().map(|typed| plain_char(typed).unwrap_or(typed)).collect() }
}

/// Makes a user's text safe for a terminal: control characters other than line breaks and tabs become visible.
pub fn printable(text: &str) -> Cow<'_, str> {
    let picture = |typed: char| match typed {
        '\n' | '\t' => None,
        '\0'..='\x1f' => char::from_u32(0x2400 + typed as u32),
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some(char::REPLACEMENT_CHARACTER),
        _ => None,
    };
    if text.chars().all(|typed| picture(typed).is_none()) {
        return text.into();
    }
    text.chars().map(|typed| picture(typed).unwrap_or(typed)).collect()
}

/// A count with its noun, as in `1 block` and `2 blocks`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Why a file could not be read or written, as the end of a sentence.
pub fn io_reason(error: &std::io::Error) -> String {
    let reason = error.to_string();
    let mut reason = reason.split(" (os error").next().unwrap_or_default().to_owned();
    reason.get_mut(..1).map(str::make_ascii_lowercase);
    reason
}

/// The known word that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let allowed = if word.len() < 6 { 1 } else { 2 };
    known
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed)
        .map(|candidate| (strsim::damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(bytes: &[u8]) -> String {
        decode(bytes.to_vec())
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "LOAD R1, [x] ; 加载，数据\n\nSTORE R1, [y]";
        let windows = text.replace('\n', "\r\n");
        for marked in [windows.clone(), format!("\u{feff}{windows}")] {
            assert_eq!(decoded(marked.as_bytes()), text);
            assert_eq!(decode(marked.encode_utf16().flat_map(u16::to_le_bytes).collect()), text);
            assert_eq!(decode(marked.encode_utf16().flat_map(u16::to_be_bytes).collect()), text);
        }
        assert_eq!(decoded(&GB18030.encode(&windows).0), text);
        assert_eq!(decoded(text.replace('\n', "\r").as_bytes()), text);
    }

    #[test]
    fn lines_of_one_log_may_differ_in_encoding() {
        let log = [&*GB18030.encode("// 警告\n").0, "// 警告\n".as_bytes(), b"MM\xa0R1 ; caf\xe9"].concat();
        assert_eq!(decode(log), "// 警告\n// 警告\nMM\u{a0}R1 ; café");
    }

    #[test]
    fn escape_sequences_go_and_lines_stay() {
        assert_eq!(decoded(b"\x1b[1;35mwarning:\x1b(B\x1b[m x\x1b[K\n"), "warning: x\n");
        assert_eq!(decoded(b"\x1b]8;;file:a\x1b\\a\x1b]8;;\x07\n"), "a\n");
        assert_eq!(decoded(b"a\x1b[1\nb\x1b]0;title\nc\x1b"), "a\nb\nc");
        assert_eq!(decoded(b"10%\r99%\r\r\nend\x1a"), "10% 99%\nend");
    }

    #[test]
    fn a_large_log_keeps_its_buffer() {
        let bytes = b"line\r\n".repeat(1000);
        let address = bytes.as_ptr();
        let text = decode(bytes);
        assert_eq!((text.as_ptr(), text.len()), (address, 5000));
    }

    #[test]
    fn typed_punctuation_becomes_ascii() {
        assert_eq!(plain_punctuation("LOAD\u{a0}R1，【x＋1］；注"), "LOAD R1,[x+1];注");
    }

    #[test]
    fn control_characters_become_visible() {
        assert_eq!(printable("a\x1b[2J\u{9b}\n"), "a␛[2J\u{fffd}\n");
    }

    #[test]
    fn counts_read_well() {
        assert_eq!([counted(1, "block"), counted(1_002_003, "block")], ["1 block", "1,002,003 blocks"]);
    }
}
