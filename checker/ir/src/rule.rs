//! The names of the rules and sinks, which users write in flags, configuration and comments.

use serde::{Deserialize, Serialize};

macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $type {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl $type {
            pub const ALL: &[$type] = &[$($type::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $($type::$variant => $name,)*
                }
            }

            pub fn from_name(name: &str) -> Option<$type> {
                Self::ALL.iter().copied().find(|it| it.name() == name)
            }
        }
    };
}

named! {
    /// A kind of finding. Each source of nondeterminism is one.
    Rule {
        HashOrder = "hash-order",
        FsOrder = "fs-order",
        Random = "random",
        Address = "address",
        ProcessId = "process-id",
        Annotated = "annotated",
        Mismatch = "mismatch",
        IllFormed = "ill-formed",
        Invariance = "invariance",
        Time = "time",
        Env = "env",
        Concurrency = "concurrency",
        FsMetadata = "fs-metadata",
        Unanalyzed = "unanalyzed",
        UnusedSuppression = "unused-suppression",
        Network = "network",
        ChildProcess = "child-process",
        Foreign = "foreign",
        Platform = "platform",
    }
}

named! {
    /// A way in which behaviour can be observed.
    Sink {
        Stdout = "stdout",
        Stderr = "stderr",
        ExitStatus = "exit-status",
        Panic = "panic",
        File = "file",
        Socket = "socket",
        Command = "command",
        Macro = "macro",
        Log = "log",
        Api = "api",
    }
}
