package follow

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The text of a [State] has a line for the whole, and then one for each trail, followed by one for each of its files:
//
//	positions-1 TIME "SCOPE"
//	T SINCE DOUBTED "PATH"
//	L|R|P INODE OFFSET SEAM HEAD-AT HEAD-LENGTH HEAD-SUM SIZE MODIFIED "HOME"
//
// Numbers are hexadecimal, and times in nanoseconds.
const (
	stateHeader = "positions-1"
	trailHeader = "T"
)

// AppendText implements [encoding.TextAppender].
func (s *State) AppendText(text []byte) ([]byte, error) {
	text = appendLine(append(text, stateHeader...), s.scope, s.time)
	for _, t := range s.trails {
		var doubted int64
		if t.doubted {
			doubted = 1
		}
		text = appendLine(append(text, trailHeader...), t.path, t.since, doubted)
		for _, x := range t.files {
			text = appendLine(append(text, byte(x.role)), x.home, int64(x.inode), x.mark.offset, int64(x.mark.seam),
				x.head.at, int64(x.head.length), int64(x.head.sum), x.size, x.modified)
		}
	}
	return text, nil
}

func appendLine(text []byte, name string, numbers ...int64) []byte {
	for _, n := range numbers {
		text = strconv.AppendInt(append(text, ' '), n, 16)
	}
	return append(strconv.AppendQuote(append(text, ' '), name), '\n')
}

// UnmarshalText reads what AppendText wrote. After an error, s holds the trails before the damage.
func (s *State) UnmarshalText(text []byte) error {
	*s = State{Damaged: true}
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		if !s.addLine(line, number == 1) {
			return fmt.Errorf("line %d is damaged", number)
		}
	}
	if number == 0 {
		return errors.New("it is empty")
	}
	s.Damaged = false
	return nil
}

func (s *State) addLine(line string, isFirst bool) bool {
	kind, n, name, ok := splitLine(line)
	switch {
	case !ok, isFirst != (kind == stateHeader):
		return false
	case kind == stateHeader && len(n) == 1:
		s.time, s.scope = n[0], name
	case kind == trailHeader && len(n) == 2 && (len(s.trails) == 0 || s.trails[len(s.trails)-1].path < name):
		s.trails = append(s.trails, savedTrail{path: name, since: n[0], doubted: n[1] != 0})
	case isRole(kind) && len(n) == 8 && len(s.trails) > 0 &&
		min(n[1], n[3], n[4]) >= 0 && n[4] <= headSize:
		t := &s.trails[len(s.trails)-1]
		t.files = append(t.files, savedFile{role(kind[0]), uint64(n[0]), head{n[3], int(n[4]), uint32(n[5])}, mark{n[1], uint32(n[2])}, n[6], n[7], name})
	default:
		return false
	}
	return true
}

func isRole(kind string) bool {
	return kind == string(roleLive) || kind == string(roleRetired) || kind == string(rolePast)
}

func splitLine(line string) (kind string, numbers []int64, name string, ok bool) {
	kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	for !strings.HasPrefix(rest, `"`) {
		var field string
		field, rest, _ = strings.Cut(rest, " ")
		n, err := strconv.ParseInt(field, 16, 64)
		if err != nil {
			return "", nil, "", false
		}
		numbers = append(numbers, n)
	}
	name, err := strconv.Unquote(rest)
	return kind, numbers, strings.Clone(name), err == nil
}
