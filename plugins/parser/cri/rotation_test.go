package cri

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/filter/concat"
	_ "github.com/runnel-log/runnel/plugins/input/tail"
)

// A runtime is a way of writing the pieces of a line, with the configuration that joins them.
type runtime struct {
	parser, join string
	piece        func(stream, text string, last bool) string
}

var runtimes = map[string]runtime{
	"containerd": {
		"@type cri\nkeep_time_key false", "key message\npartial_key logtag\npartial_value P\nstream_identity_key stream",
		func(stream, text string, last bool) string {
			return fmt.Sprintln(stamp, stream, map[bool]string{true: "F", false: "P"}[last], text)
		},
	},
	"docker": {
		"@type json\ntime_format %Y-%m-%dT%H:%M:%S.%N%z", "key log\nmultiline_end_regexp /\\n$/\nstream_identity_key stream",
		func(stream, text string, last bool) string {
			return fmt.Sprintf(`{"stream":%q,"log":%q,"time":%q}`+"\n", stream, text+map[bool]string{true: "\n"}[last], stamp)
		},
	},
}

func TestPartialLinesAreJoinedAcrossRotation(t *testing.T) {
	for name, r := range runtimes {
		t.Run(name, func(t *testing.T) {
			c, random := plugintest.New(t), rand.New(rand.NewPCG(1, 2))
			check := func(err error) {
				if err != nil {
					t.Fatal(err)
				}
			}
			path := filepath.Join(c.Dir, "pods", "0.log")
			check(os.Mkdir(filepath.Dir(path), 0o755))
			log, err := os.Create(path)
			check(err)
			check(os.Symlink(path, filepath.Join(c.Dir, "container.log")))
			c.Start("<source>\n@type tail\npath @DIR@/*.log\nread_from_head true\ntag k.*\n<parse>\n" + r.parser + "\n</parse>\n</source>\n" +
				"<filter k.**>\n@type concat\nseparator ''\n" + r.join + "\n</filter>\n<match k.**>\n@type capture\n</match>\n")

			var want []string
			for generation := range 12 {
				var text strings.Builder
				for range random.IntN(3) * 2000 { // at times enough for the reader to lag
					want = append(want, fmt.Sprint("line ", len(want)))
					text.WriteString(r.piece("stdout", want[len(want)-1], true))
				}
				_, err := log.WriteString(text.String() + r.piece("stdout", "cut ", false) + r.piece("stderr", "between", true))
				check(err)
				check(log.Close())
				check(os.Rename(path, fmt.Sprint(path, ".", generation)))
				log, err = os.Create(path)
				check(err)
				_, err = log.WriteString(r.piece("stdout", "in two", true))
				check(err)
				want = append(want, "between", "cut in two")
				c.Await(len(want))
			}
			check(log.Close())
			if !slices.EqualFunc(c.Captured(), want, func(e plugintest.Event, text string) bool {
				return strings.HasSuffix(strings.Replace(e.Record, `\n`, "", 1), `":"`+text+`"}`)
			}) {
				t.Error("lines are missing, cut or out of order")
			}
		})
	}
}
