//! Changing a module. Inserting, moving and removing an op take constant time.

use cranelift_entity::EntityList;
use pipeloom_base::Span;
use rustc_hash::FxHashMap;

use crate::module::{BlockData, OpData, RegionData, ValueData};
use crate::{AttrId, BlockId, Class, Def, Module, OpId, OpKind, RegionId, TypeId, ValueId};

/// A place in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    Before(OpId),
    After(OpId),
    Start(BlockId),
    /// After every op of the block, or before its terminator if it has one.
    End(BlockId),
}

/// Old values to the new ones that stand for them.
pub type ValueMap = FxHashMap<ValueId, ValueId>;

impl Module {
    /// An op with nothing in it, in no block.
    pub(crate) fn new_op(&mut self, kind: OpKind, span: Span) -> OpId {
        self.ops.push(OpData {
            kind,
            operands: EntityList::new(),
            groups: 0,
            results: EntityList::new(),
            regions: EntityList::new(),
            successors: EntityList::new(),
            attrs: AttrId::EMPTY_DICT,
            span,
            loc: None.into(),
            block: None.into(),
            prev: None.into(),
            next: None.into(),
        })
    }

    pub fn add_result(&mut self, op: OpId, ty: TypeId) -> ValueId {
        let def = Def::Result(op, self.results(op).len() as u32);
        let value = self.values.push(ValueData { ty, def, name: 0, span: Span::default(), loc: None.into() });
        self.ops[op].results.push(value, &mut self.value_lists);
        value
    }

    pub fn add_region(&mut self, op: OpId) -> RegionId {
        let region = self.regions.push(RegionData { op, blocks: EntityList::new() });
        self.ops[op].regions.push(region, &mut self.region_lists);
        region
    }

    pub fn add_block(&mut self, region: RegionId, args: &[TypeId]) -> BlockId {
        let block = self.new_block(region);
        self.regions[region].blocks.push(block, &mut self.block_lists);
        for &ty in args {
            self.add_arg(block, ty);
        }
        block
    }

    /// A block that its region does not list yet.
    pub(crate) fn new_block(&mut self, region: RegionId) -> BlockId {
        self.blocks.push(BlockData { region, args: EntityList::new(), first: None.into(), last: None.into() })
    }

    pub fn add_arg(&mut self, block: BlockId, ty: TypeId) -> ValueId {
        let def = Def::Argument(block, self.args(block).len() as u32);
        let value = self.values.push(ValueData { ty, def, name: 0, span: Span::default(), loc: None.into() });
        self.blocks[block].args.push(value, &mut self.value_lists);
        value
    }

    pub fn set_type(&mut self, value: ValueId, ty: TypeId) {
        self.values[value].ty = ty;
    }

    pub fn set_span(&mut self, op: OpId, span: Span) {
        self.ops[op].span = span;
    }

    /// Suggests a name, without `%`, to the printer.
    pub fn set_value_name(&mut self, value: ValueId, name: &str) {
        self.values[value].name = self.value_names.intern_str(name);
    }

    pub fn set_operand(&mut self, op: OpId, position: usize, value: ValueId) {
        self.ops[op].operands.as_mut_slice(&mut self.value_lists)[position] = value;
    }

    /// Sets all operands, given group by group. Groups left off the end are empty.
    pub fn set_groups(&mut self, op: OpId, groups: &[&[ValueId]]) {
        let sizes = groups.iter().map(|group| group.len() as u32);
        self.set_sized_operands(op, &groups.concat(), sizes);
    }

    pub(crate) fn set_sized_operands(&mut self, op: OpId, operands: &[ValueId], sizes: impl Iterator<Item = u32>) {
        let spec = self.kind(op).spec();
        if spec.varying_groups() > 1 {
            let sizes = sizes.chain(std::iter::repeat(0)).take(spec.groups.len()).collect();
            self.ops[op].groups = self.group_sizes.intern(sizes);
        }
        self.ops[op].operands.clear(&mut self.value_lists);
        self.ops[op].operands = EntityList::from_slice(operands, &mut self.value_lists);
    }

    /// Replaces one named group of operands. Panics if the op has no such group.
    pub fn set_group(&mut self, op: OpId, name: &str, values: &[ValueId]) {
        let index = self.kind(op).spec().group_index(name).expect("the op has this group");
        let old = self.operands(op).to_vec();
        let mut groups: Vec<&[ValueId]> = self.group_ranges(op).map(|range| &old[range]).collect();
        groups[index] = values;
        self.set_groups(op, &groups);
    }

    /// Replaces operands of `scope` and of every op inside it, in one walk.
    pub fn replace_uses(&mut self, scope: OpId, replacements: &ValueMap) {
        for op in self.walk(scope).collect::<Vec<_>>() {
            self.map_operands(op, replacements);
        }
    }

    fn map_operands(&mut self, op: OpId, replacements: &ValueMap) {
        for operand in self.ops[op].operands.as_mut_slice(&mut self.value_lists) {
            *operand = replacements.get(operand).copied().unwrap_or(*operand);
        }
    }

