package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
)

const tailingAgent = `a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.filegroups = f1
a1.sources.r1.filegroups.f1 = ${sys:user.dir}/app.log
a1.sources.r1.channels = c1
a1.sources.r1.interceptors = i1
a1.sources.r1.interceptors.i1.type = static
a1.channels.c1.type = file
a1.sinks.k1.type = logger
a1.sinks.k1.channel = c1
`

func newFlumeUser(t *testing.T, added string) *user {
	u := newUser(t, "")
	u.save("agent.conf", tailingAgent+added)
	return u
}

func agentArgs(more ...string) []string {
	return append([]string{"agent", "-c", "conf", "-f", "agent.conf", "-n", "a1"}, more...)
}

func TestAnAgentsDryRunTakesFlumesCommandLinesAndWritesNothing(t *testing.T) {
	u := newFlumeUser(t, "a1.sources.r1.interceptors.i1.vaule = x\na1.sources.r1.interceptors.i1.i1.key = x\n")
	for _, words := range []string{
		"agent -c conf -f agent.conf -n a1 -Dflume.root.logger=INFO,console --dry-run",
		"agent --conf conf/ --conf-file agent.conf --name a1 --no-reload-conf -Xmx1g -javaagent:x.jar -C lib --plugins-path x --dryrun",
		"agent -name a1 -conf-file agent.conf -d -Dflume.root.logger==INFO, console -Dflume.monitoring.type=http",
	} {
		u.expect(words, 0, `agent.conf:13: the static interceptor has no parameter "vaule"; did you mean "value"?`, `"i1.key"; did you mean "key"?`, "finished dry run")
	}
	if files, _ := os.ReadDir(u.dir); len(files) != 2 {
		t.Errorf("the folder holds %v", files)
	}
	u.expect("agent -f agent.conf", 2, "needs its file and its name")
	u.expect("agent -n a1 -z zookeeper:2181", 2, "from files only")
	u.expect("agent -n a1 -f absent.conf", 1, "cannot read the agent file")
	u.expect("agent -n a2 -f agent.conf", 1, `there is no agent "a2"`)
}

func TestAnAgentMayComeThroughAPipe(t *testing.T) {
	cmd := newUser(t, "").command("agent", "-n", "a1", "-f", "/dev/stdin", "--dry-run")
	cmd.Stdin = strings.NewReader(tailingAgent)
	if got, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, got)
	}
}

func TestAllOfAnAgentsErrorsAreReportedAtOnce(t *testing.T) {
	u := newFlumeUser(t, "a1.sources.r1.interceptors.i1.type = com.acme.ETL$Builder\na1.channels.c1.capacity = many\na1.sinks.k1.type = file_roll\n")
	u.expect("agent -n a1 -f agent.conf", 1, "agent.conf:13: the interceptor com.acme.ETL$Builder is a Java class", "hint: use regex_extractor",
		"agent.conf:14: capacity", `agent.conf:15: the file_roll sink needs the parameter "sink.directory"`)
}

func TestUnderTheNameFlumeNg(t *testing.T) {
	u := newFlumeUser(t, "")
	link := filepath.Join(u.dir, "flume-ng")
	u.must(os.Symlink(u.command().Path, link))
	for words, want := range map[string]string{
		"version": "Flume 1.11", "help": "Runs an agent", "": "Runs an agent", "node -n a1 -f agent.conf -d": "finished dry run", "avro-client -H h": "no avro-client",
	} {
		cmd := exec.Command(link, strings.Fields(words)...)
		cmd.Dir, cmd.Env = u.dir, u.env
		if got, _ := cmd.CombinedOutput(); !strings.Contains(string(got), want) {
			t.Errorf("flume-ng %s: got %s", words, got)
		}
	}
}

