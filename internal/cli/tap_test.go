package cli_test

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestTap(t *testing.T) {
	u := newUser(t, conf(
		`<source>; @type sample; tag app.a; rate 100; sample [{"n":"keep\u009b"},{"n":"drop"}]; </source>`,
		`<source>; @type sample; tag lost; rate 100; </source>`,
		"<filter app.*>; @type grep; <exclude>; key n; pattern /drop/; </exclude>; </filter>",
		"<filter app.*>; @type record_transformer; @id adder; <record>; site berlin; </record>; </filter>",
		"<match app.*>; @type null; </match>",
	))
	u.expect("tap -c fluent.conf", 3, "no runnel is running")
	u.start()
	for args, want := range map[string]string{
		"app.**":                  `[null received] app.a: {"n":"keep\u009b","site":"berlin"}`,
		"lost --at sources":       `[sample emitted] lost:`,
		"--at errors":             `[unmatched failed: no patterns matched] lost:`,
		"--at dropped":            `[grep dropped] app.a: {"n":"drop"}`,
		"--at adder --json":       `"id":"adder"`,
		"--at record_transformer": `[record_transformer adder passed]`,
	} {
		if shown := u.expect("tap -c fluent.conf --limit 2 "+args, 0); strings.Count(shown, want) != 2 {
			t.Errorf("tap %s: want %s twice, got:\n%s", args, want, shown)
		}
	}
	u.expect("tap -c fluent.conf --at ader", 1, `did you mean "adder"?`)
	u.expect("tap -c fluent.conf /(/", 1, "pattern")
	u.expect("tap -c fluent.conf other --timeout 50ms", 1, "no event came")
}

func TestTapAnAgent(t *testing.T) {
	u := newUser(t, "")
	u.save("a.conf", conf("a1.sources = r1; a1.channels = c1; a1.sinks = k1; a1.sources.r1.type = seq; a1.sources.r1.channels = c1",
		"a1.channels.c1.type = memory; a1.sinks.k1.type = null; a1.sinks.k1.channel = c1"))
	u.start("agent", "-f", "a.conf", "-n", "a1")
	u.expect("tap -f a.conf -n a1 --at k1 --limit 1", 0, `[memory channel c1 received] flume.a1.r1: {"message":"`)
}

func TestAStalledTapHoldsNothingBack(t *testing.T) {
	const lines = 50_000 // far more than the pipes and sockets on the way can hold
	u := newUser(t, tailing("none")+conf("<filter app>; @type grep; <regexp>; key message; pattern /last/; </regexp>; </filter>")+toStdout)
	_, stop := u.start()
	tap := u.command("tap", "-c", "fluent.conf", "--at", "sources")
	events, err := tap.StdoutPipe()
	u.must(err)
	stderr, err := tap.StderrPipe()
	u.must(err)
	u.must(tap.Start())
	remarks := bufio.NewReader(stderr)
	_, err = remarks.ReadString('\n') // it is connected
	u.must(err)

	u.save("in.log", strings.Repeat(strings.Repeat("x", 100)+"\n", lines)+"last\n")
	u.await(printed, `{"message":"last"}`)

	go io.Copy(io.Discard, events) //nolint:errcheck // it ends with the tap
	if remark, _ := remarks.ReadString('\n'); !strings.HasPrefix(remark, "Left out ") {
		t.Errorf("it said %q", remark)
	}
	stop()
	if rest, _ := io.ReadAll(remarks); tap.Wait() == nil || !strings.Contains(string(rest), "the collector has stopped") {
		t.Errorf("it ended with %s", rest)
	}
}
