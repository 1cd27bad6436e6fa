//go:build servers && linux

package servers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/tlsconf/tlstest"
)

// startSyslogInput runs a syslog input with the given settings, and returns its port.
func startSyslogInput(t *testing.T, settings string) (*collector, int) {
	t.Helper()
	port := freePort(t)
	return startRunnel(t, fmt.Sprintf(`
<source>
  @type syslog
  bind 127.0.0.1
  port %d
  tag sys
  %s
  <parse>
    message_format auto
  </parse>
</source>
<match **>
  @type stdout
</match>`, port, settings)), port
}

const (
	syslogOverTCP = "<transport tcp>\n</transport>\n"
	octetCounted  = "frame_type octet_count\n"
)

// awaitNumberedMessages waits for the messages "line 0" and so on from shop as local3.err, once each and in order.
func awaitNumberedMessages(t *testing.T, runnel *collector, count int) {
	t.Helper()
	runnel.awaitLog(t, fmt.Sprintf(`"line %d"`, count-1))
	found := regexp.MustCompile(`sys\.local3\.err: \{"host":"[^"]+","ident":"shop",.*"message":"line (\d+)"\}`).FindAllStringSubmatch(runnel.log(), -1)
	if len(found) != count {
		t.Fatalf("%d of %d messages arrived", len(found), count)
	}
	for i, match := range found {
		if match[1] != strconv.Itoa(i) {
			t.Fatalf("message %d is %s", i, match[0])
		}
	}
}

// logLines runs logger on count numbered lines.
func logLines(t *testing.T, count int, args ...string) {
	t.Helper()
	var lines strings.Builder
	for i := range count {
		fmt.Fprintln(&lines, "line", i)
	}
	cmd := exec.Command("logger", append([]string{"--tag", "shop", "--priority", "local3.err"}, args...)...)
	cmd.Stdin = strings.NewReader(lines.String())
	output(t, cmd)
}

func TestLoggerDelivers(t *testing.T) {
	const count = 100
	for flags, settings := range map[string]string{
		"--udp --rfc3164":               "",
		"--udp --rfc5424":               "",
		"--tcp --rfc3164":               syslogOverTCP,
		"--tcp --rfc5424":               syslogOverTCP,
		"--tcp --rfc5424 --octet-count": syslogOverTCP + octetCounted,
	} {
		t.Run(flags, func(t *testing.T) {
			runnel, port := startSyslogInput(t, settings)
			logLines(t, count, append(strings.Fields(flags), "--server", "127.0.0.1", "--port", strconv.Itoa(port))...)
			awaitNumberedMessages(t, runnel, count)
		})
	}
}

func TestRsyslogDelivers(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server, client := authority.Issue(t, "runnel.example"), authority.Issue(t, "rsyslog.example")
	mutualTLS := fmt.Sprintf("<transport tls>\ncert_path %s\nprivate_key_path %s\nca_path %s\nclient_cert_auth true\n</transport>\n",
		server.CertPath, server.KeyPath, authority.CertPath)
	const (
		tcp       = `protocol="tcp" `
		tls       = tcp + `StreamDriver="gtls" StreamDriverMode="1" StreamDriverAuthMode="x509/name" StreamDriverPermittedPeers="runnel.example" `
		byCounts  = `TCP_Framing="octet-counted" `
		asRFC5424 = `template="fiveFourTwoFour"`
	)
	for name, c := range map[string]struct {
		settings, action string
		count            int
	}{
		"udp":         {"", `protocol="udp"`, 100},
		"tcp":         {syslogOverTCP, tcp, 5000},
		"tcp counted": {syslogOverTCP + octetCounted, tcp + byCounts + asRFC5424, 5000},
		"tls":         {mutualTLS, tls, 5000},
		"tls counted": {mutualTLS + octetCounted, tls + byCounts + asRFC5424, 5000},
	} {
		t.Run(name, func(t *testing.T) {
			runnel, port := startSyslogInput(t, c.settings)
			dir := sharedDir(t)
			socket := filepath.Join(dir, "log.sock")
			config := writeFile(t, dir, "rsyslog.conf", fmt.Sprintf(`
global(workDirectory=%q DefaultNetstreamDriverCAFile=%q DefaultNetstreamDriverCertFile=%q DefaultNetstreamDriverKeyFile=%q)
main_queue(queue.workerThreads="1")
module(load="imuxsock" SysSock.Use="off")
input(type="imuxsock" Socket=%q)
template(name="fiveFourTwoFour" type="string" string="<%%pri%%>1 %%timestamp:::date-rfc3339%% %%hostname%% %%app-name%% %%procid%% - -%%msg%%")
local3.* action(type="omfwd" target="127.0.0.1" port="%d" %s)
`, dir, authority.CertPath, client.CertPath, client.KeyPath, socket, port, c.action))
			rsyslog := start(t, exec.Command("rsyslogd", "-n", "-f", config, "-i", filepath.Join(dir, "pid")))
			rsyslog.await(t, func() error {
				return exec.Command("logger", "--socket", socket, "--socket-errors=on", "are you there?").Run()
			})
			logLines(t, c.count, "--socket", socket, "--socket-errors=on")
			awaitNumberedMessages(t, runnel, c.count)
		})
	}
}
