package all

import _ "github.com/runnel-log/runnel/plugins/output/s3"
