//! Reading lines and whole files, and saving as text.

mod support;

use std::fs;
use std::io::Write;
use std::path::Path;

use firesteel::io::Format;
use firesteel::prelude::*;
use proptest::prelude::*;
use serde_json::Value;
use support::files::{TempFile, contexts, gzip, partitioned, render};
use support::{assert_error, parse, seeded};
use tempfile::TempDir;

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

/// The same text in each form that cannot be split.
fn streams(text: &str) -> [Vec<u8>; 6] {
    let (little, big) = (utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes));
    let both = zstd::encode_all(&little[..], 1).unwrap();
    [gzip(text), gzip(&format!("\u{feff}{text}")), zstd(text), little, big, both]
}

fn plain_lines(text: &str) -> Vec<String> {
    text.replace("\r\n", "\n").replace('\r', "\n").lines().map(String::from).collect()
}

fn lines(path: impl AsRef<Path>) -> firesteel::Result<Vec<String>> {
    partitioned(3).text_file(path)?.collect()
}

fn contents(path: impl AsRef<Path>) -> firesteel::Result<Vec<String>> {
    partitioned(3).whole_text_files(path)?.map(|(_, contents)| contents).collect()
}

/// A folder of files, each of which holds its own name.
fn tree<'a>(names: impl IntoIterator<Item = &'a str>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in names {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name).unwrap();
    }
    folder
}

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

mod reading {
    use super::*;

