//! `x[batch, in, d, h, w]` and `kernel[out, in, d, h, w]` to their correlation, as products with blocks of patches.
//! A third operand, `i64[3, 3]`, has each axis's stride, padding before, and kernel dilation.

use super::matrix::{by_columns_mut, by_rows};
use crate::batch::{for_each_member, side_by_side};
use crate::buffers::{Outcome, count, elements, split_shape, wrong_count};
use crate::real::Real;
use crate::{Input, Output};
use anvl_dtype::DType;
use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, MatMut, Par};
use std::ops::Range;

/// A block of patches stays in the second-level cache.
const BLOCK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
struct Axis {
    input: usize,
    kernel: usize,
    output: usize,
    stride: usize,
    before: usize,
    dilation: usize,
}

impl Axis {
    /// Where a tap of the kernel reads for an output position, unless that is padding.
    fn source(self, position: usize, tap: usize) -> Option<usize> {
        (position * self.stride + tap * self.dilation).checked_sub(self.before).filter(|&source| source < self.input)
    }

    fn is_padded(self) -> bool {
        self.before > 0 || self.source(self.output - 1, self.kernel - 1).is_none()
    }

    /// The output positions at which a tap reads the input and not its padding.
    fn reach(self, tap: usize) -> Range<usize> {
        let reaching = |source: usize| (source + self.before).saturating_sub(tap * self.dilation).div_ceil(self.stride);
        reaching(0)..reaching(self.input)
    }
}

/// Patches have one row for each channel and tap, with what it reads at each of the flat output `positions`. This calls
/// `visit` with each stretch of them that is not padding, and the place in the image of its first element.
#[inline(always)]
fn for_each_run<T>(
    axes: [Axis; 3],
    positions: Range<usize>,
    patches: &mut [T],
    mut visit: impl FnMut(&mut [T], usize),
) {
    let [depth, height, width] = axes;
    let first_line = positions.start / width.output;
    let origin = (first_line / height.output, first_line % height.output, positions.start % width.output);
    for (index, mut row) in patches.chunks_exact_mut(positions.len()).enumerate() {
        let (plane, line_tap, tap) =
            (index / width.kernel / height.kernel, index / width.kernel % height.kernel, index % width.kernel);
        let (channel, plane_tap, reach) = (plane / depth.kernel, plane % depth.kernel, width.reach(tap));
        let (mut layer, mut line, mut start) = origin;
        while let Some(part) = row.split_off_mut(..row.len().min(width.output - start)).filter(|part| !part.is_empty())
        {
            let (first, end) = (reach.start.max(start), reach.end.min(start + part.len()));
            if first < end
                && let (Some(z), Some(y), Some(x)) =
                    (depth.source(layer, plane_tap), height.source(line, line_tap), width.source(first, tap))
            {
                let place = ((channel * depth.input + z) * height.input + y) * width.input + x;
                visit(&mut part[first - start..end - start], place);
            }
            (layer, line, start) = if line + 1 == height.output { (layer + 1, 0, 0) } else { (layer, line + 1, 0) };
        }
    }
}

fn gather_patches<T: Real>(image: &[T], axes: [Axis; 3], positions: Range<usize>, patches: &mut [T]) {
    if axes.iter().any(|axis| axis.is_padded()) {
        patches.fill(T::ZERO);
    }
    for_each_run(axes, positions, patches, |to, place| {
        match (axes[2].stride, image.get(place..place + 2 * to.len())) {
            (1, _) => to.copy_from_slice(&image[place..][..to.len()]),
            (2, Some(from)) => to.iter_mut().zip(from.as_chunks::<2>().0).for_each(|(to, from)| *to = from[0]),
            (stride, _) => to.iter_mut().zip(image[place..].iter().step_by(stride)).for_each(|(to, from)| *to = *from),
        }
    });
}

/// How an input, a kernel and an output relate, once they are checked against each other.
struct Layout {
    axes: [Axis; 3],
    images: usize,
    image_size: usize,
    filters: usize,
    taps: usize,
    positions: usize,
    /// The positions in one block of patches.
    block: usize,
    nanoseconds_an_image: usize,
}

impl Layout {
    fn of(x: &Input, kernel: &Input, y: &Input, geometry: &Input) -> Result<Layout, String> {
        let [(_, x_shape), (_, k_shape), (_, y_shape)] =
            [split_shape::<5>(x.shape)?, split_shape(kernel.shape)?, split_shape(y.shape)?];
        x.require(x.dtype, &[], &x_shape)?;
        kernel.require(x.dtype, &[y_shape[1], x_shape[1]], &k_shape[2..])?;
        y.require(x.dtype, &x_shape[..1], &y_shape[1..])?;
        geometry.require(DType::I64, &[], &[3, 3])?;
        let axes = std::array::from_fn(|axis| {
            let [stride, before, dilation] =
                std::array::from_fn(|field| geometry.member::<i64>(axis, 3)[field] as usize);
            let [input, kernel, output] = [x_shape, k_shape, y_shape].map(|shape| shape[axis + 2]);
            Axis { input, kernel, output, stride, before, dilation }
        });
        let (filters, taps, positions) = (k_shape[0], count(&k_shape[1..]), count(&y_shape[2..]));
        Ok(Layout {
            axes,
            images: x_shape[0],
            image_size: count(&x_shape[1..]),
            filters,
            taps,
            positions,
            block: (BLOCK_BYTES / x.dtype.size() / taps.max(1)).max(96).next_multiple_of(48),
            nanoseconds_an_image: count(&[filters + 8, taps, positions]) / 32,
        })
    }
}

