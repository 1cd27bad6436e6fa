package all

import (
	_ "github.com/runnel-log/runnel/plugins/output/recordreformer"
	_ "github.com/runnel-log/runnel/plugins/output/route"
	_ "github.com/runnel-log/runnel/plugins/parser/grok"
)
