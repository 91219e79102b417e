//! The scheduling problem, and its answer.

/// One operation. Tasks are named by their index in the [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    /// The kind of unit that it needs: an index into [`Resources::units`].
    pub class: u32,
    /// For how many cycles it holds its unit. Zero counts as one.
    pub occupancy: u32,
    /// After how many cycles it is complete.
    pub latency: u32,
}

/// `to` starts at least `latency` cycles after the start of the `from` of `distance` iterations earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub latency: u32,
    pub distance: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resources {
    /// How many identical units each class has: at least one.
    pub units: Vec<u32>,
    /// How many tasks may start in one cycle, if that is limited.
    pub issue_width: Option<u32>,
}

/// Tasks in an order that their dependences allow, and those dependences.
#[derive(Clone, Debug)]
pub struct Graph {
    tasks: Vec<Task>,
    /// The edges within an iteration, grouped by `from`.
    edges: Vec<Edge>,
    first_edge: Vec<u32>,
    carried: Vec<Edge>,
}

impl Graph {
    /// Edges may repeat, and come in any order.
    ///
    /// # Panics
    /// If an edge of distance 0 does not lead from an earlier task to a later one.
    pub fn new(mut tasks: Vec<Task>, edges: Vec<Edge>) -> Self {
        for task in &mut tasks {
            task.occupancy = task.occupancy.max(1);
        }
        let carried = edges.iter().copied().filter(|edge| edge.distance > 0).collect();
        let local = || edges.iter().filter(|edge| edge.distance == 0);
        let mut first_edge = vec![0u32; tasks.len() + 1];
        for edge in local() {
            assert!(edge.from < edge.to && (edge.to as usize) < tasks.len(), "{edge:?} does not lead forward");
            first_edge[edge.from as usize] += 1;
        }
        let mut total = 0;
        for count in &mut first_edge {
            total += *count;
            *count = total;
        }
        let mut grouped = vec![Edge { from: 0, to: 0, latency: 0, distance: 0 }; total as usize];
        for &edge in local().rev() {
            let slot = &mut first_edge[edge.from as usize];
            *slot -= 1;
            grouped[*slot as usize] = edge;
        }
        Graph { tasks, edges: grouped, first_edge, carried }
    }

    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The edges within an iteration, sorted by `from`.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// The edges between iterations, which only modulo scheduling looks at.
    pub fn carried(&self) -> &[Edge] {
        &self.carried
    }

    /// The edges that leave a task within its iteration.
    pub fn successors(&self, task: usize) -> &[Edge] {
        &self.edges[self.first_edge[task] as usize..self.first_edge[task + 1] as usize]
    }

    /// For each task, the longest path from its start to the last completion.
    pub fn heights(&self) -> Vec<u64> {
        let mut heights: Vec<u64> = self.tasks.iter().map(|task| task.latency.into()).collect();
        for edge in self.edges.iter().rev() {
            let through = heights[edge.to as usize] + u64::from(edge.latency);
            heights[edge.from as usize] = heights[edge.from as usize].max(through);
        }
        heights
    }

    /// For each task, its earliest start if units were unlimited.
    pub fn depths(&self) -> Vec<u64> {
        let mut depths = vec![0u64; self.len()];
        for edge in &self.edges {
            let through = depths[edge.from as usize] + u64::from(edge.latency);
            depths[edge.to as usize] = depths[edge.to as usize].max(through);
        }
        depths
    }

    pub(crate) fn predecessor_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.len()];
        for edge in &self.edges {
            counts[edge.to as usize] += 1;
        }
        counts
    }
}

/// When each task starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    pub starts: Vec<u64>,
    /// The last completion.
    pub length: u64,
}

impl Schedule {
    pub fn new(graph: &Graph, starts: Vec<u64>) -> Self {
        let ends = starts.iter().zip(graph.tasks()).map(|(start, task)| start + u64::from(task.latency));
        Schedule { length: ends.max().unwrap_or(0), starts }
    }

    /// The tasks by start time, ties in the graph's order. Every dependence leads forward in it.
    pub fn order(&self) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.starts.len() as u32).collect();
        order.sort_by_key(|&task| self.starts[task as usize]);
        order
    }
}
