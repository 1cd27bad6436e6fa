package flume

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/internal/config"
)

const smallAgent = `a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = seq
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = logger
a1.sinks.k1.channel = c1
`

func translateText(a *Agent, text string) (*config.Section, *config.Report) {
	report := new(config.Report)
	return a.translate(parseProperties(&config.File{Name: "agent.conf", Text: cleanText([]byte(text))}, report), report), report
}

func problemsOf(report *config.Report) (lines string) {
	for _, p := range report.Sorted() {
		lines += map[bool]string{true: "warning ", false: "error "}[p.Warning] + p.String() + "\n"
	}
	return lines
}

func TestAFileGivesTheSameAgentHoweverItWasSaved(t *testing.T) {
	clean, report := translateText(&Agent{Name: "a1"}, smallAgent)
	if len(report.Problems) > 0 || len(clean.Named("source")) != 1 {
		t.Fatalf("got %s%s", problemsOf(report), clean.Dump())
	}
	for name, text := range map[string]string{
		"CRLF and BOM":    "\ufeff" + strings.ReplaceAll(smallAgent, "\n", "\r\n"),
		"blank lines":     strings.ReplaceAll(smallAgent, "\n", "\n \n\n"),
		"tabs":            strings.ReplaceAll(smallAgent, " ", "\t"),
		"trailing blanks": strings.ReplaceAll(smallAgent, "\n", " \t\n  "),
		"no last newline": strings.TrimSpace(smallAgent),
		"GBK comment":     "# \xc8\xd5\xd6\xbe\n" + smallAgent,
	} {
		if tree, report := translateText(&Agent{Name: "a1"}, text); tree.Dump() != clean.Dump() || len(report.Problems) > 0 {
			t.Errorf("%s: got %s%s", name, problemsOf(report), tree.Dump())
		}
	}
}

func TestMistakesAreNamedAtTheirLine(t *testing.T) {
	const interceptor = "a1.sources.r1.interceptors = i1\na1.sources.r1.interceptors.i1.type = "
	const group = "a1.sinkgroups = g1\na1.sinkgroups.g1.sinks = k1\n"
	for added, want := range map[string]string{
		"a1.sources.r1.type = com.acme.SQLSource":                      "error agent.conf:9: the source com.acme.SQLSource is a Java class, which runnel cannot load; run it as a program under an exec source",
		"a1.sinks.k1.type = com.acme.Sink":                             "error agent.conf:9: the sink com.acme.Sink is a Java class, which runnel cannot load; use an http or Kafka sink",
		"a1.channels.c1.type = com.acme.Channel":                       "error agent.conf:9: the channel com.acme.Channel is a Java class, which runnel cannot load; use a memory",
		"a1.sources.r1.selector.type = com.acme.Selector":              "error agent.conf:9: the selector com.acme.Selector is a Java class, which runnel cannot load; set a header",
		interceptor + "com.acme.ETL$Builder":                           "error agent.conf:10: the interceptor com.acme.ETL$Builder is a Java class, which runnel cannot load; use regex_extractor",
		group + "a1.sinkgroups.g1.processor.type = com.acme.Processor": "error agent.conf:11: the sink processor com.acme.Processor is a Java class, which runnel cannot load; use failover",
		interceptor + "org.apache.flume.interceptor.HostInterceptor":   "did you mean org.apache.flume.interceptor.HostInterceptor$Builder?",
		"a1.sinks.k1.type = hbase":                                     "error agent.conf:9: runnel has no hbase sink; send the events to Kafka",
		"a1.sinks.k1.type = loger":                                     `error agent.conf:9: there is no sink type "loger"; did you mean "logger"?`,
		"a1.sinks.k1.type =":                                           `the sink k1 needs the key "type"`,
		"a1.sinks.k1.channel = c2":                                     `error agent.conf:9: there is no channel "c2"; did you mean "c1"?`,
		"a1.sinks.k1.channel =\na1.sinks.k1.channels = c1":             `error agent.conf:10: the sink k1 needs the key "channel"; write channel, not channels`,
		"a1.sources.r1.channels = c1 c2":                               `warning agent.conf:9: there is no channel "c2"`,
		"a1.sinks.k2.type = com.acme.Sink":                             `warning agent.conf:9: "k2" is not in the list of sinks`,
		"a1.sinks = k1 k2":                                             "warning agent.conf:9: the sink k2 has no keys",
		"a1.sink.k1.maxBytesToLog = 5":                                 `warning agent.conf:9: an agent has no "sink", so this line has no effect; did you mean "sinks"?`,
		"al.sinks.k1.maxBytesToLog = 5":                                `warning agent.conf:9: there is no agent "al", so this line has no effect; did you mean "a1"?`,
		"a1.sinks.k1.maxBytesToLog = 5 # bytes":                        "warning agent.conf:9: the # and what follows it are part of the value",
		"a1.sources.r1.@label = @ROOT":                                 `warning agent.conf:9: the source r1 has no parameter "@label"`,
		"a1.sources.r1.tag = app":                                      `warning agent.conf:9: the seq source has no parameter "tag"`,
		"a1.channels = c1 c2\na1.channels.c2.type = file":              "warning agent.conf:10: the channel c2 has neither a source nor a sink",
		"a1.sinks =": "warning agent.conf:6: the channel c1 has no sink",
		group + "a1.sinkgroups = g1 g2\na1.sinkgroups.g2.sinks = k1":      "error agent.conf:12: the sink k1 is in the sink group g1 already",
		"a1.configfilters = f1\na1.configfilters.f1.type = hadoop":        "error agent.conf:10: runnel has no hadoop config filter; put the value into an environment variable",
		"a1.sources.r1.totalEvents = ${PATH}":                             "warning agent.conf:9: ${PATH} has no value, so it stays as it is; write ${env:PATH}",
		"a1.sources.r1.keystore-password = a${b}c":                        "warning agent.conf:9: ${...} has no value",
		"x = ${y}\ny = ${x}\na1.sources.r1.totalEvents = ${x}":            "error agent.conf:11: ${x} is defined by itself",
		"a1.sources.r1.totalEvents = " + strings.Repeat("${no:-}", 2000):  "error agent.conf:9: the value takes more than 1000 substitutions",
		"x = " + strings.Repeat("x", 1<<19) + "\na1.sinks = ${x}${x}${x}": "error agent.conf:10: the value grows beyond 1 MB",
	} {
		_, report := translateText(&Agent{Name: "a1"}, smallAgent+added)
		if got := problemsOf(report); !strings.Contains(got, want) || strings.HasPrefix(want, "warning") && report.Failed() {
			t.Errorf("%.200s\ngot  %swant %s", added, got, want)
		}
	}
}

