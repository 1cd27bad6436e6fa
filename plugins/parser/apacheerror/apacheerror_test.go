package apacheerror

import (
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

func TestOldAndNewErrorLines(t *testing.T) {
	local := func(nanoseconds int) string {
		return time.Date(2021, 1, 2, 3, 4, 5, nanoseconds, time.Local).UTC().Format(time.RFC3339Nano)
	}
	parsingtest.Check(t, parsingtest.New(t, "@type apache_error"), map[string]string{
		"[Sat Jan 02 03:04:05 2021] [notice] resuming": local(0) + ` {"level":"notice","message":"resuming"}`,
		"[Sat Jan 02 03:04:05.25 2021] [core:error] [pid 7:tid 8] [client 192.0.2.1:80] gone": local(250e6) +
			` {"level":"core:error","pid":"7:tid 8","client":"192.0.2.1:80","message":"gone"}`,
		"Segmentation fault": "no match",
	})
}
