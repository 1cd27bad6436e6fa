package all

import (
	_ "github.com/runnel-log/runnel/plugins/flume/kafka"
	_ "github.com/runnel-log/runnel/plugins/input/kafka"
	_ "github.com/runnel-log/runnel/plugins/output/kafka"
)