    #[test]
    fn partitions_are_sparks() {
        let reference: Value = serde_json::from_str(include_str!("reference/rdd.json")).unwrap();
        let mut cases: Vec<Value> = parse(&reference["cases"]);
        cases.retain(|case| case["name"].as_str().unwrap().starts_with("text_file_"));
        assert_eq!(cases.len(), 7);
        for case in cases {
            let file = TempFile::new("a.txt", parse::<String>(&case["input"]["text"]));
            let rdd = partitioned(1).text_file_with(&file, parse(&case["input"]["min_partitions"]));
            let expected: Vec<Vec<String>> = parse(&case["output"]);
            assert_eq!(rdd.unwrap().glom().collect().unwrap(), expected, "{}", case["name"]);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_split_gives_the_plain_lines(text in "[a\r\né日🦀]{0,24}", marked: bool) {
            let stored = if marked { format!("\u{feff}{text}") } else { text.clone() };
            let (ctx, file) = (partitioned(5), TempFile::new("a.txt", &stored));
            let expected = plain_lines(&text);
            prop_assert_eq!(&ctx.text_file(&file)?.collect()?, &expected);
            for splits in 1..stored.len() + 2 {
                prop_assert_eq!(&ctx.text_file_with(&file, splits)?.collect()?, &expected);
            }
            for bytes in streams(&text).into_iter().chain([stored.into()]) {
                let file = TempFile::new("a", bytes);
                prop_assert_eq!(&ctx.text_file(&file)?.collect()?, &expected);
                prop_assert_eq!(&ctx.whole_text_files(&file)?.collect()?[0].1, &text);
            }
        }
    }

    #[test]
    fn endings_and_characters_may_straddle_reads() {
        for shift in 0..7 {
            let text = "x".repeat(shift) + &"🦀\r\n\r".repeat(40_000) + &"é".repeat(200_000);
            let expected = plain_lines(&text);
            for bytes in streams(&text).into_iter().chain([text.clone().into()]) {
                let file = TempFile::new("a", bytes);
                let lines = partitioned(1).text_file(&file).unwrap().collect().unwrap();
                assert!(lines == expected, "shifted by {shift}");
            }
        }
    }

    #[test]
    fn partitions_follow_the_size() {
        let file = TempFile::new("a.txt", "");
        let count = |ctx: &Context, len| {
            fs::File::create(&file).unwrap().set_len(len).unwrap();
            ctx.text_file(&file).unwrap().num_partitions()
        };
        let ctx = Context::new().unwrap();
        assert_eq!([0, 100, 1 << 20, 4 << 30].map(|len| count(&ctx, len)), [0, 1, 16, 128]);
        assert_eq!(count(&partitioned(7), 100), 7);
        assert_eq!(count(&partitioned(1), (32 << 20) + 1), 2);
        for splits in [0, usize::MAX] {
            assert_error(ctx.text_file_with(&file, splits), "min_partitions must be between 1 and");
        }
    }

    #[test]
    fn the_lineage_names_the_caller() {
        let (ctx, file) = (partitioned(1), TempFile::new("a.txt", "a"));
        let by_line = ctx.text_file(&file).unwrap().to_debug_string();
        for lineage in [by_line, ctx.whole_text_files(&file).unwrap().to_debug_string()] {
            assert!(lineage.contains(file!()) && !lineage.contains("src/io"), "{lineage}");
        }
    }

    #[test]
    fn invalid_text_names_its_line() {
        let sound = "é\r\nb\rc\n".repeat(1000);
        let bytes = [sound.as_bytes(), b"\xe9\nd\n\xff"].concat();
        let packed = zstd::encode_all(&bytes[..], 1).unwrap();
        let lone_surrogate = [utf16(&(sound + "\r"), u16::to_le_bytes), vec![0, 0xdc]].concat();
        for (bytes, expected) in [
            (bytes, "a.txt, line 3001: the text is not valid UTF-8"),
            (packed, "a.txt, line 3001: the text is not valid UTF-8"),
            (lone_surrogate, "a.txt, line 3002: the text is not valid UTF-16LE"),
        ] {
            let file = TempFile::new("a.txt", &bytes);
            for ctx in contexts(bytes.len()) {
                assert_error(ctx.text_file(&file).unwrap().count(), expected);
            }
            assert_error(contents(&file), expected);
        }
    }

    #[test]
    #[ignore = "takes 2 GiB of memory"]
    fn a_line_may_have_a_gibibyte() {
        let file = TempFile::new("a.txt", "a\n");
        let lengths = |len: u64| {
            fs::File::options().write(true).open(&file).unwrap().set_len(2 + len).unwrap();
            partitioned(1).text_file(&file)?.map(|line| line.len()).collect()
        };
        assert_eq!(lengths(1 << 30).unwrap(), [1, 1 << 30]);
        assert_error(lengths((1 << 30) + 1), "line 2: the line is longer than the limit of 1 GiB");
    }

    #[test]
    fn an_archive_is_one_partition_of_all_its_members() {
        let skippable = b"\x50\x2a\x4d\x18\x01\0\0\0!".to_vec();
        for members in [vec![gzip("a\nb"), gzip("c\n")], vec![skippable, zstd("a\nb"), zstd("c\n")]]
        {
            let file = TempFile::new("a.txt", members.concat());
            let rdd = partitioned(1).text_file_with(&file, 8).unwrap();
            assert_eq!(rdd.glom().collect().unwrap(), [["a", "bc"]]);
        }
    }

    #[test]
    fn a_truncated_archive_is_an_error() {
        for (format, bytes) in [("gzip", gzip("1 1:1\n0 2:1\n")), ("zstd", zstd("1 1:1\n0 2:1\n"))]
        {
            let expected = format!("cut: cannot unpack the {format}");
            for len in 4..bytes.len() {
                let file = TempFile::new("cut", &bytes[..len]);
                assert_error(lines(&file), &expected);
                assert_error(contents(&file), &expected);
                assert_error(partitioned(1).read_csv(&file), &expected);
            }
        }
    }

    #[test]
    fn the_other_readers_take_zstd() {
        let ctx = partitioned(2);
        let table = ctx.read_table(TempFile::new("a", zstd("a,b\n1,2\n"))).unwrap();
        assert_eq!(render(&table).unwrap(), "a b | 1 2");
        assert_eq!(ctx.read_libsvm(TempFile::new("a", zstd("1 3:1\n"))).unwrap().width(), 3);
        assert_eq!(Format::of("a.svm.zst").unwrap(), Format::Libsvm);
    }

    #[test]
    fn a_file_may_grow_but_not_change() {
        let file = TempFile::new("a.log", "a\nb\n");
        let rdd = partitioned(2).text_file(&file).unwrap();
        fs::File::options().append(true).open(&file).unwrap().write_all(b"c\n").unwrap();
        assert_eq!(rdd.collect().unwrap(), ["a", "b"]);
        for other in ["a\n", "something longer\n"] {
            fs::write(&file, other).unwrap();
            assert_error(rdd.collect(), "a.log: the file has been replaced or cut short");
        }
        fs::remove_file(&file).unwrap();
        assert!(matches!(rdd.collect(), Err(firesteel::Error::Io { .. })));
    }

    #[test]
    #[cfg(unix)]
    fn a_pipe_serves_many_actions() {
        use std::os::fd::AsRawFd;

        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(&gzip("\u{feff}a\nb\n")).unwrap();
        drop(writer);
        let rdd = partitioned(2).text_file(format!("/dev/fd/{}", reader.as_raw_fd())).unwrap();
        assert_eq!(rdd.count().unwrap(), 2);
        assert_eq!(rdd.collect().unwrap(), ["a", "b"]);
    }
}

mod paths {
    use super::*;

