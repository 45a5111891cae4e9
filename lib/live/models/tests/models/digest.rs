use std::fs::{self, File};
use std::process::Command;

use crate::files::Home;

const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

#[test]
fn one_files_digest_is_its_sha256_and_follows_a_change_that_keeps_size_and_time() {
    let home = Home::new();
    let (library, path) = (home.library(), home.write("extra/a.gguf", "abd"));
    let model = library.resolve("a").unwrap();
    let before = library.digest(&model).unwrap();
    assert!(before.is_current());
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    fs::write(&path, "abc").unwrap();
    File::open(&path).unwrap().set_modified(modified).unwrap();
    assert!(!before.is_current());
    assert_eq!(library.digest(&model).unwrap().sha256, ABC);
}

#[test]
fn a_digest_is_remembered_and_a_damaged_note_is_not_believed() {
    let home = Home::new();
    home.write("own/a.gguf", "abc");
    let digest = || home.library().digest(&home.library().resolve("a").unwrap()).unwrap().sha256;
    assert_eq!(digest(), ABC);
    let note = fs::read_dir(home.path("own/.digests")).unwrap().next().unwrap().unwrap().path();
    let text = fs::read_to_string(&note).unwrap();
    for (written, expected) in [(&*"0".repeat(64), &*"0".repeat(64)), ("00", ABC)] {
        fs::write(&note, text.replace(ABC, written)).unwrap();
        assert_eq!(digest(), expected);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn several_files_digest_as_the_documented_commands_do() {
    let home = Home::new();
    let library = home.library();
    home.onnx("own/phi");
    for name in
        "m-00001-of-00002.gguf,m-00002-of-00002.gguf,phi/a/b,phi/a.b,phi/Z z,phi/c\\d,phi/.cache/x"
            .split(',')
    {
        home.write(&format!("own/{name}"), name);
    }
    let all =
        r"find -L * -type f ! -path '*/.*' | LC_ALL=C sort | tr '\n' '\0' | xargs -0 sha256sum";
    for (name, folder, list) in [("m", "own", "sha256sum m-*-of-*.gguf"), ("phi", "own/phi", all)] {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{list} | sha256sum")]).current_dir(home.path(folder));
        let digest = library.digest(&library.resolve(name).unwrap()).unwrap();
        assert_eq!(digest.sha256.as_bytes(), &shell.output().unwrap().stdout[..64]);
        home.write("own/phi/added", name);
        assert_eq!(digest.is_current(), name == "m");
    }
}
