//! Convolutions with large kernels and few channels on the patched side, for desktops: tile by
//! tile, as products of Fourier spectra.
//!
//! Whole lines of dense channels fill vectors. The channels left over, the *tail*, are too few for
//! that, as are the patched ones, so there a block of tiles fills them.

mod block;
mod filters;
mod pass;

pub(super) use pass::Work;

use super::window::Window;
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::fourier::{SIDE, SPECTRUM, Tile};
use crate::kernels::{DESKTOP, LINE};

/// What a lane's transform costs, and its product with one patched channel, in direct multiply-adds.
const TRANSFORM_COST: usize = 6000;
const PRODUCT_COST: usize = 2000;

/// Smaller kernels gain too little, and larger ones leave too little of a tile.
const LEAST_KERNEL: usize = 7;
const MOST_KERNEL: usize = 17;

#[derive(Clone, Copy)]
pub(super) struct Spectral(Window);

impl Spectral {
    /// Where it applies, and the tiles are full enough to pay.
    pub const fn new(window: Window) -> Option<Self> {
        let Window { patched, dense, kernel, stride, dilation, .. } = window;
        let is_thin = patched.channels <= LINE / 2 && patched.channels < dense.channels;
        let is_large = LEAST_KERNEL <= kernel && kernel <= MOST_KERNEL;
        if !(DESKTOP && is_thin && is_large && stride == 1 && dilation == 1) {
            return None;
        }
        let (this, thin) = (Self(window), patched.channels);
        let lanes =
            this.tiles() * this.wide() + this.tiles().next_multiple_of(LINE) * (this.tail() + thin);
        let cost = lanes as u64 * (TRANSFORM_COST + PRODUCT_COST * thin) as u64;
        let direct = dense.len() as u64 * (kernel * kernel * thin) as u64;
        if cost < direct { Some(this) } else { None }
    }

    /// Dense channels in whole lines.
    const fn wide(&self) -> usize {
        self.0.dense.channels - self.tail()
    }

    const fn tail(&self) -> usize {
        self.0.dense.channels % LINE
    }

    /// Dense pixels a side of a tile.
    const fn side(&self) -> usize {
        SIDE + 1 - self.0.kernel
    }

    const fn tiles_across(&self) -> usize {
        self.0.dense.width.div_ceil(self.side())
    }

    const fn tiles(&self) -> usize {
        self.0.dense.height.div_ceil(self.side()) * self.tiles_across()
    }

    /// The tail in whole tiles. A tile's row is at least a line long, if need be by a spare channel.
    const fn tail_band(&self) -> Shape {
        let Shape { height, width, .. } = self.0.dense;
        let (side, channels) = (self.side(), if self.tail() == 1 { 2 } else { self.tail() });
        Shape::new(height.next_multiple_of(side), width.next_multiple_of(side), channels)
    }

    /// The patches of all tiles.
    const fn band(&self) -> Band {
        Window { dense: self.tail_band(), ..self.0 }.band(0, self.tail_band().height)
    }

    /// Floats in the spectra of one patch, and in the filters of one dense channel.
    const fn thin_len(&self) -> usize {
        self.0.patched.channels * SPECTRUM
    }

    /// The row and the column of a tile's first pixel.
    fn corner(&self, tile: usize) -> [usize; 2] {
        [tile / self.tiles_across(), tile % self.tiles_across()].map(|index| index * self.side())
    }

    /// A tile of the dense side, from channel `first` on.
    fn dense_tile(&self, tile: usize, first: usize) -> Tile {
        let ([y, x], dense) = (self.corner(tile), self.0.dense);
        Tile {
            start: y * dense.row_len() + x * dense.channels + first,
            rows: self.side().min(dense.height - y),
            columns: self.side().min(dense.width - x),
            steps: [dense.row_len(), dense.channels],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layers::Padding;

    /// The property tests rely on the first three.
    #[test]
    fn it_is_chosen_where_tiles_are_full() {
        let is_chosen = |[height, width, thin, wide]: [usize; 4]| {
            let (patched, dense) =
                (Shape::new(height, width, thin), Shape::new(height, width, wide));
            let padding = Padding::Zero;
            Spectral::new(Window { patched, dense, kernel: 11, stride: 1, dilation: 1, padding })
                .is_some()
        };
        let sizes =
            [[57, 43, 3, 17], [43, 57, 2, 7], [27, 28, 1, 16], [84, 84, 1, 36], [8, 8, 1, 36]];
        assert_eq!(sizes.map(is_chosen), [DESKTOP, DESKTOP, DESKTOP, DESKTOP, false]);
    }
}
