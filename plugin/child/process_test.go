package child_test

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/child"
)

func start(t *testing.T, c child.Command) *child.Process {
	t.Helper()
	c.Log = slog.New(slog.DiscardHandler)
	p, err := c.Start()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func finish(t *testing.T, p *child.Process) (string, error) {
	t.Helper()
	output, err := io.ReadAll(p.Output())
	if err != nil {
		t.Error(err)
	}
	return string(output), p.Wait()
}

func awaitLine(t *testing.T, p *child.Process) {
	t.Helper()
	if _, err := bufio.NewReader(p.Output()).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
}

func TestAFailureQuotesStandardError(t *testing.T) {
	output, err := finish(t, start(t, child.Command{Line: "echo out; echo no such table >&2; exit 3", Output: true}))
	if output != "out\n" || err == nil || err.Error() != `exit status 3, after printing "no such table"` {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestStandardErrorCanJoinTheOutput(t *testing.T) {
	if output, err := finish(t, start(t, child.Command{Line: "echo a; echo b >&2", Output: true, MergeStderr: true})); output != "a\nb\n" || err != nil {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestAFloodOnStandardErrorDoesNotBlockTheCommand(t *testing.T) {
	if output, err := finish(t, start(t, child.Command{Line: "head -c 1000000 /dev/zero >&2; echo done", Output: true})); output != "done\n" || err != nil {
		t.Errorf("got %q, %v", output, err)
	}
}

// The output only ends once every process that holds it has.
func TestTerminateEndsTheWholePipeline(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"sleep 600 | (echo up; cat)", "trap '' TERM; sleep 600 | (echo up; cat)"} {
		p := start(t, child.Command{Line: line, Output: true})
		awaitLine(t, p)
		go p.Terminate()
		if _, err := finish(t, p); err == nil {
			t.Errorf("%s: no error", line)
		}
	}
}

func TestFinishLetsTheCommandPrintWhatItHolds(t *testing.T) {
	p := start(t, child.Command{Line: "sort", Input: true, Output: true})
	if err := p.Feed(t.Context(), strings.NewReader("b\na\n")); err != nil {
		t.Fatal(err)
	}
	go p.Finish()
	if output, err := finish(t, p); output != "a\nb\n" || err != nil {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestInputThatTheCommandNeverReadIsAnError(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows what lies in a pipe")
	}
	p := start(t, child.Command{Line: "read -r one", Input: true})
	if p.Feed(t.Context(), strings.NewReader("one\ntwo\n")) == nil {
		t.Error("no error")
	}
	if err := p.Wait(); err != nil {
		t.Error(err)
	}
}

func TestFeedingAStuckCommandEndsWithTheContext(t *testing.T) {
	p := start(t, child.Command{Line: "read -r one; echo stuck; sleep 600", Input: true, Output: true})
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- p.Feed(ctx, strings.NewReader(strings.Repeat("line\n", 1<<20))) }()
	awaitLine(t, p)
	cancel()
	if <-result == nil {
		t.Error("no error")
	}
	go p.Kill()
	if _, err := finish(t, p); err == nil {
		t.Error("it was not killed")
	}
}

func TestQuotedTextStaysOneWord(t *testing.T) {
	const text = `it's a "$(echo word)"; * \`
	if output, err := finish(t, start(t, child.Command{Line: "printf '<%s>' " + child.Quote(text), Output: true})); output != "<"+text+">" || err != nil {
		t.Errorf("got %q, %v", output, err)
	}
}
