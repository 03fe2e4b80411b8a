//! Compiled into cells that use `num_complex`.

use crate::__anvl::{self, Element, Output};
use ::num_complex::Complex;

impl<T: Element + ::num_complex::ComplexFloat> Element for Complex<T> {
    const DTYPE: &str = if T::SIZE == 4 { "c64" } else { "c128" };
    const SIZE: usize = 2 * T::SIZE;

    #[inline]
    fn decode(bytes: &[u8]) -> Self {
        Complex { re: T::decode(&bytes[..T::SIZE]), im: T::decode(&bytes[T::SIZE..]) }
    }

    #[inline]
    fn encode(self, bytes: &mut [u8]) {
        let (re, im) = bytes.split_at_mut(T::SIZE);
        self.re.encode(re);
        self.im.encode(im);
    }
}

impl<T> Output for Complex<T>
where
    Self: Element,
{
    fn save(&self, path: &str) -> std::io::Result<String> {
        __anvl::write(path, &[*self], None)
    }
}
