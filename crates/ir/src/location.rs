//! The `loc(...)` of ops, which points into the program that the IR was compiled from.

use crate::attr::unescape;
use crate::module::LocId;
use crate::{Module, OpId};

impl Module {
    /// What stands between the brackets. `None` if that is an alias whose definition was not in the file.
    pub(crate) fn loc_text(&self, loc: LocId) -> Option<&str> {
        let text = &**self.locs.get(loc.as_u32());
        (!text.starts_with('#') || self.loc_aliases.contains_key(text)).then_some(text)
    }

    /// The place in the user's own source, such as `kernel.py:12:8`, if the op's `loc` names one. For code from
    /// Triton's own library, such as `tl.sum`, that is the call.
    pub fn origin(&self, op: OpId) -> Option<String> {
        let mut places = Vec::new();
        self.collect_places(self.ops[op].loc.expand()?, &mut 64, &mut places);
        let is_library = |place: &str| place.contains("triton/language/") || place.contains("triton_patch/language/");
        let own = places.iter().position(|place| !is_library(place));
        places.into_iter().nth(own.unwrap_or(0))
    }

    /// Callees come before their callers. `budget` bounds the walk, as aliases may repeat or form a cycle.
    fn collect_places(&self, loc: LocId, budget: &mut u32, places: &mut Vec<String>) {
        let mut rest = self.loc_text(loc).unwrap_or_default();
        while let Some(at) = rest.find(['"', '#']).filter(|_| *budget > 0) {
            *budget -= 1;
            if let Some(quoted) = rest[at..].strip_prefix('"') {
                let file;
                (file, rest) = quoted.split_once('"').unwrap_or_default();
                let numbers = rest.split(|c: char| !c.is_ascii_digit() && c != ':').next().unwrap_or_default();
                places.extend(numbers.starts_with(':').then(|| format!("{}{numbers}", unescape(file))));
            } else {
                let alias = rest[at..].split([' ', ',', ')', ']']).next().unwrap_or_default();
                rest = &rest[at + alias.len()..];
                self.loc_aliases.get(alias).into_iter().for_each(|&inner| self.collect_places(inner, budget, places));
            }
        }
    }
}