pub fn run<T: Real>(inputs: &[Input], outputs: &mut [Output]) -> Outcome {
    let ([x, kernel, geometry], [y]) = (inputs, &*outputs) else { return Err(wrong_count()) };
    let Layout { axes, images, image_size, filters, taps, positions, block, nanoseconds_an_image } =
        Layout::of(x, kernel, &y.as_input(), geometry)?;
    let weights = by_rows(kernel.member::<T>(0, filters * taps), filters, taps);
    for_each_member(outputs, &[images], nanoseconds_an_image, &|index, [y, ..], threads| {
        let image = x.member::<T>(index, image_size);
        let fill = |(first, mut y): (usize, MatMut<T>)| {
            let mut patches = vec![T::ZERO; taps * block.min(y.nrows())];
            for start in (0..y.nrows()).step_by(block) {
                let length = block.min(y.nrows() - start);
                gather_patches(image, axes, first + start..first + start + length, &mut patches[..taps * length]);
                let patches = by_rows(&patches[..taps * length], taps, length);
                matmul(
                    y.rb_mut().subrows_mut(start, length),
                    Accum::Replace,
                    patches.transpose(),
                    weights.transpose(),
                    T::ONE,
                    Par::Seq,
                );
            }
        };
        let (mut rest, mut shares) = (by_columns_mut(elements(y), positions, filters), Vec::new());
        while rest.nrows() > 0 {
            let (first, length) = (positions - rest.nrows(), positions.div_ceil(threads).min(rest.nrows()));
            let share;
            (share, rest) = rest.split_at_row_mut(length);
            shares.push((first, share));
        }
        side_by_side(shares.into_iter(), fill);
    });
    Ok(())
}

/// `x`, the cotangent of [`run`]'s output and the same third operand, to the cotangent of its kernel.
pub fn weights<T: Real>(inputs: &[Input], outputs: &mut [Output]) -> Outcome {
    let ([x, y, geometry], [kernel]) = (inputs, &*outputs) else { return Err(wrong_count()) };
    let Layout { axes, images, image_size, filters, taps, positions, block, nanoseconds_an_image } =
        Layout::of(x, &kernel.as_input(), y, geometry)?;
    let blocks = positions.div_ceil(block);
    for_each_member(outputs, &[], count(&[images, nanoseconds_an_image]), &|_, [kernel, ..], threads| {
        let threads = threads.min(images * blocks);
        let mut sums = vec![vec![T::ZERO; filters * taps]; threads];
        side_by_side(sums.iter_mut().enumerate(), |(thread, sum)| {
            let mut patches = vec![T::ZERO; taps * block.min(positions)];
            for job in (thread..images * blocks).step_by(threads) {
                let (index, start) = (job / blocks, job % blocks * block);
                let length = block.min(positions - start);
                let patches = &mut patches[..taps * length];
                gather_patches(x.member::<T>(index, image_size), axes, start..start + length, patches);
                let y = by_rows(y.member::<T>(index, filters * positions), filters, positions).subcols(start, length);
                let sum = by_columns_mut(sum, taps, filters);
                matmul(sum, Accum::Add, by_rows(patches, taps, length), y.transpose(), T::ONE, Par::Seq);
            }
        });
        for (index, weight) in elements::<T>(kernel).iter_mut().enumerate() {
            *weight = sums.iter().fold(T::ZERO, |total, sum| total + sum[index]);
        }
    });
    Ok(())
}

/// The cotangent of [`run`]'s output, its kernel and the same third operand, to the cotangent of its `x`.
pub fn input<T: Real>(inputs: &[Input], outputs: &mut [Output]) -> Outcome {
    let ([y, kernel, geometry], [x]) = (inputs, &*outputs) else { return Err(wrong_count()) };
    let Layout { axes, images, filters, taps, positions, block, nanoseconds_an_image, .. } =
        Layout::of(&x.as_input(), kernel, y, geometry)?;
    let weights = by_rows(kernel.member::<T>(0, filters * taps), filters, taps);
    for_each_member(outputs, &[images], nanoseconds_an_image, &|index, [image, ..], _| {
        let (image, y) = (elements::<T>(image), by_rows(y.member::<T>(index, filters * positions), filters, positions));
        image.fill(T::ZERO);
        let mut patches = vec![T::ZERO; taps * block.min(positions)];
        for start in (0..positions).step_by(block) {
            let length = block.min(positions - start);
            let (patches, y) = (&mut patches[..taps * length], y.subcols(start, length).transpose());
            matmul(by_columns_mut(patches, length, taps), Accum::Replace, y, weights, T::ONE, Par::Seq);
            for_each_run(axes, start..start + length, patches, |from, place| {
                image[place..].chunks_mut(axes[2].stride).zip(from).for_each(|(to, from)| to[0] += *from)
            });
        }
    });
    Ok(())
}
