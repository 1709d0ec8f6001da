//! The CSV reader: hard cases, files as people save them, bad input, and an independent parser.

mod support;

use std::io::Write;

use firesteel::io::Format;
use firesteel::prelude::*;
use firesteel::table::ColumnKind;
use firesteel::table::arrow_schema::DataType;
use proptest::prelude::*;
use support::files::{
    TempFile, assert_streamed_alike, contexts, gzip, partitioned, render, rows_of, shared_data,
};
use support::{assert_error, seeded};

/// The table as [`render`] shows it, or the error, which must be the same for any partition count.
#[track_caller]
fn read_with(contents: impl AsRef<[u8]>, options: &ReadOptions) -> Result<String, String> {
    let file = TempFile::new("data.csv", &contents);
    let mut outcomes = Vec::new();
    for ctx in contexts(contents.as_ref().len()) {
        for streaming in [false, true] {
            let table = ctx.read_table_with(&file, &options.clone().streaming(streaming));
            outcomes.push(table.and_then(|table| render(&table)).map_err(|e| e.to_string()));
        }
    }
    outcomes.dedup();
    assert_eq!(outcomes.len(), 1, "{outcomes:#?}");
    outcomes.remove(0)
}

#[track_caller]
fn read(contents: impl AsRef<[u8]>) -> String {
    read_with(contents, &ReadOptions::new()).unwrap()
}

#[track_caller]
fn assert_refused(contents: impl AsRef<[u8]>, expected: &str) {
    let message = read_with(contents, &ReadOptions::new()).unwrap_err();
    assert!(message.contains("data.csv") && message.contains(expected), "{message}");
}

#[test]
fn a_quoted_line_break_is_text_at_any_split() {
    assert_eq!(read("a,b\n1,\"x\n2,y\"\n3,z"), "a b | 1 'x\n2,y' | 3 'z'");
    assert_eq!(read("a,b\n1,\"\n\"\"\n\"\n3,\",\n\""), "a b | 1 '\n\"\n' | 3 ',\n'");
}

#[test]
fn a_quote_inside_a_bare_field_is_text_at_any_split() {
    assert_eq!(read("a,b\n1,5\" nail\n2,z"), "a b | 1 '5\" nail' | 2 'z'");
    assert_eq!(read("a\tb\n1\t\"Al\" and \"Bo\"\n"), "a b | 1 '\"Al\" and \"Bo\"'");
}

#[test]
fn a_byte_order_mark_and_a_missing_last_line_end_change_nothing() {
    assert_eq!(read("\u{feff}\"a\",b\r\n1,2"), "a b | 1 2");
}

#[test]
fn types_come_from_the_whole_file() {
    let integers = format!("a,b\n{}", "7,0\n".repeat(100_000));
    let table = read(format!("{integers}2.5,0\nNA,0\n,0\n"));
    assert!(table.starts_with("a b | 7.0 0 |") && table.ends_with("| 2.5 0 | _ 0 | _ 0"));
    assert_refused(format!("{integers}abc,0\n"), "line 100002: \"abc\" in column \"a\" is not a");
}

#[test]
fn a_column_that_is_really_mixed_is_text_as_written() {
    assert_eq!(
        read("t\n007\nPC 1\nA/5\n1.50\nW 2\n"),
        "t | '007' | 'PC 1' | 'A/5' | '1.50' | 'W 2'"
    );
    let late = read(format!("t\n{}{}", "01\n".repeat(50_000), "x\ny\nz\n".repeat(5_000)));
    assert!(late.starts_with("t | '01' |") && late.ends_with("'z'"));
}

#[test]
fn a_stray_word_names_its_line_and_the_way_out() {
    let contents = "a,b\r\n1,\"x\r\ny\"\r\n\r\n2,x\r\nabc,x\r\n";
    assert_refused(contents, "line 6: \"abc\" in column \"a\"");
    assert_refused(contents, "read the column as text");
    assert!(read_with(contents, &ReadOptions::new().text(["a"])).unwrap().ends_with("'abc' 'x'"));
}

#[test]
fn a_ragged_row_is_an_error_at_its_line_at_any_split() {
    assert_refused("a,b\n1,2\n3", "line 3: the row has 1 field, but the header has 2");
    assert_refused("a,b\r1,2\r3,4,5\r6", "line 3: the row has 3 fields");
    assert_refused("a,b\n1,2,3,4\n5,6,7,8\n", "line 2: the row has 4 fields");
}

#[test]
fn a_header_alone_gives_no_rows() {
    assert_eq!(read("a,b\n"), "a b");
    assert_eq!(read("a,b"), "a b");
}

