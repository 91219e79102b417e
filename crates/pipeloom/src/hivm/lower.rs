use pipeloom_base::Result;

use crate::{Job, Lowered};

pub(crate) fn lower(_: &mut Job) -> Result<Lowered> {
    super::pending::missing()
}
