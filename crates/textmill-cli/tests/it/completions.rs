//! The completion scripts.

use crate::sandbox::Sandbox;

#[test]
fn bash_completes_commands_options_values_and_catalog_names() {
    let script = r#"
        source <(textmill completions bash)
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        $(complete -p textmill | sed 's/.*-F //') "${COMP_WORDS[$# - 1]}" "${COMP_WORDS[$# - 2]}"
        echo "${COMPREPLY[*]}"
    "#;
    let sandbox = Sandbox::with(&[("complete", script)]);
    for (typed, offered) in [
        ("prep", "prepare"),
        ("cache cl", "clean"),
        ("check-links mrp", "mrpc"),
        ("prepare sample --min-c", "--min-count"),
        ("cat sample --enc", "--encoding"),
        ("cat sample --min-c", ""),
        ("export store --to nano", "nanogpt"),
        ("info wikitext2", "wikitext2 wikitext2-raw"),
    ] {
        assert_eq!(sandbox.ok(&format!("bash complete textmill {typed}")).trim(), offered);
    }
}

#[test]
fn every_shell_has_a_script() {
    let sandbox = Sandbox::new();
    for shell in ["elvish", "fish", "powershell", "zsh"] {
        assert!(sandbox.ok(&format!("textmill completions {shell}")).contains("min-count"), "{shell}");
    }
    sandbox.fails("textmill completions csh", 2, &["bash"]);
}
