package forward

import (
	"github.com/runnel-log/runnel/plugin"
)

// Audit implements [plugin.Auditor].
func (o *output) Audit() []plugin.Finding {
	if o.config.RequireAck == nil || *o.config.RequireAck {
		return nil
	}
	return []plugin.Finding{{
		Param: "require_ack_response", Cause: "can lose data: a chunk counts as delivered once it is sent, even if the server then dies",
		Hint: "remove it, and acknowledgements are awaited from every server that sends them", Note: true,
	}}
}
