package systemd

import (
	"os"

	"github.com/runnel-log/runnel/plugin"
)

// Tags implements [plugin.Tagger].
func (in *input) Tags() []string { return []string{in.Tag} }

// Audit implements [plugin.Auditor].
func (in *input) Audit() []plugin.Finding {
	_, err := os.ReadDir(in.Path)
	if err == nil {
		return nil
	}
	finding := plugin.Unreadable("path", err)
	if os.IsNotExist(err) {
		finding.Hint = "a journal that is not kept through reboots is in /run/log/journal"
	}
	return []plugin.Finding{finding}
}

// Troubles implements [plugin.Troubled].
func (in *input) Troubles() []plugin.Trouble {
	if err := in.unlisted.Load(); err != nil {
		return []plugin.Trouble{{Text: "the journal's folder cannot be listed: " + (*err).Error()}}
	}
	return nil
}
