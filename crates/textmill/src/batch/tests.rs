//! Each batcher against a plain description of it.
