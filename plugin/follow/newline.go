package follow

import "bytes"

// A Newline is a line feed in some encoding. One of several bytes
// counts only at a multiple of its length, where a character can start.
type Newline []byte

// End returns the length of the first line in data, with its newline, or 0 if there is no whole line.
func (n Newline) End(data []byte) int {
	if len(n) == 1 {
		return bytes.IndexByte(data, n[0]) + 1
	}
	for from := 0; ; from++ {
		i := bytes.Index(data[from:], n)
		if i < 0 {
			return 0
		}
		from += i
		if from%len(n) == 0 {
			return from + len(n)
		}
	}
}

// LastEnd returns the length of all the whole lines in data.
func (n Newline) LastEnd(data []byte) int {
	for {
		i := bytes.LastIndex(data, n)
		if i < 0 {
			return 0
		}
		if i%len(n) == 0 {
			return i + len(n)
		}
		data = data[:i+len(n)-1]
	}
}

// align rounds a length down to whole characters.
func (n Newline) align(length int64) int64 { return length - length%int64(len(n)) }
