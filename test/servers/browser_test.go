//go:build servers && linux

package servers

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

// A browser is one tab of a headless Chromium, driven over its DevTools pipe.
type browser struct {
	t        testing.TB
	commands *os.File
	pipe     *os.File
	answers  *bufio.Reader
	session  string
	lastID   int
	events   []devtoolsMessage
}

type devtoolsMessage struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct{ Message string }
}

func startBrowser(t testing.TB) *browser {
	t.Helper()
	theirCommands, commands, err := os.Pipe()
	must(t, err)
	answers, theirAnswers, err := os.Pipe()
	must(t, err)
	cmd := exec.Command("chromium", "--headless", "--remote-debugging-pipe", "--user-data-dir="+sharedDir(t), "--no-first-run", "--disable-gpu",
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it refuses to start as root with one
	}
	cmd.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	start(t, cmd)
	must(t, errors.Join(theirCommands.Close(), theirAnswers.Close()))
	t.Cleanup(func() { must(t, errors.Join(commands.Close(), answers.Close())) })

	b := &browser{t: t, commands: commands, pipe: answers, answers: bufio.NewReader(answers)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", map[string]any{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network", "Page"} {
		b.call(domain+".enable", nil, nil)
	}
	return b
}

// call sends a command and decodes its result, unless that is nil. It keeps the events that come meanwhile.
func (b *browser) call(method string, params map[string]any, result any) {
	b.t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
		Session string         `json:"sessionId,omitempty"`
	}{b.lastID, method, params, b.session})
	must(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	must(b.t, errors.Join(err, b.pipe.SetReadDeadline(time.Now().Add(patience))))
	for {
		text, err := b.answers.ReadBytes(0)
		must(b.t, err)
		var m devtoolsMessage
		must(b.t, json.Unmarshal(bytes.TrimSuffix(text, []byte{0}), &m))
		switch {
		case m.ID != b.lastID:
			b.events = append(b.events, m)
			continue
		case m.Error != nil:
			b.t.Fatalf("%s: %s", method, m.Error.Message)
		case result != nil:
			must(b.t, json.Unmarshal(m.Result, result))
		}
		return
	}
}

// eval returns the value of a JavaScript expression, or nil if it throws.
func (b *browser) eval(expression string) any {
	b.t.Helper()
	var answer struct{ Result struct{ Value any } }
	b.call("Runtime.evaluate", map[string]any{"expression": expression, "returnByValue": true}, &answer)
	return answer.Result.Value
}

// until waits for a JavaScript expression to be true.
func (b *browser) until(expression string) {
	b.t.Helper()
	eventually(b.t, func() error {
		if b.eval("Boolean("+expression+")") != true {
			return fmt.Errorf("this is not true: %s\nthe page says: %.2000s", expression, b.eval("document.body.innerText"))
		}
		return nil
	})
}

// awaitText waits until an element holds some text.
func (b *browser) awaitText(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q).textContent.includes(%q)", selector, text))
}

// click presses the mouse on the middle of an element, as a user would.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)", selector))
	at := b.eval(fmt.Sprintf("(r => [r.x + r.width/2, r.y + r.height/2])(document.querySelector(%q).getBoundingClientRect())", selector)).([]any)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", map[string]any{"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1}, nil)
	}
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": 1280, "height": 760, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Page.navigate", map[string]any{"url": url}, nil)
}
