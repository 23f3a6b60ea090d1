//! The values of flags whose types belong to other rooms, with their lines of `--help`.

use clap::{ValueEnum, builder::PossibleValue};

use crate::{
    engine::{Language, Rule},
    record::{Mode, Tier},
};

/// Lets clap parse an enum by the names that strum gives it. Any variant may have a line of help.
macro_rules! value_enum {
    ($type:ty $(, $variant:ident: $help:literal)*) => {
        impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                strum::VariantArray::VARIANTS
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                let value = PossibleValue::new(<&str>::from(self));
                $(if *self == Self::$variant {
                    return Some(value.help($help));
                })*
                Some(value)
            }
        }
    };
}

value_enum!(Language);
value_enum!(Tier,
    Portable: "WGSL, on every API",
    Tuned: "Written for one kind of processor",
    Library: "Someone else's code"
);
value_enum!(Mode,
    Cold: "One execution at a time, after the caches are flushed",
    Warm: "One execution at a time, with no flush",
    Batch: "Executions back to back, with warm caches"
);
value_enum!(Rule,
    Noise: "Until the spread is within the target, or has stopped changing",
    Entropy: "Until new samples no longer change the distribution's entropy"
);
