package syslog

import (
	"bytes"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

// A stamp is a format of the time at the head of a message.
type stamp struct {
	*timeopt.Parser
	words   int
	classic bool // Mmm dd hh:mm:ss, perhaps with a fraction
	kept    bool // its text goes into the record
}

func newStamp(times *timeopt.Parser, format string, kept bool) stamp {
	words := bytes.Count(squeeze(nil, []byte(format)), []byte(" ")) + 1
	return stamp{times, words, strings.TrimSuffix(format, ".%N") == "%b %d %H:%M:%S", kept}
}

// cut returns the stamp's words and what follows the space after the last. Wherever it matters, they have single spaces between them.
func (s *stamp) cut(a *event.Arena, text []byte) (words, rest []byte, ok bool) {
	if s.words == 1 && len(text) > 0 && text[0] != ' ' { // as in RFC 5424, where it is long
		end := bytes.IndexByte(text, ' ')
		return text[:max(end, 0)], text[end+1:], end >= 0
	}
	next, padded := 0, false
	for range s.words {
		for ; next < len(text) && text[next] == ' '; next++ {
			padded = true
		}
		next = nextSpace(text, next) + 1
		if next > len(text) {
			return nil, nil, false
		}
	}
	words = text[:next-1]
	if padded && (s.kept || !s.classic) {
		words = squeeze(a.Alloc(len(words))[:0], words)
	}
	return words, text[next:], true
}

// squeeze appends text with each run of spaces made one.
func squeeze(dst, text []byte) []byte {
	for i, c := range text {
		if c != ' ' || i == 0 || text[i-1] != ' ' {
			dst = append(dst, c)
		}
	}
	return dst
}
