//! Passwords, permissions, and that nothing is decrypted unasked.

use serde_json::{Value, json};

use super::Document;
use super::fixtures::PASSWORD;
use crate::support::tools::{Bench, Case};

fn encrypt(mut spec: Value) -> Value {
    spec["owner_password"] = spec.get("owner_password").cloned().unwrap_or(json!("owner"));
    json!({ "Encrypt": spec })
}

fn status(bench: &Bench, pdf: &Value, password: Option<&str>) -> Value {
    bench.ok("check_password", json!([pdf, password]))
}

pub fn cases() -> Vec<Case> {
    [passwords(), permissions(), stays_encrypted()].into_iter().flatten().collect()
}

fn passwords() -> Vec<Case> {
    let has_status = |name: &str, arguments, expected: &'static str| {
        Case::ok(name, "check_password", arguments, move |_, status| assert_eq!(status, expected))
    };
    let stays_text = |(index, password): (usize, &'static str)| {
        let options = json!([encrypt(json!({ "user_password": password }))]);
        Case::ok(
            format!("odd_password_{index}"),
            "transform",
            json!(["@b", null, options]),
            move |bench, out| {
                let source = json!({ "pdf": out["pdf"], "range": "z", "password": password });
                let page = bench.ok("pages", json!([null, null, [source], null, []]));
                assert_eq!(Document::read(bench, &page["pdf"], None).texts(), ["B2"]);
                assert_eq!(status(bench, &out["pdf"], Some(&password[1..])), "PasswordRefused");
            },
        )
    };
    let invalid = |name: &str, options, text| {
        Case::err(name, "transform", json!(["@a", null, options]), "InvalidRequest", text)
    };
    let aes128 = |password| encrypt(json!({ "method": "Aes128", "user_password": password }));
    let mut cases = vec![
        has_status("plain_needs_no_password", json!(["@a", "unused"]), "NotEncrypted"),
        has_status("repairable_needs_no_password", json!(["@damaged", null]), "NotEncrypted"),
        has_status("right_password", json!(["@locked", PASSWORD]), "PasswordAccepted"),
        has_status("wrong_password", json!(["@locked", "guess"]), "PasswordRefused"),
        Case::err(
            "garbage_has_no_password",
            "check_password",
            json!(["@garbage", null]),
            "ProcessFailed",
            "unable to find trailer",
        ),
        Case::new(
            "wrong_password_is_not_damage",
            "show_npages",
            json!(["@locked", "password"]),
            |_, result| {
                assert_eq!(
                    (&result["Err"]["kind"], &result["Err"]["wrong_password"]),
                    (&json!("ProcessFailed"), &json!(true))
                );
            },
        ),
        Case::ok("decrypts", "transform", json!(["@locked", PASSWORD, ["Decrypt"]]), |bench, out| {
            assert_eq!(Document::read(bench, &out["pdf"], None).texts(), ["A1", "A2", "A3"]);
        }),
        Case::ok(
            "opens_a_stamp",
            "overlay",
            json!(["@b", null, "@locked", { "password": PASSWORD }, []]),
            |bench, out| {
                assert_eq!(Document::read(bench, &out["pdf"], None).texts(), ["B1 A1", "B2 A2"]);
            },
        ),
        Case::ok(
            "old_cipher_takes_latin_letters",
            "transform",
            json!(["@a", null, [aes128("Zoë\n€5")]]),
            |bench, out| {
                assert_eq!(status(bench, &out["pdf"], Some("Zoë\n€5")), "PasswordAccepted");
                assert_eq!(status(bench, &out["pdf"], Some("Zoë")), "PasswordRefused");
            },
        ),
        Case::ok(
            "reports_hold_no_password",
            "transform",
            json!(["@a", null, [aes128("open\nsesame")]]),
            |bench, out| {
                // With this cipher, qpdf works the user's password out from the owner's.
                let report = bench.ok("check", json!([out["pdf"], "owner"]))["diagnostics"].to_string();
                assert!(report.contains("is owner password") && report.contains("No syntax"), "{report}");
                let json = Document::read(bench, &out["pdf"], Some("owner")).json["encrypt"].to_string();
                assert!(
                    json.contains("AESv2") && !format!("{report}{json}").contains("sesame"),
                    "{report}{json}"
                );
            },
        ),
        invalid("refuses_other_letters_in_the_old_cipher", json!([aes128("пароль")]), "use Aes256"),
        invalid("refuses_no_owner", json!([{ "Encrypt": {} }]), "owner_password"),
        invalid("refuses_empty_owner", json!([encrypt(json!({ "owner_password": "" }))]), "owner_password"),
        invalid("refuses_two_encrypts", json!([encrypt(json!({})), encrypt(json!({}))]), "twice"),
        invalid("refuses_both_ways", json!(["Decrypt", encrypt(json!({}))]), "both"),
    ];
    let odd = ["--", "3\r\n", "\n\n", "@/etc/passwd", "-\"q' \\n `id` $HOME %d\nпароль 密码"];
    cases.extend(odd.into_iter().enumerate().map(stays_text));
    cases
}

