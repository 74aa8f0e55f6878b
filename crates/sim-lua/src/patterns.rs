//! A backtracking matcher for Lua's patterns that stops after a given number of steps.
//!
//! Lua's own matcher can run for years between two hooks, so the meter could not stop it. Here, an
//! *item* is the part of a pattern that matches one byte: a literal, `.`, a class such as `%a`, or
//! a set such as `[a-z]`.

use std::ops::Range;

/// Maximum number of captures in a pattern, as in Lua.
const MAX_CAPTURES: usize = 32;
/// Maximum depth of the matcher's recursion, as in Lua.
const MAX_DEPTH: usize = 200;

/// The result of one pair of parentheses in a pattern. All indexes count from 0.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Capture {
    /// The text that the parentheses have matched.
    Text(Range<usize>),
    /// The index at which an empty `()` stands.
    Position(usize),
    /// The start of a capture whose closing parenthesis the matcher has not reached yet.
    Open(usize),
}

/// Why matching was given up.
#[derive(Debug, PartialEq, Eq)]
pub enum MatchError {
    OutOfSteps,
    /// The pattern is invalid. The message is the one that Lua gives.
    Malformed(&'static str),
}

/// Matches patterns against one text.
pub struct Matcher<'a> {
    text: &'a [u8],
    /// The captures of the match, in the order of their opening parentheses.
    pub captures: Vec<Capture>,
    pub remaining_steps: u64,
}

/// The index at which a match ends, or `None` if there is no match.
type MatchEnd = Result<Option<usize>, MatchError>;

impl<'a> Matcher<'a> {
    pub fn new(text: &'a [u8], max_steps: u64) -> Self {
        Self {
            text,
            captures: Vec::new(),
            remaining_steps: max_steps,
        }
    }

    /// Finds the first match that begins at or after `start`.
    pub fn find(
        &mut self,
        pattern: &[u8],
        start: usize,
    ) -> Result<Option<Range<usize>>, MatchError> {
        let (pattern, last_start) = match pattern.strip_prefix(b"^") {
            Some(anchored) => (anchored, start),
            None => (pattern, self.text.len()),
        };
        for position in start..=last_start {
            let Some(end) = self.match_at(position, pattern, 0)? else {
                continue;
            };
            if self.innermost_open_capture().is_some() {
                return Err(MatchError::Malformed("unfinished capture"));
            }
            return Ok(Some(position..end));
        }
        Ok(None)
    }

    fn spend(&mut self, steps: usize) -> Result<(), MatchError> {
        let Some(remaining) = self.remaining_steps.checked_sub(steps as u64) else {
            self.remaining_steps = 0;
            return Err(MatchError::OutOfSteps);
        };
        self.remaining_steps = remaining;
        Ok(())
    }

    /// Matches all of `pattern` at `position`. If it does not match, the captures are left as they
    /// were.
    fn match_at(&mut self, mut position: usize, mut pattern: &[u8], depth: usize) -> MatchEnd {
        if depth > MAX_DEPTH {
            return Err(MatchError::Malformed("pattern too complex"));
        }
        // An element that can match in only one way gives its end and the rest of the pattern, and
        // the loop goes on. Any other element recurses, so that it can backtrack.
        loop {
            self.spend(1)?;
            let (end, rest) = match pattern {
                [] => return Ok(Some(position)),
                [b'$'] => return Ok((position == self.text.len()).then_some(position)),
                [b'(', b')', rest @ ..] => {
                    return self.open_capture(Capture::Position(position), position, rest, depth);
                }
                [b'(', rest @ ..] => {
                    return self.open_capture(Capture::Open(position), position, rest, depth);
                }
                [b')', rest @ ..] => return self.close_capture(position, rest, depth),
                [b'%', b'b', open, close, rest @ ..] => {
                    (self.match_balanced(position, *open, *close)?, rest)
                }
                [b'%', b'b', ..] => {
                    return Err(MatchError::Malformed(
                        "malformed pattern (missing arguments to '%b')",
                    ));
                }
                [b'%', b'f', from_set @ ..] if from_set.starts_with(b"[") => {
                    let (set, rest) = self.split_item(from_set)?;
                    (self.is_frontier(position, set).then_some(position), rest)
                }
                [b'%', b'f', ..] => {
                    return Err(MatchError::Malformed("missing '[' after '%f' in pattern"));
                }
                [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                    let number = usize::from(digit - b'0');
                    (self.match_back_reference(position, number)?, rest)
                }
                _ => {
                    let (item, rest) = self.split_item(pattern)?;
                    let is_match = self.item_matches_at(item, position)?;
                    match rest {
                        [quantifier @ (b'?' | b'*' | b'+' | b'-'), rest @ ..] if is_match => {
                            return self.match_repeated(position, item, *quantifier, rest, depth);
                        }
                        [b'?' | b'*' | b'-', rest @ ..] => (Some(position), rest),
                        _ => (is_match.then_some(position + 1), rest),
                    }
                }
            };
            let Some(end) = end else { return Ok(None) };
            position = end;
            pattern = rest;
        }
    }

