package journal

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// An ID names a file, a boot or a series of sequence numbers.
type ID [16]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// ParseID reads 32 hexadecimal digits.
func ParseID(text string) (ID, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(ID{}) {
		return ID{}, fmt.Errorf("%.40q is not 32 hexadecimal digits", text)
	}
	return ID(raw), nil
}

// A Cursor identifies an entry, and its place among those of all files.
type Cursor struct {
	Series    ID
	Sequence  uint64
	Boot      ID
	Monotonic uint64 // microseconds since the boot
	Realtime  uint64 // microseconds since 1970
	Hash      uint64
}

// String returns the cursor as systemd writes it.
func (c Cursor) String() string {
	return fmt.Sprintf("s=%v;i=%x;b=%v;m=%x;t=%x;x=%x", c.Series, c.Sequence, c.Boot, c.Monotonic, c.Realtime, c.Hash)
}

// ParseCursor reads a cursor as systemd writes it.
func ParseCursor(text string) (c Cursor, err error) {
	parts := map[string]string{}
	for part := range strings.SplitSeq(strings.TrimSpace(text), ";") {
		name, value, _ := strings.Cut(part, "=")
		parts[name] = value
	}
	for name, id := range map[string]*ID{"s": &c.Series, "b": &c.Boot} {
		if *id, err = ParseID(parts[name]); err != nil {
			return Cursor{}, fmt.Errorf("the cursor has no valid %s=", name)
		}
	}
	for name, n := range map[string]*uint64{"i": &c.Sequence, "m": &c.Monotonic, "t": &c.Realtime, "x": &c.Hash} {
		if *n, err = strconv.ParseUint(parts[name], 16, 64); err != nil {
			return Cursor{}, fmt.Errorf("the cursor has no valid %s=", name)
		}
	}
	return c, nil
}

// compare orders entries by the most reliable clock that they share.
func (c *Cursor) compare(other *Cursor) int {
	switch {
	case c.Series == other.Series && c.Sequence != other.Sequence:
		return cmp.Compare(c.Sequence, other.Sequence)
	case c.Boot == other.Boot && c.Monotonic != other.Monotonic:
		return cmp.Compare(c.Monotonic, other.Monotonic)
	}
	return cmp.Or(cmp.Compare(c.Realtime, other.Realtime), cmp.Compare(c.Hash, other.Hash))
}
