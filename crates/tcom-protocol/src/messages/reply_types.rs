//! The building blocks of typed replies, for writing them and for reading them back.

use std::fmt;
use std::marker::PhantomData;

use crate::{Table, Value, table};

/// The reply to a request whose success is all that the client learns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ack;

impl From<Ack> for Table {
    fn from(_: Ack) -> Self {
        Self::default()
    }
}

/// A reply that holds its one result under the key `data`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Data<T>(pub T);

impl<T: Into<Value>> From<Data<T>> for Table {
    fn from(reply: Data<T>) -> Self {
        table! { "data" => reply.0 }
    }
}

impl<'a, T: Readable> View<'a, Data<T>> {
    /// Reads the result.
    pub fn data(&self) -> Option<T::View<'a>> {
        T::read(&self.table()["data"])
    }
}

/// A map whose keys are not fixed, such as vehicles by name. The entries keep their order.
#[derive(Debug, Clone, PartialEq)]
pub struct Map<T> {
    entries: Table,
    keeps_empty_map: bool,
    value_type: PhantomData<T>,
}

impl<T: Into<Value>> Map<T> {
    fn new(entries: Table) -> Self {
        Self {
            entries,
            keeps_empty_map: false,
            value_type: PhantomData,
        }
    }

    /// An empty map with room for `entries`.
    pub fn with_capacity(entries: usize) -> Self {
        Self::new(Table::with_capacity(entries))
    }

    /// Appends an entry without looking for an earlier one of that key.
    #[inline]
    pub fn push(&mut self, key: impl Into<Value>, value: T) {
        self.entries.push(key, value);
    }

    /// If `is_needed`, has this map sent as a map even when it is empty. An empty map otherwise
    /// leaves as an empty list, as in the game.
    #[must_use]
    pub fn keep_empty_map(mut self, is_needed: bool) -> Self {
        self.keeps_empty_map = is_needed;
        self
    }
}

impl<K: Into<Value>, T: Into<Value>> FromIterator<(K, T)> for Map<T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        Self::new(entries.into_iter().collect())
    }
}

impl<T> From<Map<T>> for Value {
    fn from(map: Map<T>) -> Self {
        if map.keeps_empty_map && map.entries.is_empty() {
            Self::EmptyMap
        } else {
            Self::Table(map.entries)
        }
    }
}

/// A received table that is taken to have the fields of `T`.
///
/// Replies of the real game differ between releases, so each field is read on its own, and reads
/// as `None` if it is missing or of another type. Nothing is copied.
pub struct View<'a, T>(&'a Table, PhantomData<T>);

impl<'a, T> View<'a, T> {
    /// Takes `table` to have the fields of `T`.
    pub fn new(table: &'a Table) -> Self {
        Self(table, PhantomData)
    }

    /// The table, with any fields that `T` does not name.
    pub fn table(&self) -> &'a Table {
        self.0
    }
}

// Deriving these three would ask the same of `T`.
impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T: Readable> View<'a, Map<T>> {
    /// Reads the entry under a text key.
    pub fn get(&self, key: &str) -> Option<T::View<'a>> {
        T::read(self.0.get(key)?)
    }

    /// Reads every entry whose value has the right type.
    pub fn entries(&self) -> impl Iterator<Item = (&'a Value, T::View<'a>)> + use<'a, T> {
        let entries = self.0.entries().iter();
        entries.filter_map(|(key, value)| Some((key, T::read(value)?)))
    }
}

/// A received list whose items are taken to be of type `T`.
#[derive(Debug)]
pub struct ListView<'a, T>(&'a [Value], PhantomData<T>);

impl<'a, T: Readable> ListView<'a, T> {
    /// Reads every item that has the right type.
    pub fn items(&self) -> impl Iterator<Item = T::View<'a>> + use<'a, T> {
        self.0.iter().filter_map(T::read)
    }
}

/// A type that a field of a reply can have.
pub trait Readable {
    /// The form in which a received value is read, such as `&str` for `String`.
    type View<'a>;

    /// Reads `value`, or gives `None` if it is not of this type.
    fn read(value: &Value) -> Option<Self::View<'_>>;
}

macro_rules! readable {
    ($($type:ty as $view:ty = $read:expr;)+) => {$(
        impl Readable for $type {
            type View<'a> = $view;

            #[inline]
            fn read(value: &Value) -> Option<Self::View<'_>> {
                $read(value)
            }
        }
    )+};
}

// The game has one type of number, so every number is read as a float.
readable! {
    f64 as f64 = Value::as_number;
    u8 as f64 = Value::as_number;
    u16 as f64 = Value::as_number;
    u32 as f64 = Value::as_number;
    i32 as f64 = Value::as_number;
    bool as bool = Value::as_bool;
    String as &'a str = Value::as_text;
    &'static str as &'a str = Value::as_text;
    Table as &'a Table = Value::as_table;
}

impl Readable for Value {
    type View<'a> = &'a Value;

    fn read(value: &Value) -> Option<&Value> {
        (*value != Value::Nil).then_some(value)
    }
}

impl<const N: usize> Readable for [f64; N] {
    type View<'a> = [f64; N];

    fn read(value: &Value) -> Option<[f64; N]> {
        value.as_numbers()
    }
}

impl<T: Readable> Readable for Option<T> {
    type View<'a> = T::View<'a>;

    fn read(value: &Value) -> Option<T::View<'_>> {
        T::read(value)
    }
}

impl<T: Readable> Readable for Vec<T> {
    type View<'a> = ListView<'a, T>;

    fn read(value: &Value) -> Option<ListView<'_, T>> {
        Some(ListView(value.as_list()?, PhantomData))
    }
}

impl<T: Readable> Readable for Map<T> {
    type View<'a> = View<'a, Map<T>>;

    fn read(value: &Value) -> Option<View<'_, Map<T>>> {
        value.as_table().map(View::new)
    }
}
