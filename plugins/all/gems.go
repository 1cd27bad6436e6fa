package all

import (
	_ "github.com/runnel-log/runnel/plugins/input/opentelemetry"
	_ "github.com/runnel-log/runnel/plugins/output/gelf"
	_ "github.com/runnel-log/runnel/plugins/output/loki"
	_ "github.com/runnel-log/runnel/plugins/output/opentelemetry"
	_ "github.com/runnel-log/runnel/plugins/output/recordreformer"
	_ "github.com/runnel-log/runnel/plugins/output/route"
	_ "github.com/runnel-log/runnel/plugins/parser/grok"
)
