package all

import (
	_ "github.com/runnel-log/runnel/plugins/filter/prometheus"
	_ "github.com/runnel-log/runnel/plugins/input/prometheus"
)
