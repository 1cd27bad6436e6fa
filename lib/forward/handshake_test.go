package forward_test

import (
	"bytes"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/lib/forward"
)

func TestHandshake(t *testing.T) {
	ann := forward.User{Name: "ann", Password: "secret-ann"}
	gate := forward.Gate{Hostname: "in", SharedKey: "secret-key", NeedsUser: true, Users: []forward.User{{"bo", "secret-bo"}, ann}}
	for want, sender := range map[string]forward.Credentials{
		"<nil>":               {Hostname: "out", SharedKey: "secret-key", User: ann},
		"shared_key mismatch": {Hostname: "out", SharedKey: "secret-other", User: ann},
		"password mismatch":   {Hostname: "out", SharedKey: "secret-key", User: forward.User{Name: "ann", Password: "secret-bo"}},
		"same self_hostname":  {Hostname: "in", SharedKey: "secret-key", User: ann},
	} {
		near, far := net.Pipe()
		admitted := make(chan error)
		go func() { admitted <- gate.Admit(far) }()
		keepAlive, err := sender.Present(near)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "secret") || keepAlive {
			t.Errorf("got %v, %v; want %s", keepAlive, err, want)
		}
		if err := <-admitted; (err != nil) != strings.Contains(want, "mismatch") {
			t.Errorf("%s: the gate says %v", want, err)
		}
	}
}

// script is a peer that says the same whatever it hears.
type script struct {
	io.Reader
	heard bytes.Buffer
}

func (s *script) Write(p []byte) (int, error) { return s.heard.Write(p) }

func TestServerMustProveTheKey(t *testing.T) {
	impostor := &script{Reader: strings.NewReader(pack(`["HELO",{"nonce":"n","auth":"salt"}]`, `["PONG",true,"","in","0"]`))}
	_, err := forward.Credentials{Hostname: "out", SharedKey: "key", User: forward.User{Name: "ann", Password: "pw"}}.Present(impostor)
	if err == nil || !strings.Contains(err.Error(), "another shared_key") {
		t.Errorf("got %v", err)
	}
	if proof := fmt.Sprintf("%x", sha512.Sum512([]byte("saltannpw"))); !strings.HasSuffix(impostor.heard.String(), proof) {
		t.Errorf("the PING is %q", impostor.heard.String())
	}
}

func TestGateRefusesAnythingButAPing(t *testing.T) {
	for _, said := range []string{pack(`["tag",1,{}]`), pack(`["PING",1,2,3,4,5]`), "\x96\xdb\xff\xff\xff\xff", "\xc1", `["PING"]`, ""} {
		gate := forward.Gate{Hostname: "in", SharedKey: "key"}
		if gate.Admit(&script{Reader: strings.NewReader(said)}) == nil {
			t.Errorf("%q was admitted", said)
		}
	}
}

func TestEnvelope(t *testing.T) {
	e := forward.Envelope{Tag: "a", Events: 1, Chunk: "id"}
	entries := pack(`[1,{"n":1}]`)
	expect(t, strict, string(e.AppendTail(append(e.AppendHead(nil, uint32(len(entries))), entries...))), `a 1.0 {"n":1}`, `ack "\x81\xa3ack\xa2id"`)

	for answer, want := range map[string]error{
		pack(`{"ack":"id"}`):    nil,
		pack(`{"ack":"other"}`): forward.ErrWrongAck,
		pack(`["HELO",{}]`):     forward.ErrWrongAck,
		"HTTP/1.1 400":          forward.ErrWrongAck,
		"":                      io.EOF,
	} {
		if err := e.ReadAck(strings.NewReader(answer)); !errors.Is(err, want) {
			t.Errorf("%q: %v", answer, err)
		}
	}
}
