package kerberos

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/types"
)

func TestBadFilesAreNamedButNotQuoted(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	t.Setenv("KRB5_CONFIG", write("krb5.conf", "includedir /nowhere\n[libdefaults]\ndefault_realm = A.TEST\n"))
	t.Setenv("KRB5CCNAME", "FILE:"+write("tickets", "\x05\x04SECRET"))
	for want, u := range map[string]*User{
		"keys is not a keytab":          {Keytab: write("keys", "\x05\x02\x00\x00\x01\x00SECRET")},
		"absent":                        {Keytab: filepath.Join(dir, "absent")},
		"tickets is not a ticket cache": {},
	} {
		if _, err := u.Negotiate("localhost"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzUnwrap(f *testing.F) {
	key := types.EncryptionKey{KeyType: etypeID.AES128_CTS_HMAC_SHA1_96, KeyValue: bytes.Repeat([]byte{7}, 16)}
	for _, sealed := range []bool{false, true} {
		own, err := (&Session{key: key, Sealed: sealed}).Wrap([]byte("what the client sent is no answer"))
		if err != nil {
			f.Fatal(err)
		}
		own[2] |= fromAcceptor
		f.Add(own, sealed)
		f.Add(own[:20], sealed)
	}
	f.Fuzz(func(t *testing.T, token []byte, sealed bool) {
		if content, err := (&Session{key: key, Sealed: sealed}).Unwrap(token); err == nil {
			t.Fatalf("%q passes as %q", token, content)
		}
	})
}
