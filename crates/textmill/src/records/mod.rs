//! Records by split: parsed once into the cache, and read from there by index.
//!
//! ```
//! # let folder = tempfile::tempdir().unwrap();
//! # let context = textmill::Context::new(folder.path());
//! let data = textmill::load_with(["sample"], &Default::default(), &context)?;
//! let valid = data.split("valid")?;
//! assert_eq!(valid.fields()[0].name, "text");
//! for record in valid.iter() {
//!     assert!(record.get("text").as_str().is_some());
//! }
//! # Ok::<(), textmill::Error>(())
//! ```

mod data;
mod mapped;
#[cfg(test)]
mod tests;
mod value;
mod write;

pub use self::data::{Data, load, load_with};
pub use self::mapped::{Buffers, Field, Part, Record, Records};
pub use self::value::{List, Value};
