//go:build servers && linux

package servers

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestFluentLoggersDeliver(t *testing.T) {
	const events = 500
	installed := filepath.Join(os.Getenv("RUNNEL_SERVERS"), "loggers")
	for _, logger := range []struct {
		name     string
		command  []string
		env      []string
		security string
		fraction string
	}{
		{name: "python", command: []string{"python3", "send.py"}, env: []string{"PYTHONPATH=" + installed + "/python"}, fraction: "5"},
		{name: "go", command: []string{"go", "run", "."}, fraction: "5"},
		{name: "java", command: []string{"java", "-cp", installed + "/java/*", "Send.java"}, fraction: "0"},
		{name: "node", command: []string{"node", "send.js"}, env: []string{"NODE_PATH=" + installed + "/node/node_modules"}, fraction: "5", security: `
			<security>
			  self_hostname receiver
			  shared_key key
			  user_auth true
			  <user>
			    username ann
			    password password
			  </user>
			</security>`},
	} {
		t.Run(logger.name, func(t *testing.T) {
			port := strconv.Itoa(freePort(t))
			c := startRunnel(t, `
				<source>
				  @type forward
				  bind 127.0.0.1
				  port `+port+logger.security+`
				</source>
				<match app.*>
				  @type stdout
				</match>`)

			cmd := exec.Command(logger.command[0], append(logger.command[1:], port, strconv.Itoa(events))...)
			cmd.Dir, cmd.Env = filepath.Join("testdata", "loggers", logger.name), append(os.Environ(), logger.env...)
			output(t, cmd)
			c.awaitLog(t, fmt.Sprintf(`"n":%d`, events-1))
			c.stop(t)

			n := 0
			for line := range strings.Lines(c.log()) {
				if text, ok := strings.CutPrefix(line, "2023-11-14 22:13:20."+logger.fraction+"00000000 +0000 app."+logger.name+": "); ok {
					var record map[string]any // the loggers order the fields as they like
					must(t, json.Unmarshal([]byte(text), &record))
					if got, want := fmt.Sprint(record), fmt.Sprintf("map[list:[1.5 <nil>] n:%d text:héllo]", n); got != want {
						t.Fatalf("got %s, want %s", got, want)
					}
					n++
				}
			}
			if n != events {
				t.Errorf("%d of %d events arrived", n, events)
			}
		})
	}
}
