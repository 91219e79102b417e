//! Reads assembled mini programs and bare words.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    pipeloom_mini::is_binary(bytes);
    if let Ok(program) = pipeloom_mini::decode(bytes).and_then(|text| pipeloom_mini::parse(&text)) {
        pipeloom_fuzz::assert_mini_survives(&program);
    }
});
