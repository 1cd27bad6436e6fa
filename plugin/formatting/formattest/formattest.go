// Package formattest checks formatters.
package formattest

import (
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// A Case is a formatter's parameters, a record in JSON, and what must come of them.
// The event has the tag app.web and the time 2023-11-14T22:13:20.012Z.
type Case struct {
	Params, Record, Want string
}

// setUp returns an encoder, and a function that formats the event into it anew.
func setUp(tb testing.TB, name string, c Case) (*plugin.Encoder, func()) {
	tb.Helper()
	f := plugintest.MustBuild[plugin.Formatter](tb, plugin.KindFormatter, "@type "+name+"\n"+c.Params)
	b, w := event.NewBatch(), new(plugin.Encoder)
	b.Tag = "app.web"
	r := plugintest.Add(tb, event.NewBatch(), event.NoTime, c.Record).Record()
	return w, func() {
		b.Reset()
		e := b.Add(event.Time{Sec: 1700000000, Nsec: 12e6}, r)
		w.Bytes = append(w.Bytes[:0], earlier...)
		w.Begin(e)
		if err := f.Format(w, e, r); err != nil {
			tb.Error(err)
		}
	}
}

// earlier stands for the events that a chunk already holds, which must not be touched.
const earlier = "earlier\r\n"

// Run checks that the formatter of the given name writes what each case wants, without allocating.
func Run(t *testing.T, name string, cases ...Case) {
	t.Helper()
	for _, c := range cases {
		w, format := setUp(t, name, c)
		if n := testing.AllocsPerRun(100, format); n > 0 {
			t.Errorf("%q on %s: %v allocations", c.Params, c.Record, n)
		}
		if string(w.Bytes) != earlier+c.Want {
			t.Errorf("%q on %s:\n got %q\nwant %q", c.Params, c.Record, w.Bytes, earlier+c.Want)
		}
	}
}

// Benchmark measures the formatter of the given name on a line of an access log.
func Benchmark(b *testing.B, name, params string) {
	w, format := setUp(b, name, Case{Params: params, Record: `{"remote":"192.0.2.17","method":"GET","path":"/shop/items/4711?page=2",` +
		`"code":200,"size":5120,"message":"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) \"quoted\""}`})
	format()
	b.SetBytes(int64(len(w.Bytes)))
	for b.Loop() {
		format()
	}
}