    /// The block of a place, and the op that follows it. Panics if the place names an op that is in no block.
    pub(crate) fn resolve(&self, at: At) -> (BlockId, Option<OpId>) {
        let block_of = |op| self.parent_block(op).expect("the op is in a block");
        match at {
            At::Before(op) => (block_of(op), Some(op)),
            At::After(op) => (block_of(op), self.next_op(op)),
            At::Start(block) => (block, self.first_op(block)),
            At::End(block) => (block, self.last_op(block).filter(|&op| self.kind(op).class() == Class::Terminator)),
        }
    }

    /// Puts an op at a place, taking it from where it was.
    pub fn insert(&mut self, op: OpId, at: At) {
        if at != At::Before(op) && at != At::After(op) {
            self.remove(op);
            let (block, next) = self.resolve(at);
            self.link(op, block, next);
        }
    }

    pub(crate) fn link(&mut self, op: OpId, block: BlockId, next: Option<OpId>) {
        let prev = next.map_or(self.last_op(block), |next| self.prev_op(next));
        let data = &mut self.ops[op];
        (data.block, data.prev, data.next) = (block.into(), prev.into(), next.into());
        self.join(block, prev, Some(op));
        self.join(block, Some(op), next);
    }

    fn join(&mut self, block: BlockId, prev: Option<OpId>, next: Option<OpId>) {
        match prev {
            Some(prev) => self.ops[prev].next = next.into(),
            None => self.blocks[block].first = next.into(),
        }
        match next {
            Some(next) => self.ops[next].prev = prev.into(),
            None => self.blocks[block].last = prev.into(),
        }
    }

    /// Takes an op out of its block. It stays readable, and can be inserted again.
    pub fn remove(&mut self, op: OpId) {
        let data = &mut self.ops[op];
        if let (Some(block), prev, next) = (data.block.take(), data.prev.take(), data.next.take()) {
            self.join(block, prev, next);
        }
    }

    /// Makes `ops` the whole of a block, in that order.
    pub fn set_ops(&mut self, block: BlockId, ops: &[OpId]) {
        while let Some(op) = self.first_op(block) {
            self.remove(op);
        }
        for &op in ops {
            self.remove(op);
            self.link(op, block, None);
        }
    }

    /// A deep copy in no block. Operands go through `map`, which learns the copy's results and block arguments.
    pub fn clone_op(&mut self, op: OpId, map: &mut ValueMap) -> OpId {
        let copy = self.copy_structure(op, map, &mut FxHashMap::default());
        // Afterwards, because a block can use a value that a later block defines.
        if self.regions(copy).is_empty() {
            self.map_operands(copy, map);
        } else {
            self.replace_uses(copy, map);
        }
        copy
    }

    fn copy_structure(&mut self, op: OpId, map: &mut ValueMap, blocks: &mut FxHashMap<BlockId, BlockId>) -> OpId {
        let original = self.ops[op].clone();
        let copy = self.new_op(original.kind, original.span);
        let successors: Vec<_> = self.successors(op).iter().map(|old| *blocks.get(old).unwrap_or(old)).collect();
        let data = &mut self.ops[copy];
        (data.groups, data.attrs, data.loc) = (original.groups, original.attrs, original.loc);
        data.operands = original.operands.deep_clone(&mut self.value_lists);
        data.successors = EntityList::from_slice(&successors, &mut self.block_lists);
        for index in 0..self.results(op).len() {
            let old = self.results(op)[index];
            let new = self.add_result(copy, self.type_of(old));
            self.adopt(old, new, map);
        }
        for old_region in self.regions(op).to_vec() {
            let region = self.add_region(copy);
            let old_blocks = self.blocks(old_region).to_vec();
            for &old_block in &old_blocks {
                let block = self.add_block(region, &[]);
                blocks.insert(old_block, block);
                for old in self.args(old_block).to_vec() {
                    let new = self.add_arg(block, self.type_of(old));
                    self.adopt(old, new, map);
                }
            }
            for old_block in old_blocks {
                for inner in self.ops(old_block).collect::<Vec<_>>() {
                    let inner = self.copy_structure(inner, map, blocks);
                    self.link(inner, blocks[&old_block], None);
                }
            }
        }
        copy
    }

    fn adopt(&mut self, old: ValueId, new: ValueId, map: &mut ValueMap) {
        (self.values[new].name, self.values[new].loc) = (self.values[old].name, self.values[old].loc);
        map.insert(old, new);
    }

    /// Removes the ops inside `scope` that have no effect and whose results nothing uses.
    pub fn remove_dead_ops(&mut self, scope: OpId) {
        let mut uses = self.use_counts(scope);
        for op in self.walk(scope).skip(1).collect::<Vec<_>>().into_iter().rev() {
            let removable = matches!(self.kind(op).class(), Class::Scalar | Class::View | Class::Alloc);
            if removable && self.results(op).iter().all(|result| uses[result.index()] == 0) {
                self.operands(op).iter().for_each(|operand| uses[operand.index()] -= 1);
                self.remove(op);
            }
        }
    }
}
