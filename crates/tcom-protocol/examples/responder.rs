//! The benchmarks' peer: a server that does no work. `responder DIR` answers with `DIR/<type>`, a
//! reply that ends in its `_id`.

use std::io::{self, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

type Replies = [(Vec<u8>, Vec<u8>)];

fn main() -> io::Result<()> {
    let mut replies = Vec::new();
    for file in std::fs::read_dir(std::env::args().nth(1).unwrap_or_default())? {
        let (file, mut frame) = (file?, vec![0; 4]);
        let length = std::fs::File::open(file.path())?.read_to_end(&mut frame)? as u32;
        frame[..4].copy_from_slice(&length.to_be_bytes());
        replies.push((file.file_name().into_encoded_bytes(), frame));
    }
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("ready tcom={} admin=off", listener.local_addr()?);
    listener.incoming().try_for_each(|stream| {
        let (stream, mut replies) = (stream?, replies.clone());
        std::thread::spawn(move || serve(&stream, &mut replies));
        Ok(())
    })
}

fn serve(mut stream: &TcpStream, replies: &mut Replies) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut input, mut prefix, mut request) = (BufReader::new(stream), [0; 4], Vec::new());
    loop {
        input.read_exact(&mut prefix)?;
        request.resize(u32::from_be_bytes(prefix) as usize, 0);
        input.read_exact(&mut request)?;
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
        reply
            .last_chunk_mut()
            .into_iter()
            .for_each(|end| *end = f64::from(id).to_be_bytes());
        stream.write_all(reply)?;
    }
}
