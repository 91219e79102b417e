//! Reads `.npy` files. What is accepted must be whole, and must survive being written.

#![no_main]

use pipeloom_tensor::{Header, element_bytes, npy};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(tensor) = npy::parse(bytes) else { return };
    let header = Header { dtype: tensor.dtype, shape: tensor.shape.clone() };
    assert_eq!(tensor.bytes.len(), header.count() * element_bytes(tensor.dtype));
    let mut file = Vec::new();
    npy::write_header(&mut file, &header).expect("a header that was read can be written");
    file.extend(&tensor.bytes);
    assert_eq!(npy::parse(&file).expect("a written file parses"), tensor);
});
