use pipeloom_base::Result;

use crate::{Job, Lowered};

pub(crate) fn lower(_: &mut Job) -> Result<Lowered> {
    Err(pipeloom_base::Error::unsupported("this command is not connected yet"))
}
