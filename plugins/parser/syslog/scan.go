package syslog

import (
	"encoding/binary"
	"math/bits"
)

// The words of a header are too short to repay a call, so they are scanned eight bytes at a time.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// nextSpace returns the position of the first space from at on, or the length of text.
func nextSpace(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		eight := binary.LittleEndian.Uint64(text[at:]) ^ lowBits*' '
		if spaces := (eight - lowBits) &^ eight & highBits; spaces != 0 {
			return at + bits.TrailingZeros64(spaces)/8
		}
	}
	for at < len(text) && text[at] != ' ' {
		at++
	}
	return at
}

// skipPrintable returns the first position from at that holds no visible ASCII.
func skipPrintable(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		eight := binary.LittleEndian.Uint64(text[at:])
		if others := ((eight - lowBits*'!') | (eight + lowBits) | eight) & highBits; others != 0 {
			return at + bits.TrailingZeros64(others)/8
		}
	}
	for at < len(text) && '!' <= text[at] && text[at] <= '~' {
		at++
	}
	return at
}

// skipDigits returns the first position from at that holds no digit.
func skipDigits(text []byte, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

func cutWord(text []byte) (word, rest []byte, ok bool) {
	if end := nextSpace(text, 0); end < len(text) {
		return text[:end], text[end+1:], true
	}
	return text, nil, false
}

// cutPriority reads one to three digits in angle brackets.
func cutPriority(text []byte) (priority int64, rest []byte, ok bool) {
	if len(text) == 0 || text[0] != '<' {
		return 0, nil, false
	}
	end := 1
	for ; end <= 3 && end < len(text) && isDigit(text[end]); end++ {
		priority = priority*10 + int64(text[end]-'0')
	}
	if end == 1 || end == len(text) || text[end] != '>' {
		return 0, nil, false
	}
	return priority, text[end+1:], true
}

func isDigit(c byte) bool { return c-'0' < 10 }
func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