#[test]
fn padding_is_dropped_and_markers_are_missing() {
    assert_eq!(read("a, b\n1, ?\n2, 5"), "a b | 1 _ | 2 5");
    assert_eq!(read("a\nN/A\nNaN\nnull\nNone\n\"NA\"\n 1 \n"), "a | _ | _ | _ | _ | _ | 1");
    assert_eq!(read("a,b\n1, \" x, y\" \n"), "a b | 1 ' x, y'");
}

#[test]
fn markers_that_are_real_categories_stay_text() {
    assert_eq!(read("a\nNone\nNA\n\"NA\"\nSome\n"), "a | 'None' | _ | 'NA' | 'Some'");
    assert_eq!(read("a\nNA\nDE\n?\n"), "a | 'NA' | 'DE' | _");
    assert_eq!(read("\"a\"\nNA\n\"DE\"\n"), "a | _ | 'DE'");
    let codes = format!("a\nNA\n{}", "DE\n".repeat(60_000));
    let as_text = ReadOptions::new().text(["a"]);
    assert!(read_with(&codes, &as_text).unwrap().starts_with("a | 'NA' |"));
    assert!(read_with(codes + "Peru\n", &as_text).unwrap().starts_with("a | _ |"));
}

#[test]
fn booleans_take_any_letter_case() {
    assert_eq!(read("a\nTRUE\nfalse\nNA\nTrue\n"), "a | true | false | _ | true");
}

#[test]
fn integers_are_exact_and_keep_the_sign_of_zero() {
    let table = read("a,b,c\n9007199254740993,-0,1\n-12345678,+1,99999999999999999999\n");
    assert_eq!(table, "a b c | 9007199254740993 -0.0 1.0 | -12345678 1.0 1e20");
}

#[test]
fn files_as_people_save_them_give_the_same_table() {
    let clean = "name,mass,n\nAl,1234.5,1\nBo,-0.25,2\n";
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{clean}").encode_utf16().flat_map(to_bytes).collect()
    };
    let texts = [
        &clean.replace(',', ";"),
        &clean.replace(',', "\t"),
        &clean.replace(',', " | "),
        &clean.replace('\n', "\r"),
        &clean.replace('\n', ",,\r\n"),
        &clean.replace('\n', "\n\n,,\n \n"),
        &format!("Birds\nSaved on May 1, 2024, by Al, at home\n\n{clean}"),
        &format!("Birds,,\n,,\n{clean}\x1a"),
        &clean.replace("n\n", "n\n---,,-\n"),
        "sep=;\nname;mass;n\nAl;1.234,5;1\nBo;-0,25;2\n",
        "name;mass;n\nAl;1\u{a0}234,5;1\nBo;\u{2212}0,25;2\n",
        "name,mass,n\nAl,\"1,234.5\",1\nBo,(0.25),2\n",
        "name,mass,n\nAl,\"1234,5\",1\nBo,\"0,25-\",2\n",
        "name,mass,n\nAl,\"$1,234.50\",1\nBo,-25%,2\n",
        ",name,mass,n\n0,Al,1234.5,1\n1,Bo,-0.25,2\n",
        "\"\",\"name\",\"mass\",\"n\"\n\"1\",\"Al\",1234.5,1\n\"2\",\"Bo\",-0.25,2\n",
        "\"name\",\"mass\",\"n\"\n\"1\",\"Al\",1234.5,1\n\"2\",\"Bo\",-0.25,2\n",
    ]
    .map(Vec::from);
    let encoded = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), gzip(clean)];
    for contents in texts.into_iter().chain(encoded) {
        let shown = String::from_utf8_lossy(&contents);
        assert_eq!(read(&contents), "name mass n | 'Al' 1234.5 1 | 'Bo' -0.25 2", "{shown}");
    }
}

#[test]
fn an_ambiguous_number_is_refused_until_an_option_settles_it() {
    for (contents, point, comma) in
        [("a,b\n\"1,234\",1\n", "1234", "1.234"), ("a;b\n1.234;1\n", "1.234", "1234")]
    {
        assert_refused(contents, "may have a decimal mark or a thousands separator");
        for (decimal_comma, value) in [(false, point), (true, comma)] {
            let table = read_with(contents, &ReadOptions::new().decimal_comma(decimal_comma));
            assert_eq!(table.unwrap(), format!("a b | {value} 1"));
        }
    }
    assert_refused("a;b\n1,5;1\n2,5;1\n3.5;1\n", "line 4: \"3.5\" in column \"a\" has a decimal");
}