    #[test]
    fn a_folder_gives_its_visible_files_in_order() {
        let folder = tree(["b", "a", "_SUCCESS", ".a.crc", "_temporary/c"]);
        assert_eq!(lines(&folder).unwrap(), ["a", "b"]);
        assert_eq!(lines(folder.path().join("_SUCCESS")).unwrap(), ["_SUCCESS"]);
        assert!(lines(tree([])).unwrap().is_empty());
        assert!(contents(tree([])).unwrap().is_empty());
        assert_error(lines(tree(["a", "more/b"])), "more: this is a subfolder");
    }

    #[test]
    fn globs() {
        let folder = tree(["a.txt", "b.log", "_c.txt", "d/e.txt", "d/f/g.txt", "_h/i", "j/k"]);
        let read = |pattern| lines(folder.path().join(pattern)).map(|names| names.join(" "));
        for (pattern, expected) in [
            ("*.txt", "a.txt"),
            ("[ab].???", "a.txt b.log"),
            ("j*", "j/k"),
            ("_h/*", "_h/i"),
            ("**/*.txt", "a.txt d/e.txt d/f/g.txt"),
            ("**", "a.txt b.log d/e.txt d/f/g.txt j/k"),
        ] {
            assert_eq!(read(pattern).unwrap(), expected, "{pattern}");
        }
        assert_error(read("*.csv"), "*.csv: nothing matches this glob");
        assert_error(read("[a"), "this is not a valid glob");
        assert_error(read("d*"), "f: this is a subfolder");
        assert!(matches!(read("missing"), Err(firesteel::Error::Io { .. })));
    }

    #[test]
    fn what_exists_is_not_a_glob() {
        let folder = tree(["a[1]", "a1", "b[1]/c", "b1/c"]);
        assert_eq!(lines(folder.path().join("a[1]")).unwrap(), ["a[1]"]);
        assert_eq!(lines(folder.path().join("b[1]/*")).unwrap(), ["b[1]/c"]);
    }

    #[test]
    fn whole_files_come_with_their_paths_even_if_empty() {
        let folder = tree(["a", "b"]);
        fs::write(folder.path().join("a"), "").unwrap();
        let path = |name| folder.path().join(name).display().to_string();
        let files = partitioned(8).whole_text_files(&folder).unwrap().glom().collect().unwrap();
        assert_eq!(files, [[(path("a"), String::new())], [(path("b"), "b".into())]]);
    }

    #[test]
    fn thousands_of_files_are_not_held_open() {
        let names = Vec::from_iter((0..3000).map(|i| format!("{i:04}")));
        let (ctx, folder) = (Context::new().unwrap(), tree(names.iter().map(String::as_str)));
        let by_line = ctx.text_file(&folder).unwrap();
        let whole = ctx.whole_text_files(&folder).unwrap();
        assert_eq!(whole.num_partitions(), 64);
        assert_eq!(by_line.collect().unwrap(), names);
        assert_eq!(whole.map(|(_, contents)| contents).collect().unwrap(), names);
        #[cfg(target_os = "linux")]
        assert!(names_in("/proc/self/fd").len() < 500);
    }
}

mod saving {
    use super::*;

    fn numbers() -> Rdd<u64> {
        partitioned(1).parallelize_with(1..3, 3)
    }

    /// A collection whose computation calls `meddle` with `path`.
    fn meddling(path: &Path, meddle: fn(&Path)) -> Rdd<u64> {
        let path = path.to_owned();
        numbers().map(move |x| {
            if x == 2 {
                meddle(&path);
            }
            x
        })
    }

    fn failing() -> Rdd<u64> {
        meddling(Path::new(""), |_| panic!("no twos"))
    }

    #[test]
    fn the_layout_is_sparks() {
        let root = tree([]);
        let out = root.path().join("made/too/out/");
        numbers().save_as_text_file(&out).unwrap();
        assert_eq!(names_in(&out), ["_SUCCESS", "part-00000", "part-00001", "part-00002"]);
        assert_eq!(contents(&out).unwrap(), ["", "1\n", "2\n"]);
        assert_eq!(names_in(&root), ["made"]);
        let permissions = |path: &Path| fs::metadata(path).unwrap().permissions();
        assert_eq!(permissions(&out), permissions(&root.path().join("made")));
    }

