//! Between runs of floats and lanes of vectors, by transposing squares in the registers.

use super::lanes::{Cursor, Lanes, Span, cover, unrolled};
use super::{Cpu, LINE, vectorised};

/// Up to [`LINE`] runs of one length, which is at least that. As lanes they are `[len][LINE]`.
#[derive(Clone, Copy)]
pub(crate) struct Abreast<'a> {
    pub starts: &'a [usize],
    pub len: usize,
}

/// Writes `$body` out for each lane of a vector.
macro_rules! each_lane {
    ($lane:ident, $body:expr) => {
        unrolled!(
            half < 2,
            unrolled!(low < V::WIDTH / 2, {
                let $lane = half * V::WIDTH / 2 + low;
                $body
            })
        )
    };
}

impl Abreast<'_> {
    /// In a vector that has some runs, the other lanes become zero.
    pub fn to_lanes(self, cpu: Cpu, runs: &[f32], lanes: &mut [f32]) {
        vectorised!(cpu, |simd| cover!(simd, LINE, |span| for first in span.cursors() {
            self.gather(first, runs, lanes);
        }));
    }

    /// Overwrites the runs, or `adds` to them.
    pub fn to_runs(self, cpu: Cpu, lanes: &[f32], adds: bool, runs: &mut [f32]) {
        vectorised!(cpu, |simd| cover!(simd, LINE, |span| for first in span.cursors() {
            self.scatter(first, lanes, adds, runs);
        }));
    }

    #[inline(always)]
    fn gather<V: Lanes>(self, first: Cursor<V>, runs: &[f32], lanes: &mut [f32]) {
        let Some(starts @ [_, ..]) = self.starts.get(first.index..) else { return };
        for at in (Span::<V> { simd: first.simd, len: self.len }).cursors() {
            let mut square = [at.all(0.0); LINE];
            each_lane!(
                lane,
                if let Some(&start) = starts.get(lane) {
                    square[lane] = at.plus(start).get(runs)
                }
            );
            let (square, to) =
                (transposed(square), &mut lanes[at.index * LINE..][..V::WIDTH * LINE]);
            each_lane!(lane, square[lane].write(to, lane * LINE + first.index));
        }
    }

    #[inline(always)]
    fn scatter<V: Lanes>(self, first: Cursor<V>, lanes: &[f32], adds: bool, runs: &mut [f32]) {
        let Some(starts @ [_, ..]) = self.starts.get(first.index..) else { return };
        let span = Span::<V> { simd: first.simd, len: self.len };
        for at in span.cursors() {
            let (mut square, from) =
                ([at.all(0.0); LINE], &lanes[at.index * LINE..][..V::WIDTH * LINE]);
            each_lane!(lane, square[lane] = V::read(at.simd, from, lane * LINE + first.index));
            let (square, fresh) = (transposed(square), span.fresh(at));
            each_lane!(
                lane,
                match starts.get(lane) {
                    Some(&start) if adds => at.plus(start).add(runs, square[lane] * fresh),
                    Some(&start) => at.plus(start).put(runs, square[lane]),
                    None => {}
                }
            );
        }
    }
}

/// Of the first vectors, as many as each has lanes.
#[inline(always)]
fn transposed<V: Lanes>(mut square: [V; LINE]) -> [V; LINE] {
    unrolled!(_round < V::WIDTH.ilog2(), {
        let before = square;
        unrolled!(pair < V::WIDTH / 2, {
            (square[2 * pair], square[2 * pair + 1]) =
                before[pair].zip(before[pair + V::WIDTH / 2]);
        });
    });
    square
}
