//! The benchmarks' peer: a server that does no work. `responder DIR` answers with `DIR/<type>`, a
//! reply that ends in its `_id`.

use std::io::{self, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

/// Each request type, with the whole frame that answers it.
type Replies = [(Vec<u8>, Vec<u8>)];

fn main() -> io::Result<()> {
    let mut replies = Vec::new();
    for file in std::fs::read_dir(std::env::args().nth(1).unwrap_or_default())? {
        let file = file?;
        let mut frame = vec![0; 4];
        let length = std::fs::File::open(file.path())?.read_to_end(&mut frame)? as u32;
        frame[..4].copy_from_slice(&length.to_be_bytes());
        replies.push((file.file_name().into_encoded_bytes(), frame));
    }
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("ready tcom={} admin=off", listener.local_addr()?);
    for stream in listener.incoming() {
        let stream = stream?;
        let mut replies = replies.clone();
        std::thread::spawn(move || serve(&stream, &mut replies));
    }
    Ok(())
}

fn serve(mut stream: &TcpStream, replies: &mut Replies) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut input = BufReader::new(stream);
    let mut prefix = [0; 4];
    let mut request = Vec::new();
    loop {
        input.read_exact(&mut prefix)?;
        request.resize(u32::from_be_bytes(prefix) as usize, 0);
        input.read_exact(&mut request)?;
        // The request is searched, not decoded, so that this server does as little as possible.
        let after = |part: &[u8]| {
            request
                .windows(part.len())
                .rposition(|own| own == part)
                .map(|at| at + part.len())
        };
        let id = match after(b"\xa3_id").map_or(&[][..], |at| &request[at..]) {
            [small @ ..0x80, ..] => u32::from(*small),
            [marker @ 0xcc..=0xce, rest @ ..] => rest
                .iter()
                .take(1 << (marker - 0xcc))
                .fold(0, |id, byte| id << 8 | u32::from(*byte)),
            _ => 0,
        };
        let (_, reply) = replies
            .iter_mut()
            .find(|(kind, _)| after(kind).is_some())
            .ok_or(io::ErrorKind::NotFound)?;
        if let Some(end) = reply.last_chunk_mut() {
            *end = f64::from(id).to_be_bytes();
        }
        stream.write_all(reply)?;
    }
}