    /// Splits a pattern into its first item and the rest.
    fn split_item<'p>(&mut self, pattern: &'p [u8]) -> Result<(&'p [u8], &'p [u8]), MatchError> {
        let length = match pattern {
            [b'%'] => return Err(MatchError::Malformed("malformed pattern (ends with '%')")),
            [b'%', ..] => 2,
            [b'[', ..] => set_length(pattern)?,
            _ => 1,
        };
        self.spend(length / 2)?;
        Ok(pattern.split_at(length))
    }

    /// Returns whether the text has a byte at `position` that `item` matches.
    fn item_matches_at(&mut self, item: &[u8], position: usize) -> Result<bool, MatchError> {
        self.spend(1 + item.len() / 4)?;
        let byte = self.text.get(position);
        Ok(byte.is_some_and(|byte| item_matches(item, *byte)))
    }

    /// Matches `item` with its `quantifier`, and then `rest`. The item is known to match at
    /// `position`.
    fn match_repeated(
        &mut self,
        position: usize,
        item: &[u8],
        quantifier: u8,
        rest: &[u8],
        depth: usize,
    ) -> MatchEnd {
        if quantifier == b'-' {
            return self.match_lazily(position, item, rest, depth);
        }

        let shortest_end = if quantifier == b'+' {
            position + 1
        } else {
            position
        };
        let mut longest_end = position + 1;
        if quantifier != b'?' {
            while self.item_matches_at(item, longest_end)? {
                longest_end += 1;
            }
        }
        for end in (shortest_end..=longest_end).rev() {
            if let Some(match_end) = self.match_at(end, rest, depth + 1)? {
                return Ok(Some(match_end));
            }
        }
        Ok(None)
    }

    /// Matches `item` as few times as possible, and then `rest`.
    fn match_lazily(
        &mut self,
        mut position: usize,
        item: &[u8],
        rest: &[u8],
        depth: usize,
    ) -> MatchEnd {
        loop {
            if let Some(end) = self.match_at(position, rest, depth + 1)? {
                return Ok(Some(end));
            }
            if !self.item_matches_at(item, position)? {
                return Ok(None);
            }
            position += 1;
        }
    }

    /// Starts `capture`, and then matches `rest`.
    fn open_capture(
        &mut self,
        capture: Capture,
        position: usize,
        rest: &[u8],
        depth: usize,
    ) -> MatchEnd {
        if self.captures.len() == MAX_CAPTURES {
            return Err(MatchError::Malformed("too many captures"));
        }
        self.captures.push(capture);
        let end = self.match_at(position, rest, depth + 1)?;
        if end.is_none() {
            self.captures.pop();
        }
        Ok(end)
    }

    /// Ends the innermost open capture at `position`, and then matches `rest`.
    fn close_capture(&mut self, position: usize, rest: &[u8], depth: usize) -> MatchEnd {
        let Some((index, start)) = self.innermost_open_capture() else {
            return Err(MatchError::Malformed("invalid pattern capture"));
        };
        self.captures[index] = Capture::Text(start..position);
        let end = self.match_at(position, rest, depth + 1)?;
        if end.is_none() {
            self.captures[index] = Capture::Open(start);
        }
        Ok(end)
    }

    /// Returns the index in `captures` of the last capture that is open, and where its text starts.
    fn innermost_open_capture(&self) -> Option<(usize, usize)> {
        for (index, capture) in self.captures.iter().enumerate().rev() {
            if let Capture::Open(start) = capture {
                return Some((index, *start));
            }
        }
        None
    }

    /// Matches `%bxy`: the byte `open`, and all up to the `close` that balances it.
    fn match_balanced(&mut self, position: usize, open: u8, close: u8) -> MatchEnd {
        let Some(inside) = self.text[position..].strip_prefix(&[open]) else {
            return Ok(None);
        };
        let mut nesting: usize = 1;
        for (length, &byte) in inside.iter().enumerate() {
            if byte == close {
                nesting -= 1;
            } else if byte == open {
                nesting += 1;
            }
            if nesting == 0 {
                self.spend(length)?;
                return Ok(Some(position + length + 2));
            }
        }
        self.spend(inside.len())?;
        Ok(None)
    }

    /// Matches `%f[set]`: a position whose byte is in the set, after a byte that is not. Beyond
    /// either end of the text lies a zero byte.
    fn is_frontier(&self, position: usize, set: &[u8]) -> bool {
        let previous = self.text[..position].last().copied().unwrap_or(0);
        let current = self.text.get(position).copied().unwrap_or(0);
        !item_matches(set, previous) && item_matches(set, current)
    }

    /// Matches `%1` to `%9`: a repeat of the text of the capture with that number.
    fn match_back_reference(&mut self, position: usize, number: usize) -> MatchEnd {
        let capture = number
            .checked_sub(1)
            .and_then(|index| self.captures.get(index));
        let captured = match capture {
            Some(Capture::Text(range)) => &self.text[range.clone()],
            Some(Capture::Position(_)) => return Ok(None),
            _ => return Err(MatchError::Malformed("invalid capture index")),
        };
        self.spend(captured.len() / 16)?;
        let is_repeated = self.text[position..].starts_with(captured);
        Ok(is_repeated.then_some(position + captured.len()))
    }
}

