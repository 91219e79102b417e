//! How much the reader takes. `docs/limits.md` lists these.

/// Regions inside regions. Passes recurse this deep.
pub const REGION_DEPTH: u32 = 128;
/// Brackets inside brackets, in a type or an attribute.
pub const BRACKET_DEPTH: u32 = 256;
pub const OPS: usize = 4_000_000;
pub const VALUES: usize = 4 * OPS;
pub const BLOCKS_IN_REGION: usize = 10_000;
pub const MEMREF_ELEMENTS: u64 = 1 << 40;
pub const MEMREF_RANK: usize = 64;
pub const AFFINE_OPERATORS: u32 = 512;
/// The results that one name such as `%0:2` can stand for.
pub const RESULT_GROUP: u32 = 1024;
/// The bytes that aliases may expand to, beyond sixteen times the size of the text.
pub const ALIAS_BYTES: usize = 16 << 20;
/// Errors reported in one pass.
pub const ERRORS: usize = 20;
