//! A few values by name, as a JSON object holds them.

use crate::Text;

/// A small map, kept in order of name. At this size a list beats a tree or a hash table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Named<'a, T>(Vec<(Text<'a>, T)>);

impl<'a, T> Named<'a, T> {
    pub(crate) fn from_distinct(mut entries: Vec<(Text<'a>, T)>) -> Self {
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Named(entries)
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: impl Into<Text<'a>>, value: T) {
        let name = name.into();
        match self.0.binary_search_by(|(key, _)| key.cmp(&name)) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (name, value)),
        }
    }

    /// The value of this name, which starts as the default.
    pub fn entry(&mut self, name: &str) -> &mut T
    where
        T: Default,
    {
        let at = self.0.iter().position(|(key, _)| key == name).unwrap_or_else(|| {
            let at = self.0.partition_point(|(key, _)| **key < *name);
            self.0.insert(at, (name.to_owned().into(), T::default()));
            at
        });
        &mut self.0[at].1
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> + Clone {
        self.0.iter().map(|(name, value)| (name.as_ref(), value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A copy that borrows nothing.
    pub fn to_owned(&self) -> Named<'static, T>
    where
        T: Clone,
    {
        Named(self.iter().map(|(name, value)| (name.to_owned().into(), value.clone())).collect())
    }
}

impl<T> Default for Named<'_, T> {
    fn default() -> Self {
        Named(Vec::new())
    }
}

impl<'a, N: Into<Text<'a>>, T> FromIterator<(N, T)> for Named<'a, T> {
    fn from_iter<I: IntoIterator<Item = (N, T)>>(entries: I) -> Self {
        let mut named = Self::default();
        entries.into_iter().for_each(|(name, value)| named.set(name, value));
        named
    }
}

impl<T: serde::Serialize> serde::Serialize for Named<'_, T> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}

impl<'de, T: serde::Deserialize<'de>> serde::Deserialize<'de> for Named<'static, T> {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Entries<T>(Vec<(Text<'static>, T)>);
        impl<'de, T: serde::Deserialize<'de>> serde::de::Visitor<'de> for Entries<T> {
            type Value = Named<'static, T>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("values by name")
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(
                mut self,
                mut map: A,
            ) -> Result<Self::Value, A::Error> {
                while let Some(entry) = map.next_entry()? {
                    self.0.push(entry);
                }
                let named = Named::from_distinct(self.0);
                match named.0.array_windows().find(|[a, b]| a.0 == b.0) {
                    Some([(name, _), _]) => {
                        Err(serde::de::Error::custom(format_args!("{name:?} stands twice")))
                    }
                    None => Ok(named),
                }
            }
        }
        from.deserialize_map(Entries(Vec::new()))
    }
}