func TestAnAgentFollowsItsFileAndOutlivesABadOne(t *testing.T) {
	u := newFlumeUser(t, "")
	u.start(agentArgs("-i", "1")...)
	replace := func(name, text string) {
		u.save("next", text)
		u.must(os.Rename(filepath.Join(u.dir, "next"), filepath.Join(u.dir, name)))
	}
	log, err := os.Create(filepath.Join(u.dir, "app.log"))
	u.must(err)
	defer log.Close()

	replace("agent.conf", tailingAgent+"a1.sinks.k1.type = com.acme.Sink")
	u.await(printed, "the old one runs on")
	fmt.Fprintln(log, "1")
	u.await(printed, "{key=value} body: 31")

	replace("agent.conf", tailingAgent+"a1.sources.r1.interceptors.i1.value = new")
	u.await(printed, "the new configuration is in force")
	fmt.Fprintln(log, "2")
	u.await(printed, "{key=new} body: 32")
	if strings.Count(u.read(printed), "Event: ") != 2 {
		t.Errorf("got %s", u.read(printed))
	}
}

func TestAFileChannelKeepsWhatItAnsweredThroughAKill(t *testing.T) {
	port := plugintest.FreePort(t)
	listening := fmt.Sprintf("a1.sources.r1.type = netcat\na1.sources.r1.bind = 127.0.0.1\na1.sources.r1.port = %d\n", port)
	u := newFlumeUser(t, listening+"a1.sinks.k1.type = file_roll\na1.sinks.k1.sink.directory = absent\n")
	cmd := u.command(agentArgs()...)
	u.must(cmd.Start())
	kill := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	defer kill()
	var conn net.Conn
	u.until("the port", func() bool {
		conn, _ = net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		return conn != nil
	})
	defer conn.Close()
	const lines = 500
	fmt.Fprint(conn, strings.Repeat("line\n", lines))
	_, err := io.ReadFull(conn, make([]byte, lines*len("OK\n")))
	u.must(err)
	kill()

	u.save("agent.conf", tailingAgent+listening)
	u.expect("drain -f agent.conf -n a1", 0, fmt.Sprint("Delivered ", lines), "{key=value} body: 6C 69 6E 65 ")
}

func TestFlumeEnvTurnsOnMonitoringAndTheLogFile(t *testing.T) {
	u := newFlumeUser(t, `a1.sinks = k1 k2
a1.sinks.k2.type = file_roll
a1.sinks.k2.sink.directory = absent
a1.sinks.k2.channel = c1
a1.sinkgroups = g1
a1.sinkgroups.g1.sinks = k1 k2
a1.sinkgroups.g1.processor.type = failover
a1.sinkgroups.g1.processor.priority.k2 = 1
`)
	port := plugintest.FreePort(t)
	u.must(os.Mkdir(filepath.Join(u.dir, "conf"), 0o700))
	u.save("conf/flume-env.sh", fmt.Sprintf("export JAVA_OPTS='-Dflume.monitoring.type=http -Dflume.monitoring.bind=127.0.0.1 -Dflume.monitoring.port=%d'", port))
	u.save("app.log", "1\n2\n3\n")
	cmd := u.command(agentArgs("-Dflume.root.logger=INFO,LOGFILE")...)
	u.must(cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	u.await("logs/flume.log", "agent a1 is now running")

	var got map[string]map[string]string
	u.until("the events to be counted", func() bool {
		resp, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/metrics", port))
		u.must(err)
		defer resp.Body.Close()
		u.must(json.NewDecoder(resp.Body).Decode(&got))
		return got["SINK.k1"]["EventDrainSuccessCount"] == "3" && got["SINK.k1"]["BatchCompleteCount"] == "1" && got["CHANNEL.c1"]["EventTakeSuccessCount"] == "3"
	})
	if k2 := got["SINK.k2"]; len(got) != 4 || got["SOURCE.r1"]["EventAcceptedCount"] != "3" || k2["EventDrainSuccessCount"] != "0" || k2["EventWriteFail"] != "1" {
		t.Errorf("got %v", got)
	}
}
