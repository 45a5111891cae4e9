//! Devices with a handoff store in memory, on one scratch folder.

use std::path::{Path, PathBuf};

use prism_handoff::{Fingerprint, Handoff, Link, Pulled, Pushed, Standing, Store};
use prism_ledger::{Home, now};
use tempfile::TempDir;

#[derive(Default)]
pub struct Kept(pub Vec<Handoff>);

impl Store for Kept {
    fn all(&mut self) -> Result<Vec<Handoff>, String> {
        Ok(self.0.clone())
    }

    fn save(&mut self, handoff: Handoff, _: String) -> Result<(), String> {
        self.0.retain(|it| (&it.project, &it.role) != (&handoff.project, &handoff.role));
        self.0.insert(0, handoff);
        Ok(())
    }
}

pub struct Device {
    pub home: TempDir,
    pub id: Fingerprint,
    pub kept: Kept,
    synced: PathBuf,
}

pub fn handoff(summary: &str, todos: &[&str]) -> Handoff {
    let open_todos = todos.iter().map(|it| it.to_string()).collect();
    Handoff { project: "atlas".into(), last_summary: summary.into(), open_todos, ..<_>::default() }
}

/// Each has approved all the others.
pub fn paired<const N: usize>() -> (TempDir, [Device; N]) {
    let synced = tempfile::tempdir().unwrap();
    let devices = [(); N].map(|()| Device::new(synced.path(), "laptop"));
    for device in &devices {
        devices.iter().filter(|it| it.id != device.id).for_each(|it| device.approve(it));
    }
    (synced, devices)
}

impl Device {
    pub fn new(synced: &Path, name: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let id = Link::enable(&Home::at(home.path()), synced, Some(name)).unwrap().fingerprint();
        Device { home, id, kept: Kept::default(), synced: synced.into() }
    }

    pub fn link(&self) -> Link {
        Link::open(&Home::at(self.home.path())).unwrap().unwrap()
    }

    pub fn approve(&self, other: &Device) {
        self.link().approve(other.id).unwrap();
    }

    pub fn file(&self, kind: &str) -> PathBuf {
        self.synced.join(format!("prism-handoff/{}.{kind}", self.id))
    }

    pub fn push(&mut self) -> Pushed {
        self.link().push(&mut self.kept, now()).unwrap()
    }

    pub fn save(&mut self, summary: &str, todos: &[&str]) -> Pushed {
        self.kept.save(handoff(summary, todos), String::new()).unwrap();
        self.push()
    }

    pub fn pull(&mut self) -> Pulled {
        self.link().pull(&mut self.kept, None, now()).unwrap()
    }

    /// The summary, and the to-dos in order of the alphabet.
    pub fn has(&self) -> (&str, Vec<&str>) {
        let Some(it) = self.kept.0.first() else { return ("", Vec::new()) };
        let mut todos = Vec::from_iter(it.open_todos.iter().map(String::as_str));
        todos.sort();
        (&it.last_summary, todos)
    }

    pub fn sees(&self, other: &Device) -> Option<Standing> {
        let devices = self.link().survey().unwrap().devices;
        devices.iter().find(|it| it.fingerprint == other.id).map(|it| it.standing)
    }

    fn identity(&self) -> age::x25519::Identity {
        std::fs::read_to_string(self.home.path().join("handoff/age.key")).unwrap().parse().unwrap()
    }

    /// With its key alone, as its holder could without Prism.
    pub fn unseal(&self, sender: &Device) -> Option<Vec<u8>> {
        age::decrypt(&self.identity(), &std::fs::read(sender.file("age")).unwrap()).ok()
    }

    /// As anyone can, from its announcement.
    pub fn sealed(&self, plain: &[u8]) -> Vec<u8> {
        age::encrypt(&self.identity().to_public(), plain).unwrap()
    }

    #[track_caller]
    pub fn refuses(&mut self, words: &str) {
        let (before, pulled) = (self.kept.0.clone(), self.pull());
        assert!(pulled.refused.iter().any(|it| it.why.contains(words)), "{pulled:?}");
        assert_eq!(self.kept.0, before);
    }
}
