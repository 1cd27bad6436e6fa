package secondaryfile

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/format/outfile"
	_ "github.com/runnel-log/runnel/plugins/output/file"
)

// refusing is an output that gives up on every chunk.
type refusing struct {
	Formatted bool             `param:"formatted"`
	Buffer    plugin.Buffering `section:"buffer" defaults:"@arg=tag;flush_mode=immediate"`
}

func init() {
	plugin.RegisterBufferedOutput("refusing", "", func(_ plugin.Env, r refusing) (plugin.BufferedOutput, error) {
		r.Buffer.Traits.Formatted = r.Formatted
		return &r, nil
	})
}

func (r *refusing) Buffering() *plugin.Buffering { return &r.Buffer }

func (r *refusing) Encode(w *plugin.Encoder, _ *event.Event) error {
	w.Bytes = append(w.Bytes, "the primary's"...)
	return nil
}

func (r *refusing) Write(context.Context, plugin.Chunk) error {
	return plugin.Permanent(errors.New("refused"))
}

func config(primary, secondary string) string {
	return strings.ReplaceAll("<source>;@type feed;</source>;<match **>;@type refusing;"+primary+";<secondary>;"+secondary+";</secondary>;</match>", ";", "\n")
}

func TestRefusedChunksAreSaved(t *testing.T) {
	const here = "@type secondary_file;directory @DIR@/out"
	for _, n := range []struct{ primary, secondary, file, want string }{
		{"formatted true", here, "dump.bin.0", "the primary's"},
		{"", here + "/${tag};basename saved;append true", "app/saved", "\x92\xd7\x00\x00\x00\x00\x01\x00\x00\x00\x02\x81\xa1n\x01"},
		{"", "@type file;path @DIR@/out/untagged;format json", "untagged_0.log", "{\"n\":1}\n"},
	} {
		c := plugintest.Start(t, config(n.primary, n.secondary))
		if err := c.Send("app", event.Time{Sec: 1, Nsec: 2}, `{"n":1}`); err != nil {
			t.Fatal(err)
		}
		c.Until("the buffer is empty", func() bool { return c.Status("refusing").Buffer.Empty() })
		if got, err := os.ReadFile(c.Dir + "/out/" + n.file); string(got) != n.want {
			t.Errorf("%s: got %q, %v", n.secondary, got, err)
		}
	}
}

func TestMistakesAreRefusedAtLoad(t *testing.T) {
	for text, want := range map[string]string{
		"<match **>\n@type secondary_file\ndirectory out\n</match>":      "belongs inside <secondary>",
		config("", "@type secondary_file;directory out;basename a/b"):    "cannot hold a /",
		config("", "@type secondary_file;directory out;basename %Y%m%d"): "time must be a chunk key",
		config("", "@type secondary_file;directory ${user}"):             "user must be a chunk key",
	} {
		if err := plugintest.New(t).Check(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
