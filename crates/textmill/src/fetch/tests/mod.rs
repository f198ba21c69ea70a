use super::*;

#[test]
fn the_sample_needs_no_cache() {
    let context = Context::new("/nowhere");
    assert_eq!(catalog::all().len(), 12);
    let splits = obtain(&catalog::get("sample").unwrap(), &context).unwrap().splits(&context).unwrap();
    assert_eq!(&*splits[1].1[0].name, "sample.valid.txt");
}
