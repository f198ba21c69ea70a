//! NumPy's `.npy` header, at a fixed length so that it can be filled in after the values.

pub(super) const HEADER_LEN: usize = 128;

/// The header of `len` values of the type that NumPy calls `descr`. It equals the one that `numpy.save` writes.
pub(crate) fn header(descr: &str, len: u64) -> Vec<u8> {
    let text_len = HEADER_LEN - 10;
    let fields = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({len},), }}");
    [
        b"\x93NUMPY\x01\x00",
        &(text_len as u16).to_le_bytes()[..],
        format!("{fields:0$}\n", text_len - 1).as_bytes(),
    ]
    .concat()
}
