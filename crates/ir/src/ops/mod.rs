//! The table of ops: for each, its operands, attributes, results, syntax, pipe and use of memory.

pub(crate) mod enums;
mod hivm;
mod spec;
mod standard;
mod table;

pub use spec::{Arity, AttrKind, AttrSpec, Class, Enumeration, Group, Pipes, Results, Spec, Syntax, Use, Want};
pub use table::OpKind;
