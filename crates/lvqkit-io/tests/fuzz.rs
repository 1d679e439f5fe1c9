//! The table reader on damaged and random input: an error is fine, a panic or a lost row is not.

use lvqkit::Lvq;
use lvqkit_io::{ReadOptions, Reader, Source, read};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SAMPLES: [&str; 6] = [
    "id,a,b,site,class\nP1,1.5,2,x,u\nP2,2.5,NA,y,v\nP3,3.5,4,x,u\nP4,\"4.5\",5,y,v\n",
    "\u{feff}Title;;\r\n\r\na;b;class\r\n1,5;1.234,5;u\r\n2,5;3;v\r\n",
    "# note\n 1.5  2 1\n 2.5 13 2\n 3.5  4 1\n",
    "@relation r\n@attribute 'a' real\n@attribute b real\n@attribute class {u,v}\n@data\n1,2,'u'\n{0 3, 2 v}\n",
    "+1 1:0.5 2:1\n-1 2:3 # c\n",
    "850\t852\t854\t856\tk\n1\t2\t3\t1\tu\n2\t\t3\t4\t1\tv\n3\t3\t3\t2\tu\n",
];
const SPLINTERS: [&[u8]; 20] = [
    b",",
    b";",
    b"\t",
    b" ",
    b"\"",
    b"'",
    b"\n",
    b"\r",
    b"#",
    b"{",
    b"}",
    b":",
    b"<",
    b"\xff",
    b"\xc3\xa9",
    b"\0",
    b"9999999999",
    b"e",
    b"-",
    b".",
];

fn check(bytes: Vec<u8>, model: &lvqkit::Model) {
    let source = Source::from_bytes("fuzzed", bytes);
    match read(&source, &ReadOptions::default()) {
        Ok((table, _)) => {
            assert_eq!(table.rows.dim(), (table.labels.iter().count(), table.features.len()));
            assert!(table.rows.iter().all(|value| !value.is_infinite()));
        }
        Err(error) => assert!(error.to_string().starts_with("fuzzed"), "{error}"),
    }
    if let Ok(table) =
        Reader::open(&source, model, &ReadOptions::default()).and_then(|mut reader| reader.next_rows(100))
    {
        assert_eq!(table.rows.dim(), (table.labels.iter().count(), 2));
    }
}

fn model() -> &'static lvqkit::Model {
    static MODEL: std::sync::OnceLock<lvqkit::Model> = std::sync::OnceLock::new();
    let fit = || {
        Lvq::glvq().fit_with(
            &read(&Source::from_bytes("", SAMPLES[1]), &ReadOptions::default())?.0.dataset()?,
            &mut Default::default(),
        )
    };
    MODEL.get_or_init(|| fit().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::with_cases(5000) })]

    #[test]
    fn damaged_tables(sample in prop::sample::select(&SAMPLES[..]), edits in prop::collection::vec((0..200usize, 0..6usize, prop::sample::select(&SPLINTERS[..])), 0..6)) {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, length, splinter) in edits {
            let at = at % (bytes.len() + 1);
            bytes.splice(at..(at + length * length / 4).min(bytes.len()), splinter.iter().copied());
        }
        check(bytes, model());
    }

    #[test]
    fn random_splinters(splinters in prop::collection::vec(prop::sample::select([&SPLINTERS[..], &[b"1", b"a", b"b", b"\n", b"1.5,", b"class"]].concat()), 0..30)) {
        check(splinters.concat(), model());
    }

    #[test]
    fn any_numbers_survive_any_dialect(
        values in prop::collection::vec([-1e5..1e5f64, 0.0..1.0], 6..12),
        delimiter in prop::sample::select(&[",", ";", "\t", "  ", "|"][..]),
        end in prop::sample::select(&["\n", "\r\n", "\r"][..]),
        (has_comma, has_header, has_title, is_quoted, trails) in any::<(bool, bool, bool, bool, bool)>(),
    ) {
        let cell = |text: String| if is_quoted || (has_comma && delimiter == ",") { format!("\"{text}\"") } else { text };
        let number = |value: &f64| if has_comma { value.to_string().replace('.', ",") } else { value.to_string() };
        let line = |cells: Vec<String>| cells.into_iter().map(cell).collect::<Vec<_>>().join(delimiter) + if trails { delimiter } else { "" } + end;
        let mut text = if has_title { format!("Results{end}{end}") } else { String::new() };
        text.extend(has_header.then(|| line(["a", "b", "kind"].map(String::from).to_vec())));
        text.extend(values.iter().enumerate().map(|(row, values)| line(values.iter().map(number).chain([["u", "v"][row % 2].to_owned()]).collect())));
        let (table, _) = read(&Source::from_bytes("t", text.clone()), &ReadOptions::default()).map_err(|error| TestCaseError::fail(format!("{error}\n{text}")))?;
        prop_assert_eq!(table.rows.into_iter().collect::<Vec<_>>(), values.concat(), "{}", text);
    }
}
