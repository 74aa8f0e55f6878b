//! Parts.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum PartsMessage: "Parts";

    GetPartConfig(NoArgs) -> Table = query(Port::Ge)
        .keys(&["vid"])
        .reply("PartConfig");

    GetPartOptions(NoArgs) -> Table = query(Port::Ge)
        .keys(&["vid"])
        .reply("PartOptions");

    SetPartConfig(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["config", "vid"]);

    GetPartConfigForConfig(NoArgs) -> Table = query(Port::Ge)
        .since(27)
        .keys(&["config", "model"])
        .reply("PartConfigForConfig");

    AnnotateParts(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["vid"])
        .reply("PartsAnnotated");

    RevertAnnotations(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["vid"])
        .reply("AnnotationsReverted");

    GetPartAnnotations(NoArgs) -> Table = query(Port::Ge)
        .keys(&["vid"])
        .reply("PartAnnotations");

    GetPartAnnotation(NoArgs) -> Table = query(Port::Ge)
        .keys(&["part"])
        .reply("PartAnnotation");
}
