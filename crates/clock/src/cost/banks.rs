//! Conflicts among the banks of UB.
//!
//! UB has 16 groups of 3 banks, and each bank is 32 bytes wide. Address bits 5 to 8 pick the group, and the bits from
//! 16 up the bank within it. In one cycle a group serves one read and one write, but not both from the same bank.

/// The width of a bank, and the alignment that the vector unit needs.
pub(super) const BLOCK_BYTES: u64 = 32;
/// What a vector instruction takes from each operand in one repeat.
pub(super) const REPEAT_BYTES: u64 = 256;

const GROUPS: u64 = 16;
const BANK_SHIFT: u32 = 16;

/// The cycles for each repeat of an op on contiguous data at these addresses.
///
/// A repeat covers half of the groups, so two reads get along only in opposite halves. A write trails its reads by
/// one repeat, so it gets along with a read of its own bank only when both start in the same group.
pub fn bank_cycles(sources: &[u64], destination: u64) -> u32 {
    let group = |address: u64| address / BLOCK_BYTES % GROUPS;
    let reads_collide = |a: u64, b: u64| a != b && group(a).abs_diff(group(b)) != GROUPS / 2;
    let write_collides = |a: u64| a >> BANK_SHIFT == destination >> BANK_SHIFT && group(a) != group(destination);
    let collides =
        |(index, &a): (usize, &u64)| write_collides(a) || sources[..index].iter().any(|&b| reads_collide(a, b));
    1 + u32::from(sources.iter().enumerate().any(collides))
}

/// The cycles for a repeat whose eight blocks are `stride` bytes apart.
pub(super) fn strided_cycles(stride: u64) -> u32 {
    match stride / BLOCK_BYTES {
        0 => 1,
        blocks => (1 << blocks.trailing_zeros().min(GROUPS.ilog2()) >> 1).max(1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vendors_examples() {
        for (sources, destination, cycles) in [
            ([0, 0x10100], 0x20000, 1),
            ([0, 0x4000], 0x10000, 2),
            ([0, 0x10000], 0x14100, 2),
            ([0, 0x10100], 0x4000, 1),
            ([0, 0x10100], 0x10100, 1),
            ([0, 0x10100], 0x4020, 2),
        ] {
            assert_eq!(bank_cycles(&sources, destination), cycles, "{sources:x?} to {destination:x}");
        }
        assert_eq!([1, 2, 8, 16, 17, 32].map(|blocks| strided_cycles(blocks * BLOCK_BYTES)), [1, 1, 4, 8, 1, 8]);
    }
}
