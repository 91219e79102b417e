use pipeloom_base::Result;

use crate::{Job, Scheduled};

pub(crate) fn schedule(_: &mut Job) -> Result<Scheduled> {
    Err(pipeloom_base::Error::unsupported("this command is not connected yet"))
}
