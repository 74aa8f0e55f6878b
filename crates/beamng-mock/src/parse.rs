//! Parsers for option values that several commands share. Each error tells the user what to give.

use std::net::{IpAddr, Ipv4Addr};

use tcom_protocol::whole;

/// Returns a parser for a whole number from `min` to `max`, both included.
pub fn whole_number<T: TryFrom<u64>>(
    min: u64,
    max: u64,
) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| {
        let number = whole::parse(text).filter(|number| (min..=max).contains(number));
        number
            .and_then(|number| T::try_from(number).ok())
            .ok_or_else(|| format!("give a whole number from {min} to {max}"))
    }
}

/// Parses a span of time in seconds, which may be 0.
pub fn seconds(text: &str) -> Result<f64, &'static str> {
    match text.trim().parse() {
        Ok(span_s) if (0.0..=1e9).contains(&span_s) => Ok(span_s),
        _ => Err("give a number of seconds, from 0"),
    }
}

/// Parses the address to listen on.
pub fn host(text: &str) -> Result<IpAddr, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        // The game takes `*` for every interface (ge/extensions/tech/techCore.lua).
        "*" => Ok(Ipv4Addr::UNSPECIFIED.into()),
        address => address
            .parse()
            .map_err(|_| "give an IP address, such as 0.0.0.0 for every interface"),
    }
}

/// Parses a host name of `--allow-host`.
pub fn host_name(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    if name.is_empty() || !name.chars().all(is_allowed) {
        return Err("give a name such as mock.example.com, without a scheme, a port or a wildcard");
    }
    Ok(name.to_owned())
}

/// Parses the token of `--admin-token`, which has to fit into an HTTP header.
pub fn token(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("give letters, digits and punctuation of ASCII, without spaces");
    }
    Ok(text.to_owned())
}
