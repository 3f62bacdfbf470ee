//! Stands between rust-analyzer and a server of any supported version, whose macros may print.

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::process::{ChildStdin, ChildStdout};

/// How each of the server's answers starts.
const ANSWERS: [&str; 4] = ["{\"ApiVersionCheck\":", "{\"ListMacros\":", "{\"ExpandMacro", "{\"SetConfig\":"];

/// Older servers refuse the highest numbers for the context of a span, which rust-analyzer now uses. All get these less.
const SHIFT: u32 = 1 << 30;

/// What is written to the server, which is passed on at each flush.
pub(super) struct Requests {
    input: ChildStdin,
    next: Vec<u8>,
}

impl Requests {
    pub(super) fn new(input: ChildStdin) -> Requests {
        Requests { input, next: Vec::new() }
    }
}

impl Write for Requests {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.next.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let request = with_contexts(std::mem::take(&mut self.next), |it| it - SHIFT);
        self.input.write_all(&request)
    }
}

/// Changes the high contexts in a message's table of spans, where each is the last of five numbers.
fn with_contexts(mut message: Vec<u8>, change: fn(u32) -> u32) -> Vec<u8> {
    const KEY: &[u8] = b"\"span_data_table\":";
    let Some(start) = message.windows(KEY.len()).rposition(|it| it == KEY).map(|at| at + KEY.len()) else {
        return message;
    };
    let mut values = serde_json::Deserializer::from_slice(&message[start..]).into_iter::<Vec<u32>>();
    if let Some(Ok(mut table)) = values.next() {
        table.iter_mut().skip(4).step_by(5).filter(|it| **it >= 2 * SHIFT).for_each(|it| *it = change(*it));
        let end = start + values.byte_offset();
        message.splice(start..end, serde_json::to_vec(&table).unwrap_or_default());
    }
    message
}

/// The server's output, in the form that rust-analyzer expects.
pub(super) struct Answers {
    output: BufReader<ChildStdout>,
    is_binary: bool,
    /// Known from the first answer, which tells the version.
    is_older: Option<bool>,
    next: Cursor<Vec<u8>>,
}

impl Read for Answers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.next.fill_buf()?.is_empty() {
            let mut answer = Vec::new();
            if self.output.read_until(if self.is_binary { 0 } else { b'\n' }, &mut answer)? == 0 {
                break;
            }
            if self.is_binary {
                self.modernise(&mut answer);
            } else {
                // What comes before an answer is what a macro has printed.
                let is_start = |&at: &usize| ANSWERS.iter().any(|it| answer[at..].starts_with(it.as_bytes()));
                answer.drain(..(0..answer.len()).find(is_start).unwrap_or(answer.len()));
                answer = with_contexts(answer, |it| it.wrapping_add(SHIFT));
            }
            self.next = Cursor::new(answer);
        }
        self.next.read(buffer)
    }
}

impl Answers {
    pub(super) fn new(output: ChildStdout, is_binary: bool) -> Answers {
        Answers { output: BufReader::new(output), is_binary, is_older: None, next: Cursor::default() }
    }

    /// The servers of Rust 1.95 and 1.96 count one more kind of answer, and end an expansion without two lists.
    /// In a frame, a byte with a distance comes first, then the kind of message and then the kind of answer.
    fn modernise(&mut self, frame: &mut Vec<u8>) {
        const ANSWER: u8 = 1;
        if let [3..=u8::MAX, ANSWER, kind, ..] = &mut frame[..]
            && *self.is_older.get_or_insert(*kind == 2)
        {
            *kind = (*kind - 1).max(1);
            frame.splice(frame.len() - 1.., [1, 1, 1, 0]);
        }
    }
}
