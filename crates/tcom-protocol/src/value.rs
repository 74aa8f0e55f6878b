//! Values as the game's Lua sees them: one number type, one string type, and tables.

use compact_str::CompactString;

/// A value in a request or a reply.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// No value. A [`Table`] never holds one.
    Nil,
    /// True or false.
    Bool(bool),
    /// Any number: the game cannot tell integers from floats.
    Number(f64),
    /// A string that is valid UTF-8, whether it travels as str or as bin. A short one takes no
    /// allocation.
    Text(CompactString),
    /// Any other string.
    Binary(Vec<u8>),
    /// An array.
    List(Vec<Value>),
    /// A map. An empty one is sent as an empty array, as the game does.
    Table(Table),
    /// An empty map that is sent as a map, for the few places where `[]` breaks a client.
    EmptyMap,
}

impl Value {
    /// The text, if this is one.
    #[inline]
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// The bytes of a string, whether or not they happen to be UTF-8.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Binary(bytes) = self {
            Some(bytes)
        } else {
            self.as_text().map(str::as_bytes)
        }
    }

    /// A string, as [`Self::Text`] if it is UTF-8.
    pub fn string(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Binary(error.into_bytes()), Self::from)
    }

    /// The entries if this is a table, and otherwise none.
    pub fn entries(&self) -> &[(Value, Value)] {
        self.as_table().map_or(&[], Table::entries)
    }

    /// The table to change, if this is one.
    pub fn as_table_mut(&mut self) -> Option<&mut Table> {
        if let Self::Table(table) = self {
            Some(table)
        } else {
            None
        }
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self {
            Some(*flag)
        } else {
            None
        }
    }

    /// The number, if this is one.
    pub fn as_number(&self) -> Option<f64> {
        if let Self::Number(number) = self {
            Some(*number)
        } else {
            None
        }
    }

    /// The table, if this is one.
    pub fn as_table(&self) -> Option<&Table> {
        if let Self::Table(table) = self {
            Some(table)
        } else {
            None
        }
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self {
            Some(items)
        } else {
            None
        }
    }

    /// The items, if this is a list of that many numbers.
    pub fn as_numbers<const N: usize>(&self) -> Option<[f64; N]> {
        let items = self.as_list()?.as_array::<N>()?;
        let mut numbers = [0.0; N];
        for (number, item) in numbers.iter_mut().zip(items) {
            *number = item.as_number()?;
        }
        Some(numbers)
    }

    /// Lua's truth: only nil and false are false, so `0` and `""` are true.
    pub fn is_truthy(&self) -> bool {
        !matches!(self, Self::Nil | Self::Bool(false))
    }

    /// Whether this value holds no NaN and no infinity, however deep.
    pub fn is_finite(&self) -> bool {
        match self {
            Self::Number(number) => number.is_finite(),
            Self::List(items) => items.iter().all(Self::is_finite),
            Self::Table(table) => table.is_finite(),
            _ => true,
        }
    }

    fn replace_empty_tables(&mut self, replacement: &Self) {
        match self {
            Self::Table(table) if table.is_empty() => *self = replacement.clone(),
            Self::Table(table) => table.replace_empty_tables(replacement),
            Self::List(items) => {
                for item in items {
                    item.replace_empty_tables(replacement);
                }
            }
            _ => {}
        }
    }

    /// A flag as 1.0 or 0.0, which is the form of most on/off readings.
    pub fn flag(on: bool) -> Self {
        Self::Number(f64::from(u8::from(on)))
    }
}

/// Looks a key up; a missing one is nil, as in Lua.
impl std::ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.as_table().map_or(&Value::Nil, |table| &table[key])
    }
}

/// A map that keeps its order, so that equal replies are equal bytes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table(Vec<(Value, Value)>);

impl Table {
    /// An empty table with room for `entries`.
    pub fn with_capacity(entries: usize) -> Self {
        Self(Vec::with_capacity(entries))
    }

    /// Appends an entry without looking for an earlier one of that key. A nil value is left out.
    #[inline]
    pub fn push(&mut self, key: impl Into<Value>, value: impl Into<Value>) {
        let value = value.into();
        if !matches!(value, Value::Nil) {
            self.0.push((key.into(), value));
        }
    }

    /// Makes each empty map inside a decoded message a [`Value::EmptyMap`], so that it is a map
    /// again when the message is encoded.
    pub fn keep_empty_maps(&mut self) {
        self.replace_empty_tables(&Value::EmptyMap);
    }

    /// Replaces each empty table inside this one, however deep.
    pub fn replace_empty_tables(&mut self, replacement: &Value) {
        for (_, value) in &mut self.0 {
            value.replace_empty_tables(replacement);
        }
    }

    /// Appends all entries of another table, without looking for equal keys.
    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// Replaces the value under `key`; nil removes it.
    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.0.retain(|(other, _)| other.as_text() != Some(key));
        self.push(key, value);
    }

    /// The value under `key`. Of two equal keys the later wins, as in Lua.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0
            .iter()
            .rev()
            .find(|(other, _)| other.as_text() == Some(key))
            .map(|(_, value)| value)
    }

    /// The value under `key`, to change it in its place.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.0
            .iter_mut()
            .rev()
            .find(|(other, _)| other.as_text() == Some(key))
            .map(|(_, value)| value)
    }

    /// The entries, to change them in their places.
    pub fn entries_mut(&mut self) -> &mut [(Value, Value)] {
        &mut self.0
    }

    /// Removes the entries whose key is not wanted.
    pub fn retain(&mut self, is_wanted: impl Fn(&Value) -> bool) {
        self.0.retain(|(key, _)| is_wanted(key));
    }

    /// The entries, in order.
    pub fn entries(&self) -> &[(Value, Value)] {
        &self.0
    }

    /// Whether the keys and values hold no NaN and no infinity.
    pub fn is_finite(&self) -> bool {
        self.0
            .iter()
            .all(|(key, value)| key.is_finite() && value.is_finite())
    }

    /// Whether there is no entry.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Looks a key up; a missing one is nil, as in Lua.
impl std::ops::Index<&str> for Table {
    type Output = Value;

    #[inline]
    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Nil)
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Table {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let entries = entries.into_iter();
        self.0.reserve(entries.size_hint().0);
        for (key, value) in entries {
            self.push(key, value);
        }
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Table {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut table = Self::default();
        table.extend(entries);
        table
    }
}

impl IntoIterator for Table {
    type Item = (Value, Value);
    type IntoIter = std::vec::IntoIter<(Value, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Builds a [`Table`] from `key => value` pairs. A `None` value leaves its key out.
#[macro_export]
macro_rules! table {
    () => { $crate::Table::default() };
    ($($key:expr => $value:expr),+ $(,)?) => {{
        let mut table = $crate::Table::with_capacity([$(stringify!($key)),+].len());
        $(table.push($key, $value);)+
        table
    }};
}

macro_rules! value_from {
    ($($source:ty => |$name:ident| $value:expr;)+) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from($name: $source) -> Self {
                $value
            }
        }
    )+};
}

value_from! {
    bool => |flag| Value::Bool(flag);
    f64 => |number| Value::Number(number);
    u8 => |number| Value::Number(number.into());
    u16 => |number| Value::Number(number.into());
    u32 => |number| Value::Number(number.into());
    i32 => |number| Value::Number(number.into());
    &'static str => |text| Value::Text(CompactString::const_new(text));
    String => |text| Value::Text(text.into());
    &String => |text| Value::Text(text.into());
    Table => |table| Value::Table(table);
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
