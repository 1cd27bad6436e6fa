package s3

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin/awsauth/awstest"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func TestCredentials(t *testing.T) {
	dir := t.TempDir()
	profile := func(name string) string {
		return fmt.Sprintf("[%s]\r\naws_access_key_id = %[1]s\r\naws_secret_access_key = %s\r\n", name, awstest.Secret(name))
	}
	for name, text := range map[string]string{
		"credentials": profile("default") + profile("other"), "token": "jwt",
		"printed": `{"Version":1,"AccessKeyId":"process","SecretAccessKey":"secret-of-process"}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const role = "role_arn arn:aws:iam::1:role/logs;role_session_name runnel;sts_endpoint_url CLOUD"
	for _, c := range []struct{ settings, environment, wantKey, wantAsked string }{
		{"", "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=secret-of-env", "env", ""},
		{"", "AWS_SHARED_CREDENTIALS_FILE=DIR/credentials", "default", ""},
		{"", "AWS_CONTAINER_CREDENTIALS_FULL_URI=CLOUD/container", "container", ""},
		{"", "AWS_EC2_METADATA_DISABLED=false", "instance", ""},
		{"", "AWS_WEB_IDENTITY_TOKEN_FILE=DIR/token AWS_ROLE_ARN=arn:aws:iam::1:role/logs", "web", "WebIdentityToken=jwt"},
		{"aws_profile other", "AWS_SHARED_CREDENTIALS_FILE=DIR/credentials", "other", ""},
		{"aws_credential_process cat DIR/printed", "", "process", ""},
		{"<shared_credentials>;path DIR/credentials;profile_name other;</shared_credentials>", "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=x", "other", ""},
		{"<instance_profile_credentials>;ip_address 127.0.0.1;port PORT;retries 1;http_read_timeout 60;</instance_profile_credentials>",
			"AWS_EC2_METADATA_DISABLED=false AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=x", "instance", ""},
		{"<web_identity_credentials>;" + role + ";web_identity_token_file DIR/token;</web_identity_credentials>", "", "web", "WebIdentityToken=jwt&RoleSessionName=runnel"},
		{"aws_key_id own;aws_sec_key secret-of-own;<assume_role_credentials>;" + role + ";external_id x7;duration_seconds 900;sts_region eu-west-1;</assume_role_credentials>",
			"", "role", "SignedBy=own+eu-west-1&ExternalId=x7&DurationSeconds=900"},
	} {
		t.Run(c.wantKey, func(t *testing.T) {
			s := newServer(t)
			fill := strings.NewReplacer("DIR", dir, "CLOUD", s.cloud.URL, "PORT", s.cloud.URL[strings.LastIndexByte(s.cloud.URL, ':')+1:]).Replace
			for variable := range strings.FieldsSeq(c.environment) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, fill(value))
			}
			s.deliver("#no key;"+fill(c.settings), "{}", "{}").Stop()
			temporary := slices.Contains([]string{"container", "instance", "web", "role"}, c.wantKey)
			if s.signedBy.KeyID != c.wantKey || temporary != (s.signedBy.Token == "token-of-"+c.wantKey) {
				t.Errorf("signed by %+v", s.signedBy)
			}
			want, _ := url.ParseQuery(c.wantAsked)
			for name := range want {
				if asked := s.cloud.Requests(); len(asked) != 1 || asked[0].Get(name) != want.Get(name) {
					t.Errorf("STS was asked %v, want once with %s", asked, c.wantAsked)
				}
			}
		})
	}
}

func TestCredentialsAreRenewed(t *testing.T) {
	s := newServer(t)
	s.cloud.SetLifetime(time.Minute)
	c := s.deliver("<assume_role_credentials>;role_arn arn:aws:iam::1:role/logs;role_session_name runnel;</assume_role_credentials>", "{}")
	s.cloud.SetLifetime(time.Hour)
	before := len(s.cloud.Requests())
	send(t, c, "{}", "{}")
	if len(s.cloud.Requests()) != before+1 {
		t.Errorf("a key about to expire was renewed %d times", len(s.cloud.Requests())-before)
	}
}

func TestEventsWaitForCredentials(t *testing.T) {
	s := newServer(t)
	c := plugintest.Start(t, s.config("#no key"))
	if err := c.Send("app", eventTime, "{}"); err != nil {
		t.Fatal(err)
	}
	provide := func(secret string) {
		text := "[default]\naws_access_key_id=late\naws_session_token=hush\naws_secret_access_key=" + secret
		if err := os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c.Until("a complaint", func() bool { return strings.Contains(c.Log(), "getting AWS credentials") })
	provide("hush")
	c.Until("a refusal", func() bool { return strings.Contains(c.Log(), "403 SignatureDoesNotMatch: No.") })
	provide(awstest.Secret("late"))
	c.Until("the upload", func() bool { return len(s.keys()) == 1 })
	if strings.Contains(c.Log(), "hush") {
		t.Errorf("a secret is in the log:\n%s", c.Log())
	}
}

func TestOutputOfCredentialProcessIsNotLogged(t *testing.T) {
	s := newServer(t)
	c := plugintest.Start(t, s.config("#no key;aws_credential_process printf %s%s hu sh"))
	if err := c.Send("app", eventTime, "{}"); err != nil {
		t.Fatal(err)
	}
	c.Until("a complaint", func() bool { return strings.Contains(c.Log(), "getting AWS credentials") })
	if strings.Contains(c.Log(), "hush") {
		t.Errorf("a secret is in the log:\n%s", c.Log())
	}
}
