//! A batch: named arrays, each a flat vector and a shape.

use crate::store::Id;
use crate::{Error, Result};

/// Stands where there is no target, tag, label or answer. PyTorch's losses skip it by default.
pub const IGNORE: i32 = -100;

/// The type of a batch's ids: `i64` or `i32`.
pub trait Integer: Id + PartialEq + From<i32> + TryFrom<u64> {}

impl Integer for i32 {}
impl Integer for i64 {}

/// The values of an [`Array`], row after row.
#[derive(Clone, Debug, PartialEq)]
pub enum Values<T = i64> {
    /// Ids, lengths or positions.
    Ids(Vec<T>),
    /// True where something real is.
    Mask(Vec<bool>),
    /// `cu_seqlens`, which attention kernels want in 32 bits.
    Offsets(Vec<i32>),
    /// Real-valued labels.
    Scores(Vec<f32>),
}

/// One array of a [`Batch`].
#[derive(Clone, Debug, PartialEq)]
pub struct Array<T = i64> {
    /// Such as `inputs`.
    pub name: String,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// As many values as the shape holds.
    pub values: Values<T>,
}

/// One rank's arrays for one step. The methods that take a name panic unless it has such an array.
#[derive(Clone, Debug, Default)]
pub struct Batch<T = i64> {
    /// The arrays, in the order that the batcher's documentation lists them.
    pub arrays: Vec<Array<T>>,
    /// The buffers of the step before.
    spare: Vec<Vec<T>>,
}

impl<T: PartialEq> PartialEq for Batch<T> {
    fn eq(&self, other: &Self) -> bool {
        self.arrays == other.arrays
    }
}

impl<T> Batch<T> {
    /// The array called `name`, if there is one.
    pub fn get(&self, name: &str) -> Option<&Array<T>> {
        self.arrays.iter().find(|array| array.name == name)
    }

    fn array(&self, name: &str) -> &Array<T> {
        let names = || Vec::from_iter(self.arrays.iter().map(|array| &array.name));
        self.get(name).unwrap_or_else(|| panic!("the batch has no {name:?}, only {:?}", names()))
    }

    /// The shape of the array called `name`.
    pub fn shape(&self, name: &str) -> &[usize] {
        &self.array(name).shape
    }

    /// The ids, lengths or positions called `name`.
    pub fn ids(&self, name: &str) -> &[T] {
        let Values::Ids(ids) = &self.array(name).values else { panic!("{name:?} does not hold ids") };
        ids
    }

    /// The mask called `name`.
    pub fn mask(&self, name: &str) -> &[bool] {
        let Values::Mask(mask) = &self.array(name).values else { panic!("{name:?} is not a mask") };
        mask
    }

    /// Empties the batch, keeping its buffers of ids for the next step.
    pub(super) fn clear(&mut self) {
        self.spare.clear();
        for array in self.arrays.drain(..).rev() {
            if let Values::Ids(mut ids) = array.values {
                ids.clear();
                self.spare.push(ids);
            }
        }
    }

    /// An empty vector with room for `len` ids.
    pub(super) fn buffer(&mut self, len: usize) -> Result<Vec<T>> {
        let mut buffer = self.spare.pop().unwrap_or_default();
        buffer.try_reserve_exact(len).map_err(|_| {
            Error::argument(format!("there is not enough memory for a batch of {len} values"))
                .with_hint("ask for fewer or shorter rows")
        })?;
        Ok(buffer)
    }

    /// A vector that holds `value`, `len` times.
    pub(super) fn filled(&mut self, len: usize, value: T) -> Result<Vec<T>>
    where
        T: Clone,
    {
        let mut buffer = self.buffer(len)?;
        buffer.resize(len, value);
        Ok(buffer)
    }

    pub(super) fn push(&mut self, name: impl Into<String>, shape: &[usize], values: Values<T>) {
        self.arrays.push(Array { name: name.into(), shape: shape.into(), values });
    }
}

/// Keeps glibc from handing each freed batch back to the system, only to fault its pages in again for the next,
/// which takes ten times as long as building it. It keeps up to twice the largest block that it has seen freed.
pub(super) fn keep_freed_batches() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(16 << 20)));
}
