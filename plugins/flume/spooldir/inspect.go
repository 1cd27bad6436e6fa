package spooldir

import (
	"os"

	"github.com/runnel-log/runnel/plugin"
)

// Audit implements [plugin.Auditor].
func (s *source) Audit() []plugin.Finding {
	if _, err := os.ReadDir(s.root); err != nil {
		return []plugin.Finding{plugin.Unreadable("spoolDir", err)}
	}
	for _, f := range s.list() {
		file, err := os.Open(s.path(f))
		if err != nil {
			return []plugin.Finding{plugin.Unreadable("spoolDir", err)}
		}
		file.Close()
	}
	return nil
}
