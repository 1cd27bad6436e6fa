// Package all links every built-in plugin into a program.
package all

import (
	_ "github.com/runnel-log/runnel/plugin"
	_ "github.com/runnel-log/runnel/plugins/filter/parser"
	_ "github.com/runnel-log/runnel/plugins/filter/stdout"
	_ "github.com/runnel-log/runnel/plugins/format/csv"
	_ "github.com/runnel-log/runnel/plugins/format/hash"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/format/ltsv"
	_ "github.com/runnel-log/runnel/plugins/format/msgpack"
	_ "github.com/runnel-log/runnel/plugins/format/outfile"
	_ "github.com/runnel-log/runnel/plugins/format/singlevalue"
	_ "github.com/runnel-log/runnel/plugins/format/stdout"
	_ "github.com/runnel-log/runnel/plugins/format/tsv"
	_ "github.com/runnel-log/runnel/plugins/input/forward"
	_ "github.com/runnel-log/runnel/plugins/input/unix"
	_ "github.com/runnel-log/runnel/plugins/output/stdout"
	_ "github.com/runnel-log/runnel/plugins/parser/csv"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
	_ "github.com/runnel-log/runnel/plugins/parser/ltsv"
	_ "github.com/runnel-log/runnel/plugins/parser/msgpack"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
	_ "github.com/runnel-log/runnel/plugins/parser/syslog"
	_ "github.com/runnel-log/runnel/plugins/parser/tsv"
)
