//! The file, and how processes share it.

use std::fs::{DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use prism_receipt::Time;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::types::{FromSqlError, Type};
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior};
use serde::{Serialize, de::DeserializeOwned};

use crate::Error;
use crate::search::Catalogue;

const FILE: &str = "memory.db";
const SCHEMA_VERSION: i64 = 1;
/// Another process may be rewriting a large file, to erase something.
pub(crate) const TURN_WITHIN: Duration = Duration::from_secs(60);
/// A commit returns once it is on the disk, on macOS too.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA journal_size_limit = 8388608";

pub struct Store {
    pub(crate) db: Connection,
    pub(crate) redact: fn(&mut String),
    pub(crate) catalogue: Catalogue,
}

impl Store {
    /// Makes the folder and the database, for their owner alone, if they aren't there. `redact` is
    /// given every text before it is stored.
    pub fn open(folder: &Path, redact: fn(&mut String)) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let db =
            connect(folder, &path).map_err(|why| Error::Open { path, why: why.to_string() })?;
        let mut store = Store { db, redact, catalogue: Catalogue::default() };
        // Another process may have died as it erased. A full disk must not keep readers out.
        let _ = store.erase();
        Ok(store)
    }

    /// It takes the writer's lock at once: a reader that wants it later is refused without a wait.
    pub(crate) fn write<T>(
        &mut self,
        work: impl FnOnce(&Transaction) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }
}

fn connect(folder: &Path, path: &Path) -> Result<Connection, Box<dyn std::error::Error>> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let private = || File::options().append(true).mode(0o600).clone();
    // SQLite doesn't wait for a process that is switching a new file to WAL.
    let turn = private().create(true).open(folder.join("lock"))?;
    turn.lock()?;
    // An existing file is not opened here, since closing it would drop this process's locks on it.
    match private().create_new(true).open(path) {
        Err(why) if why.kind() == ErrorKind::AlreadyExists => {}
        made => {
            made?.sync_all()?;
            for folder in std::path::absolute(folder)?.ancestors().take(2) {
                File::open(folder)?.sync_all()?;
            }
        }
    }
    let db = Connection::open(path)?;
    db.busy_timeout(TURN_WITHIN)?;
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let version: i64 = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    if version > SCHEMA_VERSION {
        let why = format!("its schema is {version}, and this Prism reads {SCHEMA_VERSION}");
        return Err(format!("{why}; update Prism").into());
    } else if version < SCHEMA_VERSION && db.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
        return Err("it is another program's database".into());
    }
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    db.execute_batch(SETTINGS)?;
    if version < SCHEMA_VERSION {
        let schema = include_str!("schema.sql");
        db.execute_batch(&format!(
            "BEGIN IMMEDIATE; {schema} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT"
        ))?;
    }
    Ok(db)
}

pub(crate) fn rows<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>, Error> {
    Ok(db.prepare(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
}

pub(crate) fn time(row: &Row, column: usize) -> rusqlite::Result<Time> {
    let ms = row.get(column)?;
    Ok(Time::from_unix_ms(ms).ok_or(FromSqlError::OutOfRange(ms))?)
}

pub(crate) fn parsed<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|why| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, why.into()))
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is made of strings, lists and numbers")
}
