//go:build servers && linux

package servers

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
)

// hostile is event text that would run, or load something, if it were ever taken for markup.
const hostile = `</code><img src=/planted onerror=window.planted=1><script>window.planted=1</script>`

const shownPipeline = `
<source>
  @type sample
  @id <b>shop</b>
  tag shop.<i>x</i>
  rate 20
  sample {"id":9007199254740993,"text":"%[2]s"}
</source>
<source>
  @type tail
  @id files
  path app.log
  read_from_head true
  tag app
  <parse>
    @type json
  </parse>
</source>
<filter shop.**>
  @type record_transformer
  @id enrich
  <record>
    seen yes
  </record>
</filter>
<match shop.**>
  @type http
  @id web
  endpoint http://127.0.0.1:%[1]d/
  <buffer>
    flush_interval 1h
    flush_at_shutdown false
  </buffer>
</match>
<match app>
  @type null
  @id bin
</match>`

// startUI returns the address that runnel ui prints for c.
func startUI(t testing.TB, c *collector) string {
	t.Helper()
	ui := start(t, c.command(t, "ui", "--json"))
	var printed struct{ URL string }
	ui.await(t, func() error { return json.Unmarshal([]byte(ui.log()), &printed) })
	return printed.URL
}

func TestUIInChromium(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c := startRunnel(t, fmt.Sprintf(shownPipeline, server.Addr().(*net.TCPAddr).Port, hostile))
	writeFile(t, c.dir, "app.log", hostile+"\n")
	address, b := startUI(t, c), startBrowser(t)
	origin, _, _ := strings.Cut(address, "#")

	b.open(origin + "#wrong")
	b.awaitText("#notice", "with the token")
	if n := b.eval("document.querySelectorAll('.node').length"); n != 0.0 {
		t.Fatalf("without the token, the page shows %v plugins", n)
	}
	b.events = nil

	b.open(address)
	b.awaitText("#verdict", "No trouble")
	b.until("location.hash === '' && document.querySelectorAll('.node').length === 5 && document.querySelectorAll('.wire').length === 3")
	b.until("parseFloat(document.querySelector('[data-id=enrich] .rate').textContent) > 0 && document.querySelector('.wire.flowing')")
	b.awaitText("#graph", "<b>shop</b>")

	b.click("[data-id=enrich]")
	b.awaitText("#tap", `{"id":9007199254740993,"text":"`+hostile+`","seen":"yes"}`)
	b.awaitText("#tap .tag", "shop.<i>x</i>")

	must(t, server.Close())
	b.click("[data-id=web]")
	b.click("#flush:not([hidden])")
	b.awaitText("#verdict", "Trouble in 1 plugin")
	b.awaitText("#details .trouble", "connection refused")
	b.until(`(([r, g, b]) => r > 2 * g && r > 2 * b)(getComputedStyle(document.querySelector('[data-id=web] .kind')).color.match(/\d+/g).map(Number))`)

	eventually(t, func() error {
		if !strings.Contains(output(t, c.command(t, "dead-letters", "list")), "files") {
			return errors.New("the line is no dead letter yet")
		}
		return nil
	})
	b.click("#letters-tab")
	b.awaitText("#letters", hostile)
	b.click("#letters .pile button")
	b.awaitText("#letters-state", "replayed 1 event; 1 failed again")

	if b.eval("window.planted === undefined && document.querySelectorAll('#graph b:not(.type), #drawer :is(img, script, i)').length === 0") != true {
		t.Error("event text became markup")
	}
	for _, e := range b.events {
		var params struct{ Request struct{ URL string } }
		must(t, json.Unmarshal(e.Params, &params))
		switch url := params.Request.URL; {
		case e.Method == "Runtime.exceptionThrown", e.Method == "Log.entryAdded" && !strings.Contains(string(e.Params), "401"):
			t.Errorf("the browser complains: %s", e.Params)
		case e.Method == "Network.requestWillBeSent" && (!strings.HasPrefix(url, origin) || strings.Contains(url, "planted")):
			t.Errorf("the page loads %s", url)
		}
	}
	if b.eval("try { document.body.innerHTML = '<p>'; false } catch { true }") != true {
		t.Error("the content security policy lets text become markup")
	}

	// The page outlasts a restart of the collector.
	c.stop(t)
	b.awaitText("#notice", "no runnel is running")
	c.start(t)
	b.until("document.querySelector('#notice').hidden")
}