fn permissions() -> Vec<Case> {
    let denies = |name: &str, spec: Value, method: &'static str, denied: &'static [&str]| {
        let cleartext = spec["cleartext_metadata"] == true;
        Case::ok(
            format!("encrypts_{name}"),
            "transform",
            json!(["@a", null, [encrypt(spec)]]),
            move |bench, out| {
                let Document { json, raw, .. } = Document::read(bench, &out["pdf"], None);
                let capabilities = json["encrypt"]["capabilities"].as_object().unwrap().iter();
                let off: Vec<_> = capabilities
                    .filter(|(name, on)| **on == false && *name != "modify")
                    .map(|(name, _)| name)
                    .collect();
                assert_eq!(off, denied);
                assert_eq!(json["encrypt"]["parameters"]["method"], method);
                assert_eq!(raw.contains("/EncryptMetadata false"), cleartext);
            },
        )
    };
    let closed = json!({ "extract": false, "accessibility": false, "annotate": false, "assemble": false, "form": false });
    vec![
        denies("by_default", json!({}), "AESv3", &[]),
        denies("with_128_bits", json!({ "method": "Aes128", "cleartext_metadata": true }), "AESv2", &[]),
        denies(
            "printing_none",
            json!({ "print": "None", "modify": "None" }),
            "AESv3",
            &["modifyannotations", "modifyassembly", "modifyforms", "modifyother", "printhigh", "printlow"],
        ),
        denies(
            "printing_low",
            json!({ "print": "LowResolution", "modify": "Assembly" }),
            "AESv3",
            &["modifyannotations", "modifyforms", "modifyother", "printhigh"],
        ),
        denies("forms", json!({ "modify": "Forms" }), "AESv3", &["modifyannotations", "modifyother"]),
        denies("annotations", json!({ "modify": "Annotations" }), "AESv3", &["modifyother"]),
        denies(
            "each_switch",
            closed,
            "AESv3",
            &["extract", "modifyannotations", "modifyassembly", "modifyforms"],
        ),
    ]
}

fn stays_encrypted() -> Vec<Case> {
    let still_locked = |bench: &Bench, pdf: &Value| {
        assert_eq!(status(bench, pdf, None), "PasswordRefused");
        assert_eq!(Document::read(bench, pdf, Some(PASSWORD)).texts()[0], "A1");
    };
    let kept = |name: &str, options: Value| {
        let arguments = json!(["@locked", PASSWORD, options]);
        Case::ok(format!("stays_encrypted_{name}"), "transform", arguments, move |bench, out| {
            still_locked(bench, &out["pdf"])
        })
    };
    let too_old = |name: &str, arguments| {
        Case::err(name, "transform", arguments, "InvalidRequest", "ForceVersion is too old")
    };
    let force = |version: &str| json!({ "ForceVersion": version });
    vec![
        kept("as_it_is", json!([])),
        kept("normalized", json!([{ "NormalizeContent": true }])),
        kept("uncompressed", json!([{ "CompressStreams": false }])),
        kept("with_plain_data", json!([{ "StreamData": "Uncompress" }])),
        kept("decoded", json!([{ "DecodeStreams": "All" }])),
        kept("at_a_forced_version", json!([force("1.7.8")])),
        Case::ok(
            "stays_encrypted_in_parts",
            "split_pages",
            json!(["@locked", PASSWORD, 2, []]),
            move |bench, out| {
                still_locked(bench, &out["pdfs"][0]);
                assert_eq!(status(bench, &out["pdfs"][1], None), "PasswordRefused");
            },
        ),
        too_old("refuses_to_lose_old_encryption", json!(["@locked", PASSWORD, [force("1.4")]])),
        too_old("refuses_to_lose_new_encryption", json!(["@a", null, [force("1.7"), encrypt(json!({}))]])),
    ]
}
