//! Formats test results as JUnit XML, which CI services display.
//!
//! Every text must have been through `printable`, which removes the characters that XML forbids.

use std::io;

use quick_xml::Writer;
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesDecl, BytesText, Event};

/// One test of the report.
pub struct TestCase<'a> {
    pub name: &'a str,
    pub result: TestResult<'a>,
}

pub enum TestResult<'a> {
    Passed,
    /// The test has found a bug.
    Failure {
        message: String,
        details: String,
    },
    /// The test could not be carried out, for the given cause.
    Error(&'a str),
}

type XmlWriter = Writer<Vec<u8>>;

/// Returns the XML document for one suite of test cases.
pub fn format(cases: &[TestCase]) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new(Vec::new());
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    end_line(&mut xml)?;
    xml.create_element("testsuites")
        .write_inner_content(|xml| {
            end_line(xml)?;
            write_suite(xml, cases)
        })?;
    end_line(&mut xml)?;
    Ok(xml.into_inner())
}

fn write_suite(xml: &mut XmlWriter, cases: &[TestCase]) -> io::Result<()> {
    let mut failures = 0;
    let mut errors = 0;
    for case in cases {
        match case.result {
            TestResult::Passed => {}
            TestResult::Failure { .. } => failures += 1,
            TestResult::Error(_) => errors += 1,
        }
    }

    xml.create_element("testsuite")
        .with_attribute(("name", "beamng-mock fuzz"))
        .with_attribute(("tests", cases.len().to_string().as_str()))
        .with_attribute(("failures", failures.to_string().as_str()))
        .with_attribute(("errors", errors.to_string().as_str()))
        .write_inner_content(|xml| {
            end_line(xml)?;
            for case in cases {
                write_case(xml, case)?;
            }
            Ok(())
        })?;
    end_line(xml)
}

fn write_case(xml: &mut XmlWriter, case: &TestCase) -> io::Result<()> {
    let element = xml
        .create_element("testcase")
        .with_attribute(("classname", "fuzz"))
        .with_attribute(("name", case.name));
    match &case.result {
        TestResult::Passed => element.write_empty()?,
        TestResult::Failure { message, details } => element.write_inner_content(|xml| {
            end_line(xml)?;
            // `quick_xml` takes an attribute that is given as bytes to be escaped already.
            xml.create_element("failure")
                .with_attribute(("message".as_bytes(), escape(message).as_bytes()))
                .write_text_content(BytesText::from_escaped(escape(details)))?;
            Ok(())
        })?,
        TestResult::Error(cause) => element.write_inner_content(|xml| {
            xml.create_element("error")
                .write_text_content(BytesText::from_escaped(escape(cause)))?;
            Ok(())
        })?,
    };
    end_line(xml)
}

fn end_line(xml: &mut XmlWriter) -> io::Result<()> {
    xml.write_event(Event::Text(BytesText::from_escaped("\n")))
}

/// Escapes a text or an attribute. Unlike `quick_xml`'s default, this keeps the apostrophes of
/// Python's tracebacks readable.
fn escape(text: &str) -> String {
    partial_escape(text).replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_result_has_its_element_and_its_count() {
        let failure = TestResult::Failure {
            message: r#"KeyError: 'a' & "b""#.to_owned(),
            details: "in <module>\n".to_owned(),
        };
        let cases = [
            ("second clean run", TestResult::Error("1 < 2")),
            ("drop", TestResult::Passed),
            ("crash", failure),
        ]
        .map(|(name, result)| TestCase { name, result });

        let expected = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="beamng-mock fuzz" tests="3" failures="1" errors="1">
<testcase classname="fuzz" name="second clean run"><error>1 &lt; 2</error></testcase>
<testcase classname="fuzz" name="drop"/>
<testcase classname="fuzz" name="crash">
<failure message="KeyError: 'a' &amp; &quot;b&quot;">in &lt;module&gt;
</failure></testcase>
</testsuite>
</testsuites>
"#;
        let xml = String::from_utf8(format(&cases).unwrap()).unwrap();
        assert_eq!(xml, expected);
    }
}