/// Returns the length of the set with which `pattern` starts, brackets included.
fn set_length(pattern: &[u8]) -> Result<usize, MatchError> {
    let mut index = if pattern.starts_with(b"[^") { 2 } else { 1 };
    // Each pass skips a member before it looks for the end, since the first member may be a `]`.
    loop {
        let is_escape = pattern.get(index) == Some(&b'%');
        index += if is_escape { 2 } else { 1 };
        match pattern.get(index) {
            None => return Err(MatchError::Malformed("malformed pattern (missing ']')")),
            Some(b']') => return Ok(index + 1),
            Some(_) => {}
        }
    }
}

fn item_matches(item: &[u8], byte: u8) -> bool {
    match item {
        [b'.'] => true,
        [b'%', class] => is_in_class(*class, byte),
        [b'[', b'^', members @ .., b']'] => !is_in_set(members, byte),
        [b'[', members @ .., b']'] => is_in_set(members, byte),
        _ => item == [byte],
    }
}

/// Returns whether `byte` is among the `members` between a set's brackets.
fn is_in_set(mut members: &[u8], byte: u8) -> bool {
    loop {
        let (is_member, rest) = match members {
            [] => return false,
            [b'%', class, rest @ ..] => (is_in_class(*class, byte), rest),
            [low, b'-', high, rest @ ..] => ((*low..=*high).contains(&byte), rest),
            [member, rest @ ..] => (*member == byte, rest),
        };
        if is_member {
            return true;
        }
        members = rest;
    }
}

/// Returns whether `%<class>` matches `byte`. A capital letter stands for the complement of its
/// class, and any character that names no class stands for itself.
fn is_in_class(class: u8, byte: u8) -> bool {
    let is_member = match class.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'g' => byte.is_ascii_graphic(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        // Lua counts the vertical tab as white space, and Rust does not.
        b's' => byte.is_ascii_whitespace() || byte == 0x0b,
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return class == byte,
    };
    is_member != class.is_ascii_uppercase()
}
