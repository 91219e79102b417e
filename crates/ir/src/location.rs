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

    /// The place in the user's own source, such as `kernel.py:12:8`, if the op's `loc` names one.
    pub fn origin(&self, op: OpId) -> Option<String> {
        let mut loc = self.ops[op].loc.expand()?;
        for _ in 0..32 {
            let text = self.loc_text(loc)?;
            if let Some((before, after)) = text.split_once("\":") {
                let place = after.split(|c: char| !c.is_ascii_digit() && c != ':').next()?;
                return Some(format!("{}:{place}", unescape(before.rsplit('"').next()?)));
            }
            let alias = text[text.find('#')?..].split([' ', ',', ')', ']']).next()?;
            loc = *self.loc_aliases.get(alias)?;
        }
        None
    }
}