func TestAnUnknownAgentIsAnError(t *testing.T) {
	if _, report := translateText(&Agent{Name: "collector"}, smallAgent); !strings.Contains(report.Error(), "the agents there are: a1") {
		t.Errorf("got %s", problemsOf(report))
	}
}

func TestSubstitution(t *testing.T) {
	t.Setenv("REGION", "north")
	const rest = "\nbase = /var/${sys:team}\na1.configfilters = f1\na1.configfilters.f1.type = env\n"
	for text, want := range map[string]string{
		"${base}/${ENV:REGION}":    "/var/ops/north",
		"${f1['REGION']}":          "north",
		"${env:ABSENT:-${base}}":   "/var/ops",
		"$${base} %{host} $1 ${x}": "${base} %{host} $1 ${x}",
		"${sys:user.home}":         os.Getenv("HOME"),
		"${date:'at' yyyy}":        "at " + time.Now().Format("2006"),
	} {
		tree, _ := translateText(&Agent{Name: "a1", Properties: map[string]string{"team": "ops"}}, smallAgent+"a1.sources.r1.key = "+text+rest)
		if got := tree.Named("source")[0].Take("key"); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestFlumeEnvIsReadButNotRun(t *testing.T) {
	want := map[string]string{"T_USER": "hdfs", "T_DIR": "/opt/site conf/$x", "T_LATER": "/opt", "T_INHERITED": "old:new", "T_LOCAL": "", "T_RUN": "", "T_AFTER": ""}
	for name := range want {
		t.Setenv(name, "old") // so that it is restored
		if name != "T_INHERITED" {
			os.Unsetenv(name)
		}
	}
	t.Setenv("JAVA_OPTS", "")
	a := &Agent{Name: "a1", ConfDir: t.TempDir(), Properties: map[string]string{"given": "command line"}}
	script := strings.ReplaceAll(`#!/bin/sh
export T_USER=hdfs # who writes
T_LOCAL=/opt
export T_DIR="${T_LOCAL}/site conf"/'$x'
T_LATER=$T_LOCAL
export T_LATER
T_INHERITED=$T_INHERITED:new
export T_RUN=$(hostname)
JAVA_OPTS="-Xmx1g -Dgiven=file \
  -Dflume.monitoring.type=http"
if [ -e /opt ]; then
  export T_AFTER=1
fi
`, "\n", "\r\n")
	if err := os.WriteFile(filepath.Join(a.ConfDir, "flume-env.sh"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	a.AdoptEnv()
	for name, value := range want {
		if got := os.Getenv(name); got != value {
			t.Errorf("%s is %q, want %q", name, got, value)
		}
	}
	if a.Properties["given"] != "command line" || a.Properties["flume.monitoring.type"] != "http" {
		t.Errorf("got the properties %v", a.Properties)
	}
	report := new(config.Report)
	a.Read(report)
	for _, part := range []string{"flume-env.sh:8: the value of T_RUN needs a shell", "flume-env.sh:11: this line needs a shell"} {
		if !strings.Contains(problemsOf(report), part) {
			t.Errorf("%q is missing from:\n%s", part, problemsOf(report))
		}
	}
}

func FuzzAgent(f *testing.F) {
	f.Add("a1.sinkgroups = g\na1.sinkgroups.g.sinks = k1\na1.sinkgroups.g.processor.type = failover")
	f.Add("a1.sources.r1.interceptors = i\na1.sources.r1.interceptors.i.type = ${x:-${date:y}}\nx = $${y}")
	f.Add("a1.channels.c1.type = org.apache.flume.channel.kafka.KafkaChannel")
	f.Fuzz(func(t *testing.T, added string) {
		tree, report := translateText(&Agent{Name: "a1"}, smallAgent+added)
		if len(tree.Sections) == 0 && !report.Failed() {
			t.Error("an empty agent is accepted")
		}
		for _, p := range report.Problems {
			if p.Show() == "" || p.Pos.File != nil && p.Pos.Line < 1 {
				t.Errorf("%v has no line", p)
			}
		}
	})
}
