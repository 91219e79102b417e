use pipeloom_base::Result;

use crate::{Job, Scheduled};

pub(crate) fn schedule(_: &mut Job) -> Result<Scheduled> {
    super::pending::missing()
}
