//! Walks a kernel's scalar code into per-pipe instruction streams, and tells an [`Observer`] about each.
//!
//! A [`Kernel`] is decoded once. A [`Run`] binds it to a [`Launch`], and its [`Group`]s of blocks execute on their
//! own. The simulator decides what happens and what each wait pairs with. Whether that is sound, and how long it
//! takes, is for the observers to say.
//!
//! This crate is internal to pipeloom and has no stable API.

mod code;
mod decode;
mod engine;
mod event;
mod kernel;
mod launch;
mod run;
mod scalar;
mod slice;
mod views;

pub use engine::Group;
pub use event::*;
pub use kernel::{Kernel, Param, ParamType};
pub use launch::{Arg, DEFAULT_MAX_STEPS, Launch, MAX_BLOCKS, Options, Values};
pub use run::{Run, Tensor, TensorRole, check_shape};
