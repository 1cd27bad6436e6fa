package tail

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/plugin/follow"
)

// unwatched is the offset with which Fluentd strikes out an entry.
const unwatched = math.MaxUint64

// posFormat is the format of Fluentd's pos_file.
type posFormat struct{ byInode bool }

func (f posFormat) Parse(text []byte) ([]follow.Position, int) {
	return parsePositions(text, f.byInode)
}
func (f posFormat) Format(positions []follow.Position) []byte {
	return formatPositions(positions, f.byInode)
}

// parsePositions reads the entries that count: the last for each path or, if byInode, for each inode.
func parsePositions(text []byte, byInode bool) (positions []follow.Position, damaged int) {
	index := map[follow.Position]int{}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		path, numbers, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
		offsetText, inodeText, _ := strings.Cut(numbers, "\t")
		offset, offsetErr := strconv.ParseUint(offsetText, 16, 64)
		inode, inodeErr := strconv.ParseUint(inodeText, 16, 64)
		switch {
		case strings.TrimSpace(line) == "", offset == unwatched && offsetErr == nil:
			continue
		case path == "" || offsetErr != nil || inodeErr != nil || offset > math.MaxInt64:
			damaged++
			continue
		}
		key, position := follow.Position{Path: path}, follow.Position{Path: path, Inode: inode, Offset: int64(offset)}
		if byInode {
			key = follow.Position{Inode: inode}
		}
		if i, known := index[key]; known {
			positions[i] = position
		} else {
			index[key], positions = len(positions), append(positions, position)
		}
	}
	return positions, damaged
}

func formatPositions(positions []follow.Position, byInode bool) []byte {
	var text []byte
	for i, p := range positions {
		isNewest := i+1 == len(positions) || positions[i+1].Path != p.Path
		if (isNewest || byInode) && !strings.ContainsAny(p.Path, "\t\n") { // the format cannot hold those
			text = fmt.Appendf(text, "%s\t%016x\t%016x\n", p.Path, p.Offset, p.Inode)
		}
	}
	return text
}
