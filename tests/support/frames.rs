//! The container of a model file, as docs/model-format.md specifies it.

pub fn file_of(frames: &[&[u8]]) -> Vec<u8> {
    let mut file = b"\x89firesteel\r\n".to_vec();
    for frame in frames {
        file.extend((frame.len() as u64).to_le_bytes());
        file.extend(*frame);
        file.extend(crc32fast::hash(frame).to_le_bytes());
    }
    file
}

pub fn frames_of(file: &[u8]) -> Vec<Vec<u8>> {
    let mut rest = &file[12..];
    Vec::from_iter(std::iter::from_fn(|| {
        let (len, tail) = rest.split_first_chunk()?;
        let (frame, tail) = tail.split_at(u64::from_le_bytes(*len) as usize);
        rest = &tail[4..];
        Some(frame.to_vec())
    }))
}
