package all

import (
	// The outputs hdfs and webhdfs.
	_ "github.com/runnel-log/runnel/plugins/output/hdfs"
)
