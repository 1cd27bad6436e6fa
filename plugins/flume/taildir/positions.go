package taildir

import (
	"bytes"
	"encoding/json"
	"path/filepath"

	"github.com/runnel-log/runnel/plugin/follow"
)

// positionFormat is that of Flume's position file: a JSON array of entries.
type positionFormat struct{}

type entry struct {
	Inode uint64 `json:"inode"`
	Pos   int64  `json:"pos"`
	File  string `json:"file"`
}

// Parse reads entry by entry, since Flume rewrites the file in place and a crash can leave half of it.
func (positionFormat) Parse(text []byte) (positions []follow.Position, damaged int) {
	d := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	if first, _ := d.Token(); first != json.Delim('[') {
		return nil, min(len(bytes.TrimSpace(text)), 1)
	}
	for d.More() {
		e := entry{Pos: -1}
		if d.Decode(&e) != nil {
			return positions, damaged + 1
		}
		if e.File == "" || e.Pos < 0 {
			damaged++
			continue
		}
		positions = append(positions, follow.Position{Path: filepath.Clean(e.File), Inode: e.Inode, Offset: e.Pos})
	}
	if _, err := d.Token(); err != nil {
		damaged++
	}
	return positions, damaged
}

func (positionFormat) Format(positions []follow.Position) []byte {
	entries := make([]entry, len(positions))
	for i, p := range positions {
		entries[i] = entry{p.Inode, p.Offset, p.Path}
	}
	text, _ := json.Marshal(entries) // numbers and strings cannot fail
	return text
}
