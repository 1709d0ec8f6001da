//! Turns text of another encoding into UTF-8, as a stream.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult, Encoding};

use super::BUFFER_BYTES;

/// The text of `source` without its byte order mark. At malformed text, reading gives all that
/// comes before and then fails with [`ErrorKind::InvalidData`], so the reader can tell the line.
pub(super) fn to_utf8(encoding: &'static Encoding, source: impl Read) -> impl Read {
    Transcoder {
        source: BufReader::with_capacity(BUFFER_BYTES, source),
        decoder: encoding.new_decoder_with_bom_removal(),
        state: State::Decoding,
        text: vec![0; BUFFER_BYTES],
        unread: 0..0,
    }
}

struct Transcoder<R> {
    source: R,
    decoder: Decoder,
    state: State,
    /// The decoder needs room for a whole character, which a reader's buffer may not have.
    text: Vec<u8>,
    unread: Range<usize>,
}

enum State {
    Decoding,
    Finished,
    Malformed,
}

impl<R: BufRead> Transcoder<R> {
    fn decode(&mut self) -> io::Result<()> {
        let bytes = self.source.fill_buf()?;
        let last = bytes.is_empty();
        let (outcome, read, written) =
            self.decoder.decode_to_utf8_without_replacement(bytes, &mut self.text, last);
        self.source.consume(read);
        self.unread = 0..written;
        self.state = match outcome {
            DecoderResult::Malformed(..) => State::Malformed,
            DecoderResult::InputEmpty if last => State::Finished,
            _ => State::Decoding,
        };
        Ok(())
    }
}

impl<R: BufRead> Read for Transcoder<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match self.state {
                State::Decoding => self.decode()?,
                State::Finished => return Ok(0),
                State::Malformed => {
                    let name = self.decoder.encoding().name();
                    let message = format!("the text is not valid {name}");
                    return Err(io::Error::new(ErrorKind::InvalidData, message));
                }
            }
        }
        let read = (&self.text[self.unread.clone()]).read(bytes)?;
        self.unread.start += read;
        Ok(read)
    }
}
