// Random numbers and identifiers. A generator is as deterministic as its seed and its history.

#[opaque] crate getrandom;

#[says(random)] struct rand::rngs::ThreadRng;

impl core::default::Default for rand::rngs::ThreadRng {
    #[source(random)] fn default();
}
mod rand {
    #[help("use a generator from `SeedableRng::seed_from_u64`, such as `StdRng`, and take the seed as an input")]
    #[source(random)] fn random();
    #[help("use a generator from `SeedableRng::seed_from_u64`, such as `StdRng`, and take the seed as an input")]
    #[cfg(not(version = "0.10"))] #[source(random)] fn thread_rng();
    #[help("use a generator from `SeedableRng::seed_from_u64`, such as `StdRng`, and take the seed as an input")]
    #[cfg(any(version = "0.9", version = "0.10"))]
    #[source(random)] fn rng, random_iter, random_range, random_bool, random_ratio, fill(argument);
    #[cfg(version = "0.10")] #[source(random)] fn make_rng();
}
impl rand_core::SeedableRng for _ {
    #[help("use a generator from `SeedableRng::seed_from_u64`, such as `StdRng`, and take the seed as an input")]
    #[cfg(any(version = "0.5", version = "0.6"))] #[source(random)] fn from_entropy();
    #[help("use a generator from `SeedableRng::seed_from_u64`, such as `StdRng`, and take the seed as an input")]
    #[cfg(version = "0.9")] #[source(random)] fn from_os_rng, try_from_os_rng();
}
// These have no state, so every value of the type is a source.
#[cfg(any(version = "0.7", version = "0.8", version = "0.9"))] #[always(random)] struct rand::rngs::OsRng;
#[cfg(version = "0.10")] #[always(random)] struct rand::rngs::SysRng;
#[cfg(feature = "sys_rng")] #[always(random)] struct getrandom::SysRng;

impl rand::seq::SliceRandom for _ {
    // Shuffling changes the order and nothing else.
    #[does(disturb(generator, length(self)); reorder(self, generator))] fn shuffle(&mut self, generator);
}

mod fastrand {
    #[help("use a `fastrand::Rng::with_seed`, and take the seed as an input")]
    #[source(random)]
    fn bool, char, alphabetic, alphanumeric, lowercase, uppercase, digit, choice, shuffle, f32, f64, get_seed,
        u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize(argument);
}
impl fastrand::Rng {
    #[help("use `Rng::with_seed`, and take the seed as an input")]
    #[source(random)] fn new();
}
impl core::default::Default for fastrand::Rng {
    #[source(random)] fn default();
}

mod getrandom {
    #[cfg(any(version = "0.1", version = "0.2"))] #[source(random)] fn getrandom(buffer);
    #[cfg(not(any(version = "0.1", version = "0.2")))] #[source(random)] fn fill, fill_uninit, u32, u64(buffer);
}

impl uuid::Uuid {
    #[help("derive the identifier from the data with `Uuid::new_v5`, or take it as an input")]
    #[cfg(feature = "v4")] #[source(random)] fn new_v4();
    #[help("derive the identifier from the data with `Uuid::new_v5`, or take it as an input")]
    #[cfg(feature = "v7")] #[source(random)] fn new_v7, now_v7(timestamp);
    #[cfg(feature = "v1")] #[source(random)] fn now_v1(node);
    #[cfg(feature = "v6")] #[source(random)] fn now_v6(node);
}
impl uuid::Timestamp {
    #[cfg(version = "1")] #[source(time)] fn now(context);
}
