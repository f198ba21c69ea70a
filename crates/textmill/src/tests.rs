//! What the tests of several stages share.

use std::io::Read;
use std::path::{Path, PathBuf};

/// The real corpora's folder `name`. Without it a test is skipped, unless `TEXTMILL_REQUIRE_SHARED=1` makes it fail.
pub fn shared(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(name);
    if !path.exists() {
        assert!(
            std::env::var_os("TEXTMILL_REQUIRE_SHARED").is_none_or(|value| value != "1"),
            "{path:?} is absent"
        );
        eprintln!("skipped: {} is absent", path.display());
    }
    path.exists().then_some(path)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}