#[test]
fn a_first_row_of_data_is_kept() {
    assert_eq!(read("1,2,3\n4,5,6\n"), "column_1 column_2 column_3 | 1 2 3 | 4 5 6");
    assert_eq!(read("5.1,x\n4.9,y\n"), "column_1 column_2 | 5.1 'x' | 4.9 'y'");
    assert_eq!(read("p,x\np,x\ne,x\np,y\n").matches('|').count(), 4);
    assert_eq!(read_with("1,2\n3,4\n", &ReadOptions::new().header(true)).unwrap(), "1 2 | 3 4");
    let unnamed = read_with("x,y\n", &ReadOptions::new().header(false));
    assert_eq!(unnamed.unwrap(), "column_1 column_2 | 'x' 'y'");
}

#[test]
fn numbers_can_be_column_names() {
    assert_eq!(read("Letter,1,2,3\nT,2,8,3\nI,5,12,3\n"), "Letter 1 2 3 | 'T' 2 8 3 | 'I' 5 12 3");
    assert_eq!(read("land,1990,2000\nPeru,22,26\n"), "land 1990 2000 | 'Peru' 22 26");
}

#[test]
fn an_unnamed_column_that_holds_data_is_kept() {
    assert_eq!(read(",mpg\nMazda,21\nFiat,32\n"), "column_1 mpg | 'Mazda' 21 | 'Fiat' 32");
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    assert_refused("", "the file is empty");
    assert_refused("\n ,\n", "the file is empty");
    assert_refused("a,b,a\n1,2,3\n", "line 1: the column name \"a\" is repeated");
    assert_refused("a,b\n1,x\n2,\"y\n3,z\n", "line 3: a quote opens here and is never closed");
    assert_refused("a,b\n1,\"x\n2,\"y\"\n", "line 2: a quote opens here");
    assert_refused(
        b"a,b\n1,x\n2,caf\xe9\n",
        "line 3: \"caf\u{fffd}\" in column \"b\" is not valid",
    );
    assert_refused(b"\xff\xfea\0\n\0\x00\xd8b\0", "line 2: the text is not valid UTF-16LE");
    assert_refused(b"PK\x03\x04\x14\0\x06\0", "not a text file");
    assert_refused(&gzip("a,b\n1,2\n")[..20], "cannot unpack the gzip");
    let ctx = partitioned(1);
    assert_error(ctx.read_csv(std::env::temp_dir()), "is a directory");
    assert_error(ctx.read_csv("no/such.csv"), "no/such.csv: ");
}

#[test]
fn limits_are_enforced() {
    let read = |contents: String| partitioned(3).read_csv(TempFile::new("data.csv", contents));
    let long = "x".repeat(17 << 20);
    assert_error(read(format!("a\nx\n{long}\n")), "line 3: the row is longer than the limit");
    assert_error(read("x,".repeat(300_000)), "columns exceed the limit of 200000");
}

#[test]
fn a_very_wide_file_is_read() {
    let line = |cell: &dyn Fn(usize) -> String| Vec::from_iter((0..20_000).map(cell)).join(",");
    let contents = [line(&|i| format!("c{i}")), line(&|i| i.to_string()), line(&|_| "0.5".into())];
    let table = partitioned(2).read_csv(TempFile::new("data.csv", contents.join("\n"))).unwrap();
    assert_eq!(render(&table.select(["c19999"]).unwrap()).unwrap(), "c19999 | 19999.0 | 0.5");
}

#[test]
fn columns_are_chosen_by_name_and_the_others_are_not_checked() {
    let contents = b"id,Mass,junk\n007,1,1\nNA,2,2\n12345678901234567890,3,\xff\n";
    let read = |options: ReadOptions| read_with(contents, &options);
    assert_eq!(read(ReadOptions::new().columns(["mass"])).unwrap(), "Mass | 1 | 2 | 3");
    let options = ReadOptions::new().ignore(["junk"]).verbatim(["id"]);
    assert_eq!(
        read(options.kinds([("Mass", ColumnKind::Number)])).unwrap(),
        "id Mass | '007' 1.0 | 'NA' 2.0 | '12345678901234567890' 3.0"
    );
    let absent = read(ReadOptions::new().text(["weight"])).unwrap_err();
    assert!(absent.contains("data.csv: there is no column \"weight\"; the columns are \"id\""));
}

#[test]
fn given_kinds_report_the_first_bad_value() {
    let kinds = [("a", ColumnKind::Number), ("b", ColumnKind::Boolean)];
    let message = read_with("a,b\n1,true\n2,maybe\nx,true\n", &ReadOptions::new().kinds(kinds));
    assert!(message.unwrap_err().contains("line 3: \"maybe\" in column \"b\" is neither true nor"));
}

