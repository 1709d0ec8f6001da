//! Persistence, the memory limit, and scratch files.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use firesteel::prelude::*;

use crate::support::assert_error;
use crate::{Log, sorted};

/// Ten partitions of 80,000 bytes, and a way to ask how many have been computed since last asked.
fn tracked(ctx: &Context) -> (Rdd<u64>, impl Fn() -> u64 + use<>) {
    let computed = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&computed);
    let count = move |i: u64| {
        counter.fetch_add(u64::from(i.is_multiple_of(10_000)), SeqCst);
        i
    };
    (ctx.range_with(0..100_000, 10).map(count), move || computed.swap(0, SeqCst))
}

const SUM: u64 = 99_999 * 100_000 / 2;

fn limited(bytes: u64) -> Context {
    Context::builder().threads(1).memory_limit(bytes).build().unwrap()
}

#[test]
fn each_level_keeps_what_it_can() {
    let levels = [
        (StorageLevel::Memory, 6, 320_000..320_001),
        (StorageLevel::MemoryAndDisk, 0, 320_000..350_001),
        (StorageLevel::Disk, 0, 0..1),
    ];
    for (level, recomputed, in_memory) in levels {
        let ctx = limited(350_000);
        let (numbers, computed) = tracked(&ctx);
        let kept = numbers.persist(level);
        assert_eq!((kept.sum().unwrap(), computed()), (SUM, 10));
        // Evicting its own partitions would have left a scan no hits at all.
        assert_eq!((kept.sum().unwrap(), computed()), (SUM, recomputed));
        assert!(in_memory.contains(&ctx.memory_used()));

        kept.unpersist();
        assert_eq!((kept.sum().unwrap(), computed(), ctx.memory_used()), (SUM, 10, 0));
    }
}

#[test]
fn the_longest_unused_collection_gives_up_whole_partitions() {
    for (level, recomputed) in [(StorageLevel::Memory, 5), (StorageLevel::MemoryAndDisk, 0)] {
        let ctx = limited(2_000_000);
        let [(old, old_computed), (used, used_computed), (new, _)] =
            [(); 3].map(|()| tracked(&ctx));
        let [old, used, new] = [old, used, new].map(|numbers| numbers.persist(level));
        for numbers in [&used, &old, &used, &new] {
            assert_eq!(numbers.sum().unwrap(), SUM);
        }
        assert_eq!((old_computed(), used_computed(), ctx.memory_used()), (10, 10, 2_000_000));
        assert_eq!((used.sum().unwrap(), used_computed()), (SUM, 0));
        drop(new);
        assert_eq!((old.sum().unwrap(), old_computed()), (SUM, recomputed));
    }
}

#[test]
fn the_limit_counts_heap_data_and_is_given_back() {
    let ctx = limited(1 << 30);
    let texts = ctx.range(0..10_000).map(|i| vec!["x".repeat(i as usize % 1000); 2]).cache();
    assert_eq!(texts.count().unwrap(), 10_000);
    assert!((10_000_000..12_500_000).contains(&ctx.memory_used()), "{}", ctx.memory_used());
    drop(texts);
    assert_eq!(ctx.memory_used(), 0);
    assert!(crate::context().memory_limit() >= 64 << 20);
}

#[test]
fn a_checkpoint_cuts_the_lineage_and_keeps_the_partitioner() {
    let ctx = limited(1 << 30);
    let (numbers, computed) = tracked(&ctx);
    let saved = numbers.key_by(|i| i % 3).reduce_by_key(|a, b| a + b).checkpoint().unwrap();
    assert_eq!(
        (computed(), ctx.memory_used(), saved.to_debug_string().lines().count()),
        (10, 0, 1)
    );
    assert_eq!(
        (saved.values().sum().unwrap(), computed(), saved.partitioner()),
        (SUM, 0, Some(Partitioner::hash(10)))
    );
}

#[test]
fn a_scratch_folder_that_refuses_writes_is_a_clear_error() {
    let folder = tempfile::tempdir().unwrap();
    let ctx = Context::builder().memory_limit(0).scratch(folder.path()).build().unwrap();
    let name = folder.path().display().to_string();
    drop(folder);
    assert_error(
        ctx.range(0..10).repartition(2).count(),
        &format!("cannot write a scratch file in {name}"),
    );
    assert_error(Context::builder().scratch(name).build(), "an existing folder");
}

#[test]
fn a_type_that_cannot_be_read_back_is_an_error_not_a_wrong_value() {
    #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u64),
    }
    assert_error(
        limited(0).range(0..10).map(Untagged::Number).repartition(2).collect(),
        "untagged",
    );
}

/// Scratch files have no names, but Linux shows a process the files that it has open.
#[cfg(target_os = "linux")]
mod damaged {
    use std::fs::{self, File};
    use std::os::unix::fs::{FileExt, MetadataExt};

    use super::*;

    fn open_in(folder: &tempfile::TempDir) -> Vec<File> {
        let links =
            fs::read_dir("/proc/self/fd").unwrap().filter_map(|entry| Some(entry.ok()?.path()));
        let inside = links.filter(|link| {
            fs::read_link(link).is_ok_and(|file| file.parent() == Some(folder.path()))
        });
        inside.map(|link| File::options().write(true).open(link).unwrap()).collect()
    }

    fn damage(folder: &tempfile::TempDir, truncate: bool) {
        for file in open_in(folder) {
            let middle = file.metadata().unwrap().len() / 2;
            if truncate { file.set_len(middle) } else { file.write_all_at(b"damage", middle) }
                .unwrap();
        }
    }

    #[test]
    fn lost_or_corrupt_scratch_files_are_computed_again() {
        let folder = tempfile::tempdir().unwrap();
        let (ctx, log) = Log::of(Context::builder().memory_limit(0).scratch(folder.path()));
        let mut chain = tracked(&ctx).0.persist(StorageLevel::Disk);
        for _ in 0..8 {
            chain = chain.repartition(3);
        }
        let chain = chain.sort_by(|&i| i).persist(StorageLevel::Disk);
        assert_eq!(chain.sum().unwrap(), SUM);
        assert!(log.total(|task| task.spilled_bytes) > 2_000_000);
        for truncate in [true, false] {
            damage(&folder, truncate);
            assert!(chain.collect().unwrap().into_iter().eq(0..100_000));
            assert!(log.stages().contains(&"repartition"));
        }
    }

    #[test]
    fn a_damaged_checkpoint_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let saved = tracked(&Context::builder().scratch(folder.path()).build().unwrap())
            .0
            .checkpoint()
            .unwrap();
        damage(&folder, false);
        assert_error(saved.sum(), "checksum does not match");
    }

    #[test]
    fn scratch_files_are_nameless_and_go_with_their_collection() {
        let folder = tempfile::tempdir().unwrap();
        let ctx = Context::builder().memory_limit(0).scratch(folder.path()).build().unwrap();
        let distinct = ctx.range(0..1000).map(|i| i % 3).distinct();
        assert_eq!(sorted(&distinct), [0, 1, 2]);
        let links: Vec<_> =
            open_in(&folder).iter().map(|file| file.metadata().unwrap().nlink()).collect();
        assert_eq!((links, folder.path().read_dir().unwrap().count()), (vec![0], 0));
        drop(distinct);
        assert!(open_in(&folder).is_empty());
    }
}
