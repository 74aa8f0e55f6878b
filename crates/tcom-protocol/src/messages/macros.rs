//! The macros that turn a list of declarations into types.

/// Declares a family of messages. Each entry reads `Name(Arguments) -> Reply = declaration;`.
///
/// For each entry, the macro defines a unit struct `Name` that implements
/// [`Message`](super::Message), and a variant `Name(Name)` of the family's enum. A handler's
/// `match` on that enum therefore has to cover every message, and gets the message's types with it.
macro_rules! messages {
    (
        $(#[$family_doc:meta])*
        pub enum $family:ident: $title:literal;
        $(
            $(#[$doc:meta])*
            $name:ident($arguments:ty) -> $reply:ty = $declaration:expr;
        )+
    ) => {
        $(#[$family_doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $family {
            $($(#[$doc])* $name($name),)+
        }

        impl $family {
            pub(in crate::messages) fn list_families(families: &mut Vec<$crate::messages::Family>) {
                families.push($crate::messages::Family {
                    title: $title,
                    messages: &[$($name::TYPE),+],
                });
            }

            pub(in crate::messages) fn declaration(self) -> &'static $crate::messages::Declaration {
                match self {
                    $(Self::$name(_) => &const {
                        $declaration.named_by_default(stringify!($name))
                    },)+
                }
            }
        }

        $(
            $(#[$doc])*
            #[derive(Debug, Clone, Copy, PartialEq, Eq)]
            pub struct $name;

            impl $name {
                /// This message as a value, which can also be used as a pattern.
                pub const TYPE: $crate::messages::MessageType =
                    $family::$name($name).message_type();
            }

            impl $crate::messages::Message for $name {
                const TYPE: $crate::messages::MessageType = $name::TYPE;
                type Args<'a> = $arguments;
                type Reply = $reply;
            }
        )+
    };
}

/// Declares an enum with one variant for each of several families, or groups of families.
macro_rules! families {
    (
        $(#[$group_doc:meta])*
        pub enum $group:ident {
            $($variant:ident($family:ty),)+
        }
    ) => {
        $(#[$group_doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[allow(missing_docs, reason = "each variant is documented by the family that it holds")]
        pub enum $group {
            $($variant($family),)+
        }

        impl $group {
            pub(in crate::messages) fn list_families(families: &mut Vec<$crate::messages::Family>) {
                $(<$family>::list_families(families);)+
            }

            /// The facts about this message.
            pub fn declaration(self) -> &'static $crate::messages::Declaration {
                match self {
                    $(Self::$variant(message) => message.declaration(),)+
                }
            }
        }

        $(
            impl $family {
                pub(in crate::messages) const fn message_type(
                    self,
                ) -> $crate::messages::MessageType {
                    $group::$variant(self).message_type()
                }
            }
        )+
    };
}

/// Declares a struct that is sent as a table. Each field reads `name: Type`, or
/// `name as "key": Type` if its key is spelt differently.
///
/// The struct converts into a table with its keys in the order of the fields, and without the
/// fields that are `None`. [`View`](super::View) gets a method for each field, which reads that
/// field from a table that has been received.
///
/// A field `name as ..: Table` holds entries whose keys are not fixed. They are sent among the
/// other fields, in that field's place, and its method gives the whole received table.
macro_rules! wire_struct {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident {
            $($(#[$doc:meta])* $field:ident $(as $key:tt)?: $type:ty,)+
        }
    ) => {
        $(#[$attribute])*
        #[allow(missing_docs, reason = "the fields are the protocol's own")]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)+
        }

        impl From<$name> for $crate::Table {
            #[inline]
            fn from(fields: $name) -> Self {
                let mut table = Self::with_capacity([$(stringify!($field)),+].len());
                $(wire_struct!(@write table, fields.$field, $field $($key)?);)+
                table
            }
        }

        impl From<$name> for $crate::Value {
            #[inline]
            fn from(fields: $name) -> Self {
                Self::Table(fields.into())
            }
        }

        impl $crate::messages::Readable for $name {
            type View<'a> = $crate::messages::View<'a, $name>;

            #[inline]
            fn read(value: &$crate::Value) -> Option<Self::View<'_>> {
                value.as_table().map($crate::messages::View::new)
            }
        }

        #[allow(missing_docs, reason = "each method reads the field of its name")]
        impl<'a> $crate::messages::View<'a, $name> {
            $(
                #[inline]
                pub fn $field(&self) -> Option<<$type as $crate::messages::Readable>::View<'a>> {
                    wire_struct!(@read self.table(), $type, $field $($key)?)
                }
            )+
        }
    };
    (@write $table:ident, $value:expr, $field:ident ..) => { $table.append($value) };
    (@write $table:ident, $value:expr, $($name:tt)+) => {
        $table.push(wire_struct!(@key $($name)+), $value)
    };
    (@read $table:expr, $type:ty, $field:ident ..) => { Some($table) };
    (@read $table:expr, $type:ty, $($name:tt)+) => {
        <$type as $crate::messages::Readable>::read(&$table[wire_struct!(@key $($name)+)])
    };
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
}
