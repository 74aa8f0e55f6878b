//! Lua's patterns, matched within a number of steps. Lua's own matcher can run for years between
//! two hooks.

use std::ops::Range;

const MAX_CAPTURES: usize = 32;
const MAX_DEPTH: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Capture {
    Text(Range<usize>),
    Position(usize),
    /// From there on, while matching.
    Open(usize),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Stop {
    OutOfSteps,
    /// In Lua's words.
    Malformed(&'static str),
}

pub struct Matcher<'a> {
    text: &'a [u8],
    pub captures: Vec<Capture>,
    pub steps_left: u64,
}

/// Where the match ends, if there is one.
type Outcome = Result<Option<usize>, Stop>;

impl<'a> Matcher<'a> {
    pub fn new(text: &'a [u8], steps: u64) -> Self {
        Self {
            text,
            captures: Vec::new(),
            steps_left: steps,
        }
    }

    /// The first match from `start` on.
    pub fn find(&mut self, pattern: &[u8], start: usize) -> Result<Option<Range<usize>>, Stop> {
        let (pattern, last) = pattern
            .strip_prefix(b"^")
            .map_or((pattern, self.text.len()), |rest| (rest, start));
        for at in start..=last {
            if let Some(end) = self.run(at, pattern, 0)? {
                let is_open = self
                    .captures
                    .iter()
                    .any(|capture| matches!(capture, Capture::Open(_)));
                return if is_open {
                    Err(Stop::Malformed("unfinished capture"))
                } else {
                    Ok(Some(at..end))
                };
            }
        }
        Ok(None)
    }

    fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        let left = self.steps_left.checked_sub(steps as u64);
        self.steps_left = left.unwrap_or(0);
        left.map(drop).ok_or(Stop::OutOfSteps)
    }

    /// It leaves the captures as they were unless it matches.
    fn run(&mut self, mut at: usize, mut pattern: &[u8], depth: usize) -> Outcome {
        if depth > MAX_DEPTH {
            return Err(Stop::Malformed("pattern too complex"));
        }
        loop {
            self.spend(1)?;
            let (next, rest) = match pattern {
                [] => return Ok(Some(at)),
                [b'$'] => return Ok(Some(at).filter(|at| *at == self.text.len())),
                [b'(', b')', rest @ ..] => {
                    return self.open(Capture::Position(at), at, rest, depth);
                }
                [b'(', rest @ ..] => return self.open(Capture::Open(at), at, rest, depth),
                [b')', rest @ ..] => return self.close(at, rest, depth),
                [b'%', b'b', open, close, rest @ ..] => (self.balanced(at, *open, *close)?, rest),
                [b'%', b'b', ..] => {
                    return Err(Stop::Malformed(
                        "malformed pattern (missing arguments to '%b')",
                    ));
                }
                [b'%', b'f', set @ ..] if set.starts_with(b"[") => {
                    let (set, rest) = self.split_item(set)?;
                    let is_in = |at: Option<usize>| {
                        admits(
                            set,
                            at.and_then(|at| self.text.get(at)).map_or(0, |byte| *byte),
                        )
                    };
                    (
                        (!is_in(at.checked_sub(1)) && is_in(Some(at))).then_some(at),
                        rest,
                    )
                }
                [b'%', b'f', ..] => {
                    return Err(Stop::Malformed("missing '[' after '%f' in pattern"));
                }
                [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                    (self.repeated(at, usize::from(digit - b'0'))?, rest)
                }
                _ => match self.split_item(pattern)? {
                    (item, [kind @ (b'?' | b'*' | b'+' | b'-'), rest @ ..]) => {
                        match (kind, self.takes(item, at)?) {
                            (b'+', false) => return Ok(None),
                            (_, false) => (Some(at), rest),
                            (b'-', true) => return self.fewest(at, item, rest, depth),
                            (b'?', true) => return self.most(at..at + 1, rest, depth),
                            (_, true) => {
                                let mut end = at + 1;
                                while self.takes(item, end)? {
                                    end += 1;
                                }
                                return self.most(
                                    at + usize::from(*kind == b'+')..end,
                                    rest,
                                    depth,
                                );
                            }
                        }
                    }
                    (item, rest) => (self.takes(item, at)?.then_some(at + 1), rest),
                },
            };
            let Some(next) = next else { return Ok(None) };
            (at, pattern) = (next, rest);
        }
    }

    /// One byte, class or set, and what follows it.
    fn split_item<'p>(&mut self, pattern: &'p [u8]) -> Result<(&'p [u8], &'p [u8]), Stop> {
        let length = match pattern {
            [b'%'] => return Err(Stop::Malformed("malformed pattern (ends with '%')")),
            [b'%', ..] => 2,
            [b'[', rest @ ..] => {
                // The first member may be a bracket.
                let mut end = 1 + usize::from(rest.starts_with(b"^"));
                loop {
                    end += 1 + usize::from(pattern.get(end) == Some(&b'%'));
                    if *pattern
                        .get(end)
                        .ok_or(Stop::Malformed("malformed pattern (missing ']')"))?
                        == b']'
                    {
                        break end + 1;
                    }
                }
            }
            _ => 1,
        };
        self.spend(length / 2).map(|()| pattern.split_at(length))
    }

    fn takes(&mut self, item: &[u8], at: usize) -> Result<bool, Stop> {
        self.spend(1 + item.len() / 4)
            .map(|()| self.text.get(at).is_some_and(|byte| admits(item, *byte)))
    }

    /// Goes on from the last of these places, ends included, from which the rest matches.
    fn most(&mut self, places: Range<usize>, rest: &[u8], depth: usize) -> Outcome {
        (places.start..=places.end)
            .rev()
            .find_map(|at| self.run(at, rest, depth + 1).transpose())
            .transpose()
    }

    fn fewest(&mut self, mut at: usize, item: &[u8], rest: &[u8], depth: usize) -> Outcome {
        loop {
            match self.run(at, rest, depth + 1)? {
                None if self.takes(item, at)? => at += 1,
                outcome => return Ok(outcome),
            }
        }
    }

    fn open(&mut self, capture: Capture, at: usize, rest: &[u8], depth: usize) -> Outcome {
        if self.captures.len() == MAX_CAPTURES {
            return Err(Stop::Malformed("too many captures"));
        }
        self.captures.push(capture);
        let end = self.run(at, rest, depth + 1)?;
        end.is_none().then(|| self.captures.pop());
        Ok(end)
    }

    fn close(&mut self, at: usize, rest: &[u8], depth: usize) -> Outcome {
        let open = |(index, capture): (usize, &Capture)| {
            if let Capture::Open(start) = capture {
                Some((index, *start))
            } else {
                None
            }
        };
        let innermost = self.captures.iter().enumerate().rev().find_map(open);
        let (index, start) = innermost.ok_or(Stop::Malformed("invalid pattern capture"))?;
        self.captures[index] = Capture::Text(start..at);
        let end = self.run(at, rest, depth + 1)?;
        if end.is_none() {
            self.captures[index] = Capture::Open(start);
        }
        Ok(end)
    }

    fn balanced(&mut self, at: usize, open: u8, close: u8) -> Outcome {
        let Some(inside) = self.text[at..].strip_prefix(&[open]) else {
            return Ok(None);
        };
        let mut level = 1;
        let length = inside.iter().position(|byte| {
            level += if *byte == close {
                -1
            } else {
                i64::from(*byte == open)
            };
            level == 0
        });
        self.spend(length.unwrap_or(inside.len()))
            .map(|()| length.map(|length| at + length + 2))
    }

    fn repeated(&mut self, at: usize, number: usize) -> Outcome {
        match number
            .checked_sub(1)
            .and_then(|index| self.captures.get(index))
            .cloned()
        {
            Some(Capture::Text(earlier)) => {
                self.spend(earlier.len() / 16)?;
                Ok(self.text[at..]
                    .starts_with(&self.text[earlier.clone()])
                    .then_some(at + earlier.len()))
            }
            Some(Capture::Position(_)) => Ok(None),
            _ => Err(Stop::Malformed("invalid capture index")),
        }
    }
}

fn admits(item: &[u8], byte: u8) -> bool {
    match item {
        [b'.'] => true,
        [b'%', class] => is_in_class(*class, byte),
        [b'[', b'^', members @ .., b']'] => !is_in_set(members, byte),
        [b'[', members @ .., b']'] => is_in_set(members, byte),
        _ => item == [byte],
    }
}

fn is_in_set(mut members: &[u8], byte: u8) -> bool {
    loop {
        let is_in;
        (is_in, members) = match members {
            [] => return false,
            [b'%', class, rest @ ..] => (is_in_class(*class, byte), rest),
            [low, b'-', high, rest @ ..] => ((*low..=*high).contains(&byte), rest),
            [member, rest @ ..] => (*member == byte, rest),
        };
        if is_in {
            return true;
        }
    }
}

fn is_in_class(class: u8, byte: u8) -> bool {
    let is_in = match class.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'g' => byte.is_ascii_graphic(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => byte.is_ascii_whitespace() || byte == 0x0b,
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return class == byte,
    };
    is_in != class.is_ascii_uppercase()
}
