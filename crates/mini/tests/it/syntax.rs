use fastrand::Rng;
use pipeloom_mini::{decode, encode, is_binary, looks_like, parse, words};

use crate::generate::{self, Shape};
use crate::schedules::Replay;
use crate::seeds;

/// Uses everything that version 1 of the text and of the program file has.
const STORED_TEXT: &str = include_str!("../data/version1.npu");
const STORED_FILE: &[u8] = include_bytes!("../data/version1.bin");

fn random_text(seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let shape = Shape { names: 15, is_named: false, ..Shape::random(random) };
    generate::program(random, &shape)
}

#[test]
fn text_words_and_files_round_trip() {
    for seed in seeds(200) {
        let text = Replay(random_text(seed));
        let program = parse(&text.0).unwrap();
        let (file, printed) = (encode(&program), program.to_string());
        assert!(looks_like(&text.0) && is_binary(&file) && !is_binary(text.0.as_bytes()));
        assert_eq!(parse(&printed).unwrap().to_string(), printed);
        let decoded = parse(&decode(&file).unwrap()).unwrap();
        assert_eq!(decoded.to_string().replace("+0]", "]"), printed.replace("+0]", "]"));

        let listed: String = words(&program).iter().map(|word| format!("{word:#010x}\n")).collect();
        let bare: Vec<u8> = words(&program).iter().flat_map(|word| word.to_le_bytes()).collect();
        assert!(looks_like(&listed) && is_binary(&bare));
        assert_eq!(words(&parse(&listed).unwrap()), words(&program));
        assert_eq!(words(&parse(&decode(&bare).unwrap()).unwrap()), words(&program));
    }
}

#[test]
fn a_stored_program_stays_readable() {
    assert_eq!(decode(STORED_FILE).unwrap(), STORED_TEXT);
    assert_eq!(parse(STORED_TEXT).unwrap().to_string(), STORED_TEXT);
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    assert!((4..STORED_FILE.len()).all(|length| decode(&STORED_FILE[..length]).is_err()));
}

#[test]
fn damaged_input_gives_a_program_or_an_error_inside_the_text() {
    let pieces = [
        "，",
        "[",
        "]",
        "*",
        "-",
        "(",
        "%",
        ".",
        "\n",
        "99999999999",
        "\u{a0}",
        "é",
        ".core 1\n",
        ".wait 0\n",
        ".endloop\n",
        "\0",
    ];
    for seed in seeds(2000) {
        let random = &mut Rng::with_seed(seed);
        let mut file = STORED_FILE.to_vec();
        (0..random.usize(1..4))
            .for_each(|_| file[random.usize(4..STORED_FILE.len())] = random.choice([0, 1, 2, 5, 0x7f, 0xff]).unwrap());
        let mut text = STORED_TEXT.to_owned();
        for _ in 0..random.usize(1..4) {
            let at = text.floor_char_boundary(random.usize(..text.len()));
            text.replace_range(at..text.floor_char_boundary(at + random.usize(..3)), random.choice(pieces).unwrap());
        }
        for text in decode(&file).into_iter().chain([text]).map(Replay) {
            match parse(&text.0) {
                Ok(program) => assert_eq!(words(&parse(&program.to_string()).unwrap()), words(&program)),
                Err(error) => {
                    let mut labels = error.diagnostics.iter().flat_map(|diagnostic| &diagnostic.labels);
                    assert!(labels.all(|label| text.0.get(label.span.range()).is_some()));
                }
            }
        }
    }
}

#[test]
fn typed_punctuation_reads_as_ascii() {
    let typed = "．ｌｏｏｐ　i，４\n\tload\u{a0}ｒ１，【x＋2×i－0】；注释\n.ENDLOOP ／／ 完";
    assert!(looks_like(typed));
    assert_eq!(parse(typed).unwrap().to_string(), ".loop i, 4\n  LOAD  R1, [x+2*i]\n.endloop\n");
}

#[test]
fn utf16_text_is_no_binary() {
    for text in ["\n\nLOAD R1, [x]", "\tMM R1, R1, R1", "\r\n; note"] {
        assert!(!is_binary(&text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>()));
        assert!(!is_binary(&text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()));
    }
}

#[test]
fn other_languages_and_logs_are_not_taken_for_mini_programs() {
    for text in
        ["; Function Attrs: nounwind\ndefine void @f() {", "20261225 09:00 compiling", "Release R23 of the toolkit"]
    {
        assert!(!looks_like(text), "{text}");
    }
    assert!(["; nothing yet", "LAOD R1, [x]", "MM R1 R2 R3", "42010000"].into_iter().all(looks_like));
}
