//! Trees and notes, against published vectors and against Cloudflare's crates.

#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use base64::{Engine, prelude::BASE64_STANDARD};
use prism_chain::Checkpoint;
use prism_chain::merkle::{self, Tree, extends, includes};
use prism_chain::note::Note;
use prism_receipt::{Hash, PublicKey, SecretKey};
use serde_json::Value;
use tlog_tiles::tlog;

struct Stored(Vec<tlog::Hash>);

impl tlog::HashReader for Stored {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<tlog::Hash>, tlog::Error> {
        Ok(indexes.iter().map(|at| self.0[*at as usize]).collect())
    }
}

fn ours(hashes: Vec<tlog::Hash>) -> Vec<Hash> {
    hashes.into_iter().map(|hash| Hash(hash.0)).collect()
}

#[test]
fn roots_and_paths_are_another_librarys_in_any_order_of_leaves() {
    let (mut random, mut stored) = (fastrand::Rng::with_seed(6962), Stored(Vec::new()));
    let leaf = |index: u64| merkle::leaf(&index.to_le_bytes());
    for size in 1..=70_u64 {
        let more = tlog::stored_hashes(size - 1, &(size - 1).to_le_bytes(), &stored).unwrap();
        stored.0.extend(more);
        let (index, mut order) = (random.u64(..size), Vec::from_iter(0..size));
        random.shuffle(&mut order);
        let mut halves = [Tree::default(), Tree::default()];
        order.into_iter().for_each(|at| halves[random.usize(..2)].add(at, leaf(at), at == index));
        let [mut tree, other] = halves;
        tree.merge(other);

        let root = |size| (size, Hash(tlog::tree_hash(size, &stored).unwrap().0));
        let (whole, earlier) = (root(size), root(index + 1));
        assert_eq!([tree.root(size), tree.root(index + 1)], [Some(whole.1), Some(earlier.1)]);
        let inside = tree.inclusion(index, size).unwrap();
        let onward = tree.consistency(index + 1, size).unwrap();
        assert_eq!(inside, ours(tlog::prove_record(size, index, &stored).unwrap()));
        assert_eq!(onward, ours(tlog::prove_tree(size, index + 1, &stored).unwrap()));
        assert!(includes(whole, index, leaf(index), &inside) && extends(whole, earlier, &onward));

        assert!(!includes(whole, index, leaf(size), &inside));
        assert!(!includes(whole, index + 1, leaf(index), &inside));
        assert!(!extends(whole, (earlier.0, leaf(size)), &onward));
        assert!(!extends(whole, earlier, &[&onward[..], &[whole.1]].concat()));
        assert!(!extends(whole, (0, earlier.1), &[]));
    }
}

#[test]
fn a_path_in_ten_million_leaves_has_at_most_24_hashes() {
    let leaf = Hash([0; 32]);
    let root = (0..24).fold(leaf, |hash, _| Hash::of_parts([&[1][..], &hash.0, &leaf.0]));
    assert!(includes((10_000_000, root), 0, leaf, &[leaf; 24]));
}

#[test]
fn another_library_verifies_a_checkpoint() {
    let key = SecretKey::from_seed(&[1; 32]);
    let text = Checkpoint::sign("acme", 7, Hash([2; 32]), Hash([3; 32]), &key).to_string();
    let typed = [&[1][..], &key.public().to_bytes()].concat();
    let id = signed_note::key_id("acme", &typed);
    let verifier = format!("acme+{id:08x}+{}", BASE64_STANDARD.encode(typed));
    let verifier = signed_note::StandardVerifier::new(&verifier).unwrap();
    let note = signed_note::Note::from_bytes(text.as_bytes()).unwrap();
    let (good, _) = note.verify(&signed_note::VerifierList::new(vec![Box::new(verifier)])).unwrap();
    let stated = tlog_tiles::Checkpoint::from_bytes(note.text()).unwrap();
    assert_eq!((good.len(), stated.size(), stated.hash().0), (1, 7, [2; 32]));
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
#[allow(clippy::disallowed_methods, reason = "it reads the public vectors")]
fn the_published_vectors_hold() {
    let corpus = std::env::var("PRISM_CORPUS").unwrap();
    let read = |name: &str| std::fs::read_to_string(format!("{corpus}/crypto/{name}")).unwrap();
    let json = |name: &str| read(&format!("rfc6962/{name}.json")).parse::<Value>().unwrap();
    let hex = |text: &Value| const_hex::decode(text.as_str().unwrap()).unwrap();
    let (vectors, mut tree) = (json("tree"), Tree::default());
    for (index, data) in (0..).zip(vectors["leaves_hex"].as_array().unwrap()) {
        tree.add(index, merkle::leaf(&hex(data)), false);
        let root = &vectors["root_hex_by_size"][index as usize + 1];
        assert_eq!(tree.root(index + 1).unwrap().0.to_vec(), hex(root));
    }

    let bytes = |text: &str| BASE64_STANDARD.decode(text.trim()).unwrap();
    let hash = |text: &Value| Hash(bytes(text.as_str().unwrap()).try_into().unwrap());
    let path = |it: &Value| Vec::from_iter(it["proof"].as_array().into_iter().flatten().map(hash));
    let pair =
        |it: &Value, number: &str, digest: &str| (it[number].as_u64().unwrap(), hash(&it[digest]));
    for number in 0..5 {
        let it = json(&format!("inclusion-{number}"));
        let (index, leaf) = pair(&it, "leafIdx", "leafHash");
        assert!(includes(pair(&it, "treeSize", "root"), index, leaf, &path(&it)));
        let it = json(&format!("consistency-{number}"));
        assert!(extends(pair(&it, "size2", "root2"), pair(&it, "size1", "root1"), &path(&it)));
    }

    for name in ["go", "c2sp"] {
        let [key, text] = ["vkey", "note"].map(|it| read(&format!("signed-note/{name}.{it}")));
        let key = bytes(key.splitn(3, '+').last().unwrap());
        let keys = [PublicKey::from_bytes(key[1..].try_into().unwrap()).unwrap()];
        let [note] = &Note::parse_all(&text).unwrap()[..] else { panic!("{name} is one note") };
        assert_eq!((note.check(&keys), note.to_string()), (Ok(()), text.clone()));
        assert!(Note::parse_all(&format!("A{text}")).unwrap()[0].check(&keys).is_err());
    }
}