    #[test]
    fn no_partitions_make_an_empty_save() {
        let root = tree([]);
        let out = root.path().join("out");
        partitioned(1).text_file(&root).unwrap().save_as_text_file(&out).unwrap();
        assert_eq!(names_in(&out), ["_SUCCESS"]);
    }

    #[test]
    fn a_failure_changes_nothing() {
        let root = tree([]);
        let out = root.path().join("above/out");
        assert_error(failing().save_as_text_file(&out), "no twos");
        assert!(names_in(&root).is_empty());

        numbers().save_as_text_file(&out).unwrap();
        assert_error(failing().save_as_text_file_replacing(&out), "no twos");
        assert_eq!(lines(&out).unwrap(), ["1", "2"]);
        assert_eq!(names_in(root.path().join("above")), ["out"]);
    }

    #[test]
    fn what_exists_is_refused_before_the_work() {
        let root = tree(["file", "save/_SUCCESS"]);
        fs::create_dir(root.path().join("empty")).unwrap();
        for name in ["file", "file/", "save", "empty"] {
            assert_error(failing().save_as_text_file(root.path().join(name)), "already exists");
        }
        assert_error(failing().save_as_text_file(root.path().join("file/out")), "file/out: ");
        assert_error(failing().save_as_text_file(""), "must end in the name of a folder");
        assert_eq!(names_in(&root), ["empty", "file", "save"]);
    }

    #[test]
    fn what_appears_during_the_work_is_refused_too() {
        let root = tree(["save/_SUCCESS"]);
        let [folder, file, save] = ["folder", "file", "save"].map(|name| root.path().join(name));
        let rdd = meddling(&folder, |path| fs::create_dir(path).unwrap());
        assert_error(rdd.save_as_text_file(&folder), "already exists");
        assert!(names_in(&folder).is_empty());

        let write = |path: &Path| fs::write(path, "mine").unwrap();
        assert_error(meddling(&file, write).save_as_text_file(&file), "already exists");
        let rdd = meddling(&save.join("notes"), write);
        assert_error(rdd.save_as_text_file_replacing(&save), "notes");
        assert_eq!(lines(root.path().join("*")).unwrap(), ["mine", "mine"]);
        assert_eq!(names_in(&root), ["file", "folder", "save"]);
    }

    #[test]
    fn only_a_save_is_replaced() {
        for (names, expected) in [
            (&["out"][..], "is not a folder"),
            (&["out/_SUCCESS", "out/.git"], ".git"),
            (&["out/_SUCCESS", "out/part-00000.parquet"], "part-00000.parquet"),
            (&["out/_SUCCESS", "out/part-00000/mine"], "part-00000"),
            (&["out/part-00000"], "has no _SUCCESS"),
        ] {
            let root = tree(names.iter().copied());
            assert_error(failing().save_as_text_file_replacing(root.path().join("out")), expected);
            assert!(names.iter().all(|name| root.path().join(name).is_file()));
        }
        let root = tree(["spark/_SUCCESS", "spark/part-00007", "spark/.part-00007.crc"]);
        fs::create_dir(root.path().join("empty")).unwrap();
        for out in ["spark", "empty", "new"].map(|name| root.path().join(name)) {
            numbers().save_as_text_file_replacing(&out).unwrap();
            assert_eq!(lines(&out).unwrap(), ["1", "2"]);
        }
        assert_eq!(names_in(&root), ["empty", "new", "spark"]);
    }

    #[test]
    fn a_collection_can_replace_the_folder_that_it_reads() {
        let root = tree([]);
        let out = root.path().join("out");
        numbers().save_as_text_file(&out).unwrap();
        let doubled = partitioned(1).text_file(&out).unwrap().map(|line| line.repeat(2));
        doubled.save_as_text_file_replacing(&out).unwrap();
        assert_eq!(contents(&out).unwrap(), ["11\n", "22\n"]);
    }

    #[test]
    #[cfg(unix)]
    fn replacing_keeps_links_and_permissions() {
        use std::os::unix::fs::{PermissionsExt, symlink};

        let root = tree(["out/_SUCCESS"]);
        let (out, link) = (root.path().join("out"), root.path().join("link"));
        fs::set_permissions(&out, fs::Permissions::from_mode(0o700)).unwrap();
        symlink("out", &link).unwrap();
        numbers().save_as_text_file_replacing(&link).unwrap();
        assert!(link.is_symlink());
        assert_eq!(lines(&out).unwrap(), ["1", "2"]);
        assert_eq!(fs::metadata(&out).unwrap().permissions().mode() & 0o777, 0o700);
    }
}
