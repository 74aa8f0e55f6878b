//! The macro behind the list of actions.

/// Declares the enums `Action` and `ActionKind` from lines of the form
/// `Variant(ParameterType) = DEFINITION`, with methods that pass each call on to the variant's
/// parameter or definition.
macro_rules! actions {
    ($($variant:ident($parameter:ty) = $definition:path,)*) => {
        /// An action with its parameter. Serialising gives the parameter alone.
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        pub enum Action {
            $($variant($parameter),)*
        }

        /// An action without its parameter. Deserialising reads the action's key.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
        #[derive(strum::IntoStaticStr, strum::VariantArray, strum::VariantNames)]
        #[serde(field_identifier, rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum ActionKind {
            $($variant,)*
        }

        impl Action {
            pub fn kind(&self) -> ActionKind {
                match self {
                    $(Self::$variant(_) => ActionKind::$variant,)*
                }
            }

            /// Whether the parameter turns the action on.
            pub fn is_enabled(&self) -> bool {
                match self {
                    $(Self::$variant(parameter) => parameter.is_enabled(),)*
                }
            }

            /// Validates the parameter.
            pub fn check(&self) -> Result<(), RuleError> {
                match self {
                    $(Self::$variant(parameter) => parameter.check(),)*
                }
            }

            /// Carries out the action, if `target` belongs to the action's phase.
            pub fn apply(&self, target: Target) {
                match self {
                    $(Self::$variant(parameter) => $definition.effect.apply(parameter, target),)*
                }
            }
        }

        impl ActionKind {
            /// Returns the action's key in a `then`.
            pub fn key(self) -> &'static str {
                self.into()
            }

            pub fn facts(self) -> Facts {
                match self {
                    $(Self::$variant => const { $definition.facts() },)*
                }
            }

            /// Reads the action's parameter. `None` means that the action is left out.
            pub fn read<'de, D: serde::Deserializer<'de>>(
                self,
                source: D,
            ) -> Result<Option<Action>, D::Error> {
                Ok(match self {
                    $(Self::$variant => <$parameter>::read(source)?.map(Action::$variant),)*
                })
            }

            /// Returns the schema of the action's parameter.
            pub fn schema(self, generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                match self {
                    $(Self::$variant => <$parameter>::schema(generator),)*
                }
            }
        }
    };
}
