package all

import (
	// What a Kubernetes node needs.
	_ "github.com/runnel-log/runnel/plugins/filter/dedot"
	_ "github.com/runnel-log/runnel/plugins/filter/kubernetesmetadata"
	_ "github.com/runnel-log/runnel/plugins/input/systemd"
	_ "github.com/runnel-log/runnel/plugins/output/detectexceptions"
	_ "github.com/runnel-log/runnel/plugins/parser/cri"
	_ "github.com/runnel-log/runnel/plugins/parser/klog"
)
