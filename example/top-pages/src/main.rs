//! Prints the most visited pages of a server's log.

use tally::Tally;

const LOG: &str = "\
GET /
GET /docs
GET /pricing
GET /
GET /blog
GET /docs
GET /pricing
GET /blog
GET /
";

fn main() {
    let mut tally = Tally::default();
    for line in LOG.lines() {
        if let Some(page) = line.strip_prefix("GET ") {
            tally.record(page);
        }
    }
    println!("{} visits", tally.total());
    for (page, count) in tally.ranking() {
        println!("{count:>4} {page}");
    }
}
