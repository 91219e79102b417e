//! The built-in machine files, and the vendor's names for the devices that they describe.

use std::sync::Arc;

use pipeloom_base::{Error, Result, Source, text};

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../machines/", $name, ".toml")))),*] };
}

const FILES: &[(&str, &str)] = files![
    "mini",
    "mini-1dma",
    "Ascend910B1",
    "Ascend910B2",
    "Ascend910B3",
    "Ascend910B4",
    "Ascend910B4-1",
    "Ascend910_93",
    "Ascend910_9372",
    "Ascend950",
    "Ascend950_950x",
    "Ascend950_950z",
    "Ascend950_957x",
    "Ascend950_959x",
];

pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|&(name, _)| name)
}

pub(crate) fn source(name: &str) -> Result<Arc<Source>> {
    let wanted = normalize(name);
    let wanted = file_of_device(&wanted).map_or(wanted, normalize);
    match FILES.iter().find(|(name, _)| normalize(name) == wanted) {
        Some((name, text)) => Ok(Arc::new(Source::new(format!("{name}.toml"), *text))),
        None => Err(unknown(name)),
    }
}

/// The vendor's tools spell one device in either case, and with `-` or `_`.
fn normalize(name: &str) -> String {
    let name = name.to_lowercase().replace('-', "_");
    name.strip_prefix("ascend").map_or(name.clone(), str::to_owned)
}

/// The file for a device that has none under its own name. A model number's first digits give its core count.
fn file_of_device(device: &str) -> Option<&'static str> {
    let (family, model) = device.split_once('_').unwrap_or((device, ""));
    let a5 = matches!(family, "910" | "950" | "950pr" | "950dt");
    Some(match (family, model.as_bytes()) {
        ("910b", []) => "Ascend910B3",
        ("910b2c", []) => "Ascend910B2",
        ("910c", []) | ("910", [b'9', b'3', b'8' | b'9', _]) => "Ascend910_93",
        ("910", [b'9', b'3', b'6' | b'7', _]) => "Ascend910_9372",
        ("950pr" | "950dt", []) | ("910", b"95") => "Ascend950",
        (_, b"950x" | b"950y") if a5 => "Ascend950_950x",
        (_, b"950z") if a5 => "Ascend950_950z",
        (_, [b'9', b'5', b'7', _]) if a5 => "Ascend950_957x",
        (_, [b'9', b'5', b'8', _]) if a5 => "Ascend950",
        (_, [b'9', b'5', b'9' | b'a', _]) if a5 => "Ascend950_959x",
        _ => return None,
    })
}

fn unknown(name: &str) -> Error {
    let error = Error::bad_input(format!("unknown machine `{name}`"))
        .note(format!("the built-in machines are {}", builtin_names().collect::<Vec<_>>().join(", ")));
    match text::closest(name, builtin_names()) {
        Some(closest) => error.help(format!("did you mean `{closest}`?")),
        None => error,
    }
}
