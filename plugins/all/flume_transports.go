package all

import (
	_ "github.com/runnel-log/runnel/plugins/flume/avro" // registers itself, as do the others
	_ "github.com/runnel-log/runnel/plugins/flume/http"
	_ "github.com/runnel-log/runnel/plugins/flume/spooldir"
	_ "github.com/runnel-log/runnel/plugins/flume/syslog"
)
