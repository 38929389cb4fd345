//! Passwords and permissions.

use rex::prelude::*;

use crate::password;

/// What a reader may print.
#[derive(Rex)]
pub enum PrintPermission {
    /// Nothing.
    None,
    /// A degraded copy.
    #[rex(keyword = "low")]
    LowResolution,
    /// Everything.
    #[rex(keyword = "full")]
    FullResolution,
}

/// What a reader may change. Each level includes those before it.
#[derive(Rex)]
pub enum ModifyPermission {
    /// Nothing.
    None,
    /// Insert, turn and delete pages.
    Assembly,
    /// Fill in forms and sign.
    #[rex(keyword = "form")]
    Forms,
    /// Comment.
    #[rex(keyword = "annotate")]
    Annotations,
    /// Everything.
    All,
}

/// The cipher. It is never RC4.
#[derive(Rex)]
pub enum EncryptionMethod {
    /// For readers of PDF 1.6. Only the first 32 bytes of a password count, and it must be in Latin letters.
    Aes128,
    /// The one to choose.
    Aes256,
}

/// How to encrypt. The default is `Aes256` with everything allowed, and needs an `owner_password`.
#[derive(Rex)]
pub struct EncryptionSpec {
    /// Opens the document. Without one, anyone can.
    user_password: Option<String>,
    /// Opens the document and lifts the restrictions. It cannot be absent or empty.
    pub owner_password: Option<String>,
    /// The cipher.
    #[rex(default = EncryptionMethod::Aes256)]
    method: EncryptionMethod,
    /// What may be printed.
    #[rex(default = PrintPermission::FullResolution)]
    print: PrintPermission,
    /// What may be changed. `annotate`, `assemble` and `form` can each forbid more.
    #[rex(default = ModifyPermission::All)]
    modify: ModifyPermission,
    /// Text and graphics may be copied.
    #[rex(default = true)]
    extract: bool,
    /// Screen readers may read it. qpdf always allows that with AES.
    #[rex(default = true)]
    accessibility: bool,
    /// Comments may be added, if `modify` allows it.
    #[rex(default = true)]
    annotate: bool,
    /// Pages may be inserted, turned and deleted, if `modify` allows it.
    #[rex(default = true)]
    assemble: bool,
    /// Forms may be filled in, if `modify` allows it.
    #[rex(default = true)]
    form: bool,
    /// The metadata stays readable without a password.
    cleartext_metadata: bool,
}

impl EncryptionSpec {
    pub fn add_to(&self, job: &mut Job) -> Outcome {
        let owner = self.owner_password.as_deref().filter(|password| !password.is_empty());
        ensure!(owner.is_some(), "owner_password must be given, and not be empty");
        job.args([password::IN_HEX, "--encrypt"]);
        let is_aes128 = matches!(self.method, EncryptionMethod::Aes128);
        let add_password = if is_aes128 { password::add_latin } else { password::add };
        add_password(job, "--user-password", self.user_password.as_deref())?;
        add_password(job, "--owner-password", owner)?;
        match self.method {
            EncryptionMethod::Aes128 => job.args(["--bits=128", "--use-aes=y"]),
            EncryptionMethod::Aes256 => job.arg("--bits=256"),
        };
        job.joined("--print=", [self.print.keyword()]).joined("--modify=", [self.modify.keyword()]);
        // A `=y` would allow again what `--modify` has forbidden.
        job.flag("--extract=n", !self.extract)
            .flag("--accessibility=n", !self.accessibility)
            .flag("--annotate=n", !self.annotate)
            .flag("--assemble=n", !self.assemble)
            .flag("--form=n", !self.form);
        job.flag("--cleartext-metadata", self.cleartext_metadata).arg("--");
        Ok(())
    }
}
