//! Regular sets of offsets: a band's pixels, a patch's floats, a matrix's rows.

/// The offsets `Σ index[axis] · steps[axis]`, the last axis running fastest.
#[derive(Clone, Copy)]
pub(crate) struct Walk {
    pub counts: [usize; 3],
    pub steps: [usize; 3],
}

impl Walk {
    /// `count` offsets, `step` apart.
    pub const fn line(count: usize, step: usize) -> Self {
        Self { counts: [1, 1, count], steps: [0, 0, step] }
    }

    /// Rows of columns, each given as a count and a step.
    pub const fn grid(rows: (usize, usize), columns: (usize, usize)) -> Self {
        Self { counts: [1, rows.0, columns.0], steps: [0, rows.1, columns.1] }
    }

    pub const fn len(&self) -> usize {
        self.counts[0] * self.counts[1] * self.counts[2]
    }

    /// Whether the offsets come in runs of `len` neighbours.
    pub const fn has_runs_of(&self, len: usize) -> bool {
        self.steps[2] == 1 && self.counts[2].is_multiple_of(len)
    }

    /// Fills `table` with the offsets from number `first` on.
    #[inline(never)]
    pub fn list(&self, first: usize, mut table: &mut [u32]) {
        let ([_, lines, len], [plane_step, line_step, step]) = (self.counts, self.steps);
        let (mut plane, mut line, mut within) =
            (first / len / lines, first / len % lines, first % len);
        while !table.is_empty() {
            let part;
            (part, table) = table.split_at_mut(table.len().min(len - within));
            let mut offset = (plane * plane_step + line * line_step + within * step) as u32;
            for entry in part {
                *entry = offset;
                offset = offset.wrapping_add(step as u32);
            }
            (line, within) = (line + 1, 0);
            if line == lines {
                (plane, line) = (plane + 1, 0);
            }
        }
    }
}