#[test]
fn a_streaming_table_parses_only_what_is_asked_for() {
    let file = TempFile::new("data.csv", format!("a\n{}x\n", "1.5\n".repeat(500_000)));
    let options = ReadOptions::new().kinds([("a", ColumnKind::Number)]).streaming(true);
    let table = Context::new().unwrap().read_table_with(&file, &options).unwrap();
    assert!(table.num_partitions() > 1);
    assert_error(table.count(), "line 500002: \"x\"");
}

#[test]
fn the_memory_limit_moves_no_boundary() {
    let rows = String::from_iter((0..200_000).map(|i| format!("{i},{}.5,t{}\n", i % 977, i % 3)));
    assert_streamed_alike(TempFile::new("data.csv", format!("a,b,c\n{rows}")));
}

#[test]
fn the_format_comes_from_the_extension_or_else_the_contents() {
    for (name, contents, format) in [
        ("a.CSV.gz", "1 1:1", Format::Csv),
        ("a.Parquet", "", Format::Parquet),
        ("a9a", "# rows\n-1\n+1 3:1 11:1 \n", Format::Libsvm),
        ("a.txt", "1 qid:3\n", Format::Libsvm),
        ("a.txt", "1,12:30\n", Format::Csv),
        ("a.bin", "PAR1\x15\0", Format::Parquet),
    ] {
        assert_eq!(Format::of(TempFile::new(name, contents)).unwrap(), format, "{name}");
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_can_be_examined_and_then_read() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"a,b\n1,2\n").unwrap();
    drop(writer);
    let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&reader));
    let ctx = partitioned(2);
    assert_eq!(Format::of(&path).unwrap(), Format::Csv);
    assert_eq!(ctx.read_column_names(&path, &ReadOptions::new()).unwrap(), ["a", "b"]);
    assert_eq!(render(&ctx.read_table(&path).unwrap()).unwrap(), "a b | 1 2");
}

#[test]
#[ignore = "needs the shared data sets"]
fn real_files_have_their_known_shapes() {
    for (name, rows, columns, column, data_type, missing) in [
        ("adult.csv", 32_561, 15, "age", DataType::Int64, 4_262),
        ("letter.csv", 20_000, 17, "16", DataType::Int64, 0),
        ("california_housing.csv", 20_640, 10, "total_bedrooms", DataType::Float64, 207),
        ("flights.csv.gz", 336_776, 19, "arr_delay", DataType::Int64, 46_595),
    ] {
        let table = Context::new().unwrap().read_table(shared_data(name)).unwrap();
        let description = table.describe().unwrap();
        assert_eq!((description.rows, description.columns.len()), (rows, columns));
        assert_eq!(table.schema().field_with_name(column).unwrap().data_type(), &data_type);
        assert_eq!(description.columns.iter().map(|c| c.missing).sum::<u64>(), missing);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rows_agree_with_the_csv_crate(
        rows in prop::collection::vec(
            (any::<i64>(), 0..64_u32, any::<f64>(), "x[a-c,;\"\r\n é]{0,90}y"),
            1..20,
        ),
        delimiter in prop::sample::select(&b",;\t|"[..]),
        quote_all: bool,
        partitions in 1..40_usize,
    ) {
        let style = if quote_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        let mut writer =
            csv::WriterBuilder::new().delimiter(delimiter).quote_style(style).from_writer(vec![]);
        writer.write_record(["i", "f", "t"]).unwrap();
        for (integer, shift, float, text) in rows {
            let fields = [(integer >> shift).to_string(), format!("{float:?}"), text];
            writer.write_record(fields).unwrap();
        }
        let contents = writer.into_inner().unwrap();

        let mut reference = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(&*contents);
        let expected = reference.deserialize().map(|row| {
            let (integer, float, text): (i64, f64, String) = row.unwrap();
            format!("{integer} {float:?} '{text}'")
        });
        let table = partitioned(partitions).read_csv(TempFile::new("data.csv", &contents));
        prop_assert_eq!(rows_of(&table.unwrap()).unwrap(), Vec::from_iter(expected));
    }

    #[test]
    fn any_text_gives_one_outcome_for_all_partition_counts(
        contents in "[a1,,;.\"\n\n\r -]{0,40}",
        partitions in 2..40_usize,
    ) {
        let file = TempFile::new("data.csv", contents);
        let outcome = |partitions| {
            let table = partitioned(partitions).read_csv(&file);
            table.and_then(|table| render(&table)).map_err(|error| error.to_string())
        };
        prop_assert_eq!(outcome(partitions), outcome(1));
    }
}
