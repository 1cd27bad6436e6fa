package forward_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

const users = `
	user_auth true
	<user>
	  username ann
	  password secret-ann
	</user>
	<user>
	  username bo
	  password secret-bo
	</user>`

func security(body string) string {
	return "<security>\nself_hostname in\nshared_key secret-key\n" + body + "\n</security>"
}

func (r *receiver) logIn(key, user string) (net.Conn, error) {
	conn := r.dial("tcp")
	_, err := forward.Credentials{Hostname: "out", SharedKey: key, User: forward.User{Name: user, Password: "secret-" + user}}.Present(conn)
	return conn, err
}

func TestWhoIsAdmitted(t *testing.T) {
	const local = users + "\n<client>\nnetwork 127.0.0.0/8\nshared_key secret-local\nusers bo\n</client>"
	for _, c := range []struct{ section, key, user, refusal string }{
		{"", "secret-key", "", ""},
		{"", "secret-other", "", "shared_key mismatch"},
		{users, "secret-key", "ann", ""},
		{users, "secret-key", "cy", "password mismatch"},
		{local, "secret-local", "bo", ""},
		{local, "secret-key", "bo", "shared_key mismatch"},
		{local, "secret-local", "ann", "password mismatch"},
		{"allow_anonymous_source false\n<client>\nhost 127.0.0.1\n</client>", "secret-key", "", ""},
		{"allow_anonymous_source false\n<client>\nhost 127.0.0.2\n</client>", "secret-key", "", "'127.0.0.1' denied"},
	} {
		r := start(t, security(c.section), "capture")
		conn, err := r.logIn(c.key, c.user)
		switch {
		case c.refusal == "" && err == nil:
			r.expectAck(r.send(conn, one(1, "a")), "a")
		case c.refusal != "" && strings.Contains(fmt.Sprint(err), c.refusal):
			r.expectClosed(conn)
		default:
			t.Errorf("%+v: %v", c, err)
		}
		r.Stop()
		if strings.Contains(r.Log(), "secret-") {
			t.Error("the log shows a secret")
		}
	}
}

func TestReloadKeepsOnlyAdmittedSenders(t *testing.T) {
	r := start(t, security(""), "capture")
	admitted, err := r.logIn("secret-key", "")
	must(t, err)
	stranger := r.dial("tcp")
	_, err = stranger.Read(make([]byte, 1024)) // the HELO
	must(t, err)

	must(t, r.Reload(r.config("tag app\n"+security(""), "capture")))
	r.expectClosed(stranger)
	r.expectAck(r.send(admitted, one(1, "a")), "a")

	must(t, r.Reload(r.config(security(users), "capture")))
	r.expectClosed(admitted)
	fresh, err := r.logIn("secret-key", "ann")
	must(t, err)
	r.expectAck(r.send(fresh, one(3, "c")), "c")
	r.expectRecords(`{"n":1}`, `{"n":3}`)
}

func TestPartlyFilledSecurityIsRefused(t *testing.T) {
	for section, want := range map[string]string{
		"<security>\nself_hostname in" + users + "\n</security>":   "shared_key",
		"<security>\nself_hostname in\nshared_key ''\n</security>": "would admit everybody",
		security("user_auth true"):                                 "at least one <user>",
		security("allow_anonymous_source false"):                   "at least one <client>",
		security("<client>\n</client>"):                            "either host or network",
	} {
		if _, err := plugintest.Build[plugin.Input](plugin.KindInput, "@type forward\n"+section); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", section, err)
		}
	}
}
