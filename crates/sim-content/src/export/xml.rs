//! Writes an XML document into a string.

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};

/// The names and the unescaped values of an element's attributes.
type Attributes<'a> = &'a [(&'a str, &'a str)];

/// An XML document that is being written. Lines break only where [`Self::newline`] is called.
pub(super) struct XmlWriter(Writer<Vec<u8>>);

impl XmlWriter {
    /// Starts a document with its XML declaration.
    pub fn new() -> Self {
        let mut xml = Self(Writer::new(Vec::new()));
        let declaration = BytesDecl::new("1.0", Some("UTF-8"), None);
        xml.write(Event::Decl(declaration)).newline();
        xml
    }

    /// Writes the start tag of an element.
    pub fn start(&mut self, name: &str, attributes: Attributes) -> &mut Self {
        self.write(Event::Start(tag(name, attributes)))
    }

    /// Writes the end tag of an element.
    pub fn end(&mut self, name: &str) -> &mut Self {
        self.write(Event::End(BytesEnd::new(name)))
    }

    /// Writes an element without contents.
    pub fn empty(&mut self, name: &str, attributes: Attributes) -> &mut Self {
        self.write(Event::Empty(tag(name, attributes)))
    }

    pub fn newline(&mut self) -> &mut Self {
        self.write(Event::Text(BytesText::new("\n")))
    }

    pub fn indent(&mut self) -> &mut Self {
        self.write(Event::Text(BytesText::new("  ")))
    }

    pub fn into_string(self) -> String {
        String::from_utf8(self.0.into_inner()).expect("only strings have been written")
    }

    fn write(&mut self, event: Event) -> &mut Self {
        self.0
            .write_event(event)
            .expect("writing to a vector cannot fail");
        self
    }
}

fn tag<'a>(name: &'a str, attributes: Attributes) -> BytesStart<'a> {
    let mut tag = BytesStart::new(name);
    for (key, value) in attributes {
        // `quick-xml` takes a value that is given as bytes to be escaped already.
        tag.push_attribute((key.as_bytes(), escape_attribute(value).as_bytes()));
    }
    tag
}

/// Escapes the value of an attribute with numeric references.
///
/// The escaper of `quick-xml` writes named entities instead, and lets through the characters that
/// XML cannot hold at all. This one turns those characters into spaces.
fn escape_attribute(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' => escaped += &format!("&#{};", u32::from(character)),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_makes_a_well_formed_attribute() {
        let mut xml = XmlWriter::new();
        xml.empty("road", &[("name", "<a> & \"b\"\u{1}'é'\u{ffff}")]);
        let text = xml.into_string();
        assert!(text.ends_with(r#"<road name="&#60;a&#62; &#38; &#34;b&#34; 'é' "/>"#));

        let document = roxmltree::Document::parse(&text).unwrap();
        let name = document.root_element().attribute("name");
        assert_eq!(name, Some("<a> & \"b\" 'é' "));
    }
}
