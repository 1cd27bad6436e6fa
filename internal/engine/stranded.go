package engine

import (
	"path/filepath"
	"slices"

	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/state"
)

// reportStranded names the events in the state folder that no plugin claims, and tidies away folders without any.
func (e *Engine) reportStranded() {
	if !e.hasRoot || e.config.aside != "" {
		return
	}
	for _, folder := range e.root.Folders() {
		claimed := e.homes[folder.Path] != nil
		if !claimed {
			lock, err := state.Lock(folder.Path)
			if err != nil {
				continue // another runnel has it
			}
			if filepath.Dir(folder.Path) == e.root.Scope() {
				folder.RemoveIfEmpty()
			}
			lock.Close()
		}
		for _, name := range []string{state.Buffer, state.DeadLetters} {
			dir := filepath.Join(folder.Path, name)
			if inUse := claimed && (name == state.DeadLetters || e.hasBuffer(dir)); !inUse && buffer.HasChunks(dir) {
				e.own.Warn("no plugin claims these events; see runnel dead-letters", "folder", dir, "type", folder.Owner.Type, "pattern", folder.Owner.Pattern)
			}
		}
	}
}

func (e *Engine) hasBuffer(dir string) bool {
	return slices.ContainsFunc(*e.buffers.Load(), func(b *openBuffer) bool { return b.name == dir })
}
